//! The transfer syntaxes, which say how a file's elements and pixels are encoded.

use std::io;

pub(super) const IMPLICIT: &str = "1.2.840.10008.1.2";
pub(super) const DEFLATED: &str = "1.2.840.10008.1.2.1.99";
pub(super) const BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Codec {
    Uncompressed,
    RunLengths,
    Jpeg,
    Jpeg2000,
}

impl Codec {
    pub(super) fn of(syntax: &str) -> io::Result<Self> {
        let name = match syntax.strip_prefix(IMPLICIT) {
            Some("" | ".1" | ".1.99" | ".2") => return Ok(Self::Uncompressed),
            Some(".5") => return Ok(Self::RunLengths),
            ending => match ending.and_then(|ending| ending.strip_prefix(".4.")?.parse().ok()) {
                Some(50 | 51 | 55 | 57 | 70) => return Ok(Self::Jpeg),
                Some(90 | 91) => return Ok(Self::Jpeg2000),
                Some(80 | 81) => "JPEG-LS",
                Some(92 | 93) => "JPEG 2000 part 2",
                Some(100..=108) => "MPEG video",
                Some(110..=112) => "JPEG XL",
                Some(201..=205) => "high-throughput JPEG 2000",
                _ => "a rare transfer syntax",
            },
        };
        Err(unsupported_compression(&format!("{name}, {}", words::printable(syntax))))
    }
}

pub(super) fn unsupported_compression(kind: &str) -> io::Error {
    io::Error::other(format!(
        "unsupported DICOM compression ({kind}): decompress it, as with `gdcmconv --raw`"
    ))
}

pub(super) fn unsupported_pixels(kind: &str) -> io::Error {
    io::Error::other(format!("unsupported DICOM pixels ({kind}): convert it to PNG"))
}

pub(super) fn corrupt(cause: &str) -> io::Error {
    io::Error::other(format!("corrupt DICOM: {cause}"))
}
