//! Domain values as opaque payloads, cut into chunks that fit gRPC's 4 MiB message limit.
//!
//! This is the only module that knows postcard. The encoding changes with the types, so it is
//! only for peers of the same version, and never for storage.

use prost::bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tonic::Status;

use crate::v1::Chunk;

const CHUNK_BYTES: usize = 1 << 20;
const MAX_PAYLOAD_BYTES: usize = u32::MAX as usize;

/// Encodes `value` as one or more chunks.
pub fn chunks<T: Serialize>(value: &T) -> impl Iterator<Item = Chunk> + Send + use<T> {
    let encoded = postcard::to_vec(value);
    let bytes = Bytes::from(encoded.expect("payload types have sequences of known length"));
    (0..bytes.len().max(1)).step_by(CHUNK_BYTES).map(move |start| {
        let end = bytes.len().min(start + CHUNK_BYTES);
        Chunk { data: bytes.slice(start..end), last: end == bytes.len() }
    })
}

/// Turns a stream of chunks back into values.
#[derive(Default)]
pub struct Assembler {
    /// The chunks so far of an unfinished payload.
    bytes: Vec<u8>,
}

impl Assembler {
    /// Adds the next chunk, and returns the value if that completes it.
    pub fn push<T: DeserializeOwned>(&mut self, chunk: Chunk) -> Result<Option<T>, Status> {
        if chunk.data.len() > MAX_PAYLOAD_BYTES - self.bytes.len() {
            return Err(Status::invalid_argument("a payload is larger than the limit of 4 GiB"));
        }
        self.bytes.extend_from_slice(&chunk.data);
        if !chunk.last {
            return Ok(None);
        }
        // Taking the buffer frees it, so that one large model does not stay resident twice.
        let bytes = std::mem::take(&mut self.bytes);
        let unreadable = |error| Status::data_loss(format!("a payload is unreadable: {error}"));
        postcard::from_bytes_exact(&bytes).map(Some).map_err(unreadable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode<T: DeserializeOwned>(data: Vec<u8>) -> Result<Option<T>, Status> {
        Assembler::default().push(Chunk { data: data.into(), last: true })
    }

    #[test]
    fn payloads_of_any_size_come_back_whole_and_in_order() {
        // Three bytes encode the length, so these straddle a chunk's end.
        let lengths = [0, 1, CHUNK_BYTES - 4, CHUNK_BYTES - 3, CHUNK_BYTES - 2, 5 * CHUNK_BYTES];
        let sent = lengths.map(|length| "x".repeat(length));
        let mut assembler = Assembler::default();
        let received: Vec<String> = (sent.iter().flat_map(chunks))
            .inspect(|chunk| assert!(chunk.data.len() <= CHUNK_BYTES))
            .filter_map(|chunk| assembler.push(chunk).unwrap())
            .collect();
        assert!(received == sent);
    }

    #[test]
    fn a_payload_that_is_too_short_or_too_long_is_refused() {
        assert_eq!(decode::<Vec<u8>>(vec![2, 7, 7]).unwrap(), Some(vec![7, 7]));
        assert!(decode::<Vec<u8>>(vec![2, 7]).is_err());
        assert!(decode::<Vec<u8>>(vec![2, 7, 7, 7]).is_err());
    }

    #[test]
    fn an_absurd_length_is_refused_before_it_is_allocated() {
        let length = chunks(&(1u64 << 60)).next().unwrap().data;
        assert!(decode::<String>(length.to_vec()).is_err());
        assert!(decode::<Vec<f64>>(length.to_vec()).is_err());
    }
}
