//! Prints the DINOv2 embedding of each image, one line each: `embed WEIGHTS_DIR IMAGE...`.
//!
//! The reference tests compare these lines with PyTorch's embeddings.

use secondpoll_model::{Device, Embedder, Weights};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = std::env::args_os().skip(1).map(std::path::PathBuf::from);
    let embedder = Embedder::dinov2(
        Weights::at(&paths.next().ok_or("name the weights' folder")?)?,
        Device::Cpu,
    );
    for path in paths {
        let (_, picture) = vision::decode(&std::fs::read(path)?, embedder.side)?;
        println!("{:?}", embedder.embed(&picture)?);
    }
    Ok(())
}
