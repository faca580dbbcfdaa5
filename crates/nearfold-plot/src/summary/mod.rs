//! A dot plot or heatmap of a table with a line for each group and feature.

mod columns;
mod layout;
mod options;
mod table;
mod write;

pub use columns::Summary;
pub use options::{SummaryKind, SummaryLine, SummaryPlot};
