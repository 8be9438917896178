use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn array(name: &str, rows: &[&[f32]]) -> Array {
    let shape = vec![rows.len(), rows[0].len()];
    Array { name: name.into(), shape, values: rows.concat(), is_integer: false }
}

fn decoded(arrays: Vec<Array>) -> Result<Option<Decoded>, String> {
    let samples = [Outputs { arrays, size: [100; 2], features: Vec::new() }];
    let (declared, typed) = (Declared::default(), DecodingConfig::default());
    let Some((head, _)) = Head::guess(&samples, &declared, &typed)? else { return Ok(None) };
    let head = head.resolve().0;
    let activation = head.guess_activation(&samples, 0, &declared, &typed);
    let activation = activation.map_or(Activation::Sigmoid, |guess| guess.resolve().0);
    let box_format = head.guess_box_format(&samples, activation, &declared, &typed).resolve().0;
    let [outputs] = samples;
    Ok(Decoder { head, box_format, activation }.decode(outputs))
}

#[test]
fn every_head_gives_the_same_box() {
    // The second anchor overlaps the first, and is suppressed.
    let v5 = array(
        "a",
        &[&[50.0, 50.0, 50.0, 50.0, 1.0, 0.0, 0.5], &[51.0, 50.0, 50.0, 50.0, 0.5, 0.0, 0.5]],
    );
    let v8 =
        array("a", &[&[50.0, 51.0], &[50.0; 2], &[50.0; 2], &[50.0; 2], &[0.0; 2], &[0.5, 0.25]]);
    let rows = array("a", &[&[25.0, 25.0, 75.0, 75.0, 0.5, 1.0], &[0.0; 6]]);
    let queries = vec![array("a", &[&[-200.0, 0.0, 0.0]]), array("b", &[&[0.5; 4]])];
    for arrays in [vec![v5], vec![v8], vec![rows], queries] {
        let Ok(Some(Decoded::Objects(objects))) = decoded(arrays) else { panic!() };
        let found = objects.found.iter().map(|found| (found.class, found.score, found.edges));
        assert_eq!(Vec::from_iter(found), [(1, 0.5, [0.25, 0.25, 0.75, 0.75])]);
    }
}

#[test]
fn tokens_are_no_head() {
    let values = (0..544).map(|place| (place as f32).sin() * 3.0).collect();
    let tokens = Array { shape: vec![17, 32], values, ..Array::default() };
    assert!(matches!(decoded(vec![tokens]), Ok(None)));
}

#[test]
fn a_mask_is_cut_to_its_box_and_rounded_down_when_it_is_enlarged() {
    let row = array("output0", &[&[9.5, 20.0, 30.0, 40.2, 0.9, 0.0, 1.0]]);
    let prototypes = Array { shape: vec![1, 25, 25], values: vec![1.0; 625], ..Array::default() };
    let Ok(Some(Decoded::Objects(objects))) = decoded(vec![row, prototypes]) else { panic!() };
    // The columns 10 to 29 and the rows 20 to 40. At twice the size, each edge loses a pixel.
    for (side, area) in [(100, 20 * 21), (200, 38 * 40)] {
        let mask = objects.mask(&objects.found[0], [side; 2], [0.0, 0.0, 1.0, 1.0]).unwrap();
        assert_eq!(mask.area(), area);
    }
}

fn any_array() -> impl Strategy<Value = Array> {
    let names = prop::sample::select(&["", "boxes", "logits", "labels", "masks", "output1"][..]);
    let shape = prop::collection::vec(prop::sample::select(&[0, 1, 2, 4, 6, 7][..]), 0..5);
    let value = prop::sample::select(&[0.0, 0.5, 1.0, -3.0, 1e30][..]);
    (names, shape, value, any::<bool>()).prop_map(|(name, shape, value, is_integer)| Array {
        name: name.into(),
        values: vec![value; shape.iter().product()],
        shape,
        is_integer,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_outputs_are_refused_or_give_at_most_300_detections(arrays in prop::collection::vec(any_array(), 0..4)) {
        if let Ok(Some(Decoded::Objects(objects))) = decoded(arrays) {
            prop_assert!(objects.found.len() <= 300);
            objects.found.iter().for_each(|found| drop(objects.mask(found, [9, 7], [0.0, 0.0, 1.0, 1.0])));
        }
    }
}
