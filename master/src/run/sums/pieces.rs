//! An exact sum, split by the joint states of a few variables. A piece is counted when its lease
//! ends, and a lease ends once, so nothing is counted twice.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use aogrid_inference::sums::{Mixture, Narrowing};
use aogrid_inference::{Meter, Ticks};
use aogrid_model::VarId;
use aogrid_solver::{Epoch, FrontierPolicy, LeaseId};
use serde::{Deserialize, Serialize};

const PIECES_PER_CORE: u64 = 10;
/// An explicit frontier has no more pieces than this, whatever was asked.
const MOST_ASKED_PIECES: u64 = 10_000;
const MOST_PIECES: u64 = 1 << 24;
/// Below this many entries, a piece takes less time than sending it.
const LOG2_SMALLEST_PIECE: f64 = 21.0;
/// A lost worker should not take more than about a minute's work with it.
const LOG2_LARGEST_PIECE: f64 = 35.0;

#[derive(Serialize, Deserialize)]
pub struct Pieces {
    #[serde(skip)]
    pub epoch: Arc<Epoch>,
    pub given: Vec<VarId>,
    /// The most work that one piece may take.
    pub allowance: Ticks,
    /// Of the finished ones.
    pub sum: Mixture,
    pub finished: u64,
    count: u64,
    fresh: Range<u64>,
    returned: Vec<u64>,
    leased: BTreeMap<LeaseId, u64>,
}

/// The threads of one worker share a table, so only more workers gain from more pieces.
#[derive(Clone, Copy)]
pub struct Crew {
    pub cores: usize,
    pub workers: usize,
}

/// The variables to split by, and the number of their joint states.
fn split(epoch: &Epoch, policy: FrontierPolicy, crew: Crew) -> (Vec<VarId>, u64) {
    let is_small = epoch.log2_entries <= LOG2_SMALLEST_PIECE + 1.0;
    let is_whole = is_small || crew.workers == 1 && epoch.log2_entries <= LOG2_LARGEST_PIECE;
    if policy == FrontierPolicy::OnDemand && is_whole {
        return (Vec::new(), 1);
    }
    let (network, meter) = (&epoch.ordered.network, &mut Meter::of(0));
    let (mut narrowing, mut count) = (Narrowing::in_order(network, meter), 1);
    // The soonest end so far, as a logarithm, with its number of variables and of pieces.
    let mut best = (f64::INFINITY, 0, 1);
    loop {
        let (depth, log2_piece) = (narrowing.cutset.len(), narrowing.log2_entries());
        let end = log2_piece + (count as f64 / crew.workers as f64).ceil().log2();
        if end < best.0 - 0.1 || best.0.is_infinite() || policy != FrontierPolicy::OnDemand {
            best =
                (if log2_piece > LOG2_LARGEST_PIECE { f64::INFINITY } else { end }, depth, count);
        }
        let plenty = count >= PIECES_PER_CORE * crew.cores as u64;
        let is_enough = match policy {
            FrontierPolicy::OnDemand => {
                log2_piece <= LOG2_SMALLEST_PIECE || plenty && log2_piece <= LOG2_LARGEST_PIECE
            }
            FrontierPolicy::Auto => plenty,
            FrontierPolicy::Depth(wanted) => depth >= wanted || count >= MOST_ASKED_PIECES,
            FrontierPolicy::Count(wanted) => count >= MOST_ASKED_PIECES.min(wanted as u64),
        };
        if is_enough || depth == network.variables() || count >= MOST_PIECES {
            narrowing.cutset.truncate(best.1);
            return (narrowing.cutset, best.2);
        }
        narrowing.cut_one(meter);
        count *= network.domains[narrowing.cutset[depth]] as u64;
    }
}

impl Pieces {
    /// The estimated work of one piece.
    pub fn ticks_each(&self) -> f64 {
        self.epoch.elimination_ticks() / self.count as f64
    }

    pub fn ticks_left(&self) -> f64 {
        (self.count - self.finished) as f64 * self.ticks_each()
    }

    /// The estimated work of each unfinished piece, and whether it is leased.
    pub fn open(&self) -> impl Iterator<Item = (f64, bool)> {
        let each = self.ticks_each();
        (0..(self.count - self.finished) as usize)
            .map(move |place| (each, place < self.leased.len()))
    }

    pub fn new(epoch: Arc<Epoch>, policy: FrontierPolicy, crew: Crew, allowance: Ticks) -> Self {
        let (given, count) = split(&epoch, policy, crew);
        let (returned, leased) = Default::default();
        let (sum, finished, fresh) = (Mixture::EMPTY, 0, 0..count);
        let allowance = allowance.saturating_mul(crew.cores.div_ceil(count as usize) as u64);
        Self { epoch, given, allowance, sum, finished, count, fresh, returned, leased }
    }

    pub fn lease(&mut self, lease: LeaseId) -> Option<u64> {
        let piece = self.returned.pop().or_else(|| self.fresh.next())?;
        self.leased.insert(lease, piece);
        Some(piece)
    }

    /// Ends a lease with its piece's sum, or with none, so that the piece is leased again.
    pub fn end_lease(&mut self, lease: LeaseId, sum: Option<Mixture>) {
        match (self.leased.remove(&lease), sum) {
            (Some(_), Some(sum)) => {
                self.sum.add(sum);
                self.finished += 1;
            }
            (piece, _) => self.returned.extend(piece),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.finished == self.count
    }
}
