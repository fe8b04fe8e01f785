//! The messages of a join tree under a stack of decisions.
//!
//! A decision only marks the messages that it changes, and they are made when they are next read.
//! One that has a fixed variable in its scope is unchanged: its readers take a slice of it. The
//! inputs of a current message are always current, so marking stops at the first stale one.

use aogrid_inference::kernel::{Kernel, Minimise};
use aogrid_inference::{Meter, Table, View, table_size};
use aogrid_model::{Cost, State, VarId};

use super::slicing::{Eliminator, Slicer, at_least};
use super::tree::JoinTree;
use crate::open_sets::Decision;

#[derive(Clone, Copy)]
enum Message {
    Stale,
    /// As the tree has it.
    Built,
    /// Where it starts in the stacks of scopes and costs, and how many variables it has.
    Made {
        scope: usize,
        variables: usize,
        costs: usize,
    },
}

enum Change {
    Message(usize, Message),
    Deleted(VarId, State),
}

/// The heights of the stacks before a decision.
struct Level {
    decision: Decision,
    trail: usize,
    scopes: usize,
    costs: usize,
}

pub struct Messages<'a> {
    tree: &'a JoinTree,
    messages: Vec<Message>,
    scopes: Vec<VarId>,
    costs: Vec<Cost>,
    trail: Vec<Change>,
    levels: Vec<Level>,
    /// For each maximised variable, a table that is infinite at its deleted states.
    masks: Vec<Table>,
    /// How many states each variable has left.
    left: Vec<usize>,
    pub fixed: Vec<Option<State>>,
    pending: Vec<usize>,
    out: Vec<Cost>,
    slicer: Slicer,
    eliminator: Eliminator<'a>,
    kernel: Kernel<'static>,
}

impl<'a> Messages<'a> {
    pub fn new(tree: &'a JoinTree) -> Self {
        let mut messages = vec![Message::Built; tree.upward.len()];
        messages.resize(tree.links.len(), Message::Stale);
        let domains = tree.domains.iter().enumerate();
        let mask = |(var, &domain)| Table { scope: vec![var], costs: vec![0.0; domain] };
        Self {
            tree,
            messages,
            scopes: Vec::new(),
            costs: Vec::new(),
            trail: Vec::new(),
            levels: Vec::new(),
            masks: domains.map(mask).collect(),
            left: tree.domains.clone(),
            fixed: tree.domains.iter().map(|&domain| (domain == 1).then_some(0)).collect(),
            pending: Vec::new(),
            out: Vec::new(),
            slicer: Slicer::default(),
            eliminator: Eliminator::new(&tree.domains, tree.summed),
            kernel: Kernel::default(),
        }
    }

    pub fn has_state(&self, var: VarId, state: usize) -> bool {
        self.masks[var].costs[state] == 0.0
    }

    /// Makes these the decisions, and keeps what was made under those that stay.
    pub fn follow(&mut self, decisions: &[Decision]) {
        let pairs = self.levels.iter().zip(decisions);
        let mut kept = pairs.take_while(|(level, made)| level.decision == **made).count();
        self.undo_to(kept);
        // With too many old messages kept, all are given up, and made again as they are read.
        let undecided = self.levels.first().map_or(self.costs.len(), |level| level.costs);
        if self.costs.len() - undecided > self.tree.trail_entries {
            kept = 0;
            self.undo_to(0);
        }
        decisions[kept..].iter().for_each(|&decision| self.decide(decision));
    }

    fn undo_to(&mut self, depth: usize) {
        let Some(&Level { trail, scopes, costs, .. }) = self.levels.get(depth) else { return };
        for change in self.trail.drain(trail..).rev() {
            match change {
                Change::Message(id, before) => self.messages[id] = before,
                Change::Deleted(var, state) => {
                    self.masks[var].costs[state as usize] = 0.0;
                    self.left[var] += 1;
                    self.fixed[var] = None;
                }
            }
        }
        self.levels.truncate(depth);
        self.scopes.truncate(scopes);
        self.costs.truncate(costs);
    }

    /// The decision leaves its variable a state.
    fn decide(&mut self, decision: Decision) {
        let (trail, scopes, costs) = (self.trail.len(), self.scopes.len(), self.costs.len());
        self.levels.push(Level { decision, trail, scopes, costs });
        let (tree, var) = (self.tree, self.tree.renamed[decision.var as usize]);
        for state in 0..tree.domains[var] {
            if (state == decision.state as usize) != decision.keep && self.has_state(var, state) {
                self.masks[var].costs[state] = Cost::INFINITY;
                self.left[var] -= 1;
                self.trail.push(Change::Deleted(var, state as State));
            }
        }
        if self.left[var] == 1 {
            let last = (0..tree.domains[var]).find(|&state| self.has_state(var, state));
            self.fixed[var] = last.map(|state| state as State);
            self.pending.extend(&tree.eliminators[var]);
        } else {
            self.pending.extend(&tree.clusters[tree.tops[var]].links);
        }
        while let Some(id) = self.pending.pop() {
            if !matches!(self.messages[id], Message::Stale) {
                self.set(id, Message::Stale);
                self.pending.extend(&tree.links[id].readers);
            }
        }
    }

    fn set(&mut self, id: usize, message: Message) {
        self.trail.push(Change::Message(id, std::mem::replace(&mut self.messages[id], message)));
    }

    /// Brings a link up to date. `None` if the meter is stopped.
    fn update(&mut self, id: usize, meter: &mut Meter) -> Option<()> {
        let is_stale = |message| matches!(message, Message::Stale);
        self.pending.extend(is_stale(self.messages[id]).then_some(id));
        while let Some(&id) = self.pending.last() {
            if meter.stopped() {
                self.pending.clear();
                return None;
            }
            match self.tree.links[id].inputs.iter().find(|&&id| is_stale(self.messages[id])) {
                Some(&input) => self.pending.push(input),
                None => {
                    self.pending.pop();
                    self.make(id, meter);
                }
            }
        }
        Some(())
    }

    fn make(&mut self, id: usize, meter: &mut Meter) {
        let (tree, scope) = (self.tree, self.scopes.len());
        let (link, cluster) = (&tree.links[id], &tree.clusters[tree.links[id].cluster]);
        self.scopes.extend(link.scope.iter().filter(|&&var| self.fixed[var].is_none()));
        let keep = &self.scopes[scope..];
        let is_masked = |var: &&VarId| (2..tree.domains[**var]).contains(&self.left[**var]);
        let masks = cluster.own.iter().filter(is_masked).map(|&var| &self.masks[var]);
        let received = link
            .inputs
            .iter()
            .map(|&id| view(tree, id, self.messages[id], &self.scopes, &self.costs));
        let mut inputs: Vec<_> =
            cluster.tables.iter().chain(masks).map(Table::view).chain(received).collect();
        let out = at_least(&mut self.out, table_size(keep, &tree.domains));
        meter.spend(self.slicer.slice(&mut inputs, &tree.domains, &self.fixed));
        meter.spend(self.eliminator.eliminate(&mut self.kernel, &inputs, keep, out));
        meter.spend(100 + out.len() as u64 / 2);
        let made = Message::Made { scope, variables: keep.len(), costs: self.costs.len() };
        self.costs.extend_from_slice(out);
        self.set(id, made);
    }

    /// Bounds the cost under each state of each free variable that is the cluster's own, and
    /// appends those bounds. Returns the least. `None` if the meter is stopped.
    pub fn marginals(
        &mut self,
        cluster: usize,
        marginals: &mut Vec<Cost>,
        meter: &mut Meter,
    ) -> Option<Cost> {
        let (tree, id) = (self.tree, self.tree.belief(cluster));
        self.update(id, meter)?;
        let mut belief = [view(tree, id, self.messages[id], &self.scopes, &self.costs)];
        meter.spend(self.slicer.slice(&mut belief, &tree.domains, &self.fixed));
        let first = marginals.len();
        project(belief[0], &tree.domains, &mut self.kernel, marginals, meter);
        Some(aogrid_inference::least(&marginals[first..]))
    }
}

fn view<'v>(
    tree: &'v JoinTree,
    id: usize,
    message: Message,
    scopes: &'v [VarId],
    stack: &'v [Cost],
) -> View<'v> {
    match message {
        Message::Built => View { scope: &tree.links[id].scope, costs: &tree.upward[id] },
        Message::Made { scope, variables, costs } => {
            let scope = &scopes[scope..][..variables];
            View { scope, costs: &stack[costs..][..table_size(scope, &tree.domains)] }
        }
        Message::Stale => unreachable!("a message is updated before it is read"),
    }
}

/// Appends the least cost for each state of each variable. Halving the scope takes two passes over
/// the table, however many variables it has.
fn project(
    table: View,
    domains: &[usize],
    kernel: &mut Kernel,
    out: &mut Vec<Cost>,
    meter: &mut Meter,
) {
    if table.scope.len() <= 1 {
        return out.extend_from_slice(table.costs);
    }
    for scope in <[_; 2]>::from(table.scope.split_at(table.scope.len() / 2)) {
        let mut costs = vec![0.0; table_size(scope, domains)];
        meter.spend(kernel.eliminate(Minimise, domains, &[table], scope, &mut costs));
        project(View { scope, costs: &costs }, domains, kernel, out, meter);
    }
}
