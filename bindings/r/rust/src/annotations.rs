//! Finds the id and label columns of a data frame, which are left out.

use nearfold::{Error, Result};

use crate::arguments::Arguments;
use crate::values::{Output, Value};

/// The numbers, from 1, of the columns that hold ids, labels, dates or an earlier map.
pub fn find(given: Arguments<'_>) -> Result<Output> {
    let (names, rows): (&[String], usize) = (given.require("names")?, given.require("rows")?);
    let Value::Reals(values) = given.value("values") else { unreachable!("the package passes doubles") };
    // Rayon's global pool would not survive a fork.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let found = pool.map_err(|cause| Error::Backend(cause.to_string()))?.install(|| {
        nearfold_annotations::find_annotations(names, rows, |row, column| values[column * rows + row])
    });
    Ok(Output::Reals(found.iter().zip(1u32..).filter(|each| *each.0).map(|each| each.1.into()).collect()))
}
