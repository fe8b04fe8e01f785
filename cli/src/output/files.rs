//! The files that a command writes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};

use crate::failure::Failure;

/// Whether writing to one path would replace the other's contents.
pub fn same(first: &Path, second: &Path) -> bool {
    if first.exists() {
        // Comparing opens both files, which would disturb a pipe.
        return first.is_file()
            && second.is_file()
            && same_file::is_same_file(first, second).unwrap_or(false);
    }
    path::absolute(first).ok() == path::absolute(second).ok()
}

/// Refuses to write over any of `inputs`.
pub fn protect(path: &Path, inputs: &[PathBuf]) -> Result<(), Failure> {
    if inputs.iter().any(|input| !aogrid_model::is_stdin(input) && same(path, input)) {
        let path = path.display();
        return Err(Failure::Input(format!(
            "{path}: this run reads that file, so it will not write over it"
        )));
    }
    Ok(())
}

/// Finds out before a long run that its result could not be saved. Changes nothing.
pub fn check_writable(path: &Path) -> Result<(), Failure> {
    let probe = if path.is_file() || path.is_dir() {
        File::options().append(true).open(path).map(drop)
    } else if path.symlink_metadata().is_ok() {
        // A device or a pipe would notice being opened.
        Ok(())
    } else {
        File::create_new(path).map(drop).and_then(|()| fs::remove_file(path))
    };
    probe.map_err(|cause| Failure::Input(cannot_write(path, &cause)))
}

pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let file = File::create(path).map_err(|cause| Failure::Input(cannot_write(path, &cause)))?;
    let mut out = BufWriter::new(file);
    let written = write(&mut out).and_then(|()| out.flush());
    written.map_err(|cause| Failure::Other(cannot_write(path, &cause)))
}

pub fn cannot_write(path: &Path, cause: &io::Error) -> String {
    format!("{}: cannot write: {cause}", path.display())
}
