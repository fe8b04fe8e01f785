//! Access files: where a master listens, the certificate that it shows, and the token that it expects.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tempfile::NamedTempFile;
use tonic::transport::Uri;

use crate::tls::Certificate;

/// The contents of `client.json` or `worker.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Access {
    /// `host:port`.
    pub address: String,
    pub token: Token,
    pub certificate: Certificate,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("cannot read the access file {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error(
        "{} is not an access file: {cause}; `aogrid master` writes one into its --state folder",
        path.display()
    )]
    Malformed { path: PathBuf, cause: String },
}

impl Access {
    pub fn read(path: &Path) -> Result<Self, AccessError> {
        let unreadable = |cause| AccessError::Unreadable { path: path.into(), cause };
        let malformed = |cause| AccessError::Malformed { path: path.into(), cause };
        // serde's own message may quote a value, which could be a token.
        let access: Self =
            serde_json::from_slice(&fs::read(path).map_err(unreadable)?).map_err(|error| {
                let line = error.line();
                malformed(format!("line {line}: expected an address, a token and a certificate"))
            })?;
        if access.port().is_none() {
            return Err(malformed(format!("the address {:?} is not HOST:PORT", access.address)));
        }
        if !access.certificate.is_well_formed() {
            return Err(malformed("the certificate is damaged".into()));
        }
        Ok(access)
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        write_private(path, &(serde_json::to_string_pretty(self)? + "\n"))
    }

    pub fn port(&self) -> Option<u16> {
        self.uri().parse::<Uri>().ok()?.port_u16()
    }

    pub(crate) fn uri(&self) -> String {
        format!("https://{}", self.address)
    }
}

/// Replaces the file in one step, so that no reader sees half of it. Its mode is 0600.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// A shared secret. It has no `Display` and an empty `Debug`, which keeps it out of logs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Token(String);

impl Token {
    pub fn random() -> io::Result<Self> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(hex::encode(secret)))
    }

    /// From a file that holds nothing else.
    pub fn read(path: &Path) -> io::Result<Self> {
        let text = std::fs::read_to_string(path)?;
        let is_token = hex::decode(text.trim()).is_ok_and(|secret| secret.len() >= 16);
        is_token.then(|| Self(text.trim().into())).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// Only for a private file.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// The value of the `authorization` header.
    pub(crate) fn header(&self) -> String {
        format!("Bearer {}", self.0)
    }

    /// Takes the same time wherever the first difference lies.
    pub fn matches(&self, header: &[u8]) -> bool {
        self.header().as_bytes().ct_eq(header).into()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Token").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(address: &str) -> Access {
        let certificate = crate::tls::Identity::generate().unwrap().certificate;
        Access { address: address.into(), token: Token::random().unwrap(), certificate }
    }

    #[test]
    fn a_written_file_reads_back_and_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("client.json");
        fs::write(&path, "an older file that anyone could read").unwrap();
        let written = access("[::1]:4000");
        written.write(&path).unwrap();

        let read = Access::read(&path).unwrap();
        assert_eq!(read.port(), Some(4000));
        assert!(written.token.matches(read.token.header().as_bytes()));
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }

    #[test]
    fn an_address_without_a_port_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("client.json");
        access("localhost").write(&path).unwrap();
        assert!(Access::read(&path).unwrap_err().to_string().contains("HOST:PORT"));
    }

    #[test]
    fn debug_output_leaves_the_token_out() {
        let access = access("localhost:1");
        assert!(!format!("{access:?}").contains(&access.token.0));
    }
}
