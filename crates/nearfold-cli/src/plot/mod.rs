//! `plot`, which draws a layout that is already in a file.

mod colors;
mod command;
mod data;
mod layout;
mod scores;

pub use command::plot;
