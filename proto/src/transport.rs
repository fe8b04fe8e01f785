//! The TCP and HTTP/2 settings of both ends.

use std::error::Error;
use std::time::Duration;

use tokio::net::TcpListener;
use tonic::Status;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};

use crate::access::Access;
use crate::credentials::Credentials;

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
        let cause = innermost(&error);
        Status::unavailable(format!("cannot reach the master at {}: {cause}", access.address))
    };
    let endpoint = Endpoint::from_shared(access.uri())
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
pub fn server() -> Server {
    Server::builder()
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
}

/// Nagle's algorithm is turned off here because `serve_with_incoming` ignores the server's setting.
pub fn incoming(listener: TcpListener) -> TcpIncoming {
    TcpIncoming::from(listener).with_nodelay(Some(true))
}

/// Whether the connection failed, as opposed to the peer sending this status.
pub fn is_broken_connection(status: &Status) -> bool {
    status.source().is_some()
}

/// Why a call failed, without the layers of jargon that the transport wraps around it.
pub fn root_cause(status: &Status) -> String {
    status.source().map_or_else(|| status.message().into(), |error| innermost(error).to_string())
}

fn innermost<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, innermost)
}
