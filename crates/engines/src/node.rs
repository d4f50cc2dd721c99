//! Runs a batch on a node.

use std::any::Any;
use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_schema::DataType;
use hashbrown::HashMap;
use parking_lot::Mutex;
use shoal_core::host::ForeignObject;
use shoal_core::{
    Column, Error, Executor, Foreign, Keeping, Kept, Kernel, Outcome, Port, Result, Token, Value,
};
use shoal_runtime::{Ran, Threads, Width};

use crate::Sealer;
use crate::batch::{Answer, Batch, Done, Report};
use crate::bundle::{Bundle, Dictionaries, Opened, Packer, damaged};
use crate::letter::{Address, Addresses, ENCLOSED, Leaf, Letter, Replacing, for_each_leaf};

/// A value of at most this size goes back with the report.
const SMALL: usize = 64 << 10;
/// How long a process keeps a kernel, and so a join's table, that no batch has used.
const KERNELS_LINGER: Duration = Duration::from_secs(2);

/// Runs the tasks on this thread, and gives the report and the bundles.
pub fn run_batch(
    batch: Bundle,
    sources: Vec<Bundle>,
    sealer: Arc<dyn Sealer>,
) -> Result<(Bundle, Vec<Bundle>)> {
    let mut batch = read(batch, sources, &sealer)?;
    let mut stowing = Stowing {
        enclosed: Packer::new(&*sealer),
        packers: batch.bundles.clone().map(|_| Packer::new(&*sealer)).collect(),
        first: batch.bundles.start,
        group: 0,
        is_small: false,
    };
    let answer: Answer = match run(&mut batch).map_err(explained) {
        Err(Error::Misguess(misguess)) => Err(misguess),
        Err(error) => return Err(error),
        Ok(Report { values, steps }) => {
            let dealt = HashMap::<Port, bool>::from_iter(batch.exports);
            let each = values.iter().map(|(_, value)| new_bytes(value)).sum::<usize>()
                / stowing.packers.len().max(1);
            stowing.packers.iter_mut().for_each(|packer| packer.reserve(each));
            let stow = |(port, value)| Ok((port, stowing.export(value, dealt[&port])?));
            Ok(Report { values: values.into_iter().map(stow).collect::<Result<_>>()?, steps })
        }
    };
    let (mut bundles, mut made) =
        (Vec::new(), Made { layouts: Vec::new(), encloses_all: batch.bundles.is_empty() });
    for (number, packer) in batch.bundles.zip(stowing.packers) {
        let (is_empty, (bundle, layout)) = (packer.is_empty(), packer.finish(&())?);
        made.layouts.extend((!is_empty).then_some((number, layout)));
        bundles.push(bundle);
    }
    Ok((Letter::write(&answer, stowing.enclosed, &mut made)?, bundles))
}

fn read(batch: Bundle, sources: Vec<Bundle>, sealer: &Arc<dyn Sealer>) -> Result<Batch> {
    let dictionaries = Dictionaries::default();
    let open = |bundle| Opened::new(bundle, sealer.clone(), dictionaries.clone());
    let enclosed = open(batch)?;
    let letter = Letter::of(&enclosed)?;
    let mut bundles = HashMap::<u64, _>::from_iter([(ENCLOSED, Arc::new(enclosed))]);
    for (&(number, layout), source) in letter.bundles.iter().zip(sources) {
        bundles.insert(number, Arc::new(open(source)?.expect(layout)?));
    }
    let bundle = |address: Address| bundles.get(&address.bundle).ok_or_else(damaged);
    letter.read(
        |address, storage, size| {
            Ok(Kept::Entrusted(
                Arc::new(Placed { address, storage, bundle: Some(bundle(address)?.clone()) }),
                size,
            ))
        },
        |address, _| bundle(address)?.object(address.item),
    )
}

fn run(batch: &mut Batch) -> Result<Report> {
    let threads = Threads {
        width: Width::Caller,
        memory_limit: batch.settings.memory_limit,
        result_limit: batch.settings.result_limit,
        spill_folder: batch.settings.spill_folder.take().map(Into::into),
        ..Threads::default()
    };
    let kernels = Vec::from_iter(batch.kernels.drain(..).map(|(token, kernel)| match token {
        Some(token) => shared(token, kernel),
        None => kernel,
    }));
    let (mut values, mut uses) =
        (HashMap::<Port, Value>::from_iter(batch.values.drain(..)), HashMap::<Port, usize>::new());
    for port in
        batch.steps.iter().flat_map(|step| &step.inputs).chain(batch.exports.iter().map(|export| &export.0))
    {
        *uses.entry(*port).or_default() += 1;
    }
    let mut report = Report::default();
    for step in &batch.steps {
        let input = |port: &Port| {
            let left = uses.get_mut(port)?;
            *left -= 1;
            if *left == 0 { values.remove(port) } else { values.get(port).cloned() }
        };
        let (inputs, start) = (step.inputs.iter().filter_map(input).collect(), Instant::now());
        let Ran(outcome, _, readings) =
            attempt(&threads, &*kernels[step.kernel], inputs, batch.settings.retries)?;
        let (outputs, grown) = match outcome {
            Outcome::One(value) => (vec![value], None),
            Outcome::Many(values) => (values, None),
            Outcome::Grow(graph, results) if step.defers => (Vec::new(), Some((graph, results))),
            Outcome::Grow(graph, results) => (threads.run(*graph, &results)?, None),
        };
        report.steps.push(Done { duration: start.elapsed(), readings, grown });
        values.extend(step.outputs.iter().copied().zip(outputs).filter(|(port, _)| uses.contains_key(port)));
    }
    report.values.extend(batch.exports.iter().filter_map(|(port, _)| values.remove_entry(port)));
    Ok(report)
}

fn attempt(threads: &Threads, kernel: &dyn Kernel, inputs: Vec<Value>, retries: u32) -> Result<Ran> {
    for _ in 0..retries {
        match threads.run_alone(kernel, inputs.clone()) {
            Err(Error::Raised(_)) => {}
            ran => return ran,
        }
    }
    threads.run_alone(kernel, inputs)
}

/// The client found the path when it made the plan.
fn explained(error: Error) -> Error {
    match error {
        Error::Io { path, source } if source.kind() == ErrorKind::NotFound => {
            let problem = "a worker cannot see this path; use an object store, or a file system that the client \
                and every worker mount at the same place";
            Error::Io { path, source: std::io::Error::new(ErrorKind::NotFound, problem) }
        }
        error => error,
    }
}

/// The process's one copy of a kernel.
fn shared(token: Token, kernel: Arc<dyn Kernel>) -> Arc<dyn Kernel> {
    type LastUsed = (Token, Arc<dyn Kernel>, Instant);
    static KERNELS: Mutex<Vec<LastUsed>> = Mutex::new(Vec::new());
    let sweep = || {
        loop {
            std::thread::sleep(KERNELS_LINGER / 4);
            let mut kernels = KERNELS.lock();
            let in_use = kernels.iter_mut().filter(|known| Arc::strong_count(&known.1) > 1);
            in_use.for_each(|known| known.2 = Instant::now());
            let old = Vec::from_iter(kernels.extract_if(.., |known| known.2.elapsed() > KERNELS_LINGER));
            let is_done = kernels.is_empty();
            // Dropping a kernel may take the host's lock.
            drop(kernels);
            drop(old);
            if is_done {
                break;
            }
        }
    };
    let mut kernels = KERNELS.lock();
    if let Some(known) = kernels.iter_mut().find(|known| known.0 == token) {
        known.2 = Instant::now();
        return known.1.clone();
    }
    if !kernels.is_empty() || std::thread::Builder::new().spawn(sweep).is_ok() {
        kernels.push((token, kernel.clone(), Instant::now()));
    }
    kernel
}

/// A column in a bundle that has arrived, or that is being made.
struct Placed {
    address: Address,
    storage: Option<DataType>,
    bundle: Option<Arc<Opened>>,
}

impl Keeping for Placed {
    fn load(&self) -> Result<Column> {
        self.bundle.as_ref().ok_or_else(damaged)?.column(self.address.item)
    }

    fn storage(&self) -> Option<DataType> {
        self.storage.clone()
    }
}

/// Where the engine has a column, so that one which only passes through is not copied.
fn address_of(kept: &Kept) -> Option<Address> {
    let Kept::Entrusted(keeping, _) = kept else { return None };
    (&**keeping as &dyn Any)
        .downcast_ref::<Placed>()
        .map(|placed| placed.address)
        .filter(|address| address.bundle != ENCLOSED)
}

fn new_bytes(value: &Value) -> usize {
    let mut bytes = if let Value::Table(_) = value { value.amount().bytes as usize } else { 0 };
    for_each_leaf(value, &mut |leaf| match leaf {
        Leaf::Column(kept, 1..) if address_of(kept).is_none() => bytes += kept.size(),
        _ => {}
    });
    bytes
}

/// An object that has been put in a bundle, and its bytes.
struct Stowed(Address, usize);

impl ForeignObject for Stowed {}

impl fmt::Display for Stowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object of {} bytes", self.1)
    }
}

/// Moves what is large into the bundles.
struct Stowing<'a> {
    enclosed: Packer<'a>,
    packers: Vec<Packer<'a>>,
    first: u64,
    group: usize,
    is_small: bool,
}

impl Stowing<'_> {
    fn export(&mut self, value: Value, is_dealt: bool) -> Result<Value> {
        if self.packers.is_empty() {
            return Ok(value);
        }
        (self.group, self.is_small) = (0, new_bytes(&value) <= SMALL);
        let (Value::List(items), true) = (&value, is_dealt) else { return self.value(value) };
        let deal = |(position, item): (usize, &Value)| {
            self.group = position * self.packers.len() / items.len();
            self.value(item.clone())
        };
        items.iter().enumerate().map(deal).collect::<Result<_>>().map(Value::List)
    }

    fn address(&self, item: u32) -> Address {
        Address { bundle: self.first + self.group as u64, item }
    }
}

impl Replacing for Stowing<'_> {
    fn column(&mut self, kept: Kept, rows: usize) -> Result<Kept> {
        if self.is_small || rows == 0 || kept.size() == 0 || address_of(&kept).is_some() {
            return Ok(kept);
        }
        let item = self.packers[self.group].column(&kept.load()?)?;
        Ok(Kept::Entrusted(
            Arc::new(Placed { address: self.address(item), storage: kept.storage(), bundle: None }),
            kept.size(),
        ))
    }

    fn object(&mut self, object: Foreign) -> Result<Foreign> {
        let (sealed, bytes) = self.enclosed.sealer.seal(&object)?;
        let address = if bytes <= SMALL {
            Address { bundle: ENCLOSED, item: self.enclosed.sealed(sealed) }
        } else {
            let item = self.packers[self.group].sealed(sealed);
            self.address(item)
        };
        Ok(Foreign::new(Stowed(address, bytes)))
    }
}

struct Made {
    layouts: Vec<(u64, Token)>,
    encloses_all: bool,
}

impl Addresses for Made {
    fn column(&mut self, kept: &Kept) -> Option<Address> {
        address_of(kept).filter(|_| !self.encloses_all)
    }

    fn object(&mut self, object: &Foreign, _: &mut Packer<'_>) -> Option<(Address, usize)> {
        object.downcast::<Stowed>().map(|stowed| (stowed.0, stowed.1))
    }

    fn bundles(&self) -> Vec<(u64, Token)> {
        self.layouts.clone()
    }
}
