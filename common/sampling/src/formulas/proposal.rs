//! The distribution that formulas and variables are drawn from, read off IJGP's messages.
//!
//! They are drawn against the elimination order, each in proportion to the product of all that its
//! bucket gets. Dividing by the messages that the bucket sends gives a *forecast* of the sample's
//! weight, by which rejection control judges an unfinished sample.

use aogrid_inference::minibucket::Source;
use aogrid_inference::{Meter, Ticks, least};
use aogrid_model::{Cost, State, VarId};

use crate::ijgp::graph::JoinGraph;

/// How many of a sample's draws the floor may change, on average.
const FLOORED_DRAWS: f64 = 0.5;
const HIGHEST_FLOOR: f64 = 0.05;

/// IJGP is often too sure of itself, and a state that is never drawn makes the variance huge.
#[derive(Clone, Copy)]
pub struct Softening {
    sharpness: f64,
    /// No possible state is less likely than this, relative to the likeliest.
    epsilon: f64,
}

impl Softening {
    pub fn new(sharpness: f64, draws: usize) -> Self {
        Self { sharpness, epsilon: (FLOORED_DRAWS / draws as f64).min(HIGHEST_FLOOR) }
    }
}

/// The costs of a bucket's states in one table.
struct Row {
    source: Source,
    /// The other variables, with their strides.
    axes: Vec<(u32, u32)>,
    /// For a message, the variable whose bucket sent it.
    sender: Option<VarId>,
}

pub struct Proposal {
    graph: JoinGraph,
    /// For each variable.
    rows: Vec<Vec<Row>>,
}

/// A sample in the making.
pub struct Partial<'a> {
    pub states: Vec<State>,
    /// For each variable, the cost that its bucket's messages have added to the forecast.
    promised: Vec<Cost>,
    /// The cost of the weight so far, with the messages standing in for what is still to come.
    pub forecast: Cost,
    /// The logarithm of the probability of having got here.
    pub ln_probability: f64,
    /// For each state of the variable being drawn.
    pub costs: Vec<Cost>,
    chances: Vec<f64>,
    messages: Vec<(VarId, &'a [Cost])>,
}

impl Partial<'_> {
    pub fn new(variables: usize) -> Self {
        Self {
            states: vec![0; variables],
            promised: vec![0.0; variables],
            forecast: 0.0,
            ln_probability: 0.0,
            costs: Vec::new(),
            chances: Vec::new(),
            messages: Vec::new(),
        }
    }

    pub fn restart(&mut self) {
        self.promised.fill(0.0);
        (self.forecast, self.ln_probability) = (0.0, 0.0);
    }

    /// Makes up for something that happened with this probability.
    pub fn reweigh(&mut self, ln_probability: f64) {
        self.forecast += ln_probability;
        self.ln_probability += ln_probability;
    }

    /// Draws a state by the costs, given a number from 0 to 1. `None` if all are infinite.
    ///
    /// The chances are divided by the total of the *possible* states. With the dead ends ruled out
    /// first, that is the backtrack-free distribution, which the weight must be taken against.
    pub fn draw(&mut self, var: VarId, uniform: f64, softening: Softening) -> Option<State> {
        let floor = least(&self.costs);
        let chance = |&cost: &Cost| match cost {
            Cost::INFINITY => 0.0,
            _ if cost == floor => 1.0,
            _ => ((floor - cost) * softening.sharpness).exp().max(softening.epsilon),
        };
        self.chances.clear();
        self.chances.extend(self.costs.iter().map(chance));
        let total: f64 = self.chances.iter().sum();
        let (last, mut left) =
            (self.chances.iter().rposition(|&chance| chance > 0.0)?, uniform * total);
        let is_reached = |chance: &f64| {
            left -= chance;
            left < 0.0
        };
        let state = self.chances.iter().position(is_reached).unwrap_or(last);
        self.reweigh((self.chances[state] / total).ln());
        self.forecast += self.costs[state] - self.promised[var];
        self.messages.iter().for_each(|&(sender, row)| self.promised[sender] += row[state]);
        self.states[var] = state as State;
        Some(state as State)
    }
}

impl Proposal {
    pub fn new(graph: JoinGraph) -> Self {
        let JoinGraph { network, partition, .. } = &graph;
        let row = |&source: &Source| {
            let strides = partition.scope(network, source).iter().scan(1, |next, &var| {
                let stride = *next;
                *next *= network.domains[var];
                Some((var as u32, stride as u32))
            });
            let sender = match source {
                Source::Message(sender) => Some(partition.minis[sender].scope[0]),
                Source::Unary(_) | Source::Table(_) => None,
            };
            Row { source, axes: strides.skip(1).collect(), sender }
        };
        let bucket = |var| {
            let minis = &partition.minis[partition.bucket(var)];
            minis.iter().flat_map(|mini| &mini.inputs).map(row).collect()
        };
        Self { rows: (0..network.variables()).map(bucket).collect(), graph }
    }

    /// Finds the costs of a variable's states. Its ancestors must have been drawn.
    pub fn weigh<'a>(&'a self, var: VarId, partial: &mut Partial<'a>, meter: &mut Meter) {
        let domain = self.graph.network.domains[var];
        partial.costs.clear();
        partial.costs.resize(domain, 0.0);
        partial.messages.clear();
        let mut ticks = 30 + 6 * domain;
        for Row { source, axes, sender } in &self.rows[var] {
            let offset = |&(var, stride): &(u32, u32)| partial.states[var as usize] * stride;
            let start = axes.iter().map(offset).sum::<u32>() as usize;
            let row = &self.graph.view(*source).costs[start..][..domain];
            partial.costs.iter_mut().zip(row).for_each(|(total, cost)| *total += cost);
            partial.messages.extend(sender.map(|sender| (sender, row)));
            ticks += 7 + axes.len() + domain / 2;
        }
        meter.spend(ticks as Ticks);
    }
}
