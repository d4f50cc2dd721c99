//! What one field means. This is the whole rule; the loops in `column` only take short cuts.

use shoal_core::Numeric;

use crate::date::DateParser;
use crate::options::{ColumnSpec, Declared};
use crate::{Format, Seen};

/// A field's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Missing,
    Bool(bool),
    Integer(i128),
    Float(f64),
    /// Seconds since 1970 and nanoseconds.
    Date(i64, u32),
    Text,
}

/// The words that mean a missing value.
pub struct MissingWords<'a> {
    words: &'a [String],
    /// For each first byte, a bit for each length that a word has. Most fields stop here.
    lengths: [u32; 256],
    has_empty: bool,
    /// Words that are numbers, which match however they are spelled.
    pub numbers: Vec<f64>,
}

impl<'a> MissingWords<'a> {
    fn new(words: &'a [String]) -> Self {
        let mut lengths = [0; 256];
        for word in words.iter().filter(|word| !word.is_empty()) {
            lengths[usize::from(word.as_bytes()[0])] |= 1 << word.len().min(31);
        }
        let numbers =
            words.iter().filter_map(|word| word.parse().ok()).filter(|number: &f64| !number.is_nan());
        Self { words, lengths, has_empty: words.iter().any(String::is_empty), numbers: numbers.collect() }
    }

    #[inline(always)]
    pub fn contains(&self, text: &[u8]) -> bool {
        let Some(&first) = text.first() else { return self.has_empty };
        self.lengths[usize::from(first)] >> text.len().min(31) & 1 == 1
            && self.words.iter().any(|word| word.as_bytes() == text)
    }
}

/// Reads the fields of one column.
pub struct CellReader<'a> {
    format: &'a Format,
    spec: &'a ColumnSpec,
    pub missing: MissingWords<'a>,
    pub dates: Option<DateParser>,
}

impl<'a> CellReader<'a> {
    pub fn new(format: &'a Format, spec: &'a ColumnSpec) -> Self {
        let dates = if let Declared::Date(date_format) = &spec.declared {
            Some(DateParser::new(date_format))
        } else {
            None
        };
        Self { format, spec, missing: MissingWords::new(&spec.missing), dates }
    }

    /// The value of an unquoted field, and the kinds that it is of.
    pub fn read(&self, text: &[u8]) -> (Cell, Seen) {
        let (cell, seen) = self.read_any(text);
        let integer = match cell {
            Cell::Bool(value) if matches!(self.spec.declared, Declared::Bool) => Some(i128::from(value)),
            Cell::Integer(value) => Some(value),
            // A larger float may have been rounded to get here.
            Cell::Float(value) if value.fract() == 0.0 && value.abs() < 2f64.powi(53) => Some(value as i128),
            _ => None,
        };
        let fitted = match (&self.spec.declared, cell) {
            (Declared::Bool | Declared::Number(_), Cell::Missing) if self.spec.masked => Some(cell),
            (Declared::Number(Numeric::F32 | Numeric::F64), Cell::Text | Cell::Bool(_)) => None,
            (Declared::Number(Numeric::F32 | Numeric::F64), _) => Some(cell),
            (Declared::Number(numeric), _) => {
                integer.filter(|&value| numeric.holds(value)).map(Cell::Integer)
            }
            (Declared::Bool, _) => {
                integer.filter(|value| (0..=1).contains(value)).map(|value| Cell::Bool(value == 1))
            }
            _ => Some(cell),
        };
        fitted.map_or((Cell::Text, Seen::UNFIT), |cell| (cell, seen))
    }

    fn read_any(&self, text: &[u8]) -> (Cell, Seen) {
        const MISSING: (Cell, Seen) = (Cell::Missing, Seen::MISSING);
        const TEXT: (Cell, Seen) = (Cell::Text, Seen::TEXT);
        if self.missing.contains(text) {
            return MISSING;
        }
        if let Some(dates) = &self.dates {
            return if matches!(text, b"" | b"NaT" | b"nat" | b"NAT") {
                MISSING
            } else {
                dates.read(text).unwrap_or(TEXT)
            };
        }
        let options = &self.format.options;
        let is_listed = |words: &[String]| words.iter().any(|word| word.as_bytes() == text);
        match self.number(text) {
            Some((Cell::Float(value), _)) if self.missing.numbers.contains(&value) => MISSING,
            Some(number) => number,
            None if text.eq_ignore_ascii_case(b"true") || is_listed(&options.true_values) => {
                (Cell::Bool(true), Seen::BOOL)
            }
            None if text.eq_ignore_ascii_case(b"false") || is_listed(&options.false_values) => {
                (Cell::Bool(false), Seen::BOOL)
            }
            None => TEXT,
        }
    }

    fn number(&self, text: &[u8]) -> Option<(Cell, Seen)> {
        let trimmed = text.trim_ascii();
        let options = &self.format.options;
        if self.format.may_have_decimal_commas() {
            let marks = marks_in(trimmed)?;
            let plain: Vec<u8> = trimmed.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
            return match marks {
                Seen::GROUPED => Some((Cell::Float(f64::NAN), Seen::FLOAT | marks)),
                _ => plain_number(&plain, text).map(|(cell, seen)| (cell, seen | marks)),
            };
        }
        let decimal = options.decimal.unwrap_or(b'.');
        if decimal == b'.' && options.thousands.is_none() {
            return plain_number(trimmed, text);
        }
        let mut plain = Vec::with_capacity(trimmed.len());
        let mut is_whole_part = true;
        for &byte in trimmed {
            is_whole_part &= byte != decimal;
            match byte {
                _ if byte == decimal => plain.push(b'.'),
                _ if Some(byte) == options.thousands
                    && is_whole_part
                    && plain.last().is_some_and(u8::is_ascii_digit) => {}
                b'.' => return None,
                _ => plain.push(byte),
            }
        }
        plain_number(&plain, text)
    }
}

/// Text as pandas reads a number, with the integer too if it is one, and nothing for any other text.
pub fn parse_number(text: &str) -> Option<(f64, Option<i128>)> {
    match plain_number(text.as_bytes().trim_ascii(), text.as_bytes())? {
        (Cell::Integer(integer), _) => Some((integer as f64, Some(integer))),
        (Cell::Float(float), _) => Some((float, None)),
        _ => None,
    }
}

/// A number with a decimal point and no groups. pandas takes `inf` only without padding.
fn plain_number(number: &[u8], padded: &[u8]) -> Option<(Cell, Seen)> {
    let digits = number.strip_prefix(b"-").or(number.strip_prefix(b"+")).unwrap_or(number);
    if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) {
        let integer = std::str::from_utf8(number).ok()?.parse::<i128>();
        return Some(match integer {
            Ok(value) if Numeric::I64.holds(value) && value < 0 => {
                (Cell::Integer(value), Seen::INTEGER | Seen::NEGATIVE)
            }
            Ok(value) if Numeric::I64.holds(value) => (Cell::Integer(value), Seen::INTEGER),
            Ok(value) if Numeric::U64.holds(value) => (Cell::Integer(value), Seen::INTEGER | Seen::UNSIGNED),
            _ => (Cell::Float(fast_float2::parse(number).ok()?), Seen::INTEGER | Seen::HUGE),
        });
    }
    let value: f64 = fast_float2::parse(number).ok()?;
    let is_word = digits.first().is_some_and(u8::is_ascii_alphabetic);
    (!value.is_nan() && (!is_word || number.len() == padded.len()))
        .then_some((Cell::Float(value), Seen::FLOAT))
}

/// What the points and commas of a number say about its decimal mark, if they allow it to be one.
fn marks_in(number: &[u8]) -> Option<Seen> {
    let number = number.strip_prefix(b"-").or(number.strip_prefix(b"+")).unwrap_or(number);
    let is_mark = |byte: &u8| matches!(byte, b'.' | b',');
    let marks: Vec<u8> = number.iter().copied().filter(is_mark).collect();
    let parts: Vec<&[u8]> = number.split(is_mark).collect();
    let are_digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    let are_groups = |parts: &[&[u8]]| {
        let leads = are_digits(parts[0]) && parts[0].len() <= 3 && parts[0][0] != b'0';
        leads && parts[1..].iter().all(|part| are_digits(part) && part.len() == 3)
    };
    match marks[..] {
        [] => Some(Seen::default()),
        [b'.'] => Some(if are_groups(&parts) { Seen::POINT_OR_GROUP } else { Seen::POINT }),
        [b','] => Some(if are_groups(&parts) { Seen::COMMA_OR_GROUP } else { Seen::COMMA }),
        [first, .., last] => {
            let whole = if first == last { &parts[..] } else { &parts[..parts.len() - 1] };
            (marks.contains(&b',') && are_groups(whole) && are_digits(parts[parts.len() - 1]))
                .then_some(Seen::GROUPED)
        }
        _ => None,
    }
}

/// The top 64 bits of `10^-scale`, rounded down, and the power of two that they stand for.
const RECIPROCALS: [(u64, i32); 32] = {
    let mut table = [(0, 0); 32];
    let mut scale = 0;
    while scale < 32 {
        let divisor = 10u128.pow(scale as u32);
        let (mut quotient, mut remainder, mut exponent) = ((1 / divisor) as u64, 1 % divisor, 0);
        while quotient >> 63 == 0 {
            quotient = quotient << 1 | (2 * remainder / divisor) as u64;
            remainder = 2 * remainder % divisor;
            exponent -= 1;
        }
        table[scale] = (quotient, exponent);
        scale += 1;
    }
    table
};

/// The float nearest `digits / 10^scale`, and whether it is sure: the quotient may be too near halfway
/// between two floats to tell from 64 bits.
#[inline(always)]
pub fn nearest_float(digits: u64, scale: u32) -> (f64, bool) {
    let (reciprocal, exponent) = RECIPROCALS[scale as usize % 32];
    let zeros = (digits | 1).leading_zeros();
    let product = ((u128::from(digits << zeros) * u128::from(reciprocal)) >> 64) as u64;
    let shift = (!product >> 63) as u32;
    let product = product << shift;
    // Two roundings down and the shift leave the true value less than four above `product`.
    let is_sure = (product & 0x7ff).wrapping_sub(0x400 - 4) > 4;
    let significand = ((product >> 10) + 1) >> 1;
    // The significand's leading bit, and any carry out of it, add themselves to the exponent.
    let exponent = 1022 + 63 + 64 + exponent - (zeros + shift) as i32;
    let bits = std::hint::select_unpredictable(digits == 0, 0, ((exponent as u64) << 52) + significand);
    (f64::from_bits(bits), is_sure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_round_as_the_standard_library_does() {
        let mut rng = fastrand::Rng::with_seed(2);
        let halfway = (0..2000)
            .map(|step| ((1u64 << 53) + step, 0))
            .chain((0..2000).map(|step| ((5 << 53) + 5 * step, 1)));
        let random: Vec<_> = (0..2_000_000).map(|_| (rng.u64(..) >> rng.u32(..64), rng.u32(..32))).collect();
        let mut decided = 0;
        for (digits, scale) in halfway.chain(random) {
            if let (float, true) = nearest_float(digits, scale) {
                assert_eq!(Ok(float), format!("{digits}e-{scale}").parse(), "{digits}e-{scale}");
                decided += 1;
            }
        }
        assert!(decided > 1_980_000);
    }
}
