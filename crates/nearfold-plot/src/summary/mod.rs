//! A dot plot or heatmap of a table with a line for each group and feature.

mod layout;
mod options;
mod table;
mod write;

pub use options::{SummaryKind, SummaryLine, SummaryPlot};
