//! Whether values are raw or transformed: cytometry's default arcsinh goes by it, and new rows must match their model.

use std::ops::Range;

use nearfold_cells::blocks::BLOCK_ROWS;
use nearfold_io::{Assay, Dataset, SAMPLE_COLUMN, SparseRows};

use crate::arguments::Cofactor;
use crate::console::Console;
use crate::data::{cofactors, cofactors_or};
use crate::failure::{FAILED, Failure, Result};

const MASS_COFACTOR: f32 = 5.0;
const FLUORESCENCE_COFACTOR: f32 = 150.0;
/// An arcsinh, logicle or logarithm stays within this, and no instrument's own scale does.
const TRANSFORMED_RANGE: f32 = 20.0;

/// Fewer raw events, as of an empty well, may lie within that by chance.
const LEAST_JUDGED_EVENTS: usize = 50;

// Models store these, and messages say them.
const COUNTS: &str = "raw counts";
pub const NORMALIZED: &str = "normalised genes";
const LINEAR: &str = "untransformed events";
const TRANSFORMED: &str = "transformed events";

/// Each column's cofactor, unless none has one. It says when the default decides.
pub fn cofactors_or_default(
    data: &Dataset,
    given: &[Cofactor],
    console: &Console,
) -> Result<Option<Vec<f32>>> {
    let is_overruled = given.iter().any(|cofactor| cofactor.column.is_none());
    let Some((usual, assay)) = usual_cofactor(data).filter(|_| !is_overruled) else {
        return cofactors(data, given);
    };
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
    cofactors_or(data, given, usual).map(Some)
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
    usual_cofactor(data).is_some() && is_in_range(data, 0..data.rows())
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

fn is_in_range(data: &Dataset, rows: Range<usize>) -> bool {
    data.all_values(rows, |value| value.abs() <= TRANSFORMED_RANGE)
}

/// Refuses a pool of raw and transformed events, whose map would show only that.
fn check_samples_agree(data: &Dataset) -> Result<()> {
    let samples =
        data.find_text(SAMPLE_COLUMN).filter(|_| usual_cofactor(data).is_some() && !data.is_sparse());
    let Some(samples) = samples else { return Ok(()) };
    let (mut end, mut firsts) = (0, [None, None]);
    for events in samples.cells.chunk_by(|a, b| a == b) {
        end += events.len();
        if events.len() >= LEAST_JUDGED_EVENTS {
            firsts[usize::from(is_in_range(data, end - events.len()..end))].get_or_insert(&events[0]);
        }
    }
    let [Some(raw), Some(done)] = firsts else { return Ok(()) };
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
