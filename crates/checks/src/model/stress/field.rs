//! How much of each stress the field really has.

use corpus::Result;
use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use stats::{Estimate, quantile};
use vision::Stress;

/// So many images of the field, and of the test set, are read. That bounds the time.
pub(super) const MOST_IMAGES: usize = 300;
/// The two are compared by their most degraded tenth.
const QUANTILE: f64 = 0.9;

/// Returns, for each stress that can be read off an image, the level that takes the test set's
/// 90th percentile to the field's.
pub(super) fn levels(under_test: &ModelUnderTest) -> Result<[Option<Estimate>; Stress::ALL.len()]> {
    if under_test.field.is_empty() {
        return Ok(Stress::ALL.map(|_| None));
    }
    let read = |cases: &[Case]| {
        under_test.each("Gauging images", &cases[..cases.len().min(MOST_IMAGES)], |case, canvas| {
            let header = &under_test.corpus.headers[&case.image];
            Ok(Stress::ALL.map(|stress| stress.gauge(&canvas, header)))
        })
    };
    let readings = [read(&under_test.field)?, read(&under_test.test)?];
    Ok(std::array::from_fn(|place| {
        let [field, test] = readings.each_ref().map(|images| {
            let readings = images.iter().filter_map(|image| image[place]).collect();
            quantile(readings, QUANTILE, under_test.corpus.settings.confidence)
        });
        Some(field?.minus(test?).map(|rise| Stress::ALL[place].level_of(rise)))
    }))
}
