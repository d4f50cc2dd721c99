//! Compressed files, read and written as streams.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shoal_core::{Error, Result};

use crate::{FileRef, Reader};

/// A format that a whole file is compressed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the formats' own names")]
pub enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
    Zip,
}

/// Each format with pandas' name for it and its file extension.
const FORMATS: [(Compression, &str, &str); 5] = [
    (Compression::Gzip, "gzip", "gz"),
    (Compression::Bzip2, "bz2", "bz2"),
    (Compression::Xz, "xz", "xz"),
    (Compression::Zstd, "zstd", "zst"),
    (Compression::Zip, "zip", "zip"),
];

impl Compression {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        FORMATS.iter().find(|format| extension.eq_ignore_ascii_case(format.2)).map(|format| format.0)
    }

    /// Passes the file's decompressed bytes to `read`.
    pub fn read<T>(self, file: &FileRef, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let raw = file.open(0..file.size)?;
        match self {
            Self::Gzip => read(&mut flate2::read::MultiGzDecoder::new(raw)),
            Self::Bzip2 => read(&mut bzip2::read::MultiBzDecoder::new(raw)),
            Self::Xz => read(&mut liblzma::read::XzDecoder::new_multi_decoder(raw)),
            Self::Zstd => read(&mut zstd::Decoder::new(raw).map_err(Error::at(&file.path))?),
            Self::Zip => {
                let failed = |error: zip::result::ZipError| Error::at(&file.path)(error.into());
                let mut archive = zip::ZipArchive::new(raw).map_err(failed)?;
                let member = only_member(&mut archive).map_err(Error::at(&file.path))?;
                read(&mut archive.by_index(member).map_err(failed)?)
            }
        }
    }
}

/// A file being written. Files in one of these formats can be joined end to end.
#[allow(missing_docs, reason = "the formats' own names")]
pub enum FileWriter {
    Plain(File),
    Gzip(flate2::write::GzEncoder<File>),
    Bzip2(bzip2::write::BzEncoder<File>),
    Xz(liblzma::write::XzEncoder<File>),
    Zstd(zstd::Encoder<'static, File>),
}

impl FileWriter {
    /// Compresses into `file`, at the format's usual level.
    pub fn new(file: File, compression: Option<Compression>) -> io::Result<Self> {
        Ok(match compression {
            None => Self::Plain(file),
            Some(Compression::Gzip) => {
                Self::Gzip(flate2::write::GzEncoder::new(file, flate2::Compression::default()))
            }
            Some(Compression::Bzip2) => {
                Self::Bzip2(bzip2::write::BzEncoder::new(file, bzip2::Compression::default()))
            }
            Some(Compression::Xz) => Self::Xz(liblzma::write::XzEncoder::new(file, 6)),
            Some(Compression::Zstd) => Self::Zstd(zstd::Encoder::new(file, 0)?),
            Some(Compression::Zip) => {
                return Err(io::Error::other("a zip archive cannot be written as a stream"));
            }
        })
    }

    /// Adds bytes.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(file) => file.write_all(bytes),
            Self::Gzip(encoder) => encoder.write_all(bytes),
            Self::Bzip2(encoder) => encoder.write_all(bytes),
            Self::Xz(encoder) => encoder.write_all(bytes),
            Self::Zstd(encoder) => encoder.write_all(bytes),
        }
    }

    /// Ends the stream.
    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(_) => Ok(()),
            Self::Gzip(encoder) => encoder.finish().map(drop),
            Self::Bzip2(encoder) => encoder.finish().map(drop),
            Self::Xz(encoder) => encoder.finish().map(drop),
            Self::Zstd(encoder) => encoder.finish().map(drop),
        }
    }
}

fn only_member(archive: &mut zip::ZipArchive<Reader>) -> io::Result<usize> {
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index)?;
        if member.is_file() && !member.name_raw().starts_with(b"__MACOSX/") {
            members.push(index);
        }
    }
    match members[..] {
        [member] => Ok(member),
        _ => Err(io::Error::other(format!(
            "the archive holds {} files, not one; unpack it first",
            members.len()
        ))),
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        FORMATS.iter().find(|format| format.1 == name).map(|format| format.0).ok_or_else(|| {
            let known = FORMATS.map(|format| format.1).join(", ");
            Error::InvalidArgument(format!("compression={name:?} is not supported; choose one of {known}"))
        })
    }
}
