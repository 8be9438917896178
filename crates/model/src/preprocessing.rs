//! All that happens to a picture before a model sees it.

use vision::Framing;

/// What is taken from, and then divides, red, green and blue on a scale of 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normalisation {
    pub mean: [f32; 3],
    pub std: [f32; 3],
}

impl Normalisation {
    pub const IMAGENET: Self = Self { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
    /// It leaves the values between 0 and 1.
    pub const NONE: Self = Self::uniform(0.0, 1.0);
    /// The input runs from -1 to 1.
    pub const SIGNED: Self = Self::uniform(0.5, 0.5);
    /// The input runs from 0 to 255.
    pub const BYTES: Self = Self::uniform(0.0, 1.0 / 255.0);
    /// From 0 to 255 less ImageNet's mean, as in Caffe and in Keras's ResNet and VGG.
    pub const CAFFE: Self = Self { mean: [0.485, 0.458, 0.408], ..Self::BYTES };

    pub const USUAL: [Self; 5] =
        [Self::IMAGENET, Self::NONE, Self::SIGNED, Self::BYTES, Self::CAFFE];

    pub const fn uniform(mean: f32, std: f32) -> Self {
        Self { mean: [mean; 3], std: [std; 3] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preprocessing {
    pub framing: Framing,
    pub normalisation: Normalisation,
    /// Red and blue change places, after the normalisation.
    pub bgr: bool,
}

impl Preprocessing {
    /// The whole image squeezed to this size, in RGB.
    pub const fn plain(size: [usize; 2], normalisation: Normalisation) -> Self {
        Self { framing: Framing::squeeze(size), normalisation, bgr: false }
    }

    /// The colour that each of the model's channels takes.
    pub(crate) fn colours(&self) -> [usize; 3] {
        if self.bgr { [2, 1, 0] } else { [0, 1, 2] }
    }
}
