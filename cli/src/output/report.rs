//! The `--report` file.

use std::path::PathBuf;

use aogrid_master::{Charts, pages};
use aogrid_model::{Answer, Progress};

use super::files::write_file;
use crate::failure::Failure;

pub struct Report {
    path: PathBuf,
    history: Vec<Progress>,
    /// These two are filled in by whoever runs the job.
    pub name: String,
    pub charts: Charts,
}

impl Report {
    pub fn new(path: PathBuf) -> Self {
        Self { path, history: Vec::new(), name: "aogrid".into(), charts: Charts::default() }
    }

    pub fn record(&mut self, progress: &Progress) {
        if self.history.last().is_none_or(|last| last.bounds() != progress.bounds()) {
            self.history.push(*progress);
        }
    }

    pub fn finish(self, answer: &Answer) -> Result<(), Failure> {
        write_file(&self.path, |out| {
            pages::write_report(out, &self.name, answer, &self.history, self.charts)
        })
    }
}
