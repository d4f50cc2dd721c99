//! Settles a column's type from the kinds of value in it, as pandas does with `low_memory=False`.

use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};
use shoal_core::Numeric;

use crate::options::{ColumnSpec, Declared};

/// The kinds of value that a column has been seen to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen(u16);

impl Seen {
    pub(crate) const MISSING: Self = Self(1);
    pub(crate) const INTEGER: Self = Self(1 << 1);
    pub(crate) const NEGATIVE: Self = Self(1 << 2);
    /// An integer that only `u64` holds.
    pub(crate) const UNSIGNED: Self = Self(1 << 3);
    /// An integer of more than 64 bits.
    pub(crate) const HUGE: Self = Self(1 << 4);
    pub(crate) const FLOAT: Self = Self(1 << 5);
    pub(crate) const BOOL: Self = Self(1 << 6);
    pub(crate) const TEXT: Self = Self(1 << 7);
    pub(crate) const DATE: Self = Self(1 << 8);
    pub(crate) const NANOSECONDS: Self = Self(1 << 9);
    /// A value that the declared type cannot hold.
    pub(crate) const UNFIT: Self = Self(1 << 10);
    // The rest arise only where the decimal mark is open.
    /// `1,5`
    pub(crate) const COMMA: Self = Self(1 << 11);
    /// `1,234`
    pub(crate) const COMMA_OR_GROUP: Self = Self(1 << 12);
    /// `1.5`
    pub(crate) const POINT: Self = Self(1 << 13);
    /// `1.234`
    pub(crate) const POINT_OR_GROUP: Self = Self(1 << 14);
    /// `1.234,5` or `1,234,567`
    pub(crate) const GROUPED: Self = Self(1 << 15);

    /// Whether any of `kinds` has been seen.
    pub fn has(self, kinds: Self) -> bool {
        self.0 & kinds.0 != 0
    }

    /// Whether no further value can change an inferred type.
    pub fn is_final(self) -> bool {
        self.has(Self::TEXT) || self.has(Self::BOOL) && self.has(Self::NUMBER)
    }

    const NUMBER: Self = Self(Self::INTEGER.0 | Self::FLOAT.0);
}

impl BitOr for Seen {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Seen {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// What a column is read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnType {
    /// No value has been seen. pandas calls that `object`.
    Nothing,
    /// Booleans.
    Bool,
    /// Booleans with gaps, which pandas keeps as objects.
    BoolObjects,
    /// Numbers of this type, with this decimal mark if the user gave none.
    Number(Numeric, u8),
    /// Integers beyond 64 bits, which pandas keeps as objects.
    IntegerObjects,
    /// Timestamps, in nanoseconds if true and otherwise in microseconds.
    Date(bool),
    /// Text.
    Text,
}

/// Why a column has no type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    /// The kinds of value to point at.
    pub(crate) culprits: Seen,
}

impl ColumnSpec {
    /// The type of a column that holds `seen`, among columns whose numbers hold `elsewhere`.
    pub fn settle(&self, seen: Seen, elsewhere: Seen) -> Result<ColumnType, Conflict> {
        if seen.has(Seen::UNFIT) {
            return Err(Conflict { culprits: Seen::UNFIT });
        }
        let number = |numeric| Ok(ColumnType::Number(numeric, decimal_mark(seen, elsewhere)?));
        let has_gaps = seen.has(Seen::MISSING) && !self.masked;
        match self.declared {
            Declared::Text => Ok(ColumnType::Text),
            Declared::Bool => Ok(ColumnType::Bool),
            Declared::Number(numeric) => number(numeric),
            _ if seen.is_final() => Ok(ColumnType::Text),
            Declared::Date(_) => Ok(ColumnType::Date(seen.has(Seen::NANOSECONDS))),
            _ if seen == Seen::default() => Ok(ColumnType::Nothing),
            _ if seen.has(Seen::BOOL) => {
                Ok(if has_gaps { ColumnType::BoolObjects } else { ColumnType::Bool })
            }
            _ if seen.has(Seen::FLOAT) => number(Numeric::F64),
            Declared::AssumeMissing => number(Numeric::F64),
            _ if seen.has(Seen::HUGE) => Ok(ColumnType::IntegerObjects),
            _ if seen.has(Seen::UNSIGNED) && (has_gaps || seen.has(Seen::NEGATIVE)) => Ok(ColumnType::Text),
            _ if seen.has(Seen::UNSIGNED) => number(Numeric::U64),
            _ => number(if has_gaps { Numeric::F64 } else { Numeric::I64 }),
        }
    }
}

fn decimal_mark(seen: Seen, elsewhere: Seen) -> Result<u8, Conflict> {
    let (commas, points) = (Seen::COMMA | Seen::COMMA_OR_GROUP, Seen::POINT | Seen::POINT_OR_GROUP);
    let commas_are_decimal = (seen | elsewhere).has(Seen::COMMA);
    let culprits = if seen.has(Seen::GROUPED) {
        Seen::GROUPED
    } else if seen.has(commas) && (seen.has(points) || !commas_are_decimal) {
        commas
    } else if seen.has(Seen::POINT_OR_GROUP) && !seen.has(Seen::POINT) && commas_are_decimal {
        Seen::POINT_OR_GROUP
    } else {
        return Ok(if commas_are_decimal && !seen.has(points) { b',' } else { b'.' });
    };
    Err(Conflict { culprits })
}
