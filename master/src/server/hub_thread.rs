//! The thread that owns the hub, and the way to reach it from async code.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::oneshot;
use tonic::Status;

use super::hub::Hub;

type Call = Box<dyn FnOnce(&mut Hub) + Send>;

/// Calls made through one handle run in the order in which they were made.
#[derive(Clone)]
pub struct HubHandle(Sender<Call>);

impl HubHandle {
    /// Starts the thread, which runs while a handle exists. The future tells of its end.
    pub fn spawn(hub: Hub) -> (Self, impl Future<Output = ()>) {
        let (handle, calls) = mpsc::channel();
        let (alive, stopped) = oneshot::channel::<()>();
        std::thread::spawn(move || {
            // Dropped on a panic too.
            let _alive = alive;
            run(hub, &calls);
        });
        (Self(handle), stopped.map(drop))
    }

    pub fn tell(&self, call: impl FnOnce(&mut Hub) + Send + 'static) {
        // If the thread is gone, the whole server is about to stop.
        self.0.send(Box::new(call)).ok();
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Hub) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let (reply, replied) = oneshot::channel();
        self.tell(move |hub| drop(reply.send(question(hub))));
        replied.await.map_err(|_| Status::unavailable("the master is stopping"))
    }
}

fn run(mut hub: Hub, calls: &Receiver<Call>) {
    loop {
        // Checked after every call, so that a flood of reports cannot put off a time limit.
        hub.run_timers();
        match calls.recv_timeout(hub.until_next_timer().unwrap_or(Duration::MAX)) {
            Ok(call) => call(&mut hub),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
