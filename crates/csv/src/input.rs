//! A span of a file as UTF-8 bytes, whatever its compression and encoding.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use shoal_core::{Error, Foreign, Place, Result, Value, host};
use shoal_storage::{Compression, FileRef};

use crate::options::{Compressed, Encoding, Options};

/// A span of a file's stored bytes. A compressed file's span is all of it.
#[derive(Clone)]
#[allow(missing_docs, reason = "the fields need no words")]
pub struct Input<'a> {
    pub file: &'a FileRef,
    pub span: Range<u64>,
    pub compression: Option<Compression>,
    pub encoding: Option<&'a Encoding>,
}

impl<'a> Input<'a> {
    pub(crate) fn new(file: &'a FileRef, span: Range<u64>, options: &'a Options) -> Self {
        let compression = match options.compression {
            Compressed::ByExtension => Compression::of(&file.path),
            Compressed::As(compression) => compression,
        };
        Self { file, span, compression, encoding: options.encoding.as_ref() }
    }

    /// Passes the bytes to `read`. What did not decode is invalid UTF-8 there.
    pub fn open<T>(&self, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let decode = |bytes: &mut dyn Read| match self.encoding {
            None => read(bytes),
            Some(encoding) => read(&mut Decoded::new(bytes, encoding)?),
        };
        match self.compression {
            None => decode(&mut self.file.open(self.span.clone())?),
            Some(compression) => compression.read(self.file, decode),
        }
    }

    /// The place of an offset in the stream that `open` gives.
    pub fn locate(&self, offset: u64) -> Place {
        let before = Self { span: 0..self.span.start, compression: None, encoding: None, ..*self };
        let lines = before.count_lines(u64::MAX).unwrap_or(0) + self.count_lines(offset).unwrap_or(0);
        Place { path: self.file.path.clone(), line: lines + 1, column: None }
    }

    /// How many lines end in the stream's first `limit` bytes.
    pub fn count_lines(&self, limit: u64) -> Result<u64> {
        self.open(|stream| {
            let mut stream = BufReader::with_capacity(1 << 16, stream.take(limit));
            let (mut feeds, mut returns) = (0, 0);
            loop {
                let bytes = stream.fill_buf().map_err(Error::at(&self.file.path))?;
                if bytes.is_empty() {
                    return Ok(if feeds == 0 { returns } else { feeds } as u64);
                }
                feeds += memchr::memchr_iter(b'\n', bytes).count();
                returns += memchr::memchr_iter(b'\r', bytes).count();
                let read = bytes.len();
                stream.consume(read);
            }
        })
    }
}

/// A stream put through the host's codec. What does not decode comes out as invalid UTF-8, so that
/// the reader finds its line and column.
struct Decoded<'a> {
    bytes: &'a mut dyn Read,
    decode: Foreign,
    text: Cursor<Arc<[u8]>>,
    is_exhausted: bool,
}

impl<'a> Decoded<'a> {
    fn new(bytes: &'a mut dyn Read, encoding: &Encoding) -> Result<Self> {
        let arguments = vec![encoding.name.as_str().into(), encoding.errors.as_str().into()];
        let Value::Foreign(decode) = host::get()?.delegate("decoder", arguments)? else {
            return Err(Error::bug("the host gave no decoder"));
        };
        Ok(Self { bytes, decode, text: Cursor::default(), is_exhausted: false })
    }

    fn decode(&self, bytes: Vec<u8>) -> Result<Arc<[u8]>> {
        let arguments = vec![Value::Foreign(self.decode.clone()), Value::Bytes(bytes.into())];
        Ok(host::get()?.delegate("decode", arguments)?.as_bytes()?.into())
    }
}

impl Read for Decoded<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() && !self.is_exhausted {
            let mut bytes = Vec::with_capacity(out.len());
            self.is_exhausted = self.bytes.take(out.len().max(4096) as u64).read_to_end(&mut bytes)? == 0;
            self.text = Cursor::new(self.decode(bytes).map_err(io::Error::other)?);
        }
        self.text.read(out)
    }
}
