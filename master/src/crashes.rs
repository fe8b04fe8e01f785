//! Telling work that crashes its workers from workers that are merely taken away.
//!
//! Only a process that ends unannounced is looked at: pre-emption warns first, and a machine that
//! goes away falls silent. Every piece of work that the process held becomes a suspect. A piece
//! that outlives two workers is then put to the test: its job gets workers of its own, after a
//! pause in which a wave of kills would pass. A piece that ever finishes is cleared.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::mem::discriminant;
use std::time::Duration;

use aogrid_solver::{JobId, Lease, Work};

/// How many crashes one piece of work is allowed, unless the master is told otherwise.
pub const DEFAULT_CRASH_LIMIT: usize = 5;
/// Deaths closer together than this are one wave, with a common cause.
const WAVE: Duration = Duration::from_secs(2);
const DEATHS_BEFORE_TEST: usize = 2;
/// A suspect may never be needed again. Its job shares workers once more after it has finished
/// this many leases with no suspect running.
const LEASES_OF_PROBATION: usize = 100;

/// What stays the same when work is leased again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    pub job: JobId,
    kind: &'static str,
    fingerprint: u64,
}

impl Piece {
    pub fn of(lease: &Lease) -> Self {
        fn hash(value: impl Hash) -> u64 {
            BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
        }
        let (kind, fingerprint) = match &lease.work {
            Work::Node { node, .. } => ("a subproblem", hash((lease.epoch, node))),
            Work::Sum { given, piece } => ("a part of the sum", hash((lease.epoch, given, piece))),
            Work::Count { cube } => ("a part of the count", hash(cube)),
            Work::Cases { rows, .. } => ("a run of cases", hash(rows.start)),
            work @ Work::Plan { .. } => {
                ("reducing and ordering the model", hash(discriminant(work)))
            }
            work @ Work::Probe { .. } => ("building the heuristic", hash(discriminant(work))),
            work => ("a step on the whole model", hash(discriminant(work))),
        };
        Self { job: lease.job, kind, fingerprint }
    }
}

#[derive(Default)]
struct Suspect {
    deaths: usize,
    /// The workers whose deaths neither a wave nor another job explains.
    victims: Vec<String>,
}

/// A job that is being put to the test.
struct Probation {
    paused_until: Option<Duration>,
    leases_left: usize,
}

pub struct Crashes {
    /// Zero for none.
    pub limit: usize,
    suspects: BTreeMap<Piece, Suspect>,
    probations: BTreeMap<JobId, Probation>,
    last_death: Option<Duration>,
}

impl Default for Crashes {
    fn default() -> Self {
        let (suspects, probations) = Default::default();
        Self { limit: DEFAULT_CRASH_LIMIT, suspects, probations, last_death: None }
    }
}

impl Crashes {
    /// Notes the death of a worker that held these pieces. Returns the job to fail, and why.
    pub fn blame(
        &mut self,
        worker: &str,
        held: &BTreeSet<Piece>,
        now: Duration,
    ) -> Option<(JobId, String)> {
        if self.limit == 0 {
            return None;
        }
        let is_in_wave = self.last_death.replace(now).is_some_and(|last| now < last + WAVE);
        let is_shared = held.first().map(|piece| piece.job) != held.last().map(|piece| piece.job);
        for piece in held {
            let suspect = self.suspects.entry(*piece).or_default();
            suspect.deaths += 1;
            if !is_in_wave && !is_shared {
                suspect.victims.push(worker.into());
            }
            if suspect.victims.len() >= self.limit {
                let reason = format!(
                    "{} keeps crashing workers ({}); see their logs, and check that their \
                     machines have the --memory that they were given",
                    piece.kind,
                    suspect.victims.join(", ")
                );
                return Some((piece.job, reason));
            } else if suspect.deaths >= DEATHS_BEFORE_TEST {
                let probation =
                    Probation { paused_until: Some(now + WAVE), leases_left: LEASES_OF_PROBATION };
                self.probations.insert(piece.job, probation);
            }
        }
        None
    }

    /// Notes that a piece has finished, while those in `running` go on.
    pub fn clear<'a>(&mut self, finished: Piece, mut running: impl Iterator<Item = &'a Piece>) {
        self.suspects.remove(&finished);
        let Some(probation) = self.probations.get_mut(&finished.job) else { return };
        let is_tested = |piece: &Piece| {
            piece.job == finished.job
                && self.suspects.get(piece).is_some_and(|it| it.deaths >= DEATHS_BEFORE_TEST)
        };
        probation.leases_left -= usize::from(!running.any(is_tested));
        if probation.leases_left == 0 || !self.suspects.keys().any(is_tested) {
            self.probations.remove(&finished.job);
        }
    }

    pub fn forget(&mut self, job: JobId) {
        self.suspects.retain(|piece, _| piece.job != job);
        self.probations.remove(&job);
    }

    /// Whether two jobs must not run on one worker at the same time.
    pub fn keeps_apart(&self, one: JobId, other: JobId) -> bool {
        one != other && [one, other].iter().any(|job| self.probations.contains_key(job))
    }

    pub fn is_paused(&self, job: JobId) -> bool {
        self.probations.get(&job).is_some_and(|probation| probation.paused_until.is_some())
    }

    pub fn next_resumption(&self) -> Option<Duration> {
        self.probations.values().filter_map(|probation| probation.paused_until).min()
    }

    pub fn resume_due(&mut self, now: Duration) {
        for probation in self.probations.values_mut() {
            probation.paused_until.take_if(|until| *until <= now);
        }
    }
}
