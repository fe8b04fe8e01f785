//! Virtual values: how many threads are below each AND node, so that others go elsewhere.
//!
//! Counts are kept by hash. They only steer, so a collision costs nothing but a worse choice.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use aogrid_model::Cost;

use crate::cache::{Key, hash};

const LOG2_COUNTS: u32 = 16;

pub struct Crowd {
    counts: Vec<AtomicU16>,
    /// ζ: what each thread adds to a node's virtual value.
    zeta: Cost,
}

impl Crowd {
    pub fn new(zeta: Cost) -> Self {
        Self { counts: (0..1 << LOG2_COUNTS).map(|_| AtomicU16::new(0)).collect(), zeta }
    }

    #[inline(always)]
    fn place(key: Key, state: usize) -> usize {
        ((hash(key) >> (64 - LOG2_COUNTS)) as usize + state) % (1 << LOG2_COUNTS)
    }

    #[inline(always)]
    pub fn penalty(&self, key: Key, state: usize) -> Cost {
        self.zeta * Cost::from(self.counts[Self::place(key, state)].load(Relaxed))
    }

    /// Returns the mark to leave by.
    #[inline(always)]
    pub fn enter(&self, key: Key, state: usize) -> usize {
        let place = Self::place(key, state);
        self.counts[place].fetch_add(1, Relaxed);
        place
    }

    #[inline(always)]
    pub fn leave(&self, mark: usize) {
        self.counts[mark].fetch_sub(1, Relaxed);
    }
}
