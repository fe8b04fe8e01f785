//! The gRPC protocol between a master, its workers and its clients.
//!
//! A value of any size travels as chunks:
//!
//! ```
//! use aogrid_proto::payload::{Assembler, chunks};
//!
//! let (sent, mut assembler) = (vec![0.5f64; 500_000], Assembler::default());
//! let received = chunks(&sent).find_map(|chunk| assembler.push::<Vec<f64>>(chunk).unwrap());
//! assert_eq!(received, Some(sent));
//! ```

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
