//! The options that name the variables that marginal MAP maximises.

use std::path::{Path, PathBuf};

use aogrid_model::{Finder, VarId, uai};
use clap::Args;

use crate::failure::Failure;
use crate::model_args::refusal;
use crate::output::note;

#[derive(Args)]
pub struct QueryArgs {
    /// A file with a count, then the variables that marginal MAP maximises
    #[arg(long, value_name = "FILE")]
    query: Option<PathBuf>,
    /// Maximise over a variable, by name or else by index, on top of --query; repeatable
    #[arg(long, value_name = "VAR")]
    over: Vec<String>,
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
    pub fn load(&self, path: &Path, finder: &Finder) -> Result<Vec<VarId>, Failure> {
        let mut query = Vec::new();
        if let Some(file) = self.file(path) {
            query = uai::read_query(&file, finder.domains().len())?;
            note(format_args!("query: {} ({} variables)", file.display(), query.len()));
        } else if !self.is_given() {
            return Err(Failure::Input(format!(
                "mmap needs a query, and {} has no .query file: pass --query FILE or --over VAR",
                path.display()
            )));
        }
        for text in &self.over {
            // A name may have a comma of its own.
            let whole = finder.variable(text).ok().filter(|_| !finder.names().is_empty());
            let listed = || text.split(',').map(|name| finder.variable(name)).collect();
            let vars: Result<Vec<_>, _> = whole.map_or_else(listed, |var| Ok(vec![var]));
            for var in vars.map_err(|cause| refusal("--over", text, cause))? {
                if query.contains(&var) {
                    let cause = format!(
                        "variable {} is already in the query",
                        finder.names().variable(var)
                    );
                    return Err(refusal("--over", text, cause));
                }
                query.push(var);
            }
        }
        Ok(query)
    }
}
