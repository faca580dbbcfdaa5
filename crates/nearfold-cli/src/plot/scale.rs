//! The scale on which features colour a map.

use nearfold_core::options::ReducePlan;
use nearfold_io::{Assay, Counts, Dataset, FeatureRecord};
use nearfold_plot::Transform;

use crate::arguments::PlotArgs;
use crate::data::cofactors_or;
use crate::failure::Result;
use crate::job::Job;
use crate::scale;

/// By the flags, or else as the map's `record` says, or else as a map would do by default.
pub(super) fn transform(
    data: &Dataset,
    record: Option<&FeatureRecord>,
    arguments: &PlotArgs,
    job: &Job<'_>,
) -> Result<Transform> {
    let (given, names) = (&arguments.input.arcsinh, data.names().unwrap_or_default());
    let recorded = record.filter(|record| {
        record.scale.is_some() || record.target_sum.is_some() || !record.cofactors.is_empty()
    });
    let is_counts = data.is_counts
        || (data.assay == Assay::Unknown && recorded.is_some_and(|record| record.target_sum.is_some()));
    if is_counts && given.is_empty() && arguments.counts.reading() != Counts::Never {
        let target_sum =
            recorded.and_then(|record| record.target_sum).unwrap_or(ReducePlan::USUAL_TARGET_SUM);
        job.console.note(format!("counts: each cell is normalised to {target_sum}, and log1p is taken"));
        return Ok(Transform::Counts(target_sum));
    }
    let cofactors = match recorded.filter(|_| given.iter().all(|cofactor| cofactor.column.is_some())) {
        Some(record) => {
            let of = |name: Option<&String>| record.cofactors.get(name?).copied();
            let own = cofactors_or(data, given, f32::NAN)?.into_iter().enumerate();
            let or_recorded = |(at, own): (usize, f32)| match own.is_nan() {
                true => of(names.get(at)).or(of(data.aliases().get(at))).unwrap_or(0.0),
                false => own,
            };
            Some(own.map(or_recorded).collect())
        }
        None => scale::cofactors_or_default(data, given, job.console)?,
    };
    Ok(cofactors.map_or(Transform::None, Transform::Arcsinh))
}
