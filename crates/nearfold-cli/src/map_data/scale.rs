//! The scale on which features colour a map.

use nearfold_core::options::ReducePlan;
use nearfold_io::{Assay, Counts, Dataset, ScaleRecord, counted};
use nearfold_plot::Transform;

use super::flags::DataFlags;
use crate::console::Console;
use crate::data::cofactors_or;
use crate::failure::Result;
use crate::scale;

/// By the flags, or else as the map's `record` says, or else as a map would do by default. Only the columns that are
/// `embedded` were the map's, or all if that is empty.
pub fn transform(
    data: &Dataset,
    (record, embedded): (Option<&ScaleRecord>, &[bool]),
    flags: DataFlags<'_>,
    console: &Console,
) -> Result<Transform> {
    let (given, target_sum) = (&flags.input.arcsinh, record.and_then(|record| record.target_sum));
    // A table's counts are taken for such only by request, which the record repeats.
    let are_whole =
        || data.assay == Assay::Unknown && data.all_values(0..data.rows(), |value| value.fract() == 0.0);
    let is_counts = data.is_counts || (target_sum.is_some() && are_whole());
    if is_counts && given.is_empty() && flags.counts != Counts::Never {
        let target_sum = target_sum.unwrap_or(ReducePlan::USUAL_TARGET_SUM);
        let genes = counted(
            if embedded.is_empty() { data.columns() } else { embedded.iter().filter(|&&is| is).count() },
            "gene",
        );
        console.note(format!(
            "counts: each cell is normalised to {target_sum} over {genes}, and log1p is taken"
        ));
        return Ok(Transform::Counts(target_sum));
    }
    let Some(record) = record.filter(|_| given.iter().all(|cofactor| cofactor.column.is_some())) else {
        return Ok(
            scale::cofactors_or_default(data, given, console)?.map_or(Transform::None, Transform::Arcsinh)
        );
    };
    let mut recorded = scale::recorded_cofactors(record, data, embedded);
    let is_used = |column: usize| embedded.get(column) != Some(&false) && recorded[column] > 0.0;
    if record.is_wide && !scale::is_wide(data, is_used)? {
        console.note(scale::TRANSFORMED_SINCE);
        recorded.fill(0.0);
    }
    let own = cofactors_or(data, given, f32::NAN)?.into_iter().zip(recorded);
    Ok(Transform::Arcsinh(own.map(|(own, recorded)| if own.is_nan() { recorded } else { own }).collect()))
}
