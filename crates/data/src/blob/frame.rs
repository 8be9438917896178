//! One frame is named by a fragment after its file: `clip.mp4#t=2.5` or `scan.dcm#frame=3`.

use std::path::{Path, PathBuf};

const VIDEOS: &[&str] = &[
    "mp4", "m4v", "mov", "qt", "3gp", "3g2", "f4v", "mkv", "webm", "avi", "divx", "mpg", "mpeg",
    "vob", "ts", "mts", "m2ts", "m2t", "wmv", "asf", "flv", "ogv", "mxf", "dv", "nut", "y4m",
    "ivf", "rm", "rmvb", "h264", "264", "h265", "265", "hevc", "mjpeg", "mjpg",
];

fn is_named(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|its| extensions.iter().any(|known| its.eq_ignore_ascii_case(known)))
}

/// Whether a path is named as a video is.
pub(crate) fn is_video(path: &Path) -> bool {
    is_named(path, VIDEOS)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Frame {
    /// A video's first frame at or after this time.
    AtMillisecond(u64),
    /// Of a DICOM file, which counts from 1.
    Number(u32),
}

impl Frame {
    /// The file that a path names, and any frame of it.
    pub fn split(path: &Path) -> (PathBuf, Option<Self>) {
        let parts = || {
            let (name, fragment) = path.file_name()?.to_str()?.rsplit_once('#')?;
            let frame = match fragment.split_once('=')? {
                ("t", seconds) if is_video(name.as_ref()) => {
                    let seconds =
                        seconds.parse::<f64>().ok().filter(|time| (0.0..1e9).contains(time))?;
                    Self::AtMillisecond((1e3 * seconds).round() as u64)
                }
                ("frame", number) => Self::Number(number.parse().ok().filter(|&n| n > 0)?),
                _ => return None,
            };
            Some((path.with_file_name(name), Some(frame)))
        };
        parts().unwrap_or_else(|| (path.into(), None))
    }

    pub(crate) fn of(self, file: &Path) -> PathBuf {
        let mut path = file.as_os_str().to_owned();
        path.push(match self {
            Self::AtMillisecond(time) => format!("#t={}", time as f64 / 1e3),
            Self::Number(number) => format!("#frame={number}"),
        });
        path.into()
    }

    /// The stem of an image's name, or one for a frame that gets a file of its own.
    pub fn stem(path: &Path) -> String {
        let (file, frame) = Self::split(path);
        let stem = file.file_stem().unwrap_or_default().display();
        match frame {
            Some(Self::AtMillisecond(time)) => format!("{stem}_ms{time:08}"),
            Some(Self::Number(number)) => format!("{stem}_frame{number:04}"),
            None => stem.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_fragment_names_a_frame() {
        for (path, file, frame) in [
            ("a/b.MP4#t=2.5", "a/b.MP4", Some(Frame::AtMillisecond(2500))),
            ("IM#1#frame=3", "IM#1", Some(Frame::Number(3))),
            ("b.jpg#t=2", "b.jpg#t=2", None),
            ("b.mp4#t=-1", "b.mp4#t=-1", None),
            ("b#frame=3.png", "b#frame=3.png", None),
        ] {
            assert_eq!(Frame::split(path.as_ref()), (file.into(), frame));
            assert!(frame.is_none_or(|frame| frame.of(file.as_ref()) == Path::new(path)));
        }
    }
}
