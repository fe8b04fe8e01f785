//! The options that name the variables that marginal MAP maximises.

use std::path::{Path, PathBuf};

use aogrid_model::{Model, VarId, uai};
use clap::Args;

use crate::failure::Failure;
use crate::output::note;

#[derive(Args)]
pub struct QueryArgs {
    /// A file with a count, then the variables that marginal MAP maximises
    #[arg(long, value_name = "FILE")]
    query: Option<PathBuf>,
    /// Maximise over a variable, by index, on top of --query; repeatable
    #[arg(long, value_name = "VAR", value_delimiter = ',')]
    over: Vec<VarId>,
}

impl QueryArgs {
    pub fn is_given(&self) -> bool {
        self.query.is_some() || !self.over.is_empty()
    }

    /// The file that [`Self::load`] reads.
    pub fn file(&self, model: &Path) -> Option<PathBuf> {
        if self.is_given() { self.query.clone() } else { uai::query_beside(model) }
    }

    /// The query that the options give, or else the one beside the model at `path`.
    pub fn load(&self, path: &Path, model: &Model) -> Result<Vec<VarId>, Failure> {
        let mut query = Vec::new();
        if let Some(file) = self.file(path) {
            query = uai::read_query(&file, model)?;
            note(format_args!("query: {} ({} variables)", file.display(), query.len()));
        } else if !self.is_given() {
            return Err(Failure::Input(format!(
                "mmap needs a query, and {} has no .query file: pass --query FILE or --over VAR",
                path.display()
            )));
        }
        for &var in &self.over {
            let refusal = |cause| Failure::Input(format!("--over {var}: {cause}"));
            model.checked_state(var, 0).map_err(refusal)?;
            if query.contains(&var) {
                return Err(refusal(format!("variable {var} is already in the query")));
            }
            query.push(var);
        }
        Ok(query)
    }
}
