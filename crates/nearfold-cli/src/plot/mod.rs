//! `plot`, which draws a layout or a summary that is already in a file.

mod colors;
mod command;
mod layout;
mod scores;
mod summary;

pub use command::plot;
