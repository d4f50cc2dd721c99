//! The scheduler's state and transitions.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Context, Graph, Kernel, Nature, Outcome, Port, Result, Value};

use crate::steps::{Step, Steps};

/// How far the scheduler looks around a shared value for work that would free it.
const NEARBY: usize = 8;
const NONE: u32 = u32::MAX;

/// A task of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId(u32);

impl From<TaskId> for u32 {
    fn from(task: TaskId) -> Self {
        task.0
    }
}

/// The command to run a task.
pub struct Assignment {
    /// What to report when it ends.
    pub task: TaskId,
    /// The work.
    pub kernel: Arc<dyn Kernel>,
}

/// One input of an assigned task.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// Where the value is.
    pub port: Port,
    /// Nothing else will read the value, so the task may have it without a copy.
    pub is_last_use: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Nothing reads it yet. It is culled unless a deferred input wakes it.
    Dormant,
    /// Wanted, and lacks this many inputs.
    Waiting(u32),
    Ready,
    Running,
    /// Finished, or no longer needed.
    Done,
}

struct TaskRecord {
    kernel: Option<Arc<dyn Kernel>>,
    edges: Range<u32>,
    inputs: u32,
    outputs: Range<u32>,
    stage: Stage,
    step: u32,
}

// A million tasks should fit in tens of megabytes.
const _: () = assert!(size_of::<TaskRecord>() <= 48);

#[derive(Clone)]
struct PortRecord {
    producer: u32,
    /// Edges of unfinished tasks that name this port, and one for each time that it is a target.
    holds: u32,
    /// The head of the list of tasks that wait for it, in `Scheduler::waiters`.
    first_waiter: u32,
    is_filled: bool,
    is_target: bool,
    /// Another step reads it.
    leaves_step: bool,
}

struct Waiter {
    task: u32,
    next: u32,
}

/// The state of one run of one graph.
#[derive(Default)]
pub struct Scheduler {
    tasks: Vec<TaskRecord>,
    edges: Vec<Port>,
    ports: Vec<PortRecord>,
    waiters: Vec<Waiter>,
    /// May hold stale entries, since a task is promoted by pushing it again.
    stack: Vec<u32>,
    ready: usize,
    running: usize,
    unfinished: usize,
    released: Vec<Port>,
    retired: Vec<Arc<dyn Kernel>>,
    steps: Steps,
    wanted: Vec<TaskId>,
}

impl Scheduler {
    /// Starts a run that computes `targets`. Tasks that they do not need never run.
    pub fn new(graph: Graph, targets: &[Port]) -> Self {
        let mut scheduler = Self::default();
        scheduler.append(graph, &[], None);
        for target in targets {
            scheduler.ports[target.0 as usize].holds += 1;
            scheduler.ports[target.0 as usize].is_target = true;
        }
        scheduler.cull(0);
        scheduler.want(targets.iter().map(|target| scheduler.producer(*target)).collect());
        scheduler
    }

    /// The number of ports, which grows with the graph.
    pub fn ports(&self) -> usize {
        self.ports.len()
    }

    /// How many tasks could start now.
    pub fn ready(&self) -> usize {
        self.ready
    }

    /// How many have started and not ended.
    pub fn running(&self) -> usize {
        self.running
    }

    /// Whether every target has its value.
    pub fn is_finished(&self) -> bool {
        self.unfinished == 0
    }

    /// Event: a worker is free. Returns the task that it should run, if there is one.
    pub fn assign(&mut self) -> Option<Assignment> {
        while let Some(task) = self.stack.pop() {
            let record = &mut self.tasks[task as usize];
            if record.stage == Stage::Ready {
                record.stage = Stage::Running;
                self.ready -= 1;
                self.running += 1;
                return record.kernel.take().map(|kernel| Assignment { task: TaskId(task), kernel });
            }
        }
        None
    }

    /// The task that waits for an assigned task's outputs, if only one does, and for how many of its inputs.
    pub fn only_reader(&self, task: TaskId) -> Option<(TaskId, u32)> {
        let mut found = None;
        for port in self.outputs(task) {
            let mut link = self.ports[port.0 as usize].first_waiter;
            while let Some(&Waiter { task, next }) = self.waiters.get(link as usize) {
                let (reader, inputs) = found.get_or_insert((TaskId(task), 0));
                if reader.0 != task {
                    return None;
                }
                (*inputs, link) = (*inputs + 1, next);
            }
        }
        found
    }

    /// Assigns a task that lacks only `promised` inputs, which its worker will make first, if its kernel `suits`.
    pub fn assign_early(
        &mut self,
        task: TaskId,
        promised: u32,
        suits: impl FnOnce(&dyn Kernel) -> bool,
    ) -> Option<Assignment> {
        let record = &mut self.tasks[task.0 as usize];
        let kernel =
            record.kernel.take_if(|kernel| record.stage == Stage::Waiting(promised) && suits(&**kernel))?;
        record.stage = Stage::Running;
        self.running += 1;
        Some(Assignment { task, kernel })
    }

    /// Whether a task has deferred inputs.
    pub fn defers(&self, task: TaskId) -> bool {
        let record = &self.tasks[task.0 as usize];
        record.edges.len() > record.inputs as usize
    }

    /// How many inputs of unfinished tasks, and targets, name a port.
    pub fn holds(&self, port: Port) -> u32 {
        self.ports[port.0 as usize].holds
    }

    /// The inputs of an assigned task, in order.
    pub fn inputs(&self, task: TaskId) -> impl Iterator<Item = Input> {
        let is_last_use = |port: Port| self.ports[port.0 as usize].holds == 1;
        self.input_ports(task.0).iter().map(move |&port| Input { port, is_last_use: is_last_use(port) })
    }

    /// The ports that a task fills.
    pub fn outputs(&self, task: TaskId) -> impl ExactSizeIterator<Item = Port> + use<> {
        self.tasks[task.0 as usize].outputs.clone().map(Port)
    }

    /// Event: a task has filled its outputs.
    pub fn finished(&mut self, task: TaskId) {
        self.retire(task.0);
        let outputs = self.tasks[task.0 as usize].outputs.clone();
        for port in outputs.clone() {
            let record = &mut self.ports[port as usize];
            record.is_filled = true;
            match record.holds as usize {
                0 => self.released.push(Port(port)),
                2..=NEARBY => self.promote_siblings(port),
                _ => {}
            }
        }
        outputs.rev().for_each(|port| self.wake_waiters(port));
    }

    /// Event: a task has ended with more work, whose `results` stand in for its outputs.
    pub fn grew(&mut self, task: TaskId, mut graph: Graph, results: &[Port]) {
        let parent = &self.tasks[task.0 as usize];
        let outputs = parent.outputs.clone();
        let step = Some(parent.step).filter(|&step| self.steps.all[step as usize].is_planned);
        let (name, parent_step) = (self.steps.all[parent.step as usize].label.name.clone(), parent.step);
        let deferred =
            self.edges[(parent.edges.start + parent.inputs) as usize..parent.edges.end as usize].to_vec();
        let first_new = self.tasks.len();
        // Each output is forwarded by itself, so that its readers need not wait for the others.
        let forward: Arc<dyn Kernel> = Arc::new(Forward(name));
        results.iter().for_each(|&result| drop(graph.add_many(forward.clone(), &[result], 0)));
        self.append(graph, &deferred, step);

        let mut wanted = Vec::new();
        for (output, forward) in outputs.zip((self.tasks.len() - results.len()) as u32..) {
            let record = &mut self.tasks[forward as usize];
            (record.outputs, record.step) = (output..output + 1, parent_step);
            let port = &mut self.ports[output as usize];
            port.producer = forward;
            wanted.extend((port.is_target || port.first_waiter != NONE).then_some(forward));
        }
        self.cull(first_new);
        self.retire(task.0);
        self.want(wanted);
    }

    /// Command: drop the values in these ports, which nothing will read again.
    pub fn take_released(&mut self) -> impl Iterator<Item = Port> {
        self.released.drain(..)
    }

    /// Command: drop these kernels, which will never run. Dropping one may call into the host.
    pub fn take_retired(&mut self) -> Vec<Arc<dyn Kernel>> {
        std::mem::take(&mut self.retired)
    }

    /// The tasks that have become due since the last call.
    pub fn take_wanted(&mut self) -> Vec<TaskId> {
        std::mem::take(&mut self.wanted)
    }

    /// The steps so far.
    pub fn steps(&self) -> &[Step] {
        &self.steps.all
    }

    /// The position of a task's step among those.
    pub fn step_of(&self, task: TaskId) -> usize {
        self.tasks[task.0 as usize].step as usize
    }

    /// Whether a port holds part of its step's result, and not something that the step's tasks hand each other.
    pub fn is_result_of_step(&self, port: Port) -> bool {
        let record = &self.ports[port.0 as usize];
        record.is_target
            || record.leaves_step
            || !self.steps()[self.step_of(TaskId(record.producer))].is_planned
    }

    /// The task that fills a port.
    pub fn task_of(&self, port: Port) -> TaskId {
        TaskId(self.producer(port))
    }

    fn producer(&self, port: Port) -> u32 {
        self.ports[port.0 as usize].producer
    }

    fn input_ports(&self, task: u32) -> &[Port] {
        let record = &self.tasks[task as usize];
        &self.edges[record.edges.start as usize..][..record.inputs as usize]
    }

    /// Adds a graph's tasks, all dormant, with its imports bound to `imports`, and all in `step` if there is one.
    fn append(&mut self, mut graph: Graph, imports: &[Port], step: Option<u32>) {
        let (first_task, first_port, first_edge) =
            (self.tasks.len(), self.ports.len() as u32, self.edges.len() as u32);
        self.tasks.reserve(graph.tasks.len());
        self.ports.reserve(graph.ports() as usize);
        let tasks = std::mem::take(&mut graph.tasks);
        let own = |port: u32| first_port + port - graph.imports;
        for (position, task) in tasks.into_iter().enumerate() {
            let port = PortRecord {
                producer: self.tasks.len() as u32,
                holds: 0,
                first_waiter: NONE,
                is_filled: false,
                is_target: false,
                leaves_step: false,
            };
            self.ports.extend(std::iter::repeat_n(port, task.outputs.len()));
            let step = step.or_else(|| graph.label_of(position).map(|label| self.steps.planned(label)));
            self.tasks.push(TaskRecord {
                step: step.unwrap_or_else(|| self.steps.named(task.kernel.name())),
                kernel: Some(task.kernel),
                edges: first_edge + task.edges.start..first_edge + task.edges.end,
                inputs: task.inputs,
                outputs: own(task.outputs.start)..own(task.outputs.end),
                stage: Stage::Dormant,
            });
        }
        let bound = |edge: &Port| imports.get(edge.0 as usize).copied().unwrap_or_else(|| Port(own(edge.0)));
        self.edges.extend(graph.edges.iter().map(bound));
        for reader in &self.tasks[first_task..] {
            for edge in reader.edges.clone() {
                let port = &mut self.ports[self.edges[edge as usize].0 as usize];
                port.holds += 1;
                let read = self.tasks[port.producer as usize].step;
                if read != reader.step {
                    port.leaves_step = true;
                    self.steps.link(read, reader.step);
                }
            }
        }
    }

    /// Retires the tasks from `first` on whose outputs nothing holds.
    fn cull(&mut self, first: usize) {
        for task in (first as u32..self.tasks.len() as u32).rev() {
            if self.is_abandoned(task) {
                self.retire(task);
            }
        }
    }

    fn is_abandoned(&self, task: u32) -> bool {
        let record = &self.tasks[task as usize];
        record.stage == Stage::Dormant
            && record.outputs.clone().all(|port| self.ports[port as usize].holds == 0)
    }

    /// Ends a task and lets go of what it read, and so of any dormant tasks that only it held.
    fn retire(&mut self, task: u32) {
        let mut abandoned = Vec::new();
        let mut next = Some(task);
        while let Some(task) = next {
            let record = &mut self.tasks[task as usize];
            let was_running = usize::from(record.stage == Stage::Running);
            (self.unfinished, self.running) = (self.unfinished - was_running, self.running - was_running);
            record.stage = Stage::Done;
            self.retired.extend(record.kernel.take());
            for edge in record.edges.clone() {
                let port = self.edges[edge as usize];
                let held = &mut self.ports[port.0 as usize];
                held.holds -= 1;
                let producer = held.producer;
                if held.holds == 0 && held.is_filled {
                    self.released.push(port);
                } else if held.holds == 0 && self.is_abandoned(producer) {
                    abandoned.push(producer);
                }
            }
            next = abandoned.pop();
        }
    }

    /// Wakes tasks and all that they read, and stacks the ready ones so that they leave in
    /// depth-first order.
    fn want(&mut self, mut tasks: Vec<u32>) {
        let first_ready = self.stack.len();
        tasks.reverse();
        while let Some(task) = tasks.pop() {
            let record = &self.tasks[task as usize];
            if record.stage != Stage::Dormant {
                continue;
            }
            let mut lacking = 0;
            for edge in (record.edges.start..record.edges.start + record.inputs).rev() {
                let port = &mut self.ports[self.edges[edge as usize].0 as usize];
                if !port.is_filled {
                    lacking += 1;
                    self.waiters.push(Waiter { task, next: port.first_waiter });
                    port.first_waiter = self.waiters.len() as u32 - 1;
                    tasks.push(port.producer);
                }
            }
            self.unfinished += 1;
            self.wanted.push(TaskId(task));
            self.set_lacking(task, lacking);
        }
        self.stack[first_ready..].reverse();
    }

    fn set_lacking(&mut self, task: u32, lacking: u32) {
        self.tasks[task as usize].stage = if lacking == 0 { Stage::Ready } else { Stage::Waiting(lacking) };
        if lacking == 0 {
            self.ready += 1;
            self.stack.push(task);
        }
    }

    /// Waiters are listed last wanted first, so the first wanted ends up on top of the stack.
    fn wake_waiters(&mut self, port: u32) {
        let mut link = self.ports[port as usize].first_waiter;
        while let Some(&Waiter { task, next }) = self.waiters.get(link as usize) {
            if let Stage::Waiting(lacking) = self.tasks[task as usize].stage {
                self.set_lacking(task, lacking - 1);
            }
            link = next;
        }
    }

    /// Depth-first order alone would finish one target before the next, and hold every value that
    /// both read until then. So the tasks that a shared value's readers still lack move up.
    fn promote_siblings(&mut self, port: u32) {
        let mut link = self.ports[port as usize].first_waiter;
        while let Some(&Waiter { task, next }) = self.waiters.get(link as usize) {
            self.promote_inputs(task, &mut { 2 * NEARBY });
            link = next;
        }
    }

    fn promote_inputs(&mut self, task: u32, budget: &mut usize) {
        let record = &self.tasks[task as usize];
        match record.stage {
            Stage::Ready => self.stack.push(task),
            Stage::Waiting(_) if record.inputs as usize <= NEARBY.min(*budget) => {
                *budget -= record.inputs as usize;
                for edge in (record.edges.start..record.edges.start + record.inputs).rev() {
                    self.promote_inputs(self.producer(self.edges[edge as usize]), budget);
                }
            }
            _ => {}
        }
    }
}

/// Moves a result of a grown graph into an output of the task that grew it.
#[derive(Serialize, Deserialize)]
struct Forward(Arc<str>);

#[typetag::serde]
impl Kernel for Forward {
    fn name(&self) -> Arc<str> {
        self.0.clone()
    }

    fn nature(&self) -> Nature {
        Nature::Arranges
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(Outcome::Many(inputs))
    }
}
