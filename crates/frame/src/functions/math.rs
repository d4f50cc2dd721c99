//! Rounding, and NumPy's common functions of 64-bit floats.

use arrow_array::{BooleanArray, Float64Array};
use arrow_buffer::ScalarBuffer;
use multiversion::multiversion;
use shoal_core::{Column, Numeric, Result};

use super::operand::{common_numeric, masked_like, pack, zip_values};
use super::{Operand, Row, row};
use crate::column::{ColumnExt, Kind, floats};

pub const ROWS: &[Row] = &[
    row("round", round),
    row("np.sqrt", |operands| real(operands, f64::sqrt)),
    row("np.exp", |operands| real(operands, f64::exp)),
    row("np.expm1", |operands| real(operands, f64::exp_m1)),
    row("np.log", |operands| real(operands, f64::ln)),
    row("np.log2", |operands| real(operands, f64::log2)),
    row("np.log10", |operands| real(operands, f64::log10)),
    row("np.log1p", |operands| real(operands, f64::ln_1p)),
    row("np.sin", |operands| real(operands, f64::sin)),
    row("np.cos", |operands| real(operands, f64::cos)),
    row("np.tan", |operands| real(operands, f64::tan)),
    row("np.arcsin", |operands| real(operands, f64::asin)),
    row("np.arccos", |operands| real(operands, f64::acos)),
    row("np.arctan", |operands| real(operands, f64::atan)),
    row("np.sinh", |operands| real(operands, f64::sinh)),
    row("np.cosh", |operands| real(operands, f64::cosh)),
    row("np.tanh", |operands| real(operands, f64::tanh)),
    row("np.rint", |operands| real(operands, f64::round_ties_even)),
    row("np.floor", |operands| closed(operands, f64::floor)),
    row("np.ceil", |operands| closed(operands, f64::ceil)),
    row("np.trunc", |operands| closed(operands, f64::trunc)),
    row("np.square", |operands| closed(operands, |value| value * value)),
    row("np.sign", |operands| closed(operands, |value| if value == 0.0 { 0.0 } else { value.signum() })),
    row("np.isnan", |operands| test(operands, f64::is_nan)),
    row("np.isinf", |operands| test(operands, f64::is_infinite)),
    row("np.isfinite", |operands| test(operands, f64::is_finite)),
    row("np.maximum", |operands| {
        pair(operands, |left, right| if left >= right || left.is_nan() { left } else { right })
    }),
    row("np.minimum", |operands| {
        pair(operands, |left, right| if left <= right || left.is_nan() { left } else { right })
    }),
];

#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn map(values: &[f64], function: impl Fn(f64) -> f64) -> Column {
    let mut results = values.to_vec();
    for value in &mut results {
        *value = function(*value);
    }
    Column::plain(Float64Array::from(results))
}

/// The only operand, if NumPy would compute on it in 64-bit floats.
fn wide_floats(operands: &[Operand]) -> Result<Option<ScalarBuffer<f64>>> {
    let [operand] = operands else { return Ok(None) };
    let is_wide =
        matches!(operand.kind(), Kind::Number(numeric) if Numeric::F32.promote(numeric) == Numeric::F64);
    (is_wide && !operand.column.is_masked()).then(|| floats(&operand.column)).transpose()
}

/// A function that gives floats for integers too.
fn real(operands: &[Operand], function: impl Fn(f64) -> f64) -> Result<Option<Column>> {
    Ok(wide_floats(operands)?.map(|values| map(&values, function)))
}

/// A function that keeps its operand's dtype.
fn closed(operands: &[Operand], function: impl Fn(f64) -> f64) -> Result<Option<Column>> {
    if operands.iter().all(|operand| operand.kind() == Kind::Number(Numeric::F64)) {
        real(operands, function)
    } else {
        Ok(None)
    }
}

fn test(operands: &[Operand], holds: impl Fn(f64) -> bool) -> Result<Option<Column>> {
    let flags =
        |values: ScalarBuffer<f64>| pack(&values.iter().map(|&value| holds(value)).collect::<Vec<_>>());
    Ok(wide_floats(operands)?.map(|values| Column::plain(BooleanArray::new(flags(values), None))))
}

fn pair(operands: &[Operand], function: impl Fn(f64, f64) -> f64) -> Result<Option<Column>> {
    let [left, right] = operands else { return Ok(None) };
    if common_numeric(left, right)? != Some(Numeric::F64) {
        return Ok(None);
    }
    let results = zip_values(&floats(&left.column)?, &floats(&right.column)?, function);
    masked_like(operands, Column::plain(Float64Array::from(results))).map(Some)
}

/// NumPy's rounding, which scales, rounds half to even, and scales back.
fn round(operands: &[Operand]) -> Result<Option<Column>> {
    let ([values, _], Some(decimals @ 0..=15)) = (operands, operands.last().and_then(Operand::integer))
    else {
        return Ok(None);
    };
    let scale = 10f64.powi(decimals as i32);
    match values.kind() {
        Kind::Number(Numeric::F64) => {
            let rounded = |value: f64| (value * scale).round_ties_even() / scale;
            masked_like(&operands[..1], map(&floats(&values.column)?, rounded)).map(Some)
        }
        Kind::Number(numeric) if !numeric.is_float() => Ok(Some(values.column.clone())),
        _ => Ok(None),
    }
}
