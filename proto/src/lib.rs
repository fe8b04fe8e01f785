//! The gRPC protocol between a master, its workers and its clients.

pub mod access;
mod convert;
pub mod credentials;
pub mod payload;
pub mod text;
pub mod tls;
pub mod transport;

/// The types generated from the `.proto` files.
pub mod v1 {
    tonic::include_proto!("aogrid.v1");

    /// The encoded `FileDescriptorSet`, for reflection.
    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}
