//! What only the page has a use for.

use crate::palette::Color;
use crate::scale::Scale;

pub(crate) struct PageOptions {
    /// What a row is, such as `cell`.
    pub noun: String,
    pub features: Option<HeldFeatures>,
    /// The features to hold whatever their size, beside those that colour it.
    pub asked: Vec<usize>,
    /// Each row's place among the rows of all inputs, from 0. `None` if no row was left out.
    pub input_rows: Option<Vec<usize>>,
    /// The heading of the rows' places in their own files, and where each file ends among the rows of all inputs.
    pub file_rows: Option<(&'static str, Vec<usize>)>,
    /// Whether it shares its selection with the document around it.
    pub is_widget: bool,
}

impl Default for PageOptions {
    fn default() -> Self {
        Self {
            noun: "point".into(),
            features: None,
            asked: Vec::new(),
            input_rows: None,
            file_rows: None,
            is_widget: false,
        }
    }
}

/// The features that a page holds, in the matrix's order.
pub(crate) struct HeldFeatures {
    pub noun: String,
    /// How many the matrix has.
    pub total: usize,
    pub all: Vec<HeldFeature>,
}

pub(crate) struct HeldFeature {
    /// Its column of the matrix.
    pub column: usize,
    pub name: String,
    pub alias: String,
    pub unit: String,
    pub scale: Scale,
    /// The colour of its zeros, if they stand apart.
    pub zero: Option<Color>,
    /// Each row's step on the scale; or, with `gaps`, only the steps above the lowest.
    pub steps: Vec<u8>,
    /// For each step, how many rows it is after the one before, or after row −1. A 0 skips 255 rows, and has no step.
    pub gaps: Option<Vec<u8>>,
}
