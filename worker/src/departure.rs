//! When a worker leaves: on being told to, or after too long without work.

use std::pin::Pin;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tracing::info;

pub struct Departure {
    stop: Pin<Box<dyn Future<Output = &'static str>>>,
    idle_timeout: Option<Duration>,
    idle_since: Option<Instant>,
}

impl Departure {
    pub fn new(
        stop: impl Future<Output = &'static str> + 'static,
        idle_timeout: Option<Duration>,
    ) -> Self {
        Self { stop: Box::pin(stop), idle_timeout, idle_since: Some(Instant::now()) }
    }

    pub fn set_busy(&mut self, busy: bool) {
        self.idle_since = (!busy).then(|| self.idle_since.unwrap_or_else(Instant::now));
    }

    /// Awaits `step`, or returns `None` as soon as it is time to leave. Not to be called after that.
    pub async fn unless_due<T>(&mut self, step: impl Future<Output = T>) -> Option<T> {
        let deadline = self.idle_since.zip(self.idle_timeout).map(|(since, most)| since + most);
        let idled = async {
            sleep_until(deadline?).await;
            Some("it has had no work for its --idle-timeout")
        };
        let reason = tokio::select! {
            biased;
            reason = &mut self.stop => reason,
            Some(reason) = idled => reason,
            output = step => return Some(output),
        };
        info!("the worker is leaving: {reason}");
        None
    }
}
