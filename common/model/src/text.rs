//! Turns a file, compressed or not, into whitespace-separated words.
//!
//! The text streams through one small buffer, so a large model never costs more memory than its
//! tables, and the bytes being parsed are always in the processor's cache.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

const BUFFER_BYTES: usize = 32 << 10;
/// A word starts at least this far from the end of the buffered text, unless the file ends sooner.
const LONGEST_WORD: usize = 2 << 10;
/// Bytes that are examined at once.
const WINDOW: usize = size_of::<u128>();
/// No compressed file is shorter, and niffler refuses to look at one that is.
const MAGIC_BYTES: usize = 5;

/// Why a file could not be read: `FILE:LINE: CAUSE`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(Box<str>);

impl ReadError {
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()).into())
    }

    pub(crate) fn at_line(path: &Path, line: usize, cause: impl Display) -> Self {
        Self(format!("{}:{line}: {cause}", path.display()).into())
    }
}

/// The decompressed text of a file. A byte-order mark selects the encoding.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read>, ReadError> {
    let decompress = || -> Result<Box<dyn Read>, Box<dyn std::error::Error>> {
        let mut file = BufReader::new(File::open(path)?);
        if file.fill_buf()?.len() < MAGIC_BYTES {
            return Ok(Box::new(file));
        }
        Ok(niffler::get_reader(Box::new(file))?.0)
    };
    let bytes = decompress().map_err(|cause| ReadError::in_file(path, cause))?;
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

/// A cursor over the words of a text. `#` starts a comment that runs to the end of its line.
pub(crate) struct Words {
    path: PathBuf,
    /// None once the text has ended.
    source: Option<Box<dyn Read>>,
    /// `buffer[..filled]` is text, and a window of spaces follows it.
    buffer: Box<[u8; BUFFER_BYTES + WINDOW]>,
    filled: usize,
    /// `buffer[start..end]` is the current word.
    start: usize,
    end: usize,
    /// Line breaks that have left the buffer.
    earlier_lines: usize,
    comments: usize,
}

impl Words {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        Ok(Self::new(path, open(path)?))
    }

    pub fn new(path: &Path, source: Box<dyn Read>) -> Self {
        Self {
            path: path.into(),
            source: Some(source),
            buffer: Box::new([b' '; _]),
            filled: 0,
            start: 0,
            end: 0,
            earlier_lines: 0,
            comments: 0,
        }
    }

    /// Moves to the next word. False at the end of the text.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool, ReadError> {
        let mut at = self.end;
        while at + LONGEST_WORD < self.filled {
            match self.buffer[at] {
                b'$'.. => return self.take_word(at),
                b' ' | b'\n' | b'\t' | b'\r' => at += 1,
                _ => break,
            }
        }
        self.advance_carefully(at)
    }

    /// [`Self::advance`] for comments, stray bytes and the end of the buffer.
    #[inline(never)]
    fn advance_carefully(&mut self, mut at: usize) -> Result<bool, ReadError> {
        let mut in_comment = false;
        loop {
            if at + LONGEST_WORD >= self.filled && self.source.is_some() {
                self.refill(at).map_err(|cause| self.error(format!("cannot read on: {cause}")))?;
                at = 0;
            }
            if at == self.filled {
                self.end = at;
                return Ok(false);
            }
            match self.buffer[at] {
                b'\n' | b'\r' => in_comment = false,
                byte if in_comment || byte.is_ascii_whitespace() => {}
                b'#' => {
                    in_comment = true;
                    self.comments += 1;
                }
                byte @ ..b' ' => {
                    self.start = at;
                    return Err(self.error(format!("expected text, found the byte {byte:#04x}")));
                }
                _ => return self.take_word(at),
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn take_word(&mut self, start: usize) -> Result<bool, ReadError> {
        const ONES: u128 = u128::MAX / 0xff;
        self.start = start;
        let mut at = start;
        while at < start + LONGEST_WORD {
            // The lowest bit that is set marks the first byte below `!`.
            let window = self.window(at);
            let blanks = window.wrapping_sub(ONES * u128::from(b'!')) & !window & (ONES << 7);
            if blanks != 0 {
                self.end = at + blanks.trailing_zeros() as usize / 8;
                return Ok(true);
            }
            at += WINDOW;
        }
        Err(self.error("found thousands of characters without a space"))
    }

    #[inline(always)]
    fn window(&self, at: usize) -> u128 {
        let mut bytes = [0; WINDOW];
        bytes.copy_from_slice(&self.buffer[at..at + WINDOW]);
        u128::from_le_bytes(bytes)
    }

    /// Drops the text before `keep`, and reads on.
    fn refill(&mut self, keep: usize) -> io::Result<()> {
        self.earlier_lines += bytecount::count(&self.buffer[..keep], b'\n');
        self.buffer.copy_within(keep..self.filled, 0);
        (self.filled, self.start, self.end) = (self.filled - keep, 0, 0);
        while self.filled <= 2 * LONGEST_WORD
            && let Some(source) = &mut self.source
        {
            match source.read(&mut self.buffer[self.filled..BUFFER_BYTES])? {
                0 => self.source = None,
                count => self.filled += count,
            }
        }
        self.buffer[self.filled..][..WINDOW].fill(b' ');
        Ok(())
    }

    #[inline(always)]
    pub fn word(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The bytes of the current word as one nonzero number, if they fit.
    #[inline(always)]
    pub fn packed_word(&self) -> Option<u128> {
        let spare = WINDOW.checked_sub(self.end - self.start)?;
        Some(self.window(self.start) << (8 * spare))
    }

    /// The current word as a count or an index.
    #[inline(always)]
    pub fn as_integer(&self) -> Option<usize> {
        self.word().iter().try_fold(0usize, |value, byte| {
            let digit = byte.is_ascii_digit().then(|| usize::from(byte - b'0'))?;
            value.checked_mul(10)?.checked_add(digit)
        })
    }

    /// Moves to the next word, which must exist.
    #[inline(always)]
    pub fn expect(&mut self, what: impl Display) -> Result<(), ReadError> {
        if self.advance()? {
            return Ok(());
        }
        Err(self.error(format_args!("expected {what}, but the file ends")))
    }

    /// Reads the next word as a count or an index.
    #[inline(always)]
    pub fn integer(&mut self, what: impl Display) -> Result<usize, ReadError> {
        self.expect(&what)?;
        self.as_integer().ok_or_else(|| self.unexpected(what))
    }

    pub fn expect_end(&mut self, after: impl Display) -> Result<(), ReadError> {
        if self.advance()? {
            return Err(self.unexpected(format_args!("the end of the file after {after}")));
        }
        Ok(())
    }

    /// The number of comments passed so far.
    pub fn comments(&self) -> usize {
        self.comments
    }

    /// The line of the current word. It is counted on demand.
    pub fn line(&self) -> usize {
        1 + self.earlier_lines + bytecount::count(&self.buffer[..self.start], b'\n')
    }

    #[cold]
    pub fn error(&self, cause: impl Display) -> ReadError {
        ReadError::at_line(&self.path, self.line(), cause)
    }

    #[cold]
    pub fn unexpected(&self, what: impl Display) -> ReadError {
        let found: String = String::from_utf8_lossy(self.word()).chars().take(40).collect();
        self.error(format_args!("expected {what}, found {found:?}"))
    }
}
