//! TLS, and what a caller without a token can and cannot do.

use std::net::TcpStream;

use aogrid_proto::access::Access;
use aogrid_proto::tls::Identity;
use aogrid_proto::v1::jobs_client::JobsClient;
use aogrid_proto::v1::{ListJobsRequest, SubmitRequest, WatchRequest};
use tonic::Code;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::harness::{Cluster, modest_model};

async fn channel_without_a_token(cluster: &Cluster) -> Channel {
    let Access { address, certificate, .. } = cluster.access("client.json");
    let endpoint = Endpoint::from_shared(format!("https://{address}")).unwrap();
    endpoint.tls_config(certificate.pinned()).unwrap().connect().await.unwrap()
}

#[tokio::test]
async fn a_caller_without_a_token_can_neither_read_nor_submit_a_job() {
    let cluster = Cluster::start(&modest_model());
    let mut master = JobsClient::new(channel_without_a_token(&cluster).await);
    let refusals = [
        master.list_jobs(ListJobsRequest {}).await.unwrap_err(),
        master.watch(WatchRequest { job: 1, wait: false }).await.unwrap_err(),
        master.submit(tokio_stream::once(SubmitRequest::default())).await.unwrap_err(),
    ];
    assert_eq!(refusals.map(|refusal| refusal.code()), [Code::Unauthenticated; 3]);
}

#[tokio::test]
async fn health_and_reflection_need_no_token() {
    let cluster = Cluster::start(&modest_model());
    let channel = channel_without_a_token(&cluster).await;
    for service in ["", "aogrid.v1.Jobs", "aogrid.v1.Work"] {
        let request = HealthCheckRequest { service: service.into() };
        let health = HealthClient::new(channel.clone()).check(request).await.unwrap();
        assert_eq!(health.into_inner().status(), ServingStatus::Serving);
    }
    let message_request = Some(MessageRequest::ListServices(String::new()));
    let request = ServerReflectionRequest { host: String::new(), message_request };
    let mut reflection = ServerReflectionClient::new(channel);
    let replies = reflection.server_reflection_info(tokio_stream::once(request)).await.unwrap();
    let services = replies.into_inner().message().await.unwrap();
    assert!(format!("{services:?}").contains("aogrid.v1.Jobs"));
}

#[tokio::test]
async fn a_call_in_plain_text_gets_no_answer() {
    let cluster = Cluster::start(&modest_model());
    let address = cluster.access("client.json").address;
    let channel = Endpoint::from_shared(format!("http://{address}")).unwrap().connect_lazy();
    assert!(HealthClient::new(channel).check(HealthCheckRequest::default()).await.is_err());
}

#[test]
fn a_server_with_another_certificate_is_not_trusted() {
    let cluster = Cluster::start(&modest_model());
    for (command, file) in [("jobs", "client.json"), ("worker", "worker.json")] {
        let certificate = Identity::generate().unwrap().certificate;
        Access { certificate, ..cluster.access(file) }.write(&cluster.path("other.json")).unwrap();
        let process = cluster.run(&format!("{command} --access other.json"));
        process.fails_with(2, "does not have the certificate");
    }
}

#[test]
fn the_certificate_holds_under_an_edited_address() {
    let cluster = Cluster::start(&modest_model());
    let access = cluster.access("client.json");
    let address = format!("localhost:{}", access.port().unwrap());
    Access { address, ..access }.write(&cluster.path("edited.json")).unwrap();
    cluster.run("jobs --access edited.json").text();
}

#[test]
fn stalled_handshakes_hold_up_nobody_else() {
    let cluster = Cluster::start(&modest_model());
    let address = cluster.access("client.json").address;
    // One after another, their timeouts would outlast the client's.
    let _stalled: Vec<_> = (0..20).map(|_| TcpStream::connect(&address).unwrap()).collect();
    assert!(cluster.jobs().is_empty());
}
