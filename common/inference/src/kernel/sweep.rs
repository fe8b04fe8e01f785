//! The kernel's inner loops. They are compiled once per instruction set, and chosen at run time.

use std::ops::Range;

use aogrid_model::Cost;
use multiversion::multiversion;

use super::Elimination;
use super::layout::{Layout, Spread};
use crate::View;

/// The costs in the widest vector.
const LANES: usize = 8;
/// Enough independent vectors to hide how long a costly merge takes.
const MANY_LANES: usize = 32;

#[derive(Default)]
pub struct Scratch {
    blocks: Vec<Cost>,
    counter: Vec<usize>,
    /// Where the current block starts in each operand.
    starts: Vec<usize>,
}

/// Writes the runs of the output that `blocks` cover.
///
/// One partial sum is kept per level, so a table is added only when its part changes. Small
/// tables then cost next to nothing.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
pub fn sweep<E: Elimination>(
    how: E,
    layout: &Layout,
    inputs: &[View],
    blocks: Range<usize>,
    scratch: &mut Scratch,
    out: &mut [Cost],
) {
    let len = layout.block_len;
    let levels = || layout.operands.chunk_by(|a, b| a.level == b.level);
    let depth = levels().count();
    scratch.seek(layout, blocks.start, (depth + 4) * len);
    let (merged, rest) = scratch.blocks.split_at_mut(len);
    let (spare, sums) = rest.split_at_mut(2 * len);
    sums[..len].fill(how.start());
    let run_len = layout.folds.iter().fold(len, |len, &(_, domain)| len / domain);
    let mut runs = out.chunks_exact_mut(run_len);

    let mut moved = layout.radices.len();
    let mut left_in_run = layout.blocks_per_run - blocks.start % layout.blocks_per_run;
    let mut merging = false;
    for block in blocks.clone() {
        let mut operand = 0;
        for (above, group) in levels().enumerate() {
            if group[0].level <= moved {
                let (before, sum) = sums[above * len..][..2 * len].split_at_mut(len);
                sum.copy_from_slice(before);
                for (member, start) in group.iter().zip(&scratch.starts[operand..]) {
                    let source = &inputs[member.input].costs[*start..];
                    add(how, sum, source, member.spread, &layout.offsets[member.offsets.clone()]);
                }
            }
            operand += group.len();
        }

        let sum = &sums[depth * len..][..len];
        left_in_run -= 1;
        let run_ends = left_in_run == 0 || block + 1 == blocks.end;
        if merging {
            merge_into(how, merged, sum);
        } else if !run_ends {
            merged.copy_from_slice(sum);
        }
        if run_ends {
            let run = runs.next().expect("the output covers the blocks");
            fold_all(how, &layout.folds, if merging { merged } else { sum }, spare, run);
            left_in_run = layout.blocks_per_run;
        }
        merging = !run_ends;
        moved = advance(layout, &mut scratch.counter, &mut scratch.starts);
    }
}

impl Scratch {
    fn seek(&mut self, layout: &Layout, mut block: usize, entries: usize) {
        if self.blocks.len() < entries {
            self.blocks.resize(entries, 0.0);
        }
        self.counter.clear();
        for radix in &layout.radices {
            self.counter.push(block % radix);
            block /= radix;
        }
        self.starts.clear();
        for operand in &layout.operands {
            let strides = &layout.strides[operand.strides..];
            self.starts.push(self.counter.iter().zip(strides).map(|(at, step)| at * step).sum());
        }
    }
}

/// Steps to the next block, and returns the highest digit that moved.
#[inline(always)]
fn advance(layout: &Layout, counter: &mut [usize], starts: &mut [usize]) -> usize {
    for (digit, (state, &radix)) in counter.iter_mut().zip(&layout.radices).enumerate() {
        let before = *state;
        *state = if before + 1 == radix { 0 } else { before + 1 };
        for (start, operand) in starts.iter_mut().zip(&layout.operands) {
            let stride = layout.strides[operand.strides + digit];
            *start = *start + *state * stride - before * stride;
        }
        if *state > 0 {
            return digit;
        }
    }
    counter.len()
}

/// Calls `$body` with `$size` as a constant where it is small, so that its loops unroll.
macro_rules! with_small_constant {
    ($size:expr, |$name:ident| $body:expr, $($small:literal)*) => {
        match $size {
            $($small => { let $name = $small; $body })*
            $name => $body,
        }
    };
}

#[inline(always)]
fn add(how: impl Elimination, sum: &mut [Cost], source: &[Cost], spread: Spread, offsets: &[u32]) {
    match spread {
        Spread::Copy(piece) => with_small_constant!(
            piece,
            |piece| for (sum, &at) in sum.chunks_exact_mut(piece).zip(offsets) {
                zip_with(sum, &source[at as usize..][..piece], |a, b| how.join(a, b));
            },
            2 3 4 6 8 12 16
        ),
        Spread::Repeat(piece) => with_small_constant!(
            piece,
            |piece| for (sum, &at) in sum.chunks_exact_mut(piece).zip(offsets) {
                let cost = source[at as usize];
                sum.iter_mut().for_each(|entry| *entry = how.join(*entry, cost));
            },
            2 3 4 8
        ),
    }
}

/// Updates `into` from `from` in explicit vectors: rows are often too short for a loop that the
/// compiler has vectorised and unrolled.
#[inline(always)]
fn zip_with(into: &mut [Cost], from: &[Cost], update: impl Fn(Cost, Cost) -> Cost + Copy) {
    #[inline(always)]
    fn vectors<'a, 'b, const N: usize>(
        (into, from): (&'a mut [Cost], &'b [Cost]),
        update: impl Fn(Cost, Cost) -> Cost,
    ) -> (&'a mut [Cost], &'b [Cost]) {
        let ((into, into_rest), (from, from_rest)) = (into.as_chunks_mut(), from.as_chunks());
        for (a, b) in into.iter_mut().zip(from) {
            let (x, y): ([Cost; N], [Cost; N]) = (*a, *b);
            *a = std::array::from_fn(|lane| update(x[lane], y[lane]));
        }
        (into_rest, from_rest)
    }
    let from = &from[..into.len()];
    let rest = vectors::<4>(vectors::<8>((into, from), update), update);
    vectors::<1>(vectors::<2>(rest, update), update);
}

#[inline(always)]
pub fn merge_into<E: Elimination>(how: E, mut into: &mut [Cost], mut from: &[Cost]) {
    if E::COSTLY {
        let (wide, rest) = into.as_chunks_mut::<MANY_LANES>();
        for (into, from) in wide.iter_mut().zip(from.as_chunks().0) {
            how.merge_lanes(into, from);
        }
        (into, from) = (rest, &from[wide.len() * MANY_LANES..]);
    }
    zip_with(into, from, |a, b| how.merge(a, b));
}

/// Eliminates the inner variables from a block, one at a time.
#[inline(always)]
fn fold_all<E: Elimination>(
    how: E,
    folds: &[(usize, usize)],
    block: &[Cost],
    spare: &mut [Cost],
    out: &mut [Cost],
) {
    if folds.is_empty() {
        return out.copy_from_slice(block);
    }
    let (mut previous, mut next) = spare.split_at_mut(block.len());
    let mut len = block.len();
    for (step, &(stride, domain)) in folds.iter().enumerate() {
        let from = if step == 0 { block } else { &previous[..len] };
        len /= domain;
        let into = if step + 1 == folds.len() { &mut *out } else { &mut next[..len] };
        fold(how, stride, domain, from, into);
        std::mem::swap(&mut previous, &mut next);
    }
}

#[inline(always)]
fn fold<E: Elimination>(how: E, stride: usize, domain: usize, from: &[Cost], into: &mut [Cost]) {
    if E::COSTLY && stride < MANY_LANES && into.len() >= MANY_LANES {
        fold_by_gathering::<E, MANY_LANES>(how, stride, domain, from, into)
    } else if E::COSTLY && stride < LANES && (into.len() > 2 || domain < LANES) {
        fold_by_gathering::<E, LANES>(how, stride, domain, from, into)
    } else if stride == 1 {
        with_small_constant!(
            domain,
            |domain| for (entry, states) in into.iter_mut().zip(from.chunks_exact(domain)) {
                *entry = fold_row(how, states);
            },
            2 3 4 5
        )
    } else {
        with_small_constant!(
            stride,
            |stride| {
                let groups = from.chunks_exact(stride * domain);
                for (into, group) in into.chunks_exact_mut(stride).zip(groups) {
                    zip_with(into, &group[..stride], |_, first| first);
                    for state in 1..domain {
                        merge_into(how, into, &group[state * stride..][..stride]);
                    }
                }
            },
            2 4 8
        )
    }
}

/// Fills `N` lanes at a time from rows that are too short for them.
#[inline(always)]
fn fold_by_gathering<E: Elimination, const N: usize>(
    how: E,
    stride: usize,
    domain: usize,
    from: &[Cost],
    into: &mut [Cost],
) {
    let (mut group, mut place) = (0, 0);
    let (mut lanes, mut next, mut starts) = ([0.0; N], [0.0; N], [0; N]);
    for entries in into.chunks_mut(N) {
        if (stride, domain, entries.len()) == (1, 2, N) {
            let pairs = &from[group..].as_chunks::<2>().0[..N];
            for lane in 0..N {
                [lanes[lane], next[lane]] = pairs[lane];
            }
            how.merge_lanes(&mut lanes, &next);
            entries.copy_from_slice(&lanes);
            group += 2 * N;
            continue;
        }
        for (start, lane) in starts.iter_mut().zip(&mut lanes).take(entries.len()) {
            (*start, *lane) = (group + place, from[group + place]);
            place += 1;
            if place == stride {
                (group, place) = (group + stride * domain, 0);
            }
        }
        for state in 1..domain {
            let row = &from[state * stride..];
            for lane in 0..N {
                next[lane] = row[starts[lane].min(row.len() - 1)];
            }
            how.merge_lanes(&mut lanes, &next);
        }
        entries.iter_mut().zip(&lanes).for_each(|(entry, cost)| *entry = *cost);
    }
}

#[inline(always)]
fn fold_row<E: Elimination>(how: E, row: &[Cost]) -> Cost {
    let one_by_one = |first, rest: &[Cost]| rest.iter().fold(first, |a, &b| how.merge(a, b));
    match row.as_chunks::<4>() {
        ([first, vectors @ ..], rest) if !vectors.is_empty() => {
            let merge =
                |a: [Cost; 4], b: &[Cost; 4]| std::array::from_fn(|i| how.merge(a[i], b[i]));
            let lanes = vectors.iter().fold(*first, merge);
            one_by_one(one_by_one(lanes[0], &lanes[1..]), rest)
        }
        _ => one_by_one(row[0], &row[1..]),
    }
}
