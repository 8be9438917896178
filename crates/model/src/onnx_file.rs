//! A user's ONNX file, opened so that its graph can be rewritten.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use readings::{Candidate, Evidence, Guess, Reading, Topic};
use rten::Model;
use rten_onnx::onnx::{
    DataLocation, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto,
};

use crate::Device;
use crate::engine::{self, Engine};
use crate::onnx_runtime::{Sessions, Source};
use crate::runtime::{Runtime, Wanted};

/// These keep the order of the classes, but lose the margins.
const SQUASHING: [&str; 3] = ["LogSoftmax", "Sigmoid", "Softmax"];
/// Exporters and quantisers put these after the last layer. They change only shape and precision.
const REPACKING: [&str; 7] =
    ["Cast", "DequantizeLinear", "Flatten", "Identity", "QuantizeLinear", "Reshape", "Squeeze"];

/// Exporters give one of these names to the output with a classifier's scores.
const SCORES: [&str; 6] = ["logits", "output", "output0", "probabilities", "probs", "scores"];

/// The output that [`OnnxFile::with_features`] adds.
pub(crate) const FEATURES: &str = "secondpoll_features";

pub(crate) struct OnnxFile {
    /// All but the graph.
    pub(crate) rest: ModelProto,
    /// It holds all its weights.
    pub(crate) graph: GraphProto,
    /// Some of them came from another file.
    pub(crate) has_external_weights: bool,
}

/// The output of a classifier that has a score for each class.
pub(crate) struct Scores {
    pub(crate) output: String,
    /// The tensor that feeds its softmax or sigmoid, or else the output itself.
    logits: String,
    /// The operators between the two, from the last to the first.
    pub(crate) squashing: Vec<String>,
}

pub(crate) fn operator(node: &NodeProto) -> &str {
    node.op_type.as_deref().unwrap_or_default()
}

fn has_subgraph(node: &NodeProto) -> bool {
    node.attribute.iter().any(|attribute| attribute.g.is_some())
}

pub(crate) fn named(name: &str) -> ValueInfoProto {
    ValueInfoProto { name: Some(name.into()), r#type: None }
}

/// Returns the lengths that an output is declared with, where they are fixed.
fn shape(output: &ValueInfoProto) -> Option<Vec<Option<i64>>> {
    let shape = output.r#type.as_ref()?.tensor_type.as_ref()?.shape.as_ref()?;
    Some(shape.dim.iter().map(|length| length.dim_value).collect())
}

fn rank(output: &ValueInfoProto) -> Option<usize> {
    shape(output).map(|shape| shape.len())
}

impl OnnxFile {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        const ADVICE: &str =
            "is no ONNX model; export one with torch.onnx.export or `secondpoll train`";
        let file = opened::open(path).map_err(|error| format!("{error}; check the path"))?;
        let mut rest = ModelProto::parse_file(file).map_err(|_| ADVICE)?;
        let mut graph = rest.graph.take().ok_or(ADVICE)?;
        let constants = graph
            .node
            .iter_mut()
            .flat_map(|node| &mut node.attribute)
            .flat_map(|attribute| &mut attribute.t);
        let mut has_external_weights = false;
        for tensor in graph.initializer.iter_mut().chain(constants) {
            if tensor.data_location == Some(DataLocation::EXTERNAL) {
                take_in(tensor, path)?;
                has_external_weights = true;
            }
        }
        // Up to version 3 of the format, weights are listed as inputs too.
        graph
            .input
            .retain(|input| graph.initializer.iter().all(|stored| stored.name != input.name));
        let mut file = Self { rest, graph, has_external_weights };
        file.state_kernel_shapes();
        file.bypass_dropout();
        Ok(file)
    }

    /// Its only output gives logits. `output` names the one that holds the scores, if it is known.
    pub(crate) fn read_classifier(path: &Path, output: Option<&str>) -> Result<Self, String> {
        let mut file = Self::read(path)?;
        let (scores, _) = file.scores(output)?;
        Ok(file.ending_at_logits(&scores))
    }

    pub(crate) fn ending_at_logits(self, scores: &Scores) -> Self {
        self.ending_at(&scores.logits)
    }

    /// Makes the tensor its only output, and removes the nodes that this does not need.
    pub(crate) fn ending_at(mut self, tensor: &str) -> Self {
        let graph = &mut self.graph;
        // A subgraph may use any tensor without naming it as an input.
        let mut needs_all = false;
        let mut needed = HashSet::from([tensor.to_owned()]);
        graph.node.reverse();
        graph.node.retain(|node| {
            let is_needed = needs_all || node.output.iter().any(|name| needed.contains(name));
            needed.extend(node.input.iter().filter(|_| is_needed).cloned());
            needs_all |= is_needed && has_subgraph(node);
            is_needed
        });
        graph.node.reverse();
        graph.output = vec![named(tensor)];
        self
    }

    /// It declares an output with a row of scores for each image, and not a detector's three lists.
    pub(crate) fn is_classifier(&self) -> bool {
        let outputs = &self.graph.output;
        let rows = outputs.iter().filter(|output| rank(output).is_some_and(|rank| rank <= 2));
        match rows.count() {
            0 => false,
            rows => rows == 1 || outputs.len() < 3,
        }
    }

    /// It takes the range of its 8-bit numbers from all the images of a batch.
    pub(crate) fn is_quantised_dynamically(&self) -> bool {
        self.graph.node.iter().any(|node| operator(node).starts_with("DynamicQuantize"))
    }

    /// Also gives the mean of each channel of its middle convolution. That is about where the
    /// backbone of a detector ends, and where a U-Net is narrowest.
    pub(crate) fn with_features(mut self) -> Self {
        let convolutions = self.graph.node.iter().filter(|node| operator(node) == "Conv");
        let names: Vec<String> =
            convolutions.filter_map(|node| node.output.first().cloned()).collect();
        if let Some(middle) = names.get(names.len() / 2) {
            self.add_output("GlobalAveragePool", middle, FEATURES);
        }
        self
    }

    pub(crate) fn add_output(&mut self, operator: &str, of: &str, name: &str) {
        self.graph.node.push(NodeProto {
            op_type: Some(operator.into()),
            input: vec![of.into()],
            output: vec![name.into()],
            ..NodeProto::default()
        });
        self.graph.output.push(named(name));
    }

    /// ONNX Runtime's quantiser fuses a softmax with its scaling, so that no tensor holds the logits.
    fn unfuse_last_squashing(&mut self) {
        let nodes = &mut self.graph.node;
        let Some(place) = nodes.iter().rposition(|node| !REPACKING.contains(&operator(node)))
        else {
            return;
        };
        let fused = nodes[place].clone();
        let squashing =
            operator(&fused).strip_prefix("QLinear").filter(|name| SQUASHING.contains(name));
        let Some((squashing, (scaled, scaling))) = squashing.zip(fused.input.split_at_checked(3))
        else {
            return;
        };
        let [logits, chances] =
            ["logits", "chances"].map(|name| vec![format!("secondpoll_{name}")]);
        let steps = [
            ("DequantizeLinear", scaled.to_vec(), logits.clone()),
            (squashing, logits, chances.clone()),
            ("QuantizeLinear", [&chances, scaling].concat(), fused.output.clone()),
        ];
        let node = |(operator, input, output): (&str, _, _)| NodeProto {
            op_type: Some(operator.into()),
            input,
            output,
            ..Default::default()
        };
        nodes.splice(place..=place, steps.map(node));
    }

    /// Finds the output with a score for each class. It fails where only their order tells two apart.
    pub(crate) fn scores(&mut self, typed: Option<&str>) -> Result<(Scores, Reading), String> {
        self.unfuse_last_squashing();
        let outputs = &self.graph.output;
        let name = |output: &ValueInfoProto| output.name.clone().unwrap_or_default();
        if let Some(typed) = typed.filter(|typed| outputs.iter().all(|one| name(one) != *typed)) {
            let names = words::list(outputs.iter().map(name), 16);
            return Err(format!("it has no output `{typed}`; give --outputs one of {names}"));
        }
        let first = outputs.iter().find(|output| rank(output) == Some(2)).or(outputs.first());
        let first = first.ok_or("it has no output")?;
        let candidate = |output: &ValueInfoProto| {
            let name = name(output);
            let evidence = match shape(output) {
                _ if typed == Some(&name) => Evidence::Stated,
                Some(shape) if shape.len() == 2 && SCORES.contains(&&*name.to_lowercase()) => {
                    Evidence::Shown
                }
                // Scores for another number of classes do not go unnoticed.
                other if other == shape(first) => Evidence::Possible,
                _ => Evidence::RuledOut,
            };
            let (answer, flag) = (format!("they are in {name}"), format!("--outputs {name}"));
            Candidate { value: self.traced(name), answer, flag, evidence }
        };
        let others = outputs.iter().filter(|&other| !std::ptr::eq(other, first)).map(candidate);
        let question = "Which of the model's outputs hold its answers?";
        let differs = |chosen: &Scores, rival: &Scores| {
            (chosen.logits != rival.logits).then(|| "several have the same shape".into())
        };
        let guess = Guess::new(Topic::Values, question, candidate(first), others);
        guess.resolve_unless(differs).map_err(|ambiguous| ambiguous.to_string())
    }

    /// Follows an output back through any softmax or sigmoid.
    fn traced(&self, output: String) -> Scores {
        let (mut logits, mut reached, mut squashing) = (&output, &output, Vec::new());
        for node in self.graph.node.iter().rev() {
            match node.input.first().filter(|_| node.output.contains(reached)) {
                Some(input) if SQUASHING.contains(&operator(node)) => {
                    (logits, reached) = (input, input);
                    squashing.push(operator(node).into());
                }
                Some(input) if REPACKING.contains(&operator(node)) => reached = input,
                _ => {}
            }
        }
        Scores { logits: logits.clone(), squashing, output }
    }

    /// Unless a third input turns training on, it passes its data through. The runtime lacks it.
    fn bypass_dropout(&mut self) {
        for node in &mut self.graph.node {
            if operator(node) == "Dropout" && node.input.len() < 3 {
                node.op_type = Some("Identity".into());
                node.attribute.clear();
                node.input.truncate(1);
                node.output.truncate(1);
            }
        }
    }

    /// The specification lets a convolution leave it to its weights, but the runtime does not.
    fn state_kernel_shapes(&mut self) {
        for place in 0..self.graph.node.len() {
            let node = &self.graph.node[place];
            let lacks = operator(node) == "Conv"
                && node
                    .attribute
                    .iter()
                    .all(|attribute| attribute.name.as_deref() != Some("kernel_shape"));
            if let Some(shape) =
                self.weights(node).filter(|_| lacks).and_then(|weights| weights.dims.get(2..))
            {
                let attribute = crate::graph::Attribute::Ints("kernel_shape", shape).encode();
                self.graph.node[place].attribute.push(attribute);
            }
        }
    }

    /// A node's second input, if that is stored.
    pub(crate) fn weights(&self, node: &NodeProto) -> Option<&TensorProto> {
        self.graph
            .initializer
            .iter()
            .find(|tensor| tensor.name.is_some() && tensor.name.as_ref() == node.input.get(1))
    }

    /// The tensors that depend on the image's pixels.
    pub(crate) fn varying(&self) -> HashSet<String> {
        let mut varying: HashSet<String> =
            self.graph.input.iter().filter_map(|input| input.name.clone()).collect();
        for node in self.graph.node.iter().filter(|node| operator(node) != "Shape") {
            if node.input.iter().any(|name| varying.contains(name)) || has_subgraph(node) {
                varying.extend(node.output.iter().filter(|name| !name.is_empty()).cloned());
            }
        }
        varying
    }

    fn into_bytes(self) -> Result<Vec<u8>, String> {
        ModelProto { graph: Some(self.graph), ..self.rest }
            .write_buf()
            .map_err(|error| error.to_string())
    }

    /// Loads the graph for the checks that look inside, which only the built-in runtime serves.
    pub(crate) fn load(self) -> Result<Model, String> {
        engine::load(self.into_bytes()?)
    }

    pub(crate) fn load_on(self, device: Device, wanted: Wanted) -> Result<Runtime, String> {
        let engine = Engine::new(self.into_bytes()?, device).map_err(|cause| match device {
            Device::Cpu => {
                format!("{cause}. Give --device onnxruntime, or export it without that operator")
            }
            _ => cause,
        });
        Runtime::new(engine?, wanted)
    }
}

/// ONNX Runtime gets the user's own file. A rewritten copy would lack what the parser skips.
pub(crate) fn load_unchanged(
    path: &Path,
    device: Device,
    wanted: Wanted,
) -> Result<Runtime, String> {
    Runtime::new(Engine::OnnxRuntime(Sessions::new(Source::File(path.into()), device)?), wanted)
}

/// Reads weights that lie in a file beside the model.
fn take_in(tensor: &mut TensorProto, model: &Path) -> Result<(), String> {
    let entries = std::mem::take(&mut tensor.external_data);
    let entry =
        |key: &str| entries.iter().find(|pair| pair.key.as_deref() == Some(key))?.value.as_deref();
    let (name, number) =
        (Path::new(entry("location").unwrap_or_default()), |key| entry(key)?.parse().ok());
    if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(format!(
            "its weights are said to lie outside its folder, in {}",
            name.display()
        ));
    }
    let (weights, mut bytes) = (model.with_file_name(name), Vec::new());
    opened::note_for(model, &weights);
    let read = opened::open(&weights).and_then(|mut file| {
        file.seek(SeekFrom::Start(number("offset").unwrap_or(0)))?;
        file.take(number("length").unwrap_or(u64::MAX)).read_to_end(&mut bytes)
    });
    read.map_err(|error| {
        format!(
            "its weights in {} cannot be read: {error}; keep that file beside it",
            name.display()
        )
    })?;
    (tensor.raw_data, tensor.data_location) = (Some(bytes.into()), None);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::graph::Graph;

    fn classifier() -> Vec<u8> {
        let mut graph = Graph::default();
        let inputs = [graph.input(&[1, 3, 2, 2]), graph.floats(&[2, 3, 1, 1], &[1.0; 6])];
        let maps = graph.apply("Conv", &inputs);
        let operators = ["Dropout", "GlobalAveragePool", "Flatten", "Softmax", "Identity"];
        operators.iter().fold(maps, |tensor, operator| graph.apply(operator, &[tensor]));
        graph.finish(&[1, 2], &[])
    }

    fn read(bytes: &[u8]) -> Result<OnnxFile, String> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        OnnxFile::read_classifier(file.path(), None)
    }

    #[test]
    fn a_classifier_ends_at_its_logits() {
        let file = read(&classifier()).unwrap();
        let operators: Vec<&str> = file.graph.node.iter().map(operator).collect();
        assert_eq!(operators, ["Conv", "Identity", "GlobalAveragePool", "Flatten"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_file_is_refused_or_has_one_output(changes in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
            let mut bytes = classifier();
            for (place, byte) in changes {
                *place.get_mut(&mut bytes) = byte;
            }
            if let Ok(model) = read(&bytes).and_then(OnnxFile::load) {
                prop_assert_eq!(model.output_ids().len(), 1);
            }
        }
    }
}
