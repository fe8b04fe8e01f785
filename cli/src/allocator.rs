//! The allocator is fast because it keeps freed memory. That counts as resident, so under a tight
//! limit it has to give it up.
//!
//! It is built not to ask for huge pages. A fresh one can take milliseconds in a virtual machine,
//! which is longer than an easy model takes. Large tables ask for their own.

use mimalloc::{MiMalloc, option_set, sys};

/// Below this limit, freed memory goes back to the system at once.
const KEEP_FREED_FROM_BYTES: u64 = 2 << 30;
/// Below this limit, partly used huge pages would take too much of it.
const HUGE_PAGES_FROM_BYTES: u64 = 256 << 20;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

pub fn fit_to(memory: u64) {
    if memory < KEEP_FREED_FROM_BYTES {
        option_set(sys::mi_option_purge_delay, 0);
    }
    // mimalloc has turned them off for the whole process.
    #[cfg(target_os = "linux")]
    if memory >= HUGE_PAGES_FROM_BYTES
        && let Err(cause) = rustix::thread::disable_transparent_huge_pages(false)
    {
        tracing::debug!("huge pages stay off: {cause}");
    }
}
