//! A master, workers and clients as real processes on loopback.
#![cfg(unix)]

mod access;
mod faults;
mod harness;
mod jobs;
mod limits;
mod solving;
mod transport;
