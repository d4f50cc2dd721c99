//! Tasks and values on their way between the driver and a node. Their columns and objects are either enclosed,
//! or named by an address in a bundle that the engine holds.

use arrow_schema::DataType;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shoal_core::{Error, Foreign, Kept, Result, Token, Value, wire};

use crate::bundle::{Bundle, Opened, Packer};

/// The number of the bundle that holds the letter itself.
pub const ENCLOSED: u64 = 0;

/// A column's or an object's place.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Address {
    pub bundle: u64,
    pub item: u32,
}

/// Knows which columns and objects have a place already.
pub trait Addresses {
    fn column(&mut self, kept: &Kept) -> Option<Address>;

    /// With the object's bytes.
    fn object(&mut self, object: &Foreign, enclosed: &mut Packer<'_>) -> Option<(Address, usize)>;

    /// The number and layout of each bundle that travels with the letter.
    fn bundles(&self) -> Vec<(u64, Token)>;
}

#[derive(Serialize, Deserialize)]
pub struct Letter {
    pub bundles: Vec<(u64, Token)>,
    types: Vec<Option<String>>,
    /// With its position in `types`, and its size.
    columns: Vec<(Address, usize, usize)>,
    objects: Vec<(Address, usize)>,
    description: Vec<u8>,
}

impl Letter {
    pub fn write(
        description: &impl Serialize,
        mut enclosed: Packer<'_>,
        addresses: &mut impl Addresses,
    ) -> Result<Bundle> {
        let (wire::Message { bytes, objects }, columns) = wire::encode_handles(description)?;
        let mut types = Vec::new();
        let column = |kept: Kept| {
            let address = match addresses.column(&kept) {
                Some(address) => address,
                None => Address { bundle: ENCLOSED, item: enclosed.column(&kept.load()?)? },
            };
            let storage = kept.storage();
            let position = types.iter().position(|known| *known == storage).unwrap_or(types.len());
            types.extend((position == types.len()).then_some(storage));
            Ok((address, position, kept.size()))
        };
        let columns = columns.into_iter().map(column).collect::<Result<_>>()?;
        let object = |object: Foreign| match addresses.object(&object, &mut enclosed) {
            Some(known) => Ok(known),
            None => {
                let (sealed, bytes) = enclosed.sealer.seal(&object)?;
                Ok((Address { bundle: ENCLOSED, item: enclosed.sealed(sealed) }, bytes))
            }
        };
        let objects = objects.into_iter().map(object).collect::<Result<_>>()?;
        let types = types.into_iter().map(|storage| storage.as_ref().map(DataType::to_string)).collect();
        Ok(enclosed
            .finish(&Self { bundles: addresses.bundles(), types, columns, objects, description: bytes })?
            .0)
    }

    pub fn of(bundle: &Opened) -> Result<Self> {
        postcard::from_bytes(&bundle.message).map_err(Error::bug)
    }

    /// Each function is also given the size of what is at the address.
    pub fn read<T: DeserializeOwned>(
        self,
        column: impl Fn(Address, Option<DataType>, usize) -> Result<Kept>,
        object: impl Fn(Address, usize) -> Result<Foreign>,
    ) -> Result<T> {
        let types = self.types.iter().map(|name| name.as_deref().map(str::parse).transpose());
        let types: Vec<Option<DataType>> = types.collect::<Result<_, _>>()?;
        let columns = self
            .columns
            .into_iter()
            .map(|(address, storage, size)| column(address, types[storage].clone(), size));
        let objects = self.objects.into_iter().map(|(address, size)| object(address, size));
        wire::decode_apart(
            &self.description,
            objects.collect::<Result<_>>()?,
            columns.collect::<Result<_>>()?,
        )
    }
}

/// A column of a value, with its rows, or an object.
pub enum Leaf<'a> {
    Column(&'a Kept, usize),
    Object(&'a Foreign),
}

/// Visits all that a value holds.
pub fn for_each_leaf(value: &Value, visit: &mut impl FnMut(Leaf<'_>)) {
    match value {
        Value::Pile(pile) => {
            for part in &pile.parts {
                part.columns.iter().for_each(|kept| visit(Leaf::Column(kept, part.rows)));
            }
        }
        Value::Foreign(object) => visit(Leaf::Object(object)),
        Value::List(values) => values.iter().for_each(|value| for_each_leaf(value, visit)),
        _ => {}
    }
}

/// Gives a value other columns and objects.
pub trait Replacing {
    fn column(&mut self, kept: Kept, rows: usize) -> Result<Kept>;

    fn object(&mut self, object: Foreign) -> Result<Foreign>;

    fn value(&mut self, value: Value) -> Result<Value> {
        Ok(match value {
            Value::Table(_) | Value::Pile(_) => {
                let mut pile = value.into_pile()?;
                for part in &mut pile.parts {
                    let columns = std::mem::take(&mut part.columns).into_iter();
                    part.columns = columns.map(|kept| self.column(kept, part.rows)).collect::<Result<_>>()?;
                }
                pile.into()
            }
            Value::Foreign(object) => Value::Foreign(self.object(object)?),
            Value::List(values) => {
                Value::List(values.iter().map(|value| self.value(value.clone())).collect::<Result<_>>()?)
            }
            plain => plain,
        })
    }
}
