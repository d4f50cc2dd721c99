//! The partitions of several frames, one after another.

use std::sync::Arc;

use shoal_core::{Column, Graph, Port, Result, Token};

use super::pick;
use crate::column::concat as concat_columns;
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage};

/// Each input has an expression for every output.
pub fn concat(inputs: Vec<(Rows, Vec<Expr>)>, names: Vec<Arc<str>>) -> Result<Rows> {
    let partitions = Partitions::New(inputs.iter().map(|input| input.0.partitions()).sum());
    Rows::stage(Concat(inputs), Token::of_bytes(b"concat"), names, partitions)
}

struct Concat(Vec<(Rows, Vec<Expr>)>);

impl Stage for Concat {
    fn describe(&self) -> String {
        format!("concat {} frames", self.0.len())
    }

    fn meta(&self, column: usize) -> Result<Column> {
        concat_columns(&self.0.iter().map(|input| input.1[column].meta()).collect::<Result<Vec<_>>>()?)
    }

    fn may_widen(&self, column: usize) -> bool {
        self.0.iter().any(|input| input.1[column].is_unsteady())
    }

    fn estimate(&self) -> Option<f64> {
        Some(self.0.iter().map(|input| input.0.estimate()).sum())
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        self.0
            .iter()
            .map(|(rows, exprs)| need.passed_on(Feed::partitions(rows, pick(exprs, &need.outputs))))
            .collect()
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, _: &mut Graph) -> Result<Vec<Port>> {
        Ok(inputs.concat())
    }
}
