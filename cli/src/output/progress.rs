//! Progress on stderr: one live line on a terminal, and ever rarer lines in a log.

use std::io::{self, IsTerminal};

use aogrid_model::Progress;

use super::streams::{note, to_stderr};
use super::summary::{abbreviated, bound};

const REDRAW_SECONDS: f64 = 0.1;
const LOG_SECONDS_LEAST: f64 = 1.0;
const LOG_SECONDS_MOST: f64 = 60.0;
const ERASE_LINE: &str = "\r\x1b[K";

/// Dropping it erases the live line.
pub struct ProgressLine {
    live: bool,
    /// What was shown last.
    shown: Option<Progress>,
}

impl ProgressLine {
    pub fn new() -> Self {
        Self { live: io::stderr().is_terminal(), shown: None }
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
            to_stderr(&format!("{ERASE_LINE}{}", describe(progress)));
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

/// Short enough for 80 columns: a line that wraps cannot be redrawn.
fn describe(progress: &Progress) -> String {
    let Progress { seconds, lower_log10, upper_log10, confidence, nodes, .. } = *progress;
    if let Some(confidence) = confidence {
        let [lower, upper] =
            [confidence.lower_log10, confidence.upper_log10].map(|end| bound(end, 4));
        return format!(
            "{seconds:.1}s  estimate {:.4}  interval {lower} to {upper}",
            confidence.estimate_log10
        );
    }
    let gap = upper_log10.zip(lower_log10).map(|(upper, lower)| upper - lower);
    let [lower, upper, gap] = [lower_log10, upper_log10, gap].map(|value| bound(value, 4));
    let rate = abbreviated(nodes as f64 / seconds);
    format!("{seconds:.1}s  lower {lower}  upper {upper}  gap {gap}  {rate} nodes/s")
}
