//! Ctrl-C and SIGTERM, as futures.

use std::time::Duration;

use tokio::signal::ctrl_c;
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::failure::Failure;

/// The shell's convention for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Resolves once Ctrl-C has been pressed, even if that was before it is first polled. A second
/// press ends the process, in case the master does not answer.
pub fn interrupt() -> impl Future<Output = ()> {
    let (press, pressed) = oneshot::channel();
    tokio::spawn(async {
        ctrl_c().await?;
        press.send(()).ok();
        ctrl_c().await.map(|()| std::process::exit(INTERRUPTED))
    });
    async {
        // Without a handler, Ctrl-C just ends the process.
        if pressed.await.is_err() {
            std::future::pending().await
        }
    }
}

/// Resolves to the reason why the process must stop.
pub fn stop_request(
    lifetime: Option<Duration>,
) -> Result<impl Future<Output = &'static str>, Failure> {
    #[cfg(unix)]
    let termination = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate());
    #[cfg(windows)]
    let termination = tokio::signal::windows::ctrl_close();
    let mut termination =
        termination.map_err(|cause| Failure::Other(format!("cannot handle signals: {cause}")))?;
    let interrupted = interrupt();
    let expired = sleep(lifetime.unwrap_or(Duration::MAX));
    Ok(async move {
        tokio::select! {
            _ = termination.recv() => "it was told to stop",
            () = interrupted => "it was interrupted",
            () = expired => "its --lifetime is over",
        }
    })
}
