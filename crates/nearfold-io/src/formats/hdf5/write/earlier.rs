//! Removes the slots of an earlier run, which would not fit the new result, and records those of this one.

use super::element::{Edits, Element};
use super::plan::Plan;
use crate::error::Parsed;
use crate::formats::hdf5::layout::{self, RECORD};
use crate::formats::hdf5::store::Store;
use crate::formats::hdf5::written::{DIGESTS, SlotGroup};
use crate::map_record::MapRecord;

/// Removes the groups that are `ours`, except the one that was embedded under `key` and those that led to it. `is_pca`
/// says that the result replaces the components, whoever wrote them.
pub(super) fn remove(plan: &mut Plan<'_>, ours: &mut Vec<SlotGroup>, key: &str, is_pca: bool) -> Parsed<()> {
    use SlotGroup::{Components, CorrectedColumns, CorrectedComponents, Graph, VariableGenes};
    let is_embedded = |group: SlotGroup| {
        group
            .paths()
            .iter()
            .any(|path| path == key || path.split_once('/').is_some_and(|(_, name)| name == key))
    };
    let mut kept = match [Graph, CorrectedComponents, CorrectedColumns, Components].map(is_embedded) {
        [true, ..] => return Ok(()),
        [_, true, ..] => vec![CorrectedComponents, Components, VariableGenes],
        [_, _, true, _] => vec![CorrectedColumns],
        [.., true] => vec![Components, VariableGenes],
        _ => Vec::new(),
    };
    // The user's components may be of our genes.
    if !is_pca && !ours.contains(&Components) && plan.has_any(Components) {
        kept.push(VariableGenes);
    }
    let stale = Vec::from_iter(ours.extract_if(.., |group| !kept.contains(group)));
    stale.into_iter().flat_map(SlotGroup::paths).try_for_each(|path| plan.remove(path))
}

/// The edits that say which groups of the finished `file` are `ours`, and how any `map` was made.
pub(super) fn record(file: &dyn Store, ours: &[SlotGroup], map: Option<&MapRecord>) -> Parsed<Edits> {
    let mut edits =
        Edits { removed: Vec::from_iter(file.is_group(DIGESTS).then(|| DIGESTS.into())), added: Vec::new() };
    let (parent, name) = DIGESTS.rsplit_once('/').unwrap_or_default();
    let is_there =
        |group: &SlotGroup| ours.contains(group) && group.paths().iter().any(|path| file.has(path));
    let ours = Vec::from_iter(SlotGroup::ALL.into_iter().filter(is_there));
    let mut entries = Vec::new();
    if !ours.is_empty() {
        let digest = |group: &SlotGroup| Ok((group.name(), Element::text(&group.digest(file, "")?)));
        entries.push((name, Element::dictionary(ours.iter().map(digest).collect::<Parsed<Vec<_>>>()?)));
    }
    if let Some(map) = map {
        edits.removed.extend(file.has(RECORD).then(|| RECORD.into()));
        entries.push((&RECORD[parent.len() + 1..], Element::text(&map.clone().after(layout::record(file)))));
    }
    if !entries.is_empty() && !file.is_array(parent) {
        edits.added.extend((!file.is_group("uns")).then(|| ("uns".into(), Element::dictionary([]))));
        edits.added.push((parent.into(), Element::dictionary(entries)));
    }
    Ok(edits)
}
