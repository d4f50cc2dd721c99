//! This process's clients and the runtime that drives them, made when first needed.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use object_store::{BackoffConfig, ClientOptions, RetryConfig};
use parking_lot::Mutex;
use tokio::runtime::{Handle, Runtime};

use super::cloud::Cloud;
use super::http::Http;
use super::{Backend, Service, Store};

const MOST_KEPT: usize = 32;

type Connect = fn(&[u8]) -> io::Result<Arc<dyn Backend>>;

static OTHER_PROTOCOLS: OnceLock<Connect> = OnceLock::new();
static CONNECTIONS: Mutex<Option<Connections>> = Mutex::new(None);

struct Connections {
    process: u32,
    runtime: Runtime,
    backends: VecDeque<(Arc<Store>, Arc<dyn Backend>)>,
}

/// Says how to reach stores of [`Service::Other`].
pub fn install_other_protocols(connect: Connect) {
    OTHER_PROTOCOLS.get_or_init(|| connect);
}

fn with_connections<T>(work: impl FnOnce(&mut Connections) -> T) -> io::Result<T> {
    let (mut slot, process) = (CONNECTIONS.lock(), std::process::id());
    // After a fork the threads are gone and the sockets are the parent's, so nothing may be closed.
    std::mem::forget(slot.take_if(|connections| connections.process != process));
    let connections = match &mut *slot {
        Some(connections) => connections,
        empty => {
            // It fails only if a provider is installed already.
            #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let runtime =
                tokio::runtime::Builder::new_multi_thread().thread_name("shoal-io").enable_all().build()?;
            empty.insert(Connections { process, runtime, backends: VecDeque::new() })
        }
    };
    Ok(work(connections))
}

pub fn to(store: &Arc<Store>) -> io::Result<Arc<dyn Backend>> {
    let known = |connections: &mut Connections| {
        let known = connections.backends.iter().find(|known| known.0 == *store);
        known.map(|known| known.1.clone()).ok_or_else(|| connections.runtime.handle().clone())
    };
    // Connecting may wait for the network or the host, so it happens outside the lock.
    let backend = match with_connections(known)? {
        Ok(backend) => return Ok(backend),
        Err(runtime) => connect(store, runtime)?,
    };
    let _oldest = with_connections(|connections| {
        connections.backends.push_front((store.clone(), backend.clone()));
        connections.backends.split_off(connections.backends.len().min(MOST_KEPT))
    })?;
    Ok(backend)
}

fn connect(store: &Store, runtime: Handle) -> io::Result<Arc<dyn Backend>> {
    let bucket = store.root.rsplit('/').next().unwrap_or_default();
    Ok(match &store.service {
        Service::S3(settings) => Arc::new(Cloud::s3(bucket, settings, runtime)?),
        Service::Google(settings) => Arc::new(Cloud::google(bucket, settings, runtime)?),
        Service::Azure(settings) => Arc::new(Cloud::azure(bucket, settings, runtime)?),
        Service::Http(headers) => Arc::new(Http::new(&store.root, headers, runtime)?),
        Service::Other(description) => OTHER_PROTOCOLS.get().ok_or(io::ErrorKind::Unsupported)?(description)?,
    })
}

/// A slow transfer may take as long as it needs, but a silent one ends.
pub fn client_options() -> ClientOptions {
    ClientOptions::new()
        .with_allow_http(true)
        .with_timeout_disabled()
        .with_read_timeout(Duration::from_secs(60))
}

/// Enough to outlast throttling, and few enough that a wrong endpoint fails in seconds.
pub fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..BackoffConfig::default() };
    RetryConfig { backoff, max_retries: 7, retry_timeout: Duration::from_secs(15) }
}
