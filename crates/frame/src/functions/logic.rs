//! `&`, `|`, `^` and `~`: three-valued logic on booleans, and bit operations on integers.

use std::sync::Arc;

use arrow_array::{Array, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use shoal_core::{Column, Result, with_numeric};

use super::operand::{common_numeric, joint_validity, masked_like, rows, zip_numbers};
use super::{Operand, Row, row};
use crate::column::{ColumnExt, Kind, numbers, repeat};

pub const ROWS: &[Row] = &[
    row("and", |operands| binary(Op::And, operands)),
    row("or", |operands| binary(Op::Or, operands)),
    row("xor", |operands| binary(Op::Xor, operands)),
    row("invert", invert),
];

#[derive(Clone, Copy)]
enum Op {
    And,
    Or,
    Xor,
}

fn binary(op: Op, operands: &[Operand]) -> Result<Option<Column>> {
    let [left, right] = operands else { return Ok(None) };
    let is_masked = left.column.is_masked() || right.column.is_masked();
    match (left.kind(), right.kind(), common_numeric(left, right)?) {
        (Kind::Bool, Kind::Bool, _) => {}
        (Kind::Number(_), Kind::Number(_), Some(numeric)) if !is_masked => {
            return Ok(with_numeric!(numeric, T =>
                integer: Some(zip_numbers(&numbers::<T>(&left.column)?, &numbers(&right.column)?, |left, right| match op {
                    Op::And => left & right,
                    Op::Or => left | right,
                    Op::Xor => left ^ right,
                })),
                float: None));
        }
        _ => return Ok(None),
    }
    let flags = |operand: &Operand| match operand.is_scalar {
        true => repeat(&operand.column, rows(operands))?.flags(),
        false => operand.column.flags(),
    };
    let (left, right) = (flags(left)?, flags(right)?);
    let values = match op {
        Op::And => left.values() & right.values(),
        Op::Or => left.values() | right.values(),
        Op::Xor => left.values() ^ right.values(),
    };
    if !is_masked {
        return Ok(Some(Column::plain(BooleanArray::new(values, None))));
    }
    // One false decides an `and`, and one true an `or`, whatever is missing on the other side.
    let decides = |flags: &BooleanArray| {
        let decisive = match op {
            Op::And => !flags.values(),
            Op::Or => flags.values().clone(),
            Op::Xor => BooleanBuffer::new_unset(flags.len()),
        };
        flags.nulls().map_or_else(|| decisive.clone(), |nulls| &decisive & nulls.inner())
    };
    let nulls = joint_validity(operands)?
        .map(|both| NullBuffer::new(both.inner() | &(&decides(&left) | &decides(&right))));
    Ok(Some(Column::Masked(Arc::new(BooleanArray::new(values, nulls)))))
}

fn invert(operands: &[Operand]) -> Result<Option<Column>> {
    let [Operand { column, .. }] = operands else { return Ok(None) };
    let inverted = match column.kind() {
        Kind::Bool => Some(Column::plain(BooleanArray::new(!column.flags()?.values(), None))),
        Kind::Number(numeric) => with_numeric!(numeric, T =>
            integer: Some(Column::plain(numbers::<T>(column)?.unary::<_, T>(|value| !value))),
            float: None),
        _ => None,
    };
    inverted.map(|inverted| masked_like(operands, inverted)).transpose()
}
