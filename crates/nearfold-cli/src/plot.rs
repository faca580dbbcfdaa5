//! `plot`, which draws a layout that is already in a file.

use std::path::{Path, PathBuf};

use nearfold::arcsinh;
use nearfold_io::{Columns, Dataset, FILE_COLUMN, ReadOptions, RowIds, TextColumn};
use nearfold_plot::{Column, Picture};

use crate::arguments::PlotArgs;
use crate::console::Console;
use crate::failure::{BAD_USAGE, FAILED, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::layouts::{COORDINATE_STEMS, coordinate_stem};
use crate::pictures::{self, PictureColumn};

/// The column of `evaluate --per-row` that says which row each line scores.
const ROW: &str = "row";

/// A score's name, and its value for each row of the layout: NaN where the row was not sampled.
type Score = (String, Vec<f32>);

pub fn plot(arguments: &PlotArgs, console: &Console) -> Result<()> {
    let PlotArgs { input, output, scores, .. } = arguments;
    let run = arguments.run();
    let files = Files { inputs: Vec::from_iter(scores.as_deref()), plot: Some(output), ..Files::default() };
    // The colouring is read as the labels, since those can be any column, such as a channel or a gene.
    let in_layout = arguments.color.as_deref().filter(|&name| {
        name != FILE_COLUMN && coordinate_stem(name).is_none() && !(scores.is_some() && is_score(name))
    });
    let as_labels = in_layout.filter(|_| input.labels.is_none());
    let mut color = arguments.color.clone().filter(|_| as_labels.is_none());
    let mut job = Job::open(input, &run, files, console, |mut options| {
        if options.columns == Columns::Numeric {
            options.columns = Columns::Numbered(COORDINATE_STEMS);
        }
        options.labels = options.labels.or(as_labels.map(str::to_owned));
        let options = ReadOptions { sparse: false, name_files: true, ..options };
        let mut layout = input.read(&options, console)?;
        // A reader gives only one column as labels, so with --labels the colouring may need a second reading.
        let is_absent = |name: &&str| color.is_some() && layout.text().iter().all(|text| text.name != *name);
        if let Some(name) =
            in_layout.filter(is_absent).filter(|_| input.inputs.iter().all(|path| path.exists()))
        {
            let options = ReadOptions { labels: Some(name.into()), ..options };
            let found = nearfold_io::read(&input.inputs[0], &input.inputs[1..], &options)?.labels;
            color = found.as_ref().map(|text| text.name.clone());
            layout.carried.retain(|text| Some(&text.name) != color.as_ref());
            layout.carried.extend(found);
        }
        Ok(layout)
    })?;
    console.note(job.data.describe());
    console.warn(&job.data.warnings);
    let scores = scores.as_ref().map(|path| read_scores(path, &job, input.ignore_ids)).transpose()?;
    let mut scores = scores.unwrap_or_default();
    arcsinh_of_colors(arguments, &mut job.data, &mut scores, &mut color)?;

    console.progress("drawing", 0.0);
    let picture = picture(arguments, &job.data, &scores, color.as_deref())?;
    let warnings = pictures::stage(&picture, output, &job.outputs)?;
    job.commit()?;
    console.warn(&warnings);
    Ok(())
}

/// `--arcsinh` changes the values that colour the points, since a layout is drawn as it is.
fn arcsinh_of_colors(
    arguments: &PlotArgs,
    layout: &mut Dataset,
    scores: &mut [Score],
    color: &mut Option<String>,
) -> Result<()> {
    let refusal = |cause: &str| Failure::new(BAD_USAGE, format!("--arcsinh {cause}"));
    let misuse = || refusal("takes one cofactor above 0 here, for the values of either --color or --labels");
    let cofactor = match &arguments.input.arcsinh[..] {
        [] => return Ok(()),
        [one] if one.column.is_none() && one.value > 0.0 => one.value,
        _ => return Err(misuse()),
    };
    let is_color = |name: &String| color.as_ref() == Some(name);
    let name = if let Some((name, values)) = scores.iter_mut().find(|score| is_color(&score.0)) {
        values.iter_mut().for_each(|value| *value = arcsinh(*value, cofactor));
        name
    } else {
        let labels = layout.labels.as_mut().filter(|labels| color.is_none() || is_color(&labels.name));
        let TextColumn { name, cells } =
            labels.or(layout.carried.iter_mut().find(|text| is_color(&text.name))).ok_or_else(misuse)?;
        for cell in cells.iter_mut().filter(|cell| !cell.is_empty()) {
            let value = cell.parse().map_err(|_| {
                refusal(&format!(
                    "needs numbers to colour by, not {cell:?}; choose them with --color or --labels"
                ))
            })?;
            *cell = arcsinh(value, cofactor).to_string();
        }
        name
    };
    *name = format!("asinh({name} / {cofactor})");
    color.iter_mut().for_each(|color| color.clone_from(name));
    Ok(())
}

fn picture<'a>(
    arguments: &'a PlotArgs,
    layout: &'a Dataset,
    scores: &[Score],
    color: Option<&'a str>,
) -> Result<Picture<'a>> {
    let names = layout.carried.iter().chain(&layout.labels).map(|text| &text.name);
    let names: Vec<_> = names.chain(scores.iter().map(|(name, _)| name)).collect();
    if let Some(color) = color.filter(|color| names.iter().all(|name| name != color)) {
        let failure = Failure::new(BAD_USAGE, format!("--color: there is no column {color:?}"));
        return Err(failure.with_help(format!("the columns beside the coordinates are {names:?}")));
    }
    let mut picture = arguments.style(Picture::new(layout.values(), layout.columns()), layout.columns())?;
    if let Some(names) = layout.names() {
        picture = picture.axis_names(names.to_vec());
    }
    let scores = scores.iter().map(|(name, values)| {
        (if color == Some(name) { PictureColumn::Color } else { PictureColumn::Selectable })(Column::values(
            name, values,
        ))
    });
    Ok(pictures::text_columns(layout, color)
        .chain(scores)
        .fold(picture, |picture, column| column.add_to(picture)))
}

/// Each line goes to the row with its id, or else to the row that it numbers.
fn read_scores(path: &Path, job: &Job<'_>, ignore_ids: bool) -> Result<Vec<Score>> {
    let help = "--scores takes what `nearfold evaluate --per-row` wrote for this layout";
    let refusal = |cause: String| Failure::new(FAILED, cause).with_help(help);
    let options = ReadOptions { columns: Columns::Only(vec![ROW.into()]), exact: true, ..Default::default() };
    let table =
        nearfold_io::read(path, &[] as &[PathBuf], &options).map_err(|cause| refusal(cause.to_string()))?;
    let count = job.data.rows();
    let numbered = |line: usize| match table.exact(line, 0) {
        row if row.fract() == 0.0 && (0.0..count as f64).contains(&row) => Ok(row as usize),
        row => Err(refusal(format!("{}: \"{row}\" is not among the layout's {count} rows", path.display()))),
    };
    let mut ids = RowIds::of(path, &table);
    ids.columns.retain(|text| !is_score(&text.name) && !ignore_ids);
    let rows = match ids.find_in(&job.ids(), count)? {
        Some(found) => found.rows,
        None => (0..table.rows()).map(numbered).collect::<Result<_>>()?,
    };
    if !ids.has_same_samples(&job.ids(), &rows) {
        let cause = "the scores are of other samples, or of the same in another order than the layout's";
        return Err(refusal(format!("{}: {cause}", path.display())));
    }
    let score = |text: &TextColumn| {
        let mut values = vec![f32::NAN; count];
        rows.iter().zip(&text.cells).for_each(|(&row, cell)| values[row] = cell.parse().unwrap_or(f32::NAN));
        (text.name.clone(), values)
    };
    Ok(table.carried.iter().filter(|text| is_score(&text.name)).map(score).collect())
}

/// Whether `evaluate --per-row` gives a score this name.
fn is_score(name: &str) -> bool {
    matches!(name, "knn_correct" | "silhouette")
        || matches!(name.split_once('_'), Some(("trustworthiness" | "continuity" | "preservation", _)))
}
