mod decoding;
mod descriptors;
