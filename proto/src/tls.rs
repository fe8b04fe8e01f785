//! The master's self-signed certificate, which its peers trust instead of any authority.

use std::path::Path;
use std::{fs, io};

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use tonic::transport::{self, ClientTlsConfig, ServerTlsConfig};

use crate::access::write_private;

/// Peers check this name and not the address that they dial, so a master may move.
const SERVER_NAME: &str = "aogrid-master";
const CERTIFICATE_HEADER: &str = "-----BEGIN CERTIFICATE-----";

/// A certificate in PEM form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Certificate(String);

impl Certificate {
    pub(crate) fn is_well_formed(&self) -> bool {
        CertificateDer::from_pem_slice(self.0.as_bytes())
            .is_ok_and(|certificate| RootCertStore::empty().add(certificate).is_ok())
    }

    /// Settings that trust this certificate and no other.
    pub fn pinned(&self) -> ClientTlsConfig {
        let certificate = transport::Certificate::from_pem(&self.0);
        ClientTlsConfig::new().ca_certificate(certificate).domain_name(SERVER_NAME)
    }
}

/// A certificate with its private key. It has no `Debug`, which keeps the key out of logs.
pub struct Identity {
    key: String,
    pub certificate: Certificate,
}

impl Identity {
    /// The certificate does not expire.
    pub fn generate() -> io::Result<Self> {
        let made =
            rcgen::generate_simple_self_signed([SERVER_NAME.into()]).map_err(io::Error::other)?;
        Ok(Self {
            key: made.signing_key.serialize_pem(),
            certificate: Certificate(made.cert.pem()),
        })
    }

    /// Makes the file if there is none. Key and certificate share it, so that no crash parts them.
    pub fn read_or_generate(path: &Path) -> io::Result<Self> {
        if !path.try_exists()? {
            let Self { key, certificate } = Self::generate()?;
            write_private(path, &(key + &certificate.0))?;
        }
        let mut key = fs::read_to_string(path)?;
        let certificate = Certificate(key.split_off(key.find(CERTIFICATE_HEADER).unwrap_or(0)));
        if key.is_empty() || !certificate.is_well_formed() {
            return Err(io::Error::other(format!(
                "{} is not a key and a certificate; delete it, and hand out the new access files",
                path.display()
            )));
        }
        Ok(Self { key, certificate })
    }

    pub(crate) fn presented(&self) -> ServerTlsConfig {
        let identity = transport::Identity::from_pem(&self.certificate.0, &self.key);
        ServerTlsConfig::new().identity(identity)
    }
}
