//! What each core has done for a job. The bins double in width as time passes, so a week takes no
//! more memory than a second.

use aogrid_solver::Work;
use serde::{Deserialize, Serialize};

const BINS: usize = 128;
/// Further cores are not shown.
const MOST_LANES: usize = 1024;
const FIRST_BIN_SECONDS: f64 = 1e-4;
/// A bin that is busy for less than this share of its time is drawn pale,
const BUSY: f32 = 0.75;
/// and below this share not at all.
const IDLE: f32 = 0.03;

/// The kinds of work, as far as a user tells them apart.
#[derive(Clone, Copy)]
pub enum Kind {
    Planning,
    Heuristic,
    Improving,
    Searching,
    Summing,
    Sampling,
}

const KINDS: usize = Kind::Sampling as usize + 1;

impl Kind {
    pub fn of(work: &Work) -> Self {
        match work {
            Work::Plan { .. } => Self::Planning,
            Work::Probe { .. } => Self::Heuristic,
            Work::Anneal { .. } | Work::Neighbourhoods { .. } => Self::Improving,
            Work::Sum { .. }
            | Work::Count { .. }
            | Work::Value { .. }
            | Work::Cases { .. }
            | Work::FactorSets => Self::Summing,
            Work::Sample { .. } | Work::Formulas { .. } | Work::Propagate | Work::Underestimate => {
                Self::Sampling
            }
            _ => Self::Searching,
        }
    }
}

/// A core's time on one lease.
pub struct Stint<'a> {
    pub worker: &'a str,
    pub core: usize,
    pub kind: Kind,
    pub seconds: std::ops::Range<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Lane {
    worker: String,
    core: usize,
    /// The seconds of each kind of work in each bin, up to the last that has any.
    bins: Vec<[f32; KINDS]>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Timeline {
    pub bin_seconds: f64,
    /// In the order of workers and cores.
    lanes: Vec<Lane>,
}

/// A letter for each bin: `A` and on for the kind that took most of it, in lower case if the core
/// was partly idle, or else a space.
#[derive(Clone, Serialize, Deserialize)]
pub struct Strip {
    pub worker: String,
    pub core: usize,
    pub letters: String,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { bin_seconds: FIRST_BIN_SECONDS, lanes: Vec::new() }
    }
}

impl Timeline {
    pub fn add(&mut self, Stint { worker, core, kind, seconds }: Stint) {
        while seconds.end >= self.bin_seconds * BINS as f64 {
            self.widen();
        }
        let place =
            self.lanes.binary_search_by(|lane| (&*lane.worker, lane.core).cmp(&(worker, core)));
        let Some(place) = place.or_else(|place| self.open_lane(place, worker, core).ok_or(())).ok()
        else {
            return;
        };
        let (bins, width) = (&mut self.lanes[place].bins, self.bin_seconds);
        let (first, last) = ((seconds.start / width) as usize, (seconds.end / width) as usize);
        bins.resize(bins.len().max(last + 1), Default::default());
        for (at, bin) in bins.iter_mut().enumerate().take(last + 1).skip(first) {
            let (from, to) = (at as f64 * width, (at + 1) as f64 * width);
            bin[kind as usize] += (seconds.end.min(to) - seconds.start.max(from)) as f32;
        }
    }

    /// When there is no room, a lane that has been idle for the latest quarter of the time gives way.
    fn open_lane(&mut self, mut place: usize, worker: &str, core: usize) -> Option<usize> {
        if self.lanes.len() == MOST_LANES {
            let latest = self.lanes.iter().map(|lane| lane.bins.len()).max()?;
            let idle = self.lanes.iter().position(|lane| lane.bins.len() < latest * 3 / 4)?;
            self.lanes.remove(idle);
            place -= usize::from(idle < place);
        }
        self.lanes.insert(place, Lane { worker: worker.into(), core, bins: Vec::new() });
        Some(place)
    }

    fn widen(&mut self) {
        self.bin_seconds *= 2.0;
        let merged = |pair: &[[f32; KINDS]]| {
            std::array::from_fn(|kind| pair.iter().map(|bin| bin[kind]).sum())
        };
        self.lanes
            .iter_mut()
            .for_each(|lane| lane.bins = lane.bins.chunks(2).map(merged).collect());
    }

    /// `seconds` is the job's age, which ends the last bin early.
    pub fn strips(&self, seconds: f64) -> Vec<Strip> {
        let letter = |(at, bin): (usize, &[f32; KINDS])| {
            let width = (seconds - at as f64 * self.bin_seconds).clamp(1e-9, self.bin_seconds);
            let kind = (0..KINDS).max_by(|&a, &b| bin[a].total_cmp(&bin[b])).unwrap_or(0) as u8;
            match bin.iter().sum::<f32>() / width as f32 {
                BUSY.. => char::from(b'A' + kind),
                IDLE.. => char::from(b'a' + kind),
                _ => ' ',
            }
        };
        let strip = |Lane { worker, core, bins }: &Lane| Strip {
            worker: worker.clone(),
            core: *core,
            letters: bins.iter().enumerate().map(letter).collect(),
        };
        self.lanes.iter().map(strip).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn early_work_keeps_its_place_as_the_bins_widen() {
        let mut timeline = Timeline::default();
        let stint = |core, kind, seconds| Stint { worker: "w", core, kind, seconds };
        timeline.add(stint(0, Kind::Planning, 0.0..0.01));
        timeline.add(stint(0, Kind::Planning, 0.01..52.0));
        timeline.add(stint(1, Kind::Searching, 52.0..104.0));
        let strips = timeline.strips(104.0);
        assert_eq!(strips[0].letters, "A".repeat(63) + "a");
        assert_eq!(strips[1].letters, " ".repeat(63) + "d" + &"D".repeat(63));
    }
}
