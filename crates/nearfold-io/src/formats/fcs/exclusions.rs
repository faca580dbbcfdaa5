//! Applies `--exclude` to pooled samples, which may name a channel differently or lack it.

use std::path::PathBuf;

use super::keywords::is_header;
use super::panel::Panel;
use super::sets::{self, DataSet};
use crate::error::quoted;
use crate::provenance::channels::{self, ChannelId};
use crate::request::Request;
use crate::source::Source;

fn pooled_panels(request: &Request) -> &[Vec<ChannelId>] {
    // A pipe can be read only once, and a bad file is reported in its turn.
    let read = |path: &PathBuf| {
        let source = path.is_file().then(|| Source::open(path).ok())?.filter(|source| is_header(source))?;
        Some(panels(&sets::chosen(request, &source).ok()?.0))
    };
    request.pool.panels.get_or_init(|| request.pool.files.iter().filter_map(read).flatten().collect())
}

pub(super) fn panels(sets: &[DataSet]) -> Vec<Vec<ChannelId>> {
    sets.iter().map(|set| Panel::of(&set.events, &set.source).channel_ids).collect()
}

/// Translates `--exclude` into the names of this sample's channels, `own`. `beside` has the panels of the same file.
/// A name that no sample has is kept, so that the caller reports it.
pub(super) fn local_exclusions(
    request: &Request,
    own: &[ChannelId],
    beside: &[Vec<ChannelId>],
    warnings: &mut Vec<String>,
) -> Vec<String> {
    let (exclude, mut names) = (&request.options.exclude, Vec::new());
    for name in exclude {
        let place_in = |panel: &[ChannelId]| panel.iter().position(|id| is_called(id, name));
        let elsewhere = || {
            let mut panels = beside.iter().chain(pooled_panels(request));
            panels.find_map(|panel| Some((panel, place_in(panel)?)))
        };
        let Some((panel, place)) = place_in(own).is_none().then(elsewhere).flatten() else {
            names.push(name.clone());
            continue;
        };
        let Some(ours) = channels::matches(panel, own)[place].map(|at| &own[at]) else { continue };
        if ours.contradicts(&panel[place]) && !exclude.iter().any(|name| is_called(ours, name)) {
            let (source, marker, name) = (&ours.source, quoted(&ours.marker), quoted(name));
            warnings
                .push(format!("{source}: {marker} is left out, since it is on the same detector as {name}"));
        }
        names.push(ours.column.clone());
    }
    names
}

fn is_called(id: &ChannelId, name: &str) -> bool {
    [&id.column, &id.detector, &id.marker].iter().any(|own| own.eq_ignore_ascii_case(name.trim()))
}
