//! The chunks of one array.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use shoal_core::parallel::map_on_threads;
use shoal_core::{Error, Result};
use shoal_storage::{Commit, Location};
use zarrs::array::{
    Array, ArrayBytes, ArrayMetadata, ArrayShardedExt, ArraySubset, ArrayToBytesCodecTraits, CodecOptions,
};

use crate::overlap::{Overlap, Slice, Window, overlaps};
use crate::source::Source;

/// The chunks in a folder, on a regular grid, of values with a fixed width.
pub struct Chunks {
    folder: Location,
    array: Array<()>,
    chunk_shape: Vec<u64>,
    width: usize,
}

/// Chunks as they are stored, each with its name in the array's folder.
pub struct Encoded(Vec<(String, Vec<u8>)>);

/// The engine's tasks already use every core.
fn on_one_thread() -> CodecOptions {
    CodecOptions::default().with_concurrent_target(1).with_chunk_concurrent_minimum(1)
}

fn index_of(overlap: &[Overlap]) -> Vec<u64> {
    overlap.iter().map(|along| along.chunk).collect()
}

fn counts(slices: &[Slice]) -> Vec<u64> {
    slices.iter().map(|slice| slice.count).collect()
}

impl Chunks {
    /// From the text of `zarr.json` or `.zarray`. What zarrs cannot decode is [`Error::Unsupported`].
    pub fn new(folder: Location, metadata: &[u8]) -> Result<Self> {
        let unsupported = |problem: &dyn std::fmt::Display| Error::Unsupported(problem.to_string());
        let metadata: ArrayMetadata =
            serde_json::from_slice(metadata).map_err(|error| unsupported(&error))?;
        if let ArrayMetadata::V3(own) = &metadata
            && (own.chunk_grid.name() != "regular"
                || own.additional_fields.values().any(|field| field.must_understand()))
        {
            return Err(unsupported(&"it uses an extension of the format"));
        }
        let array =
            Array::new_with_metadata(Arc::new(()), "/", metadata).map_err(|error| unsupported(&error))?;
        let width =
            array.data_type().fixed_size().ok_or_else(|| unsupported(&"its values vary in length"))?;
        let chunk_shape = if array.shape().contains(&0) {
            vec![1; array.dimensionality()]
        } else {
            let first =
                array.chunk_shape(&vec![0; array.dimensionality()]).map_err(|error| unsupported(&error))?;
            first.iter().map(|length| length.get()).collect()
        };
        Ok(Self { folder, array, chunk_shape, width })
    }

    /// Where they are.
    pub fn folder(&self) -> &Location {
        &self.folder
    }

    fn check(&self, slices: &[Slice]) -> Result<()> {
        let fits = |(slice, &length): (&Slice, &u64)| slice.step > 0 && slice.span().end <= length;
        let shape = self.array.shape();
        (slices.len() == shape.len() && slices.iter().zip(shape).all(fits))
            .then_some(())
            .ok_or_else(|| Error::bug("slices reach past a Zarr array"))
    }

    fn filled(&self, shape: &[u64]) -> Vec<u8> {
        self.array.fill_value().as_ne_bytes().repeat(shape.iter().product::<u64>() as usize)
    }

    fn window_in_selection(&self, shape: &[u64], overlap: &[Overlap]) -> Window {
        let slice = |along: &Overlap| Slice { start: along.before, count: along.inside.count, step: 1 };
        Window::new(shape, overlap.iter().map(slice), self.width)
    }

    /// The values of a slice of each axis. A chunk that is missing holds the fill value.
    pub fn read(&self, slices: &[Slice]) -> Result<Vec<u8>> {
        self.check(slices)?;
        let (shape, touched) = (counts(slices), overlaps(slices, &self.chunk_shape));
        let bytes = shape.iter().product::<u64>() as usize * self.width;
        let threads = self.folder.requests_at_once();
        let (is_alone, values) = (touched.len() == 1, Mutex::new(Vec::new()));
        map_on_threads(touched, threads, |overlap| {
            let (decoded, window) = self.decode(&overlap)?;
            let mut values = values.lock().unwrap_or_else(PoisonError::into_inner);
            if is_alone && decoded.len() == bytes {
                *values = decoded;
            } else {
                values.resize(bytes, 0);
                window.copy(&decoded, &self.window_in_selection(&shape, &overlap), &mut values);
            }
            Ok(())
        })?;
        Ok(values.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Enough of one chunk, and where the wanted values are in that.
    fn decode(&self, overlap: &[Overlap]) -> Result<(Vec<u8>, Window)> {
        let index = index_of(overlap);
        // Only a shard is decoded in part, since elsewhere that would skip the checks of its length and checksum.
        let range = |(along, &length): (&Overlap, _)| {
            if self.array.is_sharded() { along.inside.span() } else { 0..length }
        };
        let part =
            ArraySubset::new_with_ranges(&Vec::from_iter(overlap.iter().zip(&self.chunk_shape).map(range)));
        let in_part =
            |(along, start): (&Overlap, &u64)| Slice { start: along.inside.start - start, ..along.inside };
        let window = Window::new(part.shape(), overlap.iter().zip(part.start()).map(in_part), self.width);
        let Some(file) = self.folder.child(self.array.chunk_key(&index).as_str()).file()? else {
            return Ok((self.filled(part.shape()), window));
        };
        let source = Arc::new(Source::new(file));
        let decode = || -> std::result::Result<Vec<u8>, Box<dyn std::error::Error>> {
            let array = self.array.with_storage(source.clone());
            let values: ArrayBytes<'static> =
                array.retrieve_chunk_subset_opt(&index, &part, &on_one_thread())?;
            values.validate(part.num_elements(), array.data_type())?;
            Ok(values.into_fixed()?.into_owned())
        };
        // Some codecs index by what the file says, without checking it.
        let decoded =
            catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err("its codec gave up".into()));
        Ok((decoded.map_err(|problem| source.error(&index, &problem.to_string()))?, window))
    }

    /// Encodes a region that is made of whole chunks. Those that hold only the fill value may be left out.
    pub fn encode(&self, region: &[Range<u64>], values: &[u8], keeps_empty: bool) -> Result<Encoded> {
        let slice =
            |range: &Range<u64>| Slice { start: range.start, count: range.end - range.start, step: 1 };
        let slices = Vec::from_iter(region.iter().map(slice));
        self.check(&slices)?;
        let shape = counts(&slices);
        let is_whole = |((range, chunk), &length): ((&Range<u64>, &u64), &u64)| {
            range.start.is_multiple_of(*chunk) && (range.end.is_multiple_of(*chunk) || range.end == length)
        };
        if values.len() != shape.iter().product::<u64>() as usize * self.width
            || !region.iter().zip(&self.chunk_shape).zip(self.array.shape()).all(is_whole)
        {
            return Err(Error::bug("a block is not made of whole Zarr chunks"));
        }
        let (array, mut encoded) = (&self.array, Vec::new());
        let lengths = Vec::from_iter(self.chunk_shape.iter().copied().filter_map(NonZeroU64::new));
        for overlap in overlaps(&slices, &self.chunk_shape) {
            let chunk = ArrayBytes::new_flen(if shape == self.chunk_shape {
                Cow::Borrowed(values)
            } else {
                let mut chunk = self.filled(&self.chunk_shape);
                let inside =
                    Window::new(&self.chunk_shape, overlap.iter().map(|along| along.inside), self.width);
                self.window_in_selection(&shape, &overlap).copy(values, &inside, &mut chunk);
                Cow::Owned(chunk)
            });
            if keeps_empty || !chunk.is_fill_value(array.fill_value()) {
                let name = array.chunk_key(&index_of(&overlap)).as_str().to_owned();
                let bytes = array.codecs().encode(
                    chunk,
                    &lengths,
                    array.data_type(),
                    array.fill_value(),
                    &on_one_thread(),
                );
                let refused = |error| {
                    Error::InvalidArgument(format!("the Zarr chunk {name} cannot be encoded: {error}"))
                };
                let bytes = bytes.map_err(refused)?.into_owned();
                encoded.push((name, bytes));
            }
        }
        Ok(Encoded(encoded))
    }

    /// Hands chunks to a commit, and returns their names.
    pub fn publish(&self, chunks: Encoded, commit: &Commit) -> Result<Vec<String>> {
        map_on_threads(chunks.0, self.folder.requests_at_once(), |(name, bytes)| {
            let path = Path::new(&name);
            std::fs::write(commit.stage(path)?, bytes).map_err(Error::at(&commit.destination(path)))?;
            commit.publish(path)?;
            Ok(name)
        })
    }
}
