//! Dense input that does not fit. It stays where it is, and visits the back end a block of rows at a time.
//!
//! Each block is preprocessed again on every visit, so that no second copy of the input exists.

mod products;
mod rows;
mod scores;
mod state;
mod steps;

pub use rows::room_in;
pub use state::Streamed;
