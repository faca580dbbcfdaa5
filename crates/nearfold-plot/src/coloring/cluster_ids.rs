//! Tells the whole numbers that name clusters from those that count or measure, and finds the noise among them.
//!
//! They are ids if the column's name says so. Under any name, they are ids if they run from 0 or 1 with few gaps, and
//! neighbours on the map mostly have the very same one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};

use nearfold_annotations::{names_clusters, names_labels};

use crate::column::{Classes, number};
use crate::picture::Picture;
use crate::view;

const NOISE: f64 = -1.0;

/// Of the numbers up to the highest id, this share must occur.
const USED_IDS: f64 = 0.75;

/// Neighbours are found among about this many rows, and more if there are many ids.
const SAMPLED_ROWS: usize = 20_000;
const SAMPLED_ROWS_OF_AN_ID: usize = 30;

/// Of the neighbours that would not share an id by chance, this share must.
const AGREEMENT: f64 = 0.4;

/// A place along an axis has this many bits in its key.
const BITS: usize = 20;

/// What a class stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Class,
    /// The rows that a clustering left out.
    Noise,
    Missing,
}

/// Each class's number, or NaN for a missing one, if all are whole.
pub(super) fn whole_numbers(classes: &Classes) -> Option<Vec<f64>> {
    let whole = |name: &String| number(name).filter(|value| value.is_nan() || value.fract() == 0.0);
    let ids: Vec<f64> = classes.names.iter().map(whole).collect::<Option<_>>()?;
    ids.iter().any(|id| !id.is_nan()).then_some(ids)
}

/// For each class of the column with this `name`.
pub(crate) fn roles(name: &str, classes: &Classes) -> Vec<Role> {
    let Some(ids) = whole_numbers(classes) else {
        return classes
            .names
            .iter()
            .map(|name| if name.is_empty() { Role::Missing } else { Role::Class })
            .collect();
    };
    let (least, most) = view::bounds(ids.iter().copied());
    // −1 and 1, with or without 0, are more often two sides.
    let has_noise = least == NOISE
        && if most > 1.0 {
            names_clusters(name)
                || names_labels(name)
                || is_run(ids.iter().filter(|&&id| id >= 0.0).count(), most)
        } else {
            names_clusters(name) && (most < 1.0 || ids.contains(&0.0))
        };
    let role = |&id: &f64| match id {
        NOISE if has_noise => Role::Noise,
        _ if id.is_nan() => Role::Missing,
        _ => Role::Class,
    };
    ids.iter().map(role).collect()
}

fn is_run(distinct: usize, most: f64) -> bool {
    distinct as f64 >= USED_IDS * most
}

/// Whether the `values`, of which NaN is missing, are the ids of clusters.
pub(super) fn are_ids(picture: &Picture<'_>, name: &str, values: impl Iterator<Item = f64> + Clone) -> bool {
    if !values.clone().all(|value| value.is_nan() || value.fract() == 0.0) {
        return false;
    }
    if names_clusters(name) {
        return true;
    }
    let (rows, (least, most)) = (values.clone().count(), view::bounds(values.clone()));
    if !(NOISE..=1.0).contains(&least) || !(0.0..rows as f64 / 2.0).contains(&most) {
        return false;
    }
    let mut is_used = vec![false; most as usize + 1];
    values.clone().filter(|&value| value >= 0.0).for_each(|id| is_used[id as usize] = true);
    let distinct = is_used.iter().filter(|&&is_used| is_used).count();
    is_run(distinct, most)
        && (names_labels(name)
            || rows == picture.rows() && form_patches(&along_curve(picture, values, distinct), distinct))
}

/// A hash of the row's place, so that a sample does not depend on the order of the rows.
pub(super) fn lot(picture: &Picture<'_>, row: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    picture.axes.iter().for_each(|&axis| hasher.write_u32(picture.coordinate(row, axis).to_bits()));
    hasher.finish()
}

/// A sample of the rows that have an id, each with its key on a Z-order curve through the map, in that order.
fn along_curve(picture: &Picture<'_>, values: impl Iterator<Item = f64>, distinct: usize) -> Vec<(u64, u32)> {
    let step = picture.rows().div_ceil(SAMPLED_ROWS.max(SAMPLED_ROWS_OF_AN_ID * distinct)) as u64;
    let mut sample = Vec::from_iter(
        values.enumerate().filter(|&(row, id)| id >= 0.0 && lot(picture, row).is_multiple_of(step)),
    );
    // Rows on one spot must not stay in the table's order, which may be that of the column.
    sample.sort_by_key(|&(row, _)| (row as u32).wrapping_mul(0x9e37_79b9));
    let mut keyed = Vec::from_iter(sample.iter().map(|&(_, id)| (0, id as u32)));
    for (place, &axis) in picture.axes.iter().enumerate() {
        let coordinates = sample.iter().map(|&(row, _)| f64::from(picture.coordinate(row, axis)));
        let (low, high) = view::bounds(coordinates.clone());
        for ((key, _), value) in keyed.iter_mut().zip(coordinates) {
            let cell = ((value - low) / (high - low) * ((1 << BITS) - 1) as f64) as u64;
            *key |= (0..BITS).map(|bit| (cell >> bit & 1) << (bit * picture.axes.len() + place)).sum::<u64>();
        }
    }
    keyed.sort_by_key(|&(key, _)| key);
    keyed
}

fn form_patches(curve: &[(u64, u32)], distinct: usize) -> bool {
    let mut sizes = HashMap::<u32, usize>::new();
    curve.iter().for_each(|&(_, id)| *sizes.entry(id).or_default() += 1);
    // The commonest is left out, since the zeros of a count have patches too.
    let commonest = sizes.iter().max_by_key(|&(id, size)| (size, id)).map(|(&id, _)| id);
    let (mut pairs, mut same, mut by_chance) = (0.0, 0.0, 0.0);
    for pair in curve.windows(2).filter(|pair| Some(pair[0].1) != commonest) {
        pairs += 1.0;
        same += f64::from(pair[0].1 == pair[1].1);
        by_chance += sizes[&pair[0].1] as f64 / curve.len() as f64;
    }
    same - by_chance > AGREEMENT * (pairs - by_chance) && !is_gradient(curve, distinct)
}

/// A smooth measurement that was rounded has patches too, but each touches only the next number's.
fn is_gradient(curve: &[(u64, u32)], distinct: usize) -> bool {
    let mut steps =
        Vec::from_iter(curve.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[0].1.abs_diff(pair[1].1))));
    steps.sort_by_key(|&(length, _)| length);
    // The longest steps jump between islands.
    let near = &steps[..steps.len() * 3 / 4];
    let [borders, to_next] =
        [1..=u32::MAX, 1..=1].map(|gaps| near.iter().filter(|step| gaps.contains(&step.1)).count());
    borders >= distinct && 10 * to_next >= 9 * borders
}
