//! `aogrid score`: an assignment's value, straight from the model and with none of the search code.

use std::path::PathBuf;

use aogrid_model::{cost_to_log10, uai};
use clap::Args;

use crate::failure::Failure;
use crate::model_args::ModelArgs;
use crate::output::{print_json, print_rows};

#[derive(Args)]
pub struct ScoreArgs {
    #[command(flatten)]
    input: ModelArgs,
    /// A result file, UAI or JSON
    result: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ScoreArgs {
    pub fn run(self) -> Result<(), Failure> {
        let (model, evidence) = self.input.load(None)?;
        let assignment = uai::read_assignment(&self.result, &model)?;
        if let Some(&(var, state)) = evidence.iter().find(|&&(var, state)| assignment[var] != state)
        {
            return Err(Failure::Input(format!(
                "{}: variable {var} is {}, but the evidence says {state}",
                self.result.display(),
                assignment[var]
            )));
        }
        let log10 = Some(cost_to_log10(model.cost(&assignment))).filter(|value| value.is_finite());
        if self.json {
            return print_json(&serde_json::json!({ "log10": log10 }));
        }
        let shown = log10.map_or("-inf (probability zero)".into(), |value| format!("{value:.6}"));
        print_rows(&[("log10", shown)])
    }
}
