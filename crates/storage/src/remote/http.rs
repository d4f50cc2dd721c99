//! Web servers, which are only read.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::client::{HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::http::{HttpBuilder, HttpStore};
use object_store::path::Path;
use object_store::{ClientOptions, GetOptions, HeaderMap, HeaderValue, ObjectStore};
use parking_lot::Mutex;
use reqwest::header::HeaderName;
use shoal_core::Token;
use tokio::runtime::Handle;

use super::cloud::{entry, read_unchanged};
use super::connections::{client_options, retries};
use super::failure::{explain, refusal};
use super::{Backend, Entry, Listing, Settings};

/// Starts the version of a file whose server does not send ranges. A hash of its bytes follows.
const WHOLE: &str = "whole:";
/// Each copy holds a file descriptor, and space on disk.
const MOST_COPIES: usize = 64;

pub struct Http {
    root: String,
    client: HttpClient,
    runtime: Handle,
    /// The latest files that had to be fetched whole, with their versions.
    copies: Mutex<VecDeque<(String, Arc<File>)>>,
}

/// Lets the stores of all URLs share their connections.
#[derive(Debug)]
struct Shared(HttpClient);

impl HttpConnector for Shared {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}

impl Http {
    pub fn new(root: &str, headers: &Settings, runtime: Handle) -> io::Result<Self> {
        let header = |(name, value): &(String, String)| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| {
                io::Error::new(ErrorKind::InvalidInput, format!("the header {name:?} is not valid"))
            })
        };
        let headers = headers.iter().map(header).collect::<io::Result<HeaderMap>>()?;
        let client = ReqwestConnector::default().connect(&client_options().with_default_headers(headers));
        Ok(Self { root: root.into(), client: client.map_err(explain)?, runtime, copies: Mutex::default() })
    }

    /// A store whose root is the file, which keeps the URL's query and its escapes as they are.
    fn store(&self, key: &str) -> io::Result<HttpStore> {
        let builder = HttpBuilder::new().with_url(format!("{}/{key}", self.root)).with_retry(retries());
        builder.with_http_connector(Shared(self.client.clone())).build().map_err(explain)
    }

    /// Keeps a copy of the whole file. object_store would refuse an answer of unknown length.
    async fn download(&self, key: &str) -> io::Result<Entry> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        let url = reqwest::Url::parse(&format!("{}/{key}", self.root)).map_err(explain)?;
        *request.uri_mut() = url.as_str().parse().map_err(explain)?;
        let answer = self.client.execute(request).await.map_err(explain)?;
        if !answer.status().is_success() {
            return Err(refusal(answer.status(), ""));
        }
        let (mut body, mut copy) = (answer.into_body().bytes_stream(), tempfile::tempfile()?);
        while let Some(bytes) = body.try_next().await.map_err(explain)? {
            copy.write_all(&bytes)?;
        }
        let size = copy.metadata()?.len();
        let hashes = (0..size).step_by(1 << 20).map(|start| {
            read_at(&copy, start..size.min(start + (1 << 20))).map(|bytes| Token::of_bytes(&bytes))
        });
        let hash = Token::of(&hashes.collect::<io::Result<Vec<_>>>()?).map_err(io::Error::other)?;
        let version = format!("{WHOLE}{hash}");
        let mut copies = self.copies.lock();
        copies.push_front((version.clone(), copy.into()));
        copies.truncate(MOST_COPIES);
        Ok(Entry { key: key.into(), size, modified: None, version: Some(version) })
    }
}

fn read_at(file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())
}

fn read_only<T>() -> io::Result<T> {
    Err(io::Error::new(ErrorKind::Unsupported, "a web server's files can only be read, each by its own URL"))
}

impl Backend for Http {
    fn head(&self, key: &str) -> io::Result<Entry> {
        // A presigned URL allows only GET, and this also shows whether the server sends ranges.
        let (store, first_byte) = (self.store(key)?, GetOptions::new().with_range(Some(0..1)));
        match self.runtime.block_on(store.get_opts(&Path::default(), first_byte)) {
            Ok(answer) => Ok(Entry { key: key.into(), ..entry(answer.meta) }),
            Err(object_store::Error::NotSupported { .. }) => self.runtime.block_on(self.download(key)),
            Err(error) => match explain(error) {
                // An empty file has no first byte.
                error if error.kind() == crate::file::changed().kind() => {
                    self.runtime.block_on(self.download(key))
                }
                error => Err(error),
            },
        }
    }

    fn read(&self, entry: &Entry, range: Range<u64>) -> io::Result<Bytes> {
        let Some(version) = entry.version.as_ref().filter(|version| version.starts_with(WHOLE)) else {
            return self.runtime.block_on(read_unchanged(
                &self.store(&entry.key)?,
                &Path::default(),
                entry,
                range,
            ));
        };
        let copy = || self.copies.lock().iter().find(|copy| copy.0 == *version).map(|copy| copy.1.clone());
        if copy().is_none() {
            self.runtime.block_on(self.download(&entry.key))?;
        }
        read_at(&*copy().ok_or_else(crate::file::changed)?, range)
    }

    fn list(&self, _: &str, _: bool) -> io::Result<Listing> {
        read_only()
    }

    fn upload(&self, _: &str, _: &std::path::Path) -> io::Result<()> {
        read_only()
    }

    fn copy(&self, _: &Entry, _: &str) -> io::Result<bool> {
        read_only()
    }

    fn delete(&self, _: &[String]) -> io::Result<()> {
        read_only()
    }
}
