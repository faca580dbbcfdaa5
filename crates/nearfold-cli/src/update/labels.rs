//! The classes that a grown model keeps for its new rows.

use nearfold::{Labels, Model, Placement, Update};
use nearfold_io::{Dataset, TextColumn};

use crate::console::Console;
use crate::failure::Result;
use crate::layouts::CLUSTER;
use crate::predictions;

pub fn has_clusters(model: &Model) -> bool {
    model.labels().iter().any(|labels| labels.name() == CLUSTER)
}

/// The grown model, with the new rows' `--labels` and their columns that are named as its labels are. Unless those are
/// the clusters, each row gets that of its old neighbours, as they were `placed`. Labels that are new to the model
/// start with those of the `old` rows.
pub fn keep(
    update: Update,
    old: Option<&Dataset>,
    new: &Dataset,
    placed: Option<&Placement>,
    console: &Console,
) -> Result<Model> {
    let first_new = update.model().layout().rows() - new.rows();
    let clusters = placed.and_then(|placed| clusters(placed, &update, first_new));
    let mut model = clusters.iter().try_fold(update.into_model(), Model::with_last_labels)?;
    // An input's own clusters are of another clustering.
    let kept = Vec::from_iter(model.labels().iter().map(|labels| labels.name().to_owned()));
    let namesakes = new.carried.iter().filter(|text| text.name != CLUSTER && kept.contains(&text.name));
    for column in namesakes.filter(|text| !new.excluded.contains(&text.name)).chain(&new.labels) {
        let earlier =
            old.and_then(|old| old.find_text(&column.name)).filter(|_| !kept.contains(&column.name));
        let cells = earlier.into_iter().chain([column]).flat_map(|text| text.cells.clone()).collect();
        model = predictions::keep_last(model, &TextColumn { name: column.name.clone(), cells }, console)?;
    }
    Ok(model)
}

/// A novel group is a cluster of its own, with the next number.
fn clusters(placed: &Placement, update: &Update, first_new: usize) -> Option<Labels> {
    let voted =
        placed.predictions().iter().map(|found| found.labels()).find(|labels| labels.name() == CLUSTER)?;
    let mut cells = predictions::as_text(voted, CLUSTER.into()).cells;
    let next = voted.classes().iter().filter_map(|class| class.parse::<u64>().ok()?.checked_add(1)).max();
    for (group, number) in update.novel_groups().iter().zip(next.unwrap_or(0)..) {
        group.iter().for_each(|&row| cells[row as usize - first_new] = number.to_string());
    }
    Some(Labels::new(CLUSTER, cells))
}
