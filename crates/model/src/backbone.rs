//! A pretrained image network, in the form that suits its device.

use std::sync::{Arc, LazyLock};

use rten::Value;
use rten_tensor::Tensor;
use vision::Picture;

use crate::batching::{Answer, Batcher};
use crate::embed::Embed;
use crate::engine::Engine;
use crate::runtime::{self, Input};
use crate::transformer::{self, Arithmetic, SIDE};
use crate::{Device, Error, Normalisation, Preprocessing, Weights};

type Loaded = Result<Engine, Error>;

pub(crate) struct Backbone {
    name: &'static str,
    /// It is loaded on first use, which a run from a warm cache never reaches.
    engine: Arc<LazyLock<Loaded, Box<dyn FnOnce() -> Loaded + Send>>>,
    batcher: Batcher,
    preprocessing: Preprocessing,
    device: Device,
}

impl Backbone {
    /// `write` builds the graph from the weights.
    pub(crate) fn new(
        weights: Weights,
        write: fn(&[u8], Arithmetic) -> transformer::Result<Vec<u8>>,
        normalisation: Normalisation,
        device: Device,
    ) -> Self {
        let name = weights.name();
        let load: Box<dyn FnOnce() -> Loaded + Send> = Box::new(move || {
            let graph = write(&weights.read()?, Arithmetic::on(device));
            let graph = graph.map_err(|error| weights.fault(error))?;
            Engine::new(graph, device).map_err(|cause| weights.fault(cause))
        });
        let engine = Arc::new(LazyLock::new(load));
        let loaded = Arc::clone(&engine);
        let mut batcher = Batcher::new(1, move |batch| {
            (**loaded).as_ref().map_err(Error::to_string)?.run(vec![(0, batch)], &[0])
        });
        // On a CPU batches gain nothing, and would make 8-bit results depend on one another.
        if let Some(batches) = device.batches() {
            batcher.share(&BYTES_SHAPE, batches);
        }
        let preprocessing = Preprocessing::plain([SIDE; 2], normalisation);
        Self { name, engine, batcher, preprocessing, device }
    }

    pub(crate) fn load(&self) -> Result<(), Error> {
        (**self.engine).as_ref().map(drop).map_err(Error::clone)
    }
}

/// A GPU takes the pixels as they are decoded, and normalises them itself.
const BYTES_SHAPE: [usize; 4] = [1, SIDE, SIDE, 3];

impl Embed for Backbone {
    fn batcher(&self) -> &Batcher {
        &self.batcher
    }

    fn input(&self, picture: &Picture) -> Value {
        let framing = self.preprocessing.framing;
        match self.device.is_gpu() {
            true => Tensor::from_data(&BYTES_SHAPE, framing.pixels(picture).into_raw()).into(),
            false => Input::PLANES.prepare(&framing.apply(picture), &self.preprocessing),
        }
    }

    fn vector(&self, answer: Answer) -> Result<Vec<f32>, Error> {
        self.load()?;
        let vector = answer.and_then(|mut outputs| runtime::finite(outputs.remove(0).into_data()));
        vector.map_err(|cause| Error::Model { path: self.name.into(), cause })
    }
}
