//! The clusters of a join tree, and the changes to them that tighten its bound.

use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::{Network, table_size};
use aogrid_model::{Cost, VarId};

/// Below this size, a call of the kernel costs more than its entries do.
const SMALL_CLUSTER: usize = 256;
/// A message reads those of all other neighbours, so their number is kept small.
const MOST_CHILDREN: usize = 6;

/// Clusters in postorder, so the root is the last. It is its own parent.
#[derive(Clone)]
pub struct Shape {
    /// Each is sorted.
    pub scopes: Vec<Vec<VarId>>,
    pub parents: Vec<usize>,
}

pub fn union(a: &[VarId], b: &[VarId]) -> Vec<VarId> {
    let mut both = [a, b].concat();
    both.sort_unstable();
    both.dedup();
    both
}

impl Shape {
    /// One cluster per bucket. The tree has all its contexts.
    pub fn of(tree: &PseudoTree) -> Self {
        let bucket = |var| union(&[var], tree.context(var).expect("the tree is narrow"));
        let mut scopes: Vec<_> = (0..tree.root()).map(bucket).collect();
        scopes.push(Vec::new());
        let children = (0..=tree.root()).map(|var| tree.children(var).to_vec()).collect();
        Self::hanging_from(tree.root(), scopes, children)
    }

    /// Puts the clusters that can be reached from `root` into postorder.
    fn hanging_from(root: usize, mut scopes: Vec<Vec<VarId>>, children: Vec<Vec<usize>>) -> Self {
        let (mut preorder, mut stack) = (Vec::new(), vec![(root, 0)]);
        while let Some((cluster, parent)) = stack.pop() {
            stack.extend(children[cluster].iter().rev().map(|&child| (child, preorder.len())));
            preorder.push((std::mem::take(&mut scopes[cluster]), parent));
        }
        let last = preorder.len() - 1;
        let (scopes, parents) =
            preorder.into_iter().rev().map(|(scope, parent)| (scope, last - parent)).unzip();
        Self { scopes, parents }
    }

    pub fn root(&self) -> usize {
        self.scopes.len() - 1
    }

    /// What a cluster shares with its parent. For the root, nothing.
    pub fn separator(&self, cluster: usize) -> Vec<VarId> {
        let above = &self.scopes[self.parents[cluster]];
        let is_shared = |var: &VarId| cluster != self.root() && above.binary_search(var).is_ok();
        self.scopes[cluster].iter().copied().filter(is_shared).collect()
    }

    /// For each variable, the highest cluster that has it.
    pub fn tops(&self, variables: usize) -> Vec<usize> {
        let mut tops = vec![0; variables];
        for (cluster, scope) in self.scopes.iter().enumerate() {
            scope.iter().for_each(|&var| tops[var] = cluster);
        }
        tops
    }

    /// The same clusters, with each connected part hanging from the one that has the highest bound.
    pub fn rerooted(&self, bounds: &[Cost]) -> Self {
        let count = self.scopes.len();
        let mut neighbours = vec![Vec::new(); count];
        for cluster in (0..count).filter(|&cluster| !self.separator(cluster).is_empty()) {
            neighbours[cluster].push(self.parents[cluster]);
            neighbours[self.parents[cluster]].push(cluster);
        }
        let mut roots: Vec<_> = (0..count).filter(|&at| !self.scopes[at].is_empty()).collect();
        roots.sort_by(|&a, &b| bounds[b].total_cmp(&bounds[a]));
        let (mut children, mut placed) = (vec![Vec::new(); count + 1], vec![false; count]);
        for root in roots {
            let mut stack = vec![(root, count)];
            while let Some((cluster, parent)) = stack.pop() {
                if !std::mem::replace(&mut placed[cluster], true) {
                    children[parent].push(cluster);
                    stack.extend(neighbours[cluster].iter().map(|&next| (next, cluster)));
                }
            }
        }
        Self::hanging_from(count, [&self.scopes[..], &[Vec::new()]].concat(), children)
    }

    /// Carries maximised variables up past the sums that they depend on, as far as no cluster
    /// grows beyond `most_entries`. Those that have come least far go on first.
    pub fn promoted(&self, network: &Network, most_entries: usize) -> Self {
        let mut shape = self.clone();
        // The variables that wait to enter each cluster, after the sums that they have passed.
        let mut waiting: Vec<Vec<(usize, VarId)>> = vec![Vec::new(); self.scopes.len()];
        for cluster in 0..self.scopes.len() {
            let separator = self.separator(cluster);
            let ending = self.scopes[cluster].iter().filter(|var| !separator.contains(var));
            let sums = ending.clone().filter(|&&var| network.summed[var]).count();
            let mut rising: Vec<_> =
                ending.filter(|&&var| !network.summed[var]).map(|&var| (0, var)).collect();
            let scope = &mut shape.scopes[cluster];
            let mut entries = table_size(scope, &network.domains);
            waiting[cluster].sort_unstable();
            for &(passed, var) in &waiting[cluster] {
                if entries.saturating_mul(network.domains[var]) <= most_entries {
                    entries *= network.domains[var];
                    scope.push(var);
                    rising.push((passed + sums, var));
                }
            }
            scope.sort_unstable();
            if separator.iter().any(|&var| network.summed[var]) {
                waiting[self.parents[cluster]].extend(rising);
            }
        }
        shape
    }

    /// Merges neighbours wherever that makes no larger table, which puts more sums before maxima.
    pub fn merged(self, domains: &[usize]) -> Self {
        let root = self.root();
        let Self { mut scopes, parents } = self;
        let mut children = vec![Vec::new(); scopes.len()];
        for (cluster, &parent) in parents[..root].iter().enumerate() {
            let both = union(&scopes[cluster], &scopes[parent]);
            let larger = scopes[cluster].len().max(scopes[parent].len());
            if both.len() == larger || table_size(&both, domains) <= SMALL_CLUSTER {
                let orphans = std::mem::take(&mut children[cluster]);
                children[parent].extend(orphans);
                scopes[parent] = both;
            } else {
                children[parent].push(cluster);
            }
        }
        for cluster in 0..=root {
            while children[cluster].len() > MOST_CHILDREN {
                let siblings = std::mem::take(&mut children[cluster]);
                for group in siblings.chunks(MOST_CHILDREN) {
                    let is_shared = |var: &VarId| group.iter().any(|&at| scopes[at].contains(var));
                    let scope = scopes[cluster].iter().copied().filter(is_shared).collect();
                    children[cluster].push(scopes.len());
                    children.push(group.to_vec());
                    scopes.push(scope);
                }
            }
        }
        Self::hanging_from(root, scopes, children)
    }
}
