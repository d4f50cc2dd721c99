//! Writes that happen whole or not at all: files are written aside, and then moved into place.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use shoal_core::{Error, Result};

const STAGING_PREFIX: &str = ".shoal-staging-";
/// What other writers and file browsers leave in a dataset's folder.
const COMPANIONS: [&str; 4] = ["_metadata", "_common_metadata", "_SUCCESS", ".DS_Store"];

/// What a write does about the parts that are already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Replaces those of the same names, and refuses to leave any others among them.
    Replace,
    /// Removes them all.
    Overwrite,
    /// Keeps them all.
    Append,
}

/// How to tell a dataset's parts from other files, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartNames {
    /// How they start.
    pub prefix: String,
    /// The ways that they end.
    pub suffixes: Vec<String>,
    /// There are only digits in between.
    pub is_numbered: bool,
    /// A reader looks for them in every folder below, too.
    pub is_recursive: bool,
}

impl PartNames {
    fn matches(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let rest = name
            .strip_prefix(&self.prefix)
            .filter(|_| !name.starts_with(['.', '_']) || !self.prefix.is_empty());
        let mut middles = self.suffixes.iter().filter_map(|suffix| rest?.strip_suffix(suffix));
        middles.any(|middle| {
            !self.is_numbered || !middle.is_empty() && middle.bytes().all(|byte| byte.is_ascii_digit())
        })
    }
}

/// A write, as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    /// Where the tasks write.
    staging: PathBuf,
    /// A folder, or without `parts`, the one file that all the parts make up.
    target: PathBuf,
    parts: Option<PartNames>,
    mode: Mode,
    /// The staging folder takes the target's place in one step. Otherwise its files move one by one.
    swaps: bool,
}

/// Holds a staging folder, and removes what is left of it when dropped. One whose owner was killed
/// is no longer locked, so the next write nearby removes it.
pub struct Staging {
    _folder: tempfile::TempDir,
    _lock: File,
}

/// What is in a folder and its `key=value` subfolders, relative to it.
#[derive(Default)]
struct Contents {
    parts: Vec<PathBuf>,
    companions: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

impl Contents {
    fn of(folder: &Path, names: &PartNames) -> Result<Self> {
        let (mut contents, mut unread) =
            (Self::default(), Vec::from_iter(folder.exists().then(PathBuf::new)));
        while let Some(inner) = unread.pop() {
            let place = folder.join(&inner);
            for entry in fs::read_dir(&place).map_err(Error::at(&place))? {
                let entry = entry.map_err(Error::at(&place))?;
                let (path, name) =
                    (inner.join(entry.file_name()), entry.file_name().to_string_lossy().into_owned());
                let is_folder = entry.file_type().map_err(Error::at(&place))?.is_dir();
                match is_folder {
                    true if name.starts_with(STAGING_PREFIX) => {}
                    true if name.contains('=') => unread.push(path),
                    true if names.is_recursive && !name.starts_with(['.', '_']) => {
                        contents.others.push(path.clone());
                        unread.push(path);
                    }
                    false if names.matches(&path) => contents.parts.push(path),
                    false if COMPANIONS.contains(&&*name) || name.ends_with(".crc") => {
                        contents.companions.push(path)
                    }
                    _ => contents.others.push(path),
                }
            }
        }
        Ok(contents)
    }
}

fn holds_working_directory(folder: &Path) -> bool {
    std::env::current_dir().is_ok_and(|working| working.starts_with(folder))
}

impl Commit {
    /// Starts a write of `parts` into a folder, or without them, of one file.
    pub fn begin(target: &Path, parts: Option<PartNames>, mode: Mode) -> Result<(Self, Staging)> {
        let target =
            fs::canonicalize(target).or_else(|_| std::path::absolute(target)).map_err(Error::at(target))?;
        if target.exists() && (if parts.is_some() { !target.is_dir() } else { !target.is_file() }) {
            let kind =
                if parts.is_some() { io::ErrorKind::NotADirectory } else { io::ErrorKind::IsADirectory };
            let wanted = if parts.is_some() { "a folder" } else { "a regular file" };
            return Err(Error::at(&target)(io::Error::new(
                kind,
                format!("this exists and is not {wanted}; write somewhere else"),
            )));
        }
        let mut commit = Self { staging: PathBuf::new(), target, parts, mode, swaps: false };
        let old = commit.check_overwrite()?;
        let is_only_parts =
            old.others.is_empty() && !old.parts.is_empty() && !holds_working_directory(&commit.target);
        commit.swaps =
            commit.parts.is_some() && (!commit.target.exists() || mode != Mode::Append && is_only_parts);
        let is_inside = commit.parts.is_some() && !commit.swaps;
        let place = commit.target.parent().filter(|_| !is_inside).unwrap_or(&commit.target);
        fs::create_dir_all(place).map_err(Error::at(place))?;
        remove_abandoned(place);
        let folder =
            tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(place).map_err(Error::at(place))?;
        let lock = File::open(folder.path()).map_err(Error::at(place))?;
        // A file system without locks only loses the clean-up after a kill.
        let _ = lock.try_lock();
        commit.staging = folder.path().join("new");
        Ok((commit, Staging { _folder: folder, _lock: lock }))
    }

    /// The final path of a file in the staging folder.
    pub fn destination(&self, name: &Path) -> PathBuf {
        if self.parts.is_some() { self.target.join(name) } else { self.target.clone() }
    }

    /// The local path at which a task writes a file.
    pub fn stage(&self, name: &Path) -> Result<PathBuf> {
        let staged = self.staging.join(name);
        // Only below a folder that the commit still holds, so that a straggler cannot revive a failed write.
        let holder = self.staging.parent().unwrap_or(&self.staging);
        holder
            .metadata()
            .and_then(|_| fs::create_dir_all(staged.parent().unwrap_or(holder)))
            .map_err(Error::at(&self.destination(name)))?;
        Ok(staged)
    }

    /// Takes over a staged file that is complete.
    pub fn publish(&self, name: &Path) -> Result<()> {
        self.staging.join(name).metadata().map(drop).map_err(Error::at(&self.destination(name)))
    }

    /// Fails if writing exactly these files would lose data or leave stale parts.
    pub fn check(&self, names: &[PathBuf]) -> Result<()> {
        let (old, names) = (self.check_overwrite()?, names.iter().collect::<HashSet<_>>());
        let problem = match self.mode {
            Mode::Replace => old.parts.iter().find(|part| !names.contains(part)).map(|part| {
                (part, "is left from an earlier write, and would be read with the new files; remove the old ones, or pass overwrite=True where that is offered")
            }),
            Mode::Append => old.parts.iter().find(|part| names.contains(part)).map(|part| (part, "exists already, and appending would replace it")),
            Mode::Overwrite => None,
        };
        problem.map_or(Ok(()), |(part, problem)| {
            Err(Error::InvalidArgument(format!("{} {problem}", self.target.join(part).display())))
        })
    }

    /// Moves the written files into place. For one file, they are joined in this order.
    pub fn finish(&self, names: &[PathBuf]) -> Result<()> {
        self.check(names)?;
        fs::create_dir_all(&self.staging).map_err(Error::at(&self.target))?;
        if self.parts.is_none() {
            return self.join(names).map_err(Error::at(&self.target));
        }
        let old = self.check_overwrite()?;
        if !old.parts.is_empty() && self.mode != Mode::Append {
            // The old data is about to go, so the new must be on the disk.
            names
                .iter()
                .try_for_each(|name| File::open(self.staging.join(name))?.sync_all())
                .map_err(Error::at(&self.target))?;
        }
        if self.swaps && old.others.is_empty() && (self.mode != Mode::Append || !self.target.exists()) {
            return self.swap().map_err(Error::at(&self.target));
        }
        // A summary of the old parts would hide the new ones from some readers.
        let summaries = old.companions.iter().filter(|name| name.as_os_str() == "_metadata");
        let moves = names.iter().try_for_each(|name| {
            let destination = self.target.join(name);
            fs::create_dir_all(destination.parent().unwrap_or(&self.target))?;
            fs::rename(self.staging.join(name), destination)
        });
        moves
            .and_then(|()| summaries.into_iter().try_for_each(|name| fs::remove_file(self.target.join(name))))
            .map_err(Error::at(&self.target))
    }

    fn check_overwrite(&self) -> Result<Contents> {
        let contents = self
            .parts
            .as_ref()
            .map_or_else(|| Ok(Contents::default()), |names| Contents::of(&self.target, names))?;
        let reason = match contents.others.first() {
            _ if self.mode != Mode::Overwrite || self.parts.is_none() => return Ok(contents),
            _ if holds_working_directory(&self.target) => "it holds the working directory".into(),
            Some(other) => format!("{} in it is not part of the dataset", other.display()),
            None => return Ok(contents),
        };
        Err(Error::InvalidArgument(format!(
            "will not overwrite {}: {reason}; write to a folder of its own",
            self.target.display()
        )))
    }

    fn swap(&self) -> io::Result<()> {
        let Ok(old) = self.target.metadata() else { return fs::rename(&self.staging, &self.target) };
        fs::set_permissions(&self.staging, old.permissions())?;
        match renameat_with(CWD, &self.staging, CWD, &self.target, RenameFlags::EXCHANGE) {
            Ok(()) => fs::remove_dir_all(&self.staging),
            // Network file systems cannot exchange. There, a kill between two steps leaves the old data beside the target.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                let aside = self.target.with_added_extension("replaced");
                fs::rename(&self.target, &aside)?;
                fs::rename(&self.staging, &self.target)
                    .inspect_err(|_| drop(fs::rename(&aside, &self.target)))?;
                fs::remove_dir_all(aside)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn join(&self, names: &[PathBuf]) -> io::Result<()> {
        let (whole, old) = (self.staging.join("whole"), self.target.metadata().ok());
        let mut parts = names.iter().map(|name| self.staging.join(name));
        match &old {
            Some(_) if self.mode == Mode::Append => drop(fs::copy(&self.target, &whole)?),
            _ => parts.next().map_or_else(|| fs::write(&whole, ""), |first| fs::rename(first, &whole))?,
        }
        // Not opened for appending, which would keep the kernel from copying by itself.
        let mut file = File::options().write(true).open(&whole)?;
        io::Seek::seek(&mut file, io::SeekFrom::End(0))?;
        for part in parts {
            io::copy(&mut File::open(&part)?, &mut file)?;
            fs::remove_file(part)?;
        }
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
            file.sync_all()?;
        }
        fs::rename(whole, &self.target)
    }
}

fn remove_abandoned(place: &Path) {
    let is_staging =
        |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(STAGING_PREFIX.as_bytes());
    for entry in fs::read_dir(place).into_iter().flatten().flatten().filter(is_staging) {
        // One that is still empty may not have been locked yet.
        if entry.path().join("new").exists()
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
