//! Samples this process while anything shows it.

use std::io;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use shoal_runtime::default_memory_limit;
use shoal_runtime::events::{self, Event, Sampler};

/// While there is one, the event log gets samples of this process.
pub struct Watch(#[allow(dead_code, reason = "the sampling thread counts these")] Arc<()>);

impl Watch {
    /// Starts the sampling, unless it is going on.
    pub fn start() -> io::Result<Self> {
        // With its process, since a forked child has no such thread.
        static CURRENT: Mutex<(u32, Weak<()>)> = Mutex::new((0, Weak::new()));
        let (mut current, process) = (CURRENT.lock(), std::process::id());
        if let Some(shared) = current.1.upgrade().filter(|_| current.0 == process) {
            return Ok(Self(shared));
        }
        let watch = Arc::new(());
        let watchers = Arc::downgrade(&watch);
        *current = (process, watchers.clone());
        std::thread::Builder::new().name("shoal-sample".into()).spawn(move || {
            let mut sampler = Sampler::new(Some(default_memory_limit() / 3 * 5));
            std::thread::sleep(Sampler::EVERY / 10);
            while watchers.strong_count() > 0 {
                events::record(Event::Sampled(sampler.sample()));
                std::thread::sleep(Sampler::EVERY);
            }
        })?;
        Ok(Self(watch))
    }
}
