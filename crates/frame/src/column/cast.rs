//! Conversions between number types and between time units.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, Int64Array, PrimitiveArray, make_array};
use arrow_buffer::ScalarBuffer;
use arrow_schema::{DataType, TimeUnit};
use num_traits::AsPrimitive;
use shoal_core::{Column, Error, Numeric, Result, with_numeric};

use super::{ColumnExt, Kind};

/// Numbers or booleans as another number type, converted as C converts them. Nulls stay.
pub fn to_numeric(array: &ArrayRef, target: Numeric) -> Result<ArrayRef> {
    match Numeric::of(array.data_type()) {
        Some(source) if source == target => Ok(array.clone()),
        Some(source) => with_numeric!(source, S => {
            let array = array.as_primitive::<S>();
            Ok(with_numeric!(target, T => Arc::new(array.unary::<_, T>(AsPrimitive::as_)) as ArrayRef))
        }),
        None => {
            let flags = array.as_boolean_opt().ok_or_else(|| Error::bug("expected numbers"))?;
            let bytes = arrow_array::UInt8Array::new(
                flags.values().iter().map(u8::from).collect(),
                flags.nulls().cloned(),
            );
            to_numeric(&(Arc::new(bytes) as ArrayRef), target)
        }
    }
}

/// A column of numbers or booleans as `T`.
pub fn numbers<T: ArrowPrimitiveType>(column: &Column) -> Result<PrimitiveArray<T>> {
    let target = Numeric::of(&T::DATA_TYPE).ok_or_else(|| Error::bug("expected a number type"))?;
    Ok(to_numeric(&column.array()?, target)?.as_primitive::<T>().clone())
}

/// Numbers, booleans or ticks of time as floats, with NaN wherever one is missing.
pub fn floats(column: &Column) -> Result<ScalarBuffer<f64>> {
    let floats = match column.kind().time_unit() {
        Some(_) => ticks(column)?.unary(|tick| tick as f64),
        None => numbers::<Float64Type>(column)?,
    };
    Ok(match floats.null_count() {
        0 => floats.into_parts().1,
        _ => floats.iter().map(|float| float.unwrap_or(f64::NAN)).collect(),
    })
}

/// The integers behind timestamps or durations.
pub fn ticks(column: &Column) -> Result<Int64Array> {
    Ok(retyped(&*column.array()?, DataType::Int64)?.as_primitive::<Int64Type>().clone())
}

/// Undoes [`ticks`].
pub fn temporal(ticks: &Int64Array, kind: &Kind) -> Result<Column> {
    let data_type = match kind {
        Kind::Timestamp(unit, zone) => DataType::Timestamp(*unit, zone.clone()),
        Kind::Duration(unit) => DataType::Duration(*unit),
        _ => return Err(Error::bug("expected a kind of time")),
    };
    retyped(ticks, data_type).map(Column::Plain)
}

/// The ticks of a column of times in another unit, rounded down, unless one would overflow.
pub fn rescale(column: &Column, to: TimeUnit) -> Result<Option<Int64Array>> {
    let from = column.kind().time_unit().ok_or_else(|| Error::bug("expected times"))?;
    let (ticks, steps) = (ticks(column)?, to as i32 - from as i32);
    let factor = 1000i64.pow(steps.unsigned_abs());
    Ok(match steps {
        0 => Some(ticks),
        ..0 => Some(ticks.unary(|tick| tick.div_euclid(factor))),
        _ => ticks.try_unary(|tick| tick.checked_mul(factor).ok_or(())).ok(),
    })
}

fn retyped(array: &dyn Array, data_type: DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(data_type).build()?))
}
