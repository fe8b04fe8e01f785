//! Progress on stderr: one live line on a terminal, and ever rarer lines in a log.

use std::io::{self, IsTerminal};

use aogrid_model::Progress;

use super::streams::{note, to_stderr};
use super::summary::{bound, time_span};
use crate::logging;

const REDRAW_SECONDS: f64 = 0.1;
const LOG_SECONDS_LEAST: f64 = 1.0;
const LOG_SECONDS_MOST: f64 = 60.0;
/// A year.
const FARTHEST_SECONDS: f64 = 3e7;
/// A line that wraps cannot be redrawn.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";
const ERASE_LINE: &str = "\r\x1b[K";

/// Dropping it erases the live line.
pub struct ProgressLine {
    live: bool,
    /// What was shown last.
    shown: Option<Progress>,
}

impl ProgressLine {
    pub fn new() -> Self {
        Self { live: io::stderr().is_terminal() && !logging::is_json(), shown: None }
    }

    pub fn update(&mut self, progress: &Progress) {
        let last = self.shown.unwrap_or_default().seconds;
        let interval = if self.live {
            REDRAW_SECONDS
        } else {
            (last / 5.0).clamp(LOG_SECONDS_LEAST, LOG_SECONDS_MOST)
        };
        if progress.seconds < last + interval {
            return;
        }
        self.shown = Some(*progress);
        if self.live {
            to_stderr(&format!("{ERASE_LINE}{NO_WRAP}{}{WRAP}", describe(progress)));
        } else if logging::is_json() {
            tracing::info!(
                target: logging::MESSAGES,
                seconds = progress.seconds,
                lower_log10 = progress.lower_log10,
                upper_log10 = progress.upper_log10,
                estimate_log10 = progress.confidence.map(|it| it.estimate_log10),
                cost = progress.cost,
                lower_cost = progress.lower_cost,
                done = progress.done,
                "{}",
                describe(progress)
            );
        } else {
            note(describe(progress));
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.live && self.shown.is_some() {
            to_stderr(ERASE_LINE);
        }
    }
}

fn describe(progress: &Progress) -> String {
    let Progress { seconds, lower_log10, upper_log10, cost, lower_cost, confidence, done, .. } =
        *progress;
    let whole = |cost: Option<u64>| cost.map_or("-".into(), |cost| cost.to_string());
    let bounds = if let Some(confidence) = confidence {
        let [lower, upper] =
            [confidence.lower_log10, confidence.upper_log10].map(|end| bound(end, 3));
        format!("estimate {:.4} ({lower} to {upper})", confidence.estimate_log10)
    } else if cost.or(lower_cost).is_some() {
        format!("cost {}  lower bound {}", whole(cost), whole(lower_cost))
    } else if let (None, None, Some(done)) = (lower_log10, upper_log10, done) {
        format!("{:.0}% done", 100.0 * done)
    } else {
        let gap = upper_log10.zip(lower_log10).map(|(upper, lower)| upper - lower);
        let [lower, upper, gap] = [lower_log10, upper_log10, gap].map(|value| bound(value, 4));
        format!("lower {lower}  upper {upper}  gap {gap}")
    };
    let left = match done.map(|done| seconds * (1.0 - done) / done) {
        None => String::new(),
        Some(left @ ..FARTHEST_SECONDS) => format!("  about {} left", time_span(left)),
        Some(_) => "  no end in sight".into(),
    };
    let is_cut_short = |&limit: &f64| done.is_none_or(|done| seconds > done * limit);
    let stop = progress
        .time_limit
        .filter(is_cut_short)
        .map(|limit| format!("  stops in {}", time_span(limit - seconds)));
    format!("{seconds:.1}s  {bounds}{left}{}", stop.unwrap_or_default())
}
