//! What a master accepts from its clients.

use bytesize::ByteSize;
use tonic::Status;

#[derive(Clone, Copy)]
pub struct Limits {
    /// Of one job as it is sent, which is about 8 bytes for each entry of a table.
    pub model_bytes: u64,
    pub unfinished_jobs: usize,
}

impl Limits {
    pub(super) fn check_size(&self, bytes: u64) -> Result<(), Status> {
        if bytes <= self.model_bytes {
            return Ok(());
        }
        Err(Status::invalid_argument(format!(
            "the model takes {}, and the master's --max-model-size is {}",
            ByteSize(bytes),
            ByteSize(self.model_bytes)
        )))
    }

    pub(super) fn check_room(&self, unfinished_jobs: usize) -> Result<(), Status> {
        if unfinished_jobs < self.unfinished_jobs {
            return Ok(());
        }
        Err(Status::resource_exhausted(format!(
            "the queue is full: the master's --max-jobs is {}; wait for a job, or cancel one",
            self.unfinished_jobs
        )))
    }
}
