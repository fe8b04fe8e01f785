//! Turning an ordering and a cutset into steps, and finding each message a place in memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use aogrid_model::VarId;

use super::scaled::Span;
use super::{Input, Narrowing, Part, Step, SumPlan};
use crate::kernel::ticks_for;
use crate::table::unite;
use crate::{Meter, Network, Table, table_size};

/// Up to this size, one more call of the kernel costs more than a larger table does.
const FUSED_ENTRIES: usize = 48;

/// For each variable, the number of its connected set of summed variables, and how many there are.
fn parts_of(network: &Network) -> (Vec<usize>, usize) {
    let (incidence, mut part_of) = (network.incidence(), vec![usize::MAX; network.variables()]);
    let (mut parts, mut stack) = (0, Vec::new());
    for first in (0..network.variables()).filter(|&var| network.summed[var]) {
        let is_new = part_of[first] == usize::MAX;
        stack.extend(is_new.then_some(first));
        while let Some(var) = stack.pop() {
            if network.summed[var] && part_of[var] == usize::MAX {
                part_of[var] = parts;
                stack.extend(incidence[var].iter().flat_map(|&id| &network.tables[id].scope));
            }
        }
        parts += usize::from(is_new);
    }
    (part_of, parts)
}

impl SumPlan {
    pub(super) fn compile(
        network: &Network,
        narrowing: &Narrowing,
        keeps_all: bool,
        meter: &mut Meter,
    ) -> Self {
        meter.spend(6 * network.pass_ticks());
        let (part_of, parts) = parts_of(network);
        let mut originals = narrowing.order();
        originals.sort_by_key(|&var| part_of[var]);
        let eliminated = originals.len();
        // The first to be cut is in most of the work, so it changes least often.
        originals.extend(narrowing.cutset.iter().rev());
        let summed = originals.len();
        originals.extend((0..network.variables()).filter(|&var| !network.summed[var]));

        let sums = |table: &&Table| table.scope.iter().any(|&var| network.summed[var]);
        let local = network.conditioned(&originals, network.tables.iter().filter(sums), &[]);
        let incidence = local.incidence();
        let Network { domains, unary, mut tables, .. } = local;
        for (var, costs) in unary.into_iter().enumerate().take(summed) {
            match incidence[var].first().map(|&id| &mut tables[id]) {
                Some(table) => table.add_along(table.stride(var, &domains), &costs),
                None => tables.push(Table { scope: vec![var], costs }),
            }
        }
        let parts = (0..parts).map(|_| Part::default()).collect();
        let minimised: Vec<_> =
            originals.iter().filter_map(|&var| narrowing.minimised.get(var).copied()).collect();
        let weights = || tables.iter().map(|table| Span::weights_of(&table.costs).ok()).collect();
        let (steps, weights) = (Vec::new(), minimised.is_empty().then(weights).flatten());
        let mut plan = Self {
            originals,
            domains,
            eliminated,
            minimised,
            tables,
            weights,
            steps,
            parts,
            part_of,
            entries: 0,
        };
        plan.make_steps(summed);
        plan.find_selectors(summed);
        plan.place_messages(keeps_all);
        plan
    }

    fn part_at(&mut self, var: VarId) -> &mut Part {
        &mut self.parts[self.part_of[self.originals[var]]]
    }

    fn make_steps(&mut self, summed: usize) {
        let mut buckets = vec![Vec::new(); self.eliminated];
        for id in 0..self.tables.len() {
            let scope = &self.tables[id].scope;
            let (first, free) = (scope[0], scope.partition_point(|&var| var < self.eliminated));
            let inputs =
                if free > 0 { &mut buckets[first] } else { &mut self.part_at(first).totals };
            inputs.push(Input::Table { id, free });
        }
        let is_incremental = self.tables.iter().any(|table| table.scope.last() >= Some(&summed));
        let mut union = Vec::new();
        for var in 0..self.eliminated {
            let (mut joint, mut inputs) = (vec![var], Vec::new());
            for &input in &buckets[var] {
                unite(&joint, self.scope_of(input), &mut union);
                joint.clone_from(&union);
            }
            let scope = joint[1..].to_vec();
            for input in std::mem::take(&mut buckets[var]) {
                let Input::Message(sender) = input else {
                    inputs.push(input);
                    continue;
                };
                let is_alike = self.minimised.get(sender) == self.minimised.get(var);
                let sender = &mut self.steps[sender];
                unite(&joint, &sender.joint, &mut union);
                let is_free = union.len() == sender.joint.len()
                    && !is_incremental
                    && self.minimised.is_empty();
                if is_alike && (is_free || table_size(&union, &self.domains) <= FUSED_ENTRIES) {
                    joint.clone_from(&union);
                    inputs.append(&mut sender.inputs);
                } else {
                    inputs.push(input);
                }
            }
            match scope.first() {
                Some(&next) => buckets[next].push(Input::Message(var)),
                None => self.part_at(var).totals.push(Input::Message(var)),
            }
            self.steps.push(Step {
                inputs,
                joint,
                scope,
                place: 0..0,
                receiver: None,
                layout: None,
            });
        }
        self.drop_fused_steps();
    }

    /// Until now there is a step per variable. Those that were fused have no inputs left.
    fn drop_fused_steps(&mut self) {
        let mut renamed = vec![0; self.steps.len()];
        for (var, mut step) in std::mem::take(&mut self.steps).into_iter().enumerate() {
            if step.inputs.is_empty() {
                continue;
            }
            let id = self.steps.len();
            renamed[var] = id;
            for input in &mut step.inputs {
                if let Input::Message(sender) = input {
                    *sender = renamed[*sender];
                    self.steps[*sender].receiver = Some(id);
                }
            }
            let steps = &mut self.part_at(var).steps;
            *steps = if steps.end == 0 { id } else { steps.start }..id + 1;
            self.steps.push(step);
        }
        for input in self.parts.iter_mut().flat_map(|part| &mut part.totals) {
            if let Input::Message(sender) = input {
                *sender = renamed[*sender];
            }
        }
    }

    pub(super) fn scope_of(&self, input: Input) -> &[VarId] {
        match input {
            Input::Table { id, free } => &self.tables[id].scope[..free],
            Input::Message(sender) => &self.steps[sender].scope,
        }
    }

    fn find_selectors(&mut self, summed: usize) {
        let selecting = |input: &Input| match *input {
            Input::Table { id, free } => &self.tables[id].scope[free..],
            Input::Message(_) => &[],
        };
        for part in &mut self.parts {
            let mut readers: HashMap<VarId, Vec<usize>> = HashMap::new();
            readers.extend(part.totals.iter().flat_map(selecting).map(|&var| (var, Vec::new())));
            for id in part.steps.clone() {
                for &var in self.steps[id].inputs.iter().flat_map(selecting) {
                    readers.entry(var).or_default().push(id);
                }
            }
            part.selectors = readers.into_iter().collect();
            part.selectors.sort_unstable();
            part.cutset = part.selectors.partition_point(|&(var, _)| var < summed);
        }
    }

    /// A message that is redone whenever its receiver is need not outlive it. Such messages share
    /// the start of the buffer, and the others follow.
    fn place_messages(&mut self, keeps_all: bool) {
        let mut selected_by = vec![0u64; self.steps.len()];
        let (mut passing, mut kept) = (Arena::default(), Vec::new());
        for part in &mut self.parts {
            for (place, (_, readers)) in part.selectors.iter().enumerate().take(64) {
                readers.iter().for_each(|&id| selected_by[id] |= 1 << place);
            }
            for id in part.steps.clone() {
                let receiver = self.steps[id].receiver.unwrap_or(id);
                selected_by[receiver] |= selected_by[id];
            }
            let keeps_all = keeps_all || part.selectors.len() > 64;
            let is_passing = |id: usize, step: &Step| {
                !keeps_all && step.receiver.is_some_and(|to| selected_by[to] == selected_by[id])
            };
            let states_from = |first: usize| -> f64 {
                let slower = part.selectors[..part.cutset].iter().skip(first);
                slower.map(|&(var, _)| self.domains[var] as f64).product()
            };
            let mut ticks =
                states_from(0) * (20 + 2 * part.selectors.len() + part.steps.len()) as f64;
            for id in part.steps.clone() {
                let step = &self.steps[id];
                let len = table_size(&step.scope, &self.domains);
                let entries = table_size(&step.joint, &self.domains) as f64;
                let first = if keeps_all { 0 } else { selected_by[id].trailing_zeros() as usize };
                ticks += states_from(first) * ticks_for(entries, step.inputs.len());
                let place = if is_passing(id, step) {
                    passing.take(len)
                } else {
                    kept.push(id);
                    0..len
                };
                for &input in &step.inputs {
                    if let Input::Message(sender) = input
                        && is_passing(sender, &self.steps[sender])
                    {
                        passing.give_back(&self.steps[sender].place);
                    }
                }
                self.steps[id].place = place;
                self.steps[id].layout = (!part.selectors.is_empty()).then(OnceLock::new);
            }
            part.ticks = ticks;
        }
        self.entries = passing.len;
        for id in kept {
            let len = self.steps[id].place.len();
            self.steps[id].place = self.entries..self.entries + len;
            self.entries += len;
        }
    }
}

/// First-fit placement. Few messages are alive at once.
#[derive(Default)]
struct Arena {
    /// In order.
    taken: Vec<Range<usize>>,
    len: usize,
}

impl Arena {
    fn take(&mut self, len: usize) -> Range<usize> {
        let (mut at, mut start) = (0, 0);
        while let Some(next) = self.taken.get(at).filter(|next| next.start < start + len) {
            (at, start) = (at + 1, next.end);
        }
        self.taken.insert(at, start..start + len);
        self.len = self.len.max(start + len);
        start..start + len
    }

    fn give_back(&mut self, place: &Range<usize>) {
        self.taken.retain(|taken| taken != place);
    }
}
