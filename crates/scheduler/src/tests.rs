use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Context, Graph, Kernel, Outcome, Port, Result, Value};

use crate::{Assignment, Scheduler};

#[derive(Serialize, Deserialize)]
struct Named(String);

#[typetag::serde]
impl Kernel for Named {
    fn name(&self) -> Arc<str> {
        self.0.as_str().into()
    }

    fn run(&self, _: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        unreachable!("the scheduler runs nothing")
    }
}

fn named(name: impl ToString) -> Arc<dyn Kernel> {
    Arc::new(Named(name.to_string()))
}

#[derive(Default)]
struct Trace {
    ran: Vec<String>,
    held: HashSet<Port>,
    most_held: usize,
}

/// Plays an executor with `workers` workers that finish in a random order, and checks that every
/// input is there when it is read and that only the targets are left.
fn simulate(
    graph: Graph,
    targets: &[Port],
    workers: usize,
    mut growth: HashMap<String, (Graph, Vec<Port>)>,
) -> Trace {
    let mut rng = fastrand::Rng::with_seed(workers as u64);
    let mut scheduler = Scheduler::new(graph, targets);
    let mut trace = Trace::default();
    let mut running: Vec<Assignment> = Vec::new();
    while !scheduler.is_finished() {
        while let Some(assignment) = (running.len() < workers).then(|| scheduler.assign()).flatten() {
            assert!(scheduler.inputs(assignment.task).all(|input| trace.held.contains(&input.port)));
            trace.ran.push(assignment.kernel.name().to_string());
            running.push(assignment);
        }
        let Assignment { task, kernel } = running.swap_remove(rng.usize(..running.len()));
        if let Some((graph, results)) = growth.remove(&*kernel.name()) {
            scheduler.grew(task, graph, &results);
        } else {
            trace.held.extend(scheduler.outputs(task));
            scheduler.finished(task);
        }
        trace.most_held = trace.most_held.max(trace.held.len());
        scheduler.take_released().for_each(|port| assert!(trace.held.remove(&port)));
    }
    assert_eq!(trace.held, targets.iter().copied().collect());
    trace
}

fn sum_tree(graph: &mut Graph, mut level: Vec<Port>) -> Port {
    while level.len() > 1 {
        level = level.chunks(2).map(|pair| graph.add(named("sum"), pair)).collect();
    }
    level[0]
}

#[test]
fn a_tree_holds_one_value_for_each_level() {
    let mut graph = Graph::default();
    let leaves = (0..1024).map(|_| graph.add(named("load"), &[])).collect();
    let root = sum_tree(&mut graph, leaves);
    assert!(simulate(graph, &[root], 1, HashMap::new()).most_held <= 12);
}

#[test]
fn two_trees_over_shared_values_advance_together() {
    let mut graph = Graph::default();
    let settings = graph.add(named("settings"), &[]);
    let shared: Vec<_> = (0..1024).map(|_| graph.add(named("load"), &[settings])).collect();
    let pair_with_own_input = |&left| {
        let right = graph.add(named("other"), &[]);
        graph.add(named("pair"), &[left, right])
    };
    let pairs = shared.iter().map(pair_with_own_input).collect();
    let targets = [sum_tree(&mut graph, shared), sum_tree(&mut graph, pairs)];
    assert!(simulate(graph, &targets, 1, HashMap::new()).most_held <= 30);
}

#[test]
fn deferred_inputs_run_only_when_the_grown_graph_reads_them() {
    let mut graph = Graph::default();
    let parts = ["a", "b", "c"].map(|name| graph.add(named(name), &[]));
    let head = graph.add_deferring(named("head"), &parts[..1], &parts[1..]);
    let (mut grown, imports) = Graph::importing(2);
    let more = grown.add_deferring(named("more"), &imports[..1], &imports[1..]);
    let trace = simulate(graph, &[head], 1, HashMap::from([("head".into(), (grown, vec![more]))]));
    // The last forwards the result, under the name of the task that it stands in for.
    assert_eq!(trace.ran, ["a", "head", "b", "more", "head"]);
}

#[test]
fn random_graphs_run_exactly_the_tasks_that_their_targets_need() {
    for seed in 0..500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut graph = Graph::default();
        let (mut producers, mut inputs_of) = (Vec::new(), Vec::new());
        for task in 0..rng.usize(1..60) {
            let reads = if task == 0 { 0 } else { rng.usize(..4) };
            let inputs: Vec<_> = (0..reads).map(|_| Port(rng.u32(..graph.ports()))).collect();
            let outputs = graph.add_many(named(task), &inputs, rng.usize(1..4));
            producers.extend(outputs.iter().map(|_| task));
            inputs_of.push(inputs);
        }
        let targets: Vec<_> = (0..3).map(|_| Port(rng.u32(..graph.ports()))).collect();
        let (mut needed, mut unseen) = (HashSet::new(), targets.clone());
        while let Some(port) = unseen.pop() {
            let task = producers[port.0 as usize];
            if needed.insert(task.to_string()) {
                unseen.extend(&inputs_of[task]);
            }
        }
        let ran = simulate(graph, &targets, rng.usize(1..5), HashMap::new()).ran;
        assert_eq!(ran.len(), needed.len());
        assert_eq!(HashSet::from_iter(ran), needed);
    }
}
