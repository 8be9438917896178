//! What EXIF says of where, when, with what and by whom a photo was taken.

use exif::{Field, In, Tag, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// In seconds on the camera's clock.
    pub taken: Option<i64>,
    /// Latitude and longitude.
    pub position: Option<[f64; 2]>,
    pub camera: Option<String>,
    /// The photographer, or the camera's owner.
    pub owner: Option<String>,
}

impl Origin {
    /// Damaged EXIF says nothing.
    pub(crate) fn read(exif: &[u8]) -> Box<Self> {
        let fields = exif::parse_exif(exif).map(|own| own.0).unwrap_or_default();
        let value = |tag: Tag| {
            fields
                .iter()
                .find(|own: &&Field| own.tag == tag && own.ifd_num == In::PRIMARY)
                .map(|own| &own.value)
        };
        let text = |tag: Tag| match value(tag)? {
            Value::Ascii(texts) => Some(String::from_utf8_lossy(texts.first()?).trim().to_owned())
                .filter(|own| !own.is_empty()),
            _ => None,
        };
        let degrees = |tag: Tag, side: Tag, negative: &str| {
            let Value::Rational(parts) = value(tag)? else { return None };
            let degrees: f64 = parts
                .iter()
                .zip([1.0, 60.0, 3600.0])
                .map(|(part, scale)| part.to_f64() / scale)
                .sum();
            degrees
                .is_finite()
                .then(|| if text(side).as_deref() == Some(negative) { -degrees } else { degrees })
        };
        let position = degrees(Tag::GPSLatitude, Tag::GPSLatitudeRef, "S").zip(degrees(
            Tag::GPSLongitude,
            Tag::GPSLongitudeRef,
            "W",
        ));
        let camera = match (text(Tag::Make), text(Tag::Model)) {
            (Some(make), Some(model))
                if !model.starts_with(make.split(' ').next().unwrap_or_default()) =>
            {
                Some(format!("{make} {model}"))
            }
            (make, model) => model.or(make),
        };
        Box::new(Self {
            taken: text(Tag::DateTimeOriginal).and_then(|own| crate::seconds(&own)),
            // A camera without a fix writes zeros.
            position: position.map(Into::into).filter(|own| *own != [0.0; 2]),
            camera,
            owner: text(Tag::Artist).or(text(Tag::CameraOwnerName)),
        })
    }
}
