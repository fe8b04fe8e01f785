//! A master, workers and clients as real processes on loopback.
#![cfg(unix)]

mod access;
mod durability;
mod faults;
mod harness;
mod jobs;
mod launch;
mod leaving;
mod limits;
#[cfg(target_os = "linux")]
mod partition;
mod solving;
mod transport;
