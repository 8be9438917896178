//! Words for what sets images apart: a vocabulary in SigLIP's space, and the tests of a name. No I/O.

mod choice;
mod sensitive;
mod spreading;
mod vocabulary;
mod words;

pub use choice::{Candidate, Seen, Tally, choose};
pub use sensitive::is_sensitive;
pub use spreading::{Known, Spreader};
pub use vocabulary::{Concept, ConceptId, Scores, Vocabulary};
pub use words::is_negated;
