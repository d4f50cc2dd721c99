//! S3, Google Cloud Storage and Azure, through object_store.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::str::FromStr;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, resolve_bucket_region};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{CredentialProvider, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

use super::connections::{client_options, retries};
use super::failure::explain;
use super::{Backend, Entry, Listing, Settings};

const PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

pub struct Cloud {
    store: Box<dyn ObjectStore>,
    runtime: Handle,
    /// The largest object that the service copies in one request.
    most_copied: Option<u64>,
}

impl Cloud {
    pub fn s3(bucket: &str, settings: &Settings, runtime: Handle) -> io::Result<Self> {
        let builder = AmazonS3Builder::new().with_bucket_name(bucket).with_client_options(client_options());
        let mut builder = configure(builder.with_retry(retries()), settings, AmazonS3Builder::with_config)?;
        let is_set = |key| builder.get_config_value(&key).is_some();
        // Amazon answers only in the bucket's own region, and object_store does not follow it there.
        if !is_set(AmazonS3ConfigKey::Endpoint)
            && let Ok(region) = runtime.block_on(resolve_bucket_region(bucket, &client_options()))
        {
            builder = builder.with_region(region);
        }
        let store = builder.build().map_err(explain)?;
        check_credentials(store.credentials(), settings, &runtime)?;
        Ok(Self { store: Box::new(store), runtime, most_copied: Some(5 << 30) })
    }

    pub fn google(bucket: &str, settings: &Settings, runtime: Handle) -> io::Result<Self> {
        let builder = GoogleCloudStorageBuilder::new().with_bucket_name(bucket).with_retry(retries());
        let builder = builder.with_client_options(client_options());
        let store =
            configure(builder, settings, GoogleCloudStorageBuilder::with_config)?.build().map_err(explain)?;
        check_credentials(store.credentials(), settings, &runtime)?;
        Ok(Self { store: Box::new(store), runtime, most_copied: Some(u64::MAX) })
    }

    pub fn azure(container: &str, settings: &Settings, runtime: Handle) -> io::Result<Self> {
        let builder = MicrosoftAzureBuilder::new().with_container_name(container).with_retry(retries());
        let builder = builder.with_client_options(client_options());
        let store =
            configure(builder, settings, MicrosoftAzureBuilder::with_config)?.build().map_err(explain)?;
        check_credentials(store.credentials(), settings, &runtime)?;
        // Azure may answer before its copy is done, and a commit deletes the original at once.
        Ok(Self { store: Box::new(store), runtime, most_copied: None })
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        self.runtime.block_on(request).map_err(explain)
    }
}

fn configure<B, K: FromStr>(builder: B, settings: &Settings, set: fn(B, K, String) -> B) -> io::Result<B> {
    settings.iter().try_fold(builder, |builder, (name, value)| {
        let unknown = |_| io::Error::new(ErrorKind::InvalidInput, format!("there is no setting {name:?}"));
        Ok(set(builder, name.parse().map_err(unknown)?, value.clone()))
    })
}

/// Tells missing credentials from a store that cannot be reached.
fn check_credentials<C>(
    provider: &std::sync::Arc<dyn CredentialProvider<Credential = C>>,
    settings: &Settings,
    runtime: &Handle,
) -> io::Result<()> {
    if settings.iter().any(|(name, _)| name == "skip_signature") {
        return Ok(());
    }
    runtime.block_on(provider.get_credential()).map(drop).map_err(|error| {
        let advice = "found no credentials; pass them in storage_options, or anon=True for public data";
        io::Error::new(
            ErrorKind::PermissionDenied,
            format!("{advice}. Asking for some failed: {}", explain(error)),
        )
    })
}

fn path(key: &str) -> io::Result<Path> {
    Path::parse(key).map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))
}

pub fn entry(meta: ObjectMeta) -> Entry {
    // A listing and a header may quote the same tag differently.
    let version = meta.e_tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"').to_owned());
    let modified = (meta.last_modified.timestamp() > 0).then(|| meta.last_modified.into());
    Entry { key: meta.location.into(), size: meta.size, modified, version }
}

/// A range of an object, if that is still as `expected`.
pub async fn read_unchanged(
    store: &dyn ObjectStore,
    path: &Path,
    expected: &Entry,
    range: Range<u64>,
) -> io::Result<Bytes> {
    let answer = store.get_opts(path, GetOptions::new().with_range(Some(range))).await.map_err(explain)?;
    let found = entry(answer.meta.clone());
    if found.size != expected.size || expected.version.is_some() && found.version != expected.version {
        return Err(crate::file::changed());
    }
    answer.bytes().await.map_err(explain)
}

impl Backend for Cloud {
    fn head(&self, key: &str) -> io::Result<Entry> {
        self.wait(self.store.head(&path(key)?)).map(entry)
    }

    fn list(&self, folder: &str, is_recursive: bool) -> io::Result<Listing> {
        let folder = path(folder)?;
        if is_recursive {
            let files = self.wait(self.store.list(Some(&folder)).map_ok(entry).try_collect())?;
            return Ok(Listing { files, folders: Vec::new() });
        }
        let found = self.wait(self.store.list_with_delimiter(Some(&folder)))?;
        Ok(Listing {
            files: found.objects.into_iter().map(entry).collect(),
            folders: found.common_prefixes.into_iter().map(String::from).collect(),
        })
    }

    fn read(&self, entry: &Entry, range: Range<u64>) -> io::Result<Bytes> {
        self.runtime.block_on(read_unchanged(&*self.store, &path(&entry.key)?, entry, range))
    }

    fn upload(&self, key: &str, file: &std::path::Path) -> io::Result<()> {
        let (path, file) = (path(key)?, File::open(file)?);
        let size = file.metadata()?.len();
        let part_bytes = PART_BYTES.max(size.div_ceil(MOST_PARTS));
        let part = |start: u64| {
            let mut bytes = vec![0; part_bytes.min(size - start) as usize];
            file.read_exact_at(&mut bytes, start).map(|()| bytes.into())
        };
        if size <= part_bytes {
            return self.wait(self.store.put(&path, part(0)?)).map(drop);
        }
        let mut upload = self.wait(self.store.put_multipart(&path))?;
        let sent = stream::iter((0..size).step_by(part_bytes as usize)).map(|start| {
            let request = part(start).map(|bytes| upload.put_part(bytes));
            async { request?.await.map_err(explain) }
        });
        let sent = self.runtime.block_on(sent.buffer_unordered(PARTS_AT_ONCE).try_collect::<()>());
        // The parts of an upload that is left open are hidden, and billed.
        sent.and_then(|()| self.wait(upload.complete()).map(drop))
            .inspect_err(|_| drop(self.wait(upload.abort())))
    }

    fn copy(&self, from: &Entry, to: &str) -> io::Result<bool> {
        if self.most_copied.is_none_or(|most| from.size > most) {
            return Ok(false);
        }
        self.wait(self.store.copy(&path(&from.key)?, &path(to)?)).map(|()| true)
    }

    fn delete(&self, keys: &[String]) -> io::Result<()> {
        let paths = keys.iter().map(|key| path(key).map(Ok)).collect::<io::Result<Vec<_>>>()?;
        let deleted = self.store.delete_stream(stream::iter(paths).boxed()).map(|outcome| match outcome {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            outcome => outcome.map(drop),
        });
        self.wait(deleted.try_collect())
    }
}
