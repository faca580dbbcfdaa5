//! Flow cytometry's FCS 2.0 to 3.2: a row for each event, and a column for each channel.

mod classes;
mod events;
mod exclusions;
mod keywords;
mod panel;
mod sets;
mod spillover;
mod write;

use std::ops::Range;

use nearfold_annotations::is_suggested;
use rayon::prelude::*;

use crate::columns::selection;
use crate::data::{ColumnType, Dataset, Residuals, Spillover, Values, positions, row_blocks, sampled_rows};
use crate::error::{Error, Parsed, Result, counted, quoted};
use crate::map_record::{FeatureRecord, MapRecord};
use crate::options::{ReadOptions, SAMPLE_COLUMN};
use crate::provenance::channels::{self, ChannelId};
use crate::request::Request;
use crate::source::Source;
use events::{Channel, Events};
use panel::Panel;
use sets::DataSet;
use spillover::Compensation;

pub(crate) use keywords::is_header;
pub(crate) use write::FcsWriter;

pub(crate) fn read(request: &Request, source: Source) -> Result<Dataset> {
    let (sets, note) = sets::chosen(request, &source)?;
    let panels = if request.options.exclude.is_empty() { Vec::new() } else { exclusions::panels(&sets) };
    let mut pool = read_set(request, &sets[0], &panels)?;
    for set in &sets[1..] {
        let mut part = read_set(request, set, &panels)?;
        pool.provenance.align(&mut part, &request.path, &request.options.columns)?;
        let (ours, theirs) = (pool.names().unwrap_or_default(), part.names().unwrap_or_default());
        let order = positions(ours, theirs).and_then(|_| positions(theirs, ours)).map_err(|absent| {
            let cause = format!("not all of its data sets have the channel {}", quoted(absent));
            request
                .error(cause)
                .with_help("choose a data set with --key, or the shared channels with --columns")
        })?;
        part.keep_columns(&order)?;
        pool.append(part)?;
    }
    pool.notes.extend(note);
    Ok(pool)
}

fn read_set(
    request: &Request,
    DataSet { events, sample, source }: &DataSet,
    panels: &[Vec<ChannelId>],
) -> Result<Dataset> {
    let (options, channels) = (&request.options, &events.channels);
    let Panel { mut channel_ids, mut on_request, assay } = Panel::of(events, source);
    let (map, mut warnings) =
        (MapRecord::parse(events.keywords.get(keywords::MAP_RECORD)), events.warnings.clone());
    let record = map.latest_features().cloned();
    let is_asked = options.compensate || options.must_be_compensated;
    let mut cannot_compensate = false;
    let compensation = match record.as_ref().filter(|record| record.is_compensated) {
        _ if spillover::is_stored_compensated(events) => None,
        _ if is_asked => Some(Compensation::of(events).map_err(|cause| request.error(cause))?),
        Some(record) if options.compensate_as_recorded => as_recorded(events, &channel_ids, record)
            .map_err(|cause| {
                warnings.push(format!("its map was made with --compensate, but {cause}"));
                cannot_compensate = true;
            })
            .ok(),
        _ => None,
    };
    let mut dataset = matrix(events, compensation.as_ref(), options)?;
    dataset.earlier_batches = (!map.batches.is_empty()).then(|| map.batches.clone());
    (dataset.assay, dataset.map, dataset.scale.record) = (assay, Some(map), record);
    if compensation.is_some() || spillover::is_stored_compensated(events) {
        dataset.scale.spillover = Spillover::Compensated;
    } else if spillover::recorded(events).is_some() && !cannot_compensate {
        dataset.scale.spillover = Spillover::Recorded;
    }
    if compensation.is_some() && !is_asked {
        dataset.changes.push("compensated, as for the file's map".into());
    }
    // A channel such as `batch` that is to be carried measures nothing.
    let is_annotation = |id: &ChannelId| {
        options.carry.iter().any(|name| name.trim().eq_ignore_ascii_case(&id.column))
            && is_suggested(&id.column)
    };
    on_request.extend((0..channels.len()).filter(|&at| is_annotation(&channel_ids[at])));
    // A channel that the user chose by its detector is named after it.
    for id in channel_ids.iter_mut().filter(|id| options.columns.lists(&id.detector)) {
        id.column.clone_from(&id.detector);
    }
    channels::rename(&options.fitted.channel_ids, &mut channel_ids);
    let names: Vec<_> = channel_ids.iter().map(|id| id.column.clone()).collect();
    let other_name = |(channel, name): (&Channel, &String)| {
        if *name == channel.name { channel.label.clone() } else { channel.name.clone() }
    };
    dataset.aliases = channels.iter().zip(&names).map(other_name).collect();
    dataset.names = Some(names.clone());

    let cells = pooled_samples(events, &dataset).unwrap_or_else(|| vec![sample.clone(); dataset.rows]);
    dataset.add_column(SAMPLE_COLUMN, cells, ColumnType::Text);
    dataset.warnings = warnings.iter().map(|warning| format!("{source}: {warning}")).collect();
    dataset.notes = notes(events, &channel_ids, compensation.as_ref());
    let mut own = request.clone();
    own.options.exclude = exclusions::local_exclusions(request, &channel_ids, panels, &mut dataset.warnings);
    let mut dataset = selection::apply(&own, dataset, &on_request)?;
    classes::restore_names(events, &mut dataset);

    let embedded = positions(&names, dataset.names().unwrap_or_default()).unwrap_or_default();
    if let Some((channel, share)) =
        compensation.filter(|_| is_asked).and_then(|matrix| matrix.worst_overcompensation(events, &embedded))
    {
        return Err(overcompensated(request, &names[channel], share));
    }
    if !options.transpose {
        dataset.provenance.channel_ids = embedded.iter().map(|&at| channel_ids[at].clone()).collect();
    }
    // The labels, too, keep the name that the user gave.
    if let Some((labels, wanted)) = dataset.labels.as_mut().zip(options.labels.as_ref())
        && let Some(Channel { name, label, .. }) =
            names.iter().position(|name| *name == labels.name).map(|at| &channels[at])
        && let Some(name) = [name, label].into_iter().find(|name| name.eq_ignore_ascii_case(wanted))
    {
        labels.name.clone_from(name);
    }
    Ok(dataset)
}

/// The compensation that the file's map had, unless another program has applied or removed its matrix since.
fn as_recorded(events: &Events, ids: &[ChannelId], record: &FeatureRecord) -> Parsed<Compensation> {
    let compensation = Compensation::of(events)?;
    let is_used = |id: &ChannelId| {
        record.columns.as_ref().is_none_or(|used| used.contains(&id.column) || used.contains(&id.detector))
    };
    let used = Vec::from_iter((0..ids.len()).filter(|&at| is_used(&ids[at])));
    match compensation.worst_overcompensation(events, &used) {
        Some(_) => Err("its events look compensated by now, so they are used as they are".into()),
        None => Ok(compensation),
    }
}

fn matrix(events: &Events, compensation: Option<&Compensation>, options: &ReadOptions) -> Result<Dataset> {
    let (channels, count, budget) = (&events.channels, events.count(), &options.budget);
    let bytes =
        |rows: Range<usize>| &events.data[rows.start * events.event_bytes..rows.end * events.event_bytes];
    let convert = |rows: Range<usize>, rounded_columns: Option<&[usize]>| {
        let values = Values::Owned(values(events, bytes(rows.clone()), compensation));
        let mut dataset = Dataset::new(values, rows.len(), channels.len());
        if compensation.is_none() {
            let read = |row: usize, wanted: &[usize]| {
                let event = &events.data[(rows.start + row) * events.event_bytes..];
                wanted.iter().map(|&at| channels[at].measured(event)).collect()
            };
            dataset.residuals =
                Residuals::of_block(dataset.values(), channels.len(), options, rounded_columns, read);
        }
        dataset
    };
    if budget.holds(count * channels.len()) {
        return Ok(Dataset { budget: budget.clone(), ..convert(0..count, None) });
    }
    let measured = |row: usize| channels.iter().map(|channel| channel.measured(events.event(row))).collect();
    let chosen = Residuals::columns_of_sample(&Vec::from_iter(sampled_rows(count).into_iter().map(measured)));
    let values = Values::with_capacity(count * channels.len(), budget)?;
    let mut whole = Dataset { budget: budget.clone(), ..Dataset::new(values, 0, channels.len()) };
    for rows in row_blocks(0..count, channels.len()) {
        options.progress.report(rows.start, count)?;
        whole.append(convert(rows.clone(), Some(&chosen)))?;
        events.data.release_part(bytes(rows));
    }
    Ok(whole)
}

/// Of the events in these `bytes`.
fn values(events: &Events, bytes: &[u8], compensation: Option<&Compensation>) -> Vec<f32> {
    let channels = &events.channels;
    let mut values = vec![0.0; bytes.len() / events.event_bytes * channels.len()];
    let pairs = values.par_chunks_mut(channels.len()).zip(bytes.par_chunks(events.event_bytes));
    pairs.for_each_init(Vec::new, |measured, (row, event)| {
        measured.clear();
        measured.extend(channels.iter().map(|channel| channel.measured(event)));
        row.iter_mut().zip(&*measured).for_each(|(value, &measured)| *value = measured as f32);
        if let Some(compensation) = compensation {
            compensation.apply(measured, row);
        }
    });
    values
}

fn overcompensated(request: &Request, channel: &str, share: f64) -> Error {
    let error = request.error(format!(
        "compensation would push {:.0}% of the events far below zero in {}: they are compensated already, or the \
         spillover matrix is wrong",
        100.0 * share,
        quoted(channel)
    ));
    error.with_help(match request.options.must_be_compensated {
        true => "to place them as they are, give a table: nearfold inspect FILE --columns all -o events.csv",
        false => "leave out --compensate",
    })
}

/// Each event's first file, if this file is a pool that nearfold wrote. The `SAMPLEn` keywords describe the latest
/// pooling.
fn pooled_samples(events: &Events, dataset: &Dataset) -> Option<Vec<String>> {
    let channel =
        events.channels.iter().rposition(|channel| channel.name.trim_end_matches("_new") == "sample")?;
    let names: Vec<_> = (1..).map_while(|number| events.keywords.get(&format!("SAMPLE{number}"))).collect();
    let name = |number: f32| Some(names.get((number as usize).checked_sub(1)?)?.to_string());
    dataset.column(channel).into_iter().map(name).collect()
}

/// No keyword says reliably whether a program has compensated or transformed the stored values.
fn notes(events: &Events, channel_ids: &[ChannelId], compensation: Option<&Compensation>) -> Vec<String> {
    let state = match (compensation, spillover::recorded(events)) {
        (Some(compensation), _) => format!("{} compensated", counted(compensation.channels(), "channel")),
        _ if spillover::is_stored_compensated(events) => "stored compensated".into(),
        (None, Some(_)) => "with a spillover matrix, which only --compensate uses".into(),
        (None, None) => "no spillover matrix".into(),
    };
    let mut notes = vec![format!("FCS {}, {state}", events.keywords.version)];
    let logarithmic = events.channels.iter().filter(|channel| channel.is_logarithmic()).count();
    notes.extend(
        (logarithmic > 0).then(|| format!("{} made linear", counted(logarithmic, "logarithmic channel"))),
    );
    let marked = channel_ids.iter().filter(|id| !id.marker.is_empty());
    let markers: Vec<_> = marked.map(|id| format!("{:?} is {:?}", id.detector, id.marker)).collect();
    notes.extend((!markers.is_empty()).then(|| format!("markers: {}", markers.join(", "))));
    notes
}
