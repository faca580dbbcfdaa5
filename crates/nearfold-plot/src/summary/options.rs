//! What a dot plot or heatmap shows.

use crate::palette::Palette;
use crate::picture::Picture;

/// One feature in one group.
#[derive(Clone, Copy, Debug)]
pub struct SummaryLine<'a> {
    pub group: &'a str,
    pub feature: &'a str,
    /// Gives the colour. One that is not finite counts as missing.
    pub value: f32,
    /// Gives a dot's area, from 0 to 1. A heatmap ignores it.
    pub share: f32,
    /// How well the feature marks the group. If all are NaN, features keep the order in which they are first seen.
    pub score: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SummaryKind {
    #[default]
    Dots,
    Heatmap,
}

/// A row for each group, in the order in which they are first seen, and a column for each feature. Whatever cannot be
/// drawn is an error of the kind [`std::io::ErrorKind::InvalidInput`], given before anything is written.
#[must_use]
pub struct SummaryPlot<'a> {
    pub(super) heading: String,
    pub(super) lines: &'a [SummaryLine<'a>],
    pub(super) kind: SummaryKind,
    pub(super) top: Option<usize>,
    pub(super) features: Vec<String>,
    pub(super) is_scaled: bool,
    /// Whether the table lists only what marks a group, so that a gap needs no mark of its own.
    pub(super) has_only_best: bool,
    pub(super) value_label: String,
    pub(super) share_label: String,
    pub(super) title: String,
    pub(super) dpi: u32,
    pub(super) palette: Palette,
}

impl<'a> SummaryPlot<'a> {
    /// The most groups, and the most features, that are drawn.
    pub const MAX_SIDE: usize = 300;

    /// `heading` says what the groups are, such as `cluster`. The `lines` may be in any order.
    pub fn new(heading: &str, lines: &'a [SummaryLine<'a>]) -> Self {
        Self {
            heading: heading.to_owned(),
            lines,
            kind: SummaryKind::default(),
            top: None,
            features: Vec::new(),
            is_scaled: true,
            has_only_best: false,
            value_label: "mean".to_owned(),
            share_label: "share".to_owned(),
            title: String::new(),
            dpi: Picture::USUAL_DPI,
            palette: Palette::default(),
        }
    }

    pub fn kind(self, kind: SummaryKind) -> Self {
        Self { kind, ..self }
    }

    /// Shows so many of each group's best features, none twice. Default: all of up to 50 features, and otherwise one
    /// to five for each group, to make about 50.
    pub fn top(self, top: usize) -> Self {
        Self { top: Some(top), ..self }
    }

    /// Shows these features, in any case and in this order, instead of the best.
    pub fn features(self, names: &[impl AsRef<str>]) -> Self {
        Self { features: names.iter().map(|name| name.as_ref().to_owned()).collect(), ..self }
    }

    /// Whether each feature's values are scaled from 0 to 1 across the groups. Default: yes.
    pub fn scaled(self, is_scaled: bool) -> Self {
        Self { is_scaled, ..self }
    }

    /// The headings of the colour bar, and of the dots' sizes.
    pub fn labels(self, value_label: &str, share_label: &str) -> Self {
        Self { value_label: value_label.to_owned(), share_label: share_label.to_owned(), ..self }
    }

    pub fn title(self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self }
    }

    /// The resolution of a PNG.
    pub fn dpi(self, dpi: u32) -> Self {
        Self { dpi, ..self }
    }

    /// Default: from grey to red for dots, and viridis for a heatmap.
    pub fn palette(self, palette: Palette) -> Self {
        Self { palette, ..self }
    }
}
