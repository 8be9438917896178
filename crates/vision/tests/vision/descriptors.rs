use image::{Rgb, RgbImage};
use secondpoll_vision::{Appearance, Descriptor, Hog, Picture, Plane};
use serde_json::{Value, from_value};

fn grey(level: impl Fn(f32, f32) -> f32) -> Picture {
    RgbImage::from_fn(64, 64, |x, y| Rgb([level(x as f32, y as f32) as u8; 3])).into()
}

fn stripes(degrees: f32, wavelength: f32, phase: f32) -> Picture {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    grey(|x, y| {
        128.0 + 100.0 * ((x * cosine + y * sine) * std::f32::consts::TAU / wavelength + phase).sin()
    })
}

/// `tests/make_fixtures.py` writes the reference values.
#[test]
fn hog_matches_scikit_image() {
    let fixture: Value = serde_json::from_str(include_str!("scikit-image.json")).unwrap();
    for case in fixture["cases"].as_array().unwrap() {
        let rows: Vec<Vec<f32>> = from_value(case["pixels"].clone()).unwrap();
        let plane = Plane::new(rows[0].len(), rows.concat().iter().map(|v| v / 255.0).collect());
        let ours =
            Hog::new(&plane, from_value(case["cell"].clone()).unwrap()).blocks.into_flattened();
        let theirs: Vec<f32> = from_value(case["hog"].clone()).unwrap();
        assert_eq!(ours.len(), theirs.len());
        assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}

#[test]
fn gist_peaks_at_the_scale_and_direction_of_stripes() {
    for (scale, wavelength) in [4.0, 8.0, 16.0].into_iter().enumerate() {
        // Each direction is followed by its mirror image.
        for (filter, degrees) in
            [11.25, -11.25, 33.75, -33.75, 56.25, -56.25, 78.75, -78.75].into_iter().enumerate()
        {
            let gist = Descriptor::Gist.describe(&stripes(degrees, wavelength, 0.0));
            let energies: Vec<f32> = gist.chunks(16).map(|cells| cells.iter().sum()).collect();
            let peak = (0..energies.len()).max_by(|&a, &b| energies[a].total_cmp(&energies[b]));
            assert_eq!(peak, Some(8 * scale + filter), "{degrees} degrees, {wavelength} pixels");
        }
    }
}

#[test]
fn bags_ignore_position_and_see_direction() {
    for descriptor in [Descriptor::HogWords, Descriptor::Texture] {
        let overlap = |a: &Picture, b: &Picture| -> f32 {
            descriptor.describe(a).iter().zip(descriptor.describe(b)).map(|(a, b)| a * b).sum()
        };
        let upright = stripes(10.0, 9.0, 0.0);
        assert!(overlap(&upright, &stripes(10.0, 9.0, 2.0)) > 0.95, "{descriptor:?}");
        assert!(overlap(&upright, &stripes(100.0, 9.0, 0.0)) < 0.3, "{descriptor:?}");
    }
}

#[test]
fn colour_descriptors_of_a_red_and_blue_flag() {
    let flag = Picture::from(RgbImage::from_fn(64, 64, |x, _| {
        Rgb(if x < 16 { [255, 0, 0] } else { [0, 0, 255] })
    }));
    assert_eq!(Descriptor::MeanColour.describe(&flag), [0.25, 0.0, 0.75]);
    assert_eq!(Descriptor::ColourThumbnail.describe(&flag)[3..9], [1.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(Descriptor::GreyThumbnail.describe(&flag)[3..5], [0.299, 0.114]);
    let histogram = Descriptor::ColourHistogram.describe(&flag);
    assert_eq!((histogram[48], histogram[3]), (0.5, 0.75f32.sqrt()));
    let appearance = Appearance::from_values(&Descriptor::Appearance.describe(&flag));
    assert_eq!((appearance.colourfulness, appearance.warmth), (1.0, -0.5));
    assert!((appearance.brightness - (0.299 + 3.0 * 0.114) / 4.0).abs() < 1e-4);
}

#[test]
fn a_single_pixel_gives_finite_descriptors() {
    let dot = Picture::from(RgbImage::new(1, 1));
    assert!(Descriptor::CLASSIC.iter().flat_map(|d| d.describe(&dot)).all(f32::is_finite));
}

/// Caches are keyed by these names. When a sum here changes, raise that descriptor's version too.
#[test]
fn cached_values_are_those_of_their_version() {
    use Descriptor::*;
    let picture = Picture::from(RgbImage::from_fn(90, 70, |x, y| {
        Rgb([x * y, 3 * x + y * y, x * x].map(|v| (v / 9) as u8))
    }));
    let rest =
        [Appearance, MeanColour, Edges, Texture, Miniature, Hues, Brightness, Border, Asymmetry];
    let line = |descriptor: Descriptor| {
        let values = descriptor.describe(&picture);
        let sum: f64 = values
            .iter()
            .zip((1..8).cycle())
            .map(|(&value, weight)| f64::from(value) * f64::from(weight))
            .sum();
        format!("{} {} {sum:.2}\n", descriptor.version(), values.len())
    };
    assert_eq!(
        Descriptor::CLASSIC.into_iter().chain(rest).map(line).collect::<String>(),
        include_str!("versions.txt")
    );
}
