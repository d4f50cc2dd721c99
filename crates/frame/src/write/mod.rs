//! Writes a frame's partitions as files in a staging folder, for a commit to move into place.

mod hive;
mod parquet;

use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Context, Error, Foreign, Plan, Result, Table, Value, host};
use shoal_csv::write::Style;
use shoal_storage::{Commit, Compression, FileWriter};

use self::parquet::ParquetFile;
use crate::Frame;
use crate::column::to_arrow;
use crate::exec::{OpenSink, Sink};
use crate::plan::{self, Feed};
use crate::stages;

/// How rows become the bytes of a file.
#[derive(Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Encoder {
    /// Parquet, with these field names, a codec by pandas' name for it, and key-value metadata.
    Parquet { names: Vec<String>, codec: Option<String>, metadata: Vec<(String, String)> },
    /// CSV, after a header that is written to every file or to the first alone.
    Csv { style: Style, header: String, repeats_header: bool, compression: Option<Compression> },
    /// A function of the host's, called with a partition's number, its table, the path to write, and
    /// the path that the file will have.
    Host(Foreign),
}

/// Files to write.
#[derive(Serialize, Deserialize)]
pub struct Output {
    /// The write that they are part of.
    pub commit: Commit,
    /// One name for each partition. Without them, the files are pieces to be joined, of any number.
    pub names: Option<Vec<String>>,
    /// The names of the frame's last columns, whose values name `key=value` folders and are not stored.
    pub folders: Vec<String>,
    /// The format.
    pub encoder: Encoder,
}

impl Frame {
    /// The plan that writes the index and the columns. It gives, for each task, a list of the names
    /// that it wrote.
    pub fn write(&self, output: Output) -> Result<Plan> {
        if let Encoder::Parquet { codec, .. } = &output.encoder {
            parquet::codec(codec.as_deref())?;
        }
        let description = format!("write {}", output.commit.destination(Path::new("")).display());
        let keeps_partitions = output.names.is_some();
        Ok(plan::plan(stages::outputs(
            description,
            Feed { keeps_partitions, ..Feed::new(&self.rows, self.exprs(), output) },
            true,
        )?))
    }
}

#[typetag::serde]
impl Sink for Output {
    fn open<'a>(&'a self, piece: usize, _: &'a dyn Context) -> Box<dyn OpenSink + 'a> {
        Box::new(Writing { output: self, piece, files: Vec::new(), by_folder: HashMap::new() })
    }
}

struct Writing<'a> {
    output: &'a Output,
    piece: usize,
    files: Vec<(PathBuf, Box<dyn Encoding + 'a>)>,
    by_folder: HashMap<String, usize>,
}

/// One file being written.
trait Encoding {
    fn push(&mut self, batch: Batch) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Where a file is written, and where it will end up, which is the name that errors use.
struct Paths {
    staged: PathBuf,
    shown: PathBuf,
}

impl Paths {
    fn create(&self) -> Result<File> {
        File::create(&self.staged).map_err(Error::at(&self.shown))
    }
}

impl<'a> Writing<'a> {
    fn start(&self, name: &Path) -> Result<Box<dyn Encoding + 'a>> {
        let commit = &self.output.commit;
        let paths = Paths { staged: commit.stage(name)?, shown: commit.destination(name) };
        Ok(match &self.output.encoder {
            Encoder::Parquet { names, codec, metadata } => {
                Box::new(ParquetFile::new(paths, names, parquet::codec(codec.as_deref())?, metadata))
            }
            Encoder::Csv { style, header, repeats_header, compression } => {
                let file = FileWriter::new(paths.create()?, *compression).map_err(Error::at(&paths.shown))?;
                let bytes =
                    if *repeats_header || self.piece == 0 { header.clone().into_bytes() } else { Vec::new() };
                Box::new(CsvFile { paths, style, file, bytes })
            }
            Encoder::Host(function) => {
                Box::new(HostFile { paths, function, piece: self.piece, batches: Vec::new() })
            }
        })
    }
}

impl OpenSink for Writing<'_> {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        for (folder, rows) in hive::divide(batch, &self.output.folders)? {
            if !self.by_folder.contains_key(&folder) {
                let name = self
                    .output
                    .names
                    .as_ref()
                    .map_or_else(|| self.piece.to_string(), |names| names[self.piece].clone());
                let name = Path::new(&folder).join(name);
                self.by_folder.insert(folder.clone(), self.files.len());
                self.files.push((name.clone(), self.start(&name)?));
            }
            self.files[self.by_folder[&folder]].1.push(rows)?;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Value> {
        let finish = |(name, file): (PathBuf, Box<dyn Encoding + '_>)| {
            file.finish()?;
            self.output.commit.publish(&name)?;
            Ok(Value::from(&*name.to_string_lossy()))
        };
        self.files.into_iter().map(finish).collect::<Result<_>>().map(Value::List)
    }
}

struct CsvFile<'a> {
    paths: Paths,
    style: &'a Style,
    file: FileWriter,
    bytes: Vec<u8>,
}

impl Encoding for CsvFile<'_> {
    fn push(&mut self, batch: Batch) -> Result<()> {
        self.style.write(
            &batch.columns.iter().map(to_arrow).collect::<Result<Vec<_>>>()?,
            batch.rows,
            &mut self.bytes,
        )?;
        let written = self.file.write(&self.bytes);
        self.bytes.clear();
        written.map_err(Error::at(&self.paths.shown))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.finish().map_err(Error::at(&self.paths.shown))
    }
}

struct HostFile<'a> {
    paths: Paths,
    function: &'a Foreign,
    piece: usize,
    batches: Vec<Batch>,
}

impl Encoding for HostFile<'_> {
    fn push(&mut self, batch: Batch) -> Result<()> {
        self.batches.push(batch);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let paths = [&self.paths.staged, &self.paths.shown]
            .map(|path| Value::Bytes(path.as_os_str().as_encoded_bytes().into()));
        let arguments =
            [Value::Integer(self.piece as i64), Table::from(self.batches).into()].into_iter().chain(paths);
        host::get()?.call(self.function, arguments.collect(), &[]).map(drop)
    }
}
