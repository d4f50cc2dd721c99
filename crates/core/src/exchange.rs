//! The exchange: piles are dealt into buckets, and each bucket is worked on by itself. It knows nothing
//! of what the rows mean, and nothing of disks, since the executor keeps every pile within its budget.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::primitives::Constant;
use crate::{Context, Graph, Kernel, Nature, Outcome, Pile, Port, Result, Value};

/// The parts of some piles, or of lists of them, one after another.
pub fn chained(values: impl IntoIterator<Item = Value>) -> Result<Pile> {
    let mut all = Pile::default();
    for value in values {
        let pile = if let Value::List(list) = value { chained(list.to_vec()) } else { value.into_pile() };
        all.parts.append(&mut pile?.parts);
    }
    Ok(all)
}

/// For each bucket, what every task dealt to it, in the tasks' order. A task gives a list of values.
pub fn transposed(dealt: Vec<Value>) -> Result<Vec<Vec<Value>>> {
    let mut buckets = Vec::new();
    for list in dealt {
        let list = list.as_list()?;
        buckets.resize_with(list.len(), Vec::new);
        buckets.iter_mut().zip(list).for_each(|(bucket, value)| bucket.push(value.clone()));
    }
    Ok(buckets)
}

impl Graph {
    /// Adds a task that reads piles which are at hand.
    pub fn add_on(&mut self, kernel: Arc<dyn Kernel>, piles: impl IntoIterator<Item = Pile>) -> Port {
        let inputs: Vec<Port> = piles.into_iter().map(|pile| self.constant(pile)).collect();
        self.add(kernel, &inputs)
    }

    /// The port of a value that is at hand.
    pub fn constant(&mut self, value: impl Into<Value>) -> Port {
        self.add(Arc::new(Constant(value.into())), &[])
    }

    /// For each of the first `buckets`, the port of a list of what each task dealt to it.
    pub fn exchange(&mut self, dealt: &[Port], buckets: usize) -> Vec<Port> {
        self.add_many(Arc::new(Exchange(buckets)), dealt, buckets)
    }

    /// The port of some piles, one after another.
    pub fn chain(&mut self, piles: &[Port]) -> Port {
        if let [only] = piles { *only } else { self.add(Arc::new(Chain), piles) }
    }
}

#[derive(Serialize, Deserialize)]
struct Exchange(usize);

#[typetag::serde]
impl Kernel for Exchange {
    fn name(&self) -> Arc<str> {
        "exchange".into()
    }

    fn nature(&self) -> Nature {
        Nature::Plans
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let buckets = transposed(inputs)?.into_iter().take(self.0);
        Ok(Outcome::Many(buckets.map(|bucket| Value::List(bucket.into())).collect()))
    }
}

#[derive(Serialize, Deserialize)]
struct Chain;

#[typetag::serde]
impl Kernel for Chain {
    fn name(&self) -> Arc<str> {
        "chain".into()
    }

    fn nature(&self) -> Nature {
        Nature::Arranges
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(chained(inputs)?.into())
    }
}
