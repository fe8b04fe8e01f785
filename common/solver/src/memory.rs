//! Keeping a worker within its memory limit. All figures are computed, never measured, so that
//! runs repeat.

use std::sync::{Arc, Mutex};

use aogrid_model::Model;

/// The program, its threads and its buffers.
const PROCESS_BYTES: u64 = 14 << 20;
const THREAD_BYTES: u64 = 3 << 20;

/// The memory that no job has claimed.
pub struct Ledger {
    total: u64,
    free: Mutex<u64>,
}

/// Memory that returns to the ledger when this is dropped.
pub struct Claim {
    ledger: Arc<Ledger>,
    bytes: u64,
}

impl Ledger {
    pub fn new(limit: u64, threads: usize) -> Arc<Self> {
        let total = limit.saturating_sub(PROCESS_BYTES + threads as u64 * THREAD_BYTES);
        Arc::new(Self { total, free: Mutex::new(total) })
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// As much of `wanted` as is free.
    pub fn claim(self: &Arc<Self>, wanted: u64) -> Claim {
        let mut free = self.free.lock().expect("arithmetic does not panic");
        let bytes = wanted.min(*free);
        *free -= bytes;
        Claim { ledger: self.clone(), bytes }
    }
}

impl Claim {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn shrink_to(&mut self, bytes: u64) {
        let returned = self.bytes.saturating_sub(bytes);
        self.bytes -= returned;
        *self.ledger.free.lock().expect("arithmetic does not panic") += returned;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

/// What a job takes apart from its heuristic and cache: the model, its epochs, and the working
/// copies and graphs of the threads that plan.
pub fn working_bytes(model: &Model, planners: usize) -> u64 {
    let scopes: usize = model.factors.iter().map(|factor| 4 + factor.scope.len()).sum();
    let one_copy = 8 * model.entries() + 24 * scopes + 128 * model.domains.len();
    (one_copy * (3 + 3 * planners)) as u64
}
