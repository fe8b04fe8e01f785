//! The readers and writers, on files as people and other programs save them.

mod cases;
mod dialects;
mod evidence;
mod fuzz;
mod lists;
mod models;
mod samples;

use std::io::Write;

use aogrid_model::formats::{ModelFile, ReadOptions, read_model};
use aogrid_model::{Model, ReadError};
use niffler::{Format, Level};
use tempfile::NamedTempFile;

fn file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

fn compressed(text: &str, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = niffler::get_writer(Box::new(&mut bytes), format, Level::One).unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    drop(writer);
    bytes
}

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

fn read_as(extension: &str, contents: impl AsRef<[u8]>) -> Result<ModelFile, ReadError> {
    let mut file = NamedTempFile::with_suffix(format!(".{extension}")).unwrap();
    file.write_all(contents.as_ref()).unwrap();
    read_model(file.path(), ReadOptions { max_bytes: Some(64 << 20), ..ReadOptions::default() })
}

fn four_variables() -> Model {
    Model { domains: vec![2, 3, 2, 2], factors: Vec::new() }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
