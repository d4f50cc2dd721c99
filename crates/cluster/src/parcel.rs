//! Graphs, kernels and values on their way to another process, with their large columns in shared files.
//! A column that arrives in such a file stays there until it is read, and is sent on by reference.

use std::any::Any;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shoal_core::{Column, Error, Foreign, Keeping, Kept, Result, wire};

use crate::{SharedFile, mapping};

const ALIGNMENT: usize = 64;

/// An encoded description, and all that it refers to.
pub struct Parcel {
    /// The description.
    pub bytes: Vec<u8>,
    /// The host's objects.
    pub objects: Vec<Foreign>,
    /// The files that hold its columns.
    pub files: Vec<Arc<SharedFile>>,
}

#[derive(Clone, Serialize, serde::Deserialize)]
struct Place {
    bytes: Range<u64>,
    is_masked: bool,
    storage: Option<String>,
    size: usize,
}

struct Shared(Arc<SharedFile>, Place);

impl Keeping for Shared {
    fn load(&self) -> Result<Column> {
        let array = wire::read_array(
            mapping::map(&self.0, &self.1.bytes).map_err(Error::at(Path::new("shared memory")))?.into(),
        )?;
        Ok(if self.1.is_masked { Column::Masked(array) } else { Column::Plain(array) })
    }

    fn storage(&self) -> Option<DataType> {
        self.1.storage.as_ref()?.parse().ok()
    }
}

fn array_of(column: &Column) -> Result<ArrayRef> {
    match column {
        Column::Plain(array) | Column::Masked(array) => Ok(array.clone()),
        Column::Coded(coded) => Ok(arrow_select::take::take(&array_of(&coded.values)?, &coded.codes, None)?),
        _ => Err(Error::bug("a column is no array")),
    }
}

/// What has been packed so far. A file that is still being written has its length beside it.
struct Packing {
    files: Vec<std::result::Result<Arc<SharedFile>, (File, u64)>>,
    /// The bytes that may still go into memory, and where the rest go.
    room: u64,
    folder: PathBuf,
    open: Option<usize>,
    encoded: Vec<u8>,
}

impl Packing {
    fn add(&mut self, kept: &Kept) -> Result<(usize, Place)> {
        if let Kept::Entrusted(keeping, _) = kept
            && let Some(Shared(file, place)) = (&**keeping as &dyn Any).downcast_ref()
        {
            let known = self
                .files
                .iter()
                .position(|known| known.as_ref().is_ok_and(|known| Arc::ptr_eq(known, file)));
            self.files.extend(known.is_none().then(|| Ok(file.clone())));
            return Ok((known.unwrap_or(self.files.len() - 1), place.clone()));
        }
        let column = kept.load()?;
        let array = array_of(&column)?;
        self.encoded.clear();
        wire::write_array(&array, &mut self.encoded)?;
        let (length, failed) = (self.encoded.len() as u64, Error::at(&self.folder));
        self.encoded.resize(self.encoded.len().next_multiple_of(ALIGNMENT), 0);
        let had_room = std::mem::replace(&mut self.room, 0);
        self.room = had_room.saturating_sub(length);
        let open = match self.open.filter(|_| (had_room == 0) == (self.room == 0)) {
            Some(open) => open,
            None => {
                let file =
                    if self.room > 0 { SharedFile::create() } else { tempfile::tempfile_in(&self.folder) };
                self.files.push(Err((file.map_err(Error::at(&self.folder))?, 0)));
                *self.open.insert(self.files.len() - 1)
            }
        };
        let Err((file, end)) = &mut self.files[open] else {
            return Err(Error::bug("a shared file is closed"));
        };
        file.write_all(&self.encoded).map_err(failed)?;
        let (bytes, storage) = (*end..*end + length, Some(array.data_type().to_string()));
        *end += self.encoded.len() as u64;
        Ok((
            open,
            Place { bytes, is_masked: matches!(column, Column::Masked(_)), storage, size: kept.size() },
        ))
    }
}

/// Packs a description. Columns past `room` bytes go to a file in `folder`, and not to memory.
pub fn pack<T: Serialize + ?Sized>(description: &T, room: u64, folder: PathBuf) -> Result<Parcel> {
    let (wire::Message { bytes, objects }, columns) = wire::encode_apart(description)?;
    let mut packing = Packing { files: Vec::new(), room, folder, open: None, encoded: Vec::new() };
    let places = columns.into_iter().map(|kept| packing.add(&kept)).collect::<Result<Vec<_>>>()?;
    let close = |file: std::result::Result<_, (File, u64)>| {
        file.or_else(|(file, _)| SharedFile::new(file).map(Arc::new))
    };
    let files = packing
        .files
        .into_iter()
        .map(close)
        .collect::<std::io::Result<_>>()
        .map_err(Error::at(&packing.folder))?;
    let mut all = postcard::to_stdvec(&places).map_err(Error::bug)?;
    all.extend(bytes);
    Ok(Parcel { bytes: all, objects, files })
}

/// Undoes [`pack`].
pub fn unpack<T: DeserializeOwned>(parcel: &Parcel) -> Result<T> {
    let (places, bytes): (Vec<(usize, Place)>, _) =
        postcard::take_from_bytes(&parcel.bytes).map_err(Error::bug)?;
    let column = |(file, place): (usize, Place)| {
        let (file, size) =
            (parcel.files.get(file).ok_or_else(|| Error::bug("a file is missing"))?, place.size);
        Ok(Kept::Entrusted(Arc::new(Shared(file.clone(), place)), size))
    };
    wire::decode_apart(bytes, parcel.objects.clone(), places.into_iter().map(column).collect::<Result<_>>()?)
}
