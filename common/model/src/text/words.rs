//! Whitespace-separated words.
//!
//! The text streams through one small buffer, so a large model never costs more memory than its
//! tables, and the bytes being parsed are always in the processor's cache.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{MOST_LIST_BYTES, ReadError, open};

const BUFFER_BYTES: usize = 32 << 10;
/// A word starts at least this far from the end of the buffered text, unless the file ends sooner.
const LONGEST_WORD: usize = 2 << 10;
/// Bytes that are examined at once.
const WINDOW: usize = size_of::<u128>();
/// The most blanks and comments between two words. It ends a compression bomb early.
const LONGEST_GAP: usize = 64 << 20;
/// How much of a line [`Words::rest_of_line`] keeps.
const KEPT_OF_A_LINE: usize = 200;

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
    /// A place in the buffer, and the line breaks before it.
    counted: Cell<(usize, usize)>,
    comments: usize,
    has_block_comments: bool,
}

impl Words {
    /// For evidence and other lists of indices.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        Ok(Self::new(path, open(path, MOST_LIST_BYTES)?))
    }

    /// Makes `/* */` a comment too.
    pub fn with_block_comments(self) -> Self {
        Self { has_block_comments: true, ..self }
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
            counted: Cell::default(),
            comments: 0,
            has_block_comments: false,
        }
    }

    /// Moves to the next word. False at the end of the text.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool, ReadError> {
        let mut at = self.end;
        while at + LONGEST_WORD < self.filled {
            match self.buffer[at] {
                b'$'..=b'.' | b'0'.. => return self.take_word(at),
                b' ' | b'\n' | b'\t' | b'\r' => at += 1,
                _ => break,
            }
        }
        self.advance_carefully(at)
    }

    /// [`Self::advance`] for comments, stray bytes and the end of the buffer.
    #[inline(never)]
    fn advance_carefully(&mut self, mut at: usize) -> Result<bool, ReadError> {
        let (mut in_comment, mut in_block) = (false, false);
        for _ in 0..LONGEST_GAP {
            if !self.has_byte_at(&mut at)? {
                self.end = at;
                return if in_block {
                    Err(self.error("a comment is not closed"))
                } else {
                    Ok(false)
                };
            }
            match self.buffer[at] {
                b'*' if in_block && self.buffer[at + 1] == b'/' => (in_block, at) = (false, at + 1),
                _ if in_block => {}
                b'\n' | b'\r' => in_comment = false,
                byte if in_comment || byte.is_ascii_whitespace() => {}
                b'#' => {
                    in_comment = true;
                    self.comments += 1;
                }
                b'/' if self.has_block_comments && self.buffer[at + 1] == b'*' => {
                    (in_block, at) = (true, at + 1);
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
        Err(self.error("found more than 64 MiB of blanks and comments in a row"))
    }

    /// Reads on if `at` is near the end of the buffer, which moves it.
    #[inline(always)]
    fn has_byte_at(&mut self, at: &mut usize) -> Result<bool, ReadError> {
        if *at + LONGEST_WORD >= self.filled && self.source.is_some() {
            self.refill(*at).map_err(|cause| self.error(format!("cannot read on: {cause}")))?;
            *at = 0;
        }
        Ok(*at < self.filled)
    }

    /// Passes what follows the current word on its line, and returns the beginning of that.
    pub fn rest_of_line(&mut self) -> Result<String, ReadError> {
        let (mut at, mut kept) = (self.end, Vec::new());
        while self.has_byte_at(&mut at)? && !matches!(self.buffer[at], b'\n' | b'\r') {
            kept.extend((kept.len() < KEPT_OF_A_LINE).then_some(self.buffer[at]));
            at += 1;
        }
        self.end = at;
        Ok(String::from_utf8_lossy(&kept).into())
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
        self.counted.set((0, 0));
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

    /// The current word as a number that may be negative, or very large.
    pub fn as_number<T: FromStr>(&self) -> Option<T> {
        str::from_utf8(self.word()).ok()?.parse().ok()
    }

    /// Reads the next word as such a number.
    pub fn number<T: FromStr>(&mut self, what: impl Display) -> Result<T, ReadError> {
        self.expect(&what)?;
        self.as_number().ok_or_else(|| self.unexpected(what))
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
        let (from, before) = self.counted.get();
        let breaks = before + bytecount::count(&self.buffer[from..self.start], b'\n');
        self.counted.set((self.start, breaks));
        1 + self.earlier_lines + breaks
    }

    #[cold]
    pub fn error(&self, cause: impl Display) -> ReadError {
        self.error_at(self.line(), cause)
    }

    #[cold]
    pub fn error_at(&self, line: usize, cause: impl Display) -> ReadError {
        ReadError::at_line(&self.path, line, cause)
    }

    #[cold]
    pub fn unexpected(&self, what: impl Display) -> ReadError {
        let found: String = String::from_utf8_lossy(self.word()).chars().take(40).collect();
        self.error(format_args!("expected {what}, found {found:?}"))
    }
}
