//! The findings and tables of `capture`.

use corpus::Corpus;
use corpus::probes::{Difference, Property, properties};
use report::{Block, Cell, Finding, Table};
use stats::Estimate;
use words::{count, decimal_with_interval, grouped, list, percent, percent_with_interval};

use super::placement::{Placement, Region};
use super::{Class, Habit, MOST_CLASSES, Measurement, Values, measured_properties, pictures, pool};
use crate::engine::Outcome;
use crate::handover::Captures;
use crate::priorities::{Cause, CueLevels, Diagnosis, Evidence, LevelOrigin, Weight};

pub(super) fn present(corpus: &Corpus, Measurement { values, is_unclear }: Measurement) -> Outcome {
    let classes = &values.classes;
    let findings = [
        position_finding(corpus, classes).map(|finding| {
            let images = finding.paths.len();
            Diagnosis::notable(finding).touching(images, corpus.members[0].len())
        }),
        size_finding(corpus, classes).map(Diagnosis::from),
        appearance_finding(corpus, &values)
            .and_then(|finding| diagnose_look(corpus, &values, finding)),
        facing_finding(corpus, classes),
    ];
    let verdict = match (findings.iter().any(Option::is_some), is_unclear) {
        (true, _) => "Some classes are photographed in one way",
        (false, true) => "Some objects seem to keep to one place or size, on too little evidence",
        (false, false) => "No narrow habit of capture shows",
    };
    let summary = match classes.len() {
        MOST_CLASSES => format!("{verdict}, among the {MOST_CLASSES} largest classes."),
        all => format!("{verdict}, among {} with enough images.", count(all, "class")),
    };
    let unseen = "Without the images, light, colour and direction were not measured.";
    let mut blocks = pictures::blocks(corpus, classes);
    blocks.extend(box_table(classes));
    blocks.extend(corpus.has_pixels.then(|| property_table(corpus, classes)));
    let captures = Captures(classes.iter().map(Class::handover).collect());
    Outcome::new(summary, values, blocks)
        .handing_over(Some(captures))
        .lacking((!corpus.has_pixels).then(|| unseen.into()))
        .inconclusive_if(is_unclear)
        .with(findings.into_iter().flatten())
}

fn position_finding(corpus: &Corpus, classes: &[Class]) -> Option<Finding> {
    let clause = |class: &str, placement: &Placement| {
        let [across, down] = placement.centre.map(|share| 100.0 * share);
        let region = match placement.region {
            Region::VerticalBand => "a vertical band",
            Region::HorizontalBand => "a horizontal band",
            Region::Patch => "a patch",
        };
        format!(
            "{} are centred in {region} that is a ninth of the image, around {across:.0}% across \
             and {down:.0}% down",
            share_of_boxes(placement.one_place, placement, class)
        )
    };
    let (clauses, paths) = boxes_with(corpus, classes, Habit::Position, clause)?;
    let summary = format!("Some objects always sit in one place: {clauses}.");
    let action = "Shift and crop in training, and test on objects elsewhere in the frame.";
    Some(Finding { paths, ..Finding::warning(Habit::Position.id(), summary, action) })
}

fn size_finding(corpus: &Corpus, classes: &[Class]) -> Option<Finding> {
    let clause = |class: &str, placement: &Placement| {
        let boxes = share_of_boxes(placement.one_size, placement, class);
        format!("{boxes} have about {:.0}% of the image's side", 100.0 * placement.side)
    };
    let (clauses, paths) = boxes_with(corpus, classes, Habit::Size, clause)?;
    let summary = format!("Some objects always have one size: {clauses}.");
    let action = "Vary the scale in training, and test on nearer and further objects.";
    Some(Finding { paths, ..Finding::warning(Habit::Size.id(), summary, action) })
}

fn share_of_boxes(share: Estimate, placement: &Placement, class: &str) -> String {
    format!("{} of {} boxes of {class}", percent_with_interval(share), grouped(placement.boxes))
}

/// A list of the classes with this habit, and the paths of their boxes, if there are any.
fn boxes_with(
    corpus: &Corpus,
    classes: &[Class],
    habit: Habit,
    clause: impl Fn(&str, &Placement) -> String,
) -> Option<(String, Vec<String>)> {
    let found: Vec<(&String, &Placement)> = classes
        .iter()
        .filter(|class| class.has(habit))
        .filter_map(|class| Some((&class.class, class.placement.as_ref()?)))
        .collect();
    let clauses = found.iter().map(|(class, placement)| clause(class, placement));
    let crops = found.iter().flat_map(|(_, placement)| &placement.crops);
    (!found.is_empty()).then(|| (list(clauses, 3), corpus.paths(crops.copied())))
}

fn appearance_finding(
    corpus: &Corpus,
    Values { classes, differences }: &Values,
) -> Option<Finding> {
    let clause = |found: &Difference| {
        format!("{}, AUC {}", found.in_words(), decimal_with_interval(found.separation))
    };
    let summary = format!(
        "Some classes are photographed unlike the others: {}.",
        list(differences.iter().map(clause), 3)
    );
    let action = "Unless it is in their nature, photograph these classes as the others are, and \
                  the others as these.";
    let found = classes.iter().filter(|class| class.has(Habit::Appearance));
    (!differences.is_empty()).then(|| Finding {
        paths: corpus.paths(found.flat_map(|class| &class.images).copied()),
        ..Finding::warning(Habit::Appearance.id(), summary, action)
    })
}

/// The cue is the side of the value midway between the class's median and the others'.
fn diagnose_look(
    corpus: &Corpus,
    Values { classes, differences }: &Values,
    finding: Finding,
) -> Option<Diagnosis> {
    let found =
        differences.iter().max_by(|a, b| a.separation.value.total_cmp(&b.separation.value))?;
    let (property, auc) = (properties(&[found.property])[0], found.separation.value);
    let level = |&image: &usize| {
        Some((corpus.whole(image), usize::from(property.of(corpus, image)? > found.midpoint())))
    };
    let levels = classes.iter().flat_map(|class| &class.images).filter_map(level).collect();
    let separates_a_class = auc >= 0.99 && corpus.unit_of(pool(corpus)) == "image";
    let cue = CueLevels { levels, own_class: None, origin: LevelOrigin::Fitted, separates_a_class };
    let title = format!("{}, with AUC {auc:.2}.", found.in_words());
    Some(
        Diagnosis::new(finding, Cause::Source, Weight::Commonplace)
            .titled(title)
            .shown_by(Evidence::Cue(cue)),
    )
}

fn facing_finding(corpus: &Corpus, classes: &[Class]) -> Option<Diagnosis> {
    let found: Vec<&Class> = classes.iter().filter(|class| class.has(Habit::Facing)).collect();
    let clause = |class: &&Class| {
        Some(format!("{} in {}", class.class, percent_with_interval(class.facing?)))
    };
    let summary = format!(
        "Some classes face one way: an image is told from its mirror image for {} of cases, \
         against 50% by chance.",
        list(found.iter().filter_map(clause), 4)
    );
    let action = "Mirror these images in training, unless left and right matter, as they do in \
                  text. Test on both directions.";
    let finding = Finding {
        paths: corpus.paths(found.iter().flat_map(|class| &class.typical).copied()),
        ..Finding::warning(Habit::Facing.id(), summary, action)
    };
    let names = list(found.iter().map(|class| &class.class), 4);
    let title = format!("The images of {names} tend to face one way.");
    (!found.is_empty()).then(|| Diagnosis { title, ..finding.into() })
}

fn box_table(classes: &[Class]) -> Option<Block> {
    let row = |class: &Class| {
        let placement = class.placement.as_ref()?;
        let aspect = placement.aspect.map_or("-".into(), |aspect| format!("{aspect:.2} : 1"));
        let numbers = [grouped(placement.boxes), percent(placement.side), aspect].map(Cell::Number);
        let shares =
            [placement.touches_border, placement.one_place, placement.one_size].map(Cell::Shaded);
        Some([Cell::text(&class.class)].into_iter().chain(numbers).chain(shares).collect())
    };
    let rows: Vec<Vec<Cell>> = classes.iter().filter_map(row).collect();
    let caption = "Side and aspect are medians; the side is a share of the image's. One place is \
                   a ninth of the image, and one size is within a fifth of the median.";
    let header =
        ["class", "boxes", "side", "aspect", "touch the border", "in one place", "of one size"];
    (!rows.is_empty())
        .then(|| Block::new("The boxes of each class", caption, Table::figure(header, rows)))
}

fn property_table(corpus: &Corpus, classes: &[Class]) -> Block {
    let properties = measured_properties(corpus);
    let row = |class: &Class| {
        let median = |property: &&Property| {
            let median = class.medians.get(property.name);
            Cell::Number(median.map_or("-".into(), |&median| (property.show)(median)))
        };
        let mut cells = vec![Cell::text(&class.class), Cell::number(grouped(class.examined))];
        cells.extend(properties.iter().map(median));
        cells.push(Cell::or_dash(class.facing, Cell::Rate));
        cells
    };
    let header = ["class", "examined"]
        .into_iter()
        .chain(properties.iter().map(|property| property.name))
        .chain(["told from mirror"]);
    let caption = format!(
        "Medians over each class's {}s. Telling an image from its mirror image is 50% by chance.",
        corpus.unit_of(pool(corpus))
    );
    Block::new(
        "Light, colour and direction",
        caption,
        Table::figure(header, classes.iter().map(row)),
    )
}
