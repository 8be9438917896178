//! The forms that a dataset takes.

use std::fmt;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Folders,
    Manifest,
    Coco,
    Yolo,
    Voc,
    Cvat,
    OpenImages,
    /// Hugging Face's folders with a table of metadata.
    ImageFolder,
    Parquet,
    WebDataset,
    LabelMe,
    LabelStudio,
    /// Roboflow's multi-label `_classes.csv`.
    Roboflow,
    /// Ultralytics' NDJSON.
    Ndjson,
    Kitti,
    /// BDD100K's JSON, which is Scalabel's.
    Bdd,
    /// The VGG Image Annotator's JSON or CSV.
    Via,
    /// Oriented boxes in `labelTxt`, laid out as YOLO's labels are.
    Dota,
    /// Hugging Face's `save_to_disk`.
    Arrow,
    /// NumPy's archive of arrays.
    Npz,
    Video,
    Dicom,
    /// Made in memory, and never read.
    #[serde(skip)]
    Generated,
}

impl Format {
    pub const READABLE: [Self; 22] = [
        Self::Folders,
        Self::Manifest,
        Self::Coco,
        Self::Yolo,
        Self::Voc,
        Self::Cvat,
        Self::OpenImages,
        Self::ImageFolder,
        Self::Parquet,
        Self::WebDataset,
        Self::LabelMe,
        Self::LabelStudio,
        Self::Roboflow,
        Self::Ndjson,
        Self::Kitti,
        Self::Bdd,
        Self::Via,
        Self::Dota,
        Self::Arrow,
        Self::Npz,
        Self::Video,
        Self::Dicom,
    ];

    /// The format that `write` gives a dataset of this one.
    pub fn when_written(self) -> Self {
        match self {
            Self::Parquet | Self::WebDataset | Self::Arrow | Self::Npz => Self::ImageFolder,
            Self::Video | Self::Dicom => Self::Manifest,
            Self::Bdd | Self::Via => Self::Coco,
            format => format,
        }
    }

    /// Whether its images are all those of a folder, and no annotation file lists them.
    pub fn is_read_by_folders(self) -> bool {
        matches!(self, Self::Folders | Self::ImageFolder | Self::Video | Self::Dicom)
    }

    /// Whether its images lie in larger files, together with their labels.
    pub fn is_sharded(self) -> bool {
        matches!(self, Self::Parquet | Self::WebDataset | Self::Arrow | Self::Npz)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Folders => "folders",
            Self::Manifest => "manifest",
            Self::Coco => "coco",
            Self::Yolo => "yolo",
            Self::Voc => "voc",
            Self::Cvat => "cvat",
            Self::OpenImages => "openimages",
            Self::ImageFolder => "imagefolder",
            Self::Parquet => "parquet",
            Self::WebDataset => "webdataset",
            Self::LabelMe => "labelme",
            Self::LabelStudio => "labelstudio",
            Self::Roboflow => "roboflow",
            Self::Ndjson => "ndjson",
            Self::Kitti => "kitti",
            Self::Bdd => "bdd",
            Self::Via => "via",
            Self::Dota => "dota",
            Self::Arrow => "arrow",
            Self::Npz => "npz",
            Self::Video => "video",
            Self::Dicom => "dicom",
            Self::Generated => "generated",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
