//! Puts features in a page, as one byte for each value, or for each that is not 0.

use std::io;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::blocks::Blocks;
use super::steps::step;
use crate::coloring::{Coloring, Emphasis};
use crate::error::invalid;
use crate::features::{self, Entries, Features, sparse_bytes};
use crate::page_options::{HeldFeature, HeldFeatures};
use crate::palette::Palette;
use crate::picture::Picture;

/// What a page spends on features, unless it is told otherwise.
pub const USUAL_FEATURE_BYTES: u64 = 50 << 20;

/// Small features share a block, since each block has a cost of its own in the browser.
const BLOCK_BYTES: usize = 1 << 20;

impl Picture<'_> {
    /// Makes [`hold_features`](Self::hold_features) take these whatever their size.
    pub fn hold_too(mut self, features: Vec<usize>) -> Self {
        self.page.asked = features;
        self
    }

    /// Lets the page colour by features and rank them: by as many as fit in `bytes`, and by those that were added as
    /// columns. Call it after adding those.
    pub fn hold_features(mut self, features: &Features<'_>, bytes: u64) -> io::Result<Self> {
        self.check()?;
        if features.picture_rows() != self.rows() {
            let rows = features.picture_rows();
            return Err(invalid(format!(
                "the features have {rows} rows, but the layout has {}",
                self.rows()
            )));
        }
        let colors = self.columns.iter().filter_map(|column| Some(column.feature?.0));
        let asked = Vec::from_iter(colors.chain(self.page.asked.iter().copied()));
        let clusters = self.columns.iter().position(|column| column.name == "cluster");
        let mut grouped = Vec::from_iter(clusters.into_iter().chain(self.colors.first().copied()));
        grouped.dedup();
        let colorings = Vec::from_iter(grouped.into_iter().map(|at| Coloring::of(&self, at)));
        let groupings = colorings.iter().filter_map(|coloring| match coloring {
            Coloring::Classes { classes, .. } => Some(&**classes),
            _ => None,
        });
        let chosen = features::choose(features, &asked, &Vec::from_iter(groupings), bytes)?;
        if !chosen.is_empty() {
            let held = chosen.par_iter().zip(features.gather(&chosen)?);
            let all =
                held.map(|(&column, entries)| hold(features, column, &entries, &self.palette)).collect();
            self.page.features = Some(HeldFeatures {
                noun: features.noun.into(),
                total: features.offered().max(chosen.len()),
                all,
            });
        }
        Ok(self)
    }
}

fn hold(features: &Features<'_>, column: usize, entries: &Entries, palette: &Palette) -> HeldFeature {
    let (scale, origin, rows) = (
        features.scale(column, entries).suited_to(palette),
        features.origin_of(column),
        features.picture_rows(),
    );
    let steps = entries.iter().map(|&(row, value)| (row as usize, step(&scale, f64::from(value) + origin)));
    let lowest = step(&scale, origin);
    let (steps, gaps) = if lowest == 0 && sparse_bytes(entries.len(), rows) < rows {
        let (mut gaps, mut next) = (Vec::new(), 0);
        for &(row, _) in entries {
            let skipped = row as usize - std::mem::replace(&mut next, row as usize + 1);
            gaps.resize(gaps.len() + skipped / usize::from(u8::MAX), 0);
            gaps.push((skipped % usize::from(u8::MAX)) as u8 + 1);
        }
        (steps.map(|(_, step)| step).collect(), Some(gaps))
    } else {
        let mut all = vec![lowest; rows];
        steps.for_each(|(row, step)| all[row] = step);
        (all, None)
    };
    let values = entries.iter().map(|entry| f64::from(entry.1) + origin);
    let zero = Emphasis::of(values, rows - entries.len(), &scale, true, palette).zero;
    let alias = features.aliases.get(column).cloned().unwrap_or_default();
    HeldFeature {
        column,
        name: features.names[column].clone(),
        alias,
        unit: features.unit(column),
        scale,
        zero,
        steps,
        gaps,
    }
}

pub(super) fn describe(held: &HeldFeatures, blocks: &mut Blocks<'_>) -> io::Result<Value> {
    let (mut groups, mut rest) = (Vec::new(), &held.all[..]);
    while !rest.is_empty() {
        let ends = rest
            .iter()
            .scan(0, |bytes, feature| Some(std::mem::replace(bytes, *bytes + feature.steps.len())));
        let group =
            rest.split_off(..ends.take_while(|&start| start < BLOCK_BYTES).count()).unwrap_or_default();
        let described = |HeldFeature { name, alias, unit, scale, zero, steps, gaps, .. }: &HeldFeature| {
            json!({
                "name": name,
                "alias": alias,
                "unit": unit,
                "low": scale.low,
                "high": scale.high,
                "isCut": scale.is_cut,
                "zero": zero,
                "steps": steps.len(),
                "gaps": gaps.as_ref().map(Vec::len),
            })
        };
        groups.push(json!({
            "steps": blocks.add(Vec::from_iter(group.iter().map(|feature| &feature.steps[..])).concat())?,
            "gaps": blocks.add(Vec::from_iter(group.iter().filter_map(|feature| feature.gaps.as_deref())).concat())?,
            "features": Vec::from_iter(group.iter().map(described)),
        }));
    }
    Ok(json!({ "noun": held.noun, "total": held.total, "groups": groups }))
}
