//! Whole populations with the traps that users meet, put through `plan` and `trust` as a user would.
//! `cargo test --workspace --test cli populations -- --nocapture` prints the rates.

use learn::{Random, random};
use rand::RngExt;

use crate::dense::Placed;
use crate::verdicts::{Row, edit_plan};
use crate::*;

const TABLE_RUNS: u64 = 100;
/// A detector's verdict takes a bootstrap.
const DETECTOR_RUNS: u64 = 40;
const FIELD_SIZE: usize = 3000;
const DETECTOR_FIELD_SIZE: usize = 500;

type Trial<'a> = &'a dyn Fn(&Sandbox, u64) -> bool;

struct Image {
    label: &'static str,
    is_wrong: bool,
    group: &'static str,
    patient: usize,
}

impl Image {
    fn ordinary(number: usize, is_wrong: bool) -> Self {
        let group = if number.is_multiple_of(3) { "night" } else { "day" };
        Self { label: ["cat", "dog"][number % 2], is_wrong, group, patient: number }
    }

    fn prediction(&self) -> &'static str {
        if (self.label == "cat") == self.is_wrong { "dog" } else { "cat" }
    }
}

/// Gives exactly this share of a field, scattered over it.
fn is_among(number: usize, share: f64) -> bool {
    ((number * 1237 % FIELD_SIZE) as f64) < share * FIELD_SIZE as f64
}

fn passes(sandbox: &Sandbox, line: &str) -> bool {
    let run = sandbox.run(&format!("{line} --only verdict"));
    assert_ne!(run.status, 2, "{line}: {}", run.err);
    run.status == 0
}

/// What a labeller does with an image. `None` deletes its row.
type Labeller<'a> = &'a dyn Fn(&Image, &mut Random) -> Option<&'static str>;

const CAREFUL: Labeller = &|image, _| Some(image.label);

/// Draws from the field, has the sample labelled, and asks for a verdict on an error of 5%.
fn planned<'a>(
    image: impl Fn(usize) -> Image + 'a,
    [design, claim]: [&'a str; 2],
    labeller: Labeller<'a>,
) -> impl Fn(&Sandbox, u64) -> bool + 'a {
    move |sandbox, seed| {
        let line = |number: usize| {
            let image = image(number);
            let confidence = if image.is_wrong != number.is_multiple_of(4) { 0.6 } else { 0.95 };
            format!(
                "{number}.jpg,{},p{},{},{confidence}\n",
                image.group,
                image.patient,
                image.prediction()
            )
        };
        let rows = String::from_iter((0..FIELD_SIZE).map(line));
        sandbox.write("field.csv", format!("file,group,patient_id,prediction,confidence\n{rows}"));
        sandbox.table(
            "test.csv",
            "label,prediction",
            &[("cat,cat", 50), ("dog,dog", 48), ("cat,dog", 2)],
        );
        sandbox.report(&format!(
            "plan --from field.csv --out plan.csv --force --seed {seed} {design}"
        ));
        let mut random = random(seed, "labeller");
        edit_plan(sandbox, |row: &mut Row| {
            let label = labeller(&image(row.number()), &mut random);
            label.map(|label| row.set("label", label)).is_some()
        });
        let has_passed = passes(sandbox, &format!("trust plan.csv --max-error 5% {claim}"));
        fs::remove_file(sandbox.path("plan.csv")).unwrap();
        has_passed
    }
}

/// Scores 30 images of each of some patients, of whom `bad` is the share that is always wrong.
fn patients(count: usize, bad: f64) -> impl Fn(&Sandbox, u64) -> bool {
    move |sandbox, seed| {
        let mut random = random(seed, "patients");
        let of_patient = |patient: usize| {
            let is_wrong = random.random_bool(bad);
            (0..30).map(move |number| {
                let image = Image::ordinary(number, is_wrong);
                format!("{},{},p{patient}\n", image.label, image.prediction())
            })
        };
        let rows = String::from_iter((0..count).flat_map(of_patient));
        sandbox.write("test.csv", format!("label,prediction,patient_id\n{rows}"));
        passes(sandbox, "trust test.csv --max-error 5% --random-sample")
    }
}

/// The model is right on the patients that it was trained on. On others it errs as `errors` says for
/// cats and dogs, of which `leaked` gives the shares that training has.
fn leaky(errors: [f64; 2], leaked: [f64; 2]) -> impl Fn(&Sandbox, u64) -> bool {
    move |sandbox, seed| {
        let mut random = random(seed, "leak");
        let of_patient = |patient: usize| {
            let has_leaked = random.random_bool(leaked[patient % 2]);
            let image =
                Image::ordinary(patient, !has_leaked && random.random_bool(errors[patient % 2]));
            let trained = if has_leaked { patient } else { patient + 1000 };
            format!(
                "{0},{1},p{patient},test\n{0},{0},p{trained},train\n",
                image.label,
                image.prediction()
            )
        };
        let rows = String::from_iter((0..600).map(of_patient));
        sandbox.write("test.csv", format!("label,prediction,patient_id,split\n{rows}"));
        passes(sandbox, "trust test.csv --max-error 5%")
    }
}

/// A field in which each image has a car, and those that `has_van` a van too.
struct Street {
    has_van: fn(usize) -> bool,
    /// Whether the detector finds an image's car and its van.
    finds: fn(usize) -> [bool; 2],
    /// The annotator skips these images, and the export lists them as empty.
    is_skipped: fn(usize) -> bool,
    lists_images: bool,
    count: usize,
    claim: &'static str,
}

const STREET: Street = Street {
    has_van: |_| true,
    finds: |image| [image % 25 != 0, image % 25 != 1],
    is_skipped: |_| false,
    lists_images: true,
    count: 120,
    claim: "--min-map 80%",
};

impl Street {
    fn trial(&self, sandbox: &Sandbox, seed: u64) -> bool {
        let objects = |image: usize| {
            let classes = 0..1 + usize::from((self.has_van)(image));
            classes.map(move |class| -> Placed {
                (image, class, [150.0 * class as f64, 50.0, 100.0, 100.0])
            })
        };
        let truths = Vec::from_iter((0..DETECTOR_FIELD_SIZE).flat_map(objects));
        let found = truths.iter().filter(|&&(image, class, _)| (self.finds)(image)[class]);
        let found =
            Vec::from_iter(found.map(|&object| (object, 0.5 + (object.0 % 40) as f64 / 100.0)));
        sandbox.detected(DETECTOR_FIELD_SIZE, &truths, &found);
        let names =
            String::from_iter((0..DETECTOR_FIELD_SIZE).map(|image| format!("{image}.jpg\n")));
        sandbox.write("images.csv", format!("file\n{names}"));
        let count = self.count;
        let list = if self.lists_images { "--images images.csv" } else { "" };
        sandbox.report(&format!(
            "plan --from results.json --test results.json --data truth.json {list} --count {count} --out plan.csv --seed {seed}"
        ));
        let mut drawn = Vec::new();
        edit_plan(sandbox, |row| {
            drawn.push(row.number());
            true
        });
        let annotated =
            truths.iter().filter(|(image, ..)| drawn.contains(image) && !(self.is_skipped)(*image));
        sandbox.annotated(
            "annotated.json",
            drawn.iter().copied(),
            &Vec::from_iter(annotated.copied()),
        );
        let claim = self.claim;
        let has_passed = passes(
            sandbox,
            &format!("trust results.json --data annotated.json --plan plan.csv {claim}"),
        );
        fs::remove_file(sandbox.path("plan.csv")).unwrap();
        has_passed
    }
}

fn passes_of(name: &str, runs: u64, trial: Trial) -> u64 {
    let sandbox = Sandbox::new();
    let passes = (0..runs).filter(|&seed| trial(&sandbox, seed)).count() as u64;
    println!("{name}: {passes} of {runs} pass");
    passes
}

fn assert_seldom_pass(runs: u64, traps: &[(&str, Trial)]) {
    let mut counts =
        Vec::from_iter(traps.iter().map(|&(name, trial)| (name, passes_of(name, runs, trial))));
    counts.retain(|&(_, passes)| 20 * passes > runs);
    assert!(counts.is_empty(), "{counts:?}");
}

/// Each claim comes with its passes under release 8903fba, which `SECONDPOLL_PROGRAM` can run.
fn assert_pass_as_before(runs: u64, claims: &[(&str, u64, Trial)]) {
    let count = |&(name, before, trial): &(&'_ str, u64, Trial)| {
        (name.to_owned(), before, passes_of(name, runs, trial))
    };
    let mut counts = Vec::from_iter(claims.iter().map(count));
    counts.retain(|(_, before, now)| now < before);
    assert!(counts.is_empty(), "{counts:?}");
}

#[test]
fn a_false_claim_about_a_classifier_seldom_passes() {
    let erring = |share: f64| move |number| Image::ordinary(number, is_among(number, share));
    let rare_group = |number| match is_among(number, 0.01) {
        true => Image { group: "fog", ..Image::ordinary(number, true) },
        false => Image { group: "day", ..Image::ordinary(number, false) },
    };
    let rare_class = |number| {
        let is_rare = is_among(number, 0.01);
        Image { label: if is_rare { "dog" } else { "cat" }, ..Image::ordinary(number, is_rare) }
    };
    let bad_patients =
        |number| Image { patient: number / 30, ..Image::ordinary(number, number / 30 % 17 == 0) };
    let skipping = |mark: Option<&'static str>| {
        move |image: &Image, random: &mut Random| {
            if image.is_wrong && random.random_bool(0.7) { mark } else { Some(image.label) }
        }
    };
    let [blank, unjudged, deleted] = [Some(""), Some("?"), None].map(skipping);
    let (simple, guided) = (["--count 200", ""], ["--count 200 --test test.csv", ""]);
    assert_seldom_pass(
        TABLE_RUNS,
        &[
            (
                "a group of 1% that always errs",
                &planned(rare_group, ["--count 124", "--by group"], CAREFUL),
            ),
            ("a class of 1% that is never found", &planned(rare_class, simple, CAREFUL)),
            ("hard images left blank", &planned(erring(0.056), simple, &blank)),
            ("hard images marked as unjudged", &planned(erring(0.056), guided, &unjudged)),
            ("hard images deleted", &planned(erring(0.056), simple, &deleted)),
            ("hard images deleted from a guided plan", &planned(erring(0.056), guided, &deleted)),
            (
                "hard images left blank in rounds",
                &planned(erring(0.056), ["--count 400 --rounds 4", ""], &blank),
            ),
            ("a field with bad patients", &planned(bad_patients, simple, CAREFUL)),
            ("twenty patients", &patients(20, 0.06)),
            ("patients shared with training", &leaky([0.07, 0.07], [0.6, 0.6])),
            ("a leak in the hard class", &leaky([0.0, 0.13], [0.0, 0.9])),
        ],
    );
}

#[test]
fn a_false_claim_about_a_detector_seldom_passes() {
    let blind = Street { finds: |image| [image % 4 != 0; 2], ..STREET };
    let unlisted = Street { lists_images: false, ..blind };
    let rare = Street {
        has_van: |image| image == 1,
        count: 320,
        finds: |_| [true, false],
        claim: "--min-map 60%",
        ..STREET
    };
    let skipped = Street {
        finds: |image| [true, image % 7 != 0],
        is_skipped: |image| image % 7 == 0,
        claim: "--max-error 6%",
        ..STREET
    };
    assert_seldom_pass(
        DETECTOR_RUNS,
        &[
            ("blind images", &|sandbox, seed| blind.trial(sandbox, seed)),
            ("blind images that nothing lists", &|sandbox, seed| unlisted.trial(sandbox, seed)),
            ("a rare class that is never found", &|sandbox, seed| rare.trial(sandbox, seed)),
            ("hard images left unannotated", &|sandbox, seed| skipped.trial(sandbox, seed)),
        ],
    );
}

#[test]
fn a_sound_claim_passes_as_often_as_before() {
    let good = |number| Image::ordinary(number, is_among(number, 0.015));
    let in_patients = |number| Image { patient: number / 30, ..good(number) };
    let screening = |number| Image {
        label: if number % 25 == 0 { "dog" } else { "cat" },
        ..Image::ordinary(number, is_among(number + 1, 0.015))
    };
    let (simple, guided) = (["--count 250", ""], ["--count 250 --test test.csv", ""]);
    assert_pass_as_before(
        TABLE_RUNS,
        &[
            ("a simple plan", 95, &planned(good, simple, CAREFUL)),
            ("a guided plan", 98, &planned(good, guided, CAREFUL)),
            ("a plan in rounds", 100, &planned(good, ["--count 400 --rounds 2", ""], CAREFUL)),
            (
                "each group",
                100,
                &planned(good, ["--count 900 --strata group", "--by group"], CAREFUL),
            ),
            ("a field of patients", 95, &planned(in_patients, simple, CAREFUL)),
            ("a class of 4% that is found", 95, &planned(screening, simple, CAREFUL)),
        ],
    );
    let miss_rate = Street { claim: "--max-error 8%", ..STREET };
    assert_pass_as_before(
        DETECTOR_RUNS,
        &[
            ("a detector's mAP", 40, &|sandbox, seed| STREET.trial(sandbox, seed)),
            ("a detector's miss rate", 28, &|sandbox, seed| miss_rate.trial(sandbox, seed)),
        ],
    );
}
