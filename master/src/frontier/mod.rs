//! The top of an epoch's AND/OR graph, whose open tips are the subproblems.
//!
//! It is a graph, not a tree: nodes with the same context are merged. Bounds and solutions pass
//! up, and budgets pass down. A merged node's budget is the loosest over its parents.

mod central;
mod estimate;
mod prune;
mod revise;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use aogrid_inference::Ticks;
use aogrid_model::{Cost, State};
use aogrid_search::{Finding, NodeId, Space};
use aogrid_solver::{Epoch, Job, central_space};
use serde::{Deserialize, Serialize};

use estimate::Estimator;
pub use estimate::{Features, largest_first};

/// A node's place in its frontier.
pub type NodeIndex = usize;
const ROOT: NodeIndex = 0;
/// The time to build the central heuristic on a slow machine, per tick of a pass over the network,
const CENTRAL_NANOS_PER_TICK: u64 = 30;
/// and how much of that may lie past the time limit.
const GRACE: Duration = Duration::from_millis(50);

/// Whether `lower` reaches `limit`, up to the rounding in sums of this size. Beyond 1e11 they are
/// whole numbers, which are not rounded.
fn reaches(lower: Cost, limit: Cost) -> bool {
    lower >= limit || limit - lower <= 1e-9 + 1e-13 * limit.abs().min(lower.abs()).min(1e11)
}

/// An OR node.
#[derive(Serialize, Deserialize)]
struct Node {
    id: NodeId,
    /// The best bound that was reported for it.
    floor: Cost,
    /// The best solution that was reported for it, with its cost as scored here.
    solution: Option<(Cost, Vec<State>)>,
    /// `None` for a tip.
    branches: Option<Vec<Branch>>,
    // The rest is derived, by `revise`.
    lower: Cost,
    upper: Cost,
    /// Only solutions below this matter to a parent. −∞ if none needs the node.
    budget: Cost,
    /// How much the best bound on a whole solution through it exceeds the root's bound.
    regret: Cost,
}

impl Node {
    fn limit(&self) -> Cost {
        self.budget.min(self.upper)
    }

    fn matters(&self) -> bool {
        !reaches(self.lower, self.limit())
    }
}

/// An AND node.
#[derive(Serialize, Deserialize)]
struct Branch {
    state: State,
    arc: Cost,
    floor: Cost,
    children: Vec<NodeIndex>,
}

#[derive(Serialize, Deserialize)]
pub struct Frontier {
    #[serde(skip)]
    pub epoch: Arc<Epoch>,
    #[serde(skip)]
    job: Arc<Job>,
    nodes: Vec<Node>,
    #[serde(skip)]
    places: HashMap<NodeId, NodeIndex>,
    /// The nodes that have branches.
    expanded: Vec<NodeIndex>,
    /// Built at the first expansion, which most jobs never reach.
    #[serde(skip)]
    central: Option<Space>,
    /// Until the job's time limit, as of the latest event.
    #[serde(skip)]
    pub time_left: Option<Duration>,
    estimator: Option<Estimator>,
    /// The tips that mattered at the last revision, the largest first.
    open: Vec<NodeIndex>,
    /// The gap between the bounds then.
    gap: Cost,
    /// The findings applied since then,
    changes: usize,
    /// whether they have added tips,
    has_grown: bool,
    /// and how long a core has searched meanwhile.
    waited: Ticks,
    /// The nodes that the last pruning left.
    kept: usize,
    /// What all this has cost the master, for a simulator to charge.
    pub work: Ticks,
    /// Working memory for scoring.
    scored: Vec<State>,
}

impl Frontier {
    pub fn new(epoch: Arc<Epoch>, job: Arc<Job>) -> Self {
        let mut frontier = Self {
            scored: vec![0; epoch.ordered.network.variables() + 1],
            epoch,
            job,
            nodes: Vec::new(),
            places: HashMap::new(),
            expanded: Vec::new(),
            central: None,
            time_left: None,
            estimator: None,
            open: Vec::new(),
            gap: Cost::INFINITY,
            changes: 1,
            has_grown: true,
            waited: 0,
            kept: 0,
            work: 0,
        };
        frontier.add_node(frontier.epoch.ordered.root());
        frontier
    }

    /// Rebuilds what a snapshot leaves out.
    pub fn restore(&mut self, job: Arc<Job>) {
        self.places = self.nodes.iter().map(|node| node.id.clone()).zip(0..).collect();
        self.job = job;
    }

    fn add_node(&mut self, id: NodeId) -> NodeIndex {
        self.places.insert(id.clone(), self.nodes.len());
        let (floor, upper) = (Cost::MIN, Cost::INFINITY);
        self.nodes.push(Node {
            id,
            floor,
            solution: None,
            branches: None,
            lower: floor,
            upper,
            budget: upper,
            regret: 0.0,
        });
        self.nodes.len() - 1
    }

    pub fn id(&self, node: NodeIndex) -> &NodeId {
        &self.nodes[node].id
    }

    pub fn place_of(&self, id: &NodeId) -> Option<NodeIndex> {
        self.places.get(id).copied()
    }

    pub fn features(&self, node: NodeIndex) -> Features {
        let Node { id, regret, .. } = &self.nodes[node];
        let features = |estimator: &Estimator| estimator.features(id.var, *regret, self.gap);
        self.estimator.as_ref().map(features).unwrap_or_default()
    }

    pub fn log2_ticks(&self, features: &Features) -> f64 {
        self.estimator.as_ref().map_or(0.0, |estimator| estimator.log2_ticks(features))
    }

    /// The same estimate, kept finite.
    pub fn ticks(&self, features: &Features) -> f64 {
        self.log2_ticks(features).min(100.0).exp2()
    }

    /// Recalibrates the estimates by a subproblem that has run.
    pub fn learn(&mut self, features: &Features, ticks: Ticks, has_closed: bool) {
        self.estimator.iter_mut().for_each(|it| it.learn(features, ticks, has_closed));
    }

    /// The budget to search a tip with, unless it no longer matters.
    pub fn budget(&self, node: NodeIndex) -> Option<Cost> {
        let Node { floor, solution, budget, branches, .. } = &self.nodes[node];
        let limit = solution.as_ref().map_or(*budget, |(cost, _)| budget.min(*cost));
        (branches.is_none() && !reaches(*floor, limit)).then_some(limit)
    }

    /// The tips that matter, the largest first.
    pub fn open(&self) -> impl Iterator<Item = NodeIndex> + '_ {
        self.open.iter().copied().filter(|&node| self.budget(node).is_some())
    }

    /// Takes in what a worker has found. Its solution is scored again here.
    pub fn apply(&mut self, finding: Finding) -> Result<(), String> {
        let Some(index) = self.place_of(&finding.node) else { return Ok(()) };
        self.changes += 1;
        self.work += 300 + 20 * finding.solution.as_ref().map_or(0, Vec::len) as Ticks;
        self.nodes[index].floor = self.nodes[index].floor.max(finding.lower);
        if let Some(states) = finding.solution {
            let cost = self
                .score(&finding.node, &states)
                .ok_or("a solution does not fit its subproblem")?
                + finding.sums;
            let known = &mut self.nodes[index].solution;
            if cost < known.as_ref().map_or(Cost::INFINITY, |(known, _)| *known) {
                *known = Some((cost, states));
            }
        }
        if !finding.branches.is_empty() && !self.epoch.ordered.is_summed(finding.node.var) {
            self.expand(index)?;
            for branch in self.nodes[index].branches.iter_mut().flatten() {
                let floor =
                    finding.branches.get(branch.state as usize).ok_or("a branch is missing")?;
                branch.floor = branch.floor.max(*floor);
            }
        }
        Ok(())
    }

    /// Takes in the result of a search that ran to its end, under `budget` or a looser one.
    pub fn close(&mut self, node: NodeIndex, budget: Cost, finding: Finding) -> Result<(), String> {
        self.apply(finding)?;
        let node = &mut self.nodes[node];
        let proved = node.solution.as_ref().map_or(budget, |(cost, _)| budget.min(*cost));
        // The worker adds the same costs in another order.
        if node.floor < proved && proved - node.floor > 1e-7 + 1e-11 * node.floor.abs() {
            return Err(format!("a subproblem was claimed at {}, but scores {proved}", node.floor));
        }
        node.floor = node.floor.max(proved);
        Ok(())
    }

    fn score(&mut self, node: &NodeId, states: &[State]) -> Option<Cost> {
        let ordered = &self.epoch.ordered;
        let subtree = ordered.subtree(node.var);
        let in_range =
            subtree.clone().zip(states).all(|(var, &state)| (state as usize) < ordered.domain(var));
        (in_range && states.len() == subtree.len()).then(|| {
            ordered.lead_to(node, &mut self.scored);
            self.scored[subtree.clone()].copy_from_slice(states);
            ordered.arc_costs(subtree, &self.scored)
        })
    }

    /// Whether the central heuristic is there, or can be built in time. The scheduler cannot end
    /// the job meanwhile.
    pub fn can_grow(&self) -> bool {
        let is_in_time = |left: Duration| {
            let nanos = CENTRAL_NANOS_PER_TICK * self.epoch.ordered.network.pass_ticks();
            Duration::from_nanos(nanos).saturating_sub(GRACE) <= left
        };
        self.central.is_some() || self.time_left.is_none_or(is_in_time)
    }

    /// Gives a tip its branches, and their children the bounds of the central heuristic.
    fn expand(&mut self, index: NodeIndex) -> Result<(), String> {
        if self.nodes[index].branches.is_some() || !self.can_grow() {
            return Ok(());
        }
        let ordered = self.epoch.ordered.clone();
        let space = self.central.take().or_else(|| central_space(&self.epoch, &self.job));
        let space = space.ok_or("out of memory")?;
        self.estimator.get_or_insert_with(|| Estimator::new(&ordered));
        let var = self.nodes[index].id.var;
        let children = ordered.children(var);
        let mut assignment = ordered.assignment_at(&self.nodes[index].id);
        let mut branches = Vec::new();
        for state in 0..ordered.domain(var) as State {
            assignment[var] = state;
            let arc = ordered.arc_costs(var..var + 1, &assignment);
            if arc == Cost::INFINITY {
                continue;
            }
            let mut branch = Branch { state, arc, floor: Cost::MIN, children: Vec::new() };
            for child in children {
                let id = ordered.node(*child, &assignment);
                if !self.places.contains_key(&id) {
                    self.add_node(id.clone());
                    self.work += 1000 + 5 * ordered.subtree(*child).len() as Ticks;
                    let mut finding = space.finding(*child, &mut assignment);
                    // Small exact siblings are read off here. The main line is for the workers.
                    finding.solution.take_if(|_| Some(child) == children.last());
                    space.price(&mut finding);
                    self.apply(finding)?;
                }
                branch.children.push(self.places[&id]);
            }
            branches.push(branch);
        }
        self.nodes[index].branches = Some(branches);
        self.expanded.push(index);
        (self.central, self.has_grown) = (Some(space), true);
        self.changes += 1;
        Ok(())
    }
}
