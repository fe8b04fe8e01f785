//! The TCP, TLS and HTTP/2 settings of both ends.

use std::error::Error;
use std::time::Duration;
use std::{io, iter};

use tokio::net::TcpListener;
use tonic::Status;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};

use crate::access::Access;
use crate::credentials::Credentials;
use crate::tls::Identity;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A peer that froze or lost its network closes nothing, so each end pings the other.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(20);
/// Enough unacknowledged data for a model to travel at the speed of the link.
const WINDOW_BYTES: u32 = 8 << 20;
const FRAME_BYTES: u32 = 256 << 10;

/// A connection to a master that carries the token on every call.
pub type Connection = InterceptedService<Channel, Credentials>;

pub async fn connect(access: &Access) -> Result<Connection, Status> {
    let unreachable = |error: tonic::transport::Error| {
        if is_wrong_certificate(&error) {
            return Status::unauthenticated(format!(
                "the server at {} does not have the certificate in the access file; \
                 use the file that this master wrote",
                access.address
            ));
        }
        let cause = innermost(&error);
        Status::unavailable(format!("cannot reach the master at {}: {cause}", access.address))
    };
    let endpoint = Endpoint::from_shared(access.uri())
        .and_then(|to| to.tls_config(access.certificate.pinned().timeout(CONNECT_TIMEOUT)))
        .map_err(unreachable)?
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES);
    let channel = endpoint.connect().await.map_err(unreachable)?;
    Ok(InterceptedService::new(channel, Credentials(access.token.clone())))
}

/// A server to add services to, and then to run on [`incoming`].
///
/// It drops a peer that has been silent for `patience`. Each handshake has a task of its own.
pub fn server(identity: &Identity, patience: Duration) -> Result<Server, tonic::transport::Error> {
    let ping_interval = patience / 5;
    Server::builder()
        .http2_keepalive_interval(Some(ping_interval))
        .http2_keepalive_timeout(Some(patience - ping_interval))
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
        .tls_config(identity.presented().timeout(CONNECT_TIMEOUT))
}

/// Nagle's algorithm is turned off here because `serve_with_incoming` ignores the server's setting.
pub fn incoming(listener: TcpListener) -> TcpIncoming {
    TcpIncoming::from(listener).with_nodelay(Some(true))
}

/// Whether the connection failed, as opposed to the peer sending this status.
pub fn is_broken_connection(status: &Status) -> bool {
    status.source().is_some()
}

/// Whether the peer's machine closed the connection in mid-call, as it does for a process that has
/// ended. A peer that is frozen or cut off closes nothing.
pub fn has_peer_died(status: &Status) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    let mut failures =
        causes(status).filter_map(|cause| cause.downcast_ref::<h2::Error>()?.get_io());
    failures.any(|failure| matches!(failure.kind(), BrokenPipe | ConnectionReset | UnexpectedEof))
}

/// Why a call failed, without the layers of jargon that the transport wraps around it.
pub fn root_cause(status: &Status) -> String {
    status.source().map_or_else(|| status.message().into(), |error| innermost(error).to_string())
}

fn is_wrong_certificate(error: &tonic::transport::Error) -> bool {
    let mut tls_errors = causes(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref());
    tls_errors.any(|error| matches!(error, rustls::Error::InvalidCertificate(_)))
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

fn innermost<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    causes(error).last().unwrap_or(error)
}
