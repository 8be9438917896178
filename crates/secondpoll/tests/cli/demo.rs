use crate::*;

/// The ranges allow for chance around those of a NumPy and scikit-learn run of the same experiments.
#[test]
fn every_seed_of_the_demo_gives_the_known_pattern() {
    let report = Sandbox::new().report("demo --seeds 3");
    let values = |check: &str| &report["checks"][check]["values"];
    for seed in 0..3 {
        assert_within(&values("name-that-dataset")["seeds"]["accuracy"][seed], 0.92, 0.97);
        let drops = &values("cross-dataset")["seeds"];
        assert_within(&drops["studio"][seed], 0.11, 0.20);
        assert_within(&drops["catalog"][seed], 0.16, 0.28);
        assert_within(&drops["street"][seed], -0.2, 0.0);
        assert_within(&values("leave-one-out")["seeds"]["street"][seed], 0.67, 0.79);
    }
    assert_eq!(
        values("name-that-dataset")["seeds"]["accuracy"][0],
        values("name-that-dataset")["accuracy"]["value"]
    );
    assert_eq!(
        values("cross-dataset")["seeds"]["studio"][0],
        values("cross-dataset")["rows"][0]["drop"]
    );
}

#[test]
fn saved_images_are_class_folders_and_are_never_overwritten() {
    let sandbox = Sandbox::new();
    let demo = sandbox.report("demo --save shapes --only leave-one-out");
    let saved =
        sandbox.report("compare shapes/studio shapes/street --features classic --sample 60");
    assert_eq!(saved["datasets"][1]["classes"], demo["datasets"][2]["classes"]);
    assert_eq!(saved["checks"]["name-that-dataset"]["status"], "warn");
    assert!(sandbox.run("demo --save shapes").err.contains("exists already"));
}
