//! The counts of components, under their full keys.
//!
//! Entries are written one after another in a log, and each hash chain runs from newer to older.
//! That makes both ends cheap to drop: the oldest for memory, and the newest when they turn out to
//! be tainted. The chains split one at a time (linear hashing), so nothing ever pauses to rehash.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// A chunk's number, from one, above an offset in it. Later entries have greater positions.
pub type Position = u64;

const NOWHERE: Position = 0;
const LARGEST_CHUNK_WORDS: usize = 1 << 16;
/// An entry starts with the position of the next in its chain, its hash, and its two lengths.
const HEADER: usize = 3;

#[derive(Clone)]
pub struct ComponentCache {
    chunks: VecDeque<Vec<u64>>,
    first_chunk: u64,
    chunk_words: usize,
    /// What the chunks may take, and what they do.
    most_words: usize,
    words: usize,
    heads: Vec<Position>,
    most_heads: usize,
}

pub fn hash_of(key: &[u64]) -> u64 {
    FxBuildHasher.hash_one(key)
}

impl ComponentCache {
    pub fn new(bytes: u64) -> Self {
        let words = usize::try_from(bytes / 8).unwrap_or(usize::MAX);
        let most_heads = 1 << (words / 8).max(1).ilog2();
        Self {
            chunks: VecDeque::new(),
            first_chunk: 1,
            chunk_words: (words / 16).min(LARGEST_CHUNK_WORDS),
            most_words: words.saturating_sub(most_heads),
            words: 0,
            heads: vec![NOWHERE; most_heads.min(1 << 10)],
            most_heads,
        }
    }

    /// No entry is at or after this position yet.
    pub fn end(&self) -> Position {
        match self.chunks.back() {
            Some(last) => {
                (self.first_chunk + self.chunks.len() as u64 - 1) << 32 | last.len() as u64
            }
            None => self.first_chunk << 32,
        }
    }

    pub fn get(&self, key: &[u64], hash: u64) -> Option<&[u64]> {
        let mut position = self.heads[self.chain_of(hash)];
        loop {
            let entry = self.entry(position)?;
            if entry[1] == hash {
                let (key_len, value_len) = lengths(entry);
                if entry[HEADER..][..key_len] == *key {
                    return Some(&entry[HEADER + key_len..][..value_len]);
                }
            }
            position = entry[0];
        }
    }

    pub fn insert(&mut self, key: &[u64], hash: u64, value: &[u64]) {
        if !self.make_room(HEADER + key.len() + value.len()) {
            return;
        }
        let (chain, position) = (self.chain_of(hash), self.end());
        let next = std::mem::replace(&mut self.heads[chain], position);
        let chunk = self.chunks.back_mut().expect("there is room");
        chunk.extend([next, hash, (key.len() as u64) << 32 | value.len() as u64]);
        chunk.extend_from_slice(key);
        chunk.extend_from_slice(value);
        if next != NOWHERE {
            self.split_chain();
            self.split_chain();
        }
    }

    /// Drops every entry that was made since [`Self::end`] gave this position.
    pub fn forget_since(&mut self, mark: Position) {
        while let Some(last) = self.chunks.back().filter(|_| self.end() > mark) {
            let start = self.end() >> 32 << 32;
            let kept = mark.saturating_sub(start) as usize;
            let mut at = kept;
            while at < last.len() {
                let chain = self.chain_of(last[at + 1]);
                while let Some(entry) = self.entry(self.heads[chain])
                    && self.heads[chain] >= mark
                {
                    self.heads[chain] = entry[0];
                }
                let (key_len, value_len) = lengths(&last[at..]);
                at += HEADER + key_len + value_len;
            }
            if kept > 0 {
                self.chunks.back_mut().expect("it was just read").truncate(kept);
            } else {
                self.words -= self.chunks.pop_back().map_or(0, |chunk| self.words_of(&chunk));
            }
        }
    }

    /// The log from this position on, unless it has been evicted.
    #[inline]
    fn entry(&self, position: Position) -> Option<&[u64]> {
        let chunk = (position >> 32).checked_sub(self.first_chunk)?;
        Some(&self.chunks[chunk as usize][position as u32 as usize..])
    }

    fn link(&mut self, from: Position, to: Position) {
        self.chunks[((from >> 32) - self.first_chunk) as usize][from as u32 as usize] = to;
    }

    #[inline]
    fn chain_of(&self, hash: u64) -> usize {
        let half = 1 << self.heads.len().ilog2();
        let chain = hash as usize & (2 * half - 1);
        if chain < self.heads.len() { chain } else { chain - half }
    }

    fn split_chain(&mut self) {
        if self.heads.len() == self.most_heads {
            return;
        }
        let old = self.heads.len() - (1 << self.heads.len().ilog2());
        let mut position = std::mem::replace(&mut self.heads[old], NOWHERE);
        self.heads.push(NOWHERE);
        let mut tails = [NOWHERE; 2];
        while let Some(&[next, hash, ..]) = self.entry(position) {
            let chain = self.chain_of(hash);
            match std::mem::replace(&mut tails[usize::from(chain == old)], position) {
                NOWHERE => self.heads[chain] = position,
                tail => self.link(tail, position),
            }
            self.link(position, NOWHERE);
            position = next;
        }
    }

    /// An entry that is larger than a chunk has one to itself.
    fn words_of(&self, chunk: &[u64]) -> usize {
        chunk.len().max(self.chunk_words)
    }

    fn make_room(&mut self, words: usize) -> bool {
        if self.chunks.back().is_some_and(|last| last.len() + words <= self.chunk_words) {
            return true;
        }
        if words > self.most_words / 2 {
            return false;
        }
        let words = words.max(self.chunk_words);
        while self.words + words > self.most_words {
            let oldest = self.chunks.pop_front().expect("an empty cache has room");
            self.words -= self.words_of(&oldest);
            self.first_chunk += 1;
        }
        self.words += words;
        self.chunks.push_back(Vec::with_capacity(words));
        true
    }
}

fn lengths(entry: &[u64]) -> (usize, usize) {
    ((entry[2] >> 32) as usize, entry[2] as u32 as usize)
}
