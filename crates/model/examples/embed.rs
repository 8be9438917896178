//! Prints one embedding a line: `embed dinov2|siglip IMAGE...`, or `embed text PHRASE...`.
//!
//! The reference tests compare these lines with PyTorch's embeddings. `DEVICE` in the environment
//! names a device.

use secondpoll_model::{Device, Embedder, Published, TextEncoder, Weights};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let find = |published| Weights::find(published, None, |line| eprintln!("{line}"));
    let device = std::env::var("DEVICE").map_or(Ok(Device::Cpu), |name| name.parse())?;
    let embedder = match arguments.next().as_deref() {
        Some("dinov2") => Embedder::dinov2(find(Published::DINOV2)?, device),
        Some("siglip") => Embedder::siglip(find(Published::SIGLIP_IMAGE)?, device),
        Some("text") => {
            let tokens = find(Published::SIGLIP_TOKENS)?;
            let encoder = TextEncoder::new(find(Published::SIGLIP_TEXT)?, &tokens)?;
            for phrase in arguments {
                println!("{:?}", encoder.embed(&phrase)?);
            }
            return Ok(());
        }
        _ => return Err("name dinov2, siglip or text".into()),
    };
    for path in arguments {
        let (_, picture) = vision::decode(&std::fs::read(path)?, embedder.side)?;
        println!("{:?}", embedder.submit(&picture).wait()?);
    }
    Ok(())
}
