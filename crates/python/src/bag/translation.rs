//! Programs from the instructions that `shoal.bag._translation` makes of a function.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use shoal::bag::{Lookup, Op, Program};

use super::items::constant;

fn op(name: &str, argument: &Bound<'_, PyAny>) -> Option<Op> {
    let constants = |items: &Bound<'_, PyAny>| {
        items.try_iter().ok()?.map(|item| constant(&item.ok()?)).collect::<Option<Vec<_>>>()
    };
    match (name, argument.extract()) {
        ("constant", _) => constant(argument).map(Op::Constant),
        ("lookup", _) => {
            let values = argument.cast::<PyDict>().ok().map(|dict| constants(&dict.values()));
            Lookup::new(&constants(argument)?, values.map_or(Some(None), |values| values.map(Some))?)
                .map(Op::Lookup)
        }
        (_, Ok(number)) => Op::numbered(name, number),
        _ => Op::named(name, argument.extract().ok()?),
    }
}

pub fn translate(function: &Bound<'_, PyAny>, arguments: usize) -> PyResult<Option<Program>> {
    let translation =
        function.py().import("shoal.bag._translation")?.call_method1("translate", (function, arguments))?;
    let Some((variables, ops)) = translation.extract::<Option<(usize, Vec<(String, Bound<'_, PyAny>)>)>>()?
    else {
        return Ok(None);
    };
    Ok(ops
        .iter()
        .map(|(name, argument)| op(name, argument))
        .collect::<Option<_>>()
        .map(|ops| Program::new(ops, variables)))
}
