//! The protocols that checks are built from.

mod draw;
mod game;
mod transfer;

pub(crate) use draw::{FEWEST_GROUPS, Mix};
pub(crate) use game::{Game, Played};
pub(crate) use transfer::{Scores, Transfer};
