//! Who may call a master, and what the others are told.

use std::fs;

use aogrid_proto::access::{Access, Token};
use aogrid_proto::v1::ListJobsRequest;
use aogrid_proto::v1::jobs_client::JobsClient;

use crate::harness::{Cluster, Process, modest_model};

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
    assert!(matches!(&cluster.jobs()[..], [job] if job["status"] == "running"));
}

#[test]
fn a_worker_with_a_wrong_token_or_the_clients_gives_up() {
    let cluster = cluster_with_a_wrong_token();
    for file in ["wrong.json", "client.json"] {
        cluster.run(&format!("worker --access {file}")).fails_with(2, "refused the token");
    }
}

#[tokio::test]
async fn a_call_without_a_token_is_refused() {
    let cluster = Cluster::start(&modest_model());
    let address = Access::read(&cluster.path("client.json")).unwrap().address;
    let mut master = JobsClient::connect(format!("http://{address}")).await.unwrap();
    let refusal = master.list_jobs(ListJobsRequest {}).await.unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::Unauthenticated);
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
fn the_tokens_outlive_a_restart() {
    let mut cluster = Cluster::start(&modest_model());
    let tokens = |cluster: &Cluster| {
        ["client.json", "worker.json"].map(|name| {
            let file = fs::read(cluster.path(name)).unwrap();
            serde_json::from_slice::<serde_json::Value>(&file).unwrap()["token"].take()
        })
    };
    let before = tokens(&cluster);
    cluster.kill_master();
    cluster.start_master();
    assert_eq!(tokens(&cluster), before);
}

#[test]
fn an_unreachable_master_is_a_failure_but_not_bad_input() {
    // Bound, so that nothing else can take the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let cluster = Cluster::start(&modest_model());
    Access { address, token: Token::random().unwrap() }.write(&cluster.path("gone.json")).unwrap();
    cluster.run("jobs --access gone.json").fails_with(1, "cannot reach the master");
}
