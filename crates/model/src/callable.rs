//! A model that lives in the calling program, and is fed in batches.

use std::collections::VecDeque;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use vision::Canvas;

use crate::heads::{Array, Outputs};
use crate::{Error, Predictor, Preprocessing};

/// Maps N x 3 x H x W values between 0 and 1 to N rows of equal length, one after another.
pub type Function = Box<dyn Fn(&[f32]) -> Result<Vec<f32>, String> + Send + Sync>;

/// A row that begins with this holds arrays, each as its rank, its shape and its values.
const ARRAYS_FOLLOW: f32 = f32::MIN;
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(2);

type Waiting = (Vec<f32>, Sender<Result<Vec<f32>, String>>);

/// Whichever worker finds the model free takes along all the images that wait for it.
pub struct Callable {
    pub name: String,
    /// Anything that changes when its source code does.
    pub(crate) code: String,
    /// The width and height that it takes.
    pub size: [usize; 2],
    batch: usize,
    function: Mutex<Function>,
    waiting: Mutex<VecDeque<Waiting>>,
}

/// It normalises its own input, so only the framing and the channel order apply.
pub struct CallableModel {
    pub callable: Arc<Callable>,
    pub preprocessing: Preprocessing,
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
        Arc::new(Self {
            name,
            code,
            size,
            batch: batch.max(1),
            function: function.into(),
            waiting: Mutex::default(),
        })
    }

    fn serve(&self, function: &Function) {
        let (images, replies): (Vec<_>, Vec<_>) = {
            let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
            let count = waiting.len().min(self.batch);
            waiting.drain(..count).unzip()
        };
        if images.is_empty() {
            return;
        }
        let rows = function(&images.concat()).and_then(|all| match all.len() {
            length if length == 0 || length % images.len() != 0 => {
                Err("it must return one row of numbers for each image".into())
            }
            _ if !all.iter().all(|value| value.is_finite()) => {
                Err("its output is not finite".into())
            }
            _ => Ok(all),
        });
        for (place, reply) in replies.iter().enumerate() {
            let row = |all: &Vec<f32>| {
                all[place * all.len() / images.len()..][..all.len() / images.len()].to_vec()
            };
            reply.send(rows.as_ref().map(row).map_err(String::clone)).ok();
        }
    }

    fn call(&self, values: Vec<f32>) -> Result<Vec<f32>, Error> {
        let (sender, reply) = channel();
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).push_back((values, sender));
        // A worker that has its answer must not queue for the model, or the next batch would lack its image.
        let mut patience = Duration::ZERO;
        loop {
            if let Ok(row) = reply.recv_timeout(std::mem::replace(&mut patience, LOOK_AGAIN_AFTER))
            {
                return row.map_err(|cause| Error::Model { path: self.name.clone().into(), cause });
            }
            self.function.try_lock().into_iter().for_each(|function| self.serve(&function));
        }
    }
}

impl Predictor for CallableModel {
    fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    fn logits_with(
        &self,
        image: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>, Error> {
        let levels =
            preprocessing.colours().into_iter().flat_map(|colour| image.0[colour].values());
        self.callable.call(levels.map(|level| level / 255.0).collect())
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
