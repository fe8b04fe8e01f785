//! Starts the processes of a cluster, and kills them however a test ends.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use aogrid_model::{Answer, Model, Status, generate, uai};
use aogrid_proto::access::Access;
use aogrid_proto::text::printable;
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(180);

/// A heuristic so weak that even a small model takes some search.
pub const WEAK_SEARCH: &str = "--algorithm aobb --i-bound 3";

/// Takes many subproblems under [`WEAK_SEARCH`], and a moment in all.
pub fn modest_model() -> Model {
    generate::grid(14, 2.0, 1)
}

/// Has no proof within reach.
pub fn endless_model() -> Model {
    generate::grid(60, 2.0, 1)
}

pub fn wait_for<T>(what: &str, mut observe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(observed) = observe() {
            return observed;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// A running `aogrid`, killed when dropped.
pub struct Process {
    child: Child,
    stdout: File,
    stderr: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::null());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.stderr.path()).unwrap()
    }

    /// Lets the process run only in short steps, and leaves it frozen once `holds`, so that a
    /// job cannot race past the state that a test needs.
    pub fn freeze_when(&self, what: &str, mut holds: impl FnMut() -> bool) {
        wait_until(what, || {
            self.signal(Signal::STOP);
            holds() || {
                self.signal(Signal::CONT);
                false
            }
        });
    }

    /// Waits for success, and returns the standard output.
    pub fn text(mut self) -> String {
        assert_eq!(self.exit_code(), Some(0), "{}", self.stderr());
        let mut text = String::new();
        self.stdout.rewind().unwrap();
        self.stdout.read_to_string(&mut text).unwrap();
        text
    }

    pub fn json<T: DeserializeOwned>(self) -> T {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn fails_with(mut self, code: i32, words: &str) {
        assert_eq!(self.exit_code(), Some(code), "{}", self.stderr());
        assert!(self.stderr().contains(words), "no {words:?} in: {}", self.stderr());
    }

    fn exit_code(&mut self) -> Option<i32> {
        wait_for("a process to end", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!("--- process {}\n{}", self.child.id(), self.stderr());
        }
    }
}

/// A master, and a folder that holds its access files and `model.uai`.
pub struct Cluster {
    master: Option<Process>,
    master_options: String,
    /// The words before `aogrid` in every command.
    launcher: Vec<String>,
    folder: TempDir,
}

impl Cluster {
    pub fn start(model: &Model) -> Self {
        Self::start_with(model, "")
    }

    pub fn start_with(model: &Model, master_options: &str) -> Self {
        Self::start_under(Vec::new(), model, master_options)
    }

    pub fn start_under(launcher: Vec<String>, model: &Model, master_options: &str) -> Self {
        let (master_options, folder) = (master_options.into(), TempDir::new().unwrap());
        let mut cluster = Self { master: None, master_options, launcher, folder };
        let file = File::create(cluster.path("model.uai")).unwrap();
        uai::write_model(BufWriter::new(file), model).unwrap();
        cluster.start_master();
        cluster
    }

    pub fn start_master(&mut self) {
        self.master = Some(self.run(&format!("master --state . {}", self.master_options)));
        wait_until("the master to answer", || self.run("jobs").exit_code() == Some(0));
    }

    pub fn master_log(&self) -> String {
        self.master.as_ref().unwrap().stderr()
    }

    pub fn access(&self, name: &str) -> Access {
        Access::read(&self.path(name)).unwrap()
    }

    pub fn kill_master(&mut self) {
        self.master = None;
    }

    pub fn freeze_master(&self) {
        self.master.as_ref().unwrap().signal(Signal::STOP);
    }

    /// Stops the master in good order.
    pub fn stop_master(&mut self) {
        let master = self.master.take().unwrap();
        master.signal(Signal::TERM);
        master.text();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `aogrid` in the folder, with the client's access and `arguments` split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.command_under(&self.launcher, arguments)
    }

    pub fn command_under(&self, launcher: &[String], arguments: &str) -> Command {
        let mut words = launcher.iter().map(String::as_str).chain([env!("CARGO_BIN_EXE_aogrid")]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.current_dir(&self.folder).env("AOGRID_ACCESS", "client.json");
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Process {
        Process::spawn(&mut self.command(arguments))
    }

    /// Returns once the worker has joined.
    pub fn add_worker(&self, name: &str) -> Process {
        let options = "--access worker.json --threads 1 --memory 512MiB";
        let worker = self.run(&format!("worker {options} --name {name}"));
        wait_until("a worker to join", || self.worker(&printable(name)).is_some());
        worker
    }

    /// The worker's row of `aogrid workers`.
    pub fn worker(&self, name: &str) -> Option<Value> {
        let workers: Vec<Value> = self.run("workers --json").json();
        workers.into_iter().find(|worker| worker["name"] == name)
    }

    pub fn jobs(&self) -> Vec<Value> {
        self.run("jobs --json").json()
    }

    pub fn submit(&self, options: &str) -> Process {
        self.run(&format!("submit model.uai --json {options}"))
    }

    pub fn wait_for_an_assignment(&self) {
        let has_one = |job: &Value| job["lower_log10"].is_number();
        wait_until("a first assignment", || self.jobs().iter().any(has_one));
    }

    /// Checks that `answer` proves what `solve` proves, and that its assignment has that value.
    #[track_caller]
    pub fn assert_optimal(&self, answer: &Answer) {
        let alone: Answer = self.run("solve model.uai --json --threads 1").json();
        assert_eq!((answer.status, alone.status), (Status::Solved, Status::Solved));
        let model = aogrid_model::formats::read_model(&self.path("model.uai"), Default::default())
            .unwrap()
            .model;
        let states: Vec<_> = answer.assignment.iter().flatten().flatten().copied().collect();
        let scored = aogrid_model::cost_to_log10(model.cost(&states));
        for log10 in [answer.log10.unwrap(), scored] {
            assert!((log10 - alone.log10.unwrap()).abs() <= 1e-6, "{log10} vs {:?}", alone.log10);
        }
    }
}

/// How many subproblems the named worker solved for this answer.
pub fn subproblems_by(answer: &Answer, name: &str) -> u64 {
    let workers = answer.stats.workers.iter();
    workers.filter(|worker| worker.name == name).map(|worker| worker.subproblems).sum()
}
