//! Partitions that pass to or from other collections.

use std::sync::Arc;

use shoal_core::{Batch, Column, Graph, Plan, Port, Result, Token};

use crate::plan::{Expr, Feed, Partitions, Rows, Stage};

/// Rows whose partitions are the tables that these plans give.
pub fn given(plans: Vec<Plan>, meta: Batch, names: Vec<Arc<str>>) -> Result<Rows> {
    let partitions = Partitions::New(plans.len());
    Rows::stage(Given { plans, meta }, Token::of_bytes(b"given"), names, partitions)
}

struct Given {
    plans: Vec<Plan>,
    meta: Batch,
}

impl Stage for Given {
    fn describe(&self) -> String {
        format!("from_delayed {} partitions", self.plans.len())
    }

    fn meta(&self, column: usize) -> Result<Column> {
        Ok(self.meta.columns[column].clone())
    }

    fn feeds(&self, _: &[usize]) -> Vec<Feed> {
        Vec::new()
    }

    fn plans(&self) -> &[Plan] {
        &self.plans
    }

    fn lower(&self, _: &[usize], mut inputs: Vec<Vec<Port>>, _: &mut Graph) -> Result<Vec<Port>> {
        Ok(inputs.remove(0))
    }
}

/// A stage whose partitions are these expressions, evaluated.
pub fn materialize(rows: &Rows, exprs: Vec<Expr>, names: Vec<Arc<str>>) -> Result<Rows> {
    Rows::stage(
        Materialize(Feed::partitions(rows, exprs)),
        Token::of_bytes(b"materialize"),
        names,
        Partitions::Like(rows),
    )
}

struct Materialize(Feed);

impl Stage for Materialize {
    fn describe(&self) -> String {
        "partitions".into()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.0.exprs[column].meta()
    }

    fn feeds(&self, _: &[usize]) -> Vec<Feed> {
        vec![self.0.clone()]
    }

    fn lower(&self, _: &[usize], mut inputs: Vec<Vec<Port>>, _: &mut Graph) -> Result<Vec<Port>> {
        Ok(inputs.remove(0))
    }
}
