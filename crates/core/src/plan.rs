//! Plans of any collection, and their lowering to one shared graph.

use std::any::Any;
use std::sync::Arc;

use hashbrown::hash_map::Entry;

use crate::{Error, Executor, Graph, Misguess, Port, Result, Token, TokenMap};

/// A lazy value of any collection.
pub type Plan = Arc<dyn Node>;

/// One step of a plan, with its collection's types erased.
pub trait Node: Send + Sync {
    /// Nodes with equal tokens are computed once.
    fn token(&self) -> Token;

    /// Never less than the rank of any input. A collection that raises the rank wherever one pass
    /// over its data must wait for another can tell that passes of equal rank are independent.
    fn rank(&self) -> u32;

    /// The plans that this one reads. They are lowered first.
    fn inputs(&self) -> &[Plan];

    /// Gives up the inputs of a node that is being dropped, so that a long chain needs no deep stack.
    fn take_inputs(&mut self) -> Vec<Plan> {
        Vec::new()
    }

    /// Called on every node before any is lowered, so that a collection can plan its nodes together.
    fn announce(&self, lowering: &mut Lowering) -> Result<()>;

    /// Adds this node's tasks, given the ports of its inputs.
    fn lower(&self, inputs: &[Port], lowering: &mut Lowering) -> Result<Port>;
}

/// Something that a plan assumed about its input, and that a task may find to be false.
pub trait Guess: Send + Sync {
    /// Takes in what a task found, so that the next lowering does better.
    fn revise(&self, finding: &[u8]) -> Result<()>;
}

/// Choices that hold for a whole computation.
#[derive(Clone, Copy, Debug)]
pub struct PlanOptions {
    /// Off, plans run as they were written, which tests compare with the optimised answer.
    pub optimize: bool,
}

impl Default for PlanOptions {
    fn default() -> Self {
        Self { optimize: true }
    }
}

/// Turns the plans of one computation into one graph.
pub struct Lowering<'a> {
    /// The graph so far.
    pub graph: Graph,
    /// The caller's choices.
    pub options: PlanOptions,
    /// Where to run any pass that must finish before the plan can be lowered.
    pub executor: &'a dyn Executor,
    /// Set while announcing if running the graph twice could be seen, as when it calls user code.
    pub has_effects: bool,
    ports: TokenMap<Option<Port>>,
    planners: Vec<Box<dyn Any>>,
    guesses: TokenMap<Arc<dyn Guess>>,
}

impl<'a> Lowering<'a> {
    /// Announces every node that `roots` need.
    pub fn new(roots: &[Plan], options: PlanOptions, executor: &'a dyn Executor) -> Result<Self> {
        let mut lowering = Self {
            graph: Graph::default(),
            options,
            executor,
            has_effects: false,
            ports: TokenMap::default(),
            planners: Vec::new(),
            guesses: TokenMap::default(),
        };
        let mut unseen: Vec<&Plan> = roots.iter().rev().collect();
        while let Some(plan) = unseen.pop() {
            if let Entry::Vacant(entry) = lowering.ports.entry(plan.token()) {
                entry.insert(None);
                plan.announce(&mut lowering)?;
                unseen.extend(plan.inputs().iter().rev());
            }
        }
        Ok(lowering)
    }

    /// The port that holds a plan's value, after lowering whatever it still lacks.
    pub fn port(&mut self, plan: &Plan) -> Result<Port> {
        // Chains can be a million long, so the stack is explicit.
        let mut stack = vec![(plan, false)];
        let mut lowered = Vec::new();
        while let Some((plan, inputs_lowered)) = stack.pop() {
            if inputs_lowered {
                let first_input = lowered.len() - plan.inputs().len();
                let port = plan.lower(&lowered[first_input..], self)?;
                self.ports.insert(plan.token(), Some(port));
                lowered.truncate(first_input);
                lowered.push(port);
            } else if let Some(&Some(port)) = self.ports.get(&plan.token()) {
                lowered.push(port);
            } else {
                stack.push((plan, true));
                stack.extend(plan.inputs().iter().rev().map(|input| (input, false)));
            }
        }
        Ok(lowered[0])
    }

    /// The state that one collection keeps for this computation.
    pub fn planner<T: Any + Default>(&mut self) -> &mut T {
        let known = self.planners.iter().position(|planner| planner.is::<T>());
        let position = known.unwrap_or_else(|| {
            self.planners.push(Box::new(T::default()));
            self.planners.len() - 1
        });
        self.planners[position].downcast_mut().expect("the planner at this position is a T")
    }

    /// Records that the graph rests on a guess.
    pub fn assume(&mut self, token: Token, guess: Arc<dyn Guess>) {
        self.guesses.insert(token, guess);
    }

    /// Hands a task's finding to the guess that it contradicts.
    pub fn revise(&self, misguess: &Misguess) -> Result<()> {
        let guess = self.guesses.get(&misguess.guess).ok_or_else(|| Error::bug("an unknown guess failed"))?;
        guess.revise(&misguess.finding)
    }
}
