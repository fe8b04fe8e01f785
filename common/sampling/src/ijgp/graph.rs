//! The join graph of a mini-bucket partition, with a message each way on every edge.
//!
//! A cluster is a mini-bucket. It is joined to the one that gets its message, and to the next one
//! of its bucket by their variable alone. The edges that hold any one variable form a tree.

use aogrid_inference::minibucket::{Partition, Source};
use aogrid_inference::{Network, View, table_size};
use aogrid_model::{Cost, VarId};

/// The way that a message goes: to a later cluster, or to an earlier one.
pub const UP: usize = 0;
pub const DOWN: usize = 1;

pub struct Edge {
    pub scope: Vec<VarId>,
    /// By the way that they go.
    pub messages: [Vec<Cost>; 2],
}

impl Edge {
    pub fn view(&self, way: usize) -> View<'_> {
        View { scope: &self.scope, costs: &self.messages[way] }
    }
}

pub struct JoinGraph {
    /// Numbered in elimination order.
    pub network: Network,
    pub partition: Partition,
    /// First one for each cluster, which carries its mini-bucket's message or has no scope.
    pub edges: Vec<Edge>,
    /// For each cluster, the edges on which it sends each way.
    pub outgoing: Vec<[Vec<usize>; 2]>,
}

impl JoinGraph {
    pub fn new(network: Network, partition: Partition) -> Self {
        let edge = |scope: &[VarId]| {
            let uniform = vec![0.0; table_size(scope, &network.domains)];
            Edge { scope: scope.to_vec(), messages: [uniform.clone(), uniform] }
        };
        let mut edges: Vec<_> = partition.minis.iter().map(|mini| edge(&mini.scope[1..])).collect();
        let mut outgoing = vec![[Vec::new(), Vec::new()]; partition.minis.len()];
        for (cluster, mini) in partition.minis.iter().enumerate() {
            let mut join = |earlier: usize, id| {
                outgoing[earlier][UP].push(id);
                outgoing[cluster][DOWN].push(id);
            };
            for &input in &mini.inputs {
                if let Source::Message(sender) = input {
                    join(sender, sender);
                }
            }
            if cluster > partition.bucket(mini.scope[0]).start {
                join(cluster - 1, edges.len());
                edges.push(edge(&mini.scope[..1]));
            }
        }
        Self { network, partition, edges, outgoing }
    }

    /// A table of the network, or a message on its way up.
    pub fn view(&self, source: Source) -> View<'_> {
        let costs = match source {
            Source::Unary(var) => &self.network.unary[var],
            Source::Table(id) => &self.network.tables[id].costs,
            Source::Message(sender) => &self.edges[sender].messages[UP],
        };
        View { scope: self.partition.scope(&self.network, source), costs }
    }

    /// A cluster's own tables and all the messages that it gets.
    pub fn inputs(&self, cluster: usize) -> Vec<View<'_>> {
        let sources = self.partition.minis[cluster].inputs.iter();
        let own = sources.filter(|source| !matches!(source, Source::Message(_)));
        let mut inputs: Vec<_> = own.map(|&source| self.view(source)).collect();
        for (way, back) in [(UP, DOWN), (DOWN, UP)] {
            inputs.extend(self.outgoing[cluster][way].iter().map(|&id| self.edges[id].view(back)));
        }
        inputs
    }
}
