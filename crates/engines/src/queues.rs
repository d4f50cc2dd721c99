//! Which ready tasks go together, and to which node.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use hashbrown::HashMap;
use shoal_core::Offload;
use shoal_scheduler::Assignment;

use crate::Node;

/// A batch of these seconds hides the engine's overhead.
const SHORT: f64 = 0.03;
/// A slot's share of a queue is one batch if it takes less than this. Otherwise batches shrink towards its end.
const WORTH_BALANCING: f64 = 0.25;
const LONG: f64 = 1.0;
/// What a batch reads and makes at most, unless it is one task.
const MOST_BYTES: f64 = 128e6;
/// What is assumed of a task until one of its kind has run.
const NATIVE_GUESS: f64 = 0.03;
const HOST_GUESS: f64 = 0.3;
const BYTES_A_SECOND: f64 = 5e8;

/// A task's step of the plan, and its name.
pub type Kind = (usize, Arc<str>);

/// A task whose inputs are there.
pub struct Ready {
    pub assignment: Assignment,
    pub kind: Kind,
    /// The node that has most of its inputs.
    pub home: Option<u32>,
    /// Those that the engine holds.
    pub bytes: usize,
}

impl Ready {
    fn is_native(&self) -> bool {
        self.assignment.kernel.offload() == Offload::Never
    }
}

/// One of a node's threads.
#[derive(Clone, Copy)]
pub struct Slot {
    pub node: u32,
    pub thread: u32,
}

/// That of a task, with those that were fused to it.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes_made: f64,
}

#[derive(Default)]
pub struct Queues {
    pub nodes: Vec<Node>,
    busy: HashMap<u32, Vec<bool>>,
    by_home: BTreeMap<Option<u32>, VecDeque<Ready>>,
    costs: HashMap<Kind, Cost>,
}

impl Queues {
    /// They go before older ones, so that results are read and freed early.
    pub fn add(&mut self, tasks: Vec<Ready>) {
        tasks.into_iter().rev().for_each(|task| self.by_home.entry(task.home).or_default().push_front(task));
    }

    pub fn set_busy(&mut self, slot: Slot, is_busy: bool) {
        self.busy.entry(slot.node).and_modify(|threads| threads[slot.thread as usize] = is_busy);
    }

    pub fn learn(&mut self, kind: Kind, seconds: f64, bytes_made: f64) {
        let cost = self.costs.entry(kind).or_insert(Cost { seconds, bytes_made });
        *cost = Cost {
            seconds: cost.seconds.midpoint(seconds),
            bytes_made: cost.bytes_made.midpoint(bytes_made),
        };
    }

    fn cost(&self, task: &Ready) -> Cost {
        let seconds = match task.bytes {
            _ if !task.is_native() => HOST_GUESS,
            0 => NATIVE_GUESS,
            bytes => bytes as f64 / BYTES_A_SECOND,
        };
        self.costs.get(&task.kind).copied().unwrap_or(Cost { seconds, bytes_made: 0.0 })
    }

    /// At most so many batches, for slots that were idle.
    pub fn hand_out(&mut self, most: usize) -> Vec<(Slot, Vec<Ready>)> {
        self.by_home.retain(|_, queue| !queue.is_empty());
        let lengths =
            HashMap::<_, _>::from_iter(self.by_home.iter().map(|(&home, queue)| (home, queue.len())));
        let all_slots = self.nodes.iter().map(|node| node.slots as usize).sum::<usize>();
        let (mut idle, mut batches) = (self.idle(), Vec::new());
        for steals in [false, true] {
            idle.retain(|&(slot, slots)| {
                let has = |home: &Option<u32>| self.by_home.get(home).is_some_and(|queue| !queue.is_empty());
                let home =
                    if steals { self.worth_robbing() } else { [Some(slot.node), None].into_iter().find(has) };
                let Some(home) = home.filter(|_| batches.len() < most) else { return true };
                let sharing = if home == Some(slot.node) { slots } else { all_slots };
                batches.push((slot, self.take(home, lengths[&home].div_ceil(sharing), steals)));
                self.set_busy(slot, true);
                false
            });
        }
        batches
    }

    /// With their nodes' slots. Every node's first comes before any node's second.
    fn idle(&mut self) -> Vec<(Slot, usize)> {
        let mut idle = Vec::new();
        for node in &self.nodes {
            let threads = self.busy.entry(node.number).or_default();
            threads.resize(threads.len().max(node.slots as usize), false);
            let free = (0..node.slots).filter(|&thread| !threads[thread as usize]);
            idle.extend(free.map(|thread| (Slot { node: node.number, thread }, node.slots as usize)));
        }
        idle.sort_by_key(|(slot, _)| slot.thread);
        idle
    }

    /// The longest queue whose node is gone, or would take longer over it than moving its inputs does.
    fn worth_robbing(&self) -> Option<Option<u32>> {
        let is_worth = |&(home, queue): &(&Option<u32>, &VecDeque<Ready>)| {
            queue.back().is_some_and(|last| {
                !last.is_native()
                    || self.cost(last).seconds * queue.len() as f64 > WORTH_BALANCING
                    || self.nodes.iter().all(|node| Some(node.number) != *home)
            })
        };
        self.by_home.iter().filter(is_worth).max_by_key(|(_, queue)| queue.len()).map(|(&home, _)| home)
    }

    fn take(&mut self, home: Option<u32>, share: usize, from_back: bool) -> Vec<Ready> {
        let queue = &self.by_home[&home];
        let (mut count, mut seconds, mut bytes) = (0, 0.0, 0.0);
        while count < queue.len() {
            let task = &queue[if from_back { queue.len() - 1 - count } else { count }];
            let cost = self.cost(task);
            let own = if cost.seconds * share as f64 > WORTH_BALANCING { share.div_ceil(2) } else { share };
            (seconds, bytes) = (seconds + cost.seconds, bytes + cost.bytes_made + task.bytes as f64);
            // The time of a user's function says little about its next call.
            let is_short = seconds < SHORT && task.is_native();
            if count > 0 && (count >= own && !is_short || seconds > LONG || bytes > MOST_BYTES) {
                break;
            }
            count += 1;
        }
        let queue = self.by_home.entry(home).or_default();
        let taken = if from_back { queue.len() - count..queue.len() } else { 0..count };
        queue.drain(taken).collect()
    }
}
