//! What the backbones, users' networks and callables have in common as sources of features.

use rten::Value;
use vision::Picture;

use crate::Error;
use crate::batching::{Answer, Batcher, Ticket};

/// A model that gives one vector for a picture.
pub(crate) trait Embed: Send + Sync {
    fn batcher(&self) -> &Batcher;

    fn input(&self, picture: &Picture) -> Value;

    fn vector(&self, answer: Answer) -> Result<Vec<f32>, Error>;

    fn submit(&self, picture: &Picture) -> Ticket {
        self.batcher().submit(self.input(picture))
    }
}
