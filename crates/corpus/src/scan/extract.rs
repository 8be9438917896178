//! What a scan can make from a decoded image, and under which name each is cached.

use model::{Embedder, PendingEmbedding};
use vision::{BACKGROUND_VERSION, Descriptor, Fingerprint, Header, Picture, Pyramid, WORKING_SIDE};

use crate::cache::{Key, key_of};
use crate::error::Result;
use crate::features::ImageId;
use crate::images::Corpus;

pub const PREVIEW_SIDE: u32 = 176;
/// A crop for a model is cut from a picture this many times finer than the model's input.
const CROP_DETAIL: u32 = 4;
const HAS_EMBEDDER: &str = "embeddings are only asked of a scan that has an embedder";

/// All but the last three give little-endian floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extractor {
    Descriptor(Descriptor),
    Embedding,
    /// Looks at what lies outside its boxes.
    Background,
    Pyramid,
    Fingerprint,
    /// A small JPEG.
    Preview,
}

/// One value to make from an image.
pub struct Request {
    pub extractor: Extractor,
    /// The one box to crop to, or for the background all that are left out. Empty for the whole.
    pub boxes: Vec<[f32; 4]>,
    /// The image's size in the boxes' units, if those are not its pixels.
    pub extent: Option<[f32; 2]>,
}

/// What a request gave. An embedding may still be waiting for its batch.
pub(super) enum Extracted<'a> {
    Value(Vec<u8>),
    Embedding(PendingEmbedding<'a>),
}

impl Extracted<'_> {
    pub(super) fn wait(self) -> Result<Vec<u8>> {
        match self {
            Self::Value(value) => Ok(value),
            Self::Embedding(embedding) => Ok(bytes_of(&embedding.wait()?)),
        }
    }
}

impl Extractor {
    pub(super) fn version(self, embedder: Option<&Embedder>) -> &str {
        match self {
            Self::Descriptor(descriptor) => descriptor.version(),
            Self::Embedding => &embedder.expect(HAS_EMBEDDER).version,
            Self::Background => BACKGROUND_VERSION,
            Self::Pyramid => Pyramid::VERSION,
            Self::Fingerprint => Fingerprint::VERSION,
            Self::Preview => "preview-1",
        }
    }
}

impl Request {
    /// Asks for a value of one of the corpus's images or crops.
    pub(crate) fn of(corpus: &Corpus, image: ImageId, extractor: Extractor) -> Self {
        let entry = corpus.image(image);
        let boxes = match extractor {
            Extractor::Background => &entry.boxes,
            _ => corpus.object(image).map_or(&[][..], std::slice::from_ref),
        };
        Self {
            extractor,
            boxes: boxes.iter().map(|object| object.rect.edges()).collect(),
            extent: entry.space.extent(),
        }
    }

    pub(super) fn key(&self, content: Key) -> Key {
        if self.boxes.is_empty() {
            return content;
        }
        let numbers =
            self.extent.unwrap_or_default().into_iter().chain(self.boxes.iter().flatten().copied());
        key_of(&content.into_iter().chain(numbers.flat_map(f32::to_le_bytes)).collect::<Vec<_>>())
    }
}

/// A decoded image, with the last crop and the finer picture that its requests have needed.
pub(super) struct Extractors<'a> {
    bytes: &'a [u8],
    header: Header,
    picture: Picture,
    crop: Option<([f32; 4], Picture)>,
    finer: Option<(u32, Picture)>,
}

impl<'a> Extractors<'a> {
    pub(super) fn new(bytes: &'a [u8], header: Header, picture: Picture) -> Self {
        Self { bytes, header, picture, crop: None, finer: None }
    }

    pub(super) fn extract<'model>(
        &mut self,
        request: &Request,
        embedder: Option<&'model Embedder>,
    ) -> Extracted<'model> {
        let [width, height] =
            request.extent.unwrap_or([self.header.width as f32, self.header.height as f32]);
        let boxes: Vec<[f32; 4]> = request
            .boxes
            .iter()
            .map(|[l, t, r, b]| [l / width, t / height, r / width, b / height])
            .collect();
        Extracted::Value(match request.extractor {
            Extractor::Fingerprint => Fingerprint::packed(&self.header, &self.picture),
            Extractor::Pyramid => {
                postcard::to_stdvec(&Pyramid::of(&self.picture)).expect("it is plain data")
            }
            Extractor::Preview => self.view(boxes.first()).preview(PREVIEW_SIDE),
            Extractor::Background => bytes_of(&vision::background(&self.picture, &boxes)),
            Extractor::Descriptor(descriptor) => {
                bytes_of(&descriptor.describe(self.view(boxes.first())))
            }
            Extractor::Embedding => {
                let embedder = embedder.expect(HAS_EMBEDDER);
                return Extracted::Embedding(match boxes.first() {
                    Some(&edges) => {
                        embedder.submit(&self.at_least(CROP_DETAIL * embedder.side).cropped(edges))
                    }
                    None => embedder.submit(self.at_least(embedder.side)),
                });
            }
        })
    }

    fn view(&mut self, edges: Option<&[f32; 4]>) -> &Picture {
        let Some(&edges) = edges else { return &self.picture };
        self.crop.take_if(|(last, _)| *last != edges);
        &self.crop.get_or_insert_with(|| (edges, self.picture.cropped(edges))).1
    }

    /// The shared picture is the same in every run, so more detail takes a second decoding.
    fn at_least(&mut self, side: u32) -> &Picture {
        if side <= WORKING_SIDE || self.picture.pixels().width() == self.header.width {
            return &self.picture;
        }
        if self.finer.as_ref().is_none_or(|(last, _)| *last != side) {
            self.finer = vision::decode(self.bytes, side).ok().map(|(_, picture)| (side, picture));
        }
        self.finer.as_ref().map_or(&self.picture, |(_, picture)| picture)
    }
}

pub(crate) fn bytes_of(floats: &[f32]) -> Vec<u8> {
    floats.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn floats(value: &[u8]) -> Vec<f32> {
    value.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}
