//! How predictions name their classes and boxes.
