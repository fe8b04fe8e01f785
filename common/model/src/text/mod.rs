//! Turns a file or stdin, compressed or not, into text.

mod words;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
pub(crate) use words::Words;

/// The limits on decompressed text: of a model that is read as a stream,
pub(crate) const MOST_MODEL_BYTES: u64 = 32 << 30;
/// of a file that is parsed in memory,
pub(crate) const MOST_WHOLE_BYTES: u64 = 1 << 30;
/// and of a list of indices.
const MOST_LIST_BYTES: u64 = 256 << 20;
/// No compressed file is shorter, and niffler refuses to look at one that is.
const MAGIC_BYTES: u64 = 5;
pub(crate) const COMPRESSED_EXTENSIONS: [&str; 4] = ["gz", "xz", "bz2", "zst"];

/// Why a file could not be read: `FILE:LINE: CAUSE`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(Box<str>);

impl ReadError {
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", shown(path)).into())
    }

    pub(crate) fn at_line(path: &Path, line: usize, cause: impl Display) -> Self {
        Self(format!("{}:{line}: {cause}", shown(path)).into())
    }

    pub(crate) fn at_byte(path: &Path, text: &str, at: usize, cause: impl Display) -> Self {
        let before = &text.as_bytes()[..at.min(text.len())];
        Self::at_line(path, 1 + bytecount::count(before, b'\n'), cause)
    }
}

/// Whether the path is `-`.
pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

fn shown(path: &Path) -> impl Display {
    if is_stdin(path) { Path::new("stdin") } else { path }.display()
}

/// The name without the extension of its compression.
pub(crate) fn uncompressed(path: &Path) -> PathBuf {
    let extension = path.extension().unwrap_or_default();
    let is_compressed = COMPRESSED_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it));
    if is_compressed { path.with_extension("") } else { path.into() }
}

/// Fails once the text has passed its limit.
struct Limited<R> {
    text: R,
    read: u64,
    limit: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        self.read += count as u64;
        if self.read > self.limit {
            return Err(io::Error::other(too_long(self.limit)));
        }
        Ok(count)
    }
}

fn too_long(limit: u64) -> String {
    format!("the text is longer than the limit of {} MiB", limit >> 20)
}

/// The decompressed text of a file. A byte-order mark selects the encoding.
pub(crate) fn open(path: &Path, limit: u64) -> Result<Box<dyn Read>, ReadError> {
    let decompress = || -> Result<Box<dyn Read>, Box<dyn std::error::Error>> {
        let mut raw: Box<dyn Read> = if is_stdin(path) {
            Box::new(io::stdin())
        } else if path.metadata()?.len() > limit {
            return Err(too_long(limit).into());
        } else {
            Box::new(BufReader::new(File::open(path)?))
        };
        let mut magic = Vec::new();
        if raw.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)? < MAGIC_BYTES as usize {
            return Ok(Box::new(Cursor::new(magic)));
        }
        Ok(niffler::get_reader(Box::new(Cursor::new(magic).chain(raw)))?.0)
    };
    let bytes = decompress().map_err(|cause| ReadError::in_file(path, cause))?;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(Box::new(Limited { text, read: 0, limit }))
}

/// The rest of a text. A byte that is not UTF-8 is replaced, since it may be only in a comment.
pub(crate) fn read_whole(
    path: &Path,
    text: impl Read,
    max_bytes: Option<u64>,
) -> Result<String, ReadError> {
    // A model's text is freed before the solver makes its copies.
    let room =
        max_bytes.map(|bytes| bytes.saturating_mul(4)).filter(|&room| room < MOST_WHOLE_BYTES);
    let (mut bytes, limit) = (Vec::new(), room.unwrap_or(MOST_WHOLE_BYTES));
    let mut text = Limited { text, read: 0, limit };
    text.read_to_end(&mut bytes).map_err(|cause| match room.filter(|&room| text.read > room) {
        Some(_) => ReadError::in_file(path, "the text does not fit in memory: raise --memory"),
        None => ReadError::in_file(path, cause),
    })?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
}
