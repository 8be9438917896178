//! The files on the Hugging Face hub that secondpoll uses, each pinned to its content.

use std::ops::Range;

use sha2::{Digest, Sha256};

const SIGLIP_BYTES: u64 = 812_672_320;
/// SigLIP's file holds a list of its tensors, then the text tower, and then the image tower.
const SIGLIP_TEXT_TOWER: Range<u64> = 48_440..441_135_424;

#[derive(Debug)]
pub struct Published {
    pub(crate) name: &'static str,
    /// The announcement of a download calls it this.
    pub(crate) title: &'static str,
    pub(crate) repository: &'static str,
    pub(crate) revision: &'static str,
    pub(crate) file: &'static str,
    pub(crate) bytes: u64,
    /// These bytes of the file are neither downloaded nor read.
    unneeded: Option<Range<u64>>,
    /// The checksum covers the other bytes.
    sha256: &'static str,
    /// A part of a file gets another name, so that the hub's own clients do not take it for the whole.
    pub(crate) saved_as: &'static str,
    /// The flag that names a folder with the file.
    pub(crate) flag: &'static str,
    /// What a user can do without the file.
    pub(crate) alternative: &'static str,
}

impl Published {
    pub const DINOV2: &Self = &Self {
        name: "dinov2",
        title: "facebook/dinov2-small",
        repository: "facebook/dinov2-small",
        revision: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        file: "model.safetensors",
        bytes: 88_249_960,
        unneeded: None,
        sha256: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        saved_as: "model.safetensors",
        flag: "--backbone",
        alternative: "use --features classic",
    };

    pub const SIGLIP_IMAGE: &Self = &Self {
        name: "SigLIP",
        title: "the image tower of google/siglip-base-patch16-224",
        repository: "google/siglip-base-patch16-224",
        revision: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        file: "model.safetensors",
        bytes: SIGLIP_BYTES,
        unneeded: Some(SIGLIP_TEXT_TOWER),
        sha256: "7a3f735ec6fbcd13e8692385668ca17ef1c64852245c14b629e357adb95e598a",
        saved_as: "image-tower.part",
        flag: "--siglip",
        alternative: "leave out --describe and --concepts",
    };

    pub const SIGLIP_TEXT: &Self = &Self {
        title: "the text tower of google/siglip-base-patch16-224",
        unneeded: Some(SIGLIP_TEXT_TOWER.end..SIGLIP_BYTES),
        sha256: "6a1d73a7e6c73cb43064b0f4379d71e2ae0218b5918bcf61464443f304a989cb",
        saved_as: "text-tower.part",
        alternative: "use only phrases of the built-in vocabulary",
        ..*Self::SIGLIP_IMAGE
    };

    pub const SIGLIP_TOKENS: &Self = &Self {
        title: "the tokens of google/siglip-base-patch16-224",
        file: "tokenizer.json",
        bytes: 2_399_357,
        unneeded: None,
        sha256: "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
        saved_as: "tokenizer.json",
        ..*Self::SIGLIP_TEXT
    };

    /// Returns the ranges of the file that are needed.
    pub(crate) fn parts(&self) -> Vec<Range<u64>> {
        let Range { start, end } = self.unneeded.clone().unwrap_or(0..0);
        [0..start, end..self.bytes].into_iter().filter(|part| !part.is_empty()).collect()
    }

    pub(crate) fn needed_bytes(&self) -> u64 {
        self.parts().iter().map(|part| part.end - part.start).sum()
    }

    pub(crate) fn is_pinned<'a>(&self, parts: impl IntoIterator<Item = &'a [u8]>) -> bool {
        let digest = parts.into_iter().fold(Sha256::new(), Digest::chain_update).finalize();
        digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>() == self.sha256
    }
}
