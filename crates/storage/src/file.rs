//! Files on disk.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use shoal_core::{Error, Result};

/// A file as it was when a plan named it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRef {
    /// Absolute, so that the plan survives a change of working directory.
    #[serde(with = "os_path")]
    pub path: PathBuf,
    /// Its length in bytes.
    pub size: u64,
    /// When it was last written, where the file system says.
    pub modified: Option<SystemTime>,
}

impl FileRef {
    /// Looks a file up.
    pub fn new(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(Error::at(path))?;
        if !metadata.is_file() {
            let (kind, problem) = match metadata.is_dir() {
                true => (
                    io::ErrorKind::IsADirectory,
                    "this is a folder; name its files with a pattern such as *.csv",
                ),
                false => {
                    (io::ErrorKind::Unsupported, "this is not a regular file; save its contents to one first")
                }
            };
            return Err(Error::at(path)(io::Error::new(kind, problem)));
        }
        let path = std::path::absolute(path).map_err(Error::at(path))?;
        Ok(Self { path, size: metadata.len(), modified: metadata.modified().ok() })
    }

    /// Fails if the file is no longer the one that the plan was made for.
    pub fn check_unchanged(&self) -> Result<()> {
        self.compare(self.path.metadata())
    }

    /// Opens a range of the file's bytes.
    pub fn open(&self, range: Range<u64>) -> Result<io::Take<File>> {
        let mut file = File::open(&self.path).map_err(Error::at(&self.path))?;
        self.compare(file.metadata())?;
        if range.start > 0 {
            file.seek(SeekFrom::Start(range.start)).map_err(Error::at(&self.path))?;
        }
        Ok(file.take(range.end.saturating_sub(range.start)))
    }

    fn compare(&self, metadata: io::Result<Metadata>) -> Result<()> {
        let metadata = metadata.map_err(Error::at(&self.path))?;
        if metadata.len() == self.size && metadata.modified().ok() == self.modified {
            return Ok(());
        }
        Err(Error::at(&self.path)(io::Error::other("the file changed after it was opened; read it again")))
    }
}

/// The files that paths and glob patterns name. Each pattern's matches are in natural order, so
/// that `part2` comes before `part10`.
pub fn expand(patterns: &[PathBuf]) -> Result<Vec<FileRef>> {
    let mut files = Vec::new();
    for path in patterns {
        match path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists()) {
            None => files.push(FileRef::new(path)?),
            Some(pattern) => files.extend(matches(pattern)?),
        }
    }
    if files.is_empty() {
        return Err(Error::InvalidArgument("the list of files to read is empty".into()));
    }
    Ok(files)
}

/// As [`expand`], but a folder stands for the files in it and below it, apart from those whose names
/// start with a dot or an underscore.
pub fn expand_folders(patterns: &[PathBuf]) -> Result<Vec<FileRef>> {
    if !patterns.iter().any(|path| path.is_dir()) {
        return expand(patterns);
    }
    let mut files = Vec::new();
    for path in patterns {
        let (first, mut unread) = (files.len(), vec![path.clone()]);
        if !path.is_dir() {
            files.extend(expand(&std::mem::take(&mut unread))?);
        }
        while let Some(folder) = unread.pop() {
            for entry in std::fs::read_dir(&folder).map_err(Error::at(&folder))? {
                let entry = entry.map_err(Error::at(&folder))?;
                let name = entry.file_name();
                match name.as_encoded_bytes() {
                    name @ [b'.' | b'_', ..] if !name.contains(&b'=') => {}
                    _ if entry.path().is_dir() => unread.push(entry.path()),
                    _ => files.push(FileRef::new(&entry.path())?),
                }
            }
        }
        if files.len() == first {
            return Err(Error::NoFiles { pattern: path.join("*").display().to_string() });
        }
        files[first..].sort_by_cached_key(|file| natural_key(&file.path));
    }
    Ok(files)
}

fn matches(pattern: &str) -> Result<Vec<FileRef>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let invalid = |error| Error::InvalidArgument(format!("{pattern:?} is not a valid pattern: {error}"));
    let mut files = Vec::new();
    for entry in glob::glob_with(pattern, options).map_err(invalid)? {
        let path =
            entry.map_err(|error| Error::Io { path: error.path().to_owned(), source: error.into() })?;
        match FileRef::new(&path) {
            Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::IsADirectory => {}
            file => files.push(file?),
        }
    }
    if files.is_empty() {
        return Err(Error::NoFiles { pattern: pattern.into() });
    }
    files.sort_by_cached_key(|file| natural_key(&file.path));
    Ok(files)
}

/// The path with each run of digits led by its length, so that bytes compare as numbers do.
fn natural_key(path: &Path) -> Vec<u8> {
    let mut key = Vec::new();
    for run in path.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
        let zeros = run.iter().take_while(|&&digit| digit == b'0').count();
        if run[0].is_ascii_digit() {
            key.extend([b'0', (run.len() - zeros) as u8]);
        }
        key.extend(&run[zeros..]);
    }
    key
}

/// serde's own form for paths refuses those that are not UTF-8.
mod os_path {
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
    fn a_pattern_lists_visible_files_in_natural_order() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["p10.csv", "p2.csv", "p01.csv", ".hidden.csv"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        std::fs::create_dir(folder.path().join("folder.csv")).unwrap();
        let files = expand(&[folder.path().join("*.csv")]).unwrap();
        let names: Vec<_> = files.iter().map(|file| file.path.file_name().unwrap()).collect();
        assert_eq!(names, ["p01.csv", "p2.csv", "p10.csv"]);
    }

    #[test]
    fn a_changed_file_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let before = FileRef::new(file.path()).unwrap();
        std::fs::write(file.path(), "more").unwrap();
        assert!(before.open(0..0).unwrap_err().to_string().contains("changed"));
    }
}
