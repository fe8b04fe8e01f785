//! What a paused search knows: its bounds, gathered from the active frames.

use aogrid_inference::{Ticks, least};
use aogrid_model::{Cost, VarId};

use super::{Aobb, Frame, Status};

impl Aobb<'_> {
    /// The active nodes, parents first.
    pub(super) fn active(&self) -> Vec<VarId> {
        let is_active = |var: &VarId| self.frames[*var].status == Status::Active;
        let mut active: Vec<_> = Some(self.top).filter(is_active).into_iter().collect();
        let mut next = 0;
        while let Some(&var) = active.get(next) {
            active.extend(self.space.open_children(var).iter().copied().filter(is_active));
            next += 1;
        }
        active
    }

    pub(super) fn untried(&self, var: VarId) -> &[Cost] {
        let node = &self.space.nodes[var];
        &self.untried[node.first_state..][..node.domain]
    }

    /// The best complete solution that the node could give now.
    pub(super) fn attainable(&self, var: VarId) -> Cost {
        let frame = &self.frames[var];
        match frame.status {
            Status::Active => frame.attainable,
            Status::Solved => frame.best,
            Status::Pending | Status::Refuted => Cost::INFINITY,
        }
    }

    /// Passes bounds up from the tips, so that open siblings prune each other.
    pub(super) fn survey(&mut self) -> Ticks {
        let active = self.active();
        for &var in active.iter().rev() {
            let Frame { arc, best, refuted, .. } = self.frames[var];
            let children = self.space.open_children(var);
            let total =
                arc + children.iter().map(|&child| self.frames[child].counted).sum::<Cost>();
            let complete = arc + children.iter().map(|&child| self.attainable(child)).sum::<Cost>();
            let unsolved = children
                .iter()
                .map(|&child| &self.frames[child])
                .filter(|c| c.status != Status::Solved);
            let waiting_since = unsolved.map(|child| child.waiting_since).min().unwrap_or(0);
            let lower = least(self.untried(var)).min(total).min(refuted).min(best);
            let frame = &mut self.frames[var];
            (frame.total, frame.counted, frame.attainable) = (total, lower, best.min(complete));
            if self.rotates {
                frame.waiting_since = waiting_since;
            }
        }
        15 * active.len() as Ticks
    }
}
