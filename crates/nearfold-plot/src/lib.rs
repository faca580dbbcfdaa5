//! Pictures of a layout: PNG, SVG and an interactive page. Internal: the interface may change in any release.
//!
//! ```
//! use nearfold_plot::{Column, Picture};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("map.html");
//! let layout = [0.0, 0.0, 1.0, 0.5, 2.0, 2.0];
//! let warnings = Picture::new(&layout, 2)
//!     .column(Column::text("id", &["a", "b", "c"]))
//!     .color(Column::classes("cluster", &[0, 0, 1]))
//!     .column(Column::values("age", &[31.5, f64::NAN, 62.0]))
//!     .save(&path)?;
//! assert!(warnings.is_empty());
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! PNG and SVG draw one `Figure`, so they differ only in how its shapes are written. The page gets the same
//! colours and first view as data, and draws them with the scripts in `page/`.

mod axes;
mod canvas;
mod class_names;
mod coloring;
mod column;
mod density;
mod features;
mod figure;
mod font;
mod legend;
mod page;
mod page_options;
mod palette;
mod picture;
mod scale;
mod shapes;
mod svg;
mod view;
mod write;

pub use column::Column;
pub use features::{Features, Transform};
pub use page::USUAL_FEATURE_BYTES;
pub use palette::Palette;
pub use picture::Picture;
pub use write::Format;
