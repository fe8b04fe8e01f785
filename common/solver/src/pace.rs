//! The points at which a simulator can hold a worker's thread. On a real worker they do nothing.
//!
//! A simulator runs one thread at a time. So a lock that may be held across a pause must be taken
//! through here, or its waiter would never give way.

use std::cell::OnceCell;
use std::sync::{
    LockResult, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard, TryLockError,
    TryLockResult,
};

use aogrid_inference::Ticks;

#[derive(Clone, Copy, Debug)]
pub enum Pause {
    /// The thread has done this much since its last pause.
    Worked(Ticks),
    /// It needs a lock that another thread holds, and tries again afterwards.
    Blocked,
}

thread_local! {
    static PACER: OnceCell<Box<dyn Fn(Pause)>> = const { OnceCell::new() };
}

/// Has `pacer` called at each pause of this thread. Only the first call on a thread counts.
pub fn pace_this_thread(pacer: impl Fn(Pause) + 'static) {
    PACER.with(|slot| drop(slot.set(Box::new(pacer))));
}

/// Returns whether the thread is paced.
fn pause(pause: Pause) -> bool {
    PACER.with(|slot| slot.get().map(|pacer| pacer(pause)).is_some())
}

pub(crate) fn worked(ticks: Ticks) {
    pause(Pause::Worked(ticks));
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    acquire(|| mutex.try_lock(), || mutex.lock())
}

pub(crate) fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    acquire(|| lock.try_write(), || lock.write())
}

fn acquire<G>(attempt: impl Fn() -> TryLockResult<G>, wait: impl FnOnce() -> LockResult<G>) -> G {
    loop {
        match attempt() {
            Ok(guard) => return guard,
            Err(TryLockError::WouldBlock) if pause(Pause::Blocked) => {}
            Err(_) => return wait().unwrap_or_else(PoisonError::into_inner),
        }
    }
}
