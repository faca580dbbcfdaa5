//! What only this back end has, on a GPU or under the emulator. The conformance suite checks the rest.

mod common;
mod footprint;
mod graphs;
mod pool;
mod products;
mod runtime;
mod search;
