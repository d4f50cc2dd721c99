//! Task graphs.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Kernel, Token};

/// One output of one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Port(pub u32);

/// A kernel and the ports that it reads and fills.
#[derive(Serialize, Deserialize)]
pub struct Task {
    /// The work.
    pub kernel: Arc<dyn Kernel>,
    /// The task's part of [`Graph::edges`]: its inputs, then its deferred inputs.
    pub edges: Range<u32>,
    /// How many of those are inputs.
    pub inputs: u32,
    /// The ports that it fills.
    pub outputs: Range<u32>,
}

/// A step of a plan, by which people know some tasks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// Tells it from the computation's other steps.
    pub key: Token,
    /// The operation, in a word.
    pub name: Arc<str>,
    /// What the plan says of it.
    pub detail: Option<Arc<str>>,
    /// The files that it reads, under a name that is the same in every computation.
    pub files: Option<Token>,
}

impl Label {
    /// The step of all tasks of this name that their plan gave no label.
    pub fn named(name: Arc<str>) -> Self {
        Self { key: Token::of_bytes(name.as_bytes()), name, detail: None, files: None }
    }
}

/// Tasks, each after those that it reads, so there can be no cycle.
#[derive(Default, Serialize, Deserialize)]
pub struct Graph {
    /// How many of the first ports are filled from outside the graph.
    pub imports: u32,
    /// The tasks.
    pub tasks: Vec<Task>,
    /// The ports that the tasks read.
    pub edges: Vec<Port>,
    /// The steps that runs of tasks belong to, in order.
    pub labels: Vec<(Range<usize>, Label)>,
}

impl Graph {
    /// A graph whose first `imports` ports are the deferred inputs of the task that grows it.
    pub fn importing(imports: usize) -> (Self, Vec<Port>) {
        let imports = imports as u32;
        (Self { imports, ..Self::default() }, (0..imports).map(Port).collect())
    }

    /// The number of ports.
    pub fn ports(&self) -> u32 {
        self.tasks.last().map_or(self.imports, |task| task.outputs.end)
    }

    /// Makes one step of the tasks from the `first` on.
    pub fn label_from(&mut self, first: usize, label: Label) {
        self.labels.push((first..self.tasks.len(), label));
    }

    /// The label that the plan gave a task.
    pub fn label_of(&self, task: usize) -> Option<&Label> {
        let (tasks, label) = self.labels.get(self.labels.partition_point(|(tasks, _)| tasks.end <= task))?;
        tasks.contains(&task).then_some(label)
    }

    /// Adds a task with one output.
    pub fn add(&mut self, kernel: Arc<dyn Kernel>, inputs: &[Port]) -> Port {
        self.add_deferring(kernel, inputs, &[])
    }

    /// Adds a task with several outputs.
    pub fn add_many(&mut self, kernel: Arc<dyn Kernel>, inputs: &[Port], outputs: usize) -> Vec<Port> {
        self.add_many_deferring(kernel, inputs, &[], outputs)
    }

    /// Adds a task that may grow the graph. The `deferred` ports are kept for the tasks that it
    /// adds, and computed only if one of those reads them.
    pub fn add_deferring(&mut self, kernel: Arc<dyn Kernel>, inputs: &[Port], deferred: &[Port]) -> Port {
        Port(self.append(kernel, inputs, deferred, 1).start)
    }

    /// Adds a task that may grow the graph, with several outputs.
    pub fn add_many_deferring(
        &mut self,
        kernel: Arc<dyn Kernel>,
        inputs: &[Port],
        deferred: &[Port],
        outputs: usize,
    ) -> Vec<Port> {
        self.append(kernel, inputs, deferred, outputs as u32).map(Port).collect()
    }

    fn append(
        &mut self,
        kernel: Arc<dyn Kernel>,
        inputs: &[Port],
        deferred: &[Port],
        outputs: u32,
    ) -> Range<u32> {
        let outputs = self.ports()..self.ports() + outputs;
        let first_edge = self.edges.len() as u32;
        self.edges.extend_from_slice(inputs);
        self.edges.extend_from_slice(deferred);
        let edges = first_edge..self.edges.len() as u32;
        self.tasks.push(Task { kernel, edges, inputs: inputs.len() as u32, outputs: outputs.clone() });
        outputs
    }
}
