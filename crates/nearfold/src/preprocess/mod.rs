//! The way from input rows to the rows that are searched.
//!
//! [`Preprocessing`] chooses the steps, whatever the storage of the [`Data`]. The [`Preprocessor`] that it leaves
//! repeats them on any rows, on any back end.

mod data;
mod fit;
mod pca;
mod preprocessor;
mod stage;
pub mod steps;
mod streamed;
pub mod tensors;
mod widen;

pub use data::Data;
pub use fit::Preprocessing;
pub use pca::{Pca, pca, pca_on_device};
pub use preprocessor::{Block, Preprocessed, Preprocessor, check_non_negative};
pub use stage::{estimate, fit, note_components};
pub use streamed::{Streamed, room_in};
