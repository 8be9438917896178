//! Sample sizes, and a plan's way to the labeller and back.

use rand::RngExt;

use crate::verdicts::{class_of, edit_plan, label_plan};
use crate::*;

#[test]
fn safety_levels_need_their_known_numbers_of_trials() {
    let sandbox = Sandbox::new();
    for (options, trials) in
        [("sil1", 29), ("sil2", 299), ("SIL3", 2995), ("sil4", 29956), ("sil1 --failures 2", 61)]
    {
        assert_eq!(
            values(&sandbox.report(&format!("plan --target {options}")), "sample-size")["trials"],
            trials
        );
    }
    let hourly = sandbox.report("plan --target sil1-hourly");
    assert_near(&values(&hourly, "sample-size")["hours"], -0.05f64.ln() / 1e-5);
}

/// 6,000 frames in 300 videos, a tenth of them at night. A model that `can_err` does on 7% of them.
fn field(sandbox: &Sandbox, can_err: bool) {
    let row = |frame: usize| {
        let (light, risk, errs) = if frame < 600 {
            ("night", 0.5, frame % 5 < 2)
        } else {
            ("day", 0.02, frame % 30 == 7)
        };
        format!(
            "{frame}.jpg,v{},{light},{risk},{},secret\n",
            frame / 20,
            class_of(frame, errs && can_err)
        )
    };
    sandbox.write(
        "field.csv",
        format!(
            "file,video,light,risk,prediction,label\n{}",
            (0..6000).map(row).collect::<String>()
        ),
    );
}

fn label(sandbox: &Sandbox) -> String {
    assert!(!fs::read_to_string(sandbox.path("plan.csv")).unwrap().contains("secret"));
    label_plan(sandbox, usize::MAX);
    fs::read_to_string(sandbox.path("plan.csv")).unwrap()
}

#[test]
fn every_design_comes_back_as_a_probability_sample() {
    let sandbox = Sandbox::new();
    field(&sandbox, true);
    for design in
        ["", "--strata light", "--cluster video", "--risk risk", "--strata light --risk risk"]
    {
        let estimates = (0..20).map(|seed| {
            sandbox.report(&format!(
                "plan --from field.csv --count 300 --out plan.csv --force --seed {seed} {design}"
            ));
            label(&sandbox);
            let report = sandbox.report("trust plan.csv --max-error 30%");
            assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
            number(&values(&report, "score")["error"])
        });
        let mean = estimates.sum::<f64>() / 20.0;
        assert!((mean - 0.07).abs() < 0.012, "{design}: {mean}");
    }
}

#[test]
fn a_plan_is_kept_safe_and_proves_nothing_until_it_is_whole() {
    let sandbox = Sandbox::new();
    field(&sandbox, true);
    let line = "plan --from field.csv --count 300 --out plan.csv";
    sandbox.report(line);
    sandbox.assert_refused("trust plan.csv", "fill it in");
    let labelled = label(&sandbox);
    sandbox.assert_refused(line, "--force");
    sandbox.write("plan.csv", labelled.lines().take(250).collect::<Vec<_>>().join("\n"));
    assert_eq!(
        values(&sandbox.report("trust plan.csv --max-error 30%"), "verdict")["verdict"],
        "conditional"
    );
}

#[test]
fn a_plan_of_version_1_opens_and_a_later_one_is_refused() {
    let sandbox = Sandbox::new();
    let header = "prediction,label,plan_stratum,inclusion_probability,plan_version,plan_design,\
                  plan_seed,plan_count";
    sandbox.table(
        "plan.csv",
        header,
        &[
            ("a,a,day,0.01,1,stratified,0,200", 50),
            ("b,b,day,0.01,1,stratified,0,200", 50),
            ("a,a,night,0.1,1,stratified,0,200", 78),
            ("a,b,night,0.1,1,stratified,0,200", 22),
        ],
    );
    let report = sandbox.report("trust plan.csv --max-error 10%");
    assert_near(&values(&report, "score")["error"], 0.02);
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
    sandbox.table("plan.csv", header, &[("a,a,day,0.01,4,stratified,0,200", 200)]);
    sandbox.assert_refused("trust plan.csv", "upgrade");
}

#[test]
fn a_plan_without_a_count_can_demonstrate_its_target() {
    let sandbox = Sandbox::new();
    field(&sandbox, false);
    for design in ["", "--strata light", "--risk risk", "--cluster video"] {
        sandbox.report(&format!(
            "plan --from field.csv --max-error 2% --out plan.csv --force {design}"
        ));
        label(&sandbox);
        sandbox.report("trust plan.csv --max-error 2%");
    }
    sandbox.write("plan.csv", label(&sandbox).replace("plan_cluster", "other"));
    sandbox.assert_refused("trust plan.csv", "plan_cluster");
    // With hardly any failure, the interval's upper end is about 3.7 / n.
    assert_within(
        &values(&sandbox.report("plan --margin 1% --expect 0.1%"), "sample-size")["trials"],
        370.0,
        450.0,
    );
}

#[test]
fn an_expected_error_sizes_a_test_that_it_is_likely_to_pass() {
    let sandbox = Sandbox::new();
    let report = sandbox.report("plan --max-error 5% --expect 1%");
    // SciPy: 124 trials allow two failures, which an error of 1% keeps within 87% of the time.
    assert_near(&values(&report, "sample-size")["trials"], 124.0);
    sandbox.assert_refused("plan --max-error 5% --expect 6%", "not below the target");
    sandbox.assert_refused("plan --target aircraft --expect 6%", "--expect needs");
}

const SCREENING: &str = "--require 'sensitivity>=90%' --require 'specificity>=85%'";
const EXPECTED: &str = "--expect sensitivity=95% --expect specificity=90%";

fn size(sandbox: &Sandbox, options: &str) -> Value {
    values(&sandbox.report(&format!("plan {options}")), "sample-size").clone()
}

#[test]
fn several_requirements_are_sized_together() {
    let sandbox = Sandbox::new();
    // SciPy: the exact joint power first reaches 80% at 3,843 images. With 239 positives and 371
    // negatives, each exact power first reaches the root of 80%.
    let joint = size(&sandbox, &format!("{SCREENING} {EXPECTED} --prevalence 5%"));
    assert_within(&joint["trials"], 3830.0, 3860.0);
    assert_eq!(joint["requirements"][0]["text"], "sensitivity at least 90.0%");
    assert_within(&joint["by_label"]["positives"], 191.0, 193.0);
    let chosen = size(&sandbox, &format!("{SCREENING} {EXPECTED}"));
    assert!(chosen["trials"].is_null());
    assert_eq!(chosen["enriched"], serde_json::json!({"positives": 239, "negatives": 371}));
    // Without an error, 29 positives show 90%, and 666 images hold so many four times in five.
    let least = size(&sandbox, &format!("{SCREENING} --prevalence 5%"));
    assert_eq!([&least["trials"], &least["enriched"]["positives"]], [666, 29]);
    for same in ["--require 'error<=5%' --expect 3%", "--require 'accuracy>=95%' --expect error=3%"]
    {
        assert_eq!(size(&sandbox, same)["trials"], 601, "{same}");
    }
}

#[test]
fn what_cannot_be_sized_says_what_it_needs() {
    let sandbox = Sandbox::new();
    for (options, advice) in [
        (format!("{SCREENING} --expect 95%"), "say which metric"),
        (format!("{SCREENING} --expect sensitivity=95%"), "--expect 'specificity=RATE'"),
        (
            format!("{SCREENING} --expect sensitivity=88% --expect specificity=90%"),
            "misses the target",
        ),
        (format!("{SCREENING} {EXPECTED} --expect map=50%"), "is about no requirement"),
        (format!("{SCREENING} --failures 2"), "--failures is for one limit"),
        ("--require 'recall[each]>=80%'".into(), "--test PREDICTIONS"),
        ("--require 'balanced_accuracy>=80%' --expect 90%".into(), "--test PREDICTIONS"),
        ("--require 'sensitivity>=90'".into(), "write 90%"),
        ("--max-drop 2%".into(), "--disagreement RATE"),
        ("--max-drop 2% --disagreement 5% --expect drop=3%".into(), "misses the target"),
    ] {
        sandbox.assert_refused(&format!("plan {options}"), advice);
    }
}

/// Draws rows of a screening model with a sensitivity of 93% and a specificity of 90%, beside a
/// reader who is as good and disagrees with it on 6% of the images.
fn screened(images: usize, prevalence: f64, seed: u64) -> String {
    let mut random = learn::random(seed, "screened");
    let row = |image: usize| {
        let is_ill = random.random_bool(prevalence);
        let (luck, error) = (random.random::<f64>(), if is_ill { 0.07 } else { 0.1 });
        let answer = |is_wrong: bool| if is_ill != is_wrong { "very ill" } else { "well" };
        let [label, model, reader] =
            [false, luck < error, (0.03..error + 0.03).contains(&luck)].map(answer);
        format!("{image}.jpg,{label},{model},{reader}\n")
    };
    format!("file,label,prediction,reader\n{}", String::from_iter((0..images).map(row)))
}

#[test]
fn samples_of_the_planned_size_pass_four_times_in_five() {
    const DRAWS: u64 = 150;
    let sandbox = Sandbox::new();
    sandbox.write("pilot.csv", screened(40_000, 0.5, DRAWS));
    let stated = "--prevalence 30% --expect sensitivity=93% --expect specificity=90%";
    for (claim, basis) in [
        ("--require 'sensitivity>=85%' --require 'specificity>=84%'", stated),
        ("--require 'ppv>=70%' --require 'f1>=79%' --require 'error<=14%'", stated),
        (
            "--require 'npv>=93%' --require 'balanced_accuracy>=86%'",
            "--test pilot.csv --prevalence 30%",
        ),
        ("--max-drop 6% --versus reader", "--prevalence 30% --disagreement 6%"),
    ] {
        let claim = format!("{claim} --positive 'very ill'");
        let images = number(&size(&sandbox, &format!("{claim} {basis}"))["trials"]) as usize;
        let passes = (0..DRAWS).filter(|&seed| {
            sandbox.write("sample.csv", screened(images, 0.3, seed));
            sandbox.run(&format!("trust sample.csv {claim} --random-sample --only verdict")).status
                == 0
        });
        let rate = passes.count() as f64 / DRAWS as f64;
        println!("{claim}: {images} images pass in {rate:.2}");
        // Three standard errors of 150 draws are ten points.
        assert!((0.7..=0.9).contains(&rate), "{claim}: {rate}");
    }
}

/// Writes two equally good detectors' results on images of which a few hold many chairs.
fn write_chairs(sandbox: &Sandbox, images: usize, seed: u64) {
    let mut random = learn::random(seed, "chairs");
    let (mut objects, mut results) = (Vec::new(), [Vec::new(), Vec::new()]);
    for image in 0..images {
        let crowd = [1, 1, 2, 3, 6, 12][random.random_range(0..6)];
        for place in 0..if random.random_bool(0.3) { crowd } else { 0 } {
            let bbox = [100 * place, 10, 60, 60];
            objects.push(serde_json::json!({"id": objects.len() + 1, "image_id": image, "category_id": 1, "bbox": bbox}));
            let is_easy = random.random_bool(0.7);
            for found in results.iter_mut().filter(|_| is_easy != random.random_bool(0.01)) {
                found.push(serde_json::json!({"image_id": image, "category_id": 1, "bbox": bbox, "score": 0.9}));
            }
        }
    }
    let image = |id| serde_json::json!({"id": id, "file_name": format!("{id}.jpg"), "width": 2000, "height": 100});
    let (images, categories) =
        (Vec::from_iter((0..images).map(image)), serde_json::json!([{"id": 1, "name": "chair"}]));
    let truth =
        serde_json::json!({"images": images, "annotations": objects, "categories": categories});
    sandbox.write("truth.json", truth.to_string());
    for (name, found) in ["new.json", "old.json"].into_iter().zip(results) {
        sandbox.write(name, serde_json::json!(found).to_string());
    }
}

#[test]
fn a_paired_test_of_detectors_passes_at_the_planned_size() {
    const DRAWS: u64 = 100;
    let sandbox = Sandbox::new();
    let claim =
        "--data truth.json --threshold 0.5 --versus old.json --max-drop 3% --require 'recall>=40%'";
    write_chairs(&sandbox, 20_000, DRAWS);
    let images = number(&size(&sandbox, &format!("--test new.json {claim}"))["trials"]) as usize;
    let passes = (0..DRAWS).filter(|&seed| {
        write_chairs(&sandbox, images, seed);
        sandbox.run(&format!("trust new.json {claim} --random-sample --only verdict")).status == 0
    });
    // Three standard errors of 100 draws are twelve points.
    let passes = passes.count();
    assert!((68..=95).contains(&passes), "{passes} pass with {images} images");
}

#[test]
fn an_auc_and_a_brier_score_are_sized_from_a_pilot() {
    let sandbox = Sandbox::new();
    // Exponential scores whose means are 9 to 1 have an AUC of 0.9, as in Hanley and McNeil's model.
    let mut random = learn::random(0, "scores");
    let row = |image: usize| {
        let is_positive = image.is_multiple_of(5);
        let amount = -random.random::<f64>().ln() * if is_positive { 9.0 } else { 1.0 };
        format!("{},{}\n", u8::from(is_positive), 1.0 - (-amount / 4.0).exp())
    };
    sandbox.write("pilot.csv", format!("label,score\n{}", String::from_iter((0..20_000).map(row))));
    let trials = |options: &str| {
        number(&size(&sandbox, &format!("--require 'auc>=0.85' {options}"))["trials"])
    };
    for prevalence in ["20%", "5%"] {
        let options = format!("--expect 0.9 --prevalence {prevalence}");
        let (stated, piloted) = (trials(&options), trials(&format!("{options} --test pilot.csv")));
        assert!((piloted / stated - 1.0).abs() < 0.15, "{stated} {piloted}");
    }
    let both = size(&sandbox, "--require 'auc>=0.8' --require 'brier<=0.1' --test pilot.csv");
    assert_eq!(both["requirements"][0]["text"], "Brier score at most 0.1");
    sandbox.assert_refused("plan --require 'brier<=0.1' --expect 0.08", "--test PREDICTIONS");
}

/// Draws about so many images of patients, of whom a few have many. Its AUC is 0.9.
fn patients(images: usize, seed: u64) -> String {
    let mut random = learn::random(seed, "patients");
    let mut rows = Vec::new();
    while rows.len() < images {
        let (patient, is_ill) = (rows.len(), random.random_bool(0.1));
        for _ in 0..[1, 1, 1, 1, 1, 2, 2, 3, 5, 12][random.random_range(0..10)] {
            let amount = -random.random::<f64>().ln() * if is_ill { 9.0 } else { 1.0 };
            rows.push(format!("p{patient},{},{}\n", u8::from(is_ill), amount / (1.0 + amount)));
        }
    }
    format!("patient_id,label,score\n{}", rows.concat())
}

/// Returns how many of 100 samples of patients show a claim.
fn passes_among_patients(sandbox: &Sandbox, claim: &str, images: usize) -> usize {
    let passes = (0..100).filter(|&seed| {
        sandbox.write("sample.csv", patients(images, seed));
        sandbox.run(&format!("trust sample.csv {claim} --random-sample --only verdict")).status == 0
    });
    passes.count()
}

#[test]
fn an_auc_of_patients_passes_at_the_planned_size_and_needs_most_of_it() {
    let sandbox = Sandbox::new();
    sandbox.write("pilot.csv", patients(20_000, 100));
    for claim in ["--require 'auc>=0.75'", "--require 'auc>=0.85'"] {
        let images = number(&size(&sandbox, &format!("--test pilot.csv {claim}"))["trials"]);
        let [whole, fewer] = [images, 0.75 * images]
            .map(|images| passes_among_patients(&sandbox, claim, images as usize));
        println!("{claim}: {images} images pass in {whole}, and a quarter fewer in {fewer}");
        // The chance rises steeply where the guard decides, so the size is checked from both sides.
        assert!(whole >= 68 && fewer < 80, "{whole} and {fewer} of {images}: {claim}");
    }
}

#[test]
fn an_open_auc_asks_for_as_many_more_patients_as_settle_it() {
    let (sandbox, claim) = (Sandbox::new(), "--require 'auc>=0.8'");
    sandbox.write("test.csv", patients(1500, 101));
    let report = sandbox.report_with_status(&format!("trust test.csv {claim}"), 3);
    let images = 1500 + number(&values(&report, "verdict")["needed"]) as usize;
    let [whole, third] =
        [images, images / 3].map(|images| passes_among_patients(&sandbox, claim, images));
    println!("{images} images pass in {whole}, and a third of them in {third}");
    assert!(whole >= 68 && third < 50, "{whole} and {third} of {images}");
}

#[test]
fn a_pilots_labels_may_come_from_metadata() {
    let sandbox = Sandbox::new();
    let pilot = screened(3000, 0.3, 0);
    let columns = |[first, second]: [usize; 2]| {
        let cells = pilot.lines().map(|line| Vec::from_iter(line.split(',')));
        String::from_iter(cells.map(|cells| format!("{},{}\n", cells[first], cells[second])))
    };
    sandbox.write("pilot.csv", &pilot);
    sandbox.write("truth.csv", columns([0, 1]));
    sandbox.write("answers.csv", columns([0, 2]));
    let trials = |source: &str| {
        let claim = "--require 'sensitivity>=85%' --positive 'very ill'";
        number(&size(&sandbox, &format!("{claim} --test {source}"))["trials"])
    };
    assert_eq!(trials("answers.csv --metadata truth.csv"), trials("pilot.csv"));
}

#[test]
fn each_next_command_leads_on_to_the_verdict() {
    let sandbox = Sandbox::new();
    let field = screened(5000, 0.3, 1).replace("file,label,prediction", "file,biopsy,guess");
    sandbox.write("field.csv", &field);
    sandbox.write(
        "my test.csv",
        screened(2000, 0.3, 2).replace("file,label,prediction", "file,biopsy,guess"),
    );
    let next = |line: &str| {
        let run = sandbox.run(line);
        assert_eq!(run.status, 0, "{line}: {}{}", run.err, run.out);
        let (_, next) = run.out.split_once("Next: secondpoll ").unwrap();
        next.lines().next().unwrap().replace("FIELD", "field.csv")
    };
    let claim =
        "--require 'sensitivity>=75%' --require 'precision[very ill]>=60%' --positive 'very ill'";
    let sizing = next(&format!("trust 'my test.csv' --label biopsy --prediction guess {claim}"));
    let planned = number(
        &values(&sandbox.report(sizing.split(" #").next().unwrap()), "sample-size")["trials"],
    );
    let judging = next(&next(&sizing));
    fs::rename(sandbox.path("to-label.csv"), sandbox.path("plan.csv")).unwrap();
    let truths = Vec::from_iter(field.lines().skip(1).map(|line| line.split(',').nth(1).unwrap()));
    assert!(
        !fs::read_to_string(sandbox.path("plan.csv"))
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .contains("biopsy")
    );
    edit_plan(&sandbox, |row| {
        row.set("label", truths[row.number()]);
        true
    });
    let judging = judging.split(" #").next().unwrap().replace("to-label.csv", "plan.csv");
    let report: Value =
        serde_json::from_str(&sandbox.run(&format!("{judging} --json -")).out).unwrap();
    assert_near(&report["datasets"][0]["images"], planned);
    assert_eq!(length(&values(&report, "verdict")["requirements"]), 2);
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
}
