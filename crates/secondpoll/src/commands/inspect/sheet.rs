//! The contact sheet: a sample of the images with what was read of each, and the unexplained images.

use std::collections::BTreeMap;

use checks::engine::outcome::gallery;
use corpus::loading::{self, FeatureSource, Loader};
use corpus::settings::Settings;
use corpus::{Corpus, ImageId, Result};
use data::masks::GRID;
use data::{Dataset, Image};
use rand::seq::SliceRandom;
use report::{Block, Mark, MarkShape, Tile};
use words::{count, grouped, list};

use super::split_name;

const SAMPLED: usize = 48;
const UNEXPLAINED_SHOWN: usize = 18;

/// Decodes the images that it shows, and no others.
pub(super) fn draw(
    mut dataset: Dataset,
    loader: &Loader,
    settings: Settings,
) -> Result<Vec<Block>> {
    let (all, unexplained) = (dataset.images.len(), unexplained_images(&dataset));
    dataset.images = sample(&dataset.images, SAMPLED, settings.seed);
    loading::add_polygons(&mut dataset)?;
    let sampled = dataset.images.len();
    dataset.images.extend(sample(&unexplained, UNEXPLAINED_SHOWN, settings.seed));
    let shown = dataset.images.len();
    let mut corpus = Corpus::new(vec![dataset], settings);
    loader.fill(&mut corpus, FeatureSource::Classic, &[])?;
    let mut tiles = Vec::from_iter((0..shown).map(|image| tile(&corpus, image, image < sampled)));
    loader.add_previews(&corpus, tiles.iter_mut().collect())?;

    let of_unexplained = tiles.split_off(sampled);
    let mut by_split: BTreeMap<_, (String, Vec<Tile>)> = BTreeMap::new();
    for (image, tile) in corpus.datasets[0].images.iter().zip(tiles) {
        let row = by_split.entry(&image.split).or_insert_with(|| (split_name(image), Vec::new()));
        row.1.push(tile);
    }
    let share = |shown: usize, all| format!("{} of {}", grouped(shown), count(all, "image"));
    let galleries = [
        gallery(
            "Unexplained images",
            format!("{} that no check would see.", share(shown - sampled, unexplained.len())),
            [(String::new(), of_unexplained)],
        ),
        gallery(
            "The images as they are read",
            format!("{}, drawn evenly across splits and classes (--seed).", share(sampled, all)),
            by_split.into_values(),
        ),
    ];
    Ok(galleries.into_iter().flatten().collect())
}

fn unexplained_images(dataset: &Dataset) -> Vec<Image> {
    let files = dataset.unread.iter().filter(|file| data::is_named_as_image(&file.path));
    let attributes = vec![String::new(); dataset.attribute_names.len()];
    let image = |path| Image { path, attributes: attributes.clone(), ..Image::default() };
    files.map(|file| image(file.path.clone())).collect()
}

/// Takes from each split in turn, and within a split from each class in turn. An image counts for
/// the rarest of its classes.
fn sample(images: &[Image], most: usize, seed: u64) -> Vec<Image> {
    let sizes = corpus::images::tally(images.iter().flat_map(|image| &image.labels));
    let class = |place: usize| images[place].labels.iter().min_by_key(|class| sizes[class]);
    let mut places = Vec::from_iter(0..images.len());
    places.shuffle(&mut learn::random(seed, "contact sheet"));
    take_turns(&mut places, |place| (&images[place].split, class(place)));
    take_turns(&mut places, |place| &images[place].split);
    places.truncate(most);
    places.sort_by_key(|&place| (class(place), place));
    places.into_iter().map(|place| images[place].clone()).collect()
}

/// Puts the first of every group before the second of any, and otherwise keeps the order.
fn take_turns<Group: Ord>(places: &mut [usize], group: impl Fn(usize) -> Group) {
    let mut turns = BTreeMap::new();
    places.sort_by_cached_key(|&place| {
        *turns.entry(group(place)).and_modify(|turn| *turn += 1).or_insert(0)
    });
}

fn tile(corpus: &Corpus, image: ImageId, is_of_dataset: bool) -> Tile {
    let Some(header) = corpus.header(image) else {
        return Tile { image: None, ..corpus.tile(image, "(cannot be read)") };
    };
    let marks = Vec::from_iter(masks(corpus, image).into_iter().chain(boxes(corpus, image)));
    let labels = corpus.labels(image).iter().map(|&class| &corpus.classes()[class]);
    let unmarked = list(labels.filter(|&label| marks.iter().all(|mark| mark.class != *label)), 4);
    let is_bare = is_of_dataset && unmarked.is_empty() && marks.is_empty();
    let caption = match (is_bare, corpus.datasets[0].has_boxes) {
        (true, true) => "(no object)".into(),
        (true, false) => "(no label)".into(),
        (false, _) => unmarked,
    };
    Tile { marks, aspect: header.aspect(), ..corpus.tile(image, caption) }
}

/// Boxes that were derived from masks would only hide the picture, so they are left out.
fn boxes(corpus: &Corpus, image: ImageId) -> impl Iterator<Item = Mark> {
    let crops = corpus.crops(image).filter(|_| !corpus.datasets[0].has_derived_boxes());
    crops.filter_map(|crop| {
        let class = corpus.classes()[corpus.class(crop)?].clone();
        Some(Mark { class, shape: MarkShape::Box(corpus.place(crop)?.edges()) })
    })
}

/// Returns a mark for each class of objects in the image's mask, even one too small for the grid.
fn masks(corpus: &Corpus, image: ImageId) -> Vec<Mark> {
    let (segmentation, regions) = (&corpus.datasets[0].segmentation, &corpus.image(image).regions);
    let Some((segmentation, regions)) = segmentation.as_ref().zip(regions.as_ref()) else {
        return Vec::new();
    };
    let mut runs = BTreeMap::from_iter(regions.areas.iter().map(|&(class, _)| (class, Vec::new())));
    for (row, cells) in regions.cells().chunks(GRID).enumerate() {
        let mut left = 0;
        for run in cells.chunk_by(u16::eq) {
            let edges = [left, row, left + run.len(), row + 1];
            runs.entry(run[0]).or_default().push(edges.map(|edge| edge as f32 / GRID as f32));
            left += run.len();
        }
    }
    let objects = runs.into_iter().filter(|&(class, _)| segmentation.is_object(class));
    let mark = |(class, runs): (u16, _)| Mark {
        class: segmentation.classes[usize::from(class)].clone(),
        shape: MarkShape::Mask(runs),
    };
    objects.map(mark).collect()
}
