//! NumPy's number types.

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

/// A fixed-width number type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "Rust's own names for them")]
pub enum Numeric {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

use Numeric::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};

impl Numeric {
    /// Every type, the narrower of each kind first.
    pub const ALL: [Self; 10] = [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64];

    /// NumPy's name.
    pub fn name(self) -> &'static str {
        ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]
            [self as usize]
    }

    /// The type with this NumPy name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|numeric| numeric.name() == name)
    }

    /// The type that Arrow calls `data_type`.
    pub fn of(data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            DataType::Int8 => I8,
            DataType::Int16 => I16,
            DataType::Int32 => I32,
            DataType::Int64 => I64,
            DataType::UInt8 => U8,
            DataType::UInt16 => U16,
            DataType::UInt32 => U32,
            DataType::UInt64 => U64,
            DataType::Float32 => F32,
            DataType::Float64 => F64,
            _ => return None,
        })
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    /// Whether it is an unsigned integer type.
    pub fn is_unsigned(self) -> bool {
        matches!(self, U8 | U16 | U32 | U64)
    }

    /// The width in bits.
    pub fn bits(self) -> u32 {
        [8, 16, 32, 64, 8, 16, 32, 64, 32, 64][self as usize]
    }

    /// Whether the type's range includes this integer.
    pub fn holds(self, integer: i128) -> bool {
        match self {
            F32 | F64 => true,
            _ if self.is_unsigned() => (0..1 << self.bits()).contains(&integer),
            _ => (-(1 << (self.bits() - 1))..1 << (self.bits() - 1)).contains(&integer),
        }
    }

    /// NumPy's `promote_types`: the narrowest type that holds the values of both.
    pub fn promote(self, other: Self) -> Self {
        let covers = |wide: Self, narrow: Self| match (wide.is_float(), narrow.is_float()) {
            (false, true) => false,
            (true, false) => wide.bits() > narrow.bits(),
            _ if wide.is_unsigned() == narrow.is_unsigned() => wide.bits() >= narrow.bits(),
            _ => narrow.is_unsigned() && wide.bits() > narrow.bits(),
        };
        Self::ALL
            .into_iter()
            .filter(|&wide| covers(wide, self) && covers(wide, other))
            .min_by_key(|wide| wide.bits())
            .unwrap_or(F64)
    }
}

/// Evaluates `$body` with `$T` naming the Arrow type of a [`Numeric`].
#[macro_export]
macro_rules! with_numeric {
    ($numeric:expr, $T:ident => $body:expr) => {
        $crate::with_numeric!($numeric, $T => integer: $body, float: $body)
    };
    ($numeric:expr, $T:ident => integer: $integer:expr, float: $float:expr) => {
        $crate::with_numeric!(@arms $numeric, $T,
            I8 Int8Type $integer, I16 Int16Type $integer, I32 Int32Type $integer, I64 Int64Type $integer,
            U8 UInt8Type $integer, U16 UInt16Type $integer, U32 UInt32Type $integer, U64 UInt64Type $integer,
            F32 Float32Type $float, F64 Float64Type $float)
    };
    (@arms $numeric:expr, $T:ident, $($variant:ident $arrow:ident $body:expr),*) => {
        match $numeric {
            $($crate::Numeric::$variant => {
                #[allow(dead_code, reason = "one of the two bodies may not need it")]
                type $T = ::arrow_array::types::$arrow;
                $body
            })*
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promotion_follows_numpy() {
        let cases = [
            (I8, U8, I16),
            (U8, U16, U16),
            (U64, I8, F64),
            (F32, I16, F32),
            (F32, I32, F64),
            (I32, U16, I32),
        ];
        for (left, right, both) in cases {
            assert_eq!((left.promote(right), right.promote(left)), (both, both));
        }
    }
}
