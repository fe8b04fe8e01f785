//! Generates the message and service types. protox stands in for `protoc`.

use std::path::Path;
use std::{env, fs};

use protox::prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=aogrid");
    let files = protox::compile(["aogrid/v1/jobs.proto", "aogrid/v1/work.proto"], ["."])?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("descriptors.bin"), files.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".aogrid.v1.Chunk.data")
        .message_attribute(".aogrid.v1.WorkerSummary", "#[derive(serde::Serialize)]")
        .compile_fds(files)?;
    Ok(())
}
