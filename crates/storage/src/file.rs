//! A file to read, on disk or in a store.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use shoal_core::parallel::map_on_threads;
use shoal_core::{Error, Result};

use crate::commit::refuse_if_marked;
use crate::find::unwanted_folder;
use crate::remote::{Address, Entry, Object, Stream};

/// Skipping fewer bytes than this is not worth another request.
const LEAST_GAP: u64 = 256 << 10;
/// Ranges are not joined beyond this, since several requests are faster than one.
const MOST_JOINED: u64 = 8 << 20;

/// A file as it was when a plan named it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRef {
    /// Absolute, so that the plan survives a change of working directory. Or a URL, without its secrets.
    #[serde(with = "os_path")]
    pub path: PathBuf,
    /// Its length in bytes.
    pub size: u64,
    /// When it was last written, where the file system says.
    pub modified: Option<SystemTime>,
    object: Option<Arc<Object>>,
}

/// A range of a file's bytes. It may seek only if that is all of them.
pub enum Reader {
    /// On this machine.
    Disk(io::Take<File>),
    /// In a store.
    Remote(Stream),
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Disk(file) => file.read(out),
            Self::Remote(stream) => stream.read(out),
        }
    }

    fn read_to_end(&mut self, out: &mut Vec<u8>) -> io::Result<usize> {
        match self {
            Self::Disk(file) => file.read_to_end(out),
            Self::Remote(stream) => stream.read_to_end(out),
        }
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Disk(file) => file.seek(to),
            Self::Remote(stream) => stream.seek(to),
        }
    }
}

impl FileRef {
    /// Looks a file up.
    pub fn new(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(Error::at(path))?;
        if !metadata.is_file() {
            let problem = "this is not a regular file; save its contents to one first";
            let irregular = || io::Error::new(io::ErrorKind::Unsupported, problem);
            return Err(Error::at(path)(if metadata.is_dir() { unwanted_folder() } else { irregular() }));
        }
        let path = std::path::absolute(path).map_err(Error::at(path))?;
        Ok(Self { path, size: metadata.len(), modified: metadata.modified().ok(), object: None })
    }

    /// An object in the same store as `place`.
    pub(crate) fn in_store(place: &Address, entry: Entry) -> Self {
        let address = place.with_key(&entry.key);
        let (path, size, modified) = (address.shown(), entry.size, entry.modified);
        Self { path, size, modified, object: Some(Arc::new(Object { address, entry })) }
    }

    /// Whether reading it takes requests to a store.
    pub fn is_remote(&self) -> bool {
        self.object.is_some()
    }

    /// How many files like this to read at a time, if that is not a matter of cores.
    pub fn requests_at_once(&self) -> Option<usize> {
        self.object.as_ref().map(|object| object.address.width())
    }

    /// Fails if a file on disk is no longer the one that the plan was made for. An object is checked by
    /// each request for its bytes.
    pub fn check_unchanged(&self) -> Result<()> {
        if self.is_remote() { Ok(()) } else { self.compare(self.path.metadata()) }
    }

    /// As [`FileRef::check_unchanged`], but an object is looked up again.
    pub fn check_current(&self) -> Result<()> {
        let Some(object) = &self.object else { return self.check_unchanged() };
        let is_same = |now: Entry| (now.size, &now.version) == (self.size, &object.entry.version);
        if object.address.head()?.is_some_and(is_same) {
            Ok(())
        } else {
            Err(Error::at(&self.path)(changed()))
        }
    }

    /// Fails if it is an object that a write of its whole folder has not finished replacing.
    pub fn check_committed(&self) -> Result<()> {
        self.object
            .as_ref()
            .map_or(Ok(()), |object| refuse_if_marked(&object.address.parent(), &object.entry))
    }

    /// Reads one range, which must be inside the file.
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        if let Some(object) = &self.object {
            return object.read(range);
        }
        let mut bytes = Vec::with_capacity(range.end.min(self.size).saturating_sub(range.start) as usize);
        self.open(range)?.read_to_end(&mut bytes).map_err(Error::at(&self.path))?;
        Ok(bytes.into())
    }

    /// Reads several ranges at once. Each is within one of the results, which say where they start.
    pub fn fetch(&self, mut ranges: Vec<Range<u64>>) -> Result<Vec<(u64, Bytes)>> {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let joins = next.start <= last.end.saturating_add(LEAST_GAP)
                && next.end <= last.start.saturating_add(MOST_JOINED);
            last.end = last.end.max(if joins { next.end } else { 0 });
            joins
        });
        map_on_threads(ranges, self.requests_at_once().unwrap_or(1), |Range { start, end }| {
            Ok((start, self.read(start..end.min(self.size))?))
        })
    }

    /// Opens a range of the file's bytes.
    pub fn open(&self, range: Range<u64>) -> Result<Reader> {
        if let Some(object) = &self.object {
            return Ok(Reader::Remote(Stream::new(object.clone(), range)));
        }
        let mut file = File::open(&self.path).map_err(Error::at(&self.path))?;
        self.compare(file.metadata())?;
        if range.start > 0 {
            file.seek(SeekFrom::Start(range.start)).map_err(Error::at(&self.path))?;
        }
        Ok(Reader::Disk(file.take(range.end.saturating_sub(range.start))))
    }

    fn compare(&self, metadata: io::Result<Metadata>) -> Result<()> {
        let metadata = metadata.map_err(Error::at(&self.path))?;
        if metadata.len() == self.size && metadata.modified().ok() == self.modified {
            return Ok(());
        }
        Err(Error::at(&self.path)(changed()))
    }
}

pub(crate) fn changed() -> io::Error {
    io::Error::new(
        io::ErrorKind::StaleNetworkFileHandle,
        "the file changed after it was opened; read it again",
    )
}

/// serde's own form for paths refuses those that are not UTF-8.
pub(crate) mod os_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_file_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let before = FileRef::new(file.path()).unwrap();
        std::fs::write(file.path(), "more").unwrap();
        assert!(before.open(0..0).is_err_and(|error| error.to_string().contains("changed")));
    }
}
