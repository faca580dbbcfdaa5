//! Chooses the features that a page holds: all, if they fit. Otherwise, as far as they fit, those that were asked for,
//! each class's markers, the variable genes, and then the rest by falling variance.

use std::io;

use nearfold_cells::markers::{Groups, MarkerOptions, Markers, SLAB_ENTRIES, Scale};
use nearfold_core::{Log, RowsView, SparseMatrix, SparseView, Stage};

use super::matrix::Features;
use crate::column::Classes;

/// A panel of markers is held whole, whatever its size: any of them may be the one that matters.
const WHOLE_PANEL: usize = 64;

/// Markers and variances are found among about so many rows, with as many from each class.
const SAMPLED_ROWS: usize = 10_000;
const MARKERS_OF_A_CLASS: usize = 25;
/// With more, ranking every feature in each takes too much memory.
const MOST_CLASSES: usize = 300;

/// In rising order. They take at most `bytes` of the page, unless they were `asked` for.
pub(crate) fn choose(
    features: &Features<'_>,
    asked: &[usize],
    groupings: &[&Classes],
    bytes: u64,
) -> io::Result<Vec<usize>> {
    let columns = features.matrix.columns();
    let mut is_held = vec![false; columns];
    asked.iter().for_each(|&feature| is_held[feature] = true);
    let is_offered = |feature: &usize| bytes > 0 && features.is_offered(*feature);
    let offered = Vec::from_iter((0..columns).filter(is_offered));
    if offered.len() <= WHOLE_PANEL {
        offered.iter().for_each(|&feature| is_held[feature] = true);
        return Ok((0..columns).filter(|&feature| is_held[feature]).collect());
    }

    let groupings =
        Vec::from_iter(groupings.iter().filter(|classes| (2..=MOST_CLASSES).contains(&classes.names.len())));
    let statistics = FeatureStatistics::of(
        features,
        &sampled(features.picture_rows(), groupings.first().map(|first| **first)),
    )?;
    let size = |feature: usize| stored_bytes(statistics.entries[feature], features.picture_rows());
    let mut order = offered;
    if order.iter().map(|&feature| size(feature)).sum::<u64>() > bytes {
        let variances = statistics.variances();
        let is_variable = |feature: usize| features.variable.get(feature) == Some(&true);
        order.sort_by(|&a, &b| {
            is_variable(b).cmp(&is_variable(a)).then(variances[b].total_cmp(&variances[a]))
        });
        let mut markers = Vec::new();
        for classes in groupings {
            markers.extend(statistics.markers(classes)?);
        }
        markers.sort_by_key(|&(rank, _)| rank);
        order.splice(..0, markers.into_iter().map(|(_, feature)| feature).filter(is_offered));
    }
    let mut room = bytes.saturating_sub(asked.iter().map(|&feature| size(feature)).sum());
    for feature in order {
        if !is_held[feature] && size(feature) <= room {
            (is_held[feature], room) = (true, room - size(feature));
        }
    }
    Ok((0..columns).filter(|&feature| is_held[feature]).collect())
}

/// The most that a feature takes as a step and a gap for each of its `entries`.
pub(crate) fn sparse_bytes(entries: usize, rows: usize) -> usize {
    2 * entries + rows / usize::from(u8::MAX)
}

/// In Base64, were it not compressed.
fn stored_bytes((entries, has_negatives): (usize, bool), rows: usize) -> u64 {
    let bytes = if has_negatives { rows } else { rows.min(sparse_bytes(entries, rows)) };
    bytes as u64 * 4 / 3
}

/// For each row, whether it is among those spread evenly over its class.
fn sampled(rows: usize, classes: Option<&Classes>) -> Vec<bool> {
    let class_of = |row: usize| classes.map_or(0, |classes| classes.of_row[row] as usize);
    let sizes = classes.map_or_else(|| vec![rows], Classes::sizes);
    let mut seen = vec![0_usize; sizes.len()];
    let is_sampled = |class: usize| {
        seen[class] += 1;
        seen[class].is_multiple_of(sizes[class].div_ceil(SAMPLED_ROWS / sizes.len()))
    };
    (0..rows).map(class_of).map(is_sampled).collect()
}

/// What one pass over the matrix shows.
struct FeatureStatistics {
    /// For each feature, how many of its values are not 0, and whether any is below.
    entries: Vec<(usize, bool)>,
    /// The sampled rows, transformed, and their places in the picture.
    sample: SparseMatrix,
    places: Vec<u32>,
}

impl FeatureStatistics {
    fn of(features: &Features<'_>, is_sampled: &[bool]) -> io::Result<Self> {
        let columns = features.matrix.columns();
        let empty = || Self {
            entries: vec![(0, false); columns],
            sample: SparseMatrix::empty(columns),
            places: Vec::new(),
        };
        let of_block = |block: SparseView<'_>, rows: &mut dyn Iterator<Item = (usize, u32)>| {
            let mut part = empty();
            for (row, place) in rows {
                for (feature, value) in block.entries_of(row) {
                    let (count, has_negatives) = &mut part.entries[feature as usize];
                    (*count, *has_negatives) = (*count + 1, *has_negatives | (value < 0.0));
                }
                if is_sampled[place as usize] {
                    let (transform, present) = (
                        features.transform_of(block, row),
                        block.entries_of(row).filter(|entry| entry.1.is_finite()),
                    );
                    part.sample
                        .push_row(present.map(|(feature, value)| (feature, transform(feature, value))));
                    part.places.push(place);
                }
            }
            part
        };
        let (mut whole, mut samples) = (empty(), Vec::new());
        features.pass(of_block, |parts| {
            for Self { entries, sample, places } in parts {
                for (all, some) in whole.entries.iter_mut().zip(entries) {
                    *all = (all.0 + some.0, all.1 | some.1);
                }
                samples.push(sample);
                whole.places.extend(places);
            }
        })?;
        Ok(Self { sample: SparseMatrix::stacked(samples, columns), ..whole })
    }

    fn variances(&self) -> Vec<f64> {
        let (sample, mut sums) = (self.sample.view(), vec![[0.0; 2]; self.entries.len()]);
        for (&feature, value) in sample.indices().iter().zip(sample.values().iter().copied().map(f64::from)) {
            let [sum, squares] = &mut sums[feature as usize];
            (*sum, *squares) = (*sum + value, *squares + value * value);
        }
        let rows = sample.rows() as f64;
        sums.into_iter().map(|[sum, squares]| squares / rows - (sum / rows).powi(2)).collect()
    }

    /// Each class's best features, with their ranks.
    fn markers(&self, classes: &Classes) -> io::Result<Vec<(usize, usize)>> {
        let label = |&place: &u32| classes.names[classes.of_row[place as usize] as usize].clone();
        let groups = Groups::of_labels(&Vec::from_iter(self.places.iter().map(label)));
        if groups.count() < 2 {
            return Ok(Vec::new());
        }
        let scales = vec![Scale::Linear; self.entries.len()];
        let options = MarkerOptions { target_sum: None, scales: &scales, slab_entries: SLAB_ENTRIES };
        let (log, sample) = (Log::new(None), RowsView::Sparse(self.sample.view()));
        let markers = Markers::find(&sample, &groups, options, log.context(Stage::default()))
            .map_err(io::Error::other)?;
        let best =
            |group| markers.ranked(group).into_iter().take(MARKERS_OF_A_CLASS).map(|best| best.0).enumerate();
        Ok((0..groups.count()).flat_map(best).collect())
    }
}
