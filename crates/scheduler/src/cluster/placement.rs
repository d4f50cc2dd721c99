//! Which worker runs which ready task.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::sync::Arc;

use super::{
    Cluster, Command, Input, Key, Needs, Outcome, Payload, Peer, Profile, SMALL_BYTES, Spec, State, Ticket,
};

/// A thread may have this much work waiting for it, so that short tasks need no round trip each.
const QUEUED_MICROS: u64 = 4_000;
/// What a task costs besides its own time.
const OVERHEAD_MICROS: u64 = 15;
const MOST_NAMES: usize = 4096;
/// Each may be an open file.
const MOST_KEPT: usize = 256;
/// How many of the least busy workers are asked to take a task that may run anywhere.
const CANDIDATES: usize = 8;

/// The task that goes first is the greatest.
type Queued = (i64, Reverse<u64>, Key);

#[derive(Default)]
pub struct Placement {
    pub(super) workers: HashMap<Peer, Worker>,
    /// The workers that take tasks, the least busy first.
    by_load: BTreeSet<(u64, Peer)>,
    /// An item may be stale, since tasks are not taken out when they end early.
    queues: BTreeMap<Needs, BinaryHeap<Queued>>,
    busy_lanes: BTreeSet<Key>,
    micros: HashMap<Arc<str>, u64>,
    ticket: Ticket,
    /// How often a worker may have gained room for a task.
    pub changes: u64,
}

pub(super) struct Worker {
    pub profile: Profile,
    threads: u32,
    pub tasks: HashMap<Ticket, Assignment>,
    /// The sums over the tasks that take up a thread.
    pub occupied: u64,
    micros: u64,
    bytes: u64,
    suspects: u64,
    /// The large inputs that it was told to keep, oldest first. It may have forgotten some since.
    kept: VecDeque<(Key, u64)>,
    is_draining: bool,
    is_recalling: bool,
    /// The count of `changes` and its own of `occupied`, when it was last asked to give tasks back.
    recalled_at: (u64, u64),
}

pub(super) struct Assignment {
    pub key: Key,
    pub needs: Needs,
    /// How long it is expected to take, and the size of its inputs.
    micros: u64,
    bytes: u64,
    pub occupies: bool,
}

impl Worker {
    fn load(&self) -> u64 {
        self.occupied * 1000 / u64::from(self.threads)
    }

    fn has_free_thread(&self) -> bool {
        self.occupied < self.threads.into()
    }

    fn count(&mut self, ticket: Ticket, occupies: bool) {
        let Some(task) = self.tasks.get_mut(&ticket).filter(|task| task.occupies != occupies) else { return };
        task.occupies = occupies;
        let parts = [1, task.micros, task.bytes, task.needs.is_suspect.into()];
        for (sum, part) in
            [&mut self.occupied, &mut self.micros, &mut self.bytes, &mut self.suspects].into_iter().zip(parts)
        {
            *sum = if occupies { *sum + part } else { *sum - part };
        }
    }

    pub(super) fn spare(&self, resource: &str) -> i64 {
        let amount = |resources: &[(String, u64)]| {
            resources.iter().filter(|own| own.0 == resource).map(|own| own.1 as i64).sum::<i64>()
        };
        amount(&self.profile.resources)
            - self.tasks.values().map(|task| amount(&task.needs.resources)).sum::<i64>()
    }

    fn can_take(&self, needs: &Needs, micros: u64, bytes: u64) -> bool {
        let can_queue =
            *needs == Needs::default() && self.micros + micros <= QUEUED_MICROS * u64::from(self.threads);
        // A task needs room for a result beside its inputs.
        let fits = self.occupied == 0
            || self.profile.memory_limit.is_none_or(|limit| 2 * (self.bytes + bytes) <= limit);
        needs.is_urgent
            || !self.is_draining
                && self.suspects == 0
                && (self.occupied == 0 || !needs.is_suspect)
                && (self.has_free_thread() || can_queue)
                && fits
                && needs.resources.iter().all(|(resource, amount)| self.spare(resource) >= *amount as i64)
    }
}

impl Placement {
    /// Changes a worker, and keeps its place among the others.
    fn change<T>(&mut self, peer: Peer, change: impl FnOnce(&mut Worker) -> T) -> Option<T> {
        let worker = self.workers.get_mut(&peer)?;
        self.by_load.remove(&(worker.load(), peer));
        let result = change(worker);
        self.by_load.extend((!worker.is_draining).then(|| (worker.load(), peer)));
        Some(result)
    }

    pub fn join(&mut self, peer: Peer, profile: Profile) {
        let (threads, tasks) = (profile.threads.max(1), HashMap::new());
        let worker = Worker {
            profile,
            threads,
            tasks,
            occupied: 0,
            micros: 0,
            bytes: 0,
            suspects: 0,
            kept: VecDeque::new(),
            is_draining: false,
            is_recalling: false,
            recalled_at: (0, u64::MAX),
        };
        self.workers.entry(peer).or_insert(worker);
        self.change(peer, |_| ());
    }

    /// The tasks that it had, in the order that it got them.
    pub fn leave(&mut self, peer: Peer) -> Vec<Key> {
        let tickets =
            self.change(peer, |worker| BTreeSet::from_iter(worker.tasks.keys().copied())).unwrap_or_default();
        let keys = tickets.into_iter().filter_map(|ticket| self.unassign(peer, ticket)).collect();
        self.drain(peer);
        self.workers.remove(&peer);
        keys
    }

    pub fn drain(&mut self, peer: Peer) -> bool {
        let is_idle = self.change(peer, |worker| {
            worker.is_draining = true;
            worker.tasks.is_empty()
        });
        is_idle.unwrap_or(true)
    }

    pub fn workers(&self) -> impl Iterator<Item = (Peer, &Profile, usize)> {
        self.workers.iter().map(|(&peer, worker)| (peer, &worker.profile, worker.tasks.len()))
    }

    pub fn set_threads(&mut self, peer: Peer, threads: u32) {
        self.change(peer, |worker| worker.threads = threads.max(1));
    }

    pub fn set_occupies(&mut self, peer: Peer, ticket: Ticket, occupies: bool) {
        self.change(peer, |worker| worker.count(ticket, occupies));
    }

    pub fn recalled(&mut self, peer: Peer) {
        self.change(peer, |worker| worker.is_recalling = false);
    }

    pub fn unassign(&mut self, peer: Peer, ticket: Ticket) -> Option<Key> {
        let task = self.change(peer, |worker| {
            worker.count(ticket, false);
            worker.tasks.remove(&ticket)
        })??;
        task.needs.lane.inspect(|lane| _ = self.busy_lanes.remove(lane));
        Some(task.key)
    }

    pub fn enqueue<P>(&mut self, key: Key, serial: u64, spec: &Spec<P>) {
        self.queues.entry(spec.needs.clone()).or_default().push((spec.priority, Reverse(serial), key));
    }

    /// A long run counts at once, and short ones only bit by bit.
    pub fn took(&mut self, name: &Arc<str>, micros: u64) {
        if self.micros.len() > MOST_NAMES {
            self.micros.clear();
        }
        let known = self.micros.entry(name.clone()).or_insert(micros);
        *known = micros.max(*known / 2 + micros / 2).min(u32::MAX.into());
    }

    /// The workers that are named, unless any may run the task.
    fn named(&self, needs: &Needs) -> Option<Vec<Peer>> {
        let is_named = |worker: &(&Peer, &Worker)| needs.workers.contains(&worker.1.profile.name);
        let mut named = (!needs.workers.is_empty())
            .then(|| Vec::from_iter(self.workers.iter().filter(is_named).map(|worker| *worker.0)))?;
        named.sort_by_key(|peer| (self.workers[peer].load(), *peer));
        (!(named.is_empty() && needs.is_loose)).then_some(named)
    }

    /// `nearby` workers have the task's largest input already.
    fn choose(&self, needs: &Needs, micros: u64, bytes: u64, nearby: &[Peer]) -> Option<Peer> {
        let can_take =
            |peer: &Peer| self.workers.get(peer).is_some_and(|worker| worker.can_take(needs, micros, bytes));
        if let Some(named) = self.named(needs) {
            return named.into_iter().find(can_take);
        }
        let nearby = nearby
            .iter()
            .take(CANDIDATES)
            .filter(|peer| self.workers.get(peer).is_some_and(|worker| worker.occupied == 0));
        let least_busy =
            self.by_load.iter().take(if needs.resources.is_empty() { CANDIDATES } else { usize::MAX });
        nearby.copied().chain(least_busy.map(|worker| worker.1)).find(can_take)
    }
}

impl<P: Payload> Cluster<P> {
    pub(super) fn dispatch(&mut self) {
        let mut blocked: Vec<Needs> = Vec::new();
        loop {
            self.placement.queues.retain(|_, queue| !queue.is_empty());
            // Workers empty for a suspect, which would otherwise wait for ever.
            let are_emptying = blocked
                .iter()
                .any(|needs| needs.is_suspect && needs.workers.is_empty() && needs.resources.is_empty());
            let open = self
                .placement
                .queues
                .iter()
                .filter(|(needs, _)| !blocked.contains(needs) && (needs.is_urgent || !are_emptying));
            let first =
                open.filter_map(|(needs, queue)| Some((needs.is_suspect, *queue.peek()?, needs))).max();
            let Some((_, (_, Reverse(serial), key), needs)) = first else { break };
            let needs = needs.clone();
            if !self.try_to_start(key, serial, &needs) {
                blocked.push(needs);
            } else if let Some(queue) = self.placement.queues.get_mut(&needs) {
                queue.pop();
            }
        }
        self.steal();
    }

    /// Whether the task can leave its queue.
    fn try_to_start(&mut self, key: Key, serial: u64, needs: &Needs) -> bool {
        let entry = self
            .entries
            .get(&key)
            .filter(|entry| entry.serial == serial && matches!(entry.state, State::Ready));
        let Some(spec) = entry.and_then(|entry| entry.spec.as_ref()) else { return true };
        if self.placement.named(needs).is_some_and(|named| named.is_empty()) {
            self.finish(key, Outcome::Lost(format!("the worker of {} is gone", spec.name)), Vec::new());
            return true;
        }
        let sizes = spec.inputs.iter().map(|input| (self.entries[input].value().map_or(0, P::bytes), input));
        let (bytes, largest) = (sizes.clone().map(|size| size.0).sum(), sizes.max());
        let nearby = largest.map_or(&[][..], |(_, input)| &self.entries[input].kept_by);
        let micros =
            self.placement.micros.get(&spec.name).map_or(u32::MAX.into(), |micros| micros + OVERHEAD_MICROS);
        let is_free = needs.lane.is_none_or(|lane| !self.placement.busy_lanes.contains(&lane));
        let Some(worker) = self.placement.choose(needs, micros, bytes, nearby).filter(|_| is_free) else {
            return false;
        };

        let (Spec { name, run, call, stays, .. }, keys) = (&**spec, spec.inputs.clone());
        let (name, run, call, stays) = (name.clone(), *run, call.clone(), *stays);
        self.placement.ticket += 1;
        let ticket = self.placement.ticket;
        self.placement.busy_lanes.extend(needs.lane);
        self.placement.change(worker, |worker| {
            worker
                .tasks
                .insert(ticket, Assignment { key, needs: needs.clone(), micros, bytes, occupies: false });
            worker.count(ticket, !needs.is_urgent);
        });
        self.entry(key).state = State::Assigned(worker, ticket);
        let input = |key: Key| {
            let entry = self.entry(key);
            let (has_it, is_kept) = (entry.kept_by.contains(&worker), entry.is_shared || entry.uses > 1);
            entry.kept_by.extend((is_kept && !has_it).then_some(worker));
            Input { key, value: entry.value().filter(|_| !has_it).cloned(), is_kept }
        };
        let inputs = Vec::from_iter(keys.into_iter().map(input));
        let newly_kept = inputs
            .iter()
            .filter(|input| input.is_kept)
            .filter_map(|input| Some((input.key, input.value.as_ref()?.bytes())));
        let newly_kept = Vec::from_iter(newly_kept.filter(|kept| kept.1 > SMALL_BYTES));
        self.commands.push((
            worker,
            Command::Run { ticket, key, name, run, call, inputs, is_urgent: needs.is_urgent, stays },
        ));
        self.limit_kept(worker, newly_kept);
        true
    }

    /// A worker keeps inputs in at most a quarter of its memory, or else only the latest.
    fn limit_kept(&mut self, peer: Peer, newly_kept: Vec<(Key, u64)>) {
        let Some(worker) = self.placement.workers.get_mut(&peer).filter(|_| !newly_kept.is_empty()) else {
            return;
        };
        worker.kept.extend(newly_kept);
        let (mut bytes, room) = (
            worker.kept.iter().map(|kept| kept.1).sum::<u64>(),
            worker.profile.memory_limit.unwrap_or(u32::MAX.into()) / 4,
        );
        while worker.kept.len() > 1
            && (bytes > room || worker.kept.len() > MOST_KEPT)
            && let Some((key, size)) = worker.kept.pop_front()
        {
            bytes -= size;
            let keepers = self
                .entries
                .get_mut(&key)
                .map(|entry| entry.kept_by.extract_if(.., |keeper| *keeper == peer).count());
            self.commands.extend((keepers > Some(0)).then_some((peer, Command::Forget(key))));
        }
    }

    /// If one worker has a free thread while tasks wait at another, asks for those back.
    fn steal(&mut self) {
        let Placement { by_load, workers, changes, .. } = &mut self.placement;
        let Some((&(_, idlest), &(_, busiest))) = by_load.first().zip(by_load.last()) else { return };
        let is_idle = workers[&idlest].has_free_thread() && workers[&idlest].suspects == 0;
        if let Some(worker) =
            workers.get_mut(&busiest).filter(|worker| is_idle && worker.occupied > worker.threads.into())
            && !worker.is_recalling
            // Tasks that the idle worker has no room for come straight back, and asking again would never end.
            && (worker.recalled_at.0 != *changes || worker.occupied < worker.recalled_at.1)
        {
            (worker.is_recalling, worker.recalled_at) = (true, (*changes, worker.occupied));
            self.commands.push((busiest, Command::Recall));
        }
    }
}
