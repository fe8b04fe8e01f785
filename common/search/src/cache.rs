//! A fixed-size table of what is known about subproblems, shared by threads without locks.
//!
//! Keys are whole packed contexts, so an entry is never mistaken for another. Each slot has a
//! version that is odd during a write; a reader that sees it change reports a miss.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

use aogrid_inference::Ticks;
use aogrid_inference::kernel::Threads;
use aogrid_model::{Cost, State};
use serde::{Deserialize, Serialize};

pub(crate) type Key = [u64; 2];

/// Its high bits are the best mixed.
#[inline(always)]
pub(crate) fn hash(key: Key) -> u64 {
    let wide =
        u128::from(key[0] ^ 0x243f_6a88_85a3_08d3) * u128::from(key[1] ^ 0x9e37_79b9_7f4a_7c15);
    ((wide >> 64) as u64 ^ wide as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The subproblem's least excess if `best` is set, and otherwise a lower bound on it.
    pub excess: Cost,
    /// The state of its variable in an optimal solution.
    pub best: Option<State>,
}

// A slot's header holds, from the low end: the state plus one, the effort, and the version.
const EFFORT_SHIFT: u32 = 32;
const EFFORT_MASK: u64 = 0x7f << EFFORT_SHIFT;
const WRITING: u64 = 1 << 39;

#[derive(Default)]
struct Slot {
    header: AtomicU64,
    key: [AtomicU64; 2],
    excess: AtomicU64,
}

impl Slot {
    #[inline(always)]
    fn key(&self) -> Key {
        [self.key[0].load(Relaxed), self.key[1].load(Relaxed)]
    }

    #[inline(always)]
    fn holds(&self, key: Key) -> bool {
        let own = self.key();
        (own[0] ^ key[0]) | (own[1] ^ key[1]) == 0
    }

    #[inline(always)]
    fn read(&self, key: Key) -> Option<Entry> {
        let header = self.header.load(Acquire);
        if !self.holds(key) {
            return None;
        }
        let excess = Cost::from_bits(self.excess.load(Relaxed));
        fence(Acquire);
        let whole = header != 0 && header & WRITING == 0 && self.header.load(Relaxed) == header;
        whole.then(|| Entry { excess, best: (header as State).checked_sub(1) })
    }

    #[inline(always)]
    fn effort(&self) -> u64 {
        self.header.load(Relaxed) & EFFORT_MASK
    }

    /// Gives way if another thread is writing here.
    #[inline(always)]
    fn write(&self, key: Key, entry: Entry, effort: u64) {
        let header = self.header.fetch_or(WRITING, Acquire);
        if header & WRITING != 0 {
            return;
        }
        fence(Release);
        self.key[0].store(key[0], Relaxed);
        self.key[1].store(key[1], Relaxed);
        self.excess.store(entry.excess.to_bits(), Relaxed);
        let version = (header & !(WRITING - 1)).wrapping_add(2 * WRITING);
        self.header
            .store(version | effort | entry.best.map_or(0, |state| u64::from(state) + 1), Release);
    }
}

/// One cache line.
#[derive(Default)]
#[repr(align(64))]
struct Pair([Slot; 2]);

impl Pair {
    #[inline(always)]
    fn cheaper(&self) -> &Slot {
        &self.0[usize::from(self.0[1].effort() < self.0[0].effort())]
    }
}

/// An entry that was costly to find, for another cache under the same heuristic.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lesson(Key, Entry, u64);

/// Lessons are taken this many at a time,
const LEAST_LESSONS: usize = 512;
/// and no more than this are noted meanwhile.
const MOST_LESSONS: usize = 1 << 13;

/// Bounds and optima of subproblems. They hold only for the [`crate::Space`] they were found in.
#[derive(Default)]
pub struct Cache {
    pairs: Vec<Pair>,
    lessons: Mutex<Vec<Lesson>>,
    /// An entry is a lesson if it took this many nodes. Zero for never.
    lesson_nodes: AtomicU64,
}

#[inline(always)]
fn place(key: Key, pairs: usize) -> usize {
    ((u128::from(hash(key)) * pairs as u128) >> 64) as usize
}

impl Cache {
    /// A cache of at most this size. One too small for an entry holds nothing.
    pub fn with_bytes(bytes: u64) -> Self {
        let mut cache = Self::default();
        cache.resize(bytes, &Threads::new(1));
        cache
    }

    pub fn bytes(&self) -> u64 {
        size_of_val(&self.pairs[..]) as u64
    }

    pub fn clear(&mut self) {
        self.pairs.fill_with(Pair::default);
        self.lessons = Mutex::default();
    }

    /// Changes the size, and keeps the entries that fit. Returns the work for each thread.
    pub fn resize(&mut self, bytes: u64, threads: &Threads) -> Ticks {
        let (old, len) = (std::mem::take(&mut self.pairs), bytes as usize / size_of::<Pair>());
        // Places keep the order of the hashes, so a pair's entries come from a few neighbours.
        let ratio = old.len() as f64 / len as f64;
        self.pairs = threads.collect(len, |at| {
            let (first, last) = (at as f64 * ratio - 1e-3, (at + 1) as f64 * ratio + 1e-3);
            let (pair, sources) =
                (Pair::default(), first as usize..old.len().min(last as usize + 1));
            for slot in old[sources].iter().flat_map(|pair| &pair.0) {
                if let Some(entry) = slot.read(slot.key()).filter(|_| place(slot.key(), len) == at)
                {
                    pair.cheaper().write(slot.key(), entry, slot.effort());
                }
            }
            pair
        });
        (24 * len + 8 * old.len()).div_ceil(threads.count().max(1)) as Ticks
    }

    #[inline(always)]
    fn pair(&self, key: Key) -> Option<&Pair> {
        self.pairs.get(place(key, self.pairs.len()))
    }

    #[inline(always)]
    pub(crate) fn get(&self, key: Key) -> Option<Entry> {
        let Pair([first, second]) = self.pair(key)?;
        first.read(key).or_else(|| second.read(key))
    }

    /// From now on, notes the entries that save this many nodes. Zero notes none.
    pub fn note_lessons_from(&self, nodes: u64) {
        self.lesson_nodes.store(nodes, Relaxed);
    }

    /// The entries that have been noted, once they are worth a message.
    pub fn take_lessons(&self) -> Option<Vec<Lesson>> {
        let mut lessons = self.lessons.try_lock().ok()?;
        (lessons.len() >= LEAST_LESSONS).then(|| std::mem::take(&mut *lessons))
    }

    /// Stores what another cache has noted.
    pub fn learn(&self, lessons: &[Lesson]) {
        lessons.iter().for_each(|&Lesson(key, entry, nodes)| self.store(key, entry, nodes));
    }

    /// Stores what `nodes` expansions found.
    #[inline(always)]
    pub(crate) fn put(&self, key: Key, entry: Entry, nodes: u64) {
        self.store(key, entry, nodes);
        self.note(key, entry, nodes);
    }

    /// Returns whether an entry that saves this many nodes is a lesson.
    #[inline(always)]
    pub(crate) fn note(&self, key: Key, entry: Entry, nodes: u64) -> bool {
        let is_lesson = (1..=nodes).contains(&self.lesson_nodes.load(Relaxed));
        if is_lesson
            && let Ok(mut lessons) = self.lessons.try_lock()
            && lessons.len() < MOST_LESSONS
        {
            lessons.push(Lesson(key, entry, nodes));
        }
        is_lesson
    }

    /// It takes the place of the neighbour that was cheaper to find.
    #[inline(always)]
    pub(crate) fn store(&self, key: Key, entry: Entry, nodes: u64) {
        let Some(pair) = self.pair(key) else { return };
        let effort = u64::from(nodes.max(1).bit_width()) << EFFORT_SHIFT;
        for slot in &pair.0 {
            if let Some(known) = slot.read(key) {
                if known.best.is_none() && (entry.best.is_some() || entry.excess > known.excess) {
                    slot.write(key, entry, effort.max(slot.effort()));
                }
                return;
            }
        }
        pair.cheaper().write(key, entry, effort);
    }
}
