//! What a job's charts show, kept in bounded memory. Nothing here affects the search.

mod outlook;
mod timeline;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use timeline::{Kind, Stint};
use timeline::{Strip, Timeline};

use super::{Purpose, Run};

/// So many subproblems are drawn one by one, and the rest by their class of size.
const MOST_TILES: usize = 300;
const MOST_POINTS: usize = 600;
const MOST_CONTESTANTS: usize = 12;
const USUAL_TICK_SECONDS: f64 = 2e-9;

/// Subproblems whose ticks have the same binary logarithm: how many they are, and their ticks.
type Classes = BTreeMap<u32, (u64, f64)>;

#[derive(Default, Serialize, Deserialize)]
pub struct Diary {
    timeline: Timeline,
    /// All the work so far, by which ticks become seconds.
    pub ticks: f64,
    busy_seconds: f64,
    finished: Classes,
    /// The estimated and actual ticks of one finished subproblem in every so many.
    points: Vec<(f64, f64)>,
    log2_stride: u32,
    closed: u64,
    turns: BTreeMap<usize, Vec<(f64, f64)>>,
    pub outlook: outlook::Outlook,
}

/// Sizes are in seconds of one core. Stored with a job, so a new field needs a default.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Charts {
    pub bin_seconds: f64,
    pub cores: Vec<Strip>,
    pub finished: Vec<Tile>,
    pub running: Vec<Tile>,
    pub waiting: Vec<Tile>,
    /// The estimated and the actual size of some finished subproblems.
    pub estimates: Vec<(f64, f64)>,
    /// The leaders of a dovetailed job, and how many take part.
    pub race: Vec<Contestant>,
    pub contestants: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tile {
    pub count: u64,
    pub seconds: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Contestant {
    /// From one.
    pub number: usize,
    pub algorithm: String,
    pub width: usize,
    /// The time at the end of each turn, and the bound then in the answer's units.
    pub bounds: Vec<(f64, f64)>,
}

fn classify(classes: &mut Classes, ticks: f64) {
    let class = classes.entry(ticks.max(1.0).log2() as u32).or_default();
    *class = (class.0 + 1, class.1 + ticks);
}

impl Diary {
    pub fn add_stint(&mut self, stint: Stint) {
        self.busy_seconds += stint.seconds.end - stint.seconds.start;
        self.timeline.add(stint);
    }

    pub fn add_subproblem(&mut self, estimated_ticks: Option<f64>, ticks: f64) {
        classify(&mut self.finished, ticks);
        let Some(estimated) = estimated_ticks else { return };
        self.closed += 1;
        if self.closed.trailing_zeros() >= self.log2_stride {
            self.points.push((estimated, ticks.max(1.0)));
        }
        if self.points.len() > MOST_POINTS {
            self.points = self.points.iter().copied().step_by(2).collect();
            self.log2_stride += 1;
        }
    }

    pub fn add_turn(&mut self, contestant: usize, seconds: f64, lower: f64) {
        let turns = self.turns.entry(contestant).or_default();
        let lower = turns.last().map_or(lower, |last| last.1.max(lower));
        turns.extend(lower.is_finite().then_some((seconds, lower)));
    }
}

impl Run {
    /// The estimated ticks of each open subproblem, and whether it is running.
    fn open_subproblems(&self) -> Vec<(f64, bool)> {
        let mut open = Vec::new();
        if let Some(frontier) = &self.frontier {
            for held in self.leases.values() {
                if let Purpose::Search(search) = &held.purpose {
                    open.push((frontier.ticks(&search.features).max(search.spent as f64), true));
                }
            }
            let waiting = frontier.open().filter(|node| !self.leased.contains(node));
            open.extend(waiting.map(|node| (frontier.ticks(&frontier.features(node)), false)));
        }
        open.extend(self.pieces.iter().flat_map(|pieces| pieces.open()));
        open
    }

    /// `running` has the leases that have yet to end.
    pub fn charts<'a>(&self, now: Duration, running: impl Iterator<Item = Stint<'a>>) -> Charts {
        let (diary, seconds) = (&self.diary, self.record.seconds(now));
        let mut timeline = diary.timeline.clone();
        running.for_each(|stint| timeline.add(stint));
        let is_measured = diary.ticks > 0.0 && diary.busy_seconds > 0.0;
        let tick = if is_measured { diary.busy_seconds / diary.ticks } else { USUAL_TICK_SECONDS };
        let grouped = |classes: &Classes| {
            classes
                .values()
                .rev()
                .map(|&(count, ticks)| Tile { count, seconds: tick * ticks })
                .collect::<Vec<_>>()
        };
        let mut open = if self.record.is_complete() { Vec::new() } else { self.open_subproblems() };
        open.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let tiles = |is_running: bool| {
            let mut sizes = open.iter().filter(|it| is_running == (it.1 && self.record.is_open()));
            let single = |&(ticks, _): &(f64, bool)| Tile { count: 1, seconds: tick * ticks };
            let (largest, mut rest): (Vec<_>, _) =
                (sizes.by_ref().take(MOST_TILES).map(single).collect(), Classes::new());
            sizes.for_each(|&(ticks, _)| classify(&mut rest, ticks));
            [largest, grouped(&rest)].concat()
        };
        Charts {
            bin_seconds: timeline.bin_seconds,
            cores: timeline.strips(seconds),
            finished: grouped(&diary.finished),
            running: tiles(true),
            waiting: tiles(false),
            estimates: diary
                .points
                .iter()
                .map(|&(estimated, actual)| (tick * estimated, tick * actual))
                .collect(),
            race: self.leaders(),
            contestants: self.job.options.dovetail,
        }
    }

    fn leaders(&self) -> Vec<Contestant> {
        let legend = &self.job.legend;
        let latest = |turns: &[(f64, f64)]| turns.last().map_or(f64::MIN, |turn| turn.1);
        let mut all: Vec<_> = self.diary.turns.iter().collect();
        all.sort_by(|a, b| latest(b.1).total_cmp(&latest(a.1)));
        let shown = |&(seconds, lower): &(f64, f64)| {
            Some((
                seconds,
                legend.log10(lower).or(legend.whole_cost(lower).map(|cost| cost as f64))?,
            ))
        };
        let contestant = |(&place, turns): (&usize, &Vec<_>)| Contestant {
            number: place + 1,
            algorithm: self.job.options.algorithm.for_contestant(place).name().into(),
            width: self.contestants.get(&place).map_or(0, |epoch| epoch.width),
            bounds: turns.iter().filter_map(shown).collect(),
        };
        all.into_iter().take(MOST_CONTESTANTS).map(contestant).collect()
    }
}
