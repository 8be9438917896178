//! Fields that differ from the test set in ways that no forecast accounts for.

use learn::{Random, random};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::dense::Placed;
use crate::scenes::Camera;
use crate::*;

const EMBEDDED: &str =
    "trust t.csv --field f.csv --embeddings t.npy --embeddings f.npy --only field";

fn difference(report: &Value) -> Option<&str> {
    values(report, "field")["difference"].as_str()
}

#[track_caller]
fn assert_differs_in(report: &Value, subject: &str) {
    assert!(
        difference(report).is_some_and(|sentence| sentence.contains(subject)),
        "{}",
        report["checks"]["field"]
    );
}

/// Writes `NAME.npy`, and `NAME.csv` with a line for each vector.
fn write_embedded(sandbox: &Sandbox, name: &str, header: &str, rows: Vec<(String, Vec<f32>)>) {
    let (lines, vectors): (Vec<_>, Vec<_>) =
        rows.into_iter().map(|(line, vector)| (line, (0, vector))).unzip();
    sandbox.embeddings(name, &vectors);
    sandbox.write(format!("{name}.csv"), format!("{header}\n{}\n", lines.join("\n")));
}

fn noise(dimensions: usize, random: &mut Random) -> Vec<f32> {
    (0..dimensions).map(|_| random.sample(StandardNormal)).collect()
}

/// An embedding shows its class faintly and a cue plainly. In the test set the cue is the class's.
#[derive(Clone, Copy)]
struct Shortcut {
    classes: usize,
    /// The cue of a field image of some class.
    cue: fn(usize, usize, &mut Random) -> usize,
    /// How far the whole field has moved along another axis.
    moved: f32,
    /// The model answers with the cue, and otherwise with the class.
    is_learnt: bool,
}

const GONE: Shortcut = Shortcut {
    classes: 2,
    cue: |_, classes, random| random.random_range(0..classes),
    moved: 0.0,
    is_learnt: true,
};

impl Shortcut {
    /// Writes both tables, and returns the true error in the field.
    fn write(self, sandbox: &Sandbox) -> f64 {
        let (mut random, mut errors) = (random(0, "shortcut"), 0.0);
        for (name, is_field) in [("t", false), ("f", true)] {
            let mut row = |class: usize| {
                let cue =
                    if is_field { (self.cue)(class, self.classes, &mut random) } else { class };
                let mut vector = noise(20, &mut random);
                vector[class] += 1.5;
                vector[self.classes + cue] += 6.0;
                vector[19] += self.moved * f32::from(is_field);
                let answer = if self.is_learnt { cue } else { class };
                errors += f64::from(answer != class);
                (format!("{class},{answer}"), vector)
            };
            let rows = (0..600).map(|place| row(place % self.classes)).collect();
            write_embedded(sandbox, name, "label,prediction", rows);
        }
        errors / 600.0
    }
}

#[test]
fn a_shortcut_that_both_models_share_gives_bounds_that_cover_the_truth() {
    let weaker = |class, classes, random: &mut Random| {
        if random.random_bool(0.5) { class } else { random.random_range(0..classes) }
    };
    let swapped = |class, classes, _: &mut Random| (class + 1) % classes;
    for shortcut in [
        GONE,
        Shortcut { classes: 4, ..GONE },
        Shortcut { moved: 3.0, ..GONE },
        Shortcut { cue: weaker, ..GONE },
        Shortcut { cue: swapped, ..GONE },
    ] {
        let sandbox = Sandbox::new();
        let truth = shortcut.write(&sandbox);
        let report = sandbox.report(EMBEDDED);
        assert!(truth > 0.2 && values(&report, "field")["error"].is_null());
        assert_covers(&values(&report, "field")["bounds"], truth);
        assert_differs_in(&report, "The field differs");
    }
}

#[test]
fn a_shortcut_that_still_holds_leaves_the_range_narrow() {
    for moved in [0.0, 3.0] {
        let sandbox = Sandbox::new();
        Shortcut { cue: |class, _, _| class, moved, ..GONE }.write(&sandbox);
        let report = sandbox.report(EMBEDDED);
        assert_within(&values(&report, "field")["error"]["high"], 0.0, 0.02);
        assert_eq!(difference(&report).is_some(), moved > 0.0);
    }
}

#[test]
fn a_broken_tie_is_seen_although_the_answers_and_each_feature_are_distributed_as_before() {
    let sandbox = Sandbox::new();
    Shortcut { is_learnt: false, ..GONE }.write(&sandbox);
    assert_differs_in(&sandbox.report(EMBEDDED), "their images");
    assert_differs_in(&sandbox.report(&format!("{EMBEDDED} --adjust label")), "their images");
}

#[test]
fn a_difference_that_moves_no_mean_is_seen_without_any_answers() {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "quadrants"));
    for (name, sign) in [("t", 1.0), ("f", -1.0)] {
        let row = |place: usize| {
            let mut vector = noise(6, &mut random);
            vector[1] = vector[1].copysign(sign * vector[0]);
            (format!("{},{}", place % 2, u8::from(place.is_multiple_of(25))), vector)
        };
        write_embedded(&sandbox, name, "light,error", (0..400).map(row).collect());
    }
    assert_differs_in(&sandbox.report(&format!("{EMBEDDED} --adjust light")), "their images");
}

#[test]
fn random_splits_of_clustered_images_are_seldom_told_apart() {
    let told_apart = |seed: &u64| {
        let (sandbox, mut random) = (Sandbox::new(), random(*seed, "one source"));
        for name in ["t", "f"] {
            let mut rows = Vec::new();
            for video in 0..60 {
                let (scene, light) = (noise(10, &mut random), random.random_range(0..3));
                for _ in 0..5 {
                    let (class, mut vector) = (random.random_range(0..2), noise(10, &mut random));
                    vector.iter_mut().zip(&scene).for_each(|(value, scene)| *value += scene);
                    vector[0] += if class == 1 { 3.0 } else { -3.0 };
                    let (answer, confidence) =
                        (u8::from(vector[0] > 0.0), 1.0 / (1.0 + (-vector[0].abs()).exp()));
                    rows.push((
                        format!("{class},{answer},{confidence},{name}{video},{light},{}", scene[1]),
                        vector,
                    ));
                }
            }
            write_embedded(&sandbox, name, "label,prediction,confidence,video,light,blur", rows);
        }
        difference(&sandbox.report(&format!("{EMBEDDED} --cluster video"))).is_some()
    };
    assert!((0..60).filter(told_apart).count() <= 3);
}

#[test]
fn a_reweighting_leaves_only_the_differences_that_its_columns_do_not_explain() {
    let sandbox = Sandbox::new();
    let write = |name: &str, lines: &[(&str, usize)]| {
        let lines = lines.iter().flat_map(|&(line, times)| std::iter::repeat_n(line, times));
        let rows = lines.enumerate().map(|(row, line)| format!("{row},{name},{line}\n"));
        let header = "number,origin,light,lamp,doctor_id,error";
        sandbox.write(format!("{name}.csv"), format!("{header}\n{}", String::from_iter(rows)));
    };
    write("t", &[("day,off,Adams,0", 880), ("day,off,Adams,1", 20), ("night,on,Adams,0", 100)]);
    let line = "trust t.csv --field f.csv --adjust light";
    write("f", &[("day,off,Adams,", 200), ("night,on,Adams,", 200), ("fog,red,Adams,", 100)]);
    assert_eq!(difference(&sandbox.report(line)), None);
    write("f", &[("day,off,Baker,", 200), ("night,on,Baker,", 200)]);
    let report = sandbox.report(line);
    assert_differs_in(&report, "the column `doctor_id`");
    assert!(!report.to_string().contains("Baker"));
    assert_eq!(report["checks"]["field"]["status"], "inconclusive");
}

#[test]
fn images_at_hand_are_compared_after_a_reweighting() {
    let sandbox = Sandbox::new();
    for (name, brightness) in [("lab", 1.0), ("like", 1.0), ("dark", 0.5)] {
        sandbox.photos(name, 80, Camera { brightness, quality: 90 });
        let row = |image: usize| {
            let class = ["lying", "standing"][image % 2];
            format!("{name}/{class}/{image:04}.jpg,{class},{}\n", u8::from(image < 4))
        };
        sandbox.write(
            format!("{name}.csv"),
            format!("file,pose,error\n{}", String::from_iter((0..80).map(row))),
        );
    }
    let report = |field: &str| {
        sandbox.report(&format!("trust lab.csv --field {field}.csv --adjust pose --only field"))
    };
    assert_eq!(difference(&report("like")), None);
    assert_differs_in(&report("dark"), "their images");
}

#[test]
fn what_rows_without_weight_hold_changes_no_forecast() {
    let forecasts = [false, true].map(|is_misleading| {
        let (sandbox, mut random) = (Sandbox::new(), random(0, "no weight"));
        let mut row = |place: usize, weight: u8| {
            let (mut class, mut vector) = (place % 2, noise(6, &mut random));
            vector[0] += 4.0 * class as f32;
            let [answer, mut other] =
                [0.1, 0.2].map(|risk| class ^ usize::from(random.random_bool(risk)));
            let mut light = place % 3;
            if is_misleading && weight == 0 {
                (class, other, light) = (2, 1 - answer, 3);
                vector[1] += 50.0;
            }
            (format!("{class},{answer},{other},{class},{light},{weight}"), vector)
        };
        let header = "label,prediction,a,b,light,w";
        write_embedded(
            &sandbox,
            "t",
            header,
            (0..500).map(|place| row(place, u8::from(place < 300))).collect(),
        );
        write_embedded(&sandbox, "f", header, (0..300).map(|place| row(place, 1)).collect());
        ["", "--adjust light", "--adjust label", "--opinions a,b"].map(|method| {
            let report = sandbox.report(&format!("{EMBEDDED} --weight w {method}"));
            assert_eq!(difference(&report), None, "{method}");
            values(&report, "field")["estimates"].as_object().unwrap().clone()
        })
    });
    for (plain, misled) in forecasts[0].iter().zip(&forecasts[1]) {
        assert!(!plain.is_empty());
        for (method, estimate) in plain {
            for end in ["value", "low", "high"] {
                assert_near(&misled[method][end], number(&estimate[end]));
            }
        }
    }
}

#[test]
fn a_heuristic_range_is_not_called_an_interval() {
    let sandbox = Sandbox::new();
    Shortcut { cue: |class, _, _| class, ..GONE }.write(&sandbox);
    let screen = |options: &str| {
        let out = sandbox.run(&format!("{EMBEDDED},score --verbose {options}")).out;
        Vec::from_iter(out.split_whitespace()).join(" ")
    };
    let (heuristic, reweighted) = (screen(""), screen("--adjust label"));
    assert!(
        heuristic.contains("no confidence interval")
            && !heuristic.contains("forecast for the field")
    );
    assert!(
        !reweighted.contains("no confidence interval")
            && reweighted.contains("forecast for the field")
    );
}

/// Images with so many square `objects` of one `side`, each of which is found with some `chance`.
#[derive(Clone, Copy)]
struct Scene {
    objects: usize,
    side: f64,
    chance: f64,
    /// The highest score of a right detection.
    best_score: f64,
}

const USUAL: Scene = Scene { objects: 3, side: 30.0, chance: 0.6, best_score: 1.0 };

impl Scene {
    /// The true boxes of 300 images, and the detections. Every other image has a false one too.
    fn draw(self, random: &mut Random) -> (Vec<Placed>, Vec<(Placed, f64)>) {
        let (mut truths, mut found) = (Vec::new(), Vec::new());
        for image in 0..300 {
            for place in 0..self.objects {
                let side = self.side * random.random_range(0.8..1.2);
                let truth =
                    (image, 0, [90.0 * (place % 4) as f64, 90.0 * (place / 4) as f64, side, side]);
                truths.push(truth);
                if random.random_bool(self.chance) {
                    found.push((truth, random.random_range(0.5..self.best_score)));
                }
            }
            if random.random_bool(0.5) {
                found
                    .push(((image, 0, [370.0, 370.0, 20.0, 20.0]), random.random_range(0.05..0.3)));
            }
        }
        (truths, found)
    }
}

/// The `field` check's report, where the detections are written with their boxes in some `layout`.
fn forecast_detector(test: Scene, field: Scene, layout: fn([f64; 4]) -> [f64; 4]) -> Value {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "scenes"));
    let [(truths, tested), (_, seen)] = [test, field].map(|scene| {
        let (truths, mut found) = scene.draw(&mut random);
        found.iter_mut().for_each(|((_, _, rect), _)| *rect = layout(*rect));
        (truths, found)
    });
    sandbox.detected(300, &truths, &tested);
    sandbox.results("field.json", &seen);
    sandbox.report("trust results.json --data truth.json --field field.json --only field")
}

#[test]
fn a_detectors_forecast_is_withheld_where_the_objects_differ_in_number_or_size() {
    let fields = [
        (Scene { objects: 10, chance: 0.4, ..USUAL }, "found in an image"),
        (Scene { objects: 1, ..USUAL }, "found in an image"),
        (Scene { side: 22.0, ..USUAL }, "sizes"),
        (Scene { side: 40.0, ..USUAL }, "sizes"),
        // As many are found in an average image, but their number varies more.
        (Scene { objects: 12, chance: 0.15, ..USUAL }, "found in an image"),
    ];
    for (field, subject) in fields {
        let report = forecast_detector(USUAL, field, |rect| rect);
        assert!(
            values(&report, "field")["error"].is_null()
                && values(&report, "field")["map"].is_null()
        );
        assert_differs_in(&report, subject);
        assert_eq!(finding_ids(&report).contains(&"field/fewer-objects"), field.objects == 1);
    }
    let corners = |[x, y, width, height]: [f64; 4]| [x, y, x + width, y + height];
    assert_differs_in(&forecast_detector(USUAL, Scene { side: 22.0, ..USUAL }, corners), "sizes");
}

#[test]
fn a_detectors_range_is_open_where_only_its_scores_show_the_busier_field() {
    let test = Scene { objects: 8, chance: 0.3, ..USUAL };
    let field = Scene { objects: 12, chance: 0.2, best_score: 0.85, ..USUAL };
    let report = forecast_detector(test, field, |rect| rect);
    assert_differs_in(&report, "scores");
    assert_covers(&values(&report, "field")["error"], 1.0 - field.chance);
    assert_covers(&values(&report, "field")["map"], field.chance);
}

#[test]
fn images_without_a_detection_do_not_make_a_like_field_look_busier() {
    let sparse = Scene { objects: 1, chance: 0.5, ..USUAL };
    let report = forecast_detector(sparse, sparse, |rect| rect);
    assert_eq!(difference(&report), None);
    assert_within(&values(&report, "field")["error"], 0.45, 0.55);
    assert_within(&values(&report, "field")["error"]["high"], 0.5, 0.65);
}

#[test]
fn patients_are_no_condition_of_the_field_and_stay_unnamed() {
    let sandbox = Sandbox::new();
    for (name, first) in [("t", 100), ("f", 200)] {
        let row =
            |row: usize| format!("{name}{row}.png,{0},{0},MRN{1}\n", row % 2, first + row / 40);
        let rows = String::from_iter((0..600).map(row));
        sandbox.write(format!("{name}.csv"), format!("file,label,prediction,patient_id\n{rows}"));
    }
    let report = sandbox.report("trust t.csv --field f.csv");
    assert_eq!(values(&report, "field")["method"], "label-shift");
    assert_eq!(difference(&report), None);
    for flag in ["", "--adjust patient_id", "--by patient_id"] {
        let command = format!("trust t.csv --field f.csv --max-error 50% --html page.html {flag}");
        let screen = sandbox.run(&command).out;
        assert!(screen.contains("field") && !screen.contains("MRN"), "{screen}");
        let page = std::fs::read_to_string(sandbox.path("page.html")).unwrap();
        assert!(!page.contains("MRN"), "{flag}");
    }
}

#[test]
fn a_heuristic_lends_a_verdict_no_confidence() {
    let sandbox = Sandbox::new();
    Shortcut { cue: |class, _, _| class, ..GONE }.write(&sandbox);
    let report = sandbox.report(&format!("{EMBEDDED},verdict --max-error 5%"));
    let summary = report["checks"]["verdict"]["summary"].as_str().unwrap();
    assert!(summary.contains("With 95% confidence the error on the test set is 0"), "{summary}");
}
