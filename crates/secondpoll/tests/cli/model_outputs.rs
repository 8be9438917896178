//! How models' outputs are decoded.
