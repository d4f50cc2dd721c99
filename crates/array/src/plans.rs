//! Arrays as plans, which any computation can hold beside those of other collections.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashSet;
use shoal_core::{Lowering, Node, Plan, Port, Result, Token, Value};

use crate::array::{Kind, Stage};
use crate::lower::{self, Builder};
use crate::tasks::{Export, Gather, List};
use crate::{Array, Grid};

const MOST_SLABS: usize = 64;

enum Goal {
    /// Nothing, after the plans of other collections that an array reads.
    Prerequisites,
    Region(Array, Vec<Range<usize>>),
    Whole(Array),
    Blocks(Array, Grid),
}

struct Wish {
    token: Token,
    rank: u32,
    inputs: Vec<Plan>,
    goal: Goal,
}

fn plan(inputs: Vec<Plan>, goal: Goal) -> Plan {
    Arc::new(Wish {
        token: Token::unique(),
        rank: inputs.iter().map(|input| input.rank()).max().unwrap_or(0),
        inputs,
        goal,
    })
}

impl Array {
    fn plan(&self, goal: Goal) -> Plan {
        let prerequisites = self.0.prerequisites.get_or_init(|| {
            let (mut unread, mut seen, mut plans) = (vec![self], HashSet::new(), Vec::new());
            while let Some(array) = unread.pop() {
                if let Kind::Stage(_, Stage::Given(given)) = &array.0.kind {
                    plans.extend(given.iter().cloned());
                }
                unread.extend(
                    array.0.kind.operands().into_iter().filter(|operand| seen.insert(operand.token())),
                );
            }
            plan(plans, Goal::Prerequisites)
        });
        plan(vec![prerequisites.clone()], goal)
    }

    /// The plan of some ranges of it, as an array of the host's.
    pub fn region(&self, ranges: Vec<Range<usize>>) -> Plan {
        self.plan(Goal::Region(self.clone(), ranges))
    }

    /// The plan of all of it, as an array of the host's.
    pub fn whole(&self) -> Plan {
        let is_many = self.calls_host() && self.pieces().blocks() > 1;
        self.plan(Goal::Whole(if is_many { self.evaluated(None) } else { self.clone() }))
    }

    /// The plan of a list of its blocks, for [`Array::of_values`].
    pub fn persisted(&self, grid: Grid) -> Plan {
        self.plan(Goal::Blocks(self.clone(), grid))
    }
}

/// Cuts along the first axis that is longer than one, so that each slab is consecutive in memory.
fn gather(array: &Array, lowering: &mut Lowering) -> Result<Port> {
    let (shape, pieces) = (array.shape(), array.pieces());
    let mut grid = Grid::of_chunks(&Vec::from_iter(shape.iter().map(|&length| vec![length])));
    if let Some(axis) = shape.iter().position(|&length| length > 1).filter(|_| array.dtype().is_some()) {
        let (own, length) = (&pieces.0[axis], shape[axis]);
        // A few slabs that each span many pieces would each be joined whole, by one thread.
        let is_too_coarse = own.len() <= MOST_SLABS.min(pieces.blocks()) && !array.calls_host();
        let finer = || (0..length).step_by(length.div_ceil(MOST_SLABS)).chain([length]).collect();
        grid.0[axis] = if is_too_coarse { finer() } else { own.clone() };
    }
    let mut builder = Builder::new(lowering, false);
    let slabs = (0..grid.blocks())
        .map(|number| builder.region(array, &grid.ranges(&grid.index(number))))
        .collect::<Result<_>>()?;
    let inputs = builder.inputs;
    Ok(lowering.graph.add(Arc::new(Gather { slabs, shape: shape.into() }), &inputs))
}

impl Node for Wish {
    fn token(&self) -> Token {
        self.token
    }

    fn rank(&self) -> u32 {
        self.rank
    }

    fn inputs(&self) -> &[Plan] {
        &self.inputs
    }

    fn announce(&self, lowering: &mut Lowering) -> Result<()> {
        lowering.has_effects = true;
        Ok(())
    }

    fn lower(&self, _: &[Port], lowering: &mut Lowering) -> Result<Port> {
        match &self.goal {
            Goal::Prerequisites => Ok(lowering.graph.constant(Value::Integer(0))),
            Goal::Region(array, ranges) => {
                let port = lower::region(array, ranges, lowering)?;
                Ok(lowering
                    .graph
                    .add(Arc::new(Export(array.dtype(), ranges.iter().map(Range::len).collect())), &[port]))
            }
            Goal::Whole(array) => gather(array, lowering),
            Goal::Blocks(array, grid) => {
                let blocks = (0..grid.blocks())
                    .map(|number| lower::region(array, &grid.ranges(&grid.index(number)), lowering));
                let ports = blocks.collect::<Result<Vec<_>>>()?;
                Ok(lowering.graph.add(Arc::new(List), &ports))
            }
        }
    }
}
