//! Work on the store by a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use super::database::Cause;

/// Dropping it stops the work, so the database must not be locked then. By default it is done.
#[derive(Default)]
pub struct Chore {
    thread: Option<JoinHandle<Result<(), Cause>>>,
    stop: Arc<AtomicBool>,
}

impl Chore {
    /// `work` gets the flag that tells it to stop.
    pub fn start(work: impl FnOnce(&AtomicBool) -> Result<(), Cause> + Send + 'static) -> Self {
        let stop = Arc::<AtomicBool>::default();
        let stopped = stop.clone();
        Self { thread: Some(std::thread::spawn(move || work(&stopped))), stop }
    }

    pub fn is_done(&mut self, waits: bool) -> Result<bool, Cause> {
        if let Some(thread) = self.thread.take_if(|thread| waits || thread.is_finished()) {
            thread.join().map_err(|_| "a thread of the store has failed")??;
        }
        Ok(self.thread.is_none())
    }
}

impl Drop for Chore {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.is_done(true).ok();
    }
}
