//! The estimators in simulations, and on inputs whose results other tools have given.

mod amounts;
mod coverage;
mod map_coverage;
mod oracles;
mod samples;
mod sizes;
mod verdicts;
