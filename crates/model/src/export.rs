//! A linear classifier as an ONNX model.

use crate::graph::Graph;
use crate::{Error, Normalisation, Weights, dinov2};

pub struct Classifier<'a> {
    /// The names of the classes, as a JSON list.
    pub classes: String,
    /// For each class, a weight for each feature and then the intercept.
    pub rows: &'a [Vec<f32>],
}

impl Classifier<'_> {
    /// With a `backbone` it takes one normalised image, and otherwise rows of features.
    pub fn to_onnx(&self, backbone: Option<&Weights>) -> Result<Vec<u8>, Error> {
        let (classes, width) = (self.rows.len(), self.rows.first().map_or(0, |row| row.len() - 1));
        let mut metadata = vec![("classes", self.classes.clone())];
        let (mut graph, features) = match backbone {
            Some(weights) => {
                let Normalisation { mean, std } = Normalisation::IMAGENET;
                metadata.extend([("mean", format!("{mean:?}")), ("std", format!("{std:?}"))]);
                metadata.extend([("resize", r#""squeeze""#.into()), ("bgr", "false".into())]);
                dinov2::embed(&weights.read()?).map_err(|error| weights.fault(error))?
            }
            None => {
                let mut graph = Graph::default();
                let features = graph.input(&[0, width]);
                (graph, features)
            }
        };
        let by_feature = |features: std::ops::Range<usize>| {
            features
                .flat_map(|feature| self.rows.iter().map(move |row| row[feature]))
                .collect::<Vec<_>>()
        };
        let (weights, intercepts) = (
            graph.floats(&[width, classes], &by_feature(0..width)),
            graph.floats(&[classes], &by_feature(width..width + 1)),
        );
        let products = graph.apply("MatMul", &[features, weights]);
        graph.apply("Add", &[products, intercepts]);
        Ok(graph.finish(&[usize::from(backbone.is_some()), classes], &metadata))
    }
}
