//! The token and the version that go with every call, and the check that the master makes.

use tonic::metadata::{AsciiMetadataValue, MetadataValue};
use tonic::service::Interceptor;
use tonic::{Request, Status};

use crate::access::Token;

const TOKEN_KEY: &str = "authorization";
const VERSION_KEY: &str = "aogrid-version";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Adds a token and this program's version to each outgoing call.
#[derive(Clone)]
pub struct Credentials(pub(crate) Token);

impl Interceptor for Credentials {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let mut token = AsciiMetadataValue::try_from(self.0.header())
            .map_err(|_| Status::unauthenticated("the token has characters that no token has"))?;
        token.set_sensitive(true);
        request.metadata_mut().insert(TOKEN_KEY, token);
        request.metadata_mut().insert(VERSION_KEY, MetadataValue::from_static(VERSION));
        Ok(request)
    }
}

/// Refuses each incoming call that lacks the token, or that comes from another version.
#[derive(Clone)]
pub struct Gate {
    pub token: Token,
    /// The access file that holds the token, to name in a refusal.
    pub file_name: &'static str,
}

impl Interceptor for Gate {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let metadata = request.metadata();
        if !metadata.get(TOKEN_KEY).is_some_and(|header| self.token.matches(header.as_bytes())) {
            let advice = format!("the master refused the token; use its {}", self.file_name);
            return Err(Status::unauthenticated(advice));
        }
        let version = metadata.get(VERSION_KEY).and_then(|version| version.to_str().ok());
        if version != Some(VERSION) {
            return Err(Status::failed_precondition(format!(
                "the master runs aogrid {VERSION} and refuses version {}; use the same on both",
                version.unwrap_or("unknown")
            )));
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use tonic::Code;

    use super::*;

    fn gate() -> Gate {
        Gate { token: Token::random().unwrap(), file_name: "client.json" }
    }

    fn call_with(token: &Token) -> Request<()> {
        Credentials(token.clone()).call(Request::new(())).unwrap()
    }

    #[test]
    fn only_the_right_token_passes() {
        let mut gate = gate();
        assert!(gate.call(call_with(&gate.token)).is_ok());
        for request in [Request::new(()), call_with(&Token::random().unwrap())] {
            assert_eq!(gate.call(request).unwrap_err().code(), Code::Unauthenticated);
        }
    }

    #[test]
    fn another_version_is_refused_by_name() {
        let mut gate = gate();
        let mut request = call_with(&gate.token);
        request.metadata_mut().insert(VERSION_KEY, MetadataValue::from_static("0.0.7"));
        let refusal = gate.call(request).unwrap_err();
        assert!(refusal.message().contains("0.0.7") && refusal.message().contains(VERSION));
    }
}
