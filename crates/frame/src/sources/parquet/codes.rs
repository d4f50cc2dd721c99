//! Reads a chunk of numbers or text as its dictionary and codes.
//!
//! Arrow's reader looks every code up. Left coded, a column is converted and compared once for each distinct
//! value, and only the rows that pass the filters are looked up. Anything unusual is left to Arrow's reader.

use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::{ArrayRef, LargeStringArray, UInt32Array, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytes::{Buf, Bytes};
use multiversion::multiversion;
use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use shoal_core::{Column, Role};

use super::footer::is_all_coded;
use super::stored::Stored;
use crate::column::{ColumnExt, Kind, coded, from_arrow};

/// A longer chunk is read a batch at a time.
const MOST_ROWS: usize = 1 << 21;

/// The whole chunk with the dtype of `like`, given the type that Arrow's reader would decode it to.
pub fn read_coded(
    file: &Stored,
    chunk: &ColumnChunkMetaData,
    decoded: &DataType,
    like: &Column,
) -> Option<Column> {
    let width = match chunk.column_type() {
        Type::INT32 | Type::FLOAT => Some(4),
        Type::INT64 | Type::DOUBLE => Some(8),
        Type::BYTE_ARRAY if like.kind() == Kind::Text && matches!(decoded, DataType::Dictionary(..)) => None,
        _ => return None,
    };
    let (rows, may_be_null) =
        (usize::try_from(chunk.num_values()).ok()?, chunk.column_descr().max_def_level() > 0);
    let has_no_nulls = !may_be_null || chunk.statistics()?.null_count_opt() == Some(0);
    let is_plain = matches!(like, Column::Plain(_)) && decoded.primitive_width() == width;
    if !(is_plain && has_no_nulls && rows <= MOST_ROWS && is_all_coded(chunk)) {
        return None;
    }
    let (start, length) = (u64::try_from(chunk.dictionary_page_offset()?).ok()?, chunk.compressed_size());
    let bytes = file
        .get_bytes(start, usize::try_from(length).ok().filter(|&length| length <= 64 * MOST_ROWS)?)
        .ok()?;
    let pages = SerializedPageReader::new(Arc::new(Excerpt { start, bytes }), chunk, rows, None).ok()?;

    let (mut values, mut codes) = (None, Vec::with_capacity(rows + 8));
    for page in pages {
        let page = page.ok()?;
        let (count, is_coded) = (
            page.num_values() as usize,
            matches!(page.encoding(), Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY),
        );
        let rest = match &page {
            Page::DictionaryPage { buf, .. } => {
                values = Some(from_arrow(&dictionary(buf, count, decoded)?, like).ok()?);
                continue;
            }
            _ if !is_coded || codes.len() + count > rows => return None,
            Page::DataPage { buf, .. } if !may_be_null => &buf[..],
            Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
                let (length, rest) = buf.split_first_chunk()?;
                let (levels, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
                let first = codes.len();
                decode_runs(levels, 1, count, &mut codes)?;
                (codes.drain(first..).fold(1, |all, level| all & level) == 1).then_some(rest)?
            }
            Page::DataPageV2 { buf, num_nulls: 0, def_levels_byte_len, rep_levels_byte_len: 0, .. } => {
                buf.get(*def_levels_byte_len as usize..)?
            }
            _ => return None,
        };
        let (&bits, runs) = rest.split_first()?;
        decode_runs(runs, usize::from(bits), count, &mut codes)?;
    }
    let values = values.filter(|values| matches!(values.validity(), Ok(None)))?;
    let are_sound = codes.len() == rows && (greatest(&codes) as usize) < values.len();
    are_sound.then(|| coded(UInt32Array::from(codes), Arc::new(values), Role::Compression))
}

fn dictionary(page: &Bytes, count: usize, decoded: &DataType) -> Option<ArrayRef> {
    if let DataType::Dictionary(..) = decoded {
        let (mut texts, mut rest) =
            (LargeBinaryBuilder::with_capacity(count.min(page.len()), page.len()), &page[..]);
        for _ in 0..count {
            let (length, after) = rest.split_first_chunk()?;
            let text;
            (text, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            texts.append_value(text);
        }
        return LargeStringArray::try_from_binary(texts.finish())
            .ok()
            .map(|texts| Arc::new(texts) as ArrayRef);
    }
    let data = ArrayData::builder(decoded.clone()).len(count).add_buffer(Buffer::from(page.clone()));
    data.align_buffers(true).build().ok().map(make_array)
}

#[multiversion(targets("x86_64+avx2"))]
fn greatest(codes: &[u32]) -> u32 {
    codes.iter().copied().fold(0, u32::max)
}

/// Appends `count` values of Parquet's mix of repeated and bit-packed runs.
fn decode_runs(mut runs: &[u8], bits: usize, count: usize, into: &mut Vec<u32>) -> Option<()> {
    let end = into.len() + count;
    while into.len() < end {
        let length = runs.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        let header =
            runs[..length].iter().rev().fold(0, |header, byte| header << 7 | usize::from(byte & 0x7f));
        let (size, lacking) = (header >> 1, end - into.len());
        runs = &runs[length..];
        if header & 1 == 1 {
            let (first, eights) = (into.len(), size.min(lacking.div_ceil(8)));
            into.resize(first + 8 * eights, 0);
            unpack(runs, bits, into[first..].as_chunks_mut().0)?;
            runs = runs.get(eights * bits..).unwrap_or_default();
        } else {
            let value;
            (value, runs) = runs.split_at_checked(bits.div_ceil(8))?;
            let value = value.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
            into.resize(into.len() + size.min(lacking), value);
        }
    }
    into.truncate(end);
    Some(())
}

/// Eight values take `bits` bytes. Past the end of `packed` they are zero.
#[multiversion(targets("x86_64+avx2+bmi2"))]
fn unpack(packed: &[u8], bits: usize, into: &mut [[u32; 8]]) -> Option<()> {
    #[inline(always)]
    fn eight<const BITS: usize>(bytes: &[u8; 32], into: &mut [u32; 8]) {
        for (at, value) in into.iter_mut().enumerate() {
            let first = at * BITS / 8;
            let word =
                u32::from_le_bytes([bytes[first], bytes[first + 1], bytes[first + 2], bytes[first + 3]]);
            *value = word >> (at * BITS % 8) & ((1 << BITS) - 1);
        }
    }
    #[inline(always)]
    fn of_width<const BITS: usize>(packed: &[u8], into: &mut [[u32; 8]]) {
        let (whole, last) = into.split_at_mut(into.len().min(packed.len().saturating_sub(32) / BITS));
        for (position, into) in whole.iter_mut().enumerate() {
            let Some(bytes) = packed.get(position * BITS..).and_then(|rest| rest.first_chunk()) else {
                return;
            };
            eight::<BITS>(bytes, into);
        }
        for (into, start) in last.iter_mut().zip((whole.len() * BITS..).step_by(BITS)) {
            eight::<BITS>(&padded(packed.get(start..).unwrap_or_default()), into);
        }
    }
    #[cold]
    fn padded(rest: &[u8]) -> [u8; 32] {
        std::array::from_fn(|at| *rest.get(at).unwrap_or(&0))
    }
    macro_rules! by_width {
        ($($width:literal)*) => {
            match bits {
                0 => {}
                $($width => of_width::<$width>(packed, into),)*
                _ => return None,
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21);
    Some(())
}

/// Part of a file, addressed by the file's offsets.
struct Excerpt {
    start: u64,
    bytes: Bytes,
}

impl Length for Excerpt {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Excerpt {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.get_bytes(start, Length::len(self).saturating_sub(start) as usize).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.bytes.get_bytes(start.wrapping_sub(self.start), length)
    }
}
