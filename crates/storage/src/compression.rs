//! Compressed files, read as streams.

use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shoal_core::{Error, Result};

use crate::FileRef;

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
        let raw = file.open(0..file.size)?.into_inner();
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

fn only_member(archive: &mut zip::ZipArchive<std::fs::File>) -> io::Result<usize> {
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
