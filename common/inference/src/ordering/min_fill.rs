//! Randomised min-fill, weighted by domain size, with fill counts kept up to date incrementally.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use aogrid_model::VarId;
use fastrand::Rng;

use super::{Graph, min_degree};
use crate::{Meter, Ticks};

#[derive(Clone, Copy, Default)]
struct Vertex {
    /// Proportional to the logarithm of the domain size.
    weight: i64,
    /// The total weight of the neighbours.
    degree: i64,
    /// The sum over unjoined pairs of neighbours of the product of their weights.
    fill: i64,
    /// Its current key in the heap. Entries with another key are stale.
    key: u64,
    /// Scales the fill in this try, out of 256.
    noise: u32,
    /// Breaks ties in this try.
    luck: u16,
    touched: bool,
}

/// One elimination may overrun the allowance by this much.
const LONGEST_STEP: Ticks = 10_000_000;
const ELIMINATED: u64 = u64::MAX;

pub struct MinFill<'a> {
    graph: &'a Graph,
    /// Variables from this one on are never eliminated.
    free: usize,
    initial: Vec<Vertex>,
    log2_domains: Vec<f64>,
    vertices: Vec<Vertex>,
    neighbours: Vec<Vec<u32>>,
    heap: BinaryHeap<Reverse<(u64, u32)>>,
    touched: Vec<u32>,
    marks: Vec<u64>,
    mark: u64,
    order: Vec<VarId>,
}

impl<'a> MinFill<'a> {
    pub fn new(graph: &'a Graph, free: usize, meter: &mut Meter) -> Self {
        let log2_domains: Vec<_> = graph.domains.iter().map(|&size| (size as f64).log2()).collect();
        let weight = |log2: &f64| (4.0 * log2).round().max(1.0) as i64;
        let weights: Vec<_> = log2_domains.iter().map(weight).collect();
        let mut marked = vec![0; weights.len()];
        let mut initial = Vec::with_capacity(weights.len());
        for (var, &weight) in weights.iter().enumerate() {
            let degree = graph.neighbours(var).map(|other| weights[other]).sum();
            graph.neighbours(var).for_each(|other| marked[other] = weights[other]);
            let mut twice_fill = 0;
            for other in graph.neighbours(var).filter(|_| var < free) {
                let joined: i64 = graph.neighbours(other).map(|third| marked[third]).sum();
                twice_fill += weights[other] * (degree - weights[other] - joined);
                meter.spend(4 + graph.neighbours[other].len() as Ticks / 2);
            }
            graph.neighbours(var).for_each(|other| marked[other] = 0);
            initial.push(Vertex { weight, degree, fill: twice_fill / 2, ..Vertex::default() });
        }
        Self {
            graph,
            free,
            initial,
            log2_domains,
            vertices: Vec::new(),
            neighbours: Vec::new(),
            heap: BinaryHeap::new(),
            touched: Vec::new(),
            marks: vec![0; weights.len()],
            mark: 0,
            order: Vec::new(),
        }
    }

    /// A plain min-fill order. What is left when the allowance ends goes by minimum degree.
    pub fn complete_order(&mut self, rng: &mut Rng, meter: &mut Meter) -> Vec<VarId> {
        self.run(f64::INFINITY, 0, rng, meter);
        let rest: Vec<_> = (0..self.free).filter(|&v| self.vertices[v].key != ELIMINATED).collect();
        if rest.is_empty() {
            return self.order.clone();
        }
        let filled = Graph {
            neighbours: std::mem::take(&mut self.neighbours),
            domains: self.graph.domains.clone(),
            summed: self.graph.summed.clone(),
        };
        [self.order.clone(), min_degree::order(&filled, &rest, meter)].concat()
    }

    /// One noisy try, abandoned once its tables total more than `2^log2_limit` entries.
    pub fn order_within(
        &mut self,
        log2_limit: f64,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<Vec<VarId>> {
        let noise = [0, 32, 96, 256][rng.usize(..4)];
        self.run(log2_limit, noise, rng, meter).then(|| self.order.clone())
    }

    fn run(&mut self, log2_limit: f64, noise: u32, rng: &mut Rng, meter: &mut Meter) -> bool {
        self.vertices.clone_from(&self.initial);
        self.neighbours.clone_from(&self.graph.neighbours);
        self.heap.clear();
        self.order.clear();
        for var in 0..self.free {
            self.vertices[var].noise = 256 + rng.u32(..=noise);
            self.vertices[var].luck = rng.u16(..);
            self.requeue(var);
        }
        meter.spend(30 * self.vertices.len() as Ticks);
        let mut share_of_limit = 0.0;
        while let Some(Reverse((key, var))) = self.heap.pop() {
            let var = var as usize;
            if key != self.vertices[var].key {
                meter.spend(20);
                continue;
            }
            let context =
                self.neighbours[var].iter().map(|&other| self.log2_domains[other as usize]);
            share_of_limit += (context.sum::<f64>() + self.log2_domains[var] - log2_limit).exp2();
            // Each edge of the fill takes a pass over the neighbours.
            let Vertex { fill, weight, .. } = self.vertices[var];
            let joining = (fill / (weight * weight)) as Ticks * self.neighbours[var].len() as Ticks;
            let is_endless = joining > LONGEST_STEP.max(meter.left());
            if share_of_limit > 1.0 + 1e-9 || is_endless || meter.exhausted() {
                return false;
            }
            meter.spend(self.eliminate(var));
            self.order.push(var);
            if self.order.len() == self.free {
                break;
            }
        }
        true
    }

    fn requeue(&mut self, var: usize) {
        let vertex = &mut self.vertices[var];
        let score = (vertex.fill as u64 * u64::from(vertex.noise)).min((1 << 46) - 1);
        let waits = u64::from(!self.graph.summed[var]);
        let key = 1 + (waits << 62 | score << 16 | u64::from(vertex.luck));
        if var < self.free && vertex.key != ELIMINATED && vertex.key != key {
            vertex.key = key;
            self.heap.push(Reverse((key, var as u32)));
        }
    }

    fn touch(vertex: &mut Vertex, var: u32, touched: &mut Vec<u32>) {
        if !std::mem::replace(&mut vertex.touched, true) {
            touched.push(var);
        }
    }

    fn eliminate(&mut self, var: usize) -> Ticks {
        let context = std::mem::take(&mut self.neighbours[var]);
        let mut steps = 60;
        for (place, &a) in context.iter().enumerate() {
            if self.vertices[var].fill == 0 {
                break;
            }
            self.mark += 1;
            self.neighbours[a as usize].iter().for_each(|&c| self.marks[c as usize] = self.mark);
            steps += self.neighbours[a as usize].len() + context.len() - place;
            for &b in &context[place + 1..] {
                if self.marks[b as usize] != self.mark {
                    steps += 10 + 2 * self.neighbours[b as usize].len();
                    self.join(a as usize, b as usize);
                }
            }
        }

        let Vertex { weight, degree, .. } = self.vertices[var];
        self.vertices[var].key = ELIMINATED;
        for &other in &context {
            let list = &mut self.neighbours[other as usize];
            let place = list.iter().rposition(|&third| third as usize == var).expect("symmetric");
            steps += 10 + (list.len() - place) / 2;
            list.swap_remove(place);
            let vertex = &mut self.vertices[other as usize];
            vertex.degree -= weight;
            vertex.fill -= weight * (vertex.degree - (degree - vertex.weight));
            Self::touch(vertex, other, &mut self.touched);
        }
        self.neighbours[var] = context;
        while let Some(other) = self.touched.pop() {
            self.vertices[other as usize].touched = false;
            self.requeue(other as usize);
            steps += 12;
        }
        steps as Ticks
    }

    /// Adds a fill edge. The neighbours of `a` are marked.
    fn join(&mut self, a: usize, b: usize) {
        let (weight_a, weight_b) = (self.vertices[a].weight, self.vertices[b].weight);
        let mut shared = 0;
        for &third in &self.neighbours[b] {
            if self.marks[third as usize] == self.mark {
                let vertex = &mut self.vertices[third as usize];
                shared += vertex.weight;
                vertex.fill -= weight_a * weight_b;
                Self::touch(vertex, third, &mut self.touched);
            }
        }
        for (end, other, weight) in [(a, b, weight_b), (b, a, weight_a)] {
            let vertex = &mut self.vertices[end];
            vertex.fill += weight * (vertex.degree - shared);
            vertex.degree += weight;
            self.neighbours[end].push(other as u32);
        }
        self.marks[b] = self.mark;
    }
}
