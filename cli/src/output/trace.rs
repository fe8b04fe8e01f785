//! The `--trace` file: one line of JSON for each change of a bound or an estimate.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use aogrid_model::{Answer, Progress};

use super::files::cannot_write;
use crate::failure::Failure;

pub struct Trace {
    path: PathBuf,
    /// Created by the first line, so that a run which never starts leaves an older trace alone.
    /// An error waits here for the end of the run, which it must not cut short.
    file: Option<io::Result<File>>,
    /// The last line, without what changes all the time.
    bounds: Progress,
}

impl Trace {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, bounds: Progress::default() }
    }

    pub fn record(&mut self, progress: &Progress) {
        let bounds = progress.bounds();
        if std::mem::replace(&mut self.bounds, bounds) == bounds {
            return;
        }
        let file = self.file.take().unwrap_or_else(|| File::create(&self.path));
        self.file = Some(file.and_then(|mut file| {
            file.write_all((serde_json::to_string(progress)? + "\n").as_bytes())?;
            Ok(file)
        }));
    }

    /// Makes sure that the file exists, and that its last line has the answer's bounds.
    pub fn finish(mut self, answer: &Answer) -> Result<(), Failure> {
        self.record(&answer.progress());
        let file = self.file.unwrap_or_else(|| File::create(&self.path));
        file.map(drop).map_err(|cause| Failure::Other(cannot_write(&self.path, &cause)))
    }
}
