//! How one call of the kernel walks its joint table.
//!
//! The lowest variables are *inner*: they span a block, and a contiguous part of every input.
//! The *outer* ones are the digits of a counter over blocks, eliminated digits first, so that
//! consecutive blocks merge into one *run* of the output.

use std::cmp::Reverse;
use std::ops::Range;

use aogrid_model::VarId;

use crate::View;
use crate::table::unite;

/// A few blocks of this size stay in the first-level cache.
const BLOCK_ENTRIES: usize = 768;
/// Below this, a block is too short for SIMD, and takes another variable of any size.
const SHORT_BLOCK: usize = 16;

/// How an input spreads over a block, which is cut into equal pieces with an offset each.
#[derive(Clone, Copy)]
pub enum Spread {
    /// A piece is this many consecutive entries.
    Copy(usize),
    /// A piece is one entry, this many times.
    Repeat(usize),
}

pub struct Operand {
    /// Its place among the inputs.
    pub input: usize,
    pub spread: Spread,
    /// Its part of [`Layout::offsets`].
    pub offsets: Range<usize>,
    /// Where its stride for each digit starts in [`Layout::strides`].
    pub strides: usize,
    /// The first digit that it depends on. It need not be read again until that one moves.
    pub level: usize,
}

#[derive(Default)]
pub struct Layout {
    pub block_len: usize,
    pub blocks: usize,
    pub blocks_per_run: usize,
    /// The number of states of each digit.
    pub radices: Vec<usize>,
    /// The slowest to change first.
    pub operands: Vec<Operand>,
    pub offsets: Vec<u32>,
    pub strides: Vec<usize>,
    /// The stride and domain size of each eliminated inner variable, highest first.
    pub folds: Vec<(usize, usize)>,
    joint: Vec<VarId>,
    digits: Vec<VarId>,
}

impl Layout {
    pub fn new(domains: &[usize], inputs: &[View], keep: &[VarId]) -> Self {
        let mut layout = Self::default();
        layout.arrange(domains, inputs, keep);
        layout
    }

    pub fn arrange(&mut self, domains: &[usize], inputs: &[View], keep: &[VarId]) {
        self.joint.clear();
        self.joint.extend_from_slice(keep);
        for input in inputs {
            unite(&self.joint, input.scope, &mut self.digits);
            std::mem::swap(&mut self.joint, &mut self.digits);
        }

        let mut inner = 0;
        self.block_len = 1;
        self.folds.clear();
        for var in &self.joint {
            if self.block_len >= SHORT_BLOCK && self.block_len * domains[*var] > BLOCK_ENTRIES {
                break;
            }
            if !keep.contains(var) {
                self.folds.push((self.block_len, domains[*var]));
            }
            self.block_len *= domains[*var];
            inner += 1;
        }
        self.folds.reverse();

        let outer = &self.joint[inner..];
        self.digits.clear();
        self.digits.extend(outer.iter().filter(|var| !keep.contains(var)));
        self.blocks_per_run = self.digits.iter().map(|&var| domains[var]).product();
        self.digits.extend(outer.iter().filter(|var| keep.contains(var)));
        self.radices.clear();
        self.radices.extend(self.digits.iter().map(|&var| domains[var]));
        self.blocks = self.radices.iter().product();

        self.operands.clear();
        self.offsets.clear();
        self.strides.clear();
        for (input, view) in inputs.iter().enumerate() {
            self.add_operand(input, view.scope, inner, domains);
        }
        if self.blocks > 1 {
            self.operands.sort_by_key(|operand| Reverse(operand.level));
        }
    }

    fn add_operand(&mut self, input: usize, scope: &[VarId], inner: usize, domains: &[usize]) {
        let inner = &self.joint[..inner];
        let copies = !scope.is_empty() && scope.first() == inner.first();
        let first_offset = self.offsets.len();
        self.offsets.push(0);
        let (mut seen, mut stride, mut piece, mut in_piece) = (0, 1, 1, true);
        for &var in inner {
            let present = scope.get(seen) == Some(&var);
            in_piece &= present == copies;
            if in_piece {
                piece *= domains[var];
            } else {
                let (step, pieces) = (if present { stride } else { 0 }, self.offsets.len());
                for state in 1..domains[var] {
                    let from = self.offsets.len();
                    self.offsets.extend_from_within(first_offset..pieces);
                    self.offsets[from..].iter_mut().for_each(|at| *at += (state * step) as u32);
                }
            }
            if present {
                seen += 1;
                stride *= domains[var];
            }
        }

        let strides = self.strides.len();
        self.strides.resize(strides + self.digits.len(), 0);
        let mut level = self.digits.len();
        for &var in &scope[seen..] {
            let digit = self.digits.iter().position(|&other| other == var).expect("in the joint");
            self.strides[strides + digit] = stride;
            stride *= domains[var];
            level = level.min(digit);
        }
        let spread = if copies { Spread::Copy(piece) } else { Spread::Repeat(piece) };
        let offsets = first_offset..self.offsets.len();
        self.operands.push(Operand { input, spread, offsets, strides, level });
    }
}
