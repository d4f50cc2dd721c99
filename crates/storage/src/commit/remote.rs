//! Commits to a store that cannot rename. Tasks upload under a hidden prefix, the store copies each
//! object to its name, and the old objects are deleted last. Meanwhile a marker lists the names at stake,
//! so that a reader can tell a mix of old and new.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shoal_core::parallel::map_on_threads;
use shoal_core::{Error, Result, Token};

use super::{Commit, Contents, Mode, PartNames, STAGING_PREFIX, wrong_kind};
use crate::FileRef;
use crate::remote::{Address, Entry};

const MARKER_SUFFIX: &str = ".unfinished";

/// The places in a store that one write uses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    target: Address,
    staging: Address,
    /// Every write of one dataset has the same, so the next that succeeds removes it.
    marker: Address,
}

impl Upload {
    pub fn new(target: Address, parts: Option<&PartNames>, unique_name: &Path) -> Result<Self> {
        let is_in_the_way = match parts {
            Some(_) => target.head().is_ok_and(|entry| entry.is_some_and(|entry| entry.size > 0)),
            None => target.list(false).map(|inside| inside.files.len() + inside.folders.len() > 0)?,
        };
        if is_in_the_way {
            return Err(Error::at(&target.shown())(wrong_kind(parts.is_some())));
        }
        let folder = if parts.is_some() { target.clone() } else { target.parent() };
        let marker = marker_in(&folder, parts.filter(|parts| parts.is_numbered))?;
        Ok(Self { target, staging: folder.join(unique_name), marker })
    }

    pub fn contents(&self, names: &PartNames) -> Result<Contents> {
        // One listing serves every folder, where all of them are wanted.
        let mut below = HashMap::<PathBuf, HashSet<(OsString, bool)>>::new();
        for file in if names.is_recursive { self.target.list(true)?.files } else { Vec::new() } {
            for (depth, path) in Path::new(self.target.relative(&file.key)).ancestors().enumerate() {
                if let Some((folder, name)) = path.parent().zip(path.file_name()) {
                    below.entry(folder.into()).or_default().insert((name.into(), depth > 0));
                }
            }
        }
        Contents::of(names, |inner| {
            if names.is_recursive {
                return Ok(Vec::from_iter(below.remove(inner).unwrap_or_default()));
            }
            let folder = self.target.with_key(self.target.join(inner).key.trim_end_matches('/'));
            let listing = folder.list(false)?;
            let files = listing.files.iter().map(|file| (folder.relative(&file.key).into(), false));
            Ok(files.chain(listing.folders.iter().map(|key| (folder.relative(key).into(), true))).collect())
        })
    }

    /// Sends a task's file to the hidden prefix. Errors name the place that it was meant for.
    pub fn publish(&self, name: &Path, file: &Path) -> Result<()> {
        self.target
            .ask(|backend, _| backend.upload(&self.staging.join(name).key, file).and(fs::remove_file(file)))
    }

    pub fn staged(&self, names: &[PathBuf]) -> Result<Vec<FileRef>> {
        let entries = self.staged_entries(names)?;
        Ok(entries.into_iter().map(|entry| FileRef::in_store(&self.staging, entry)).collect())
    }

    fn staged_entries(&self, names: &[PathBuf]) -> Result<Vec<Entry>> {
        let listing = self.staging.ask(|backend, key| backend.list(key, true))?;
        let entries: HashMap<_, _> = listing.files.iter().map(|entry| (&entry.key, entry)).collect();
        let entry = |name| {
            let address = self.staging.join(name);
            let lost = || Error::at(&address.shown())(io::ErrorKind::NotFound.into());
            entries.get(&address.key).map(|&entry| entry.clone()).ok_or_else(lost)
        };
        names.iter().map(entry).collect()
    }

    pub fn finish(&self, commit: &Commit, names: &[PathBuf], old: &Contents) -> Result<()> {
        let mut staged = self.staged_entries(names)?;
        if commit.parts.is_none() {
            if commit.mode == Mode::Append {
                staged.splice(..0, self.target.head()?);
            }
            return join(&staged, &self.target);
        }
        let keys = |names: &mut dyn Iterator<Item = &PathBuf>| {
            Vec::from_iter(names.map(|name| self.target.join(name).key))
        };
        let (new, new_names) = (keys(&mut names.iter()), names.iter().collect::<HashSet<_>>());
        let is_appending = commit.mode == Mode::Append;
        let stale = old.parts.iter().filter(|name| !is_appending && !new_names.contains(name));
        // A summary or a checksum of the old parts would mislead other readers.
        let outdated = old.companions.iter().filter(|name| !is_appending || name.as_os_str() == "_metadata");
        let stale = keys(&mut stale.chain(outdated));
        let marker = Vec::from_iter((!is_appending).then(|| self.marker.key.clone()));
        if !is_appending {
            let lines = [&self.staging.key].into_iter().chain(&new).chain(&stale);
            let text = Vec::from_iter(lines.map(String::as_str)).join("\n");
            upload_from(&self.marker, |file| io::Write::write_all(file, text.as_bytes()))?;
        }
        let moves = staged.into_iter().zip(&new).collect();
        let moved = map_on_threads(moves, self.target.width(), |(entry, key)| {
            join(&[entry], &self.target.with_key(key))
        });
        let only_adds =
            (is_appending || old.parts.is_empty()) && !old.others.iter().any(|name| new_names.contains(name));
        if moved.is_err() && only_adds {
            let _ = self.delete(&new).and_then(|()| self.delete(&marker));
        }
        moved?;
        self.delete(&stale)?;
        self.delete(&marker)
    }

    /// Deletes what the tasks uploaded, unless a commit stopped halfway and this is the only whole copy.
    pub fn clean_up(&self) -> Result<()> {
        let staged = self.staging.ask(|backend, key| backend.list(key, true))?.files;
        if staged.is_empty() {
            return Ok(());
        }
        let marked = self.marker.head()?.map(|entry| read_marker(&self.marker, entry)).transpose()?;
        if marked.is_some_and(|text| text.lines().next() == Some(&self.staging.key)) {
            return Ok(());
        }
        self.delete(&Vec::from_iter(staged.into_iter().map(|entry| entry.key)))
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        self.target.ask(|backend, _| backend.delete(keys))
    }
}

/// Numbered datasets can share a folder, so each has its own.
fn marker_in(folder: &Address, numbered: Option<&PartNames>) -> Result<Address> {
    Ok(folder.join(format!("{STAGING_PREFIX}{}{MARKER_SUFFIX}", Token::of(&numbered)?)))
}

/// As [`refuse_unfinished`] without a listing, for a file of a dataset that has its folder to itself.
pub fn refuse_if_marked(folder: &Address, file: &Entry) -> Result<()> {
    // Who may not list a folder is refused, and not told that the marker is missing.
    let marker = marker_in(folder, None)?.head().ok().flatten();
    refuse_unfinished(folder, std::slice::from_ref(file), Vec::from_iter(marker))
}

/// Makes one object of others. It appears whole or not at all.
fn join(pieces: &[Entry], target: &Address) -> Result<()> {
    if let [only] = pieces
        && target.ask(|backend, key| backend.copy(only, key))?
    {
        return Ok(());
    }
    upload_from(target, |file| {
        pieces.iter().try_for_each(|piece| {
            let bytes = FileRef::in_store(target, piece.clone()).open(0..piece.size);
            io::copy(&mut bytes.map_err(io::Error::other)?, file).map(drop)
        })
    })
}

fn upload_from(target: &Address, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    target.ask(|backend, key| {
        let mut file = tempfile::NamedTempFile::new()?;
        write(file.as_file_mut())?;
        backend.upload(key, file.path())
    })
}

/// The write's hidden prefix, and then the keys that it replaces or deletes, one on each line.
fn read_marker(store: &Address, entry: Entry) -> Result<String> {
    let (file, mut text) = (FileRef::in_store(store, entry), String::new());
    file.open(0..file.size)?.read_to_string(&mut text).map_err(Error::at(&file.path))?;
    Ok(text)
}

/// Fails if a marker among the `others` says that some of the `chosen` files are being replaced.
pub fn refuse_unfinished(folder: &Address, chosen: &[Entry], others: Vec<Entry>) -> Result<()> {
    let is_marker = |entry: &Entry| entry.key.ends_with(MARKER_SUFFIX) && entry.key.contains(STAGING_PREFIX);
    for marker in others.into_iter().filter(is_marker) {
        let text = read_marker(folder, marker)?;
        let at_stake: HashSet<_> = text.lines().collect();
        if chosen.iter().any(|file| at_stake.contains(&*file.key)) {
            let staging = folder.with_key(text.lines().next().unwrap_or_default()).shown();
            return Err(Error::at(&folder.shown())(io::Error::other(format!(
                "a write here has not finished, so old and new files may be mixed; wait for it, or write again. The new files are all in {}",
                staging.display()
            ))));
        }
    }
    Ok(())
}
