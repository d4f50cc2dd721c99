//! Tasks and values as bytes. Foreign objects travel beside the bytes, so that an executor can
//! send each to a worker once.

use std::cell::RefCell;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Foreign, Result, host};

/// An encoded description, and the foreign objects that it refers to by position.
pub struct Message {
    /// The description.
    pub bytes: Vec<u8>,
    /// The objects.
    pub objects: Vec<Foreign>,
}

thread_local! {
    // serde passes no context down, so the objects of the current message wait here.
    static OBJECTS: RefCell<Vec<Foreign>> = const { RefCell::new(Vec::new()) };
}

/// Encodes a description.
pub fn encode<T: Serialize + ?Sized>(description: &T) -> Result<Message> {
    let bytes = postcard::to_stdvec(description);
    let objects = OBJECTS.take();
    Ok(Message { bytes: bytes.map_err(Error::bug)?, objects })
}

/// Undoes [`encode`].
pub fn decode<T: DeserializeOwned>(bytes: &[u8], objects: Vec<Foreign>) -> Result<T> {
    OBJECTS.set(objects);
    let description = postcard::from_bytes(bytes);
    OBJECTS.take();
    description.map_err(Error::bug)
}

/// The copy that another process would get, with every foreign object pickled and unpickled.
pub fn round_trip<T: Serialize + ?Sized, U: DeserializeOwned>(description: &T) -> Result<U> {
    let Message { bytes, objects } = encode(description)?;
    let copy = |object| {
        let host = host::get()?;
        host.unpickle(&host.pickle(object)?)
    };
    decode(&bytes, objects.iter().map(copy).collect::<Result<_>>()?)
}

impl Serialize for Foreign {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let position = OBJECTS.with_borrow_mut(|objects| {
            objects.push(self.clone());
            objects.len() - 1
        });
        position.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Foreign {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let position = usize::deserialize(deserializer)?;
        OBJECTS
            .with_borrow(|objects| objects.get(position).cloned())
            .ok_or_else(|| serde::de::Error::custom("a foreign object is missing from the message"))
    }
}

/// Arrow arrays in Arrow's IPC format, for `#[serde(with)]`.
pub(crate) mod array {
    use arrow_array::{ArrayRef, RecordBatch};
    use arrow_ipc::reader::StreamReader;
    use arrow_ipc::writer::StreamWriter;
    use arrow_schema::ArrowError;
    use serde::{Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(array: &ArrayRef, serializer: S) -> Result<S::Ok, S::Error> {
        let write = || -> Result<Vec<u8>, ArrowError> {
            let batch = RecordBatch::try_from_iter([("", array.clone())])?;
            let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema())?;
            writer.write(&batch)?;
            writer.into_inner()
        };
        serializer.serialize_bytes(&write().map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ArrayRef, D::Error> {
        let bytes: &[u8] = serde::Deserialize::deserialize(deserializer)?;
        let batch = StreamReader::try_new(bytes, None).and_then(|mut reader| reader.next().transpose());
        let batch = batch.map_err(de::Error::custom)?;
        batch.and_then(|batch| batch.columns().first().cloned()).ok_or_else(|| de::Error::custom("no array"))
    }
}
