//! `plot`, which draws a layout or a summary that is already in a file.

mod colors;
mod command;
mod data;
mod layout;
mod rows;
mod scale;
mod scores;
mod summary;

pub use command::plot;
