//! The steps of `plot`.

use nearfold_io::{Assay, Counts, EXPORTED_ROWS};
use nearfold_plot::{Features, Picture};

use super::colors::Colors;
use super::{layout, scores, summary};
use crate::arguments::PlotArgs;
use crate::console::Console;
use crate::data::Blocks;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::layouts::coordinate_stem;
use crate::map_data::{self, Data};
use crate::{features, pictures};

pub fn plot(arguments: &PlotArgs, console: &Console) -> Result<()> {
    let run = arguments.run();
    let inputs = arguments.scores.iter().chain(&arguments.data).map(AsRef::as_ref).collect();
    let files = Files { inputs, plot: Some(&arguments.output), ..Files::default() };
    let mut numbered = None;
    let mut job = Job::open(&arguments.input, &run, files, console, |options| {
        summary::with_groups_as_text(
            arguments,
            layout::read(arguments, options.clone(), &mut numbered, console)?,
            options,
            console,
        )
    })?;
    if let Some(record) = job.data.map.clone() {
        job.data.excluded.extend(record.excluded);
        job.data.exclude_namesakes();
        // The channels beside a map are its data, which is read next.
        job.data.left_out.clear();
    }
    console.note(job.data.describe());
    console.warn(&job.data.warnings);
    let warnings =
        summary::draw(arguments, &job)?.map_or_else(|| draw_map(arguments, &job, numbered.as_deref()), Ok)?;
    job.commit()?;
    console.warn(&warnings);
    Ok(())
}

/// Returns warnings.
fn draw_map(arguments: &PlotArgs, job: &Job<'_>, numbered: Option<&str>) -> Result<Vec<String>> {
    let (layout, ignore_ids) = (&job.data, arguments.input.ignore_ids);
    let scores = arguments.scores.as_ref().map(|path| scores::read(path, job, ignore_ids)).transpose()?;
    let scores = scores.unwrap_or_default();
    let (colors, axes) = (Colors::new(arguments, layout, &scores, numbered), layout::axes(arguments, layout));

    // A channel that colours an FCS file's map is taken from the data, where it has the map's scale.
    let is_needed = (arguments.is_page() && (arguments.feature_size > 0 || !arguments.data.is_empty()))
        || !colors.lacking().is_empty()
        || (layout.assay != Assay::Unknown && !arguments.color.is_empty());
    let flags = layout::data_flags(arguments);
    let stem = layout.names().and_then(|names| coordinate_stem(&names[axes[0]]));
    let data = if is_needed { Data::read(flags, job, stem, &colors.lacking())? } else { None };
    if layout.map.is_none()
        && arguments.data.is_empty()
        && (flags.counts == Counts::Always || flags.key().is_some())
    {
        let cause = "--counts and --layer say how to read the map's data, which its file does not have";
        return Err(Failure::new(BAD_USAGE, cause).with_help("give that with --data"));
    }
    let blocks = Blocks(data.as_ref().map_or(layout, |data| &data.matrix));
    let features = match &data {
        Some(data) => data.features(&blocks, flags, job)?,
        None if axes.len() < layout.columns() => {
            let embedded = (0..layout.columns()).map(|column| !axes.contains(&column)).collect();
            let transform = map_data::transform(layout, (None, &[]), flags, job.console)?;
            features::of(&blocks, transform).map(|features| Features { embedded, ..features })
        }
        None => None,
    };

    let (input_rows, (heading, ends)) = match data.as_ref().filter(|_| !arguments.data.is_empty()) {
        Some(data) => (data.rows.clone(), (EXPORTED_ROWS[0], data.matrix.ends.clone())),
        None => (layout.kept_rows().collect(), map_data::files(layout)),
    };
    let coordinates = layout::coordinates(layout, &axes);
    let mut picture = arguments
        .style(Picture::new(&coordinates, axes.len()), axes.len())?
        .noun(features::nouns(blocks.0).0)
        .input_rows(input_rows)
        .file_rows(heading, ends);
    if let Some(names) = layout.names() {
        picture = picture.axis_names(axes.iter().map(|&axis| names[axis].clone()).collect());
    }
    let picture = colors.add_to(picture, features.as_ref().map(|features| (features, blocks.0)))?;
    pictures::stage(job, picture, features.as_ref(), arguments.feature_size, &arguments.output)
}
