//! Parsers for the values of options.

use std::time::Duration;

use aogrid_model::Task;
use aogrid_model::formats::{FORMATS, Format};
use aogrid_solver::FrontierPolicy;
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// One of a table's names, which `--help` and the error message list.
pub fn named<T: Copy + Send + Sync>(
    table: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(table.iter().map(|&(name, _)| name)).try_map(|given| {
        let entry = table.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
        entry.map(|&(_, value)| value).ok_or("no such name")
    })
}

pub fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(FORMATS.map(|format| format.name))
        .try_map(|name| Format::named(&name))
}

pub fn task(text: &str) -> Result<Task, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "map" | "mpe" => Ok(Task::Map),
        "mmap" => Ok(Task::Mmap),
        "pr" => Ok(Task::Pr),
        "mar" => Ok(Task::Mar),
        _ => Err("expected map (or mpe), mmap, pr or mar"),
    }
}

/// A share of one or a percentage. A bare number above one is a percentage.
pub fn level(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
    let share = number.map(|n| if text.ends_with('%') || n > 1.0 { n / 100.0 } else { n });
    share.filter(|&share| 0.0 < share && share < 1.0).ok_or("expected a level such as 0.95 or 99%")
}

pub fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number, at least 1")
}

pub fn frontier(text: &str) -> Result<FrontierPolicy, &'static str> {
    let policy = match text.split_once(':') {
        None if text == "auto" => Some(FrontierPolicy::Auto),
        Some(("depth", depth)) => depth.parse().ok().map(FrontierPolicy::Depth),
        Some(("count", count)) => positive(count).ok().map(FrontierPolicy::Count),
        _ => None,
    };
    policy.ok_or("expected auto, depth:D, or count:P with P at least 1")
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    /// Longer than any run, and short enough to add to a clock.
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    Ok(duration.ok_or("expected a time such as 20, 500ms, 5m or 2h")?.min(CENTURY))
}

pub fn positive_duration(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or("expected a time above zero")
}

/// A bare number is bytes.
pub fn size(text: &str) -> Result<u64, &'static str> {
    text.parse().map(|ByteSize(bytes)| bytes).or(Err("expected a size such as 512MiB or 4GB"))
}

pub fn host_and_port(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("expected HOST:PORT, such as 0.0.0.0:7070"),
    }
}
