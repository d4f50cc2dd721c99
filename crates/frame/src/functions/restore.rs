//! Give a result the dtype that pandas would. Statistics are computed in 64 bits, and are restored by
//! a second operand that has the dtype of their input.

use arrow_array::types::Int64Type;
use arrow_array::{BooleanArray, Float64Array};
use shoal_core::{Column, Numeric, Result};

use super::operand::masked_like;
use super::{Operand, Row, row};
use crate::column::{ColumnExt, Kind, floats, numbers, temporal, to_numeric};

pub const ROWS: &[Row] = &[
    row("with_labels", |operands| {
        crate::aggregate::label::paired(&operands[0].column, &operands[1].column).map(Some)
    }),
    row("restore_value", |operands| restore(operands, false)),
    row("restore_distance", |operands| restore(operands, true)),
    row("is_float", |operands| {
        let is_float = operands[0].kind() == Kind::Number(Numeric::F64);
        Ok(Some(Column::plain(BooleanArray::from(vec![is_float; operands[0].column.len()]))))
    }),
    row("float_if", |operands| {
        let (column, widens) = (
            &operands[0].column,
            operands[1].integer() == Some(1) && matches!(operands[0].kind(), Kind::Number(_)),
        );
        Ok(Some(if widens {
            Column::plain(Float64Array::new(floats(column)?, None))
        } else {
            column.clone()
        }))
    }),
    row("restore_count", |operands| Ok(Some(Column::Masked(operands[0].column.array()?)))),
];

fn restore(operands: &[Operand], is_distance: bool) -> Result<Option<Column>> {
    let [Operand { column: result, .. }, input] = operands else { return Ok(None) };
    let narrowed =
        |numeric| masked_like(&operands[..1], Column::Plain(to_numeric(&result.array()?, numeric)?));
    let time = |kind| {
        temporal(
            &floats(result)?.iter().map(|&tick| (!tick.is_nan()).then_some(tick as i64)).collect(),
            &kind,
        )
    };
    Ok(Some(match (input.kind(), result.kind()) {
        (Kind::Timestamp(unit, _), Kind::Number(_)) if is_distance => time(Kind::Duration(unit))?,
        (kind @ (Kind::Timestamp(..) | Kind::Duration(_)), Kind::Number(_)) => time(kind)?,
        (Kind::Number(Numeric::F32), _) => narrowed(Numeric::F32)?,
        (Kind::Number(narrow), Kind::Number(Numeric::I64 | Numeric::U64))
            if narrow.bits() < 64
                && numbers::<Int64Type>(result)?.values().iter().all(|&sum| narrow.holds(sum.into())) =>
        {
            narrowed(narrow)?
        }
        _ => result.clone(),
    }))
}
