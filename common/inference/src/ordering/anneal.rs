//! Simulated annealing on the order in which tables are multiplied, two at a time.
//!
//! A move turns (a·b)·c into (a·c)·b. It changes two products and takes a few bit operations, so
//! annealing can afford to climb out of the local optima that trap greedy orderings. Each variable
//! is then eliminated where the last of its tables has joined.

use aogrid_model::VarId;
use fastrand::Rng;
use multiversion::multiversion;

use crate::{Meter, Ticks};

const WORDS: usize = 8;
/// The most variables that are sure to fit, if they have few sizes of domain.
pub const MOST_VARIABLES: usize = 64 * WORDS - 128;
pub const MOVE_TICKS: Ticks = 25;
/// A move that doubles two products is taken with probability e^−β.
const FIRST_BETA: f32 = 1.7;
const LAST_BETA: f32 = 10.0;
const LEAF: u32 = u32::MAX;

/// Variables with like domains share a word, so that a size is a weighted count of bits.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Set([u64; WORDS]);

impl Set {
    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    fn has(self, bit: usize) -> bool {
        self.0[bit / 64] >> (bit % 64) & 1 == 1
    }

    fn of(bits: impl Iterator<Item = usize>) -> Self {
        let mut set = Self::default();
        bits.for_each(|bit| set.0[bit / 64] |= 1 << (bit % 64));
        set
    }
}

#[derive(Default)]
struct Products {
    /// The variables of each product that others still need.
    open: Vec<Set>,
    factors: Vec<[u32; 2]>,
    /// The log2 of a domain in each word, in sixteenths.
    weights: [u64; WORDS],
}

impl Products {
    #[inline(always)]
    fn log2_size(&self, set: Set) -> f32 {
        let weigh = |word: usize| u64::from(set.0[word].count_ones()) * self.weights[word];
        (0..WORDS).map(weigh).sum::<u64>() as i32 as f32 / 16.0
    }

    /// Multiplies these, the smallest first. Returns the product.
    fn join(&mut self, mut all: Vec<usize>) -> Option<usize> {
        all.sort_by_cached_key(|&node| self.log2_size(self.open[node]) as u32);
        all.into_iter().reduce(|a, b| {
            self.open.push(self.open[a].or(self.open[b]));
            self.factors.push([a as u32, b as u32]);
            self.open.len() - 1
        })
    }

    /// Every node, each before its factors.
    fn descend(&self) -> Vec<usize> {
        let (mut nodes, mut next) = (vec![self.open.len() - 1], 0);
        while let Some(&node) = nodes.get(next) {
            nodes.extend(self.factors[node].iter().filter(|&&f| f != LEAF).map(|&f| f as usize));
            next += 1;
        }
        nodes
    }

    /// Drops from each product the variables that nothing outside it has, apart from `pinned`.
    fn close(&mut self, pinned: Set) {
        let nodes = self.descend();
        let inner = || nodes.iter().filter(|&&node| self.factors[node][0] != LEAF);
        self.open[nodes[0]] = self.open[nodes[0]].and(pinned);
        for &node in inner() {
            let [a, b] = self.factors[node].map(|factor| factor as usize);
            let (own, all_a, all_b) = (self.open[node], self.open[a], self.open[b]);
            (self.open[a], self.open[b]) = (all_a.and(all_b.or(own)), all_b.and(all_a.or(own)));
        }
    }
}

/// About log2(2^a + 2^b).
#[inline(always)]
fn log2_sum(a: f32, b: f32) -> f32 {
    let fading = (1.0 - (a - b).abs() / 8.0).max(0.0);
    a.max(b) + fading * fading * (fading * fading)
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
fn sweep(tree: &mut Products, first: usize, beta: f32, noise: &[f32], rng: &mut Rng) {
    for node in first..tree.open.len() {
        let random = rng.u64(..) as usize;
        let side =
            if tree.factors[node][random & 1] as usize >= first { random & 1 } else { !random & 1 };
        let (inner, c) = (tree.factors[node][side] as usize, tree.factors[node][1 - side]);
        if inner < first {
            continue;
        }
        let kept = random >> 1 & 1;
        let (a, b) = (tree.factors[inner][kept], tree.factors[inner][1 - kept]);
        let (of_a, of_b, of_c) =
            (tree.open[a as usize], tree.open[b as usize], tree.open[c as usize]);
        let joined = of_a.or(of_c).and(of_b.or(tree.open[node]));
        let before =
            log2_sum(tree.log2_size(of_a.or(of_b)), tree.log2_size(tree.open[inner].or(of_c)));
        let after = log2_sum(tree.log2_size(of_a.or(of_c)), tree.log2_size(joined.or(of_b)));
        if beta * (after - before) <= noise[(random >> 2) % noise.len()] {
            (tree.factors[inner][1 - kept], tree.factors[node][1 - side]) = (c, b);
            tree.open[inner] = joined;
        }
    }
}

/// Each variable's bit, and the weight of each word. Sizes are merged until the words suffice.
fn place(domains: &[usize]) -> (Vec<usize>, [u64; WORDS]) {
    let mut sorted: Vec<_> = (0..domains.len()).collect();
    sorted.sort_by_key(|&var| std::cmp::Reverse(domains[var]));
    let (mut bits, mut weights, mut bit) = (vec![0; domains.len()], [0; WORDS], 0usize);
    for (placed, var) in sorted.into_iter().enumerate() {
        let weight = (16.0 * (domains[var] as f64).log2()).round() as u64;
        let fresh = bit.next_multiple_of(64);
        if 8 * weight < 7 * weights[bit / 64] && fresh + domains.len() - placed <= 64 * WORDS {
            bit = fresh;
        }
        weights[bit / 64] = weights[bit / 64].max(weight);
        (bits[var], bit) = (bit, bit + 1);
    }
    (bits, weights)
}

/// A new order for the variables of `order`, which are the first ones. The others stay.
/// It spends the meter's allowance, and may be worse than the old.
pub fn anneal<'a>(
    domains: &[usize],
    cliques: impl Iterator<Item = &'a [VarId]>,
    order: &[VarId],
    rng: &mut Rng,
    meter: &mut Meter,
) -> Vec<VarId> {
    let (bits, weights) = place(domains);
    let open: Vec<_> = cliques.map(|clique| Set::of(clique.iter().map(|&var| bits[var]))).collect();
    let leaves = open.len();
    let mut tree = Products { open, factors: vec![[LEAF; 2]; leaves], weights };
    let mut waiting: Vec<_> = (0..leaves).collect();
    for &var in order {
        let bucket = waiting.extract_if(.., |node| tree.open[*node].has(bits[var])).collect();
        waiting.extend(tree.join(bucket));
        meter.spend(100 + waiting.len() as Ticks);
    }
    tree.join(waiting);
    let leaf_sets = tree.open[..leaves].to_vec();
    tree.close(Set::of(bits[order.len()..].iter().copied()));

    let noise: Vec<_> = (0..1024).map(|_| -rng.f32().ln()).collect();
    let sweep_ticks = MOVE_TICKS * leaves as Ticks;
    let sweeps = meter.left() / sweep_ticks;

    for step in (0..sweeps).take_while(|_| !meter.stopped()) {
        let beta = FIRST_BETA * (LAST_BETA / FIRST_BETA).powf(step as f32 / sweeps as f32);
        sweep(&mut tree, leaves, beta, &noise, rng);
    }
    meter.spend(sweeps * sweep_ticks);

    let (mut left, mut annealed) = (order.to_vec(), Vec::new());
    for node in tree.descend().into_iter().rev() {
        let all = leaf_sets.get(node).copied().unwrap_or_else(|| {
            tree.open[tree.factors[node][0] as usize].or(tree.open[tree.factors[node][1] as usize])
        });
        let ends = Set(std::array::from_fn(|word| all.0[word] & !tree.open[node].0[word]));
        if ends.0 != [0; WORDS] {
            annealed.extend(left.extract_if(.., |var| ends.has(bits[*var])));
        }
    }
    [left, annealed].concat()
}
