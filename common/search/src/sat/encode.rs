//! Writing a network as clauses. Each possible assignment becomes exactly one model, of the same
//! cost, because the network's own variables determine every auxiliary one.

use aogrid_inference::{Meter, Network};
use aogrid_model::{Cost, State, VarId};

use super::cubes::Cubes;
use super::{Clause, Cnf, Lit};

/// The states of a larger domain exclude each other through a ladder, instead of pair by pair.
const LARGEST_PAIRWISE: usize = 24;

/// For each state of each variable, the literal that is true just when it has that state.
#[derive(Clone, Default)]
pub struct Indicators(Vec<Vec<Lit>>);

impl Indicators {
    #[inline]
    pub fn of(&self, var: VarId) -> &[Lit] {
        &self.0[var]
    }

    #[inline]
    pub fn get(&self, var: VarId, state: State) -> Lit {
        self.0[var][state as usize]
    }
}

/// Writes a network as a [`Cnf`]. It works in slices, and must be given the same network each time.
#[derive(Clone, Default)]
pub struct Encoder {
    only_zeros: bool,
    cnf: Cnf,
    indicators: Indicators,
    table: usize,
    cubes: Option<Cubes>,
}

impl Encoder {
    /// An encoder that keeps what is possible, but not what it costs.
    pub fn of_zeros() -> Self {
        Self { only_zeros: true, ..Self::default() }
    }

    /// The formula, unless the meter ends first.
    pub fn run(&mut self, network: &Network, meter: &mut Meter) -> Option<(Cnf, Indicators)> {
        while !meter.exhausted() {
            if let Some(unary) = network.unary.get(self.indicators.0.len()) {
                meter.spend(60 * (unary.len() * unary.len().min(LARGEST_PAIRWISE)) as u64);
                self.add_variable(unary);
            } else if let Some(table) = network.tables.get(self.table) {
                let cubes = self.cubes.get_or_insert_with(|| Cubes::of(table, self.only_zeros));
                meter.spend(40);
                if let Some((cube, cost)) = cubes.next(table, &network.domains, meter) {
                    let denial = cube.iter().map(|&(var, state)| !self.indicators.get(var, state));
                    let (denial, extra) = (denial.collect(), cost - cubes.base);
                    self.charge(denial, extra);
                } else {
                    self.cnf.constant += cubes.base;
                    (self.table, self.cubes) = (self.table + 1, None);
                }
            } else {
                self.charge(Vec::new(), network.constant);
                return Some((std::mem::take(&mut self.cnf), std::mem::take(&mut self.indicators)));
            }
        }
        None
    }

    fn add_variable(&mut self, unary: &[Cost]) {
        let states: Vec<_> = if unary.len() == 2 {
            let lit = self.cnf.new_variable();
            vec![!lit, lit]
        } else {
            let states: Vec<_> = unary.iter().map(|_| self.cnf.new_variable()).collect();
            self.allow_exactly_one(&states);
            states
        };
        states.iter().zip(unary).for_each(|(&lit, &cost)| self.charge(vec![!lit], cost));
        self.indicators.0.push(states);
    }

    fn allow_exactly_one(&mut self, states: &[Lit]) {
        self.cnf.clauses.push(states.to_vec());
        if states.len() <= LARGEST_PAIRWISE {
            for (place, &a) in states.iter().enumerate() {
                self.cnf.clauses.extend(states[..place].iter().map(|&b| vec![!a, !b]));
            }
            return;
        }
        let mut any_earlier = states[0];
        for &state in &states[1..] {
            self.cnf.clauses.push(vec![!any_earlier, !state]);
            any_earlier = !self.falsity_of(vec![any_earlier, state]);
        }
    }

    /// Makes it cost this much to falsify the clause.
    fn charge(&mut self, clause: Clause, cost: Cost) {
        if cost == Cost::INFINITY {
            self.cnf.clauses.push(clause);
        } else if clause.is_empty() {
            self.cnf.constant += cost;
        } else {
            let lit = if let [only] = clause[..] { !only } else { self.falsity_of(clause) };
            self.cnf.costs[lit.index()] += cost;
        }
    }

    /// A new literal that is true just when the clause is false.
    fn falsity_of(&mut self, mut clause: Clause) -> Lit {
        let falsity = self.cnf.new_variable();
        self.cnf.clauses.extend(clause.iter().map(|&lit| vec![!falsity, !lit]));
        clause.push(falsity);
        self.cnf.clauses.push(clause);
        falsity
    }
}
