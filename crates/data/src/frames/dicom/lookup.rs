//! The lookup tables of a DICOM file: for its modality, its values of interest and its palette.

use dicom_object::Tag;

use super::file::Elements;

pub(super) struct Lookup {
    /// The value that the first entry is for.
    first: i32,
    bits: u16,
    /// There is at least one.
    entries: Vec<u16>,
}

impl Lookup {
    /// `is_signed` says whether the values to look up can be negative.
    pub(super) fn of(
        elements: Elements,
        descriptor: Tag,
        data: Tag,
        is_signed: bool,
    ) -> Option<Self> {
        let bytes = elements.0.get(data)?.to_bytes().ok()?;
        Self::described(elements, descriptor, is_signed, |length, bits| {
            Some(numbers(&bytes, bits <= 8 && bytes.len() < 2 * length || bytes.len() == length))
        })
    }

    /// Reads a table that is given as lists of entries and as straight lines between them.
    pub(super) fn of_segments(
        elements: Elements,
        descriptor: Tag,
        data: Tag,
        is_signed: bool,
    ) -> Option<Self> {
        let bytes = elements.0.get(data)?.to_bytes().ok()?;
        Self::described(elements, descriptor, is_signed, |length, bits| {
            expand(&numbers(&bytes, bits <= 8), length)
        })
    }

    /// `entries` is given the length and the depth that the descriptor states.
    fn described(
        elements: Elements,
        descriptor: Tag,
        is_signed: bool,
        entries: impl FnOnce(usize, u16) -> Option<Vec<u16>>,
    ) -> Option<Self> {
        let [length, first, bits] = elements.0.get(descriptor)?.to_multi_int::<i32>().ok()?[..]
        else {
            return None;
        };
        // A length of zero stands for 65,536.
        let length = usize::from((length as u16).wrapping_sub(1)) + 1;
        let mut entries = entries(length, bits as u16).filter(|entries| entries.len() >= length)?;
        entries.truncate(length);
        let first = if is_signed { (first as i16).into() } else { first };
        Some(Self { first, bits: bits.clamp(1, 16) as u16, entries })
    }

    /// A value beyond either end of the table gets the entry at that end.
    pub(super) fn get(&self, value: f64) -> u16 {
        self.entries[((value - f64::from(self.first)) as usize).min(self.entries.len() - 1)]
    }

    pub(super) fn largest(&self) -> u16 {
        self.entries.iter().copied().max().unwrap_or_default()
    }

    /// Returns the entry that stands for white.
    pub(super) fn brightest(&self) -> u16 {
        self.largest().max(u16::MAX >> (16 - self.bits))
    }
}

fn numbers(bytes: &[u8], are_single: bool) -> Vec<u16> {
    match are_single {
        true => bytes.iter().copied().map(u16::from).collect(),
        false => bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect(),
    }
}

fn expand(mut segments: &[u16], length: usize) -> Option<Vec<u16>> {
    let mut entries: Vec<u16> = Vec::new();
    while entries.len() < length {
        segments = match *segments {
            [0, listed, ref rest @ ..] => {
                let (listed, rest) = rest.split_at_checked(listed.into())?;
                entries.extend(listed);
                rest
            }
            [1, steps, end, ref rest @ ..] => {
                let start = f64::from(*entries.last()?);
                let rise = (f64::from(end) - start) / f64::from(steps);
                entries.extend(
                    (1..=steps).map(|step| (start + rise * f64::from(step)).round() as u16),
                );
                rest
            }
            _ => return None,
        };
    }
    Some(entries)
}
