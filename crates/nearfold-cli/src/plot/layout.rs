//! Reads the layout to draw, with the columns beside it.

use std::borrow::Cow;

use nearfold_io::{Assay, Columns, Dataset, FILE_COLUMN, Missing, ReadOptions, expand_lists};

use crate::arguments::PlotArgs;
use crate::console::Console;
use crate::layouts::{CLUSTERINGS, COORDINATE_STEMS, coordinate_stem, is_annotation};
use crate::map_data::{DataFlags, can_be_read_twice};

/// A table has features from so many columns of measurements on. Fewer stay exact, and are exported.
const FEATURES_OF_A_SMALL_TABLE: usize = 50;
const FEATURES_OF_A_LARGE_TABLE: usize = 10;
const LARGE_BYTES: u64 = 16 << 20;

pub(super) fn data_flags(arguments: &PlotArgs) -> DataFlags<'_> {
    DataFlags { input: &arguments.input, data: &arguments.data, counts: arguments.counts.reading() }
}

pub(super) fn are_files(arguments: &PlotArgs) -> bool {
    can_be_read_twice(&arguments.input.inputs)
}

/// If `--color` is a column's number, `numbered` gets its name.
pub(super) fn read(
    arguments: &PlotArgs,
    options: ReadOptions,
    numbered: &mut Option<String>,
    console: &Console,
) -> nearfold_io::Result<Dataset> {
    let mut options = data_flags(arguments).for_layout(options);
    if arguments.data.is_empty() {
        return read_all(arguments, options, numbered, console);
    }
    // They may name features of the data, which the layout lacks.
    expand_lists(&mut options)?;
    let excluded = std::mem::take(&mut options.exclude);
    let mut layout = read_all(arguments, options, numbered, console)?;
    layout.exclude_carried(&excluded);
    Ok(layout)
}

fn read_all(
    arguments: &PlotArgs,
    mut options: ReadOptions,
    numbered: &mut Option<String>,
    console: &Console,
) -> nearfold_io::Result<Dataset> {
    let input = &arguments.input;
    if options.columns == Columns::Numeric {
        options.columns = Columns::Numbered(COORDINATE_STEMS);
    }
    let named = arguments.color.iter().flat_map(|value| value.split(',').chain([&value[..]]));
    let named = named.chain(arguments.split.as_deref()).chain(CLUSTERINGS);
    options.carry = named
        .filter(|&name| name != FILE_COLUMN && coordinate_stem(name).is_none())
        .map(Into::into)
        .collect();
    (options.sparse, options.name_files, options.all_annotations) =
        (false, true, arguments.is_page() || !options.exclude.is_empty());

    if let Some(number) = arguments.color_number() {
        // Only labels can be given by their column's number. It may also be a gene's id.
        let as_labels = ReadOptions { labels: Some(number.into()), ..options.clone() };
        match nearfold_io::read(&input.inputs[0], &input.inputs[1..], &as_labels) {
            Ok(mut layout) => {
                let color = layout.labels.take().expect("labels were asked for");
                if input.labels.is_some() && are_files(arguments) {
                    layout = input.read(&options, console)?;
                }
                layout.carried.retain(|text| text.name != color.name);
                *numbered = Some(color.name.clone());
                layout.carried.push(color);
                return Ok(layout);
            }
            Err(error) if !are_files(arguments) => return Err(error),
            Err(_) => {}
        }
    }

    let sizes = input.inputs.iter().filter_map(|path| path.metadata().ok());
    let is_large =
        sizes.map(|file| if file.is_dir() { LARGE_BYTES } else { file.len() }).sum::<u64>() >= LARGE_BYTES;
    let fewest = if is_large { FEATURES_OF_A_LARGE_TABLE } else { FEATURES_OF_A_SMALL_TABLE };
    let may_have_features =
        are_files(arguments) && arguments.data.is_empty() && options.missing == Missing::Error;
    let as_features =
        ReadOptions { features_beside_map: may_have_features.then_some(fewest), ..options.clone() };
    let layout = match input.read(&as_features, console) {
        // Measurements with gaps or words among them can still be carried as text.
        Err(_) if may_have_features => input.read(&options, console),
        read => read,
    }?;

    let is_lacking = |name: &&String| is_annotation(name) && layout.find_text(name).is_none();
    let results = Vec::from_iter(layout.left_out.iter().filter(is_lacking).cloned());
    if layout.assay == Assay::Unknown || results.is_empty() || !are_files(arguments) || !arguments.is_page() {
        return Ok(layout);
    }
    // An FCS file carries only the channels that are asked for.
    options.carry.extend(results);
    input.read(&options, console)
}

/// The matrix's columns that are the map's. Any others are features.
pub(super) fn axes(arguments: &PlotArgs, layout: &Dataset) -> Vec<usize> {
    let names =
        layout.names().filter(|_| arguments.input.options().columns == Columns::Numeric).unwrap_or_default();
    let last = names.iter().rev().find_map(|name| coordinate_stem(name));
    (0..layout.columns())
        .filter(|&column| last.is_none() || coordinate_stem(&names[column]) == last)
        .collect()
}

pub(super) fn coordinates<'a>(layout: &'a Dataset, axes: &[usize]) -> Cow<'a, [f32]> {
    if axes.len() == layout.columns() {
        return layout.values().into();
    }
    layout
        .values()
        .chunks_exact(layout.columns())
        .flat_map(|row| axes.iter().map(|&axis| row[axis]))
        .collect()
}
