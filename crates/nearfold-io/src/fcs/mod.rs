//! Flow cytometry's FCS 2.0 to 3.1: a row for each event, and a column for each channel.

mod events;
mod keywords;
mod spillover;
mod write;

use rayon::prelude::*;

use events::Events;
use spillover::Compensation;
pub(crate) use write::Pool;

use crate::dataset::Values;
use crate::error::counted;
use crate::options::Request;
use crate::remainders::Remainders;
use crate::selection::{self, Annotations};
use crate::source::Source;
use crate::{ColumnType, Dataset, Result, TextColumn};

pub(crate) fn read(request: &Request, source: Source) -> Result<Dataset> {
    let events = Events::parse(&source).map_err(|cause| request.error(cause))?;
    let compensate = request.options.compensate || request.options.must_be_compensated;
    let compensation = compensate.then(|| Compensation::of(&events)).transpose();
    let compensation = compensation.map_err(|cause| request.error(cause))?;
    let (rows, channels) = (events.count(), &events.channels);
    let mut values = vec![0.0; rows * channels.len()];
    let pairs = values.par_chunks_mut(channels.len()).zip(events.data.par_chunks(events.event_bytes));
    pairs.for_each_init(Vec::new, |measured, (row, event)| {
        measured.clear();
        measured.extend(channels.iter().map(|channel| channel.linear(event) * channel.factor));
        row.iter_mut().zip(&*measured).for_each(|(value, &measured)| *value = measured as f32);
        if let Some(compensation) = &compensation {
            compensation.apply(measured, row);
        }
    });

    let mut dataset = Dataset::new(Values::Owned(values), rows, channels.len());
    if compensation.is_none() {
        dataset.remainders =
            Remainders::of(dataset.values(), channels.len(), &request.options, |row, wanted| {
                let event = &events.data[row * events.event_bytes..];
                wanted.iter().map(|&at| channels[at].linear(event) * channels[at].factor).collect()
            });
    }
    dataset.names = Some(events.names());
    let cells = pooled_samples(&events, &dataset).unwrap_or_else(|| vec![request.sample.clone(); rows]);
    dataset.carried.push(TextColumn { name: "sample".into(), cells });
    dataset.types.insert("sample".into(), ColumnType::Text);
    dataset.warnings =
        events.warnings.iter().map(|warning| format!("{}: {warning}", request.path.display())).collect();
    dataset.notes = notes(&events, compensation.as_ref());
    let names = events.names();
    let is_wanted = |at: usize| measures_a_marker(&channels[at].name) && !repeats_an_area(&names[at], &names);
    let mut unwanted: Vec<_> = (0..channels.len()).filter(|&at| !is_wanted(at)).collect();
    if unwanted.len() == channels.len() {
        unwanted.clear();
    }
    let aliases = channels.iter().map(|channel| channel.marker.clone()).collect();
    let mut dataset =
        selection::apply(request, dataset, Annotations { aliases, unwanted, labels_leave: false })?;
    // Labels that were asked for by their marker go by it, and not by its detector.
    if let Some((labels, wanted)) = dataset.labels.as_mut().zip(request.options.labels.as_ref())
        && let Some(channel) = channels.iter().find(|channel| channel.marker.eq_ignore_ascii_case(wanted))
        && channel.name == labels.name
    {
        labels.name.clone_from(&channel.marker);
    }
    Ok(dataset)
}

/// Each event's first file, if this file is a pool that nearfold wrote.
fn pooled_samples(events: &Events, dataset: &Dataset) -> Option<Vec<String>> {
    let channel = events.channels.iter().position(|channel| channel.name == "sample")?;
    let names: Vec<_> = (1..).map_while(|number| events.keywords.get(&format!("SAMPLE{number}"))).collect();
    let name = |number: f32| Some(names.get((number as usize).checked_sub(1)?)?.to_string());
    dataset.column(channel).into_iter().map(name).collect()
}

/// Time, scatter, an instrument's bookkeeping and what nearfold added are not embedded unless asked for.
fn measures_a_marker(name: &str) -> bool {
    const FIRST_WORDS: [&str; 19] = [
        "time",
        "fsc",
        "ssc",
        "fs",
        "ss",
        "bsc",
        "hdr",
        "event",
        "cell_length",
        "center",
        "offset",
        "width",
        "residual",
        "sample",
        "tsne",
        "umap",
        "cluster",
        "novelty",
        "landmark",
    ];
    let name = name.to_lowercase();
    !FIRST_WORDS
        .iter()
        .filter_map(|word| name.strip_prefix(word))
        .any(|rest| !rest.starts_with(char::is_alphabetic))
}

/// A pulse's height or width, where its area is recorded too, would count one marker again.
fn repeats_an_area(name: &str, names: &[String]) -> bool {
    let detector = name.strip_suffix("-H").or(name.strip_suffix("-W"));
    detector.is_some_and(|detector| names.contains(&format!("{detector}-A")))
}

fn notes(events: &Events, compensation: Option<&Compensation>) -> Vec<String> {
    let state = match (compensation, spillover::recorded(events)) {
        (Some(compensation), _) => format!("{} compensated", counted(compensation.channels(), "channel")),
        (None, Some(_)) => "not compensated, though it has a spillover matrix".into(),
        (None, None) => "no spillover matrix".into(),
    };
    let marked =
        events.channels.iter().filter(|channel| !channel.marker.is_empty() && channel.marker != channel.name);
    let markers: Vec<_> =
        marked.map(|channel| format!("{:?} is {:?}", channel.name, channel.marker)).collect();
    let mut notes = vec![format!("FCS {}, on a linear scale, {state}", events.keywords.version)];
    notes.extend((!markers.is_empty()).then(|| format!("markers: {}", markers.join(", "))));
    notes
}
