//! The options that limit what a process takes of its machine.

use aogrid_worker::Resources;
use bytesize::ByteSize;
use clap::Args;
use clap::builder::RangedU64ValueParser;

use crate::failure::Failure;
use crate::output::note;
use crate::{allocator, values};

/// The code, the stacks and the allocator, before any model is read.
pub const PROCESS_BYTES: u64 = 16 << 20;
/// By default there is at most one thread for this much memory: each has a heap of its own.
const BYTES_PER_THREAD: u64 = 32 << 20;
pub const LEAST_BYTES_PER_THREAD: u64 = 16 << 20;
const MAX_THREADS: u64 = 4096;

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
        if memory <= PROCESS_BYTES {
            return Err(Failure::Input(format!(
                "{} of memory is too little: --memory must exceed the {} that the process needs",
                ByteSize(memory),
                ByteSize(PROCESS_BYTES)
            )));
        }
        allocator::fit_to(memory);
        let affordable = (memory / BYTES_PER_THREAD).clamp(1, MAX_THREADS) as usize;
        let threads = self.threads.unwrap_or_else(|| Resources::default_threads().min(affordable));
        let most = (memory / LEAST_BYTES_PER_THREAD).max(1) as usize;
        if threads > most {
            note(format_args!(
                "using {most} threads: each needs {}",
                ByteSize(LEAST_BYTES_PER_THREAD)
            ));
        }
        Ok(Resources { threads: threads.min(most), memory })
    }
}
