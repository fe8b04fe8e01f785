//! Conversions between messages and domain types.

use aogrid_model::{Confidence, Progress, Status};

use crate::v1;

impl From<Progress> for v1::Progress {
    fn from(
        Progress {
            seconds,
            lower_log10,
            upper_log10,
            cost,
            lower_cost,
            confidence,
            nodes,
            done,
            time_limit,
        }: Progress,
    ) -> Self {
        Self {
            seconds,
            lower_log10,
            upper_log10,
            cost,
            lower_cost,
            confidence: confidence.map(Into::into),
            nodes,
            done,
            time_limit,
        }
    }
}

impl From<v1::Progress> for Progress {
    fn from(
        v1::Progress {
            seconds,
            lower_log10,
            upper_log10,
            cost,
            lower_cost,
            confidence,
            nodes,
            done,
            time_limit,
        }: v1::Progress,
    ) -> Self {
        Self {
            seconds,
            lower_log10,
            upper_log10,
            cost,
            lower_cost,
            confidence: confidence.map(Into::into),
            nodes,
            done,
            time_limit,
        }
    }
}

impl From<Confidence> for v1::Confidence {
    fn from(confidence: Confidence) -> Self {
        let Confidence {
            level,
            approximate,
            lower_log10,
            upper_log10,
            estimate_log10,
            standard_error_log10,
        } = confidence;
        Self { level, approximate, lower_log10, upper_log10, estimate_log10, standard_error_log10 }
    }
}

impl From<v1::Confidence> for Confidence {
    fn from(confidence: v1::Confidence) -> Self {
        let v1::Confidence {
            level,
            approximate,
            lower_log10,
            upper_log10,
            estimate_log10,
            standard_error_log10,
        } = confidence;
        Self { level, approximate, lower_log10, upper_log10, estimate_log10, standard_error_log10 }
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
