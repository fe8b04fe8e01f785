//! Anytime factor set elimination (AFSE; Mauá and de Campos, 2012).
//!
//! It eliminates in an unconstrained order. A maximised variable is not maximised out: each of its
//! states gives a table of its own, so a message is a set of tables. Sets are cut down to a given
//! size by clustering. Each *member* that is kept is the true message of one assignment of the
//! variables eliminated so far. The true message of any other assignment costs at least as much,
//! entry by entry, as some *envelope*.

mod cluster;

use aogrid_inference::kernel::{Kernel, Minimise, Sum};
use aogrid_inference::ordering::{self, Graph};
use aogrid_inference::{Meter, Network, TIE, Table, Ticks, View, table_size};
use aogrid_model::{Cost, State, VarId};
use fastrand::Rng;

use cluster::Element;

/// The kernel indexes a table with 32 bits.
const LARGEST_TABLE: usize = 1 << 31;

/// What one pass has found.
pub struct Outcome {
    /// No assignment costs less.
    pub lower: Cost,
    /// The best member's assignment, with state 0 for the summed variables, and its exact cost.
    /// `None` if every member is impossible.
    pub best: Option<(Vec<State>, Cost)>,
    /// Whether that is the optimum, or there is proved to be none.
    pub is_exact: bool,
}

/// Why a pass did not reach its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GaveUp {
    /// The meter is stopped, or its allowance does not suffice.
    Work,
    Memory,
}

/// One pass with sets of at most `size` tables, in at most `bytes` of memory.
pub fn eliminate(
    network: &Network,
    size: usize,
    bytes: u64,
    kernel: &mut Kernel,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Result<Outcome, GaveUp> {
    let graph = Graph::of(network).unconstrained();
    let tree = meter.within(meter.left() / 8, |meter| ordering::search(&graph, None, rng, meter));
    if tree.log2_entries().exp2() > meter.left() as f64 {
        return Err(GaveUp::Work);
    }
    let order = tree.postorder();
    meter.spend(2 * network.pass_ticks());
    let network = network.reordered(&order);
    let room = (bytes as usize).checked_sub(network.entries() * size_of::<Cost>());
    let (room, origins) = (room.ok_or(GaveUp::Memory)?, Vec::new());
    let mut pass = Pass { network: &network, size: size.max(1), room, origins, kernel, meter };
    let roots = pass.run()?;

    let lower = roots.iter().map(|root| root.envelope()[0]).fold(Cost::INFINITY, Cost::min);
    let best = roots.iter().min_by(|a, b| a.member[0].total_cmp(&b.member[0]));
    let best = best.filter(|root| root.member[0].is_finite()).map(|root| {
        let (mut assignment, mut stack) = (vec![0; order.len()], vec![root.origin]);
        while let Some(Origin { assigned, parts }) = stack.pop() {
            assigned.into_iter().for_each(|(var, state)| assignment[order[var]] = state);
            stack.extend(parts.into_iter().flatten().map(|part| pass.origins[part]));
        }
        (assignment, root.member[0])
    });
    let upper = best.as_ref().map_or(Cost::INFINITY, |best| best.1);
    Ok(Outcome {
        lower,
        best,
        is_exact: lower >= upper - TIE * (1 + order.len()) as Cost || lower == upper,
    })
}

/// How a member came about.
#[derive(Clone, Copy, Default)]
struct Origin {
    assigned: Option<(VarId, State)>,
    /// The members that it was made of, as places in [`Pass::origins`].
    parts: [Option<usize>; 2],
}

struct Set {
    scope: Vec<VarId>,
    elements: Vec<Element>,
}

impl Set {
    /// The set that adds nothing.
    fn neutral() -> Self {
        Self { scope: Vec::new(), elements: vec![Element::exact(vec![0.0], Origin::default())] }
    }

    fn bytes(&self) -> usize {
        self.elements.iter().map(Element::bytes).sum()
    }
}

struct Pass<'a, 'k, 'm> {
    /// In elimination order.
    network: &'a Network,
    size: usize,
    /// The bytes that are still free.
    room: usize,
    origins: Vec<Origin>,
    kernel: &'a mut Kernel<'k>,
    meter: &'a mut Meter<'m>,
}

impl Pass<'_, '_, '_> {
    /// Returns the elements over no variable that are left at the end.
    fn run(&mut self) -> Result<Vec<Element>, GaveUp> {
        let (network, root) = (self.network, self.network.variables());
        let mut tables: Vec<Vec<&Table>> = vec![Vec::new(); root + 1];
        network.tables.iter().for_each(|table| tables[table.scope[0]].push(table));
        let mut buckets: Vec<Vec<Set>> = (0..=root).map(|_| Vec::new()).collect();
        for var in 0..root {
            let own = View { scope: &[var], costs: &network.unary[var] };
            let views: Vec<_> = tables[var].iter().map(|table| table.view()).chain([own]).collect();
            let set = self.bucket(std::mem::take(&mut buckets[var]), &views, Some(var))?;
            buckets[set.scope.first().copied().unwrap_or(root)].push(set);
        }
        let constant = View { scope: &[], costs: &[network.constant] };
        Ok(self.bucket(std::mem::take(&mut buckets[root]), &[constant], None)?.elements)
    }

    /// Combines sets two at a time, the last two with the tables and the elimination of `var`.
    fn bucket(
        &mut self,
        mut sets: Vec<Set>,
        tables: &[View],
        var: Option<VarId>,
    ) -> Result<Set, GaveUp> {
        sets.sort_by_key(|set| std::cmp::Reverse(set.bytes()));
        let mut combined = sets.pop();
        while sets.len() > 1 {
            combined = Some(self.combine([combined, sets.pop()], &[], None)?);
        }
        self.combine([combined, sets.pop()], tables, var)
    }

    fn combine(
        &mut self,
        sets: [Option<Set>; 2],
        tables: &[View],
        var: Option<VarId>,
    ) -> Result<Set, GaveUp> {
        let freed: usize = sets.iter().flatten().map(Set::bytes).sum();
        let [left, right] = sets.map(|set| set.unwrap_or_else(Set::neutral));
        let scopes =
            tables.iter().flat_map(|table| table.scope).chain(&left.scope).chain(&right.scope);
        let mut joint: Vec<_> = scopes.copied().collect();
        joint.sort_unstable();
        joint.dedup();

        let Network { domains, summed, .. } = self.network;
        let scope = &joint[usize::from(var.is_some())..];
        let chosen = var.filter(|&var| !summed[var]);
        let (keep, states) = chosen.map_or((scope, 1), |var| (&joint[..], domains[var]));
        let (entries, pairs) =
            (table_size(keep, domains), left.elements.len() * right.elements.len());
        let pair_bytes = entries
            .saturating_mul(2 * size_of::<Cost>())
            .saturating_add(states * cluster::OVERHEAD_BYTES);
        if entries > LARGEST_TABLE || pair_bytes.saturating_mul(pairs + 1) > self.room {
            return Err(GaveUp::Memory);
        }

        let first = self.origins.len();
        self.origins.extend(left.elements.iter().chain(&right.elements).map(|part| part.origin));
        let mut candidates = Vec::with_capacity(pairs * states);
        for (a, of_left) in (first..).zip(&left.elements) {
            for (b, of_right) in (first + left.elements.len()..).zip(&right.elements) {
                if self.meter.exhausted() {
                    return Err(GaveUp::Work);
                }
                let mut product = |a, b| {
                    let pair = [
                        View { scope: &left.scope, costs: a },
                        View { scope: &right.scope, costs: b },
                    ];
                    let (inputs, mut out) = ([&pair, tables].concat(), vec![0.0; entries]);
                    let ticks = if keep.len() < joint.len() {
                        self.kernel.eliminate(Sum::PLAIN, domains, &inputs, keep, &mut out)
                    } else {
                        self.kernel.eliminate(Minimise, domains, &inputs, keep, &mut out)
                    };
                    self.meter.spend(2 * entries as Ticks + ticks);
                    out
                };
                let member = product(&of_left.member, &of_right.member);
                let is_loose = of_left.looser.is_some() || of_right.looser.is_some();
                let looser = is_loose.then(|| product(of_left.envelope(), of_right.envelope()));
                for state in 0..states {
                    let slice = |costs: &Vec<Cost>| {
                        costs[state..].iter().step_by(states).copied().collect()
                    };
                    let assigned = chosen.map(|var| (var, state as State));
                    let origin = Origin { assigned, parts: [Some(a), Some(b)] };
                    candidates.push(Element {
                        member: slice(&member),
                        looser: looser.as_ref().map(slice),
                        origin,
                    });
                }
            }
        }
        let elements = cluster::cut_down(candidates, self.size, self.meter).ok_or(GaveUp::Work)?;
        let set = Set { scope: scope.to_vec(), elements };
        let traced = 2 * size_of_val(&self.origins[first..]);
        self.room = (self.room + freed).checked_sub(set.bytes() + traced).ok_or(GaveUp::Memory)?;
        Ok(set)
    }
}
