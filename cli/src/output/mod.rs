//! Everything that a run shows and saves. Results go to stdout, and progress to stderr.

mod cases;
mod files;
mod json;
mod progress;
mod report;
mod streams;
mod summary;
mod trace;

use std::path::PathBuf;

use aogrid_model::cases::write_table;
use aogrid_model::{Answer, Progress, Status, uai};
use clap::Args;
pub use files::{protect, write_file};
use serde::Serialize;
pub use streams::{note, print_json, print_rows, print_with};
pub use summary::time_span;

use self::progress::ProgressLine;
use self::report::Report;
use self::trace::Trace;
use crate::failure::Failure;

#[derive(Args)]
pub struct OutputArgs {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Write the answer as a UAI 2022 result file, or the answers to cases as CSV
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write each change of a bound as a line of JSON
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the answer and charts of the run as a page that works offline
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write the elimination ordering that was used, for --ordering
    #[arg(long, value_name = "FILE")]
    pub save_ordering: Option<PathBuf>,
}

impl OutputArgs {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.output.iter().chain(&self.trace).chain(&self.report).chain(&self.save_ordering)
    }
}

/// What a command prints after the answer: as more fields in JSON, or else as more rows.
pub trait Addendum: Serialize {
    fn rows(&self, answer: &Answer) -> Vec<(&'static str, String)>;
}

impl Addendum for () {
    fn rows(&self, _: &Answer) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

/// Follows one run, from its first bound to its answer.
pub struct Reporter {
    json: bool,
    output: Option<PathBuf>,
    save_ordering: Option<PathBuf>,
    trace: Option<Trace>,
    pub report: Option<Report>,
    line: ProgressLine,
}

impl Reporter {
    /// Checks that the files can be written and are none of `inputs`, and leaves them as they are
    /// for now.
    pub fn new(args: &OutputArgs, inputs: &[PathBuf]) -> Result<Self, Failure> {
        args.paths().try_for_each(|path| protect(path, inputs))?;
        let repeats = |(place, path): (usize, &PathBuf)| {
            args.paths().take(place).any(|other| files::same(path, other))
        };
        if args.paths().enumerate().any(repeats) {
            return Err(Failure::Input(
                "two of --output, --trace, --report and --save-ordering name the same file".into(),
            ));
        }
        args.paths().try_for_each(|path| files::check_writable(path))?;
        Ok(Self {
            json: args.json,
            output: args.output.clone(),
            save_ordering: args.save_ordering.clone(),
            trace: args.trace.clone().map(Trace::new),
            report: args.report.clone().map(Report::new),
            line: ProgressLine::new(),
        })
    }

    /// Cheap enough to call on every change: the display throttles itself.
    pub fn progress(&mut self, progress: &Progress) {
        self.follow(progress, true);
    }

    /// What is not live goes only to the files.
    pub fn follow(&mut self, progress: &Progress, is_live: bool) {
        if is_live {
            self.line.update(progress);
        }
        self.report.iter_mut().for_each(|report| report.record(progress));
        if let Some(trace) = &mut self.trace {
            trace.record(progress);
        }
    }

    pub fn finish(self, answer: &Answer) -> Result<(), Failure> {
        self.finish_with(answer, &())
    }

    /// Gives the answer to every destination, even if one of them fails.
    pub fn finish_with(self, answer: &Answer, addendum: &impl Addendum) -> Result<(), Failure> {
        drop(self.line);
        let is_saved = self.output.is_some();
        let saved = self.output.map_or(Ok(()), |path| {
            if let Some(batch) = &answer.cases {
                let write = || write_file(&path, |out| write_table(out, answer));
                return if batch.rows.is_empty() { Ok(()) } else { write() };
            }
            let is_empty = answer.assignment.is_none() && answer.log10.is_none();
            if answer.status == Status::Stopped && is_empty && path.is_file() {
                note(format_args!("no answer was found, so {} is unchanged", path.display()));
                return Ok(());
            }
            write_file(&path, |out| uai::write_result(out, answer))
        });
        let ordered = self.save_ordering.map_or(Ok(()), |path| match &answer.ordering {
            Some(ordering) => write_file(&path, |out| uai::write_ordering(out, ordering)),
            None => {
                note(format_args!("the job kept no ordering, so {} is unchanged", path.display()));
                Ok(())
            }
        });
        let traced = self.trace.map_or(Ok(()), |trace| trace.finish(answer));
        let reported = self.report.map_or(Ok(()), |report| report.finish(answer));
        let printed = match &answer.cases {
            Some(batch) if self.json => json::print_cases(answer, batch),
            Some(_) if !is_saved => print_with(|out| write_table(out, answer)),
            Some(_) => Ok(()),
            None if self.json => json::print_answer(answer, addendum),
            None => print_rows(&[summary::rows(answer), addendum.rows(answer)].concat()),
        };
        let checked =
            answer.cases.as_ref().map_or(Ok(()), |batch| cases::report_rows(batch, answer.seconds));
        saved.and(ordered).and(traced).and(reported).and(printed).and(checked)
    }
}
