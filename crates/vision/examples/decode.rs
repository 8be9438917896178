//! Prints an image as secondpoll sees it, in PPM format, or why it would be skipped: `decode IMAGE`.
//!
//! The reference tests compare this with what Pillow decodes.

use std::io::Write;

fn main() -> std::io::Result<()> {
    let bytes = std::fs::read(std::env::args_os().nth(1).unwrap_or_default())?;
    let mut out = std::io::stdout();
    match secondpoll_vision::decode(&bytes, u32::MAX) {
        Ok((header, picture)) => {
            writeln!(out, "P6 {} {} 255", header.width, header.height)?;
            out.write_all(picture.pixels())
        }
        Err(error) => writeln!(out, "{error}"),
    }
}
