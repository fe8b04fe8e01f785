//! The readers and writers, on files as people and other programs save them.

mod evidence;
mod lists;
mod models;

use std::io::Write;

use aogrid_model::Model;
use tempfile::NamedTempFile;

fn file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

fn four_variables() -> Model {
    Model { domains: vec![2, 3, 2, 2], factors: Vec::new() }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
