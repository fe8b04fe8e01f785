//! The elimination kernel: one fused pass that adds tables and eliminates variables.
//!
//! The joint table is never stored. It is made a cache-sized block at a time ([`layout`]), and
//! each block is summed and folded with SIMD ([`sweep`]).

mod layout;
mod sum;
mod sweep;

use std::sync::OnceLock;

use aogrid_model::{Cost, VarId};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::table::lesser;
use crate::{Ticks, View};
pub(crate) use layout::Layout;
pub use sum::{NEGLIGIBLE, Sum, exp_of_minus};
use sweep::{Scratch, sweep};

/// Joint tables below this size are not worth waking threads for.
const PARALLEL_FROM_ENTRIES: usize = 1 << 17;

/// Touching new memory costs more than the arithmetic, most of all in a virtual machine.
pub(crate) const FRESH_ENTRY_TICKS: f64 = 5.0;

/// How the costs of an eliminated variable's states become one. Associative and commutative.
pub trait Elimination: Copy + Send + Sync {
    /// Whether merging takes longer than moving the costs into a vector.
    const COSTLY: bool = false;

    fn merge(self, a: Cost, b: Cost) -> Cost;

    /// Each pair of lanes.
    #[inline(always)]
    fn merge_lanes<const N: usize>(self, into: &mut [Cost; N], from: &[Cost; N]) {
        let (a, b) = (*into, *from);
        *into = std::array::from_fn(|lane| self.merge(a[lane], b[lane]));
    }

    /// How the entries of two inputs become one,
    #[inline(always)]
    fn join(self, a: Cost, b: Cost) -> Cost {
        a + b
    }

    /// and what that starts from.
    #[inline(always)]
    fn start(self) -> Cost {
        0.0
    }
}

/// For tables of weights and not of costs: it multiplies them and this unit, and adds up.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub unit: f64,
}

impl Elimination for Product {
    #[inline(always)]
    fn merge(self, a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    fn join(self, a: f64, b: f64) -> f64 {
        a * b
    }

    #[inline(always)]
    fn start(self) -> f64 {
        self.unit
    }
}

/// Keeps the least cost, which is the greatest probability.
#[derive(Clone, Copy)]
pub struct Minimise;

impl Elimination for Minimise {
    #[inline(always)]
    fn merge(self, a: Cost, b: Cost) -> Cost {
        lesser(a, b)
    }
}

/// Threads for large tables. They start on first use, so that easy models never pay for them.
pub struct Threads {
    count: usize,
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub fn new(count: usize) -> Self {
        Self { count, pool: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Does `work` on all of `items` at once, and returns the most that one of them took.
    pub fn longest<T: Send>(
        &self,
        items: &mut [T],
        work: impl Fn(&mut T) -> Ticks + Send + Sync,
    ) -> Ticks {
        match self.pool() {
            Some(pool) => pool.install(|| items.par_iter_mut().map(work).max()),
            None => items.iter_mut().map(work).max(),
        }
        .unwrap_or(0)
    }

    /// The items at the places up to `len`, for items that are quick to make.
    pub fn collect<T: Send>(&self, len: usize, item: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        const LEAST_PER_THREAD: usize = 1 << 12;
        match (len >= 2 * LEAST_PER_THREAD).then_some(self).and_then(Self::pool) {
            Some(pool) => pool.install(|| {
                (0..len).into_par_iter().with_min_len(LEAST_PER_THREAD).map(item).collect()
            }),
            None => (0..len).map(item).collect(),
        }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || ThreadPoolBuilder::new().num_threads(self.count).build().ok();
        if self.count > 1 { self.pool.get_or_init(start).as_ref() } else { None }
    }
}

/// The kernel's reusable working memory.
#[derive(Default)]
pub struct Kernel<'t> {
    layout: Layout,
    scratch: Scratch,
    threads: Option<&'t Threads>,
    /// Joint entries visited so far.
    pub entries: u64,
}

/// The work of one call over a joint table of this many entries.
pub fn ticks_for(entries: f64, inputs: usize) -> f64 {
    let inputs = inputs as f64;
    100.0 + 50.0 * inputs + entries.min(512.0) * inputs * 0.7 + entries * 0.8
}

/// What a sum takes beyond that.
pub fn sum_ticks_for(entries: f64) -> f64 {
    40.0 + entries * 1.2
}

impl<'t> Kernel<'t> {
    pub fn on(threads: &'t Threads) -> Self {
        Self { threads: Some(threads), ..Self::default() }
    }

    /// Fills `out`, a table over `keep`, with the sum of `inputs` from which every other
    /// variable is eliminated. Returns the work done.
    pub fn eliminate<E: Elimination>(
        &mut self,
        how: E,
        domains: &[usize],
        inputs: &[View],
        keep: &[VarId],
        out: &mut [Cost],
    ) -> Ticks {
        let mut layout = std::mem::take(&mut self.layout);
        layout.arrange(domains, inputs, keep);
        let ticks = self.repeat(how, &layout, inputs, out);
        self.layout = layout;
        ticks
    }

    /// The same, for inputs with the scopes that `layout` was made for.
    pub(crate) fn repeat<E: Elimination>(
        &mut self,
        how: E,
        layout: &Layout,
        inputs: &[View],
        out: &mut [Cost],
    ) -> Ticks {
        let entries = layout.blocks * layout.block_len;
        let threads = self.threads.filter(|_| entries >= PARALLEL_FROM_ENTRIES);
        match threads.and_then(Threads::pool) {
            Some(pool) => pool.install(|| sweep_in_parallel(how, layout, inputs, out)),
            None => sweep(how, layout, inputs, 0..layout.blocks, &mut self.scratch, out),
        }
        self.entries += entries as u64;
        let merging = if E::COSTLY { sum_ticks_for(entries as f64) } else { 0.0 };
        (ticks_for(entries as f64, inputs.len()) + merging) as Ticks
    }

    /// The same by a sum of this weight, or by the minimum if that is zero.
    pub fn eliminate_weighted(
        &mut self,
        weight: f64,
        domains: &[usize],
        inputs: &[View],
        keep: &[VarId],
        out: &mut [Cost],
    ) -> Ticks {
        if weight == 0.0 {
            self.eliminate(Minimise, domains, inputs, keep, out)
        } else {
            self.eliminate(Sum::weighted(weight), domains, inputs, keep, out)
        }
    }
}

fn sweep_in_parallel<E: Elimination>(how: E, layout: &Layout, inputs: &[View], out: &mut [Cost]) {
    let pieces = 8 * rayon::current_num_threads();
    let (per_run, runs) = (layout.blocks_per_run, layout.blocks / layout.blocks_per_run);
    let run_len = out.len() / runs;
    let sweep_into = |blocks, out: &mut [Cost]| {
        sweep(how, layout, inputs, blocks, &mut Scratch::default(), out);
    };
    if runs >= pieces {
        let step = runs.div_ceil(pieces);
        out.par_chunks_mut(step * run_len).enumerate().for_each(|(piece, out)| {
            let first = piece * step;
            sweep_into(first * per_run..(first + out.len() / run_len) * per_run, out);
        });
        return;
    }
    // The output is too small to share out, so each run of it is merged from parts.
    let step = per_run.div_ceil(pieces.div_ceil(runs));
    out.par_chunks_mut(run_len).enumerate().for_each(|(run, out)| {
        let end = (run + 1) * per_run;
        let part = |first: usize| {
            let mut part = vec![0.0; run_len];
            sweep_into(first..end.min(first + step), &mut part);
            part
        };
        let parts: Vec<_> = (run * per_run..end).into_par_iter().step_by(step).map(part).collect();
        out.copy_from_slice(&parts[0]);
        parts[1..].iter().for_each(|part| sweep::merge_into(how, out, part));
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Table, table_size};

    fn random_scope(rng: &mut fastrand::Rng, variables: usize) -> Vec<VarId> {
        let share = rng.f64();
        (0..variables).filter(|_| rng.f64() < share).collect()
    }

    fn entry_by_entry(
        how: impl Elimination,
        domains: &[usize],
        tables: &[Table],
        keep: &[VarId],
    ) -> Vec<Cost> {
        let mut out = vec![Cost::INFINITY; table_size(keep, domains)];
        let mentioned = |var| keep.contains(&var) || tables.iter().any(|t| t.scope.contains(&var));
        let domains: &Vec<_> =
            &(0..domains.len()).map(|var| if mentioned(var) { domains[var] } else { 1 }).collect();
        let mut assignment = vec![0; domains.len()];
        for mut joint in 0..domains.iter().product::<usize>() {
            for (state, domain) in assignment.iter_mut().zip(domains) {
                (*state, joint) = ((joint % domain) as u32, joint / domain);
            }
            let at = keep.iter().rev().fold(0, |at, &v| at * domains[v] + assignment[v] as usize);
            let sum = tables.iter().map(|table| table.view().cost(domains, &assignment)).sum();
            out[at] = how.merge(out[at], sum);
        }
        out
    }

    #[test]
    fn the_kernel_agrees_with_plain_enumeration_on_any_scopes_and_threads() {
        let threads = [Threads::new(1), Threads::new(3)];
        for seed in 0..600 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let limit = if seed % 20 < 2 { 600_000 } else { 6_000 };
            let widest = [2, 3, 5, 40][rng.usize(..4)];
            let mut domains = vec![rng.usize(1..=widest)];
            while domains.iter().product::<usize>() * widest <= limit {
                domains.push(rng.usize(1..=widest));
            }
            let mut scopes: Vec<_> =
                (0..rng.usize(..6)).map(|_| random_scope(&mut rng, domains.len())).collect();
            if rng.bool() {
                scopes.push((0..domains.len()).collect());
            }
            let mut cost = || if rng.u8(..9) == 0 { Cost::INFINITY } else { rng.i8(..).into() };
            let fill = |scope: Vec<VarId>| Table {
                costs: (0..table_size(&scope, &domains)).map(|_| cost()).collect(),
                scope,
            };
            let tables: Vec<_> = scopes.into_iter().map(fill).collect();
            let keep = random_scope(&mut rng, domains.len());

            let inputs: Vec<_> = tables.iter().map(Table::view).collect();
            let mut out = vec![Cost::NAN; table_size(&keep, &domains)];
            let mut kernel = Kernel::on(&threads[seed as usize % 2]);
            kernel.eliminate(Minimise, &domains, &inputs, &keep, &mut out);
            assert_eq!(out, entry_by_entry(Minimise, &domains, &tables, &keep), "seed {seed}");
            let how = Sum::weighted(rng.f64() + 0.01);
            kernel.eliminate(how, &domains, &inputs, &keep, &mut out);
            for (got, wanted) in out.into_iter().zip(entry_by_entry(how, &domains, &tables, &keep))
            {
                assert!(got == wanted || (got - wanted).abs() < 1e-8, "seed {seed}");
            }
        }
    }
}
