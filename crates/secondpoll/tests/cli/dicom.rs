//! DICOM pixels and patients, and the containers of video.
