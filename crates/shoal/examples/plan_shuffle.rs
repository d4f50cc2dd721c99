//! Plans a shuffle of 10,000 partitions for 100 nodes, and prints the seconds, the tasks and the objects.
//!
//! Part of a plan is made while it runs, so the partitions are empty and the nodes are played by this process.
//! Their time is not counted.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use shoal::core::host::ForeignObject;
use shoal::core::{Column, Error, Executor, Foreign, Graph, PlanOptions, Port, Result, Table, Value};
use shoal::engines::{Bundle, Driver, Ended, Engine, Errand, Node, Sealer, Settings, run_batch};
use shoal::frame::Frame;
use shoal::runtime::events;

const PARTITIONS: usize = 10_000;
const NODES: u32 = 100;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Default)]
struct Tally {
    ended: VecDeque<Ended>,
    batches: usize,
    objects: usize,
    on_nodes: Duration,
}

#[derive(Clone, Default)]
struct Rehearsal(Arc<Mutex<Tally>>);

fn no_data<T>() -> Result<T> {
    Err(Error::bug("a rehearsal has no data"))
}

impl fmt::Display for Rehearsal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an empty bundle")
    }
}

impl ForeignObject for Rehearsal {}

impl Sealer for Rehearsal {
    fn seal(&self, _: &Foreign) -> Result<(Foreign, usize)> {
        no_data()
    }

    fn open(&self, _: &Foreign) -> Result<Foreign> {
        no_data()
    }
}

impl Engine for Rehearsal {
    fn identity(&self) -> u64 {
        1
    }

    fn nodes(&self) -> Result<Vec<Node>> {
        Ok((1..=NODES).map(|number| Node { number, slots: 8, memory: 4 << 30 }).collect())
    }

    fn submit(&self, errand: Errand) -> Result<()> {
        let start = Instant::now();
        let (report, bundles) = run_batch(errand.batch, Vec::new(), Arc::new(self.clone()))?;
        let references = bundles.into_iter().map(|_| Foreign::new(self.clone())).collect();
        let mut tally = self.0.lock().map_err(Error::bug)?;
        tally.ended.push_back(Ended {
            ticket: errand.ticket,
            node: errand.node,
            outcome: Ok((report, references)),
        });
        tally.batches += 1;
        tally.objects += errand.bundles;
        tally.on_nodes += start.elapsed();
        Ok(())
    }

    fn wait(&self) -> Result<Option<Ended>> {
        Ok(self.0.lock().map_err(Error::bug)?.ended.pop_front())
    }

    fn call(&self, _: Errand) -> Result<Bundle> {
        no_data()
    }

    fn fetch(&self, references: Vec<Foreign>) -> Result<Vec<Bundle>> {
        references.iter().map(|_| no_data()).collect()
    }
}

impl Executor for Rehearsal {
    fn run(&self, graph: Graph, targets: &[Port]) -> Result<Vec<Value>> {
        let driver = Driver {
            engine: Arc::new(self.clone()),
            keeps_lists: true,
            width: None,
            settings: Settings::default(),
        };
        driver.run(graph, targets, None)
    }
}

fn main() -> Result<()> {
    let (rehearsal, start) = (Rehearsal::default(), Instant::now());
    let shuffle = |frame: Frame| frame.shuffle(vec![frame.column("key")?], PARTITIONS);
    // A source would join its empty partitions, so a first shuffle, of one partition, makes them.
    let source = Frame::from_tables(vec![Table::from(Column::Range(0..0))], 0, vec!["key".into()]);
    let shuffled = shuffle(shuffle(source)?)?;
    shoal::compute(&[shuffled.plan_of_partitions()?], PlanOptions::default(), &rehearsal)?;
    let Tally { batches, objects, on_nodes, .. } = *rehearsal.0.lock().map_err(Error::bug)?;
    println!("{}", (start.elapsed() - on_nodes).as_secs_f64());
    println!("{} tasks, in {batches} batches that make {objects} objects", events::read(|log| log.ended));
    Ok(())
}
