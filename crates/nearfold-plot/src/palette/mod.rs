//! The colours of classes and of values.

mod choice;
mod color;
mod distinct;
mod named;

pub use choice::Palette;
pub(crate) use color::{Color, MISSING, REST, UNLABELLED, along, mix, rgb};
pub(crate) use named::GREY_RED;
