//! The protocols that checks are built from.

mod attributes;
mod draw;
mod game;
mod properties;
mod scores;
mod space;
mod transfer;

pub(crate) use attributes::Categories;
pub(crate) use draw::{FEWEST_GROUPS, Mix};
pub(crate) use game::{Game, Played};
pub(crate) use properties::{
    APPEARANCE, Difference, PROPERTIES, Property, differences, properties,
};
pub(crate) use scores::Scores;
pub(crate) use space::{Space, out_of_fold, probabilities};
pub(crate) use transfer::Transfer;
