//! A temporary folder to run `aogrid` in.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Weights: (0, ·) is 1, 2, 8 and (1, ·) is 10, 0, 4.
const PAIR: &str = "MARKOV\n2\n2 3\n2\n1 0\n2 0 1\n2\n1 2\n6\n1 2 8\n5 0 2\n";

pub struct Sandbox(TempDir);

impl Sandbox {
    /// It starts with the model `pair.uai`.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("pair.uai", PAIR);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_aogrid"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env_remove("AOGRID_LOG").stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn stdout(&self, arguments: &str) -> String {
        success(self.command(arguments).output().unwrap())
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.stdout(&format!("{arguments} --json"))).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, arguments: &str, expected: &str) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}: {message}");
        assert!(message.contains(expected), "{arguments}: {message:?} lacks {expected:?}");
        assert!(output.stdout.is_empty());
    }
}

/// The stdout of a run that must have succeeded.
#[track_caller]
pub fn success(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn assert_close(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() <= 1e-6, "{value} is not {expected}");
}
