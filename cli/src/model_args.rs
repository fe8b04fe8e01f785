//! The options that name a model and its evidence.

use std::path::PathBuf;

use aogrid_model::uai::{self, EvidenceDialect, ReadOptions, TableOrder};
use aogrid_model::{Evidence, Model, VarId};
use clap::Args;

use crate::failure::Failure;
use crate::output::note;
use crate::values;

#[derive(Args)]
pub struct ModelArgs {
    /// A UAI model, plain or compressed with gzip, xz, bzip2 or zstd
    pub model: PathBuf,
    /// An evidence file [default: MODEL.evid, if it exists]
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// Ignore MODEL.evid
    #[arg(long, conflicts_with = "evidence")]
    no_evidence: bool,
    /// Observe a variable, by index, on top of the evidence file; repeatable
    #[arg(long, value_name = "VAR=STATE", value_parser = values::observation)]
    observe: Vec<(VarId, usize)>,
    /// How to read an evidence file that fits both dialects
    #[arg(long, value_name = "DIALECT", value_parser = values::named(&EvidenceDialect::NAMED))]
    evidence_dialect: Option<EvidenceDialect>,
    /// Which variable changes fastest in the model's tables, if the file leaves it in doubt
    #[arg(long, value_name = "ORDER", value_parser = values::named(&TableOrder::NAMED))]
    table_order: Option<TableOrder>,
}

impl ModelArgs {
    pub fn evidence_file(&self) -> Option<PathBuf> {
        if self.no_evidence {
            return None;
        }
        self.evidence.clone().or_else(|| uai::evidence_beside(&self.model))
    }

    /// Reads the files, and refuses a model that takes more than `max_bytes`.
    pub fn load(&self, max_bytes: Option<u64>) -> Result<(Model, Evidence), Failure> {
        let options = ReadOptions { table_order: self.table_order, max_bytes };
        let model = uai::read_model_with(&self.model, options)?;
        let mut evidence = Evidence::new();
        if let Some(path) = self.evidence_file() {
            evidence = uai::read_evidence(&path, &model, self.evidence_dialect)?;
            note(format_args!("evidence: {} ({} observed)", path.display(), evidence.len()));
        }
        for &(var, state) in &self.observe {
            observe(&model, &mut evidence, var, state)
                .map_err(|cause| Failure::Input(format!("--observe {var}={state}: {cause}")))?;
        }
        Ok((model, evidence))
    }
}

fn observe(model: &Model, evidence: &mut Evidence, var: VarId, state: usize) -> Result<(), String> {
    let state = model.checked_state(var, state)?;
    match evidence.iter().find(|&&(observed, _)| observed == var) {
        None => evidence.push((var, state)),
        Some(&(_, earlier)) if earlier == state => {}
        Some((_, earlier)) => {
            return Err(format!("variable {var} is already observed as {earlier}"));
        }
    }
    Ok(())
}
