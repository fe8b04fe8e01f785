//! Tables that are given as a default and some exceptions, of which a clause is the simplest.
//!
//! One that would be large as a dense table gets auxiliary variables instead. The real variables
//! determine these, so every count and every sum stays as it was.

use crate::model::allowed_if;
use crate::room::Room;
use crate::validate::{MAX_TABLE, joint_states};
use crate::{Cost, Factor, Model, State, VarId};

/// A dense table may be this many times larger than the other forms, since it is solved faster.
const DENSE_BONUS: usize = 4;
/// Up to this size, a table over two variables is always dense.
const DENSE_PAIR_ENTRIES: usize = 1 << 16;

/// Two of the exceptions differ only in their costs.
const CONTRADICTION: &str = "lists the same states twice, with different values";

#[derive(Default)]
pub(super) struct Sparse {
    /// Distinct variables of the model.
    pub scope: Vec<VarId>,
    /// With it, each exception has a row of costs, one for each state of this further variable.
    pub child: Option<VarId>,
    pub default: Vec<Cost>,
    /// The states of each exception, one after another,
    pub states: Vec<State>,
    /// and their costs.
    pub costs: Vec<Cost>,
}

/// A state of an auxiliary variable: the variables agree with an exception up to `depth`, and there
/// take none of the states that exceptions go on with.
struct Departure {
    exception: usize,
    depth: usize,
    taken: Vec<State>,
}

impl Sparse {
    pub fn len(&self) -> usize {
        self.costs.len() / self.default.len()
    }

    fn tuple(&self, exception: usize) -> &[State] {
        &self.states[exception * self.scope.len()..][..self.scope.len()]
    }

    fn row(&self, exception: usize) -> &[Cost] {
        &self.costs[exception * self.default.len()..][..self.default.len()]
    }

    /// An error continues a sentence that names the table.
    pub fn add_to(&self, model: &mut Model, room: &mut Room) -> Result<(), String> {
        let (count, arity) = (self.len(), self.scope.len());
        let states: usize = self.scope.iter().map(|&var| model.domains[var]).sum();
        let departures = if self.forbids_others() { count } else { count * (arity + 1) };
        let star = departures.max(1).saturating_mul(states + self.default.len());
        let chain = (count + 1).saturating_mul(count + 1).saturating_mul(states);
        let dense = joint_states(&self.scope, &model.domains).saturating_mul(self.default.len());
        let least = if arity <= 2 { DENSE_PAIR_ENTRIES } else { 0 };
        let too_large = |cause| format!("is too large: {cause}");
        if dense <= star.min(chain).saturating_mul(DENSE_BONUS).clamp(least, MAX_TABLE) {
            room.claim_table(arity + 1, dense).map_err(too_large)?;
            return self.add_dense(model, dense);
        } else if star.min(chain) > MAX_TABLE {
            return Err(format!("needs tables of more than {MAX_TABLE} entries"));
        }
        let sorted = self.sorted()?;
        let builder = &mut Builder { model, room };
        if chain < star {
            self.add_chain(&sorted, builder)
        } else {
            self.add_star(&sorted, builder)
        }
        .map_err(too_large)
    }

    fn forbids_others(&self) -> bool {
        self.default.iter().all(|cost| cost.is_infinite()) && self.len() > 0
    }

    fn add_dense(&self, model: &mut Model, entries: usize) -> Result<(), String> {
        let width = self.default.len();
        let mut costs = vec![Cost::NAN; entries];
        for exception in 0..self.len() {
            let place =
                |index, (&var, &state)| index * model.domains[var as VarId] + state as usize;
            let start = self.scope.iter().zip(self.tuple(exception)).fold(0, place) * width;
            let row = &mut costs[start..][..width];
            if !row[0].is_nan() && row != self.row(exception) {
                return Err(CONTRADICTION.into());
            }
            row.copy_from_slice(self.row(exception));
        }
        for row in costs.chunks_exact_mut(width).filter(|row| row[0].is_nan()) {
            if self.default[0].is_nan() {
                return Err("has no row for some states of the parents, and no default".into());
            }
            row.copy_from_slice(&self.default);
        }
        let scope = self.scope.iter().copied().chain(self.child).collect();
        model.factors.push(Factor { scope, costs });
        Ok(())
    }

    /// The distinct exceptions, in the order of their states.
    fn sorted(&self) -> Result<Vec<usize>, String> {
        let mut sorted: Vec<_> = (0..self.len()).collect();
        sorted.sort_by_key(|&exception| self.tuple(exception));
        let contradict =
            |&[a, b]: &[usize; 2]| self.tuple(a) == self.tuple(b) && self.row(a) != self.row(b);
        if sorted.array_windows().any(contradict) {
            return Err(CONTRADICTION.into());
        }
        sorted.dedup_by_key(|&mut exception| self.tuple(exception));
        Ok(sorted)
    }

    /// Splits each group of exceptions by their states at this depth.
    fn refine<'a>(&self, groups: &[&'a [usize]], depth: usize) -> Vec<(usize, &'a [usize])> {
        let agree = |&a: &usize, &b: &usize| self.tuple(a)[depth] == self.tuple(b)[depth];
        let parts = |(place, group): (usize, &&'a [usize])| {
            group.chunk_by(agree).map(move |part| (place, part))
        };
        groups.iter().enumerate().flat_map(parts).collect()
    }

    /// After each variable, an auxiliary one says which exceptions still agree, or last that none does.
    fn add_chain(&self, sorted: &[usize], builder: &mut Builder) -> Result<(), String> {
        let (mut groups, mut previous) = (vec![sorted], None);
        for (depth, &var) in self.scope.iter().enumerate() {
            let parts = self.refine(&groups, depth);
            let link = builder.room.add_variable(builder.model, parts.len() + 1)?;
            let key =
                |&(group, part): &(usize, &[usize])| (group, self.tuple(part[0])[depth] as usize);
            builder.tabulate(previous.into_iter().chain([var, link]).collect(), |states| {
                let (&next, given) = states.split_last().expect("the link is in the scope");
                let given =
                    if let [group, state] = *given { (group, state) } else { (0, given[0]) };
                allowed_if(next == parts.binary_search_by_key(&given, key).unwrap_or(parts.len()))
            })?;
            (groups, previous) = (parts.into_iter().map(|(_, part)| part).collect(), Some(link));
        }
        self.add_costs(previous.expect("a large table has variables"), sorted, builder)
    }

    /// One auxiliary variable says which exception holds, or else where the states depart from all.
    fn add_star(&self, sorted: &[usize], builder: &mut Builder) -> Result<(), String> {
        let whole =
            |&exception: &usize| Departure { exception, depth: usize::MAX, taken: Vec::new() };
        let mut departures: Vec<_> = sorted.iter().map(whole).collect();
        let mut groups = vec![sorted];
        for depth in (0..self.scope.len()).filter(|_| !self.forbids_others()) {
            let parts = self.refine(&groups, depth);
            for siblings in parts.chunk_by(|a, b| a.0 == b.0) {
                let taken = siblings.iter().map(|(_, part)| self.tuple(part[0])[depth]).collect();
                departures.push(Departure { exception: siblings[0].1[0], depth, taken });
            }
            groups = parts.into_iter().map(|(_, part)| part).collect();
        }
        let hub = builder.room.add_variable(builder.model, departures.len().max(1))?;
        for (place, &var) in self.scope.iter().enumerate().filter(|_| !sorted.is_empty()) {
            builder.tabulate(vec![var, hub], |states| {
                let (state, Departure { exception, depth, taken }) =
                    (states[0] as State, &departures[states[1]]);
                allowed_if(match place.cmp(depth) {
                    std::cmp::Ordering::Less => state == self.tuple(*exception)[place],
                    std::cmp::Ordering::Equal => taken.binary_search(&state).is_err(),
                    std::cmp::Ordering::Greater => true,
                })
            })?;
        }
        self.add_costs(hub, sorted, builder)
    }

    /// The first states of `selector` stand for the exceptions, and the others for the default.
    fn add_costs(
        &self,
        selector: VarId,
        sorted: &[usize],
        builder: &mut Builder,
    ) -> Result<(), String> {
        builder.tabulate([selector].into_iter().chain(self.child).collect(), |states| {
            let row =
                sorted.get(states[0]).map_or(&self.default[..], |&exception| self.row(exception));
            row[states.get(1).copied().unwrap_or(0)]
        })
    }
}

struct Builder<'a> {
    model: &'a mut Model,
    room: &'a mut Room,
}

impl Builder<'_> {
    fn tabulate(
        &mut self,
        scope: Vec<VarId>,
        cost: impl FnMut(&[usize]) -> Cost,
    ) -> Result<(), String> {
        self.room.claim_table(scope.len(), joint_states(&scope, &self.model.domains))?;
        self.model.factors.push(Factor::tabulate(scope, &self.model.domains, cost));
        Ok(())
    }
}
