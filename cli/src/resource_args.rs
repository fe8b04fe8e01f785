//! The options that limit what a process takes of its machine.

use aogrid_solver::PROCESS_BYTES;
use aogrid_worker::Resources;
use bytesize::ByteSize;
use clap::Args;
use clap::builder::RangedU64ValueParser;

use crate::failure::Failure;
use crate::output::note;
use crate::{allocator, values};

/// By default there is at most one thread for this much memory: each has a heap of its own.
const BYTES_PER_THREAD: u64 = 32 << 20;
pub const LEAST_BYTES_PER_THREAD: u64 = 16 << 20;
const MAX_THREADS: u64 = 4096;
/// Even on one thread, the solver needs room for this many: the model and its working copies.
const MODEL_COPIES: u64 = 6;

#[derive(Args)]
pub struct ResourceArgs {
    /// Threads to work on [default: the cores that this process may use]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::from(1..=MAX_THREADS))]
    threads: Option<usize>,
    /// The most resident memory, such as 4GiB [default: half of the machine's or the cgroup's]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    memory: Option<u64>,
}

impl ResourceArgs {
    /// Settles the limits, and fits this process's allocator to them.
    pub fn resolve(&self) -> Result<Resources, Failure> {
        let memory = self.memory.unwrap_or_else(Resources::default_memory);
        let resources = settle_resources(self.threads, memory, Resources::default_threads)?;
        allocator::fit_to(memory);
        if self.threads.is_some_and(|asked| asked > resources.threads) {
            let (threads, each) = (resources.threads, ByteSize(LEAST_BYTES_PER_THREAD));
            note(format_args!("using {threads} threads: each needs {each}"));
        }
        Ok(resources)
    }
}

/// As many of the threads, or else of the cores, as the memory allows.
pub fn settle_resources(
    threads: Option<usize>,
    memory: u64,
    cores: impl FnOnce() -> usize,
) -> Result<Resources, Failure> {
    if memory <= PROCESS_BYTES {
        return Err(Failure::Input(format!(
            "{} of memory is too little: --memory must exceed the {} that the process needs",
            ByteSize(memory),
            ByteSize(PROCESS_BYTES)
        )));
    }
    let affordable = |each: u64| (memory / each).clamp(1, MAX_THREADS) as usize;
    let threads = threads.unwrap_or_else(|| cores().min(affordable(BYTES_PER_THREAD)));
    Ok(Resources { threads: threads.clamp(1, affordable(LEAST_BYTES_PER_THREAD)), memory })
}

/// The largest model that can be solved in this much memory.
pub fn model_room(memory: u64) -> u64 {
    memory.saturating_sub(PROCESS_BYTES) / MODEL_COPIES
}
