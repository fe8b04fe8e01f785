//! Which core does what, for the jobs' charts.

use std::time::Duration;

use aogrid_solver::{JobId, Lease};

use super::{Scheduler, Worker};
use crate::crashes::Piece;
use crate::run::{Charts, Kind, Stint};

/// A lease, on one of its worker's cores.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub piece: Piece,
    core: usize,
    kind: Kind,
    since: Duration,
}

impl Worker {
    pub(super) fn seat(&mut self, lease: &Lease, now: Duration) {
        let mut taken = vec![false; self.leases.len() + 1];
        let cores = self.leases.values().map(|seat| seat.core);
        cores.filter(|&core| core <= self.leases.len()).for_each(|core| taken[core] = true);
        let core = taken.iter().position(|is| !is).unwrap_or(0);
        self.leases.insert(
            lease.id,
            Seat { piece: Piece::of(lease), core, kind: Kind::of(&lease.work), since: now },
        );
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.leases.values().map(|seat| &seat.piece)
    }
}

impl Scheduler {
    /// The job that users know, which for a child is its parent.
    fn owner(&self, seat: &Seat) -> JobId {
        self.children.get(&seat.piece.job).map_or(seat.piece.job, |&(parent, _)| parent)
    }

    fn stint<'a>(&self, worker: &'a str, seat: &Seat, now: Duration) -> Option<Stint<'a>> {
        let record = &self.running.get(&self.owner(seat))?.record;
        let seconds = record.seconds(seat.since)..record.seconds(now);
        Some(Stint { worker, core: seat.core, kind: seat.kind, seconds })
    }

    /// Notes that a lease has ended.
    pub(super) fn vacate(&mut self, worker: &str, seat: &Seat, now: Duration) {
        if let Some(stint) = self.stint(worker, seat, now) {
            self.running.entry(self.owner(seat)).and_modify(|run| run.diary.add_stint(stint));
        }
    }

    /// Frees the cores of a job that is ending. Its leases stop within moments, and the next job need
    /// not wait for that.
    pub(super) fn vacate_all(&mut self, job: JobId, now: Duration) {
        let mut workers = std::mem::take(&mut self.workers);
        for Worker { info, leases, .. } in workers.values_mut() {
            let seats = leases.extract_if(.., |_, seat| seat.piece.job == job);
            seats.for_each(|(_, seat)| self.vacate(&info.name, &seat, now));
        }
        self.workers = workers;
    }

    pub fn charts(&self, now: Duration, id: JobId) -> Option<Charts> {
        let running = self.workers.values().flat_map(|worker| {
            let own = worker.leases.values().filter(move |seat| self.owner(seat) == id);
            own.filter_map(move |seat| self.stint(&worker.info.name, seat, now))
        });
        Some(self.run(id)?.0.charts(now, running))
    }
}
