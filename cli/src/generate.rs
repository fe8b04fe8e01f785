//! `aogrid generate`: seeded synthetic models.

use std::path::PathBuf;

use aogrid_model::{Model, generate, uai};
use clap::{Args, Subcommand};

use crate::failure::Failure;
use crate::output::{print_with, write_file};
use crate::values::positive;

/// A request for more table entries than this is taken for a slip of the finger.
const MAX_ENTRIES: f64 = 2e8;

#[derive(Args)]
#[command(subcommand_value_name = "KIND", subcommand_help_heading = "Kinds")]
#[command(mut_subcommands = crate::examples::added_to)]
pub struct GenerateArgs {
    #[command(subcommand)]
    kind: Kind,
    /// The same seed and sizes always give the same model
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write to a file instead of stdout
    #[arg(long, global = true, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Subcommand)]
enum Kind {
    /// A square Ising spin glass
    #[command(visible_alias = "ising")]
    Grid {
        /// Variables along each side
        #[arg(long, default_value_t = 15, value_parser = positive)]
        side: usize,
        /// Couplings are uniform within plus or minus this, and fields within 1
        #[arg(long, default_value_t = 2.0, value_parser = number_up_to::<1000>)]
        coupling: f64,
    },
    /// Genetic linkage: a family with marker data
    Pedigree {
        /// Members of the family, founders included
        #[arg(long, default_value_t = 25, value_parser = positive)]
        people: usize,
        /// Markers along the chromosome
        #[arg(long, default_value_t = 6, value_parser = positive)]
        loci: usize,
        /// Alleles of each marker
        #[arg(long, default_value_t = 3, value_parser = positive)]
        alleles: usize,
        /// The share of genotypes that are known
        #[arg(long, default_value_t = 0.6, value_parser = number_up_to::<1>)]
        typed: f64,
    },
    /// Diagnosis: diseases, and observed findings that are noisy ORs of them
    NoisyOr {
        /// Binary variables with small priors
        #[arg(long, default_value_t = 100, value_parser = positive)]
        diseases: usize,
        /// Observed symptoms, one factor each
        #[arg(long, default_value_t = 80)]
        findings: usize,
        /// Diseases behind each finding
        #[arg(long, default_value_t = 4, value_parser = positive)]
        causes: usize,
    },
    /// Random hard clauses over variables with random priors
    Cnf {
        /// Boolean variables
        #[arg(long, default_value_t = 50, value_parser = positive)]
        variables: usize,
        /// Clauses, one factor each
        #[arg(long, default_value_t = 150)]
        clauses: usize,
        /// Literals in each clause
        #[arg(long, default_value_t = 3, value_parser = positive)]
        literals: usize,
    },
    /// A chain with weights near 0.1
    Chain {
        /// The length of the chain
        #[arg(long, default_value_t = 1000, value_parser = positive)]
        variables: usize,
        /// States of each variable
        #[arg(long, default_value_t = 2, value_parser = positive)]
        states: usize,
    },
    /// A Potts model with large domains on a random graph
    Potts {
        /// Nodes of the graph
        #[arg(long, default_value_t = 40, value_parser = positive)]
        variables: usize,
        /// States of each variable
        #[arg(long, default_value_t = 16, value_parser = positive)]
        states: usize,
        /// Edges of the graph, one factor each
        #[arg(long, default_value_t = 100)]
        edges: usize,
    },
}

fn number_up_to<const MOST: u32>(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| (0.0..=f64::from(MOST)).contains(number));
    number.ok_or_else(|| format!("expected a number from 0 to {MOST}"))
}

impl GenerateArgs {
    pub fn run(self) -> Result<(), Failure> {
        if self.kind.rough_entries() > MAX_ENTRIES {
            let cause = format!("these sizes need more than {MAX_ENTRIES} table entries");
            return Err(Failure::Input(cause));
        }
        let model = self.kind.generate(self.seed);
        match &self.output {
            Some(path) => write_file(path, |out| uai::write_model(out, &model)),
            None => print_with(|out| uai::write_model(out, &model)),
        }
    }
}

impl Kind {
    fn generate(self, seed: u64) -> Model {
        match self {
            Self::Grid { side, coupling } => generate::grid(side, coupling, seed),
            Self::Pedigree { people, loci, alleles, typed } => {
                generate::pedigree(people, loci, alleles, typed, seed)
            }
            Self::NoisyOr { diseases, findings, causes } => {
                generate::noisy_or(diseases, findings, causes, seed)
            }
            Self::Cnf { variables, clauses, literals } => {
                generate::cnf(variables, clauses, literals, seed)
            }
            Self::Chain { variables, states } => generate::chain(variables, states, seed),
            Self::Potts { variables, states, edges } => {
                generate::potts(variables, states, edges, seed)
            }
        }
    }

    fn rough_entries(self) -> f64 {
        let tables = |count: usize, states: usize, arity: usize| {
            count as f64 * (states as f64).powf(arity as f64)
        };
        match self {
            Self::Grid { side, .. } => tables(10, side, 2),
            Self::Pedigree { people, loci, alleles, .. } => {
                4.0 * loci as f64 * tables(people, alleles, 3)
            }
            Self::NoisyOr { diseases: variables, findings: factors, causes: arity }
            | Self::Cnf { variables, clauses: factors, literals: arity } => {
                tables(variables, 2, 1) + tables(factors, 2, arity)
            }
            Self::Chain { variables, states } => tables(variables, states, 2),
            Self::Potts { variables, states, edges } => {
                tables(variables, states, 1) + tables(edges, states, 2)
            }
        }
    }
}
