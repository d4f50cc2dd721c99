//! Which values of a selection each chunk holds, and the copy between the two.

use std::ops::Range;

/// Places along one axis. The step is positive.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// The first.
    pub start: u64,
    /// How many there are.
    pub count: u64,
    /// From one to the next.
    pub step: u64,
}

/// Along one axis, the part of a slice that is in one chunk.
#[derive(Clone, Copy)]
pub(crate) struct Overlap {
    pub chunk: u64,
    /// How many of the slice's places come before.
    pub before: u64,
    /// Counted from the chunk's start.
    pub inside: Slice,
}

impl Slice {
    /// The least range that holds it.
    pub(crate) fn span(self) -> Range<u64> {
        self.start..self.start + (self.count * self.step).saturating_sub(self.step - 1)
    }

    fn overlaps(self, chunk_length: u64) -> Vec<Overlap> {
        let (mut overlaps, mut before) = (Vec::new(), 0);
        while before < self.count {
            let place = self.start + before * self.step;
            let start = place % chunk_length;
            let count = (chunk_length - start).div_ceil(self.step).min(self.count - before);
            overlaps.push(Overlap {
                chunk: place / chunk_length,
                before,
                inside: Self { start, count, ..self },
            });
            before += count;
        }
        overlaps
    }
}

/// For each chunk that the slices touch, in C order, the overlap along each axis.
pub(crate) fn overlaps(slices: &[Slice], chunk_shape: &[u64]) -> Vec<Vec<Overlap>> {
    slices.iter().zip(chunk_shape).fold(vec![Vec::new()], |outer, (slice, &length)| {
        let own = slice.overlaps(length);
        outer
            .iter()
            .flat_map(|axes| own.iter().map(move |&overlap| [axes, &[overlap][..]].concat()))
            .collect()
    })
}

/// Where some values are among the bytes of an array.
pub(crate) struct Window {
    offset: usize,
    /// For each axis, a count and a stride.
    axes: Vec<(usize, usize)>,
    width: usize,
}

impl Window {
    pub fn new(shape: &[u64], slices: impl Iterator<Item = Slice>, width: usize) -> Self {
        let mut window = Self { offset: 0, axes: Vec::new(), width };
        for (axis, slice) in slices.enumerate() {
            let stride = shape[axis + 1..].iter().product::<u64>() as usize * width;
            window.offset += slice.start as usize * stride;
            window.axes.push((slice.count as usize, slice.step as usize * stride));
        }
        window
    }

    /// Copies its values to a window of the same counts.
    pub fn copy(&self, from: &[u8], target: &Self, to: &mut [u8]) {
        let (mut outer, mut run) = (self.axes.len(), self.width);
        while outer > 0 && self.axes[outer - 1].1 == run && target.axes[outer - 1].1 == run {
            outer -= 1;
            run *= self.axes[outer].0;
        }
        copy_runs(&from[self.offset..], &self.axes[..outer], &mut to[target.offset..], &target.axes, run);
    }
}

fn copy_runs(from: &[u8], axes: &[(usize, usize)], to: &mut [u8], to_axes: &[(usize, usize)], run: usize) {
    let Some((&(count, stride), inner)) = axes.split_first() else {
        return to[..run].copy_from_slice(&from[..run]);
    };
    for at in 0..count {
        copy_runs(&from[at * stride..], inner, &mut to[at * to_axes[0].1..], &to_axes[1..], run);
    }
}
