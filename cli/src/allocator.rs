//! The allocator is fast because it keeps freed memory and takes huge pages. Both count as
//! resident, so under a tight limit it has to give them up.

use mimalloc::{MiMalloc, option_set, sys};

/// Below this limit, freed memory goes back to the system at once.
const KEEP_FREED_FROM_BYTES: u64 = 2 << 30;
/// Below this limit, partly used huge pages would take too much of it.
const HUGE_PAGES_FROM_BYTES: u64 = 256 << 20;
const SMALLEST_RETURN_KIB: std::ffi::c_long = 64;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

pub fn fit_to(memory: u64) {
    if memory < KEEP_FREED_FROM_BYTES {
        option_set(sys::mi_option_purge_delay, 0);
    }
    if memory < HUGE_PAGES_FROM_BYTES {
        option_set(sys::mi_option_arena_purge_min_size, SMALLEST_RETURN_KIB);
        // mimalloc reads its own option for this before `main` starts.
        #[cfg(target_os = "linux")]
        if let Err(cause) = rustix::thread::disable_transparent_huge_pages(true) {
            tracing::debug!("huge pages stay on: {cause}");
        }
    }
}
