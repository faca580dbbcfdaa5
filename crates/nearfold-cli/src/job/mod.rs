//! One run of a command: check the outputs, read and prepare the input, and write all outputs or none.

mod hints;
mod prepare;
mod record;
mod state;

pub use prepare::Content;
pub use state::{Job, SAME_ROWS};
