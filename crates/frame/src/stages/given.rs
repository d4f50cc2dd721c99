//! Partitions that pass to or from other collections.

use std::sync::Arc;

use shoal_core::{Batch, Column, Graph, Plan, Port, Result, Token};

use crate::column::pick;
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage, StandIn};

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

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        Vec::new()
    }

    fn estimate(&self) -> Option<f64> {
        Some(1e5 * self.plans.len() as f64)
    }

    fn plans(&self) -> &[Plan] {
        &self.plans
    }

    fn lower(&self, _: &Need, mut inputs: Vec<Vec<Port>>, _: &mut Graph) -> Result<Vec<Port>> {
        Ok(inputs.remove(0))
    }
}

/// A stage whose partitions are these expressions, evaluated. They are cut like those of `like`.
pub fn pass_on(rows: &Rows, exprs: Vec<Expr>, names: Vec<Arc<str>>, like: &Rows) -> Result<Rows> {
    PassOn { rows: rows.clone(), exprs, extends: None }.into_rows(names, like)
}

pub(super) struct PassOn {
    pub rows: Rows,
    pub exprs: Vec<Expr>,
    pub extends: Option<Rows>,
}

impl PassOn {
    pub fn into_rows(self, names: Vec<Arc<str>>, like: &Rows) -> Result<Rows> {
        let settings = Token::of(&("pass on", like.token(), self.extends.is_some()))?;
        Rows::stage(self, settings, names, Partitions::Like(like))
    }
}

impl Stage for PassOn {
    fn describe(&self) -> String {
        "partitions".into()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.exprs[column].meta()
    }

    fn origin(&self, column: usize) -> Option<&Expr> {
        self.exprs.get(column)
    }

    fn extends(&self) -> Option<&Rows> {
        self.extends.as_ref()
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn stand_in(&self, need: &Need) -> Option<StandIn> {
        StandIn::of(&self.rows, &self.exprs, need)
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        vec![Feed::partitions(&self.rows, pick(&self.exprs, &need.outputs))]
    }

    fn lower(&self, _: &Need, mut inputs: Vec<Vec<Port>>, _: &mut Graph) -> Result<Vec<Port>> {
        Ok(inputs.remove(0))
    }
}
