//! Labelling tools' exports, tables of objects, and arrays.
