//! Conversions between messages and domain types.

use aogrid_model::{Progress, Status};

use crate::v1;

impl From<Progress> for v1::Progress {
    fn from(Progress { seconds, lower_log10, upper_log10, nodes }: Progress) -> Self {
        Self { seconds, lower_log10, upper_log10, nodes }
    }
}

impl From<v1::Progress> for Progress {
    fn from(v1::Progress { seconds, lower_log10, upper_log10, nodes }: v1::Progress) -> Self {
        Self { seconds, lower_log10, upper_log10, nodes }
    }
}

impl From<Status> for v1::JobStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Solved => Self::Solved,
            Status::Stopped => Self::Stopped,
            Status::Infeasible => Self::Infeasible,
        }
    }
}
