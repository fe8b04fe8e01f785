//! Instructions as chunks. Workers that load a job at the same time share one encoded copy.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use aogrid_proto::payload;
use aogrid_proto::v1::Chunk;
use aogrid_solver::{Instruction, JobId};

#[derive(Clone, Default)]
pub struct Encoder {
    /// Each lives for as long as some stream is sending it.
    loads: Arc<Mutex<HashMap<JobId, Weak<Vec<Chunk>>>>>,
}

impl Encoder {
    pub fn chunks(&self, instruction: &Instruction) -> impl Iterator<Item = Chunk> + use<> {
        let encode = || Arc::new(payload::chunks(instruction).collect());
        let chunks = match instruction {
            // Encoding a large model takes too long to hold up other connections.
            Instruction::Load(job, _) => tokio::task::block_in_place(|| self.share(*job, encode)),
            _ => encode(),
        };
        (0..chunks.len()).map(move |index| chunks[index].clone())
    }

    fn share(&self, job: JobId, encode: impl FnOnce() -> Arc<Vec<Chunk>>) -> Arc<Vec<Chunk>> {
        let mut loads = self.loads.lock().unwrap_or_else(PoisonError::into_inner);
        loads.retain(|_, chunks| chunks.strong_count() > 0);
        let chunks = loads.get(&job).and_then(Weak::upgrade).unwrap_or_else(encode);
        loads.insert(job, Arc::downgrade(&chunks));
        chunks
    }
}
