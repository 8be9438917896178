//! A model that lives in the calling program, and is fed in batches.

use std::sync::{Arc, Mutex, PoisonError};

use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use vision::{Canvas, Picture};

use crate::batching::{Answer, Batcher, Batches};
use crate::embed::Embed;
use crate::heads::{Array, Outputs};
use crate::trial::unlike_images;
use crate::{Error, Predictor, Preprocessing};

/// Maps N x 3 x H x W values between 0 and 1 to N rows of equal length, one after another.
pub type Function = Box<dyn Fn(&[f32]) -> Result<Vec<f32>, String> + Send + Sync>;

/// A row that begins with this holds arrays, each as its rank, its shape and its values.
const ARRAYS_FOLLOW: f32 = f32::MIN;

pub struct Callable {
    pub name: String,
    /// Anything that changes when its source code does.
    pub(crate) code: String,
    /// The width and height that it takes.
    pub size: [usize; 2],
    batch: usize,
    function: Mutex<Function>,
}

/// It normalises its own input, so only the framing and the channel order apply.
pub struct CallableModel {
    pub(crate) callable: Arc<Callable>,
    pub(crate) preprocessing: Preprocessing,
    batcher: Batcher,
}

impl Callable {
    pub fn new(name: String, size: [usize; 2], batch: usize, function: Function) -> Arc<Self> {
        Self::with_code(name, String::new(), size, batch, function)
    }

    pub fn with_code(
        name: String,
        code: String,
        size: [usize; 2],
        batch: usize,
        function: Function,
    ) -> Arc<Self> {
        Arc::new(Self { name, code, size, batch: batch.max(1), function: function.into() })
    }

    fn call(&self, batch: Value) -> Answer {
        let images = batch.shape()[0];
        let batch = Tensor::<f32>::try_from(batch).map_err(|error| error.to_string())?.into_data();
        let rows = self.function.lock().unwrap_or_else(PoisonError::into_inner)(&batch)?;
        if rows.is_empty() || rows.len() % images != 0 {
            return Err("it must return one row of numbers for each image".into());
        }
        Ok(vec![Tensor::from_data(&[images, rows.len() / images], rows)])
    }
}

fn input(image: &Canvas, preprocessing: &Preprocessing) -> Value {
    let [width, height] = image.size();
    let mut values = Vec::with_capacity(3 * width * height);
    for colour in preprocessing.colours() {
        values.extend(image.0[colour].values().iter().map(|level| level / 255.0));
    }
    Tensor::from_data(&[1, 3, height, width], values).into()
}

impl CallableModel {
    /// Tries whether the callable's rows are independent, and otherwise gives it one image at a time.
    pub fn new(callable: Arc<Callable>, preprocessing: Preprocessing) -> Self {
        let called = Arc::clone(&callable);
        let mut batcher = Batcher::new(1, move |batch| called.call(batch));
        let trial = unlike_images(preprocessing.framing.size);
        // It may run on a CPU, where padding would cost as much as images do.
        let batches = Batches { rows: callable.batch, is_padded: false, runners: Some(1) };
        batcher.share_if_independent(&trial.map(|image| input(&image, &preprocessing)), batches);
        Self { callable, preprocessing, batcher }
    }
}

impl Embed for CallableModel {
    fn batcher(&self) -> &Batcher {
        &self.batcher
    }

    fn input(&self, picture: &Picture) -> Value {
        input(&self.preprocessing.framing.apply(picture), &self.preprocessing)
    }

    fn vector(&self, answer: Answer) -> Result<Vec<f32>, Error> {
        let fault = |cause| Error::Model { path: self.callable.name.clone().into(), cause };
        let row = answer.map_err(fault)?.remove(0).into_data();
        let is_finite = row.iter().all(|value| value.is_finite());
        is_finite.then_some(row).ok_or_else(|| fault("its output is not finite".into()))
    }
}

impl Predictor for CallableModel {
    fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    fn batcher(&self) -> &Batcher {
        &self.batcher
    }

    fn logits_with(
        &self,
        image: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>, Error> {
        self.vector(self.batcher.submit(input(image, preprocessing)).wait())
    }

    fn outputs(&self, image: &Canvas, preprocessing: &Preprocessing) -> Result<Outputs, Error> {
        let row = self.logits_with(image, preprocessing)?;
        let mut rest = row.strip_prefix(&[ARRAYS_FOLLOW]).unwrap_or_default();
        let next = |place: usize| {
            let rank = *rest.split_off_first()? as usize;
            let shape: Vec<usize> =
                rest.split_off(..rank)?.iter().map(|&side| side as usize).collect();
            let values = rest.split_off(..shape.iter().product())?.into();
            Some(Array { name: place.to_string(), shape, values, is_integer: false })
        };
        Ok(Outputs {
            arrays: (0..).map_while(next).collect(),
            size: image.size(),
            features: Vec::new(),
        })
    }
}
