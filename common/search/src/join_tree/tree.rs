//! A join tree with its tables and its messages towards the root. Searches share it.

use aogrid_inference::kernel::{Kernel, Minimise};
use aogrid_inference::{Meter, Network, Table, Ticks, View, table_size};
use aogrid_model::{Cost, VarId};

use super::shape::{Shape, union};
use super::slicing::Eliminator;

/// Touching new memory costs more than the arithmetic.
pub(super) const FRESH_ENTRY_TICKS: Ticks = 3;
/// A cluster's tables are added up in advance while their sum has no more entries than this.
const SMALL_TABLE: usize = 1024;

/// A table that a cluster makes of its own tables and of messages to it.
pub(super) struct Link {
    pub cluster: usize,
    pub scope: Vec<VarId>,
    pub inputs: Vec<usize>,
    /// The links that have it as an input.
    pub readers: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Cluster {
    pub tables: Vec<Table>,
    /// The maximised variables that no higher cluster has.
    pub own: Vec<VarId>,
    /// The links that it makes.
    pub links: Vec<usize>,
}

/// Its variables are numbered with the summed ones first and the root's last. Those that a search
/// has fixed then select one contiguous slice of most tables.
pub struct JoinTree {
    pub(super) domains: Vec<usize>,
    /// How many variables are summed.
    pub(super) summed: usize,
    /// The network's number for each variable, and the reverse.
    pub(super) originals: Vec<VarId>,
    pub(super) renamed: Vec<VarId>,
    pub(super) tops: Vec<usize>,
    pub(super) clusters: Vec<Cluster>,
    /// Each cluster's message up, then each one's message from above, then each one's belief.
    pub(super) links: Vec<Link>,
    /// For each maximised variable, the links that eliminate it.
    pub(super) eliminators: Vec<Vec<usize>>,
    /// The messages up, with nothing decided. The root's is the bound.
    pub(super) upward: Vec<Vec<Cost>>,
    /// A search keeps about this many costs for backtracking.
    pub(super) trail_entries: usize,
}

impl JoinTree {
    /// `None` if the meter is stopped.
    pub(super) fn build(
        network: &Network,
        shape: &Shape,
        trail_entries: usize,
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Self> {
        let tops = shape.tops(network.variables());
        let mut originals: Vec<_> = (0..network.variables()).collect();
        originals.sort_by_key(|&var| (!network.summed[var], tops[var]));
        let mut renamed = vec![0; originals.len()];
        originals.iter().enumerate().for_each(|(new, &old)| renamed[old] = new);
        meter.spend(6 * network.pass_ticks() + 2000 * shape.scopes.len() as u64);
        let network = network.reordered(&originals);
        let mut tree = Self {
            domains: network.domains.clone(),
            summed: network.summed.iter().filter(|&&summed| summed).count(),
            tops: originals.iter().map(|&var| tops[var]).collect(),
            clusters: shape.scopes.iter().map(|_| Cluster::default()).collect(),
            links: Vec::new(),
            eliminators: vec![Vec::new(); originals.len()],
            upward: Vec::new(),
            originals,
            renamed,
            trail_entries,
        };
        (tree.summed..tree.tops.len()).for_each(|var| tree.clusters[tree.tops[var]].own.push(var));
        tree.place_tables(network, kernel, meter);
        tree.link(shape);
        tree.pass_up(kernel, meter)?;
        Some(tree)
    }

    /// No assignment costs less.
    pub fn bound(&self) -> Cost {
        self.upward[self.clusters.len() - 1][0]
    }

    /// The link that bounds each joint state of a cluster's own variables.
    pub(super) fn belief(&self, cluster: usize) -> usize {
        2 * self.clusters.len() + cluster
    }

    fn place_tables(&mut self, network: Network, kernel: &mut Kernel, meter: &mut Meter) {
        let unary = network.unary.into_iter().enumerate();
        let mut tables = network.tables;
        tables.extend(unary.map(|(var, costs)| Table { scope: vec![var], costs }));
        tables.push(Table { scope: Vec::new(), costs: vec![network.constant] });
        tables.sort_by_key(|table| std::cmp::Reverse(table.costs.len()));
        // Each cluster's tables in groups, after the scope of each group.
        let mut groups: Vec<Vec<(Vec<VarId>, Vec<View>)>> = vec![Vec::new(); self.clusters.len()];
        for table in &tables {
            let home = table.scope.iter().map(|&var| self.tops[var]).min();
            let groups = &mut groups[home.unwrap_or(self.clusters.len() - 1)];
            let fitting = groups.iter_mut().find_map(|group| {
                let both = union(&group.0, &table.scope);
                let is_small = table_size(&both, &self.domains) <= SMALL_TABLE;
                (is_small || both.len() == group.0.len()).then_some((group, both))
            });
            match fitting {
                Some((group, both)) => {
                    group.0 = both;
                    group.1.push(table.view());
                }
                None => groups.push((table.scope.clone(), vec![table.view()])),
            }
        }
        for (cluster, groups) in self.clusters.iter_mut().zip(groups) {
            for (scope, views) in groups {
                let mut costs = vec![0.0; table_size(&scope, &self.domains)];
                meter.spend(kernel.eliminate(Minimise, &self.domains, &views, &scope, &mut costs));
                cluster.tables.push(Table { scope, costs });
            }
        }
    }

    fn link(&mut self, shape: &Shape) {
        let (count, root) = (self.clusters.len(), shape.root());
        let rename = |scope: &[VarId]| {
            union(&scope.iter().map(|&var| self.renamed[var]).collect::<Vec<_>>(), &[])
        };
        let mut arriving = vec![Vec::new(); count];
        for cluster in 0..root {
            arriving[shape.parents[cluster]].push(cluster);
            arriving[cluster].push(count + cluster);
        }
        let link = |cluster: usize, scope, reverse: Option<usize>| {
            let inputs = arriving[cluster].iter().copied().filter(|&id| Some(id) != reverse);
            Link { cluster, scope, inputs: inputs.collect(), readers: Vec::new() }
        };
        let separator = |at| rename(&shape.separator(at));
        let up = (0..count).map(|at| link(at, separator(at), Some(count + at)));
        let down = (0..count).map(|at| link(shape.parents[at], separator(at), Some(at)));
        let beliefs = (0..count).map(|at| link(at, self.clusters[at].own.clone(), None));
        self.links = up.chain(down).chain(beliefs).collect();
        for id in 0..self.links.len() {
            for input in self.links[id].inputs.clone() {
                self.links[input].readers.push(id);
            }
            let Link { cluster, scope, .. } = &self.links[id];
            self.clusters[*cluster].links.push(id);
            for var in shape.scopes[*cluster].iter().map(|&var| self.renamed[var]) {
                if var >= self.summed && scope.binary_search(&var).is_err() {
                    self.eliminators[var].push(id);
                }
            }
        }
    }

    fn pass_up(&mut self, kernel: &mut Kernel, meter: &mut Meter) -> Option<()> {
        let mut eliminator = Eliminator::new(&self.domains, self.summed);
        for (cluster, link) in self.clusters.iter().zip(&self.links) {
            if meter.stopped() {
                return None;
            }
            let message =
                |&id: &usize| View { scope: &self.links[id].scope, costs: &self.upward[id] };
            let tables = cluster.tables.iter().map(Table::view);
            let inputs: Vec<_> = tables.chain(link.inputs.iter().map(message)).collect();
            let mut costs = vec![0.0; table_size(&link.scope, &self.domains)];
            meter.spend(eliminator.eliminate(kernel, &inputs, &link.scope, &mut costs));
            meter.spend(FRESH_ENTRY_TICKS * costs.len() as u64);
            self.upward.push(costs);
        }
        Some(())
    }
}
