//! Recognises the tables of `summarize` by their columns, and says how each is drawn.

use std::collections::HashSet;

use super::options::{SummaryKind, SummaryLine, SummaryPlot};

const FIGURES: [&str; 8] =
    ["mean", "median", "share", "log_fold_change", "auc", "rest_share", "score", "rows"];

/// No panel of markers has more features.
const PANEL: usize = 64;

#[derive(Clone, Copy)]
enum Content {
    Markers,
    Words,
    Shares,
}

/// A table of markers, words or shares of samples.
pub struct Summary<'a> {
    heading: &'a str,
    content: Content,
    lines: Vec<SummaryLine<'a>>,
}

impl<'a> Summary<'a> {
    /// Whether a column of this name holds figures. The others name groups, and may hold numbers too.
    pub fn is_figure(name: &str) -> bool {
        FIGURES.iter().any(|figure| figure.eq_ignore_ascii_case(name))
    }

    /// From the columns of `text` in the table's order, and its [figures](Self::is_figure), if they are of such a table.
    pub fn of(text: &[(&'a str, &'a [String])], figures: &[(&str, Vec<f32>)]) -> Option<Self> {
        let figure =
            |name: &str| figures.iter().find(|own| own.0.eq_ignore_ascii_case(name)).map(|own| &own.1);
        let place = |name: &str| text.iter().rposition(|own| own.0.eq_ignore_ascii_case(name));
        let shares = figure("share")?;
        let (content, at, values, scores) = match (place("feature"), place("word")) {
            (Some(at), _) if figure("mean").is_some() => {
                (Content::Markers, at, figure("mean")?, figure("auc"))
            }
            (_, Some(at)) => (Content::Words, at, figure("log_fold_change")?, Some(figure("score")?)),
            _ => figure("rows").and(Some((Content::Shares, text.len().checked_sub(1)?, shares, None)))?,
        };
        // R and pandas may have put row numbers in front.
        let (&(heading, groups), features) = (text.get(at.checked_sub(1).unwrap_or(1))?, text[at].1);
        let line = |row: usize| SummaryLine {
            group: &groups[row],
            feature: &features[row],
            value: values[row],
            share: shares[row],
            score: scores.map_or(f32::NAN, |scores| scores[row]),
        };
        Some(Self { heading, content, lines: (0..groups.len()).map(line).collect() })
    }

    pub fn of_markers(heading: &'a str, lines: Vec<SummaryLine<'a>>) -> Self {
        Self { heading, content: Content::Markers, lines }
    }

    /// As suits the table, until it is told otherwise.
    pub fn plot(&self) -> SummaryPlot<'_> {
        let plot = SummaryPlot::new(self.heading, &self.lines);
        match self.content {
            Content::Markers => {
                plot.kind(if self.is_dense() { SummaryKind::Heatmap } else { SummaryKind::Dots })
            }
            Content::Words => {
                SummaryPlot { has_only_best: true, ..plot }.scaled(false).labels("log fold change", "share")
            }
            Content::Shares => {
                plot.kind(SummaryKind::Heatmap).scaled(false).labels("share of sample", "share")
            }
        }
    }

    /// The share above zero says much of a gene, but little of a marker that every event has some of.
    fn is_dense(&self) -> bool {
        let own = self.lines.iter().filter(|line| line.group == self.lines[0].group);
        let features = HashSet::<&str>::from_iter(self.lines.iter().map(|line| line.feature)).len();
        let mostly_present = self.lines.iter().filter(|line| line.share > 0.5).count();
        features <= PANEL && own.count() == features && 3 * mostly_present > self.lines.len()
    }
}
