//! Files that hold several images, or none in a usual format: videos and DICOM.

pub(crate) mod dicom;
mod reader;
mod stream;
mod thumbnails;
mod video;

use crate::{Dataset, Result};

pub use reader::{ImageReader, read_thumbnails};
pub use thumbnails::{THUMBNAIL_BYTES, ThumbnailSink};
pub use video::USUAL_FPS;

/// Puts its frames in the place of each video or DICOM file.
pub(crate) fn expand(dataset: &mut Dataset, fps: Option<f64>) -> Result<()> {
    let listed = dataset.images.len();
    video::expand(dataset, fps.unwrap_or(USUAL_FPS))?;
    dicom::expand(dataset);
    if dataset.images.len() != listed {
        dataset.images.iter_mut().enumerate().for_each(|(row, image)| image.row = row);
        dataset.rows = dataset.images.len();
    }
    Ok(())
}
