use super::Forecast;
use crate::input::{Evaluation, Field};
pub(super) fn risks(_: &Evaluation, _: &Field) -> Option<Vec<f64>> { None }
pub(super) fn forecast(_: &Evaluation, _: &Field) -> Result<Forecast,String> { Err(String::new()) }
