//! What the values of true and predicted masks mean.
