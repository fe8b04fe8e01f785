//! A dry run of mini-bucket elimination on scopes alone, which tells its work and memory.

use std::cmp::Reverse;
use std::ops::Range;

use aogrid_model::VarId;

use super::matching::{Matching, matchings};
use crate::kernel::{FRESH_ENTRY_TICKS, sum_ticks_for, ticks_for};
use crate::table::unite;
use crate::{Meter, Network, Ticks, table_size};

/// Messages are indexed with 32 bits.
const LARGEST_JOINT: usize = u32::MAX as usize;

/// A round of cost shifting takes about this many times the work of the first pass.
const TIGHTENING_COST: f64 = 1.6;

/// How large a mini-bucket may grow. A larger table gets one to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cap {
    pub entries: usize,
    pub variables: usize,
    /// Whether moments are matched, which averages costs.
    pub matches: bool,
}

impl Cap {
    pub const NONE: Self = Self { entries: usize::MAX, variables: usize::MAX, matches: true };
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Source {
    Unary(VarId),
    Table(usize),
    /// The message of this mini-bucket.
    Message(usize),
}

pub struct MiniBucket {
    /// The bucket's variable, and then the scope of the message.
    pub scope: Vec<VarId>,
    pub inputs: Vec<Source>,
    /// The size of the joint table.
    pub entries: usize,
}

impl MiniBucket {
    fn ticks(&self, summed: bool) -> f64 {
        let entries = self.entries as f64;
        ticks_for(entries, self.inputs.len()) + if summed { sum_ticks_for(entries) } else { 0.0 }
    }
}

pub struct Partition {
    /// In elimination order.
    pub minis: Vec<MiniBucket>,
    first_mini: Vec<usize>,
    /// For each variable.
    pub(super) matchings: Vec<Vec<Matching>>,
    /// The entries of all messages.
    pub stored: usize,
    /// The entries that passes over the join graph need besides.
    pub shift_entries: usize,
    /// The work of one forward pass.
    ticks: f64,
    /// Whether a cap of more entries could change it.
    is_cramped: bool,
}

/// The size of the union of two sorted scopes, given that of the first: entries and variables.
fn grown(scope: &[VarId], entries: usize, other: &[VarId], domains: &[usize]) -> (usize, usize) {
    let (mut size, mut at) = ((entries, scope.len()), 0);
    for &var in other {
        while scope.get(at).is_some_and(|&own| own < var) {
            at += 1;
        }
        if scope.get(at) != Some(&var) {
            size = (size.0.saturating_mul(domains[var]), size.1 + 1);
        }
    }
    size
}

impl Partition {
    /// Splits each bucket: largest tables first, each to the mini-bucket that ends up smallest.
    pub fn new(network: &Network, cap: Cap, meter: &mut Meter) -> Self {
        let domains = &network.domains;
        let most_entries = cap.entries.min(LARGEST_JOINT);
        let mut buckets = vec![Vec::new(); network.variables()];
        for (id, table) in network.tables.iter().enumerate() {
            buckets[table.scope[0]].push((table.costs.len(), Source::Table(id)));
        }
        let mut plan = Self {
            minis: Vec::new(),
            first_mini: vec![0],
            matchings: Vec::new(),
            stored: 0,
            shift_entries: 0,
            ticks: 0.0,
            is_cramped: false,
        };
        let (mut union, mut is_cramped) = (Vec::new(), false);
        for var in 0..network.variables() {
            let mut bucket = std::mem::take(&mut buckets[var]);
            bucket.sort_by_key(|&(entries, _)| Reverse(entries));
            let mut minis: Vec<MiniBucket> = Vec::new();
            for (entries, source) in bucket {
                let scope = plan.scope(network, source);
                meter.spend(60 + (minis.len() * (4 + 2 * scope.len())) as Ticks);
                let fits = minis.iter().enumerate().filter_map(|(place, mini)| {
                    let (size, variables) = grown(&mini.scope, mini.entries, scope, domains);
                    let fits = size <= most_entries && variables <= cap.variables
                        || variables == mini.scope.len();
                    is_cramped |= !fits && variables <= cap.variables;
                    fits.then_some((size / entries, place, size))
                });
                match fits.min() {
                    Some((_, place, size)) => {
                        let mini = &mut minis[place];
                        unite(&mini.scope, scope, &mut union);
                        mini.scope.clone_from(&union);
                        mini.entries = size;
                        mini.inputs.push(source);
                    }
                    None => minis.push(MiniBucket {
                        scope: scope.to_vec(),
                        inputs: vec![source],
                        entries,
                    }),
                }
            }
            if minis.is_empty() {
                minis.push(MiniBucket {
                    scope: vec![var],
                    inputs: Vec::new(),
                    entries: domains[var],
                });
            }
            minis[0].inputs.push(Source::Unary(var));

            let matchings = if cap.matches { matchings(&minis, domains) } else { Vec::new() };
            meter.spend((2 * minis.len() * minis.len() * minis[0].scope.len()) as Ticks);
            for matching in &matchings {
                let shift = table_size(&matching.scope, domains);
                for &place in &matching.minis {
                    plan.shift_entries += shift;
                    plan.ticks += minis[place].ticks(network.summed[var]) + 3.0 * shift as f64;
                }
            }
            plan.matchings.push(matchings);
            for mini in minis {
                let message = mini.entries / domains[var];
                if let Some(&next) = mini.scope.get(1) {
                    buckets[next].push((message, Source::Message(plan.minis.len())));
                }
                plan.stored += message;
                plan.ticks += mini.ticks(network.summed[var]);
                plan.minis.push(mini);
            }
            plan.first_mini.push(plan.minis.len());
        }
        Self { is_cramped, ..plan }
    }

    /// The partition with the largest cap, up to `cap`, that `accept` takes, or else the smallest.
    /// `log2_guess` is where the search for it starts.
    pub fn largest(
        network: &Network,
        cap: Cap,
        log2_guess: u32,
        accept: impl Fn(&Self) -> bool,
        meter: &mut Meter,
    ) -> Self {
        let top = cap.entries.min(LARGEST_JOINT).bit_width();
        let mut with = |log2: u32| {
            Self::new(network, Cap { entries: cap.entries.min(1 << log2), ..cap }, meter)
        };
        let mut log2 = log2_guess.min(top);
        let mut best = with(log2);
        if accept(&best) {
            while log2 < top && best.is_cramped {
                log2 += 1;
                match with(log2) {
                    larger if accept(&larger) => best = larger,
                    _ => break,
                }
            }
        } else {
            while log2 > 0 && !accept(&best) {
                log2 -= 1;
                best = with(log2);
            }
        }
        best
    }

    /// The work of building the messages with this many rounds of cost shifting.
    pub fn work(&self, tightenings: f64) -> f64 {
        let rounds = if self.is_exact() { 0.0 } else { tightenings };
        self.ticks * (1.0 + TIGHTENING_COST * rounds) + FRESH_ENTRY_TICKS * self.stored as f64
    }

    /// The rounds of cost shifting that `ticks` would pay for, besides the first pass.
    pub fn tightenings_within(&self, ticks: f64) -> usize {
        ((ticks - self.work(0.0)) / (TIGHTENING_COST * self.ticks)) as usize
    }

    /// The mini-buckets of a variable.
    pub fn bucket(&self, var: VarId) -> Range<usize> {
        self.first_mini[var]..self.first_mini[var + 1]
    }

    /// Whether no bucket is split, which makes this exact bucket elimination.
    pub fn is_exact(&self) -> bool {
        self.minis.len() + 1 == self.first_mini.len()
    }

    /// The most entries in a mini-bucket.
    pub fn largest_entries(&self) -> usize {
        self.minis.iter().map(|mini| mini.entries).max().unwrap_or(0)
    }

    /// The most variables in a mini-bucket.
    pub fn i_bound(&self) -> usize {
        self.minis.iter().map(|mini| mini.scope.len()).max().unwrap_or(0)
    }

    pub fn scope<'a>(&'a self, network: &'a Network, source: Source) -> &'a [VarId] {
        match source {
            Source::Unary(var) => &self.minis[self.first_mini[var]].scope[..1],
            Source::Table(id) => &network.tables[id].scope,
            Source::Message(id) => &self.minis[id].scope[1..],
        }
    }
}
