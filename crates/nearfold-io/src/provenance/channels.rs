//! Matches the channels of one file with those of another, or of a model: by marker, and else by detector.

use std::collections::{HashMap, VecDeque};

use super::channel_names::{Measure, Pulse, folded, without_metal};

/// What a column of events measures.
#[derive(Clone, Debug)]
pub(crate) struct Stain {
    pub(crate) column: String,
    /// `$PnN`.
    pub(crate) detector: String,
    /// `$PnS`, or nothing if that names no marker.
    pub(crate) marker: String,
    /// What messages call the file or the model that says so.
    pub(crate) source: String,
}

impl Stain {
    /// The same for every spelling of the marker, and on every metal.
    fn antigen(&self) -> Option<String> {
        (!self.marker.is_empty()).then(|| folded(&without_metal(&self.marker, &self.detector)))
    }

    /// Whether both name a marker, and not the same one.
    pub(crate) fn contradicts(&self, other: &Self) -> bool {
        self.antigen().zip(other.antigen()).is_some_and(|(ours, theirs)| ours != theirs)
    }
}

/// For each of `known`, its place in `found`. A pair that only shares its detector may contradict itself.
pub(crate) fn matches(known: &[Stain], found: &[Stain]) -> Vec<Option<usize>> {
    fn measure(stain: &Stain) -> Measure {
        Pulse::of(&stain.detector).measure
    }
    let detector: Key = |stain| Some(stain.detector.clone());
    let surest_first: [Key; 5] = [
        |stain| Some(format!("{:?} {}", stain.antigen(), stain.detector)),
        |stain| Some(format!("{} {:?}", stain.antigen()?, measure(stain))),
        |stain| stain.antigen().filter(|_| measure(stain) != Measure::Width),
        detector,
        |stain| Some(stain.column.clone()),
    ];
    let places = matches_by(&surest_first, known, found);
    if !places.contains(&None) {
        return places;
    }
    // Where the panels differ, the same detectors show how.
    Some(matches_by(&[detector], known, found)).filter(|places| !places.contains(&None)).unwrap_or(places)
}

type Key = fn(&Stain) -> Option<String>;

/// Each key pairs, in order, the stains that the earlier keys left over.
fn matches_by(keys: &[Key], known: &[Stain], found: &[Stain]) -> Vec<Option<usize>> {
    let (mut places, mut is_free) = (vec![None; known.len()], vec![true; found.len()]);
    for key in keys {
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (at, key) in
            (0..found.len()).filter(|&at| is_free[at]).filter_map(|at| Some((at, key(&found[at])?)))
        {
            free.entry(key).or_default().push_back(at);
        }
        for (stain, place) in known.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
            *place = key(stain).and_then(|key| free.get_mut(&key)?.pop_front());
            place.iter().for_each(|&at| is_free[at] = false);
        }
    }
    places
}

/// Gives the columns of `found` the names of their [`matches`], which are returned.
pub(crate) fn rename(known: &[Stain], found: &mut [Stain]) -> Vec<Option<usize>> {
    let places = matches(known, found);
    let pairs = || known.iter().zip(&places).filter_map(|(stain, place)| Some((&stain.column, (*place)?)));
    let given: HashMap<_, _> = pairs().collect();
    // A channel that has lost its name to another must not be taken for it.
    for stain in found.iter_mut().filter(|stain| given.contains_key(&stain.column)) {
        stain.column = format!("{} (other)", stain.column);
    }
    pairs().for_each(|(name, at)| found[at].column.clone_from(name));
    places
}
