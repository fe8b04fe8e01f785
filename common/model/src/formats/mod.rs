//! Model files. Each format has a reader in a file of its own, and a line in [`FORMATS`].

mod bif;
mod dimacs;
mod ergo;
mod factors;
mod hugin;
mod lexer;
mod net_builder;
mod sparse;
mod uai;
mod wcsp;
mod write_bif;
mod xmlbif;

use std::io::{Cursor, Read};
use std::path::Path;

pub use write_bif::BifWriter;

use crate::room::Room;
use crate::text::{self, Words};
use crate::uai::TableOrder;
use crate::{Legend, Model, ReadError};

/// A format is told from this much of the text.
const HEAD_BYTES: u64 = 4096;

/// Every format. Where a file's name does not decide, the first that recognises its text does.
pub const FORMATS: [Format; 9] = [
    Format::new("uai", &["uai"], uai::recognises, uai::read),
    Format::new("lg", &["lg"], uai::recognises, uai::read_logarithms),
    Format::new("bif", &["bif"], bif::recognises, bif::read),
    Format::new("xmlbif", &["xmlbif", "bifxml", "xml"], xmlbif::recognises, xmlbif::read),
    Format::new("net", &["net"], hugin::recognises, hugin::read),
    Format::new("wcsp", &["wcsp"], wcsp::recognises, wcsp::read),
    Format::new("cnf", &["cnf", "dimacs"], dimacs::recognises, dimacs::read_cnf),
    Format::new("wcnf", &["wcnf"], dimacs::recognises, dimacs::read_wcnf),
    Format::new("ergo", &["erg", "ergo"], ergo::recognises, ergo::read),
];

type Reader = fn(Source) -> Result<ModelFile, ReadError>;

/// A way to write a model in a file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// Whether a text with this beginning, in lower case, looks like the format.
    recognises: fn(&str) -> bool,
    read: Reader,
}

/// A model, and what else its file says about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelFile {
    pub model: Model,
    pub legend: Legend,
}

/// What a caller may tell [`read_model`].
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
struct Source<'a> {
    path: &'a Path,
    text: Box<dyn Read>,
    options: ReadOptions,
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

    /// The format that a user names. An error lists them all.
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
    fn room(&self) -> Room {
        Room::new(self.options.max_bytes)
    }

    fn words(self) -> Words {
        Words::new(self.path, self.text)
    }

    /// All of the text, for the formats that are parsed in memory.
    fn whole(self) -> Result<String, ReadError> {
        text::read_whole(self.path, self.text, self.options.max_bytes)
    }
}

/// Reads a model in any format, from stdin if the path is `-`. No table is ever normalised.
///
/// ```
/// use aogrid_model::Finder;
/// use aogrid_model::formats::{ModelFile, ReadOptions, read_model};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("coin.bif");
/// let text = "variable coin { type discrete [ 2 ] { heads, tails }; }
///             probability ( coin ) { table 0.75, 0.25; }";
/// std::fs::write(&path, text)?;
///
/// let ModelFile { model, legend } = read_model(&path, ReadOptions::default())?;
/// let finder = Finder::new(&model, &legend);
/// let tails = finder.state(finder.variable("coin")?, "tails")?;
/// assert!((model.cost(&[tails]) + f64::ln(0.25)).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
fn significant<'a>(head: &'a str, marks: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let lines = head.split(['\n', '\r']).map(str::trim);
    lines.filter(|line| !line.is_empty() && !marks.iter().any(|mark| line.starts_with(mark)))
}
