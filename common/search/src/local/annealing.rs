//! Simulated annealing by Gibbs sampling. It suits dense networks, where no large part is easy.
//!
//! Every state's cost given the other variables is kept up to date, so a visit that changes
//! nothing reads one row. A zero counts as a large finite cost, so that the walk can leave it.

use aogrid_inference::{Meter, Network, Ticks, argmin, least};
use aogrid_model::{Cost, State, VarId};
use fastrand::Rng;
use multiversion::multiversion;

const NOISE_SAMPLES: usize = 2048;

/// A table as one of its variables sees it.
struct Link {
    table: usize,
    stride: usize,
}

/// One of a table's variables.
struct Axis {
    var: VarId,
    stride: usize,
    domain: usize,
    first_field: usize,
}

/// An assignment under single changes. It takes every variable as maximised.
pub struct Annealer<'a> {
    network: &'a Network,
    links: Vec<Vec<Link>>,
    axes: Vec<Axis>,
    first_axis: Vec<usize>,
    first_field: Vec<usize>,
    /// What stands for an infinite entry of each table.
    ceilings: Vec<Cost>,
    /// The current entry of each table.
    entries: Vec<usize>,
    /// The cost of each state, given the other variables.
    fields: Vec<Cost>,
    assignment: Vec<State>,
    /// Gumbel noise: the least of the noisy costs is a Gibbs sample.
    noise: Vec<Cost>,
}

/// The greatest finite cost, and how far the least is below it.
fn top_and_spread(costs: &[Cost]) -> (Cost, Cost) {
    let widen = |(low, top): (Cost, Cost), cost: Cost| {
        let finite = if cost < Cost::INFINITY { cost } else { Cost::MIN };
        (if cost < low { cost } else { low }, if finite > top { finite } else { top })
    };
    // Independent lanes, so that this is vectorised.
    let (mut lows, mut tops) = ([Cost::INFINITY; 8], [Cost::MIN; 8]);
    let (vectors, rest) = costs.as_chunks::<8>();
    for vector in vectors {
        (0..8).for_each(|lane| {
            (lows[lane], tops[lane]) = widen((lows[lane], tops[lane]), vector[lane])
        });
    }
    let lanes = (least(&lows), tops.into_iter().fold(Cost::MIN, Cost::max));
    let (low, top) = rest.iter().copied().fold(lanes, widen);
    (top, top - low)
}

impl<'a> Annealer<'a> {
    pub fn new(network: &'a Network, start: &[State], meter: &mut Meter) -> Self {
        let mut links: Vec<Vec<Link>> = network.domains.iter().map(|_| Vec::new()).collect();
        let mut first_field = vec![0];
        network.domains.iter().enumerate().for_each(|(v, d)| first_field.push(first_field[v] + d));
        let (mut axes, mut first_axis, mut entries) = (Vec::new(), vec![0], Vec::new());
        let mut ceilings = Vec::new();
        let mut penalty =
            network.unary.iter().map(|costs| top_and_spread(costs).1).fold(1.0, Cost::max);
        for (id, table) in network.tables.iter().enumerate() {
            let mut entry = 0;
            for (var, stride) in table.axes(&network.domains) {
                links[var].push(Link { table: id, stride });
                axes.push(Axis {
                    var,
                    stride,
                    domain: network.domains[var],
                    first_field: first_field[var],
                });
                entry += start[var] as usize * stride;
            }
            entries.push(entry);
            first_axis.push(axes.len());
            let (top, spread) = top_and_spread(&table.costs);
            ceilings.push(top);
            penalty = penalty.max(spread);
        }
        ceilings.iter_mut().for_each(|ceiling| *ceiling += 4.0 * penalty);

        let mut fields = network.unary.concat();
        for (id, table) in network.tables.iter().enumerate() {
            for axis in &axes[first_axis[id]..first_axis[id + 1]] {
                let row = &table.costs[entries[id] - start[axis.var] as usize * axis.stride..];
                for (state, field) in
                    fields[axis.first_field..][..axis.domain].iter_mut().enumerate()
                {
                    *field += row[state * axis.stride].min(ceilings[id]);
                }
            }
        }
        meter.spend(network.pass_ticks());
        let assignment = start.to_vec();
        Self {
            network,
            links,
            axes,
            first_axis,
            first_field,
            ceilings,
            entries,
            fields,
            assignment,
            noise: Vec::new(),
        }
    }

    /// Changes one variable at a time until none can gain, and returns the result.
    pub fn descend(&mut self, meter: &mut Meter) -> &[State] {
        // Rounding in the fields could otherwise keep two tied states swapping.
        for _ in 0..100 {
            if sweep(self, 0.0, &mut Rng::with_seed(0), meter) > -1e-9 {
                break;
            }
        }
        &self.assignment
    }

    /// Heats up, cools over about `ticks`, and returns the best local optimum on the way.
    pub fn anneal(&mut self, ticks: Ticks, rng: &mut Rng, meter: &mut Meter) -> Vec<State> {
        let widest = self.network.domains.iter().copied().max().unwrap_or(0);
        while self.noise.len() < NOISE_SAMPLES + widest {
            self.noise.push((-rng.f64().max(1e-12).ln()).ln());
            meter.spend(10);
        }
        self.descend(meter);
        let (hot, cold) = self.temperatures(rng);
        let (start, mut cost) = (meter.spent(), 0.0);
        // The start may be better than anything that this run finds, but is known already.
        let (mut best, mut best_cost) = (self.assignment.clone(), Cost::INFINITY);
        while meter.spent() - start < ticks && !meter.stopped() {
            let progress = (meter.spent() - start) as f64 / ticks as f64;
            cost += sweep(self, hot * (cold / hot).powf(progress), rng, meter);
            if cost < best_cost - 1e-9 && progress > 0.2 {
                best_cost = cost;
                best.copy_from_slice(&self.assignment);
            }
        }
        for (var, &state) in best.iter().enumerate() {
            meter.spend(self.change(var, state as usize));
        }
        self.descend(meter).to_vec()
    }

    /// A random range of temperatures, on the scale of what single changes cost here.
    fn temperatures(&self, rng: &mut Rng) -> (Cost, Cost) {
        let cheapest_change = |(var, &own): (VarId, &State)| {
            let fields = &self.fields[self.first_field[var]..self.first_field[var + 1]];
            let rises = fields.iter().map(|field| field - fields[own as usize]);
            rises.filter(|&rise| rise > 1e-7 && rise.is_finite()).min_by(Cost::total_cmp)
        };
        let mut rises: Vec<_> =
            self.assignment.iter().enumerate().filter_map(cheapest_change).collect();
        rises.sort_unstable_by(Cost::total_cmp);
        let quantile =
            |share: f64| rises.get((share * rises.len() as f64) as usize).copied().unwrap_or(1.0);
        let hot = quantile(0.3 + 0.6 * rng.f64()) * (0.15 + 0.6 * rng.f64());
        (hot, (quantile(0.1) / 5.0).min(hot / 3.0))
    }

    #[inline(always)]
    fn change(&mut self, var: VarId, state: usize) -> Ticks {
        let old = std::mem::replace(&mut self.assignment[var], state as State) as usize;
        let mut ticks = 0;
        for link in self.links[var].iter().filter(|_| old != state) {
            let (costs, ceiling) =
                (&self.network.tables[link.table].costs, self.ceilings[link.table]);
            let capped = |cost: Cost| if cost < ceiling { cost } else { ceiling };
            let before = self.entries[link.table];
            let after = before + state * link.stride - old * link.stride;
            self.entries[link.table] = after;
            for axis in &self.axes[self.first_axis[link.table]..self.first_axis[link.table + 1]] {
                if axis.var == var {
                    continue;
                }
                let own = self.assignment[axis.var] as usize * axis.stride;
                let (before, after) = (&costs[before - own..], &costs[after - own..]);
                for (state, field) in
                    self.fields[axis.first_field..][..axis.domain].iter_mut().enumerate()
                {
                    *field +=
                        capped(after[state * axis.stride]) - capped(before[state * axis.stride]);
                }
                ticks += 6 + axis.domain as Ticks;
            }
        }
        ticks
    }
}

/// Resamples each variable once, and returns the change in cost.
#[multiversion(targets("x86_64+avx2"))]
fn sweep(annealer: &mut Annealer, temperature: Cost, rng: &mut Rng, meter: &mut Meter) -> Cost {
    let mut change = 0.0;
    for var in 0..annealer.assignment.len() {
        let fields = &annealer.fields[annealer.first_field[var]..annealer.first_field[var + 1]];
        let own = annealer.assignment[var] as usize;
        let mut chosen = (Cost::INFINITY, own);
        if temperature > 0.0 {
            let noise = &annealer.noise[rng.usize(..NOISE_SAMPLES)..];
            for (state, (field, noise)) in fields.iter().zip(noise).enumerate() {
                if field + temperature * noise < chosen.0 {
                    chosen = (field + temperature * noise, state);
                }
            }
        } else if least(fields) < fields[own] {
            chosen.1 = argmin(fields);
        }
        meter.spend(4 + fields.len() as Ticks);
        if chosen.1 != own {
            change += fields[chosen.1] - fields[own];
            meter.spend(annealer.change(var, chosen.1));
        }
    }
    meter.spend(20);
    change
}
