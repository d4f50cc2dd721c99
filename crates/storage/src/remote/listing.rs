//! Finds the objects that a key, a folder or a glob pattern names.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::Path;

use shoal_core::parallel::map_on_threads;
use shoal_core::{Error, Result};

use super::{Address, Entry, Listing, Service};
use crate::commit::refuse_unfinished;
use crate::find::{Folders, MATCHING, WILDCARDS, invalid_pattern, is_hidden, unwanted_folder};

impl Address {
    /// What is in this folder, without the empty objects that some programs leave to stand for folders.
    pub(crate) fn list(&self, is_recursive: bool) -> Result<Listing> {
        let mut listing = self.ask(|backend, key| backend.list(key, is_recursive))?;
        let above = listing.files.iter().flat_map(|file| Path::new(&file.key).ancestors().skip(1));
        let folders: HashSet<_> = above.chain([Path::new(&self.key)]).collect();
        let folders: HashSet<_> = folders.into_iter().map(Path::to_owned).collect();
        listing.files.retain(|file| {
            let is_partition = file.key.rsplit('/').next().is_some_and(|name| name.contains('='));
            file.size > 0 || !(folders.contains(Path::new(&file.key)) || is_recursive && is_partition)
        });
        Ok(listing)
    }

    /// The objects, in no order. There are none if a pattern or a folder has none.
    pub(crate) fn find(&self, folders: Folders<'_>) -> Result<Vec<Entry>> {
        if matches!(self.store.service, Service::Http(_)) {
            return Ok(vec![self.ask(|backend, key| backend.head(key))?]);
        }
        if self.key.contains(WILDCARDS) {
            // As on disk, a name that only looks like a pattern is that file.
            let literal = || self.head().ok().flatten();
            return match (!self.key.contains('*')).then(literal).flatten() {
                Some(entry) => Ok(vec![entry]),
                None => self.matches(),
            };
        }
        // Keys that may list a folder are often refused a look at the object of the same name.
        let missing = match self.head() {
            Ok(Some(entry)) => return Ok(vec![entry]),
            Ok(None) => Error::at(&self.shown())(io::Error::new(
                ErrorKind::NotFound,
                "there is no such file or folder",
            )),
            Err(Error::Io { path, source }) if source.kind() == ErrorKind::PermissionDenied => {
                Error::Io { path, source }
            }
            Err(error) => return Err(error),
        };
        let listing = self.list(matches!(folders, Folders::Everything))?;
        if listing.files.is_empty() && listing.folders.is_empty() {
            return Err(missing);
        }
        match folders {
            Folders::Refused => Err(Error::at(&self.shown())(unwanted_folder())),
            Folders::Everything => {
                self.choose(listing.files, |name| !name.split('/').any(|name| is_hidden(name.as_bytes())))
            }
            Folders::Matching(pattern) => {
                let pattern = parse(pattern)?;
                self.choose(listing.files, |name| pattern.matches_with(name, MATCHING))
            }
        }
    }

    fn matches(&self) -> Result<Vec<Entry>> {
        let folder = self.with_key(self.key.split(WILDCARDS).next().unwrap_or_default()).parent();
        let rest = folder.relative(&self.key);
        let (first, pattern) = (rest.split_once('/').map(|(first, _)| first), parse(rest)?);
        let is_recursive = rest.starts_with("**");
        let Listing { mut files, mut folders } = folder.list(is_recursive)?;
        if let Some(first) = first.filter(|_| !is_recursive).map(parse).transpose()? {
            // Only the folders that can hold a match are listed, so the rest of a bucket costs nothing.
            folders.retain(|inner| first.matches_with(folder.relative(inner), MATCHING));
            let below = map_on_threads(folders, self.width(), |inner| self.with_key(inner).list(true))?;
            files.extend(below.into_iter().flat_map(|listing| listing.files));
        }
        folder.choose(files, |name| pattern.matches_with(name, MATCHING))
    }

    /// Picks among the files in this folder by the rest of their keys.
    fn choose(&self, files: Vec<Entry>, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Entry>> {
        let (chosen, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| is_wanted(self.relative(&file.key)));
        refuse_unfinished(self, &chosen, others)?;
        Ok(chosen)
    }
}

fn parse(pattern: &str) -> Result<glob::Pattern> {
    glob::Pattern::new(pattern).map_err(invalid_pattern(pattern))
}
