//! Gives every file of a source one role, by subtraction: what no reader uses and no rule ignores is unexplained.

mod image_names;
mod nearby;
mod rules;
mod subtraction;

pub(crate) use image_names::ImageNames;
pub(crate) use rules::holds_answers;
