//! The algorithms that users can name, and the search that each runs on a node.

use aogrid_search::aobb::Aobb;
use aogrid_search::best_first::{Aaobf, Aobf, BestFirst, Laobf, Lndfs};
use aogrid_search::cutset::{self, Cutset};
use aogrid_search::rbfaoo::{Rbfaoo, WeightedRbfaoo};
use aogrid_search::{NodeId, NodeSearch, Subproblem};
use serde::{Deserialize, Serialize};

use crate::heuristic::Heuristic;
use crate::{Options, Site};
use aogrid_model::{Cost, Task};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Algorithm {
    #[default]
    Auto,
    Aobb,
    Braobb,
    Aobf,
    Rbfaoo,
    Sprbfaoo,
    Wrbfaoo,
    Laobf,
    Aaobf,
    Lndfs,
    Afse,
    JointreeBb,
    Cutset,
    Lds,
    Elimination,
    /// Elimination, and then best-first search for the m best.
    BeBf,
    Counting,
    WmbSampling,
    FormulaSamplesearch,
    Ijgp,
}

impl Algorithm {
    /// Every algorithm, under the name that users give it.
    pub const NAMED: [(&str, Self); 20] = [
        ("auto", Self::Auto),
        ("aobb", Self::Aobb),
        ("braobb", Self::Braobb),
        ("aobf", Self::Aobf),
        ("rbfaoo", Self::Rbfaoo),
        ("sprbfaoo", Self::Sprbfaoo),
        ("wrbfaoo", Self::Wrbfaoo),
        ("laobf", Self::Laobf),
        ("aaobf", Self::Aaobf),
        ("lndfs", Self::Lndfs),
        ("afse", Self::Afse),
        ("jointree-bb", Self::JointreeBb),
        ("cutset", Self::Cutset),
        ("lds", Self::Lds),
        ("elimination", Self::Elimination),
        ("be-bf", Self::BeBf),
        ("counting", Self::Counting),
        ("wmb-sampling", Self::WmbSampling),
        ("formula-samplesearch", Self::FormulaSamplesearch),
        ("ijgp", Self::Ijgp),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|(_, algorithm)| *algorithm == self).expect("all are named").0
    }

    pub fn fits(self, task: Task) -> bool {
        match self {
            Self::Auto | Self::Elimination => true,
            Self::Cutset => task != Task::Mmap,
            _ if self == Self::Counting || self.only_estimates() => task.is_sum(),
            _ => !task.is_sum(),
        }
    }

    /// Whether it solves nodes of the AND/OR graph. The others need only the heuristic.
    pub fn searches_nodes(self) -> bool {
        self != Self::Lds
            && !self.only_estimates()
            && !self.eliminates()
            && !self.is_unconstrained()
    }

    fn only_estimates(self) -> bool {
        matches!(self, Self::WmbSampling | Self::FormulaSamplesearch | Self::Ijgp)
    }

    /// Whether it has a confidence interval that holds at all times at once.
    pub(crate) fn has_interval(self) -> bool {
        matches!(self, Self::Auto | Self::WmbSampling)
    }

    /// Whether it eliminates in an order of its own, and so needs no heuristic.
    pub fn is_unconstrained(self) -> bool {
        matches!(self, Self::Afse | Self::JointreeBb)
    }

    /// Whether it needs an exact heuristic.
    pub fn eliminates(self) -> bool {
        matches!(self, Self::Elimination | Self::BeBf)
    }

    /// Whether it has no answer until it has a proof.
    pub(crate) fn is_best_first(self) -> bool {
        matches!(self, Self::Aobf | Self::Rbfaoo | Self::Sprbfaoo)
    }

    /// Whether one search uses all of a worker's threads.
    pub fn takes_whole_worker(self) -> bool {
        self == Self::Sprbfaoo
    }

    /// Whether it needs memory of its own besides the cache.
    pub(crate) fn needs_own_memory(self) -> bool {
        matches!(
            self,
            Self::Aobf | Self::Laobf | Self::Aaobf | Self::Lndfs | Self::Wrbfaoo | Self::Cutset
        )
    }

    /// What contestant number `place` of a dovetailed job runs.
    pub fn for_contestant(self, place: usize) -> Self {
        const FIELD: [Algorithm; 5] = [
            Algorithm::Aobb,
            Algorithm::Rbfaoo,
            Algorithm::Aobf,
            Algorithm::Sprbfaoo,
            Algorithm::Braobb,
        ];
        if self == Self::Auto { FIELD[place % FIELD.len()] } else { self }
    }

    pub(crate) fn search<'a>(
        self,
        heuristic: &'a Heuristic,
        node: &NodeId,
        budget: Cost,
        options: &Options,
        site: &'a Site,
    ) -> Box<dyn NodeSearch + 'a> {
        let subproblem = Subproblem::new(&heuristic.space, &heuristic.cache, node, budget);
        let (overestimation, memory) = (options.overestimation, heuristic.own_bytes);
        match self {
            Self::Aobb => Box::new(Aobb::new(subproblem, false)),
            Self::Aobf => Box::new(BestFirst::new(subproblem, Aobf, memory)),
            Self::Laobf => {
                Box::new(BestFirst::new(subproblem, Laobf::new(options.dive_period), memory))
            }
            Self::Aaobf => Box::new(BestFirst::new(subproblem, Aaobf::default(), memory)),
            Self::Lndfs => Box::new(BestFirst::new(subproblem, Lndfs, memory)),
            Self::Rbfaoo => Box::new(Rbfaoo::new(subproblem, overestimation, None)),
            Self::Sprbfaoo => {
                Box::new(Rbfaoo::new(subproblem, overestimation, Some(&site.kernel_threads)))
            }
            Self::Wrbfaoo => Box::new(WeightedRbfaoo::new(
                subproblem,
                overestimation,
                (memory / 2).min(heuristic.cache.bytes()),
            )),
            Self::Cutset => {
                let width = options
                    .cutset_width
                    .unwrap_or(heuristic.space.partition().i_bound().saturating_sub(1));
                Box::new(Cutset::new(
                    subproblem,
                    cutset::Settings { width, interleave: options.interleave, memory },
                ))
            }
            // Also for those that have no search of their own, should they need one.
            Self::Auto
            | Self::Braobb
            | Self::Lds
            | Self::Elimination
            | Self::BeBf
            | Self::Afse
            | Self::JointreeBb
            | Self::Counting
            | Self::WmbSampling
            | Self::FormulaSamplesearch
            | Self::Ijgp => Box::new(Aobb::new(subproblem, true)),
        }
    }
}
