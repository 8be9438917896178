//! The few tags of a DICOM file that are safe to report, and what the others tell of its patient.

use std::sync::Arc;

use dicom_dictionary_std::tags;
use dicom_object::Tag;

use super::file::{Elements, File};
use super::patients::{Identity, is_placeholder};
use super::samples::Layout;
use crate::{Blob, DateOrder, DicomFacts, Frame, Moment};

/// HIPAA counts an age over 89 as identifying, so all such are given as this.
const OLDEST: u16 = 90;
pub(super) const ATTRIBUTES: [(&str, Tag); 6] = [
    ("manufacturer", tags::MANUFACTURER),
    ("scanner_model", tags::MANUFACTURER_MODEL_NAME),
    ("site", tags::INSTITUTION_NAME),
    ("view", tags::VIEW_POSITION),
    ("sex", tags::PATIENT_SEX),
    ("age", tags::PATIENT_AGE),
];

pub(super) struct Tags {
    pub identity: Identity,
    pub facts: Arc<DicomFacts>,
    /// A file whose pixels cannot be read counts as one image, which the scan names with the cause.
    pub frames: u32,
    pub attributes: [String; ATTRIBUTES.len()],
}

impl Tags {
    pub(super) fn of(file: &File) -> Self {
        let elements = file.elements();
        let mut attributes = ATTRIBUTES.map(|(_, tag)| elements.text(tag));
        let [.., stated_age] = &mut attributes;
        let age = years(stated_age);
        *stated_age = age.map_or(String::new(), |years| years.to_string());
        let facts = DicomFacts {
            has_burnt_in_text: has_burnt_in_text(elements),
            is_identified: is_identified(elements),
            studied: studied(elements),
        };
        Self {
            identity: Identity::of(elements, age),
            facts: facts.into(),
            frames: Layout::of(file).map_or(1, |layout| layout.frames as u32),
            attributes,
        }
    }
}

impl Blob {
    /// Looks into the file itself, so that no name or way of listing it can hide the tag.
    pub fn has_burnt_in_text(&self) -> bool {
        let is_video = matches!(self.frame, Some(Frame::AtMillisecond(_)));
        !is_video && File::without_pixels(self).is_ok_and(|file| has_burnt_in_text(file.elements()))
    }
}

fn has_burnt_in_text(file: Elements) -> bool {
    file.text(tags::BURNED_IN_ANNOTATION).eq_ignore_ascii_case("YES")
}

/// Tools that remove an identity often copy the new id into the name, and say no more.
fn is_identified(file: Elements) -> bool {
    let name = file.text(tags::PATIENT_NAME);
    match &*file.text(tags::PATIENT_IDENTITY_REMOVED).to_uppercase() {
        "YES" => false,
        "NO" => true,
        _ => !name.split('^').all(is_placeholder) && name != file.text(tags::PATIENT_ID),
    }
}

fn studied(file: Elements) -> Option<Moment> {
    let (day, time) = (file.text(tags::STUDY_DATE), file.text(tags::STUDY_TIME));
    let read = |digits: &str| Moment::read(digits, None, DateOrder::YearFirst);
    time.get(..6).and_then(|time| read(&format!("{day}{time}"))).or_else(|| read(&day))
}

/// Reads an age such as `047Y` or `018M`.
fn years(age: &str) -> Option<u8> {
    let units = [('Y', 1), ('M', 12), ('W', 52), ('D', 365)];
    let unit = units.iter().find_map(|&(unit, per_year)| Some((age.strip_suffix(unit)?, per_year)));
    let (number, per_year) = unit.unwrap_or((age, 1));
    Some((number.parse::<u16>().ok()? / per_year).min(OLDEST) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_are_whole_years_up_to_ninety() {
        let ages = ["047Y", "018M", "003W", "58", "101Y", "", "19700101"].map(years);
        assert_eq!(ages, [Some(47), Some(1), Some(0), Some(58), Some(90), None, None]);
    }
}
