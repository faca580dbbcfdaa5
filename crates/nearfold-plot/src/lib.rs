//! Pictures of a layout: PNG, SVG, PDF and an interactive page; and dot plots and heatmaps of its groups.
//! Internal: the interface may change in any release.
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
//! `figure` and `summary` lay a still picture out on a `Sheet`, which `drawing` writes, so the formats differ only in
//! how its shapes are written. The page gets the same colours and first view as data, and draws them with the scripts
//! in `page/`.

mod coloring;
mod column;
mod drawing;
mod error;
mod features;
mod figure;
mod format;
mod page;
mod page_options;
mod palette;
mod picture;
mod scale;
mod summary;
mod view;
mod write;

pub use column::Column;
pub use features::{Features, Transform};
pub use format::Format;
pub use page::USUAL_FEATURE_BYTES;
pub use palette::Palette;
pub use picture::Picture;
pub use summary::{Summary, SummaryKind, SummaryLine, SummaryPlot};
