//! The arcsinh that cytometry gets unless the user gives a cofactor.

use nearfold_io::{Assay, Dataset};

use crate::arguments::Cofactor;
use crate::console::Console;
use crate::data::{cofactors, cofactors_or};
use crate::failure::Result;

const MASS_COFACTOR: f32 = 5.0;
const FLUORESCENCE_COFACTOR: f32 = 150.0;
/// An arcsinh, logicle or logarithm stays within this, and no instrument's own scale does.
const TRANSFORMED_RANGE: f32 = 20.0;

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

/// Whether these are events that some program has put on a logarithmic scale already.
pub fn is_transformed(data: &Dataset) -> bool {
    usual_cofactor(data).is_some() && data.values().iter().all(|value| value.abs() <= TRANSFORMED_RANGE)
}

fn usual_cofactor(data: &Dataset) -> Option<(f32, &'static str)> {
    match data.assay {
        Assay::MassCytometry => Some((MASS_COFACTOR, "mass cytometry")),
        Assay::Fluorescence => Some((FLUORESCENCE_COFACTOR, "fluorescence")),
        Assay::Genes | Assay::Unknown => None,
    }
}
