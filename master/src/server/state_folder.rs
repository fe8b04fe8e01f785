//! The master's state folder: its lock, and the key and access files that outlive a restart.

use std::fs::{self, File, TryLockError};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;

use aogrid_proto::access::{Access, Token, write_private};
use aogrid_proto::credentials::Gate;
use aogrid_proto::tls::Identity;
use tracing::{info, warn};

use super::{Advertised, ServerError};

const CLIENT_FILE: &str = "client.json";
const WORKER_FILE: &str = "worker.json";
const IDENTITY_FILE: &str = "master.pem";
const DASHBOARD_TOKEN_FILE: &str = "dashboard.token";
const DASHBOARD_PAGE_FILE: &str = "dashboard.html";
const LOCK_FILE: &str = "master.lock";

/// A state folder, and the access files that an earlier run left in it.
pub struct StateFolder<'a> {
    path: &'a Path,
    /// Keeps other masters out. The kernel releases it however the process ends.
    _lock: File,
    pub identity: Identity,
    client: Option<Access>,
    worker: Option<Access>,
}

/// The checks that go with the two access files.
pub struct Gates {
    pub client: Gate,
    pub worker: Gate,
}

impl<'a> StateFolder<'a> {
    pub fn open(path: &'a Path) -> Result<Self, ServerError> {
        fs::create_dir_all(path).map_err(|cause| unusable(path, cause))?;
        let lock = File::create(path.join(LOCK_FILE)).map_err(|cause| unusable(path, cause))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => ServerError::InUse(path.into()),
            TryLockError::Error(cause) => unusable(path, cause),
        })?;
        let identity = Identity::read_or_generate(&path.join(IDENTITY_FILE))
            .map_err(|cause| unusable(path, cause))?;
        let earlier = |name| {
            let file = path.join(name);
            file.exists().then(|| Access::read(&file)).transpose()
        };
        let (client, worker) = (earlier(CLIENT_FILE)?, earlier(WORKER_FILE)?);
        Ok(Self { path, _lock: lock, identity, client, worker })
    }

    pub fn last_port(&self) -> Option<u16> {
        self.client.as_ref().or(self.worker.as_ref())?.port()
    }

    pub fn last_dashboard_port(&self) -> Option<u16> {
        let page = fs::read_to_string(self.path.join(DASHBOARD_PAGE_FILE)).ok()?;
        page.split_once("/#")?.0.rsplit_once(':')?.1.parse().ok()
    }

    /// Writes the dashboard's token, and a page that opens the dashboard with it. The token is in
    /// the part of the address that a browser does not send.
    pub fn publish_dashboard(&self, bound: SocketAddr) -> Result<Token, ServerError> {
        let [token_file, page_file] =
            [DASHBOARD_TOKEN_FILE, DASHBOARD_PAGE_FILE].map(|name| self.path.join(name));
        let token = Token::read(&token_file)
            .or_else(|_| Token::random())
            .map_err(|cause| unusable(self.path, cause))?;
        let url = format!("http://{}/", dialable(bound));
        let page = format!(
            "<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0; url={url}#token={}\">\n",
            token.reveal()
        );
        match write_private(&token_file, token.reveal())
            .and_then(|()| write_private(&page_file, &page))
        {
            // A full disk must not keep a master from serving the answers that it has.
            Err(cause) => {
                warn!("the dashboard is at {url}, but its files cannot be written: {cause}")
            }
            Ok(()) => info!(
                "dashboard: open {} in a browser, or go to {url} with the token in {}",
                page_file.display(),
                token_file.display()
            ),
        }
        Ok(token)
    }

    /// Writes the access files of a master that listens on `bound`.
    pub fn publish(
        &self,
        bound: SocketAddr,
        advertise: Option<Advertised>,
    ) -> Result<Gates, ServerError> {
        let address = match advertise {
            Some(Advertised { host, port }) => format!("{host}:{}", port.unwrap_or(bound.port())),
            None => dialable(bound),
        };
        let write = |file_name, earlier: &Option<Access>| {
            let token = earlier.clone().map_or_else(Token::random, |access| Ok(access.token))?;
            let certificate = self.identity.certificate.clone();
            let access = Access { address: address.clone(), token, certificate };
            let is_unchanged = earlier.as_ref().is_some_and(|earlier| {
                earlier.address == access.address && earlier.certificate == access.certificate
            });
            match access.write(&self.path.join(file_name)) {
                // A full disk must not keep a master from serving the answers that it has.
                Err(cause) if is_unchanged && cause.kind() == io::ErrorKind::StorageFull => {}
                written => written?,
            }
            Ok(Gate { token: access.token, file_name })
        };
        let unusable = |cause| unusable(self.path, cause);
        let worker = write(WORKER_FILE, &self.worker).map_err(unusable)?;
        let client = write(CLIENT_FILE, &self.client).map_err(unusable)?;
        Ok(Gates { client, worker })
    }
}

fn unusable(path: &Path, cause: io::Error) -> ServerError {
    ServerError::State { path: path.into(), cause }
}

/// Nobody can dial "every interface", so the machine's name stands in for it.
fn dialable(bound: SocketAddr) -> String {
    if !bound.ip().is_unspecified() {
        return bound.to_string();
    }
    let named = format!("{}:{}", gethostname::gethostname().display(), bound.port());
    let is_served = |address: SocketAddr| address.is_ipv4() || bound.is_ipv6();
    if named.to_socket_addrs().is_ok_and(|mut addresses| addresses.any(is_served)) {
        return named;
    }
    warn!("{named} does not resolve, so the access files name loopback; see --advertise");
    let loopback: IpAddr =
        if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
    SocketAddr::new(loopback, bound.port()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definite_address_is_published_as_it_is() {
        for address in ["127.0.0.1:7000", "[::1]:7000"] {
            assert_eq!(dialable(address.parse().unwrap()), address);
        }
    }

    #[test]
    fn every_interface_is_published_as_an_address_that_resolves() {
        let published = dialable("0.0.0.0:7000".parse().unwrap());
        let resolved = published.to_socket_addrs().unwrap().next().unwrap();
        assert!(!resolved.ip().is_unspecified() && resolved.port() == 7000);
    }
}
