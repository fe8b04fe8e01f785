//! The table work of one message: slicing out fixed variables, then sums, then maxima.

use std::ops::Range;

use aogrid_inference::kernel::{Kernel, Minimise, Sum};
use aogrid_inference::{Ticks, View, table_size};
use aogrid_model::{Cost, State, VarId};

pub struct Eliminator<'a> {
    domains: &'a [usize],
    /// The variables before this one are summed.
    summed: usize,
    between_scope: Vec<VarId>,
    between: Vec<Cost>,
}

impl<'a> Eliminator<'a> {
    pub fn new(domains: &'a [usize], summed: usize) -> Self {
        Self { domains, summed, between_scope: Vec::new(), between: Vec::new() }
    }

    /// Eliminates all but `keep` from the sum of `inputs`, the summed variables first.
    pub fn eliminate(
        &mut self,
        kernel: &mut Kernel,
        inputs: &[View],
        keep: &[VarId],
        out: &mut [Cost],
    ) -> Ticks {
        let mut sums = false;
        self.between_scope.clear();
        self.between_scope.extend(keep);
        for &var in inputs.iter().flat_map(|input| input.scope) {
            if let Err(place) = self.between_scope.binary_search(&var) {
                match var < self.summed {
                    true => sums = true,
                    false => self.between_scope.insert(place, var),
                }
            }
        }
        if !sums {
            return kernel.eliminate(Minimise, self.domains, inputs, keep, out);
        } else if self.between_scope.len() == keep.len() {
            return kernel.eliminate(Sum::PLAIN, self.domains, inputs, keep, out);
        }
        let scope = &self.between_scope[..];
        let costs = at_least(&mut self.between, table_size(scope, self.domains));
        kernel.eliminate(Sum::PLAIN, self.domains, inputs, scope, costs)
            + kernel.eliminate(Minimise, self.domains, &[View { scope, costs }], keep, out)
    }
}

/// The first `len` costs of a buffer that only grows.
pub fn at_least(buffer: &mut Vec<Cost>, len: usize) -> &mut [Cost] {
    if buffer.len() < len {
        buffer.reserve_exact(len - buffer.len());
        buffer.resize(len, 0.0);
    }
    &mut buffer[..len]
}

#[derive(Default)]
pub struct Slicer {
    scopes: Vec<VarId>,
    copies: Vec<Cost>,
    slices: Vec<Slice>,
    /// The length and the stride of each run of free variables.
    axes: Vec<(usize, usize)>,
}

struct Slice {
    scope: Range<usize>,
    /// Among the copies, or in the table itself where it is contiguous there.
    costs: Range<usize>,
    is_copied: bool,
}

impl Slicer {
    /// Replaces each table by its slice at the fixed variables. Returns the work done.
    pub fn slice<'s>(
        &'s mut self,
        tables: &mut [View<'s>],
        domains: &[usize],
        fixed: &[Option<State>],
    ) -> Ticks {
        self.scopes.clear();
        self.copies.clear();
        self.slices.clear();
        tables.iter().for_each(|table| self.add(table, domains, fixed));
        for (table, slice) in tables.iter_mut().zip(&self.slices) {
            let source = if slice.is_copied { &self.copies } else { table.costs };
            *table = View {
                scope: &self.scopes[slice.scope.clone()],
                costs: &source[slice.costs.clone()],
            };
        }
        (40 * tables.len() + self.copies.len()) as Ticks
    }

    fn add(&mut self, table: &View, domains: &[usize], fixed: &[Option<State>]) {
        let (first_var, mut start, mut stride) = (self.scopes.len(), 0, 1);
        self.axes.clear();
        self.axes.push((1, 1));
        for &var in table.scope {
            if let Some(state) = fixed[var] {
                start += state as usize * stride;
            } else {
                self.scopes.push(var);
                match self.axes.last_mut() {
                    Some((len, step)) if *len * *step == stride => *len *= domains[var],
                    _ => self.axes.push((domains[var], stride)),
                }
            }
            stride *= domains[var];
        }
        let scope = first_var..self.scopes.len();
        self.slices.push(if let [(len, _)] = self.axes[..] {
            Slice { scope, costs: start..start + len, is_copied: false }
        } else {
            let first = self.copies.len();
            copy(&table.costs[start..], &self.axes, &mut self.copies);
            Slice { scope, costs: first..self.copies.len(), is_copied: true }
        });
    }
}

/// The first axis has stride 1.
fn copy(source: &[Cost], axes: &[(usize, usize)], out: &mut Vec<Cost>) {
    match *axes {
        [(1, _), (len, stride)] => out.extend((0..len).map(|at| source[at * stride])),
        [(len, _)] => out.extend_from_slice(&source[..len]),
        [ref inner @ .., (len, stride)] => {
            (0..len).for_each(|at| copy(&source[at * stride..], inner, out))
        }
        [] => unreachable!("the first axis is always there"),
    }
}
