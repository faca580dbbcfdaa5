//! The model's file, as `docs/model.md` describes it.

mod format;
mod parts;
mod read;
mod write;
