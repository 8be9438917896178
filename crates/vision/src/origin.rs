//! What EXIF says of where, when, with what and by whom a photo was taken.

use exif::{Exif, In, Tag, Value};
use serde::{Deserialize, Serialize};
use world::{DateOrder, Moment};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// When it was taken, in seconds on the camera's clock.
    pub taken: Option<i64>,
    /// Latitude and longitude.
    pub position: Option<[f64; 2]>,
    pub camera: Option<String>,
    /// The photographer, or the camera's owner.
    pub owner: Option<String>,
}

impl Origin {
    /// Editors often leave one pointer dangling, so the fields that are whole still count.
    pub(crate) fn read(bytes: &[u8]) -> Box<Self> {
        let read = exif::Reader::new().continue_on_error(true).read_raw(bytes.into());
        let Ok(exif) = read.or_else(|error| error.distill_partial_result(drop)) else {
            return Box::default();
        };
        let latitude = degrees(&exif, Tag::GPSLatitude, Tag::GPSLatitudeRef, "S", 90.0);
        let longitude = degrees(&exif, Tag::GPSLongitude, Tag::GPSLongitudeRef, "W", 180.0);
        let camera = match (text(&exif, Tag::Make), text(&exif, Tag::Model)) {
            (Some(make), Some(model))
                if !model.starts_with(make.split(' ').next().unwrap_or_default()) =>
            {
                Some(format!("{make} {model}"))
            }
            (make, model) => model.or(make),
        };
        Box::new(Self {
            taken: text(&exif, Tag::DateTimeOriginal)
                .and_then(|time| Moment::read(&time, None, DateOrder::YearFirst)?.seconds()),
            // A camera without a fix writes zeros.
            position: latitude.zip(longitude).map(Into::into).filter(|place| *place != [0.0; 2]),
            camera,
            owner: text(&exif, Tag::Artist).or(text(&exif, Tag::CameraOwnerName)),
        })
    }
}

fn text(exif: &Exif, tag: Tag) -> Option<String> {
    let Value::Ascii(texts) = &exif.get_field(tag, In::PRIMARY)?.value else { return None };
    Some(String::from_utf8_lossy(texts.first()?).trim().to_owned()).filter(|text| !text.is_empty())
}

/// Converts degrees, minutes and seconds. A writer that has no use for the last leaves them at 0/0.
fn degrees(exif: &Exif, tag: Tag, side: Tag, negative: &str, most: f64) -> Option<f64> {
    let Value::Rational(parts) = &exif.get_field(tag, In::PRIMARY)?.value else { return None };
    let scaled = parts.iter().zip([1.0, 60.0, 3600.0]).filter(|(part, _)| part.num > 0);
    let degrees: f64 = scaled.map(|(part, scale)| part.to_f64() / scale).sum();
    let is_negative = text(exif, side).is_some_and(|side| side.eq_ignore_ascii_case(negative));
    (degrees <= most).then_some(if is_negative { -degrees } else { degrees })
}
