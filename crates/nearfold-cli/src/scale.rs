//! Whether values are raw or transformed: cytometry's default arcsinh goes by it, and new rows must match their model.

use nearfold_io::{Assay, Dataset};

use crate::arguments::Cofactor;
use crate::console::Console;
use crate::data::{cofactors, cofactors_or};
use crate::failure::{FAILED, Failure, Result};

const MASS_COFACTOR: f32 = 5.0;
const FLUORESCENCE_COFACTOR: f32 = 150.0;
/// An arcsinh, logicle or logarithm stays within this, and no instrument's own scale does.
const TRANSFORMED_RANGE: f32 = 20.0;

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
        Assay::Genes => data.values().iter().any(|value| value.fract() != 0.0).then_some(NORMALIZED),
        _ => Some(if is_transformed(data) { TRANSFORMED } else { LINEAR }),
    }
}

/// Refuses new rows on another scale than the `fitted` one, which would all be misplaced.
pub fn check_new_rows(data: &Dataset, fitted: &str, has_arcsinh: bool) -> Result<()> {
    let (found, help) = match (fitted, name(data)) {
        (NORMALIZED, Some(COUNTS)) => {
            (COUNTS, "normalise them in the same way, or fit the model to raw counts")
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
    usual_cofactor(data).is_some() && data.values().iter().all(|value| value.abs() <= TRANSFORMED_RANGE)
}

fn usual_cofactor(data: &Dataset) -> Option<(f32, &'static str)> {
    match data.assay {
        Assay::MassCytometry => Some((MASS_COFACTOR, "mass cytometry")),
        Assay::Fluorescence => Some((FLUORESCENCE_COFACTOR, "fluorescence")),
        Assay::Genes | Assay::Unknown => None,
    }
}
