//! Message passing over the mini-buckets.
//!
//! The forward pass matches moments and eliminates. The backward pass hands each mini-bucket's
//! beliefs down to those that sent to it, so that the next forward pass matches on what the whole
//! join graph knows. Both only shift costs, so the bound never falls: this is JGLP in the schedule
//! of TRW-S. A backward message takes the place of the forward one, and needs no memory of its own.
//!
//! Under a summed variable, beliefs are power sums, and each mini-bucket's share is its weight.
//! That is WMB-JG. Its steps are not sure to gain, but any shifts and weights give a valid bound.

use aogrid_model::{Cost, VarId};

use super::matching::Matching;
use super::weights::{PROBE, reweigh};
use super::{Partition, Places, Source};
use crate::kernel::{Kernel, Sum};
use crate::table::lesser;
use crate::{Meter, Network, Table, Ticks, View, least, table_size};

/// A sum is fitted to the maximised variables' assignments as if they were drawn at this
/// temperature: to those near the best, since search needs a good bound there too.
const TEMPERATURE: Cost = 0.1;
/// States that are this many nats unlikely hardly move the bound. They get back only an equal
/// share, as under a maximum, since a larger one would grow from pass to pass.
const TAIL_FROM: Cost = 4.0;
/// Whole steps overshoot where a sender weighs more than its receiver.
const SUM_STEP: f64 = 0.5;

pub struct Passes<'a, 'k, 'm> {
    tables: Tables<'a>,
    /// Whether a split bucket lies at or below each mini-bucket, so that beliefs matter to it.
    inexact: Vec<bool>,
    /// Those of a summed variable add up to one. The others are zero.
    pub weights: Vec<f64>,
    keep_shifts: bool,
    kernel: &'a mut Kernel<'k>,
    meter: &'a mut Meter<'m>,
}

struct Tables<'a> {
    network: &'a Network,
    partition: &'a Partition,
    places: &'a Places,
    /// What matching has moved into each mini-bucket. Those of one bucket sum to zero.
    shifts: Vec<Vec<Table>>,
}

impl Tables<'_> {
    fn view<'v>(&'v self, source: Source, costs: &'v [Cost]) -> View<'v> {
        View {
            scope: self.partition.scope(self.network, source),
            costs: &costs[self.places.of(source)],
        }
    }

    /// The tables that add up to a mini-bucket, with or without its backward message.
    fn parts<'v>(&'v self, id: usize, costs: &'v [Cost], backward: bool) -> Vec<View<'v>> {
        let mini = &self.partition.minis[id];
        let own = (backward && mini.scope.len() > 1).then_some(Source::Message(id));
        let sources = mini.inputs.iter().copied().chain(own);
        sources
            .map(|source| self.view(source, costs))
            .chain(self.shifts[id].iter().map(Table::view))
            .collect()
    }
}

impl<'a, 'k, 'm> Passes<'a, 'k, 'm> {
    pub fn new(
        network: &'a Network,
        partition: &'a Partition,
        places: &'a Places,
        keep_shifts: bool,
        kernel: &'a mut Kernel<'k>,
        meter: &'a mut Meter<'m>,
    ) -> Self {
        let mut inexact = Vec::with_capacity(partition.minis.len());
        for mini in &partition.minis {
            let from_inexact =
                |source: &Source| matches!(*source, Source::Message(id) if inexact[id]);
            inexact.push(
                partition.bucket(mini.scope[0]).len() > 1 || mini.inputs.iter().any(from_inexact),
            );
        }
        let tables = Tables { network, partition, places, shifts: vec![Vec::new(); inexact.len()] };
        let weight = |var| f64::from(network.summed[var]) / partition.bucket(var).len() as f64;
        let weights = partition.minis.iter().map(|mini| weight(mini.scope[0])).collect();
        Self { tables, inexact, weights, keep_shifts, kernel, meter }
    }

    /// Returns the bound, or `None` if stopped.
    pub fn forward(&mut self, costs: &mut [Cost], after_backward: bool) -> Option<Cost> {
        let Tables { network, partition, places, .. } = self.tables;
        let mut bound = network.constant;
        for var in 0..network.variables() {
            let bucket = partition.bucket(var);
            for matching in &partition.matchings[var] {
                self.match_moments(bucket.start, matching, costs, after_backward);
            }
            for id in bucket {
                let place = places.of(Source::Message(id));
                let (earlier, later) = costs.split_at_mut(place.start);
                let (scope, message) = (&partition.minis[id].scope[1..], &mut later[..place.len()]);
                if !after_backward || self.inexact[id] {
                    let parts = self.tables.parts(id, earlier, false);
                    self.meter.spend(self.kernel.eliminate_weighted(
                        self.weights[id],
                        &network.domains,
                        &parts,
                        scope,
                        message,
                    ));
                }
                if scope.is_empty() {
                    bound += message[0];
                }
                if !self.keep_shifts {
                    self.tables.shifts[id].clear();
                }
            }
            if self.meter.stopped() {
                return None;
            }
        }
        Some(bound)
    }

    fn belief(&mut self, id: usize, scope: &[VarId], costs: &[Cost], backward: bool) -> Vec<Cost> {
        let domains = &self.tables.network.domains;
        let mut belief = vec![0.0; table_size(scope, domains)];
        let parts = self.tables.parts(id, costs, backward);
        let weight = self.weights[id];
        self.meter.spend(self.kernel.eliminate_weighted(
            weight,
            domains,
            &parts,
            scope,
            &mut belief,
        ));
        self.meter.spend(belief.len() as Ticks);
        belief
    }

    /// The entropy of a mini-bucket's variable given the others, which is how fast the bound falls
    /// as its weight rises. `belief` is a marginal of the mini-bucket.
    fn entropy(&mut self, id: usize, belief: &[Cost], costs: &[Cost]) -> f64 {
        let (domains, weight) = (&self.tables.network.domains, self.weights[id]);
        let back = self.tables.view(Source::Message(id), costs);
        let (mut message, mut totals) = (vec![0.0; back.costs.len()], [0.0]);
        let (parts, heavier) = (self.tables.parts(id, costs, false), weight * (1.0 + PROBE));
        let mut eliminate = |weight, inputs: &[View], scope: &[VarId], out: &mut [Cost]| {
            self.meter.spend(self.kernel.eliminate_weighted(weight, domains, inputs, scope, out));
        };
        eliminate(heavier, &parts, back.scope, &mut message);
        let inputs = [View { scope: back.scope, costs: &message }, back];
        eliminate(weight, &inputs[..1 + usize::from(!back.scope.is_empty())], &[], &mut totals);
        (Sum::weighted(weight).of(belief.iter().copied()) - totals[0]) / (heavier - weight)
    }

    /// Shifts costs until these mini-buckets agree on the variables that they share.
    /// If they are a whole summed bucket, and have heard back, it first moves their weights.
    fn match_moments(&mut self, first: usize, matching: &Matching, costs: &[Cost], backward: bool) {
        let Matching { minis, scope } = matching;
        let beliefs: Vec<_> =
            minis.iter().map(|place| self.belief(first + place, scope, costs, backward)).collect();
        let bucket = self.tables.partition.bucket(scope[0]);
        if backward && self.weights[first] > 0.0 && minis.len() == bucket.len() {
            let entropy = |(id, belief): (usize, &Vec<Cost>)| self.entropy(id, belief, costs);
            let entropies: Vec<_> = bucket.clone().zip(&beliefs).map(entropy).collect();
            reweigh(&mut self.weights[bucket], &entropies);
        }
        let mut sum = vec![0.0; beliefs[0].len()];
        for belief in &beliefs {
            sum.iter_mut().zip(belief).for_each(|(sum, cost)| *sum += cost);
        }
        let weight: f64 = minis.iter().map(|place| self.weights[first + place]).sum();
        for (place, mut shift) in minis.iter().zip(beliefs) {
            let share = match self.weights[first + place] {
                0.0 => 1.0 / minis.len() as f64,
                own => own / weight,
            };
            let step = if weight > 0.0 { SUM_STEP } else { 1.0 };
            for (cost, &sum) in shift.iter_mut().zip(&sum) {
                *cost = if sum == Cost::INFINITY { sum } else { step * (share * sum - *cost) };
            }
            let shifts = &mut self.tables.shifts[first + place];
            match shifts.iter_mut().find(|earlier| earlier.scope == *scope) {
                Some(earlier) => {
                    earlier.costs.iter_mut().zip(shift).for_each(|(cost, more)| *cost += more)
                }
                None => shifts.push(Table { scope: scope.clone(), costs: shift }),
            }
        }
    }

    /// Replaces each inexact message by what its sender gets back: an equal share of the
    /// receiver's belief, less the message itself. `None` if stopped.
    pub fn backward(&mut self, costs: &mut [Cost]) -> Option<()> {
        let Tables { partition, places, .. } = self.tables;
        for (id, mini) in partition.minis.iter().enumerate().rev() {
            let senders = mini.inputs.iter().filter_map(|source| match *source {
                Source::Message(sender) if self.inexact[sender] => Some(sender),
                _ => None,
            });
            let senders: Vec<_> = senders.collect();
            let belief_for =
                |&sender: &usize| self.belief(id, &partition.minis[sender].scope[1..], costs, true);
            let beliefs: Vec<_> = senders.iter().map(belief_for).collect();
            let equal = 1.0 / senders.len() as Cost;
            for (sender, belief) in senders.into_iter().zip(beliefs) {
                let (own, theirs) = (self.weights[sender], self.weights[id]);
                let ratio = if theirs > 0.0 { own / theirs } else { equal * own / TEMPERATURE };
                let ratio = if own > 0.0 { ratio } else { equal };
                let (floor, tail) = (least(&belief), TAIL_FROM * own);
                let message = &mut costs[places.of(Source::Message(sender))];
                for (cost, belief) in message.iter_mut().zip(belief) {
                    let returned =
                        lesser(ratio * (belief - floor), tail + equal * (belief - floor));
                    *cost = if belief == Cost::INFINITY { belief } else { returned - *cost };
                }
            }
            if self.meter.stopped() {
                return None;
            }
        }
        Some(())
    }
}
