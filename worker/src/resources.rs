//! What this process may use of its machine, and what it has used.

use std::num::NonZero;
use std::time::Duration;

use sysinfo::{MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

const MEMORY_OF_AN_UNKNOWN_SYSTEM: u64 = 1 << 30;
/// On a slow virtual machine.
const EXIT_PER_GIB: Duration = Duration::from_millis(250);

/// The limits that a worker keeps to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// At least one.
    pub threads: usize,
    /// In bytes.
    pub memory: u64,
}

impl Resources {
    /// The cores that the affinity mask and the cgroup's quota allow.
    pub fn default_threads() -> usize {
        std::thread::available_parallelism().map_or(1, NonZero::get)
    }

    /// Half of what the machine and the cgroup allow, which leaves room for other programs.
    /// Free memory is ignored on purpose: it varies, and a seed should fix a run.
    pub fn default_memory() -> u64 {
        let Ok(mut system) = System::new() else { return MEMORY_OF_AN_UNKNOWN_SYSTEM };
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let machine = system.total_memory();
        // `System::cgroup_limits` would read the root group instead of ours.
        let cgroup = this_process(&mut system).and_then(Process::cgroup_limits);
        cgroup.map_or(machine, |limits| limits.total_memory.min(machine)) / 2
    }
}

/// The peak resident memory of this process. Where the system keeps no peak, the present figure.
pub fn peak_memory_bytes() -> u64 {
    let present = || this_process(&mut System::new().ok()?).map(Process::memory);
    high_water_mark().or_else(present).unwrap_or(0)
}

/// Linux's `VmHWM`. Unlike the figure from `getrusage`, it does not start at the parent's size.
fn high_water_mark() -> Option<u64> {
    bytes_in(&std::fs::read_to_string("/proc/self/status").ok()?, "VmHWM:")
}

/// Whether the system would need all of this time to take back the memory of this process.
pub fn exit_would_take(time: Duration) -> bool {
    let would_take = |bytes: u64| EXIT_PER_GIB.mul_f64(bytes as f64 / f64::from(1 << 30)) >= time;
    // Huge pages go back at once. Counting them is slow, so the peak is asked first.
    let in_small_pages = || {
        let maps = std::fs::read_to_string("/proc/self/smaps_rollup").ok()?;
        bytes_in(&maps, "Anonymous:")?.checked_sub(bytes_in(&maps, "AnonHugePages:")?)
    };
    high_water_mark().is_some_and(would_take) && in_small_pages().is_some_and(would_take)
}

fn bytes_in(text: &str, name: &str) -> Option<u64> {
    let field = text.lines().find_map(|line| line.strip_prefix(name))?;
    let kibibytes: u64 = field.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024)
}

fn this_process(system: &mut System) -> Option<&Process> {
    let pid = Pid::from_u32(std::process::id());
    let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
    system.process(pid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_memory_holds_more_than_this_test() {
        assert!(Resources::default_memory() > peak_memory_bytes());
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn the_peak_remembers_memory_that_was_freed() {
        let size = 64 << 20;
        drop(std::hint::black_box(vec![1u8; size]));
        assert!(peak_memory_bytes() >= size as u64);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_small_process_is_expected_to_end_quickly() {
        assert!(exit_would_take(Duration::from_nanos(1)) && !exit_would_take(EXIT_PER_GIB));
    }
}
