//! Reaching a master, and what its refusals mean for the exit status.

use std::path::PathBuf;

use aogrid_proto::access::{Access, AccessError};
use aogrid_proto::text::printable;
use aogrid_proto::transport::{self, Connection};
use aogrid_proto::v1::jobs_client::JobsClient;
use clap::Args;
use tonic::{Code, Status};

use crate::failure::Failure;

pub type Master = JobsClient<Connection>;

#[derive(Args)]
pub struct AccessArgs {
    /// The client.json that the master wrote into its --state folder
    #[arg(long, env = "AOGRID_ACCESS", value_name = "FILE")]
    pub access: PathBuf,
}

impl AccessArgs {
    /// The files that a command must not write over.
    pub fn inputs(&self) -> Vec<PathBuf> {
        vec![self.access.clone()]
    }

    pub async fn connect(&self) -> Result<Master, Failure> {
        Ok(JobsClient::new(transport::connect(&Access::read(&self.access)?).await?))
    }
}

impl From<AccessError> for Failure {
    fn from(error: AccessError) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let cause = printable(&transport::root_cause(&status));
        match status.code() {
            _ if transport::is_broken_connection(&status) => {
                Self::Other(format!("lost the connection to the master: {cause}"))
            }
            Code::InvalidArgument | Code::NotFound | Code::Unauthenticated => Self::Input(cause),
            _ => Self::Other(cause),
        }
    }
}
