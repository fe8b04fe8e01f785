//! Exact weighted counting for heavily constrained networks, in which every variable is summed.
//!
//! The network is written as clauses and simplified, and then searched with unit propagation,
//! clause learning and a cache of components. What is cached or learnt holds for the whole formula,
//! so it serves every later piece.

mod cache;
mod components;
mod decomposition;
mod search;
mod simplify;
mod suitability;

use std::sync::Arc;

use aogrid_inference::sums::Mixture;
use aogrid_inference::{Meter, Network};
use aogrid_model::{Cost, State, VarId};

pub use suitability::{clause_bytes, constrainedness, hard_clause_bytes};

use crate::sat::{Encoder, Indicators, Lit};
use search::Search;
use simplify::{Fate, Formula, Simplifier};

#[derive(Clone)]
enum Stage {
    Encoding(Encoder),
    Simplifying(Box<Simplifier>),
    Ordering(Formula),
    Searching(Box<Search>),
}

/// Counts one piece of a network at a time, in slices. At first the piece is the whole network.
#[derive(Clone)]
pub struct Counter {
    network: Arc<Network>,
    cache_bytes: u64,
    wants_marginals: bool,
    /// The variables that must survive simplification, since pieces fix them.
    is_protected: Vec<bool>,
    stage: Stage,
    indicators: Indicators,
    /// What simplification made of the encoding's variables and costs.
    fates: Vec<Fate>,
    constant: Cost,
    piece: Vec<(VarId, State)>,
    has_begun: bool,
}

impl Counter {
    /// The cache takes at most `cache_bytes`. [`clause_bytes`] come on top of that.
    pub fn new(network: Arc<Network>, cache_bytes: u64, wants_marginals: bool) -> Self {
        Self {
            is_protected: vec![wants_marginals; network.variables()],
            network,
            cache_bytes,
            wants_marginals,
            stage: Stage::Encoding(Encoder::default()),
            indicators: Indicators::default(),
            fates: Vec::new(),
            constant: 0.0,
            piece: Vec::new(),
            has_begun: false,
        }
    }

    /// Says that pieces may fix these variables, before any work is done. That is needless for
    /// those that [`Self::split_variables`] names. For others, it saves preparing a second time.
    pub fn protecting(mut self, variables: impl IntoIterator<Item = VarId>) -> Self {
        variables.into_iter().for_each(|var| self.is_protected[var] = true);
        self
    }

    /// Turns to the assignments that have these states, and gives up any unfinished piece.
    pub fn start(&mut self, piece: &[(VarId, State)]) {
        piece.clone_into(&mut self.piece);
        self.has_begun = false;
    }

    /// Goes on with the piece. Returns its cost and any marginals, unless the meter ends first.
    pub fn run(&mut self, meter: &mut Meter) -> Option<Mixture> {
        while !self.has_begun {
            if !self.prepare(meter) {
                return None;
            }
            self.begin();
        }
        let Stage::Searching(search) = &mut self.stage else { return None };
        let cost = self.constant + search.run(meter)?;
        let share = |&lit: &Lit| match Fate::of(lit, &self.fates) {
            Fate::Is(lit) => search.shares[lit.index()],
            fate => f64::from(fate == Fate::Fixed(true)),
        };
        let marginal = |var| {
            let shares = self.indicators.of(var).iter().map(share);
            let total: f64 = shares.clone().sum();
            shares.map(|share| share / total).collect()
        };
        let has_marginals = self.wants_marginals && cost < Cost::INFINITY;
        let variables = if has_marginals { self.network.variables() } else { 0 };
        Some(Mixture { cost, marginals: (0..variables).map(marginal).collect() })
    }

    /// Does the work that all pieces share, as `run` would. False if the meter ends first.
    pub fn prepare(&mut self, meter: &mut Meter) -> bool {
        loop {
            match &mut self.stage {
                Stage::Searching(_) => return true,
                _ if meter.exhausted() => return false,
                Stage::Encoding(encoder) => {
                    let Some((cnf, indicators)) = encoder.run(&self.network, meter) else {
                        return false;
                    };
                    let mut is_protected = vec![false; cnf.variables()];
                    for var in (0..self.network.variables()).filter(|&var| self.is_protected[var]) {
                        indicators.of(var).iter().for_each(|lit| is_protected[lit.var()] = true);
                    }
                    self.indicators = indicators;
                    let formula = Formula::new(cnf, is_protected, meter);
                    self.stage = Stage::Simplifying(Box::new(Simplifier::new(formula, meter)));
                }
                Stage::Simplifying(simplifier) => {
                    if !simplifier.step(meter) {
                        self.stage = Stage::Ordering(std::mem::take(&mut simplifier.formula));
                    }
                }
                Stage::Ordering(formula) => {
                    let tree = decomposition::decompose(&formula.cnf, meter);
                    let (order, bonuses) = (tree.postorder(), decomposition::bonuses(&tree));
                    // Neighbours in the tree then share the words of a component.
                    formula.reorder(&order);
                    let bonuses = order.iter().map(|&var| bonuses[var]).collect();
                    let search =
                        Search::new(&formula.cnf, bonuses, self.cache_bytes, self.wants_marginals);
                    self.constant = formula.cnf.constant;
                    self.fates = std::mem::take(&mut formula.fates);
                    self.stage = Stage::Searching(Box::new(search));
                }
            }
        }
    }

    /// The cost of the finished part of the piece. The piece costs no more: its sum is no less.
    pub fn cost_so_far(&self) -> Cost {
        match &self.stage {
            Stage::Searching(search) if self.has_begun => self.constant + search.bound(),
            _ => Cost::INFINITY,
        }
    }

    /// Up to `most` variables to split a piece on, the best first. None is known until the counter
    /// is prepared. Every counter of the same network, made the same way, names the same ones.
    pub fn split_variables(&self, piece: &[(VarId, State)], most: usize) -> Vec<VarId> {
        let Stage::Searching(search) = &self.stage else { return Vec::new() };
        let mut is_used = vec![false; self.fates.len()];
        let booleans = |var| {
            self.indicators.of(var).iter().filter_map(|&lit| match Fate::of(lit, &self.fates) {
                Fate::Is(lit) => Some(lit.var()),
                _ => None,
            })
        };
        piece
            .iter()
            .flat_map(|&(var, _)| booleans(var))
            .for_each(|boolean| is_used[boolean] = true);
        let mut ranked: Vec<_> = (0..self.network.variables())
            .filter(|&var| !self.indicators.of(var).iter().any(|&lit| self.is_eliminated(lit)))
            .flat_map(|var| {
                booleans(var).map(move |boolean| (search.priority(boolean), boolean, var))
            })
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut chosen = Vec::new();
        for (_, boolean, var) in ranked {
            if chosen.len() < most && !is_used[boolean] {
                booleans(var).for_each(|boolean| is_used[boolean] = true);
                chosen.push(var);
            }
        }
        chosen
    }

    fn is_eliminated(&self, lit: Lit) -> bool {
        self.fates[lit.var()] == Fate::Eliminated
    }

    /// Hands the piece to the search, or starts afresh if it fixes an eliminated variable.
    fn begin(&mut self) {
        let lits = self.piece.iter().map(|&(var, state)| self.indicators.get(var, state));
        if lits.clone().any(|lit| self.is_eliminated(lit)) {
            self.piece.iter().for_each(|&(var, _)| self.is_protected[var] = true);
            self.stage = Stage::Encoding(Encoder::default());
        } else if let Stage::Searching(search) = &mut self.stage {
            let assumptions = lits.filter_map(|lit| match Fate::of(lit, &self.fates) {
                Fate::Is(lit) => Some(Some(lit)),
                Fate::Fixed(false) => Some(None),
                _ => None,
            });
            match assumptions.collect::<Option<Vec<_>>>() {
                Some(assumptions) => search.begin(&assumptions),
                None => search.abandon(),
            }
            self.has_begun = true;
        }
    }
}
