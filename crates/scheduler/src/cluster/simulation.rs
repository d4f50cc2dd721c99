//! Plays a client and its workers, which finish, fail, give tasks back and die at random.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::*;

const CLIENT: Peer = 0;

/// A task's value is its own number plus its inputs' values, so a wrong input shows in the end.
impl Payload for u64 {
    fn bytes(&self) -> u64 {
        self % 20_000
    }
}

#[derive(Default)]
struct Played {
    tasks: BTreeMap<Ticket, u64>,
    kept: BTreeMap<Key, u64>,
}

struct World {
    cluster: Cluster<u64>,
    rng: fastrand::Rng,
    workers: BTreeMap<Peer, Played>,
    last_worker: Peer,
    /// The value that each key must have, if it has any.
    expected: Vec<u64>,
    held: BTreeSet<Key>,
    ended: BTreeMap<Key, Outcome<u64>>,
    checks: bool,
}

impl World {
    fn new(seed: u64, workers: usize, checks: bool) -> Self {
        let (cluster, played, expected, held, ended) = Default::default();
        let mut world = Self {
            cluster,
            rng: fastrand::Rng::with_seed(seed),
            workers: played,
            last_worker: 0,
            expected,
            held,
            ended,
            checks,
        };
        (0..workers).for_each(|_| world.add_worker());
        world
    }

    fn add_worker(&mut self) {
        self.last_worker += 1;
        self.workers.insert(self.last_worker, Played::default());
        let (name, threads) = (self.last_worker.to_string(), self.rng.u32(1..4));
        let profile =
            Profile { name, threads, memory_limit: Some(100_000), resources: vec![("gpu".into(), 1000)] };
        self.send(self.last_worker, Event::Join(profile));
    }

    fn send(&mut self, peer: Peer, event: Event<u64>) {
        self.cluster.handle(peer, event);
        self.obey();
    }

    fn obey(&mut self) {
        let mut replies = Vec::new();
        for (peer, command) in self.cluster.commands() {
            match (command, self.workers.get_mut(&peer)) {
                (Command::Done(key, None), _) => replies.push((CLIENT, Event::Fetch(key))),
                (Command::Done(key, Some(outcome)), _) => {
                    assert!(
                        !matches!(outcome, Outcome::Value(value) if value != self.expected[key as usize])
                    );
                    self.ended.insert(key, outcome);
                }
                (Command::Run { ticket, call, inputs, .. }, Some(worker)) => {
                    let mut value_of = |input: &Input<u64>| {
                        worker
                            .kept
                            .extend(input.value.filter(|_| input.is_kept).map(|value| (input.key, value)));
                        input.value.unwrap_or_else(|| worker.kept[&input.key])
                    };
                    let value = inputs.iter().fold(call, |sum, input| sum.wrapping_add(value_of(input)));
                    worker.tasks.insert(ticket, value);
                }
                // A task that is stopped may still report.
                (Command::Stop(ticket), Some(worker)) => {
                    self.rng.bool().then(|| worker.tasks.remove(&ticket));
                }
                (Command::Forget(key), Some(worker)) => assert!(worker.kept.remove(&key).is_some()),
                (Command::Recall, Some(worker)) => replies.push((
                    peer,
                    Event::Returned(Vec::from_iter(worker.tasks.pop_last().map(|task| task.0))),
                )),
                (command, _) => panic!("{command:?} went to {peer}"),
            }
        }
        if self.checks {
            self.check();
        }
        replies.into_iter().for_each(|(peer, event)| self.send(peer, event));
    }

    fn submit(&mut self, is_plain: bool) {
        let key = self.expected.len() as Key;
        let recent = Vec::from_iter(
            self.held
                .iter()
                .rev()
                .take(if is_plain { 3_000 } else { 12 })
                .step_by(if is_plain { 1_500 } else { 1 })
                .skip(1)
                .copied(),
        );
        let inputs = self.rng.choose_multiple(recent, if is_plain { 1 } else { key as usize % 4 });
        let call = self.rng.u64(..);
        self.expected
            .push(inputs.iter().fold(call, |sum, &input| sum.wrapping_add(self.expected[input as usize])));
        let needs = match if is_plain { 9 } else { self.rng.u8(..10) } {
            0 => Needs { resources: vec![("gpu".into(), 600)], ..Needs::default() },
            1 => Needs { workers: vec![self.last_worker.to_string()], is_loose: true, ..Needs::default() },
            2 => Needs { lane: Some(0), ..Needs::default() },
            _ => Needs::default(),
        };
        let (name, priority, retries) =
            (format!("{}", key % 3).into(), self.rng.i64(0..2), self.rng.u32(..2));
        self.held.insert(key);
        self.send(
            CLIENT,
            Event::Submit(
                key,
                Spec { name, run: None, call, inputs, priority, retries, stays: false, needs },
            ),
        );
    }

    /// Whether the worker had a task to finish.
    fn finish_one(&mut self, worker: Peer, fails: bool) -> bool {
        let Some((ticket, value)) = self.workers.get_mut(&worker).and_then(|worker| worker.tasks.pop_first())
        else {
            return false;
        };
        let outcome = if fails { Outcome::Raised(0) } else { Outcome::Value(value) };
        let micros = self.rng.u64(..900);
        self.send(worker, Event::Finished { ticket, outcome, contains: Vec::new(), micros });
        true
    }

    fn step(&mut self) {
        let worker = self.rng.choice(Vec::from_iter(self.workers.keys().copied())).unwrap();
        match (self.rng.u8(..40), self.rng.choice(Vec::from_iter(self.held.iter().copied()))) {
            (0, _) => {
                self.workers.remove(&worker);
                self.cluster.leave(worker, "was killed");
                self.add_worker();
            }
            (choice @ 1..6, Some(key)) => {
                self.held.remove(&key);
                self.send(CLIENT, if choice == 1 { Event::Cancel(key) } else { Event::Release(key) });
            }
            (6, _) => {
                let (ticket, occupies) =
                    (self.workers[&worker].tasks.keys().next().copied().unwrap_or(0), self.rng.bool());
                self.send(worker, Event::Occupies(ticket, occupies));
            }
            (choice @ 7..24, _) => _ = self.finish_one(worker, choice == 7),
            _ => self.submit(false),
        }
    }

    /// Everything that is held ends, and nothing outlives its last holder.
    fn wind_down(&mut self) {
        while (1..=self.last_worker).filter(|&worker| self.finish_one(worker, false)).count() > 0 {}
        assert!(self.held.iter().all(|key| self.ended.contains_key(key)));
        std::mem::take(&mut self.held).into_iter().for_each(|key| self.send(CLIENT, Event::Release(key)));
        assert_eq!(self.cluster.holdings(), (0, 0));
        assert!(self.workers.values().all(|worker| worker.kept.is_empty()));
    }

    fn check(&self) {
        let Cluster { entries, placement, .. } = &self.cluster;
        let inputs = |entry: &Entry<u64>| entry.spec.as_ref().map_or(Vec::new(), |spec| spec.inputs.clone());
        let all_inputs = Vec::from_iter(entries.values().flat_map(inputs));
        for (key, entry) in entries {
            let lacking = inputs(entry).iter().filter(|input| entries[input].value().is_none()).count();
            assert_eq!(entry.uses, all_inputs.iter().filter(|input| *input == key).count());
            assert_eq!(entry.spec.is_none(), matches!(entry.state, State::Done(_)));
            match entry.state {
                State::Waiting(count) => assert!(count == lacking && count > 0 && !entry.is_unwanted()),
                State::Assigned(worker, ticket) => {
                    assert!(lacking == 0 && placement.workers[&worker].tasks[&ticket].key == *key)
                }
                _ => assert!(lacking == 0 && !entry.is_unwanted()),
            }
        }
        let tasks = || placement.workers.values().flat_map(|worker| worker.tasks.values());
        assert_eq!(
            tasks().count(),
            entries.values().filter(|entry| matches!(entry.state, State::Assigned(..))).count()
        );
        assert!(tasks().filter(|task| task.needs.lane.is_some()).count() <= 1);
        let has_plain_work = entries.values().any(|entry| {
            matches!(entry.state, State::Ready)
                && entry.spec.as_ref().is_some_and(|spec| spec.needs == Needs::default())
        });
        let has_suspects =
            entries.values().any(|entry| entry.spec.as_ref().is_some_and(|spec| spec.needs.is_suspect));
        for worker in placement.workers.values() {
            assert_eq!(worker.occupied, worker.tasks.values().filter(|task| task.occupies).count() as u64);
            assert!(worker.spare("gpu") >= 0);
            assert!(worker.occupied > 0 || !has_plain_work || has_suspects, "a worker idles");
        }
    }
}

#[test]
fn random_graphs_end_rightly_through_losses_and_cancellations() {
    let mut values = 0;
    for seed in 0..3_000 {
        let mut world = World::new(seed, 1 + seed as usize % 4, true);
        (0..100).for_each(|_| world.step());
        world.wind_down();
        values += world.ended.values().filter(|outcome| matches!(outcome, Outcome::Value(_))).count();
    }
    assert!(values > 30_000);
}

#[test]
fn a_thousand_workers_all_get_work() {
    const TASKS: usize = 20_000;
    let mut world = World::new(1, 1_000, false);
    (0..TASKS).for_each(|_| world.submit(true));
    assert!(world.workers.values().all(|worker| !worker.tasks.is_empty()));
    let start = Instant::now();
    world.wind_down();
    println!(
        "with 1,000 workers, placing, finishing and freeing a task takes {:?}",
        start.elapsed() / TASKS as u32
    );
    assert_eq!(world.ended.len(), TASKS);
}
