//! Matches the channels of one file with those of another, or of a model: by marker, and else by detector.

use std::collections::{HashMap, VecDeque};

use super::channel_names::{Measure, Pulse, normalized, without_metal};

/// What identifies a channel across files.
#[derive(Clone, Debug)]
pub(crate) struct ChannelId {
    pub(crate) column: String,
    /// `$PnN`.
    pub(crate) detector: String,
    /// `$PnS`, or nothing if that names no marker.
    pub(crate) marker: String,
    /// What messages call the file or the model that says so.
    pub(crate) source: String,
}

impl ChannelId {
    /// The same for every spelling of the marker, and on every metal.
    fn antigen(&self) -> Option<String> {
        (!self.marker.is_empty()).then(|| normalized(&without_metal(&self.marker, &self.detector)))
    }

    /// Whether both name a marker, and not the same one.
    pub(crate) fn contradicts(&self, other: &Self) -> bool {
        self.antigen().zip(other.antigen()).is_some_and(|(ours, theirs)| ours != theirs)
    }
}

/// For each of `known`, its index in `found`. A pair that is matched by detector may differ in its markers.
pub(crate) fn matches(known: &[ChannelId], found: &[ChannelId]) -> Vec<Option<usize>> {
    fn measure(id: &ChannelId) -> Measure {
        Pulse::of(&id.detector).measure
    }
    let detector: Key = |id| Some(id.detector.clone());
    let keys: [Key; 5] = [
        |id| Some(format!("{:?} {}", id.antigen(), id.detector)),
        |id| Some(format!("{} {:?}", id.antigen()?, measure(id))),
        |id| id.antigen().filter(|_| measure(id) != Measure::Width),
        detector,
        |id| Some(id.column.clone()),
    ];
    let places = matches_by(&keys, known, found);
    if !places.contains(&None) {
        return places;
    }
    // If the markers differ but every detector is there, match by detector, so that the error can name the pair.
    Some(matches_by(&[detector], known, found)).filter(|places| !places.contains(&None)).unwrap_or(places)
}

type Key = fn(&ChannelId) -> Option<String>;

/// Each key pairs, in order, the channels that the earlier keys left over.
fn matches_by(keys: &[Key], known: &[ChannelId], found: &[ChannelId]) -> Vec<Option<usize>> {
    let (mut places, mut is_free) = (vec![None; known.len()], vec![true; found.len()]);
    for key in keys {
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (at, key) in
            (0..found.len()).filter(|&at| is_free[at]).filter_map(|at| Some((at, key(&found[at])?)))
        {
            free.entry(key).or_default().push_back(at);
        }
        for (id, place) in known.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
            *place = key(id).and_then(|key| free.get_mut(&key)?.pop_front());
            place.iter().for_each(|&at| is_free[at] = false);
        }
    }
    places
}

/// Gives the columns of `found` the names of their [`matches`], which are returned.
pub(crate) fn rename(known: &[ChannelId], found: &mut [ChannelId]) -> Vec<Option<usize>> {
    let places = matches(known, found);
    let pairs = || known.iter().zip(&places).filter_map(|(id, place)| Some((&id.column, (*place)?)));
    let given: HashMap<_, _> = pairs().collect();
    // A channel that has lost its name to another must not be taken for it.
    for id in found.iter_mut().filter(|id| given.contains_key(&id.column)) {
        id.column = format!("{} (other)", id.column);
    }
    pairs().for_each(|(name, at)| found[at].column.clone_from(name));
    places
}
