//! The steps of `plot`.

use nearfold_io::Assay;
use nearfold_plot::{Features, Picture};

use super::colors::Colors;
use super::data::{self, Data};
use super::{layout, scores};
use crate::arguments::PlotArgs;
use crate::console::Console;
use crate::data::Blocks;
use crate::failure::Result;
use crate::files::Files;
use crate::job::Job;
use crate::{features, pictures};

pub fn plot(arguments: &PlotArgs, console: &Console) -> Result<()> {
    let run = arguments.run();
    let inputs = arguments.scores.iter().chain(&arguments.data).map(AsRef::as_ref).collect();
    let files = Files { inputs, plot: Some(&arguments.output), ..Files::default() };
    let job = Job::open(&arguments.input, &run, files, console, |options| {
        layout::read(arguments, options, console)
    })?;
    console.note(job.data.describe());
    console.warn(&job.data.warnings);
    let warnings = draw_map(arguments, &job)?;
    job.commit()?;
    console.warn(&warnings);
    Ok(())
}

/// Returns warnings.
fn draw_map(arguments: &PlotArgs, job: &Job<'_>) -> Result<Vec<String>> {
    let (layout, ignore_ids) = (&job.data, arguments.input.ignore_ids);
    let scores = arguments.scores.as_ref().map(|path| scores::read(path, job, ignore_ids)).transpose()?;
    let scores = scores.unwrap_or_default();
    let (colors, axes) = (Colors::new(arguments, layout, &scores), layout::axes(arguments, layout));

    // A channel that colours an FCS file's map is taken from the data, where it has the map's scale.
    let is_needed = (arguments.is_page() && arguments.feature_size > 0)
        || !colors.lacking().is_empty()
        || (layout.assay != Assay::Unknown && !arguments.color.is_empty());
    let data = if is_needed { Data::read(arguments, job, &colors.lacking())? } else { None };
    if layout.map.is_none() && arguments.data.is_empty() {
        data::check_unused(arguments)?;
    }
    let blocks = Blocks(data.as_ref().map_or(layout, |data| &data.matrix));
    let features = match &data {
        Some(data) => data.features(&blocks, arguments, job)?,
        None if axes.len() < layout.columns() => {
            let embedded = (0..layout.columns()).map(|column| !axes.contains(&column)).collect();
            let transform = data::transform(layout, None, arguments, job)?;
            features::of(&blocks, transform).map(|features| Features { embedded, ..features })
        }
        None => None,
    };

    let (coordinates, (heading, ends)) = (layout::coordinates(layout, &axes), layout::files(layout));
    let mut picture = arguments
        .style(Picture::new(&coordinates, axes.len()), axes.len())?
        .noun(features::nouns(blocks.0).0)
        .input_rows(layout.kept_rows().collect())
        .file_rows(heading, ends);
    if let Some(names) = layout.names() {
        picture = picture.axis_names(axes.iter().map(|&axis| names[axis].clone()).collect());
    }
    let picture = colors.add_to(picture, features.as_ref().map(|features| (features, blocks.0)))?;
    pictures::stage(job, picture, features.as_ref(), arguments.feature_size, &arguments.output)
}
