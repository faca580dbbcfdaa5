//! The data sets of an FCS file, and which of them are read.
//!
//! A plate's wells follow one another, with or without `$NEXTDATA`. Beckman Coulter's LMD files hold the
//! same events twice: coarsely with the markers' names, and in full without them.

use std::collections::{HashMap, HashSet};

use super::events::Events;
use super::keywords::{HEADER_BYTES, Keywords, is_header};
use super::panel::marker;
use crate::error::{Parsed, Result, counted, quoted};
use crate::paths::{extension, uncompressed};
use crate::provenance::channel_names::Pulse;
use crate::request::Request;
use crate::source::Source;

/// The keywords by which `--key` can name a data set.
const NAMES: [&str; 4] = ["$WELLID", "$SMNO", "$SRC", "$FIL"];

pub(super) struct DataSet {
    pub(super) events: Events,
    /// The name of its events' sample.
    pub(super) sample: String,
    /// What messages call it.
    pub(super) source: String,
}

/// The data sets to read, of which there is at least one, and a note if the file has several.
pub(super) fn chosen(request: &Request, source: &Source) -> Result<(Vec<DataSet>, Option<String>)> {
    let mut sets = split(source);
    let total = sets.len();
    let help = format!("choose a data set with --key, by its number from 1 to {total}");
    let coarse = coarse_copies(request, &mut sets);
    let numbers: Vec<usize> = match request.options.key.as_deref() {
        None => (0..total).filter(|at| !coarse.contains(at) && !matches!(sets[*at], Ok(None))).collect(),
        Some(key) => {
            let has_name = |events: &Events| NAMES.iter().any(|name| events.keywords.get(name) == Some(key));
            let is_named =
                |at: &usize| !coarse.contains(at) && matches!(&sets[*at], Ok(Some(own)) if has_name(own));
            let numbers = match key.parse::<usize>() {
                Ok(number) if (1..=total).contains(&number) => vec![number - 1],
                _ => (0..total).filter(is_named).collect(),
            };
            if numbers.is_empty() {
                let cause =
                    format!("the file has {}, and none is {}", counted(total, "data set"), quoted(key));
                return Err(request.error(cause).with_help(help).usage());
            }
            numbers
        }
    };
    let note = (total > 1).then(|| match numbers[..] {
        [only] if coarse.is_empty() || request.options.key.is_some() => {
            format!("data set {} of {total}", only + 1)
        }
        [only] => format!("data set {} of {total}, since another holds the same events", only + 1),
        _ => format!("{} of its {total} data sets, as samples; --key chooses one", numbers.len()),
    });
    let mut chosen = Vec::new();
    for &at in &numbers {
        let (path, number) = (request.path.display(), at + 1);
        let events = match std::mem::replace(&mut sets[at], Ok(None)) {
            Ok(Some(events)) => events,
            Ok(None) => continue,
            Err(cause) if total == 1 => return Err(request.error(cause)),
            Err(cause) => return Err(request.error(cause).at(format!("data set {number}")).with_help(help)),
        };
        chosen.push(match numbers.len() {
            1 => {
                let sample = events.keywords.get(super::keywords::SAMPLE).unwrap_or(&request.sample).into();
                DataSet { events, sample, source: path.to_string() }
            }
            _ => DataSet {
                events,
                sample: format!("{}-{number}", request.sample),
                source: format!("data set {number} of {path}"),
            },
        });
    }
    if chosen.is_empty() {
        return Err(request.error("the file has no events"));
    }
    Ok((chosen, note))
}

/// Every data set in the file's order. `None` is one without events, such as an empty well.
fn split(source: &Source) -> Vec<Parsed<Option<Events>>> {
    let (mut sets, mut next) = (Vec::new(), Some(source.clone()));
    while let Some(rest) = next {
        let keywords = Keywords::parse(&rest);
        let (text_end, stated) = keywords.as_ref().map_or((HEADER_BYTES, 0), |keywords| {
            (keywords.end.max(HEADER_BYTES), keywords.number("$NEXTDATA").unwrap_or(0))
        });
        let mut set = keywords.and_then(|keywords| match keywords.number::<usize>("$TOT") {
            Ok(0) => Ok(None),
            _ => Events::parse(keywords, &rest).map(Some),
        });
        let end = if let Ok(Some(events)) = &set { events.end.max(text_end) } else { text_end };
        // The search also finds what `$NEXTDATA` would skip, or misses by a few bytes.
        let after = rest.get(end..).unwrap_or_default();
        let has_offset = |header: &[u8]| header[10..].iter().take(8).any(u8::is_ascii_digit);
        let start = memchr::memmem::find_iter(after, b"FCS")
            .find(|&at| is_header(&after[at..]) && has_offset(&after[at..]));
        next = start.and_then(|start| rest.part(end + start, after.len() - start));
        if let (None, Ok(Some(events))) = (&next, &mut set)
            && stated > rest.len()
        {
            events.warnings.push("$NEXTDATA points to a data set beyond the file's end".into());
        }
        sets.push(set);
    }
    sets
}

/// The data sets to skip, because the adjacent one has the same events. Of each pair, the one with more bits gets the
/// other's marker names.
fn coarse_copies(request: &Request, sets: &mut [Parsed<Option<Events>>]) -> HashSet<usize> {
    let is_lmd = extension(&uncompressed(&request.path)) == "lmd";
    let mut copies = HashSet::new();
    for (pair, sets) in sets.as_chunks_mut().0.iter_mut().enumerate() {
        let [Ok(Some(first)), Ok(Some(second))] = sets else { continue };
        let (one, other) = (first.resolution(), second.resolution());
        if one == other || !(is_lmd || first.count() == second.count()) {
            continue;
        }
        // The two differ in scale, so a model needs the one that it was fitted on.
        let fitted = &request.options.fitted;
        let takes_first =
            match (fitted.has_detectors_among(&first.names()), fitted.has_detectors_among(&second.names())) {
                (true, false) => true,
                (false, true) => false,
                (true, true) => one > other || fitted.is_guessed,
                (false, false) => one > other,
            };
        copies.insert(2 * pair + usize::from(takes_first));
        if one > other { copy_markers(second, first) } else { copy_markers(first, second) }
    }
    copies
}

fn copy_markers(coarse: &Events, full: &mut Events) {
    let named = coarse.channels.iter().filter(|channel| !marker(channel).is_empty());
    let labels: HashMap<_, _> =
        named.map(|channel| (Pulse::of(&channel.name).detector, &channel.label)).collect();
    for channel in full.channels.iter_mut().filter(|channel| marker(channel).is_empty()) {
        if let Some(label) = labels.get(&Pulse::of(&channel.name).detector) {
            channel.label.clone_from(label);
        }
    }
}
