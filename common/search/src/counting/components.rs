//! Components of the formula that is left, as sparse sets of bits.
//!
//! There is a bit for each variable and, in later words, for each long clause. A component is its
//! open variables and its long clauses that are not yet true. That fixes the formula that is left,
//! since a binary clause counts just when both its variables are open, so it is also the cache key.

use std::ops::Range;

use aogrid_inference::Ticks;

use crate::sat::{Cnf, Lit};

/// One word of a set.
#[derive(Clone, Copy)]
pub struct Block {
    word: usize,
    bits: u64,
}

impl Block {
    fn of(node: usize) -> Self {
        Self { word: node / 64, bits: 1 << (node % 64) }
    }

    /// From the highest down.
    #[inline]
    fn nodes(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let bit = self.bits.checked_ilog2()?;
            self.bits ^= 1 << bit;
            Some(64 * self.word + bit as usize)
        })
    }
}

/// Many sets, one after another.
#[derive(Clone)]
struct Sets {
    starts: Vec<usize>,
    blocks: Vec<Block>,
}

impl Sets {
    fn new(lists: Vec<Vec<usize>>) -> Self {
        let mut sets = Self { starts: vec![0], blocks: Vec::new() };
        for mut list in lists {
            list.sort_unstable();
            sets.blocks.extend(list.chunk_by(|a, b| a / 64 == b / 64).map(|nodes| {
                let bits = nodes.iter().fold(0, |bits, &node| bits | Block::of(node).bits);
                Block { word: nodes[0] / 64, bits }
            }));
            sets.starts.push(sets.blocks.len());
        }
        sets
    }

    #[inline]
    fn get(&self, index: usize) -> &[Block] {
        &self.blocks[self.starts[index]..self.starts[index + 1]]
    }
}

/// Where a component lies on the stack.
pub type Component = Range<usize>;

#[derive(Clone)]
pub struct Components {
    variable_words: usize,
    /// For a variable, its long clauses and its partners in binary ones. For a clause, its variables.
    neighbours: Sets,
    /// For each literal, its long clauses.
    satisfied: Sets,
    /// The whole formula, and then the components of each open branch.
    stack: Vec<Block>,
    /// The set being worked on. Empty between operations, as is `found`.
    open: Vec<u64>,
    found: Vec<u64>,
    found_words: Vec<usize>,
    frontier: Vec<Block>,
    pub ticks: Ticks,
}

impl Components {
    /// Also returns the whole formula, which need not be connected.
    pub fn new(cnf: &Cnf) -> (Self, Component) {
        let variable_words = cnf.variables().div_ceil(64);
        let mut long: Vec<_> = cnf.clauses.iter().filter(|clause| clause.len() > 2).collect();
        long.sort_by_cached_key(|clause| clause.iter().min().copied());
        let mut neighbours = vec![Vec::new(); 64 * variable_words + long.len()];
        let mut satisfied = vec![Vec::new(); cnf.costs.len()];
        for clause in &cnf.clauses {
            if let [a, b] = clause[..] {
                neighbours[a.var()].push(b.var());
                neighbours[b.var()].push(a.var());
            }
        }
        for (clause, node) in long.into_iter().zip(64 * variable_words..) {
            for lit in clause {
                neighbours[node].push(lit.var());
                neighbours[lit.var()].push(node);
                satisfied[lit.index()].push(node);
            }
        }
        let all = (0..cnf.variables()).chain(64 * variable_words..neighbours.len()).collect();
        let (stack, words) = (Sets::new(vec![all]).blocks, neighbours.len().div_ceil(64));
        let whole = 0..stack.len();
        let components = Self {
            variable_words,
            neighbours: Sets::new(neighbours),
            satisfied: Sets::new(satisfied),
            stack,
            open: vec![0; words],
            found: vec![0; words],
            found_words: Vec::new(),
            frontier: Vec::new(),
            ticks: 30 * cnf.size() as Ticks,
        };
        (components, whole)
    }

    pub fn stack_len(&self) -> usize {
        self.stack.len()
    }

    pub fn shorten_stack(&mut self, len: usize) {
        self.stack.truncate(len);
    }

    #[inline]
    pub fn variables(&self, component: &Component) -> impl Iterator<Item = usize> {
        let blocks = self.stack[component.clone()].iter().rev();
        blocks.filter(|block| block.word < self.variable_words).flat_map(|block| block.nodes())
    }

    /// Each run of up to 32 words is a header, which tells the words that are there, and those.
    pub fn write_key(&mut self, component: &Component, key: &mut Vec<u64>) {
        self.ticks += 5 * component.len() as Ticks;
        key.clear();
        for run in self.stack[component.clone()].chunk_by(|a, b| a.word / 32 == b.word / 32) {
            let start = (run[0].word as u64 / 32) << 32;
            key.push(run.iter().fold(start, |header, block| header | 1 << (block.word % 32)));
            key.extend(run.iter().map(|block| block.bits));
        }
    }

    /// The number of clauses that a variable is in, at most.
    pub fn degree(&self, var: usize) -> u32 {
        self.neighbours.get(var).iter().map(|block| block.bits.count_ones()).sum()
    }

    /// The variable with the greatest `bonus` plus number of clauses in the component, which is
    /// at most its entry in `degrees`.
    #[inline]
    pub fn best_variable(
        &mut self,
        component: &Component,
        degrees: &[f32],
        bonus: impl Fn(usize) -> f32,
    ) -> usize {
        self.load(component);
        let (mut best, mut best_score, mut ticks) = (0, f32::NEG_INFINITY, 0);
        for var in self.variables(component) {
            ticks += 3;
            let bonus = bonus(var);
            if bonus + degrees[var] > best_score {
                let row = self.neighbours.get(var);
                ticks += 4 + 2 * row.len();
                let live =
                    row.iter().map(|block| (block.bits & self.open[block.word]).count_ones());
                let score = bonus + live.sum::<u32>() as f32;
                if score > best_score {
                    (best, best_score) = (var, score);
                }
            }
        }
        self.ticks += ticks as Ticks;
        self.stack[component.clone()].iter().for_each(|block| self.open[block.word] = 0);
        best
    }

    /// Adds to `parts` what a component falls into once these literals are true. Each variable
    /// that is in no part goes to `settle`, with its value unless it is free.
    #[inline]
    pub fn split(
        &mut self,
        parent: &Component,
        assigned: &[Lit],
        parts: &mut Vec<Component>,
        mut settle: impl FnMut(usize, Option<bool>),
    ) {
        self.load(parent);
        for lit in assigned {
            // A learnt clause may have implied a literal of another component.
            let Block { word, bits } = Block::of(lit.var());
            if self.open[word] & bits != 0 {
                self.open[word] ^= bits;
                settle(lit.var(), Some(lit.value()));
                let clauses = self.satisfied.get(lit.index());
                self.ticks += 6 + clauses.len() as Ticks;
                clauses.iter().for_each(|block| self.open[block.word] &= !block.bits);
            }
        }
        let is_variables = |block: &Block| block.word < self.variable_words;
        let middle = parent.start + self.stack[parent.clone()].partition_point(is_variables);
        let is_occupied = |block: &&Block| self.open[block.word] != 0;
        let mut words_left = self.stack[parent.start..middle].iter().filter(is_occupied).count();
        for at in (parent.start..middle).rev() {
            let word = self.stack[at].word;
            while let Some(bit) = self.open[word].checked_ilog2() {
                let seed = 64 * word + bit as usize;
                if self.is_isolated(seed) {
                    self.open[word] ^= 1 << bit;
                    words_left -= usize::from(self.open[word] == 0);
                    settle(seed, None);
                    continue;
                }
                self.flood(seed, &mut words_left);
                if words_left == 0 {
                    // The flood ended early, but every clause that is left must belong to it.
                    for at in middle..parent.end {
                        let word = self.stack[at].word;
                        self.take(Block { word, bits: self.open[word] });
                    }
                }
                parts.push(self.push_found());
            }
        }
    }

    fn load(&mut self, component: &Component) {
        self.ticks += 10 + 3 * component.len() as Ticks;
        self.stack[component.clone()].iter().for_each(|block| self.open[block.word] = block.bits);
    }

    #[inline]
    fn is_isolated(&mut self, var: usize) -> bool {
        self.ticks += 12;
        self.neighbours.get(var).iter().all(|block| block.bits & self.open[block.word] == 0)
    }

    /// Moves nodes from `open` to `found`.
    #[inline]
    fn take(&mut self, Block { word, bits }: Block) {
        if self.found[word] == 0 && bits != 0 {
            self.found_words.push(word);
        }
        self.found[word] |= bits;
        self.open[word] ^= bits;
    }

    /// Finds what is connected to the seed, or stops when no word has an open variable left.
    fn flood(&mut self, seed: usize, words_left: &mut usize) {
        let first = Block::of(seed);
        self.take(first);
        *words_left -= usize::from(self.open[first.word] == 0);
        self.frontier.clear();
        self.frontier.push(first);
        let mut next = 0;
        while let Some(&block) = self.frontier.get(next) {
            next += 1;
            for node in block.nodes() {
                if *words_left == 0 {
                    return;
                }
                let row = self.neighbours.get(node);
                self.ticks += 6 + row.len() as Ticks;
                for &Block { word, bits } in row {
                    let bits = bits & self.open[word];
                    if bits != 0 {
                        self.ticks += 8;
                        if self.found[word] == 0 {
                            self.found_words.push(word);
                        }
                        self.found[word] |= bits;
                        self.open[word] ^= bits;
                        *words_left -=
                            usize::from(self.open[word] == 0 && word < self.variable_words);
                        self.frontier.push(Block { word, bits });
                    }
                }
            }
        }
    }

    fn push_found(&mut self) -> Component {
        let start = self.stack.len();
        self.found_words.sort_unstable();
        let block = |word| Block { word, bits: std::mem::take(&mut self.found[word]) };
        self.stack.extend(self.found_words.drain(..).map(block));
        start..self.stack.len()
    }
}
