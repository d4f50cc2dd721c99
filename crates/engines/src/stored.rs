//! The driver's handles on what the engine holds.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow_schema::DataType;
use hashbrown::HashMap;
use parking_lot::Mutex;
use shoal_core::host::ForeignObject;
use shoal_core::{Column, Error, Foreign, Keeping, Kept, Part, Pile, Port, Result, Token, Value};

use crate::batch::{Answer, Batch, Report};
use crate::bundle::{Bundle, Dictionaries, Opened, Packer, damaged};
use crate::letter::{Address, Addresses, ENCLOSED, Leaf, Letter, Replacing, for_each_leaf};
use crate::{Engine, Errand};

/// Planning looks at the first columns of persisted rows again and again, so this much of a bundle is kept.
const MOST_REMEMBERED: usize = 8 << 20;

/// A bundle that the engine holds, for as long as this lives.
pub struct Stored {
    number: u64,
    layout: Token,
    /// Where it is, or where the tasks that read it are to run.
    pub node: u32,
    reference: Foreign,
    engine: Arc<dyn Engine>,
    remembered: Mutex<HashMap<u32, Column>>,
}

impl Stored {
    /// Has a node send one value out of the bundle.
    fn pick(&self, value: Value) -> Result<Value> {
        let batch =
            Batch { values: vec![(Port(0), value)], exports: vec![(Port(0), false)], ..Batch::default() };
        let (errand, sources) = errand(&self.engine, &batch, "fetch".into(), self.node)?;
        let mut report = sources.read(self.engine.call(errand)?, |_| None)?;
        Ok(report.values.pop().ok_or_else(damaged)?.1)
    }
}

#[derive(Clone)]
struct Far {
    stored: Arc<Stored>,
    item: u32,
    storage: Option<DataType>,
}

impl Keeping for Far {
    fn load(&self) -> Result<Column> {
        if let Some(column) = self.stored.remembered.lock().get(&self.item) {
            return Ok(column.clone());
        }
        let part = Part { columns: vec![Kept::Entrusted(Arc::new(self.clone()), 0)], rows: 0 };
        let column = self.stored.pick(Pile::from(part).into())?.into_pile()?.parts[0].columns[0].load()?;
        let mut remembered = self.stored.remembered.lock();
        if remembered.values().chain([&column]).map(Column::size).sum::<usize>() <= MOST_REMEMBERED {
            remembered.entry(self.item).or_insert_with(|| column.clone());
        }
        Ok(column)
    }

    fn storage(&self) -> Option<DataType> {
        self.storage.clone()
    }

    fn node(&self) -> Option<u32> {
        Some(self.stored.node)
    }
}

fn far(kept: &Kept) -> Option<&Far> {
    if let Kept::Entrusted(keeping, _) = kept { (&**keeping as &dyn Any).downcast_ref() } else { None }
}

/// Stands for an object that a node made. The driver does not open it unless it has to.
pub struct Absent {
    place: Place,
    bytes: usize,
}

#[derive(Clone)]
enum Place {
    Sealed(Foreign, Arc<dyn Engine>, OnceLock<Foreign>),
    Stored(Arc<Stored>, u32),
}

impl ForeignObject for Absent {}

impl fmt::Display for Absent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object of {} bytes", self.bytes)
    }
}

impl Absent {
    /// The object.
    pub fn fetch(&self) -> Result<Foreign> {
        match &self.place {
            Place::Sealed(sealed, engine, opened) => {
                let object = opened.get().cloned().map_or_else(|| engine.open(sealed), Ok)?;
                Ok(opened.get_or_init(|| object).clone())
            }
            Place::Stored(stored, _) => {
                let own = Foreign::new(Self { place: self.place.clone(), bytes: self.bytes });
                let Value::Foreign(sent) = stored.pick(Value::Foreign(own))? else { return Err(damaged()) };
                sent.downcast::<Self>().ok_or_else(damaged)?.fetch()
            }
        }
    }
}

/// The bundle that holds a column or an object, and the bytes of that.
pub fn stored<'a>(leaf: &Leaf<'a>) -> Option<(&'a Arc<Stored>, usize)> {
    match *leaf {
        Leaf::Column(kept, _) => far(kept).map(|far| (&far.stored, kept.size())),
        Leaf::Object(object) => match object.downcast()? {
            Absent { place: Place::Stored(stored, _), bytes } => Some((stored, *bytes)),
            _ => None,
        },
    }
}

/// The bundles that a batch reads.
pub struct Sources {
    engine: Arc<dyn Engine>,
    by_number: BTreeMap<u64, Arc<Stored>>,
}

/// Its ticket is the number of its first bundle.
pub fn errand(
    engine: &Arc<dyn Engine>,
    batch: &Batch,
    name: Arc<str>,
    node: u32,
) -> Result<(Errand, Sources)> {
    let mut sources = Sources { engine: engine.clone(), by_number: BTreeMap::new() };
    let errand = Errand {
        ticket: batch.bundles.start,
        name,
        node,
        batch: Letter::write(batch, Packer::new(&**engine), &mut sources)?,
        sources: sources.by_number.values().map(|stored| stored.reference.clone()).collect(),
        bundles: batch.bundles.clone().count(),
    };
    Ok((errand, sources))
}

impl Sources {
    /// What another cluster holds has no address here, and so travels through this process.
    fn address(&mut self, stored: &Arc<Stored>, item: u32) -> Option<Address> {
        (stored.engine.identity() == self.engine.identity()).then(|| {
            self.by_number.entry(stored.number).or_insert_with(|| stored.clone());
            Address { bundle: stored.number, item }
        })
    }

    /// Reads a batch's report. `made` gives the reference and the node of a new bundle.
    pub fn read(mut self, report: Bundle, made: impl Fn(u64) -> Option<(Foreign, u32)>) -> Result<Report> {
        let enclosed = Opened::new(report, self.engine.clone(), Dictionaries::default())?;
        let letter = Letter::of(&enclosed)?;
        for &(number, layout) in &letter.bundles {
            let ((reference, node), engine) = (made(number).ok_or_else(damaged)?, self.engine.clone());
            let stored = Stored { number, layout, node, reference, engine, remembered: Mutex::default() };
            self.by_number.insert(number, Arc::new(stored));
        }
        let stored = |number| self.by_number.get(&number).cloned().ok_or_else(damaged);
        let column = |Address { bundle, item }, storage, size| match bundle {
            ENCLOSED => enclosed.column(item).map(Kept::Held),
            _ => Ok(Kept::Entrusted(Arc::new(Far { stored: stored(bundle)?, item, storage }), size)),
        };
        let object = |Address { bundle, item }, bytes| {
            let place = match bundle {
                ENCLOSED => {
                    Place::Sealed(enclosed.sealed(item)?.clone(), self.engine.clone(), OnceLock::new())
                }
                _ => Place::Stored(stored(bundle)?, item),
            };
            Ok(Foreign::new(Absent { place, bytes }))
        };
        letter.read::<Answer>(column, object)?.map_err(Error::Misguess)
    }
}

impl Addresses for Sources {
    fn column(&mut self, kept: &Kept) -> Option<Address> {
        far(kept).and_then(|far| self.address(&far.stored, far.item))
    }

    fn object(&mut self, object: &Foreign, enclosed: &mut Packer<'_>) -> Option<(Address, usize)> {
        let Absent { place, bytes } = object.downcast()?;
        let address = match place {
            Place::Sealed(sealed, ..) => Address { bundle: ENCLOSED, item: enclosed.sealed(sealed.clone()) },
            Place::Stored(stored, item) => self.address(stored, *item)?,
        };
        Some((address, *bytes))
    }

    fn bundles(&self) -> Vec<(u64, Token)> {
        self.by_number.values().map(|stored| (stored.number, stored.layout)).collect()
    }
}

/// Brings values to this process.
pub struct Fetched(HashMap<u64, Opened>);

impl Fetched {
    /// Asks for all their bundles at once.
    pub fn for_values<'a>(engine: &Arc<dyn Engine>, values: impl Iterator<Item = &'a Value>) -> Result<Self> {
        let mut wanted = BTreeMap::new();
        for value in values {
            for_each_leaf(value, &mut |leaf| {
                wanted.extend(stored(&leaf).map(|(stored, _)| (stored.number, stored.clone())))
            });
        }
        wanted.retain(|_, stored| stored.engine.identity() == engine.identity());
        let bundles = engine.fetch(wanted.values().map(|stored| stored.reference.clone()).collect())?;
        let dictionaries = Dictionaries::default();
        let open = |(stored, bundle): (Arc<Stored>, Bundle)| {
            Ok((
                stored.number,
                Opened::new(bundle, engine.clone(), dictionaries.clone())?.expect(stored.layout)?,
            ))
        };
        wanted.into_values().zip(bundles).map(open).collect::<Result<_>>().map(Self)
    }
}

impl Replacing for Fetched {
    fn column(&mut self, kept: Kept, _: usize) -> Result<Kept> {
        let column = far(&kept).and_then(|far| Some(self.0.get(&far.stored.number)?.column(far.item)));
        column.map_or(Ok(kept), |column| column.map(Kept::Held))
    }

    fn object(&mut self, object: Foreign) -> Result<Foreign> {
        match object.downcast::<Absent>() {
            Some(Absent { place: Place::Stored(stored, item), .. })
                if self.0.contains_key(&stored.number) =>
            {
                self.0[&stored.number].object(*item)
            }
            Some(absent) => absent.fetch(),
            None => Ok(object),
        }
    }
}
