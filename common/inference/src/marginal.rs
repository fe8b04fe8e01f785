//! The inner loop of cost shifting: a table's least cost for each state of one variable.

use aogrid_model::Cost;

use crate::table::lesser;

/// Sets `out[x]` to the least of `table[h][x][l] + low[l] + high[h]`.
#[inline(always)]
pub fn min_marginal(table: &[Cost], low: &[Cost], high: &[Cost], out: &mut [Cost]) {
    // Constant sizes unroll completely, and most variables are Boolean.
    match (low.len(), out.len(), high.len()) {
        (1, 2, 2) => general(table, &low[..1], &high[..2], &mut out[..2]),
        (2, 2, 1) => general(table, &low[..2], &high[..1], &mut out[..2]),
        (1, 2, 4) => general(table, &low[..1], &high[..4], &mut out[..2]),
        (2, 2, 2) => general(table, &low[..2], &high[..2], &mut out[..2]),
        (4, 2, 1) => general(table, &low[..4], &high[..1], &mut out[..2]),
        _ => general(table, low, high, out),
    }
}

#[inline(always)]
fn general(table: &[Cost], low: &[Cost], high: &[Cost], out: &mut [Cost]) {
    out.fill(Cost::INFINITY);
    let block_len = low.len() * out.len();
    for (at, &above) in high.iter().enumerate() {
        if block_len > 4 && above == Cost::INFINITY {
            continue;
        }
        let block = &table[at * block_len..][..block_len];
        if let [below] = *low {
            let shift = above + below;
            out.iter_mut().zip(block).for_each(|(out, cost)| *out = lesser(*out, cost + shift));
        } else {
            for (state, out) in out.iter_mut().enumerate() {
                let row = &block[state * low.len()..][..low.len()];
                *out = lesser(*out, least_sum(row, low) + above);
            }
        }
    }
}

#[inline(always)]
fn least_sum(a: &[Cost], b: &[Cost]) -> Cost {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut least = Cost::INFINITY;
    if !a.is_empty() {
        let mut lanes = [Cost::INFINITY; 4];
        for (a, b) in a.iter().zip(b) {
            lanes = std::array::from_fn(|lane| lesser(lanes[lane], a[lane] + b[lane]));
        }
        least = lesser(lesser(lanes[0], lanes[2]), lesser(lanes[1], lanes[3]));
    }
    a_rest.iter().zip(b_rest).fold(least, |least, (a, b)| lesser(least, a + b))
}

/// For each joint state of some variables, the sum of one cost from each of their rows.
#[inline(always)]
pub fn outer_sum(
    mut rows: impl Iterator<Item = impl ExactSizeIterator<Item = Cost> + DoubleEndedIterator>,
    sums: &mut Vec<Cost>,
) -> &[Cost] {
    let Some(first) = rows.next() else { return &[0.0] };
    sums.clear();
    sums.extend(first);
    for row in rows {
        let len = sums.len();
        sums.resize(len * row.len(), 0.0);
        for (state, cost) in row.enumerate().rev() {
            (0..len).for_each(|at| sums[state * len + at] = sums[at] + cost);
        }
    }
    sums
}
