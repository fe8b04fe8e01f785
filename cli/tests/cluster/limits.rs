//! The limits on the size of a model and on the length of the queue.

use aogrid_proto::transport;
use aogrid_proto::v1::jobs_client::JobsClient;
use aogrid_proto::v1::{Chunk, SubmitRequest};
use tokio_stream::StreamExt;

use crate::harness::{Cluster, modest_model};

#[test]
fn a_model_over_the_limit_is_bad_input() {
    let cluster = Cluster::start_with(&modest_model(), "--max-model-size 1KiB");
    cluster.submit("").fails_with(2, "--max-model-size is 1.0 KiB");
    assert!(cluster.jobs().is_empty());
}

#[tokio::test]
async fn an_upload_is_refused_before_its_end_whether_or_not_it_states_its_size() {
    let cluster = Cluster::start_with(&modest_model(), "--max-model-size 1KiB");
    let connection = transport::connect(&cluster.access("client.json")).await.unwrap();
    let mut master = JobsClient::new(connection);
    for (job_bytes, sent) in [(2000, 1), (0, 2000)] {
        let job = Some(Chunk { data: vec![0; sent].into(), last: false });
        let first = SubmitRequest { elapsed_micros: 0, job, job_bytes };
        let unending = tokio_stream::once(first).chain(tokio_stream::pending());
        assert!(master.submit(unending).await.unwrap_err().message().contains("--max-model-size"));
    }
}

#[test]
fn a_full_queue_refuses_jobs_until_one_ends() {
    let cluster = Cluster::start_with(&modest_model(), "--max-jobs 1");
    cluster.submit("--detach").text();
    cluster.submit("--detach").fails_with(1, "the queue is full");
    cluster.run("cancel 1").text();
    cluster.submit("--detach").text();
}
