//! Who may call a master, and what the others are told.

use std::fs;
use std::os::unix::fs::MetadataExt;

use aogrid_proto::access::{Access, Token};

use crate::harness::{Cluster, Process, modest_model, wait_until};

const CLIENT_COMMANDS: [&str; 6] =
    ["submit model.uai", "jobs", "workers", "watch 1", "result 1", "cancel 1"];

fn cluster_with_a_wrong_token() -> Cluster {
    let cluster = Cluster::start(&modest_model());
    let access = Access::read(&cluster.path("client.json")).unwrap();
    let wrong = Access { token: Token::random().unwrap(), ..access };
    wrong.write(&cluster.path("wrong.json")).unwrap();
    cluster
}

#[test]
fn a_client_with_a_wrong_token_or_the_workers_can_neither_read_nor_change_jobs() {
    let cluster = cluster_with_a_wrong_token();
    cluster.submit("--detach").text();
    for file in ["wrong.json", "worker.json"] {
        for command in CLIENT_COMMANDS {
            cluster.run(&format!("{command} --access {file}")).fails_with(2, "refused the token");
        }
    }
    std::assert_matches!(&cluster.jobs()[..], [job] if job["status"] == "running");
}

#[test]
fn a_worker_with_a_wrong_token_or_the_clients_gives_up() {
    let cluster = cluster_with_a_wrong_token();
    for file in ["wrong.json", "client.json"] {
        cluster.run(&format!("worker --access {file}")).fails_with(2, "refused the token");
    }
}

#[test]
fn a_missing_or_malformed_access_file_is_bad_input() {
    let cluster = Cluster::start(&modest_model());
    for command in ["jobs", "worker"] {
        cluster.run(&format!("{command} --access absent.json")).fails_with(2, "absent.json");
        cluster.run(&format!("{command} --access model.uai")).fails_with(2, "not an access file");
        Process::spawn(cluster.command(command).env_remove("AOGRID_ACCESS"))
            .fails_with(2, "--access");
    }
}

#[test]
fn no_result_is_written_over_the_access_file() {
    let cluster = Cluster::start(&modest_model());
    for command in ["submit model.uai", "resume 1", "watch 1", "result 1"] {
        let process = cluster.run(&format!("{command} --output client.json"));
        process.fails_with(2, "will not write over it");
    }
}

#[test]
fn the_secrets_are_private_and_outlive_a_restart() {
    let mut cluster = Cluster::start(&modest_model());
    let files = ["client.json", "worker.json", "master.pem"].map(|name| cluster.path(name));
    let contents = || files.each_ref().map(|file| fs::read_to_string(file).unwrap());
    // Another test may take the port meanwhile.
    let secrets = || {
        contents().map(|text| {
            text.lines().filter(|line| !line.contains("\"address\"")).collect::<String>()
        })
    };
    let before = secrets();
    cluster.kill_master();
    cluster.start_master();
    assert_eq!(secrets(), before);
    assert!(files.iter().all(|file| file.metadata().unwrap().mode() & 0o777 == 0o600));
}

#[test]
fn the_most_detailed_logs_show_no_token() {
    let mut cluster = Cluster::start(&modest_model());
    cluster.kill_master();
    let traced = |arguments| Process::spawn(cluster.command(arguments).env("AOGRID_LOG", "trace"));
    let master = traced("master --state .");
    wait_until("the master to listen", || master.stderr().contains("listening on"));
    let worker = traced("worker --access worker.json --threads 1");
    let client = traced("submit model.uai");
    wait_until("the job to end", || master.stderr().contains("job ended"));
    let logs = [master, worker, client].map(|process| process.stderr()).concat();
    for file in ["client.json", "worker.json"] {
        let token = serde_json::to_value(cluster.access(file).token).unwrap();
        assert!(!logs.contains(token.as_str().unwrap()));
    }
}

#[test]
fn a_second_master_on_the_folder_is_refused_and_changes_nothing() {
    let cluster = Cluster::start(&modest_model());
    cluster.run("master --state .").fails_with(2, "another master is running");
    assert!(cluster.jobs().is_empty());
}

#[test]
fn the_advertised_address_is_the_one_in_the_files() {
    let mut cluster = Cluster::start_with(&modest_model(), "--advertise localhost");
    assert!(cluster.access("worker.json").address.starts_with("localhost:"));
    cluster.kill_master();
    let _master = cluster.run("master --state . --advertise [::1]:7070");
    wait_until("the new address", || cluster.access("client.json").address == "[::1]:7070");
    for bad in ["host:port", "host:0", "user@host", "::1", "https://host"] {
        cluster.run(&format!("master --state . --advertise {bad}")).fails_with(2, "HOST:PORT");
    }
}

#[test]
fn an_unreachable_master_is_a_failure_but_not_bad_input() {
    // Bound, so that nothing else can take the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let cluster = Cluster::start(&modest_model());
    Access { address, ..cluster.access("client.json") }.write(&cluster.path("gone.json")).unwrap();
    cluster.run("jobs --access gone.json").fails_with(1, "cannot reach the master");
}
