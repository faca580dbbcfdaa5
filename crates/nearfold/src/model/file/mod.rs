//! The model's file, as `docs/model.md` describes it.

mod format;
mod read;
mod write;
