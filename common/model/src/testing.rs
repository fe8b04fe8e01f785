//! Tiny random problems and their true optima, for tests.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::generate::{distinct, grid_edges};
use crate::{Cost, Evidence, Factor, Model, State, VarId};

const MAX_JOINT_STATES: usize = 20_000;

/// A problem small enough for [`brute_force`]. The seed picks the shape of the graph, the domains,
/// the share of zeros and ties, the scale of the weights, and the evidence.
pub fn random_problem(seed: u64) -> (Model, Evidence) {
    let rng = &mut Rng::with_seed(seed);
    let domains = random_domains(rng);
    let mut scopes = random_scopes(rng, domains.len());
    add_oddities(rng, &mut scopes, domains.len());

    // Neither the numbering nor the order within a scope may matter to a solver.
    let labels = distinct(rng, domains.len(), domains.len());
    for scope in &mut scopes {
        scope.iter_mut().for_each(|var| *var = labels[*var]);
        rng.shuffle(scope);
    }
    rng.shuffle(&mut scopes);

    let tables = Tables::random(rng, &domains);
    let factors = scopes.into_iter().map(|scope| tables.factor(rng, scope, &domains)).collect();
    let observed = if rng.bool() { 0 } else { rng.usize(0..=domains.len().min(3)) };
    let evidence = distinct(rng, observed, domains.len())
        .into_iter()
        .map(|var| (var, rng.usize(..domains[var]) as State))
        .collect();
    (Model { domains, factors }, evidence)
}

/// Variables to maximise, in any order: sometimes none, sometimes all, sometimes observed ones too.
pub fn random_query(model: &Model, evidence: &Evidence, seed: u64) -> Vec<VarId> {
    // The same seed has made the model, and must not decide the query in step with it.
    let rng = &mut Rng::with_seed(!seed);
    let share = pick(rng, &[0.0, 0.2, 0.4, 0.5, 0.5, 0.6, 0.8, 1.0]);
    let takes_observed = rng.bool();
    let may_take = |var: &VarId| takes_observed || evidence.iter().all(|(seen, _)| seen != var);
    let mut query: Vec<_> =
        (0..model.domains.len()).filter(may_take).filter(|_| rng.f64() < share).collect();
    rng.shuffle(&mut query);
    query
}

/// The least cost of any assignment that agrees with the evidence; infinity if all are impossible.
pub fn brute_force(model: &Model, evidence: &Evidence) -> Cost {
    let mut best = Cost::INFINITY;
    for_each_assignment(model, evidence, |assignment| best = best.min(model.cost(assignment)));
    best
}

/// Every possible assignment of the query, in the query's order, with its cost once the other
/// variables are summed out. The cheapest comes first.
pub fn query_costs(model: &Model, evidence: &Evidence, query: &[VarId]) -> Vec<(Vec<State>, Cost)> {
    let mut sums = BTreeMap::new();
    for_each_assignment(model, evidence, |assignment| {
        let cost = model.cost(assignment);
        if cost.is_finite() {
            let states: Vec<_> = query.iter().map(|&var| assignment[var]).collect();
            let sum = sums.entry(states).or_insert(Cost::INFINITY);
            *sum = cost.min(*sum) - (-(cost - *sum).abs()).exp().ln_1p();
        }
    });
    let mut costs: Vec<_> = sums.into_iter().collect();
    costs.sort_by(|a, b| a.1.total_cmp(&b.1));
    costs
}

fn for_each_assignment(model: &Model, evidence: &Evidence, mut visit: impl FnMut(&[State])) {
    let mut assignment = vec![0; model.domains.len()];
    let mut free: Vec<VarId> = (0..model.domains.len()).collect();
    for &(var, state) in evidence {
        assignment[var] = state;
        free.retain(|&other| other != var);
    }
    loop {
        visit(&assignment);
        let advanced = free.iter().any(|&var| {
            assignment[var] = (assignment[var] + 1) % model.domains[var] as State;
            assignment[var] != 0
        });
        if !advanced {
            return;
        }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_domains(rng: &mut Rng) -> Vec<usize> {
    let count = if rng.u8(..8) == 0 { rng.usize(0..=4) } else { rng.usize(5..=14) };
    let (least, most) = pick(rng, &[(2, 2), (2, 2), (2, 3), (1, 3), (1, 5), (2, 5)]);
    let mut joint_states = 1;
    let fits = |states: &usize| {
        joint_states *= states;
        joint_states <= MAX_JOINT_STATES
    };
    (0..count).map(|_| rng.usize(least..=most)).take_while(fits).collect()
}

fn random_scopes(rng: &mut Rng, variables: usize) -> Vec<Vec<VarId>> {
    let scattered = |rng: &mut Rng, count: usize, most: usize, first: VarId, end: VarId| {
        let scope = |_| {
            let arity = rng.usize(2..=most).min(end - first);
            distinct(rng, arity, end - first).into_iter().map(|var| first + var).collect()
        };
        (0..count).map(scope).collect::<Vec<_>>()
    };
    match rng.u8(..7) {
        0 => scattered(rng, variables, 3, 0, variables),
        1 => scattered(rng, 2 * variables, 4, 0, variables),
        2 => scattered(rng, 3 * variables, 2, 0, variables),
        3 => {
            let half = variables / 2;
            [scattered(rng, variables, 3, 0, half), scattered(rng, half, 3, half, variables)]
                .concat()
        }
        4 => (1..variables).map(|var| vec![var - 1, var]).collect(),
        5 => {
            let columns = rng.usize(2..=4);
            grid_edges(variables / columns, columns).map(Vec::from).collect()
        }
        // Parts that fall apart once a few shared variables are set, so that AND nodes branch.
        _ => (1..variables)
            .flat_map(|var| {
                let parent = (var - 1) / 2;
                [vec![parent, var], vec![parent.saturating_sub(1) / 2, var]]
            })
            .collect(),
    }
}

/// Unary factors, constants and repeated scopes.
fn add_oddities(rng: &mut Rng, scopes: &mut Vec<Vec<VarId>>, variables: usize) {
    let unary_share = pick(rng, &[0.0, 0.3, 1.0]);
    scopes.extend((0..variables).filter(|_| rng.f64() < unary_share).map(|var| vec![var]));
    if rng.u8(..5) == 0 {
        scopes.push(Vec::new());
    }
    while !scopes.is_empty() && rng.u8(..3) == 0 {
        scopes.push(scopes[rng.usize(..scopes.len())].clone());
    }
}

/// How one problem's tables are filled.
struct Tables {
    zero_share: f64,
    functional_share: f64,
    /// With a few levels of cost, optima tie.
    levels: Option<u32>,
    /// Negative when weights exceed one.
    least_cost: Cost,
    spread: Cost,
    /// An assignment that no zero rules out. Without it, many zeros leave nothing to search.
    spared: Option<Vec<usize>>,
}

impl Tables {
    fn random(rng: &mut Rng, domains: &[usize]) -> Self {
        Self {
            zero_share: pick(rng, &[0.0, 0.0, 0.0, 0.03, 0.1, 0.3, 0.6]),
            functional_share: pick(rng, &[0.0, 0.0, 0.1, 0.4]),
            levels: pick(rng, &[None, None, None, Some(2), Some(4)]),
            least_cost: pick(rng, &[0.0, 0.0, -2.0, -40.0]),
            spread: pick(rng, &[0.1, 3.0, 3.0, 30.0]),
            spared: (rng.u8(..4) > 0)
                .then(|| domains.iter().map(|&states| rng.usize(..states)).collect()),
        }
    }

    fn factor(&self, rng: &mut Rng, scope: Vec<VarId>, domains: &[usize]) -> Factor {
        let spared: Option<Vec<usize>> =
            self.spared.as_ref().map(|states| scope.iter().map(|&var| states[var]).collect());
        // The first variable determines the second.
        let function = (scope.len() == 2 && rng.f64() < self.functional_share).then(|| {
            let mut images: Vec<usize> =
                (0..domains[scope[0]]).map(|_| rng.usize(..domains[scope[1]])).collect();
            if let Some(states) = &spared {
                images[states[0]] = states[1];
            }
            images
        });
        Factor::tabulate(scope, domains, |states| {
            let zero = match &function {
                Some(images) => images[states[0]] != states[1],
                None => rng.f64() < self.zero_share && spared.as_deref() != Some(states),
            };
            let level = match self.levels {
                Some(levels) => f64::from(rng.u32(..levels)) / f64::from(levels),
                None => rng.f64(),
            };
            if zero { Cost::INFINITY } else { self.least_cost + level * self.spread }
        })
    }
}
