//! Whether values are raw or transformed: cytometry's default arcsinh goes by it, and new rows must match their model.

use nearfold_cells::blocks::BLOCK_ROWS;
use nearfold_io::{
    Assay, Dataset, FeatureRecord, ScaleRecord, SparseRows, TRANSFORMED_RANGE, is_bookkeeping,
};

use crate::arguments::Cofactor;
use crate::console::Console;
use crate::data::{cofactors, cofactors_or};
use crate::failure::{FAILED, Failure, Result};
use crate::layouts::is_annotation;

const MASS_COFACTOR: f32 = 5.0;
const FLUORESCENCE_COFACTOR: f32 = 150.0;

/// A channel's spread about zero is judged from so many events, if one in so many of them is negative.
const SPREAD_EVENTS: usize = 10_000;
const NEGATIVE_ONE_IN: usize = 20;

/// The arcsinh gives noise two peaks if its deviation exceeds the cofactor, and a plain valley from this multiple on.
const SPLITTING_DEVIATION: f32 = 2.0;

pub const TRANSFORMED_SINCE: &str = "no arcsinh: the values have been transformed since the map was made";

/// Fewer raw events, as of an empty well, may lie within that by chance.
const LEAST_JUDGED_EVENTS: usize = 50;

// Models store these, and messages say them.
const COUNTS: &str = "raw counts";
pub const NORMALIZED: &str = "normalised genes";
const LINEAR: &str = "untransformed events";
const TRANSFORMED: &str = "transformed events";

/// Each column's cofactor, unless none has one. It says when the file's map or the default decides.
pub fn cofactors_or_default(
    data: &Dataset,
    given: &[Cofactor],
    console: &Console,
) -> Result<Option<Vec<f32>>> {
    let is_overruled = given.iter().any(|cofactor| cofactor.column.is_none());
    if !is_overruled && !data.is_events() && data.scale.is_raw() {
        let cause = "raw events are pooled with a file that does not say what its scale is";
        return Err(Failure::new(FAILED, cause).with_help(format!(
            "if both are raw, give --arcsinh {MASS_COFACTOR} for mass cytometry or {FLUORESCENCE_COFACTOR} for \
             fluorescence; 0 leaves all values as they are"
        )));
    }
    let Some((usual, assay)) = usual_cofactor(data).filter(|_| !is_overruled) else {
        return cofactors(data, given);
    };
    if let Some((record, scale)) = recorded(data) {
        if scale.cofactor == 0.0 && scale.cofactors.is_empty() {
            console.note("no arcsinh, as for the file's map; --arcsinh changes that");
        } else if is_transformed(data) {
            console.note(TRANSFORMED_SINCE);
        } else {
            let others = scale.cofactors.iter().map(|(name, cofactor)| format!(",{name}={cofactor}"));
            let all = String::from_iter([scale.cofactor.to_string()].into_iter().chain(others));
            console.note(format!(
                "arcsinh with the cofactor {all}, as for the file's map; --arcsinh changes it"
            ));
            let own = cofactors_or(data, given, f32::NAN)?.into_iter();
            let both = own.zip(recorded_cofactors(scale, data, &embedded(record, data)));
            return Ok(Some(both.map(|(own, recorded)| if own.is_nan() { recorded } else { own }).collect()));
        }
        return cofactors(data, given);
    }
    check_samples_agree(data)?;
    if is_transformed(data) {
        console.note(format!(
            "no arcsinh by default: all values lie within ±{TRANSFORMED_RANGE}, as transformed ones do"
        ));
        return cofactors(data, given);
    }
    console.note(format!(
        "arcsinh with the cofactor {usual}, as for {assay}; --arcsinh changes it, and 0 turns it off"
    ));
    if data.assay == Assay::Fluorescence && !data.is_sparse() {
        warn_of_split_peaks(data, &cofactors_or(data, given, f32::NAN)?, usual, console);
    }
    cofactors_or(data, given, usual).map(Some)
}

/// Of the channels whose `given` cofactor is NaN, and which therefore have the `usual` one.
fn warn_of_split_peaks(data: &Dataset, given: &[f32], usual: f32, console: &Console) {
    let rows = (0..data.rows()).step_by(data.rows().div_ceil(SPREAD_EVENTS).max(1));
    let events = Vec::from_iter(rows.map(|row| data.dense_rows(row..row + 1)));
    let better = |(column, name): (usize, &String)| {
        let mut negative =
            Vec::from_iter(events.iter().map(|event| -event[column]).filter(|&size| size > 0.0));
        negative.sort_unstable_by(f32::total_cmp);
        // The median of a half-normal distribution is two thirds of its deviation.
        let deviation = 1.5 * negative.get(negative.len() / 2)?;
        let is_common = negative.len() * NEGATIVE_ONE_IN >= events.len().max(LEAST_JUDGED_EVENTS);
        (given[column].is_nan() && is_common && deviation > SPLITTING_DEVIATION * usual)
            .then(|| format!("{name}={}", (deviation / 50.0).round() * 100.0))
    };
    let better = Vec::from_iter(data.names().unwrap_or_default().iter().enumerate().filter_map(better));
    if !better.is_empty() {
        console.warn(&[format!(
            "negative values spread far beyond the cofactor {usual}, which splits the unstained events into two \
             peaks; try --arcsinh '{}'",
            better.join(",")
        )]);
    }
}

/// How the map in the events' own file was made.
fn recorded(data: &Dataset) -> Option<(&FeatureRecord, &ScaleRecord)> {
    let record = data.scale.record.as_ref()?;
    Some((record, record.scale.as_ref().filter(|scale| scale.target_sum.is_none())?))
}

/// For each column, whether the map with this `record` used it; or empty for all.
pub fn embedded(record: &FeatureRecord, data: &Dataset) -> Vec<bool> {
    let Some((used, names)) = record.columns.as_ref().zip(data.names()) else { return Vec::new() };
    let has_alias = |at: usize| data.aliases().get(at).is_some_and(|alias| used.contains(alias));
    (0..names.len()).map(|at| used.contains(&names[at]) || has_alias(at)).collect()
}

/// A marker that was not embedded gets the others' cofactor, but scatter, time and the results get none.
pub fn recorded_cofactors(record: &ScaleRecord, data: &Dataset, embedded: &[bool]) -> Vec<f32> {
    let of = |column: usize| {
        let names = [data.names().unwrap_or_default(), data.aliases()].map(|names| names.get(column));
        let is_marker = embedded.get(column) != Some(&false)
            || names[0].is_some_and(|name| !is_bookkeeping(name) && !is_annotation(name));
        let own = names.into_iter().find_map(|name| record.cofactors.get(name?).copied());
        own.unwrap_or(if is_marker { record.cofactor } else { 0.0 })
    };
    (0..data.columns()).map(of).collect()
}

/// What a model records of its data's scale, where the data shows it.
pub fn name(data: &Dataset) -> Option<&'static str> {
    match data.assay {
        Assay::Unknown => None,
        Assay::Genes if data.is_counts => Some(COUNTS),
        Assay::Genes if data.all_values(0..data.rows(), |value| value.fract() == 0.0) => Some(COUNTS),
        Assay::Genes => Some(NORMALIZED),
        _ => Some(if is_transformed(data) { TRANSFORMED } else { LINEAR }),
    }
}

/// Refuses new rows on another scale than the `fitted` one, which would all be misplaced.
pub fn check_new_rows(data: &Dataset, fitted: &str, has_arcsinh: bool) -> Result<()> {
    if !has_arcsinh {
        check_samples_agree(data)?;
    }
    let (found, help) = match (fitted, name(data).filter(|_| data.rows() > 0)) {
        (NORMALIZED, Some(COUNTS)) => {
            (COUNTS, "normalise them in the same way, or fit the model to raw counts")
        }
        (COUNTS, Some(NORMALIZED)) if !has_arcsinh => {
            (NORMALIZED, "give their raw counts, as with --layer counts")
        }
        (LINEAR, Some(TRANSFORMED)) if !has_arcsinh => {
            (TRANSFORMED, "give the raw file; or, if this is it, the fit's --arcsinh, which may be 0")
        }
        (TRANSFORMED, Some(LINEAR)) if !has_arcsinh => {
            (LINEAR, "transform them in the same way, as with --arcsinh 5; or, if they are, pass --arcsinh 0")
        }
        _ => return Ok(()),
    };
    Err(Failure::new(FAILED, format!("the model was fitted to {fitted}, but the new rows look like {found}"))
        .with_help(help))
}

/// Whether these are events that some program has put on a logarithmic scale already.
fn is_transformed(data: &Dataset) -> bool {
    match recorded(data).filter(|(_, scale)| scale.cofactor > 0.0 || !scale.cofactors.is_empty()) {
        // The file may have only the dim events of a raw one.
        Some((_, scale)) => scale.is_wide && !data.scale.has_wide_marker && !data.scale.is_raw(),
        None => data.is_events() && !data.scale.is_raw(),
    }
}

/// Whether any value in the columns that are `used` lies beyond the range of transformed ones.
pub fn is_wide(data: &Dataset, is_used: impl Fn(usize) -> bool) -> Result<bool> {
    let has_wide = |SparseRows { offsets, indices, values }: SparseRows<'_>| {
        let entries = offsets[0] as usize..offsets[offsets.len() - 1] as usize;
        entries.into_iter().any(|at| values[at].abs() > TRANSFORMED_RANGE && is_used(indices[at] as usize))
    };
    for first in (0..data.rows()).step_by(BLOCK_ROWS) {
        if data.with_sparse_rows(first..data.rows().min(first + BLOCK_ROWS), has_wide)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Refuses a pool of raw and transformed events, whose map would show only that.
fn check_samples_agree(data: &Dataset) -> Result<()> {
    let first = |is_raw| {
        let mut judged = data.scale.samples.iter().filter(|(_, sample)| sample.events >= LEAST_JUDGED_EVENTS);
        judged.find(|(_, sample)| sample.is_raw == is_raw).map(|(name, _)| name)
    };
    let Some((raw, done)) = first(true).zip(first(false)).filter(|_| recorded(data).is_none()) else {
        return Ok(());
    };
    let cause = format!(
        "the values of {done:?} lie within ±{TRANSFORMED_RANGE}, as transformed ones do, but not those of {raw:?}"
    );
    Err(Failure::new(FAILED, cause)
        .with_help("pool files of one scale; or, if they are, give --arcsinh, which may be 0"))
}

fn usual_cofactor(data: &Dataset) -> Option<(f32, &'static str)> {
    match data.assay {
        Assay::MassCytometry => Some((MASS_COFACTOR, "mass cytometry")),
        Assay::Fluorescence => Some((FLUORESCENCE_COFACTOR, "fluorescence")),
        Assay::Genes | Assay::Unknown => None,
    }
}
