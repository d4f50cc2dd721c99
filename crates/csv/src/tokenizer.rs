//! Finds the fields and lines of a buffer, 64 bytes at a time.

use crate::simd::{Simd, Vectorized};

/// The two bytes that give a file its structure.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
}

/// Where the fields of a buffer are. The vectors are scratch space, longer than what is in use.
#[derive(Default)]
pub struct Index {
    /// Where each field starts. A field ends one byte before the next one starts.
    pub starts: Vec<u32>,
    /// For each newline outside quotes, the position in `starts` of the field after it.
    pub lines: Vec<u32>,
}

/// How much of an [`Index`] is in use, and what else the tokenizer saw.
pub struct Counts {
    pub starts: usize,
    pub lines: usize,
    pub is_ascii: bool,
}

/// Indexes `bytes[from..to]`, which must begin with a record. 64 more bytes must follow `to`.
pub struct Tokenize<'a> {
    pub bytes: &'a [u8],
    pub from: usize,
    pub to: usize,
    pub dialect: Dialect,
    pub index: &'a mut Index,
}

/// Room that one block may need, as offsets are written in groups without counting first.
const SLACK: usize = 64 + 8;

impl Vectorized for Tokenize<'_> {
    type Output = Counts;

    #[inline(always)]
    fn run(self, simd: impl Simd) -> Counts {
        let Self { bytes, from, to, dialect, index } = self;
        // No valid text has this byte, so it can stand for a quote that is never seen.
        let quote = dialect.quote.unwrap_or(0xff);
        let mut counts = Counts { starts: 1, lines: 0, is_ascii: true };
        let mut quotes = QuoteState { inside: 0, may_open: 1 };
        let mut position = from;
        while position < to {
            // Growing by need keeps a buffer of long fields from touching memory it will not use.
            let room = (to - position).min(4096);
            for (offsets, used) in [(&mut index.starts, counts.starts), (&mut index.lines, counts.lines)] {
                if offsets.len() < used + room + 2 * SLACK {
                    offsets.resize(used + 2 * room + 2 * SLACK, 0);
                }
            }
            let (starts, lines) = (&mut index.starts[..], &mut index.lines[..]);
            for block in bytes[position..position + room.next_multiple_of(64)].as_chunks::<64>().0 {
                let masks = simd.classify(block, dialect.separator, quote);
                let mut ends = masks.separators | masks.newlines;
                if to - position < 64 {
                    ends &= (1 << (to - position)) - 1;
                }
                let ends = quotes.unquoted(simd, ends, masks.quotes);
                counts.is_ascii &= masks.is_ascii;

                let newlines = masks.newlines & ends;
                let rank =
                    |bits: u64| (counts.starts as u32) + (ends & (bits.wrapping_sub(1) & !bits)).count_ones();
                write_each::<2, 4>(&mut lines[counts.lines..], newlines, rank);
                counts.lines += newlines.count_ones() as usize;
                let after = |bits: u64| position as u32 + 1 + bits.trailing_zeros();
                write_each::<12, 4>(&mut starts[counts.starts..], ends, after);
                counts.starts += ends.count_ones() as usize;
                position += 64;
            }
        }
        if index.starts.is_empty() {
            index.starts.push(0);
        }
        index.starts[0] = from as u32;
        counts
    }
}

/// Writes `offset(bits)` once for each set bit, clearing the lowest in between. It writes `FIRST`
/// entries whatever the count, as that costs less than the branch that would go wrong.
#[inline(always)]
fn write_each<const FIRST: usize, const THEN: usize>(
    out: &mut [u32],
    mut bits: u64,
    offset: impl Fn(u64) -> u32,
) {
    let out: &mut [u32; SLACK] = out.first_chunk_mut().expect("room was made");
    let (first, rest) = out.split_at_mut(FIRST);
    for slot in first {
        *slot = offset(bits);
        bits &= bits.wrapping_sub(1);
    }
    for group in rest.as_chunks_mut::<THEN>().0 {
        if bits == 0 {
            break;
        }
        for slot in group {
            *slot = offset(bits);
            bits &= bits.wrapping_sub(1);
        }
    }
}

/// What one block must know of the one before.
struct QuoteState {
    /// All ones if it ended inside quotes.
    inside: u64,
    /// One if its last byte ended a field or closed a quote.
    may_open: u64,
}

impl QuoteState {
    /// Keeps those of `ends` that are outside quotes.
    #[inline(always)]
    fn unquoted(&mut self, simd: impl Simd, ends: u64, mut quotes: u64) -> u64 {
        if quotes | self.inside == 0 {
            self.may_open = ends >> 63;
            return ends;
        }
        loop {
            let inside = simd.prefix_xor(quotes) ^ self.inside;
            let boundaries = (ends | quotes) & !inside;
            // A quote opens only at the start of a field, or as the second of a pair. Any other is an
            // ordinary character, as in `5" pipe`, and changes the parity of all that follow.
            let ordinary = quotes & inside & !(boundaries << 1 | self.may_open);
            if ordinary == 0 {
                self.inside = ((inside as i64) >> 63) as u64;
                self.may_open = boundaries >> 63;
                return ends & !inside;
            }
            quotes ^= ordinary & ordinary.wrapping_neg();
        }
    }
}
