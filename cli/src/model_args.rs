//! The options that name a model and what is observed of it.

use std::path::PathBuf;

use aogrid_model::cases::{self, Case};
use aogrid_model::formats::{self, Format, ModelFile, ReadOptions};
use aogrid_model::uai::{self, EvidenceDialect, Observed, TableOrder};
use aogrid_model::{Evidence, Factor, Finder, Legend, Model};
use aogrid_worker::Resources;
use clap::Args;

use crate::failure::Failure;
use crate::output::note;
use crate::values;

#[derive(Args)]
pub struct FileArgs {
    /// A model in any of the formats, plain or compressed; - for stdin
    pub model: PathBuf,
    /// The model's format [default: from its name and its text]
    #[arg(long, ignore_case = true, value_parser = values::format())]
    format: Option<Format>,
    /// Which variable changes fastest in a UAI model's tables, if the file leaves it in doubt
    #[arg(long, value_name = "ORDER", value_parser = values::named(&TableOrder::NAMED))]
    table_order: Option<TableOrder>,
}

#[derive(Args)]
pub struct ModelArgs {
    #[command(flatten)]
    pub file: FileArgs,
    /// An evidence file [default: MODEL.evid, if it exists]
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// Ignore MODEL.evid
    #[arg(long, conflicts_with = "evidence")]
    no_evidence: bool,
    /// Observe a variable, by name or else by index, on top of the evidence file; repeatable
    #[arg(long, value_name = "VAR=STATE")]
    observe: Vec<String>,
    /// Soft evidence: a weight for each state, in order or as STATE:WEIGHT; repeatable
    #[arg(long, value_name = "VAR=W,W,...")]
    likelihood: Vec<String>,
    /// How to read an evidence file that fits both dialects
    #[arg(long, value_name = "DIALECT", value_parser = values::named(&EvidenceDialect::NAMED))]
    evidence_dialect: Option<EvidenceDialect>,
}

/// A model with its likelihoods, and its observations.
pub struct Loaded {
    pub model: Model,
    pub legend: Legend,
    pub finder: Finder,
    pub evidence: Evidence,
    /// The samples of an evidence file that has several.
    pub cases: Vec<Case>,
}

impl FileArgs {
    /// Refuses a model that takes more than `max_bytes`, or else than half of the machine's memory.
    pub fn read(&self, max_bytes: Option<u64>) -> Result<ModelFile, Failure> {
        let max_bytes = Some(max_bytes.unwrap_or_else(Resources::default_memory));
        let options = ReadOptions { format: self.format, table_order: self.table_order, max_bytes };
        Ok(formats::read_model(&self.model, options)?)
    }
}

impl ModelArgs {
    pub fn evidence_file(&self) -> Option<PathBuf> {
        if self.no_evidence {
            return None;
        }
        self.evidence.clone().or_else(|| uai::evidence_beside(&self.file.model))
    }

    pub fn load(&self, max_bytes: Option<u64>) -> Result<Loaded, Failure> {
        let ModelFile { mut model, legend } = self.file.read(max_bytes)?;
        let finder = Finder::new(&model, &legend);
        let (mut evidence, mut cases) = Default::default();
        if let Some(path) = self.evidence_file() {
            match uai::read_evidence(&path, &finder, self.evidence_dialect)? {
                Observed::One(one) => evidence = one,
                Observed::Many(many) => cases = many,
            }
            let (count, what) = if cases.is_empty() {
                (evidence.len(), "observed")
            } else {
                (cases.len(), "samples")
            };
            note(format_args!("evidence: {} ({count} {what})", path.display()));
        }
        for text in &self.observe {
            let observe =
                |(var, state)| finder.observe(&mut evidence, var, finder.state(var, state)?);
            finder
                .split(text)
                .and_then(observe)
                .map_err(|cause| refusal("--observe", text, cause))?;
        }
        for text in &self.likelihood {
            model.factors.push(
                likelihood(&finder, text).map_err(|cause| refusal("--likelihood", text, cause))?,
            );
        }
        cases::set_apart(&mut cases, &evidence, &finder);
        Ok(Loaded { model, legend, finder, evidence, cases })
    }

    /// For a command that takes one set of observations.
    pub fn load_one(&self) -> Result<Loaded, Failure> {
        let several = "the evidence has several samples, and this command takes one: pass --no-evidence, or another --evidence";
        Some(self.load(None)?)
            .filter(|loaded| loaded.cases.is_empty())
            .ok_or_else(|| Failure::Input(several.into()))
    }
}

pub fn refusal(option: &str, text: &str, cause: String) -> Failure {
    Failure::Input(format!("{option} {text}: {cause}"))
}

fn likelihood(finder: &Finder, text: &str) -> Result<Factor, String> {
    let (var, list) = finder.split(text)?;
    let mut weights = Vec::new();
    for item in list.split(',') {
        let (state, weight) =
            item.rsplit_once(':').map_or((None, item), |(state, it)| (Some(state), it));
        weights.push((
            state,
            weight.trim().parse().map_err(|_| format!("expected a weight, found {weight:?}"))?,
        ));
    }
    finder.likelihood(var, &weights)
}
