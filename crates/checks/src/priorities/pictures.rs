//! The images behind each priority, for the page.

use std::collections::{HashMap, HashSet};

use corpus::relations::leaks::Leaked;
use corpus::{Corpus, ImageId, Mode};
use report::{CheckReport, Priority, Tile};
use words::list;

/// For a whole page, at about 8 kB each.
const MOST_TILES: usize = 1000;
const FEWEST_TILES: usize = 4;

/// The most costly priorities get the most room.
pub fn add_tiles(corpus: &Corpus, checks: &[CheckReport], priorities: &mut [Priority]) {
    let by_path: HashMap<_, _> =
        corpus.members[0].iter().map(|&image| (corpus.path(image), image)).collect();
    let (leaked, mut room, mut left) = (Leaked::find(corpus), MOST_TILES, priorities.len());
    for priority in priorities {
        let findings = priority.findings.iter().filter_map(|id| {
            checks.iter().find_map(|check| {
                Some((check, check.findings.iter().find(|finding| finding.id == *id)?))
            })
        });
        let (mut seen, mut images) = (HashSet::new(), Vec::new());
        for (check, finding) in findings.clone().filter(|_| corpus.settings.mode == Mode::Audit) {
            let hints: HashMap<_, _> =
                check.hints.iter().map(|(path, hint)| (path, hint)).collect();
            for (&image, path) in
                finding.paths.iter().filter_map(|path| Some((by_path.get(path)?, path)))
            {
                let leaks = [&leaked.copies, &leaked.neighbours, &leaked.clustered];
                let partner = leaks
                    .into_iter()
                    .find_map(|leaks| leaks.get(&image))
                    .filter(|_| check.name == "leakage");
                let both = [(image, hints.get(path).copied())]
                    .into_iter()
                    .chain(partner.map(|&partner| (partner, None)));
                images.extend(both.filter(|&(image, _)| seen.insert(image)));
            }
        }
        left -= 1;
        let most = (room / if left > 0 { 2 } else { 1 }).max(FEWEST_TILES);
        priority.images = images.len();
        priority.tiles = match &images[..] {
            [] => {
                findings.flat_map(|(check, _)| check.tiles()).take(FEWEST_TILES).cloned().collect()
            }
            _ => images.iter().take(most).map(|&(image, hint)| tile(corpus, image, hint)).collect(),
        };
        room = room.saturating_sub(priority.tiles.len());
    }
}

fn tile(corpus: &Corpus, image: ImageId, hint: Option<&String>) -> Tile {
    let classes = list(corpus.labels(image).iter().map(|&class| &corpus.classes()[class]), 3);
    let split = corpus.image(image).split.iter().map(ToString::to_string);
    let usual = Vec::from_iter([classes].into_iter().chain(split).filter(|part| !part.is_empty()))
        .join(", ");
    // Boxes that were derived from masks would only hide the picture.
    let has_own_boxes = !corpus.datasets[corpus.dataset_of(image)].has_derived_boxes();
    Tile {
        outlines: corpus
            .crops(image)
            .filter(|_| has_own_boxes)
            .filter_map(|crop| Some(corpus.place(crop)?.edges()))
            .collect(),
        aspect: corpus.header(image).map_or(1.0, vision::Header::aspect),
        ..corpus.tile(image, hint.cloned().unwrap_or(usual))
    }
}
