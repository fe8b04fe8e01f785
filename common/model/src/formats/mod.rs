//! Model files. Each format has a reader in a file of its own, and a line in [`FORMATS`].

mod bif;
mod dimacs;
mod ergo;
mod hugin;
mod lexer;
mod net_builder;
pub(crate) mod room;
mod sparse;
mod wcsp;
mod write_bif;
mod xmlbif;

use std::io::{Cursor, Read};
use std::path::Path;

pub use write_bif::BifWriter;

use crate::text::{self, Words};
use crate::uai::{self, TableOrder};
use crate::{Legend, Model, ReadError};
use room::Room;

/// A format is told from this much of the text.
const HEAD_BYTES: u64 = 4096;

pub const FORMATS: [Format; 9] = [
    Format::new("uai", &["uai"], uai::read::recognises, uai::read::read),
    Format::new("lg", &["lg"], uai::read::recognises, uai::read::read_logarithms),
    Format::new("bif", &["bif"], bif::recognises, bif::read),
    Format::new("xmlbif", &["xmlbif", "bifxml", "xml"], xmlbif::recognises, xmlbif::read),
    Format::new("net", &["net"], hugin::recognises, hugin::read),
    Format::new("wcsp", &["wcsp"], wcsp::recognises, wcsp::read),
    Format::new("cnf", &["cnf", "dimacs"], dimacs::recognises, dimacs::read_cnf),
    Format::new("wcnf", &["wcnf"], dimacs::recognises, dimacs::read_wcnf),
    Format::new("ergo", &["erg", "ergo"], ergo::recognises, ergo::read),
];

type Reader = fn(Source) -> Result<ModelFile, ReadError>;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// Whether a text with this beginning, in lower case, looks like the format.
    recognises: fn(&str) -> bool,
    read: Reader,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelFile {
    pub model: Model,
    pub legend: Legend,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Without it, the file's name and its beginning decide.
    pub format: Option<Format>,
    /// Without it, UAI tables follow the specification, and a file that seems not to is refused.
    pub table_order: Option<TableOrder>,
    /// A model that needs more memory than this is refused before its tables are read.
    pub max_bytes: Option<u64>,
}

/// What a reader is given.
pub(crate) struct Source<'a> {
    pub path: &'a Path,
    text: Box<dyn Read>,
    pub options: ReadOptions,
    /// Whether the user or the file's name gave the format.
    is_named: bool,
}

impl Format {
    const fn new(
        name: &'static str,
        extensions: &'static [&'static str],
        recognises: fn(&str) -> bool,
        read: Reader,
    ) -> Self {
        Self { name, extensions, recognises, read }
    }

    pub fn named(name: &str) -> Result<Self, String> {
        let format = FORMATS.into_iter().find(|format| format.name.eq_ignore_ascii_case(name));
        format.ok_or_else(|| format!("expected one of {}", FORMATS.map(|it| it.name).join(", ")))
    }

    /// The format that a file's name stands for, under any compression.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = text::uncompressed(path).extension()?.to_str()?.to_ascii_lowercase();
        FORMATS.into_iter().find(|format| format.extensions.contains(&extension.as_str()))
    }
}

impl Source<'_> {
    pub fn room(&self) -> Room {
        Room::new(self.options.max_bytes)
    }

    pub fn words(self) -> Words {
        Words::new(self.path, self.text)
    }

    /// All of the text, for the formats that are parsed in memory.
    fn whole(self) -> Result<String, ReadError> {
        text::read_whole(self.path, self.text, self.options.max_bytes)
    }
}

/// Reads a model in any format, from stdin if the path is `-`. No table is ever normalised.
pub fn read_model(path: &Path, options: ReadOptions) -> Result<ModelFile, ReadError> {
    let (mut rest, mut head) = (text::open(path, text::MOST_MODEL_BYTES)?, Vec::new());
    let read = rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head);
    read.map_err(|cause| ReadError::in_file(path, format_args!("cannot read on: {cause}")))?;
    let beginning = String::from_utf8_lossy(&head).to_ascii_lowercase();
    if head.contains(&0) {
        let cause = "expected text, found the byte 0x00; UTF-16 needs a byte-order mark";
        return Err(ReadError::at_line(path, 1, cause));
    }
    let fits = |format: &Format| (format.recognises)(&beginning);
    let by_name = Format::of(path);
    let format = options.format.or(by_name.filter(fits)).or_else(|| {
        // Ergo is only numbers, and so is many a damaged file.
        let is_telling = |format: &Format| by_name.is_none() || format.name != "ergo";
        FORMATS.into_iter().filter(is_telling).find(fits).or(by_name)
    });
    let Some(format) = format else {
        let names = FORMATS.map(|format| format.name).join(", ");
        let cause = format!(
            "neither its name nor its text shows the format: pass --format with one of {names}"
        );
        return Err(ReadError::in_file(path, cause));
    };
    let is_named = options.format.or(by_name).is_some_and(|named| named.name == format.name);
    let text = Box::new(Cursor::new(head).chain(rest));
    (format.read)(Source { path, text, options, is_named })
}

/// The lines that are neither blank nor begin with one of these marks.
pub(crate) fn significant<'a>(head: &'a str, marks: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let lines = head.split(['\n', '\r']).map(str::trim);
    lines.filter(|line| !line.is_empty() && !marks.iter().any(|mark| line.starts_with(mark)))
}
