//! A worker that is cut off from its master, between two network namespaces of the test's own.

use std::io::Write;
use std::process::Command;

use rustix::process::Signal;

use crate::faults::{IMPATIENT_MASTER, freeze_midway};
use crate::harness::{Cluster, Process, modest_model, wait_until};

/// Set where a skipped test must count as a failure.
const REQUIRED: &str = "AOGRID_TEST_NAMESPACES";
/// Reserved for documentation, and reachable only from inside the namespaces.
const MASTER_IP: &str = "192.0.2.1";
const WORKER_IP: &str = "192.0.2.2";

fn ip(arguments: &str) -> bool {
    let output = Command::new("ip").args(arguments.split_whitespace()).output();
    output.is_ok_and(|output| output.status.success())
}

/// Deleted when dropped, along with its links.
struct Namespace(String);

impl Namespace {
    fn create(role: &str) -> Option<Self> {
        let name = format!("aogrid-{role}-{}", std::process::id());
        ip(&format!("netns add {name}")).then(|| Self(name))
    }

    fn configure(&self, arguments: &str) {
        assert!(ip(&format!("-n {} {arguments}", self.0)), "ip {arguments}");
    }

    /// What runs a program in here.
    fn launcher(&self) -> Vec<String> {
        ["ip", "netns", "exec", &self.0].map(String::from).into()
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        ip(&format!("netns delete {}", self.0));
    }
}

#[test]
fn a_worker_that_is_cut_off_is_dropped_without_blame_and_rejoins_afterwards() {
    let Some((near, far)) = Namespace::create("master").zip(Namespace::create("worker")) else {
        assert!(std::env::var_os(REQUIRED).is_none(), "{REQUIRED} is set, but `ip netns` failed");
        // Written directly, since the test runner hides what a passing test prints.
        return writeln!(std::io::stderr(), "SKIPPED the partition: needs root and `ip netns`")
            .unwrap();
    };
    near.configure(&format!("link add cable type veth peer name cable netns {}", far.0));
    for (namespace, address) in [(&near, MASTER_IP), (&far, WORKER_IP)] {
        namespace.configure(&format!("address add {address}/24 dev cable"));
        namespace.configure("link set cable up");
        namespace.configure("link set lo up");
    }
    let options = format!("{IMPATIENT_MASTER} --listen {MASTER_IP}:7070");
    let cluster = Cluster::start_under(near.launcher(), &modest_model(), &options);
    let arguments = "worker --access worker.json --threads 1 --memory 512MiB --name first";
    let worker = Process::spawn(&mut cluster.command_under(&far.launcher(), arguments));
    wait_until("the worker to join", || cluster.worker("first").is_some());

    let (client, worker) = freeze_midway(&cluster, worker);
    far.configure("link set cable down");
    worker.signal(Signal::CONT);
    wait_until("the master to notice", || cluster.worker("first").is_none());
    let _survivor = cluster.add_worker("survivor");
    cluster.assert_optimal(&client.json());

    far.configure("link set cable up");
    wait_until("the worker to rejoin", || cluster.worker("first").is_some());
}
