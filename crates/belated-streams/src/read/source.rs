//! A file or pipe as blocks of whole lines, unzipped and in UTF-8.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use belated_tables::format::{Format as Stored, is_standard_stream};
use belated_tables::read::damaged;
use belated_tables::{Error, Place, Result, Workers};

/// Small enough that a block and its examples stay in the cache.
const BLOCK: usize = 128 << 10;
const MAX_LINE: usize = 128 << 20;

/// How examples are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Vowpal Wabbit's text.
    Vw,
    /// `label index:value ...`
    Libsvm,
    /// Delimited text with a header.
    Csv,
    /// Apache Parquet.
    Parquet,
    /// A spreadsheet, which is read whole.
    Workbook,
}

impl Format {
    /// An error in the example at a line or row of `file`.
    pub(crate) fn error(self, file: &str, line: u64, problem: String) -> Error {
        match self {
            Self::Vw | Self::Libsvm => {
                Place::file(format_args!("{file}, line {line}")).error(problem)
            }
            _ => Place::file(file).row(line).error(problem),
        }
    }
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*name.to_ascii_lowercase() {
            "vw" => Ok(Self::Vw),
            "libsvm" | "svm" | "svmlight" => Ok(Self::Libsvm),
            "csv" | "tsv" | "tab" => Ok(Self::Csv),
            "parquet" | "pq" => Ok(Self::Parquet),
            _ => Err(Error::Usage("the formats are vw, libsvm, csv and parquet".to_owned())),
        }
    }
}

type Bytes = Box<dyn Read + Send>;

pub(super) struct Source {
    pub name: String,
    /// The file, if it is a plain one that can be read in any order.
    seekable: Option<File>,
    bytes: Bytes,
    buffer: Vec<u8>,
    /// `buffer[taken..filled]` is read, but not yet handed out.
    taken: usize,
    filled: usize,
}

/// Reports the bytes that pass as progress.
struct Watched(Bytes, Arc<Workers>);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        // The learner's thread is the one that stops a cancelled job.
        let _ = self.1.advance(count);
        Ok(count)
    }
}

impl Source {
    pub fn open(path: &Path, progress: Option<&Arc<Workers>>) -> Result<Self> {
        let piped = is_standard_stream(path);
        let name = if piped { "standard input".to_owned() } else { path.display().to_string() };
        let open = || -> io::Result<(Bytes, Option<File>)> {
            let (mut bytes, mut seekable): (Bytes, _) = (Box::new(io::stdin()), None);
            let mut size = 0;
            if !piped {
                let file = File::open(path)?;
                let metadata = file.metadata()?;
                size = metadata.len();
                seekable = metadata.is_file().then(|| File::open(path)).transpose()?;
                bytes = Box::new(file);
            }
            if let Some(workers) = progress {
                workers.begin("learning", size as usize);
                bytes = Box::new(Watched(bytes, workers.clone()));
            }
            let mut magic = Vec::new();
            bytes.by_ref().take(2).read_to_end(&mut magic)?;
            let zipped = magic == [0x1f, 0x8b];
            bytes = Box::new(Cursor::new(magic).chain(bytes));
            if zipped {
                (bytes, seekable) = (Box::new(flate2::read::MultiGzDecoder::new(bytes)), None);
            }
            let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            Ok((Box::new(decoder.utf8_passthru(true).strip_bom(true).build(bytes)), seekable))
        };
        let (bytes, seekable) = open().map_err(Error::io(&name))?;
        Ok(Self { name, seekable, bytes, buffer: vec![0; BLOCK], taken: 0, filled: 0 })
    }

    /// The format that the name promises, or else the one that the first line has.
    pub fn detect(&mut self, path: &Path) -> Result<Format> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let extension = name.trim_end_matches(".gz").rsplit_once('.').map(|(_, end)| end.parse());
        if let Some(Ok(format)) = extension {
            return Ok(format);
        }
        if Stored::of(path) == Stored::Workbook {
            return Ok(Format::Workbook);
        }
        fn first_line(head: &[u8]) -> Option<&[u8]> {
            let mut lines = head.split_inclusive(|&byte| byte == b'\n');
            lines.find(|line| !matches!(line.trim_ascii(), [] | [b'#', ..]))
        }
        let is_whole = |head: &[u8]| first_line(head).is_some_and(|line| line.ends_with(b"\n"));
        while !is_whole(self.unread()) && self.filled < BLOCK && self.fill()? {}
        let line = first_line(self.unread()).unwrap_or(b"|");
        let mut words = line.split(u8::is_ascii_whitespace);
        let labelled = words.next().is_some_and(|word| fast_float2::parse::<f64, _>(word).is_ok());
        Ok(match line {
            _ if self.unread().starts_with(b"PAR1") => Format::Parquet,
            _ if line.contains(&b'|') => Format::Vw,
            _ if labelled => Format::Libsvm,
            _ => Format::Csv,
        })
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.taken..self.filled]
    }

    /// Reads once, so that a slow pipe's lines are answered as they come. False at the end.
    fn fill(&mut self) -> Result<bool> {
        if self.taken > 0 {
            self.buffer.copy_within(self.taken..self.filled, 0);
            (self.taken, self.filled) = (0, self.filled - self.taken);
        }
        if self.filled == self.buffer.len() {
            if self.filled >= MAX_LINE {
                let problem = "has a line of over 128 MB; check its line ends and quotes";
                return Err(Place::file(&self.name).error(problem));
            }
            self.buffer.resize(2 * self.filled, 0);
        }
        loop {
            match self.bytes.read(&mut self.buffer[self.filled..]) {
                Ok(count) => {
                    self.filled += count;
                    return Ok(count > 0);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Only the unzipping fails without a code from the system.
                Err(error) if error.raw_os_error().is_none() => {
                    let problem =
                        format!("cannot be read as gzip ({error}); check that it is whole");
                    return Err(Place::file(&self.name).error(problem));
                }
                Err(error) => return Err(Error::io(&self.name)(error)),
            }
        }
    }

    /// The next block, which is empty at the end. `last_end` is shown each byte once, in pieces,
    /// and says where in a piece a block may end.
    pub fn block(&mut self, mut last_end: impl FnMut(&[u8]) -> Option<usize>) -> Result<&[u8]> {
        let mut seen = 0;
        let length = loop {
            let piece = &self.unread()[seen..];
            if let Some(end) = (!piece.is_empty()).then(|| last_end(piece)).flatten() {
                // A file's last line belongs with the others, whether or not it has its end.
                let may_be_last = self.seekable.is_some() && self.filled < self.buffer.len();
                break if may_be_last && !self.fill()? { self.unread().len() } else { seen + end };
            }
            seen += piece.len();
            if !self.fill()? {
                break seen;
            }
        };
        self.taken += length;
        Ok(&self.buffer[self.taken - length..self.taken])
    }

    /// The next block of whole lines.
    pub fn lines(&mut self) -> Result<&[u8]> {
        self.block(|piece| memchr::memrchr(b'\n', piece).map(|at| at + 1))
    }

    /// Takes back the end of the latest block.
    pub fn put_back(&mut self, bytes: usize) {
        self.taken -= bytes;
    }

    /// A Parquet file with all the bytes: the source itself, or a temporary copy.
    pub fn into_file(mut self) -> Result<File> {
        if let Some(file) = self.seekable {
            return Ok(file);
        }
        while self.filled < 4 && self.fill()? {}
        if !self.unread().starts_with(b"PAR1") {
            return Err(damaged(&self.name, "Parquet", "it does not start with PAR1"));
        }
        let failed = || Error::io("a temporary file");
        let mut file = tempfile::tempfile().map_err(failed())?;
        while let block @ [_, ..] = self.block(|piece| Some(piece.len()))? {
            io::Write::write_all(&mut file, block).map_err(failed())?;
        }
        Ok(file)
    }
}
