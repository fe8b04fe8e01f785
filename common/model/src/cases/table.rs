//! Reads cases from CSV, as people, spreadsheets and data frames save it.

use std::io::{Cursor, SeekFrom};
use std::path::Path;

use csv::{Position, Reader, ReaderBuilder, StringRecord, Trim};

use super::Case;
use crate::room::Room;
use crate::text::{self, MOST_WHOLE_BYTES};
use crate::{Evidence, Finder, ReadError, State, VarId};

const SEPARATORS: [u8; 3] = *b",;\t";
/// How many rows may stand above the header.
const MOST_TITLES: usize = 20;
/// Unless a state is called so, these mean that nothing was observed.
const GAPS: [&str; 7] = ["", "NA", "N/A", "#N/A", "NaN", "?", "*"];
/// Unless a variable is called so, such a column names the cases.
const ID_HEADINGS: [&str; 2] = ["id", "case"];

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Variable(VarId),
    Id,
    Index,
    Blank,
}

/// The state of `var` that a cell names. `None` if it observes nothing.
pub fn state_in_cell(finder: &Finder, var: VarId, cell: &str) -> Result<Option<State>, String> {
    if GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(cell)) {
        return Ok(finder.named_state(var, cell));
    }
    finder.state(var, cell).map(Some)
}

struct Rows<'a> {
    text: &'a str,
    reader: Reader<Cursor<&'a str>>,
    separator: u8,
    cells: StringRecord,
    /// Where the current row begins.
    start: Position,
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, separator: u8) -> Self {
        let mut settings = ReaderBuilder::new();
        settings.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
        let reader = settings.from_reader(Cursor::new(text));
        Self { text, reader, separator, cells: StringRecord::new(), start: Position::new() }
    }

    /// Moves to the next row that is more than a blank line.
    fn advance(&mut self) -> bool {
        loop {
            let before = self.reader.position().clone();
            if !self.reader.read_record(&mut self.cells).unwrap_or(false) {
                return false;
            }
            let raw = &self.text[before.byte() as usize..self.reader.position().byte() as usize];
            let blank = (raw.len() - raw.trim_start_matches('\n').len()) as u64;
            self.start.set_byte(before.byte() + blank).set_line(before.line() + blank);
            if self.cells.len() > 1 || !raw.trim().is_empty() {
                return true;
            }
        }
    }

    /// Goes on from the row's second line, so that a stray quote takes no other row with it.
    fn skip_one_line(&mut self) {
        let rest = &self.text[self.start.byte() as usize..];
        let mut next = self.start.clone();
        next.set_byte(next.byte() + rest.find('\n').map_or(rest.len(), |at| at + 1) as u64);
        next.set_line(next.line() + 1);
        self.seek(next);
    }

    fn seek(&mut self, to: Position) {
        self.reader.seek_raw(SeekFrom::Start(to.byte()), to).expect("text in memory can seek");
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether the row has taken in others: its quote is never closed, or every line is a whole row.
    fn has_stray_quote(&self, width: usize) -> bool {
        let raw = self.text[self.start.byte() as usize..self.reader.position().byte() as usize]
            .trim_end();
        let is_whole =
            |line: &str| line.bytes().filter(|&byte| byte == self.separator).count() + 1 >= width;
        raw.contains('\n') && (raw.matches('"').count() % 2 == 1 || raw.lines().all(is_whole))
    }

    /// Moves to the row that names most variables, and returns how many. Where they are numbers, a row
    /// of states looks the same, so it is the first such row, and any title must be shorter.
    fn find_header(&mut self, finder: &Finder) -> Option<usize> {
        let (mut longest_title, mut best) = (0, None);
        for _ in 0..=MOST_TITLES {
            if !self.advance() {
                break;
            }
            let named =
                self.cells.iter().filter(|cell| finder.named(unquoted(cell)).is_some()).count();
            if named > 0 && finder.has_numbers() {
                return (self.filled() > longest_title).then_some(named);
            } else if named > best.as_ref().map_or(0, |(most, _)| *most) {
                best = Some((named, self.start.clone()));
            }
            longest_title = longest_title.max(self.filled());
        }
        let (named, start) = best?;
        self.seek(start);
        self.advance().then_some(named)
    }
}

/// Quotes after a space are left in a cell.
fn unquoted(cell: &str) -> &str {
    cell.strip_circumfix('"', '"').unwrap_or(cell)
}

/// Reads a header of variables, and then a case from each row. `id_column` heads one that names them.
pub fn read_cases(
    path: &Path,
    finder: &Finder,
    id_column: Option<&str>,
    max_bytes: Option<u64>,
) -> Result<Vec<Case>, ReadError> {
    let mut text = text::read_whole(
        path,
        text::open(path, MOST_WHOLE_BYTES)?,
        max_bytes.map(|bytes| bytes / 4),
    )?;
    if text.contains('\0') {
        let cause = "expected CSV, found the byte 0x00; UTF-16 needs a byte-order mark";
        return Err(ReadError::in_file(path, cause));
    }
    for line_end in ["\r\r\n", "\r\n", "\r"] {
        if text.contains(line_end) {
            text = text.replace(line_end, "\n");
        }
    }
    let readings = SEPARATORS.into_iter().rev().filter_map(|separator| {
        let mut rows = Rows::new(&text, separator);
        Some((rows.find_header(finder)?, rows))
    });
    // With no header in sight, the first row's own error says most.
    let mut rows = readings.max_by_key(|&(named, _)| named).map_or_else(
        || {
            let first_rows =
                SEPARATORS.into_iter().rev().map(|separator| Rows::new(&text, separator));
            let first_rows = first_rows.filter_map(|mut rows| rows.advance().then_some(rows));
            first_rows
                .max_by_key(Rows::filled)
                .ok_or_else(|| ReadError::in_file(path, "the file is empty"))
        },
        |(_, rows)| Ok(rows),
    )?;
    let columns = columns(&rows.cells, finder, id_column)
        .map_err(|cause| ReadError::at_line(path, rows.start.line() as usize, cause))?;
    let (mut cases, mut room) = (Vec::new(), Room::new(max_bytes));
    let mut next_line = rows.reader.position().line();
    while rows.advance() {
        // With one column, a blank line between rows is how an empty cell is saved.
        let blank = |line| Case { line: line as usize, id: None, evidence: Ok(Evidence::new()) };
        let before = cases.len();
        cases.extend((next_line..rows.start.line()).filter(|_| columns.len() == 1).map(blank));
        let cells =
            || rows.cells.iter().zip(columns.iter().chain(std::iter::repeat(&Column::Blank)));
        let id = cells().find(|(_, column)| **column == Column::Id).map(|(cell, _)| cell.into());
        let (line, evidence) =
            (rows.start.line() as usize, evidence(&rows.cells, &columns, finder));
        if rows.has_stray_quote(columns.len()) {
            cases.push(Case { line, id: None, evidence: Err("a quote is not closed".into()) });
            rows.skip_one_line();
        } else {
            cases.push(Case { line, id, evidence });
        }
        next_line = rows.reader.position().line();
        let claimed = room.claim(cases[before..].iter().map(Case::bytes).sum());
        claimed.map_err(|_| {
            ReadError::at_line(
                path,
                line,
                "the cases do not fit in memory: split them, or raise --memory",
            )
        })?;
    }
    if cases.is_empty() {
        return Err(ReadError::in_file(path, "there is no case below the header"));
    }
    Ok(cases)
}

fn columns(
    header: &StringRecord,
    finder: &Finder,
    id_column: Option<&str>,
) -> Result<Vec<Column>, String> {
    let is_id = |heading: &str| match id_column {
        Some(named) => heading.eq_ignore_ascii_case(named),
        None => {
            ID_HEADINGS.iter().any(|id| id.eq_ignore_ascii_case(heading))
                && finder.named(heading).is_none()
        }
    };
    let has_id = header.iter().any(is_id);
    let mut seen = vec![false; finder.domains().len()];
    let column = |(place, heading): (usize, &str)| {
        // Data frames save their index under no heading.
        if is_id(heading) || place == 0 && heading.is_empty() && !has_id {
            return Ok(Column::Id);
        } else if heading.is_empty() {
            return Ok(if place == 0 { Column::Index } else { Column::Blank });
        }
        let var = finder.variable(unquoted(heading)).map_err(|cause| {
            format!("column {}: {cause}. If it names the cases, pass --id-column", place + 1)
        })?;
        if std::mem::replace(&mut seen[var], true) {
            return Err(format!("variable {} has two columns", finder.names().variable(var)));
        }
        Ok(Column::Variable(var))
    };
    let columns: Vec<_> = header.iter().enumerate().map(column).collect::<Result<_, _>>()?;
    match id_column {
        Some(named) if !has_id => Err(format!("no column is headed {named:?}")),
        _ if !seen.contains(&true) => Err("the header names no variable".into()),
        _ => Ok(columns),
    }
}

fn evidence(cells: &StringRecord, columns: &[Column], finder: &Finder) -> Result<Evidence, String> {
    let headed =
        columns.iter().rposition(|&column| column != Column::Blank).map_or(0, |last| last + 1);
    if cells.len() < headed {
        return Err(format!("it has {} cells, but the header has {headed}", cells.len()));
    }
    let mut evidence = Evidence::new();
    for (place, cell) in cells.iter().enumerate() {
        match *columns.get(place).unwrap_or(&Column::Blank) {
            Column::Variable(var) => evidence
                .extend(state_in_cell(finder, var, unquoted(cell))?.map(|state| (var, state))),
            Column::Blank if !cell.is_empty() => {
                return Err(format!("cell {} is under no heading", place + 1));
            }
            _ => {}
        }
    }
    evidence.shrink_to_fit();
    Ok(evidence)
}
