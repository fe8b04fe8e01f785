//! The inner loop of cost shifting: a table's least cost for each state of one variable.

use aogrid_model::Cost;

use crate::table::lesser;

/// Sets `out[x]` to the least of `table[h][x][l] + low[l] + high[h]`.
#[inline(always)]
pub fn min_marginal(table: &[Cost], low: &[Cost], high: &[Cost], out: &mut [Cost]) {
    out.fill(Cost::INFINITY);
    let block_len = low.len() * out.len();
    for (at, &above) in high.iter().enumerate() {
        if table.len() > 8 && above == Cost::INFINITY {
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

/// The same for a table of two or three Boolean variables, which is summed in registers. Most
/// tables of many models are such. Returns whether this one is. `row` gives what one of the
/// variables `below` or `above` adds, each of which has at least two states.
#[inline(always)]
pub fn min_boolean_marginal<T>(
    table: &[Cost],
    below: &[T],
    above: &[T],
    row: impl Fn(&T) -> [Cost; 2],
    out: &mut [Cost],
) -> bool {
    let both = |a: &T, b: &T| {
        let (a, b) = (row(a), row(b));
        [a[0] + b[0], a[1] + b[0], a[0] + b[1], a[1] + b[1]]
    };
    match (below, above, table.len()) {
        ([], [a], 4) => min_marginal(table, &[0.0], &row(a), &mut out[..2]),
        ([a], [], 4) => min_marginal(table, &row(a), &[0.0], &mut out[..2]),
        ([], [a, b], 8) => min_marginal(table, &[0.0], &both(a, b), &mut out[..2]),
        ([a], [b], 8) => min_marginal(table, &row(a), &row(b), &mut out[..2]),
        ([a, b], [], 8) => min_marginal(table, &both(a, b), &[0.0], &mut out[..2]),
        _ => return false,
    }
    true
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
