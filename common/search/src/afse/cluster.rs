//! Cutting a set of tables down to a size.
//!
//! Centres are chosen farthest first. A table that a centre dominates is at no distance, so a set
//! whose Pareto front fits the size loses nothing.

use aogrid_inference::kernel::{Elimination, Sum};
use aogrid_inference::{Meter, TIE, Ticks, argmin};
use aogrid_model::Cost;
use multiversion::multiversion;

use super::Origin;

/// What an element takes besides its costs, with what clustering keeps about it.
pub const OVERHEAD_BYTES: usize = 2 * size_of::<Element>();
/// An entry counts as at most this much cheaper than another, so that zeros leave distances finite.
const LARGEST_GAP: Cost = 8.0;

pub struct Element {
    pub member: Vec<Cost>,
    /// The envelope, unless that is the member.
    pub looser: Option<Vec<Cost>>,
    pub(super) origin: Origin,
}

impl Element {
    pub(super) fn exact(member: Vec<Cost>, origin: Origin) -> Self {
        Self { member, looser: None, origin }
    }

    pub fn envelope(&self) -> &[Cost] {
        self.looser.as_ref().unwrap_or(&self.member)
    }

    pub fn bytes(&self) -> usize {
        OVERHEAD_BYTES + size_of_val(&self.member[..]) * (1 + usize::from(self.looser.is_some()))
    }

    /// Widens the envelope to cover `other`, and keeps one of the two members.
    fn absorb(&mut self, other: Self, takes_member: bool) {
        let pairs = self.envelope().iter().zip(other.envelope());
        let envelope: Vec<_> = pairs.map(|(own, other)| own.min(*other)).collect();
        if takes_member {
            (self.member, self.origin) = (other.member, other.origin);
        }
        self.looser = Some(envelope).filter(|envelope| *envelope != self.member);
    }
}

/// At most `size` elements whose envelopes cover those of `candidates`. Each has the member with
/// the most probability in its cluster. `None` if the meter is exhausted.
pub fn cut_down(candidates: Vec<Element>, size: usize, meter: &mut Meter) -> Option<Vec<Element>> {
    if candidates.len() == 1 {
        return Some(candidates);
    }
    let entries = candidates[0].member.len() as Ticks;
    let mut masses: Vec<_> = candidates.iter().map(|element| total(&element.member)).collect();
    meter.spend(candidates.len() as Ticks * (100 + 4 * entries));
    // For each candidate: its distance from the nearest centre, and which that is.
    let mut nearest = vec![(Cost::INFINITY, 0); candidates.len()];
    let (mut centres, mut next) = (Vec::new(), argmin(&masses));
    while centres.len() < size && nearest[next].0 > 0.0 {
        for (candidate, nearest) in candidates.iter().zip(&mut nearest).filter(|(_, at)| at.0 > 0.0)
        {
            if meter.exhausted() {
                return None;
            }
            let distance = distance(candidate.envelope(), candidates[next].envelope());
            meter.spend(10 + entries / 2);
            if distance < nearest.0 {
                *nearest = (distance, centres.len());
            }
        }
        centres.push(next);
        next = (0..nearest.len()).max_by(|&a, &b| nearest[a].0.total_cmp(&nearest[b].0))?;
    }

    let mut candidates: Vec<_> = candidates.into_iter().map(Some).collect();
    let mut kept: Vec<_> = centres.iter().filter_map(|&centre| candidates[centre].take()).collect();
    for (at, candidate) in candidates.into_iter().enumerate() {
        let Some(candidate) = candidate else { continue };
        let cluster = nearest[at].1;
        let is_heavier = masses[at] < masses[centres[cluster]] - TIE;
        if is_heavier {
            masses[centres[cluster]] = masses[at];
        }
        kept[cluster].absorb(candidate, is_heavier);
    }
    Some(kept)
}

/// The cost of the sum of a table's probabilities.
#[multiversion(targets("x86_64+avx2"))]
fn total(costs: &[Cost]) -> Cost {
    let (vectors, rest) = costs.as_chunks::<8>();
    let merge = |sums: [Cost; 8], costs: [Cost; 8]| {
        std::array::from_fn(|at| Sum::PLAIN.merge(sums[at], costs[at]))
    };
    let lanes = vectors.iter().copied().reduce(merge);
    Sum::PLAIN.of(lanes.into_iter().flatten().chain(rest.iter().copied()))
}

/// How much cheaper `table` is than `centre`, over the entries where it is.
#[multiversion(targets("x86_64+avx2"))]
fn distance(table: &[Cost], centre: &[Cost]) -> Cost {
    // Two infinities differ by NaN, which fails the comparison.
    let gap = |own: Cost, centre: Cost| {
        if centre - own > TIE { (centre - own).min(LARGEST_GAP) } else { 0.0 }
    };
    let ((own, own_rest), (centre, centre_rest)) =
        (table.as_chunks::<8>(), centre.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (own, centre) in own.iter().zip(centre) {
        lanes = std::array::from_fn(|at| lanes[at] + gap(own[at], centre[at]));
    }
    let rest = own_rest.iter().zip(centre_rest).map(|(&own, &centre)| gap(own, centre));
    lanes.into_iter().chain(rest).sum()
}
