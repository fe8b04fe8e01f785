//! The log on stderr, as text or as lines of JSON.

use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    #[value(alias = "")]
    Text,
    Json,
}

/// The target of what the user must see, whatever the filter.
pub const MESSAGES: &str = "aogrid::messages";

static IS_JSON: AtomicBool = AtomicBool::new(false);

/// Whether everything on stderr must go through the log.
pub fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}

pub fn start(format: LogFormat) -> Result<(), Failure> {
    let filter = std::env::var("AOGRID_LOG").unwrap_or_else(|_| "info".into()).parse::<Targets>();
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    IS_JSON.store(format == LogFormat::Json, Ordering::Relaxed);
    let lines = if is_json() { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    let targets = filter.as_ref().cloned().unwrap_or_default().with_target(MESSAGES, Level::INFO);
    tracing_subscriber::registry().with(lines).with(targets).init();
    filter.map(drop).map_err(|cause| Failure::Input(format!("AOGRID_LOG: {cause}")))
}
