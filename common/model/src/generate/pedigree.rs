//! Genetic linkage models, whose MAP assignment is the most likely set of haplotypes.
//!
//! At each locus a person has a paternal and a maternal allele. A founder's alleles follow the
//! population's frequencies. Anyone else's are copied from a parent, and a binary selector per
//! meiosis says which of the parent's two. Selectors at neighbouring loci differ only by
//! recombination. Marker data show a person's two alleles, but not which came from whom. The data
//! come from simulating this same process, so they are always possible.

use fastrand::Rng;

use super::{cost_of, uniform};
use crate::model::allowed_if;
use crate::{Cost, Factor, Model, VarId};

/// The chance that a marriage joins two members of the family, which closes a loop.
const INBREEDING: f64 = 0.15;

/// Father and mother, who come earlier in the family. A founder has none.
type Parents = Option<[usize; 2]>;

/// A variable and its simulated state.
#[derive(Clone, Copy)]
struct Simulated {
    var: VarId,
    state: usize,
}

/// A family of `people`, with `loci` markers of `alleles` alleles. Each genotype is known with
/// probability `typed`, and is folded into the model as a factor.
pub fn pedigree(people: usize, loci: usize, alleles: usize, typed: f64, seed: u64) -> Model {
    let mut builder = Builder { rng: Rng::with_seed(seed), model: Model::default() };
    let family = random_family(&mut builder.rng, people);
    let mut selectors = vec![[None; 2]; people];
    for _ in 0..loci {
        let recombination = uniform(&mut builder.rng, 0.02, 0.2);
        let frequencies = random_frequencies(&mut builder.rng, alleles);
        let mut genotypes: Vec<[Simulated; 2]> = Vec::new();
        for (parents, selectors) in family.iter().zip(&mut selectors) {
            let genotype = [0, 1].map(|side| match parents {
                None => builder.draw(&frequencies),
                Some(parents) => {
                    let selector = builder.selector(selectors[side], recombination);
                    selectors[side] = Some(selector);
                    builder.inherit(genotypes[parents[side]], selector)
                }
            });
            if builder.rng.f64() < typed {
                builder.observe(genotype);
            }
            genotypes.push(genotype);
        }
    }
    builder.model
}

/// Couples have one to four children, who marry in turn, mostly to new founders.
fn random_family(rng: &mut Rng, people: usize) -> Vec<Parents> {
    let mut family = vec![None];
    let mut unmarried = vec![0];
    while family.len() < people {
        let person = unmarried.remove(0);
        let relative = unmarried.iter().position(|&other| family[other] != family[person]);
        let spouse = match relative {
            Some(place) if rng.f64() < INBREEDING => unmarried.remove(place),
            _ => {
                family.push(None);
                family.len() - 1
            }
        };
        for _ in 0..rng.usize(1..=4) {
            unmarried.push(family.len());
            family.push(Some([person, spouse]));
        }
    }
    family.truncate(people);
    family
}

fn random_frequencies(rng: &mut Rng, alleles: usize) -> Vec<f64> {
    let weights: Vec<f64> = (0..alleles).map(|_| f64::from(rng.u32(1..=9))).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

struct Builder {
    rng: Rng,
    model: Model,
}

impl Builder {
    fn variable(&mut self, states: usize, state: usize) -> Simulated {
        self.model.domains.push(states);
        Simulated { var: self.model.domains.len() - 1, state }
    }

    fn factor(&mut self, scope: &[Simulated], cost: impl FnMut(&[usize]) -> Cost) {
        let scope = scope.iter().map(|member| member.var).collect();
        self.model.factors.push(Factor::tabulate(scope, &self.model.domains, cost));
    }

    /// A variable with no parents and the given prior.
    fn draw(&mut self, prior: &[f64]) -> Simulated {
        let mut rest = self.rng.f64();
        let state = prior.iter().position(|share| {
            rest -= share;
            rest < 0.0
        });
        let drawn = self.variable(prior.len(), state.unwrap_or(0));
        self.factor(&[drawn], |states| cost_of(prior[states[0]]));
        drawn
    }

    fn selector(&mut self, previous: Option<Simulated>, recombination: f64) -> Simulated {
        let Some(previous) = previous else {
            return self.draw(&[0.5, 0.5]);
        };
        let crossover = self.rng.f64() < recombination;
        let selector = self.variable(2, previous.state ^ usize::from(crossover));
        self.factor(&[previous, selector], |states| {
            cost_of(if states[0] == states[1] { 1.0 - recombination } else { recombination })
        });
        selector
    }

    fn inherit(&mut self, parent: [Simulated; 2], selector: Simulated) -> Simulated {
        let allele = self.variable(self.model.domains[parent[0].var], parent[selector.state].state);
        self.factor(&[parent[0], parent[1], selector, allele], |states| {
            allowed_if(states[3] == states[states[2]])
        });
        allele
    }

    fn observe(&mut self, genotype: [Simulated; 2]) {
        let [first, second] = genotype.map(|allele| allele.state);
        self.factor(&genotype, |states| {
            allowed_if(states == [first, second] || states == [second, first])
        });
    }
}
