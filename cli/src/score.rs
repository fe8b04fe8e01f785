//! `aogrid score`: an assignment's value, straight from the model and with none of the search code.

use std::path::PathBuf;

use aogrid_inference::kernel::Kernel;
use aogrid_inference::reduce::{Rules, Trail, simplify};
use aogrid_inference::sums::{Limits, SumPlan};
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, Model, State, uai};
use clap::Args;

use crate::failure::Failure;
use crate::model_args::{Loaded, ModelArgs};
use crate::output::{print_json, print_rows};
use crate::query_args::QueryArgs;

const ORDERING_TICKS: Ticks = 1_000_000_000;
/// A few minutes of work.
const SUM_LIMITS: Limits = Limits { ticks: 2e11, bytes: 1 << 30, ..Limits::NONE };

#[derive(Args)]
pub struct ScoreArgs {
    #[command(flatten)]
    input: ModelArgs,
    #[command(flatten)]
    query: QueryArgs,
    /// A result file, UAI or JSON
    result: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ScoreArgs {
    pub fn run(self) -> Result<(), Failure> {
        let Loaded { model, legend, finder, evidence, .. } = self.input.load_one()?;
        let mut assignment = uai::read_assignment(&self.result, finder.domains())?;
        let names = &legend.names;
        let refusal = |cause: String| Failure::Input(format!("{}: {cause}", self.result.display()));
        if self.query.is_given() {
            let given = std::mem::replace(&mut assignment, vec![None; finder.domains().len()]);
            for var in self.query.load(&self.input.file.model, &finder)? {
                let missing =
                    || refusal(format!("query variable {} has no state", names.variable(var)));
                assignment[var] = Some(given[var].ok_or_else(missing)?);
            }
        }
        for (var, state) in evidence {
            if let Some(given) = assignment[var].replace(state).filter(|&given| given != state) {
                return Err(refusal(format!(
                    "variable {} is {}, but the evidence says {}",
                    names.variable(var),
                    names.state(var, given),
                    names.state(var, state)
                )));
            }
        }
        if legend.units.is_some() && assignment.contains(&None) {
            return Err(refusal("a cost model needs a state for every variable".into()));
        }
        let too_wide = "the sum over the other variables is too wide to do exactly";
        let cost = cost(&model, &assignment).ok_or_else(|| Failure::Other(too_wide.into()))?;
        let cost = if cost < legend.ceiling() { cost } else { Cost::INFINITY };
        let (log10, cost) = (legend.log10(cost), legend.whole_cost(cost));
        if self.json {
            return print_json(&serde_json::json!({ "log10": log10, "cost": cost }));
        } else if legend.units.is_some() {
            return print_rows(&[(
                "cost",
                cost.map_or("forbidden".into(), |cost| cost.to_string()),
            )]);
        }
        let shown = log10.map_or("-inf (probability zero)".into(), |value| format!("{value:.6}"));
        print_rows(&[("log10", shown)])
    }
}

/// Sums over the variables that have no state. `None` if that is beyond the limits.
fn cost(model: &Model, assignment: &[Option<State>]) -> Option<Cost> {
    if let Some(states) = assignment.iter().copied().collect::<Option<Vec<_>>>() {
        return Some(model.cost(&model.completed(states)));
    }
    let given: Vec<_> =
        (0..).zip(assignment).filter_map(|(var, &state)| Some((var, state?))).collect();
    let (network, meter) =
        (Network::from_model(model, &given).with_all_summed(), &mut Meter::of(ORDERING_TICKS));
    let network = simplify(network, Rules::Structure, &mut Trail::default(), meter);
    if network.variables() == 0 {
        return Some(network.constant);
    }
    let plan = SumPlan::new(&network, SUM_LIMITS, &mut fastrand::Rng::with_seed(0), meter)?;
    plan.evaluator()?.total(&plan, &network, &[], &mut Kernel::default(), meter)
}
