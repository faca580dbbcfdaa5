//! Writes FCS 3.1: the inputs' events with all their channels, plus the result.
//!
//! The events stay uncompensated beside their spillover matrix, unless they were compensated with different ones.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use super::classes;
use super::events::{Events, is_time};
use super::keywords::{COMPENSATED, HEADER_BYTES, MAP_RECORD, SAMPLE};
use super::panel::Panel;
use super::sets::{self, DataSet};
use super::spillover::{self, Compensation};
use crate::data::F32_INTEGER_LIMIT;
use crate::error::{Parsed, Result, choices};
use crate::map_record::MapRecord;
use crate::options::{ReadOptions, SAMPLE_COLUMN};
use crate::provenance::channels::{self, ChannelId};
use crate::request::Request;
use crate::result::{Numbers, ResultTable, class_of};
use crate::source::Source;

/// A form feed, which no value is likely to hold. Readers differ over a delimiter within a value.
const DELIMITER: char = '\x0c';

/// Offsets among the keywords have this many digits, so that the keywords' length does not depend on them.
const OFFSET_DIGITS: usize = 16;

/// Beyond it the header holds zeros, and only the keywords say where the events lie.
const LAST_HEADER_OFFSET: usize = 99_999_999;

/// Keywords that describe an input file and not its sample, so they are not copied.
const STALE: [&str; 4] = [SAMPLE, "$FIL", "$UNICODE", "$COMP"];

/// A channel of the result, or that of the samples.
struct NewChannel<'a> {
    name: &'a str,
    /// The greatest magnitude.
    largest: f32,
    /// The number that stands for each class, if it has classes.
    classes: Vec<(f32, &'a str)>,
    /// The number that stands for no class: one below all others.
    none: f32,
}

impl<'a> NewChannel<'a> {
    /// FCS holds only numbers. Classes are numbered from 1, unless all are whole numbers themselves.
    fn of(result: &'a ResultTable, column: usize) -> Self {
        let name = &result.names[column];
        let Numbers::Classes(names) = &result.kinds[column] else {
            let largest = result.column(column).map(f32::abs).fold(0.0, f32::max);
            return Self { name, largest, classes: Vec::new(), none: f32::NAN };
        };
        let whole = |class: &String| {
            let number = class.parse::<i32>().ok().filter(|number| number.to_string() == *class)?;
            (f64::from(number).abs() < F32_INTEGER_LIMIT).then_some(number as f32)
        };
        let own: Option<Vec<_>> = names.iter().map(whole).collect();
        let numbers = own.unwrap_or_else(|| (1..=names.len()).map(|number| number as f32).collect());
        let none = numbers.iter().copied().fold(1.0, f32::min) - 1.0;
        let largest = numbers.iter().copied().fold(-none, f32::max);
        Self {
            name,
            largest,
            classes: numbers.into_iter().zip(names.iter().map(String::as_str)).collect(),
            none,
        }
    }

    fn stored(&self, value: f32) -> f32 {
        if self.none.is_nan() {
            value
        } else {
            class_of(&self.classes, value).map_or(self.none, |class| class.0)
        }
    }
}

/// The inputs' data sets, each with the places of the first one's channels among its own.
#[derive(Default)]
pub(crate) struct FcsWriter {
    files: Vec<(Events, Vec<usize>)>,
    samples: Vec<String>,
    /// For each channel, what it measures in the first data set, and any other marker that it has in another.
    channel_ids: Vec<Vec<ChannelId>>,
    /// Whether a marker has changed its detector, so that no one spillover matrix holds for all events.
    is_rearranged: bool,
}

impl FcsWriter {
    pub(crate) fn open(paths: Vec<PathBuf>, options: &ReadOptions) -> Result<Self> {
        let mut writer = Self::default();
        for request in Request::for_each(paths, options) {
            for set in sets::chosen(&request, &Source::open(&request.path)?)?.0 {
                writer
                    .add(set)
                    .map_err(|cause| request.error(cause).with_help("write the layout as CSV or Parquet"))?;
            }
        }
        Ok(writer)
    }

    fn add(&mut self, DataSet { events, sample, source }: DataSet) -> Parsed<()> {
        let own = Panel::of(&events, &source).channel_ids;
        if self.files.is_empty() {
            self.channel_ids = own.iter().map(|id| vec![id.clone()]).collect();
        }
        let first: Vec<_> = self.channel_ids.iter().map(|seen| seen[0].clone()).collect();
        let places: Option<Vec<_>> = channels::matches(&first, &own).into_iter().collect();
        let places = places.filter(|_| first.len() == own.len()).ok_or_else(|| {
            format!("its channels are not those of {}, so one FCS file cannot hold both", first[0].source)
        })?;
        for (seen, id) in self.channel_ids.iter_mut().zip(places.iter().map(|&place| &own[place])) {
            self.is_rearranged |= seen[0].detector != id.detector;
            if seen.iter().all(|other| other.marker.is_empty() || other.contradicts(id))
                && !id.marker.is_empty()
            {
                seen.push(id.clone());
            }
        }
        self.files.push((events, places));
        self.samples.push(sample);
        Ok(())
    }

    /// The names of the input's channels beside a `result`. One that would pass for a part of it gains `_input`.
    fn input_names(&self, result: &ResultTable) -> Vec<String> {
        let own = Vec::from_iter(self.files[0].0.channels.iter().map(|channel| channel.name.clone()));
        let (stem, dims) = result.coordinates();
        let is_axis = |name: &str| name.strip_prefix(stem).is_some_and(|axis| axis.parse::<usize>().is_ok());
        let clashes = |name: &String| {
            result.names.contains(name)
                || dims > 0 && is_axis(name)
                || self.files.len() > 1 && name == SAMPLE_COLUMN
        };
        let mut taken: HashSet<_> = own.iter().chain(&result.names).cloned().collect();
        let rename = |mut name: String| {
            if clashes(&name) {
                name += "_input";
                while !taken.insert(name.clone()) {
                    name += "_input";
                }
            }
            name
        };
        own.into_iter().map(rename).collect()
    }

    /// A keyword is true of the pool only if all files share it, or if their values were converted to it.
    fn is_shared(&self, name: &str) -> bool {
        self.files.iter().all(|(events, _)| events.keywords.get(name) == self.files[0].0.keywords.get(name))
    }

    fn has_one_matrix(&self) -> bool {
        !self.is_rearranged && spillover::KEYWORDS.into_iter().all(|name| self.is_shared(name))
    }

    fn stores_compensated(&self, result: &ResultTable) -> bool {
        result.is_compensated && !self.has_one_matrix()
    }

    /// Says which of the input's channels make way for the `result`, and whether they are compensated.
    pub(crate) fn warnings(&self, result: &ResultTable) -> impl Iterator<Item = String> {
        let names = self.input_names(result).into_iter().zip(&self.files[0].0.channels);
        let renamed =
            Vec::from_iter(names.filter(|(name, channel)| *name != channel.name).map(|(name, _)| name));
        (!renamed.is_empty())
            .then(|| format!("the input's earlier results are now called {}", choices(&renamed)))
            .into_iter()
            .chain(self.stores_compensated(result).then(|| {
                "it holds compensated values, since the samples have different spillover matrices".into()
            }))
    }

    /// The `result` has a row for each event; an event whose row is NaN is left out.
    pub(crate) fn write(&self, writer: &mut dyn Write, result: &ResultTable) -> io::Result<()> {
        let mut rows = result.rows();
        if rows.len() != self.files.iter().map(|(events, _)| events.count()).sum::<usize>() {
            return Err(io::Error::other("the input changed during the run"));
        }
        let (first, is_pooled) = (&self.files[0].0, self.files.len() > 1);
        let samples = NewChannel {
            name: SAMPLE_COLUMN,
            largest: self.files.len() as f32,
            classes: Vec::new(),
            none: f32::NAN,
        };
        let mut added = Vec::from_iter(is_pooled.then_some(samples));
        added.extend((0..result.names.len()).map(|column| NewChannel::of(result, column)));
        let count = rows.clone().filter(|row| !row[0].is_nan()).count();
        let mut keywords = self.keywords(&self.input_names(result), &added);
        let earlier =
            MapRecord::parse(keywords.iter().find(|pair| pair.0 == MAP_RECORD).map(|pair| &pair.1[..]));
        let record = result.record.clone().unwrap_or_default().after(earlier);
        keywords.insert(0, (MAP_RECORD.into(), record));
        let compensates = self.stores_compensated(result);
        keywords.extend(compensates.then(|| (COMPENSATED.into(), "yes".into())));
        write_start(writer, keywords, count, first.channels.len() + added.len())?;

        for (sample, (events, places)) in (1_u32..).zip(&self.files) {
            let is_due = compensates && !spillover::is_stored_compensated(events);
            let compensation = is_due.then(|| Compensation::of(events).ok()).flatten();
            let (mut measured, mut compensated) = (Vec::new(), Vec::new());
            for (event, row) in (0..events.count()).map(|row| events.event(row)).zip(&mut rows) {
                if row[0].is_nan() {
                    continue;
                }
                if let Some(compensation) = &compensation {
                    measured.clear();
                    measured.extend(events.channels.iter().map(|channel| channel.measured(event)));
                    compensated.resize(measured.len(), 0.0);
                    compensation.apply(&measured, &mut compensated);
                }
                // The first file's gains are the ones written, so the others' values are put in its units.
                let stored = places.iter().zip(&first.channels).map(|(&place, first_channel)| {
                    let channel = &events.channels[place];
                    match compensation.as_ref().is_some_and(|compensation| compensation.changes(place)) {
                        true => (f64::from(compensated[place]) / first_channel.factor) as f32,
                        false => (channel.linear(event) * (channel.factor / first_channel.factor)) as f32,
                    }
                });
                let new = is_pooled.then_some(sample as f32).into_iter().chain(row.iter().copied());
                let mut values = stored.chain(new.zip(&added).map(|(value, channel)| channel.stored(value)));
                values.try_for_each(|value| writer.write_all(&value.to_le_bytes()))?;
            }
        }
        // No checksum.
        writer.write_all(b"00000000")
    }

    /// Of two equal keywords, the first counts.
    fn keywords(&self, names: &[String], added: &[NewChannel<'_>]) -> Vec<(String, String)> {
        let first = &self.files[0].0;
        let mut pairs = Vec::new();
        let mut set =
            |number: usize, letter: char, value: String| pairs.push((format!("$P{number}{letter}"), value));
        for (index, channel) in first.channels.iter().enumerate() {
            set(index + 1, 'N', names[index].clone());
            let markers = self.channel_ids[index].iter().map(|id| id.marker.as_str());
            let markers: Vec<_> = markers.filter(|marker| !marker.is_empty()).collect();
            let label = if markers.is_empty() { channel.label.clone() } else { markers.join(" or ") };
            set(index + 1, 'S', if label == channel.name { names[index].clone() } else { label });
            let range = |(events, places): &(Events, Vec<usize>)| {
                let theirs = &events.channels[places[index]];
                let events_top = || {
                    let values =
                        events.data.chunks_exact(events.event_bytes).map(|event| theirs.linear(event));
                    values.filter(|value| value.is_finite()).fold(1.0, f64::max)
                };
                let stated = events.keywords.number::<f64>(&format!("$P{}R", places[index] + 1)).ok();
                let stated = stated.filter(|range| range.is_finite() && !theirs.is_logarithmic());
                stated.unwrap_or_else(events_top) * (theirs.factor / channel.factor)
            };
            set(index + 1, 'R', self.files.iter().map(range).fold(1.0, f64::max).ceil().to_string());
        }
        let (mut class_names, mut old_keywords) = (Vec::new(), HashSet::new());
        for (channel, name) in first.channels.iter().zip(names) {
            let own = classes::of_channel(first, &channel.name);
            old_keywords.extend(own.keys().map(|number| classes::keyword(&channel.name, number)));
            // Files that number their classes differently have no names in common.
            if self.files.iter().all(|(events, _)| classes::of_channel(events, &channel.name) == own) {
                class_names.extend(
                    own.iter().map(|(number, &class)| (classes::keyword(name, number), class.into())),
                );
            }
        }
        for (number, NewChannel { name, largest, classes, .. }) in (first.channels.len() + 1..).zip(added) {
            let keyword = |number: f32| classes::keyword(name, &number.to_string());
            class_names.extend(classes.iter().map(|&(code, class)| (keyword(code), class.into())));
            set(number, 'N', (*name).into());
            set(number, 'R', (largest.floor() + 1.0).to_string());
        }
        for number in 1..=first.channels.len() + added.len() {
            set(number, 'B', "32".into());
            set(number, 'E', "0,0".into());
        }
        pairs.extend(class_names);
        pairs.push(("$ORIGINALITY".into(), "DataModified".into()));
        if self.files.len() > 1 {
            pairs.extend(
                (1..).zip(&self.samples).map(|(number, name)| (format!("SAMPLE{number}"), name.clone())),
            );
        } else if first.keywords.get("SAMPLE1").is_none() {
            pairs.push((SAMPLE.into(), self.samples[0].clone()));
        }
        let describes_channel = |name: &str| {
            let number = name.strip_prefix("$P").map(|rest| rest.trim_end_matches(char::is_alphabetic));
            number.and_then(|number| first.channels.get(number.parse::<usize>().ok()?.checked_sub(1)?))
        };
        let has_one_matrix = self.has_one_matrix();
        let is_kept = |name: &str| match describes_channel(name) {
            Some(_) if name.ends_with("DATATYPE") => false,
            Some(channel) => !(name.ends_with('G') && is_time(&channel.name)),
            None if spillover::KEYWORDS.contains(&name) => has_one_matrix,
            None if name == "$TIMESTEP" => first.keywords.number::<f64>(name).is_ok(),
            None => self.is_shared(name) && !STALE.contains(&name) && !old_keywords.contains(name),
        };
        if let Some(matrix) = spillover::recorded(first).filter(|_| has_one_matrix) {
            pairs.push(("$SPILLOVER".into(), matrix.into()));
        }
        pairs.extend(first.keywords.pairs.iter().filter(|(name, _)| is_kept(name)).cloned());
        pairs
    }
}

/// Writes the header and the keywords, for `count` events of `channels` floats.
fn write_start(
    writer: &mut dyn Write,
    pairs: Vec<(String, String)>,
    count: usize,
    channels: usize,
) -> io::Result<()> {
    let text = |data: [usize; 2]| {
        let [first, last] = data.map(|offset| format!("{offset:0OFFSET_DIGITS$}"));
        let (count, channels) = (count.to_string(), channels.to_string());
        let layout = [("$BEGINDATA", &first[..]), ("$ENDDATA", &last), ("$TOT", &count), ("$PAR", &channels)];
        let encoding = [("$MODE", "L"), ("$DATATYPE", "F"), ("$BYTEORD", "1,2,3,4")];
        let unused = ["$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT", "$NEXTDATA"]
            .map(|name| (name, "0"));
        let given = pairs.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let (mut text, mut seen) = (DELIMITER.to_string(), HashSet::new());
        for (name, value) in layout.into_iter().chain(encoding).chain(unused).chain(given) {
            if !name.is_empty() && !value.is_empty() && seen.insert(name) {
                text.extend([name, value].map(|word| format!("{}{DELIMITER}", word.replace(DELIMITER, " "))));
            }
        }
        text
    };
    let start = HEADER_BYTES + text([0, 0]).len();
    let data = [start, start + count * channels * size_of::<f32>() - 1];
    let [first, last] = if data[1] <= LAST_HEADER_OFFSET { data } else { [0, 0] };
    write!(writer, "FCS3.1    {HEADER_BYTES:8}{:8}{first:8}{last:8}{:8}{:8}{}", start - 1, 0, 0, text(data))
}
