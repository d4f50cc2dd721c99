//! The values of a run, in memory or, past the budget, on disk.
//!
//! The spill file has no name, so no other user can open it, and the system reclaims it however the
//! process ends.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use shoal_core::{Error, Foreign, Port, Result, Value, wire};

use crate::default_memory_limit;

/// Smaller values cost more to spill than they free.
const LEAST_SPILLED: usize = 4 << 10;
/// No machine is so small that this much needs spilling, so a small run need not look its limit up.
const ALWAYS_FITS: usize = 16 << 20;

/// A value, or where to read it.
#[derive(Clone)]
pub enum Stored {
    Held(Value),
    Spilled(Arc<Spilled>),
}

impl Stored {
    pub fn load(self) -> Result<Value> {
        match self {
            Self::Held(value) => Ok(value),
            Self::Spilled(spilled) => spilled.read(),
        }
    }
}

#[derive(Default)]
pub struct Store {
    /// For each port, its value and the bytes that count against the budget.
    slots: Vec<Option<(Stored, usize)>>,
    held: usize,
    /// Ports that may be worth spilling, oldest first.
    candidates: VecDeque<Port>,
    limit: Option<u64>,
}

impl Store {
    pub fn new(ports: usize, limit: Option<u64>) -> Self {
        Self { slots: vec![None; ports], limit, ..Self::default() }
    }

    pub fn grow(&mut self, ports: usize) {
        self.slots.resize(ports, None);
    }

    pub fn put(&mut self, port: Port, value: Value) {
        let size = value.size();
        self.candidates.extend((size >= LEAST_SPILLED).then_some(port));
        self.held += size;
        self.slots[port.0 as usize] = Some((Stored::Held(value), size));
    }

    pub fn get(&self, port: Port) -> Option<Stored> {
        Some(self.slots.get(port.0 as usize)?.as_ref()?.0.clone())
    }

    pub fn take(&mut self, port: Port) -> Option<Stored> {
        let (stored, size) = self.slots[port.0 as usize].take()?;
        self.held -= size;
        Some(stored)
    }

    /// The oldest value in memory, if those take more than half the budget. The rest is for running tasks.
    pub fn next_to_spill(&mut self) -> Option<(Port, Value)> {
        let limit = self.limit.or_else(|| (self.held > ALWAYS_FITS).then(default_memory_limit))?;
        while self.held as u64 > limit / 2 {
            let port = self.candidates.pop_front()?;
            if let Some((Stored::Held(value), size)) = &mut self.slots[port.0 as usize] {
                self.held -= std::mem::take(size);
                return Some((port, value.clone()));
            }
        }
        None
    }

    /// Returns what the caller should drop, once it has let go of the lock.
    pub fn mark_spilled(&mut self, port: Port, spilled: Spilled) -> Stored {
        let spilled = Stored::Spilled(Arc::new(spilled));
        match self.slots.get_mut(port.0 as usize) {
            Some(Some((stored, _))) => std::mem::replace(stored, spilled),
            _ => spilled,
        }
    }
}

/// A run's spill file, which is made when it is first needed.
#[derive(Default)]
pub struct SpillFile {
    file: OnceLock<Arc<File>>,
    end: AtomicU64,
}

impl SpillFile {
    pub fn write(&self, value: &Value) -> Result<Spilled> {
        if self.file.get().is_none() {
            let _ = self.file.set(Arc::new(tempfile::tempfile().map_err(failed)?));
        }
        let file = self.file.get().ok_or_else(|| Error::bug("no spill file"))?.clone();
        let wire::Message { bytes, objects } = wire::encode(value)?;
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        file.write_all_at(&bytes, start).map_err(failed)?;
        Ok(Spilled { file, bytes: start..start + bytes.len() as u64, objects })
    }
}

fn failed(error: io::Error) -> Error {
    let advice = format!(
        "cannot spill to disk: {error}; free some space, set TMPDIR to a larger disk, or raise memory-limit"
    );
    Error::at(&std::env::temp_dir())(io::Error::new(error.kind(), advice))
}

/// A value on disk. The host's objects in it stay in memory.
pub struct Spilled {
    file: Arc<File>,
    bytes: Range<u64>,
    objects: Vec<Foreign>,
}

impl Spilled {
    fn read(&self) -> Result<Value> {
        let mut bytes = vec![0; (self.bytes.end - self.bytes.start) as usize];
        self.file.read_exact_at(&mut bytes, self.bytes.start).map_err(failed)?;
        wire::decode(&bytes, self.objects.clone())
    }
}

#[cfg(target_os = "linux")]
impl Drop for Spilled {
    // Gives the space back now, and not when the run ends.
    fn drop(&mut self) {
        use rustix::fs::{FallocateFlags, fallocate};
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let _ = fallocate(&self.file, hole, self.bytes.start, self.bytes.end - self.bytes.start);
    }
}
