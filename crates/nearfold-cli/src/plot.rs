//! `plot`, which draws a layout that is already in a file.

use std::path::{Path, PathBuf};

use nearfold_core::step::Step;
use nearfold_io::{Columns, Dataset, FILE_COLUMN, ReadOptions, TextColumn};
use nearfold_plot::{Column, Picture};

use crate::arguments::PlotArgs;
use crate::console::Console;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::layouts::{COORDINATE_STEMS, coordinate_stem};
use crate::pictures::{self, Extra};

/// The column of `evaluate --per-row` that says which row each line scores.
const ROW: &str = "row";

/// A score's name, and its value for each row of the layout: NaN where the row was not sampled.
type Score = (String, Vec<f32>);

pub fn plot(arguments: &PlotArgs, console: &Console) -> Result<()> {
    let PlotArgs { input, output, scores, .. } = arguments;
    let run = arguments.run();
    let files = Files { inputs: Vec::from_iter(scores.as_deref()), plot: Some(output), ..Files::default() };
    // As labels, a colouring can also be what is not carried, such as a channel or a measurement of cells.
    let color = arguments.color.as_deref();
    let can_be_labels = |name: &&str| *name != FILE_COLUMN && coordinate_stem(name).is_none();
    let as_labels = color.filter(can_be_labels).filter(|_| input.labels.is_none() && scores.is_none());
    let mut job = Job::open(input, &run, files, console, |mut options| {
        if options.columns == Columns::Numeric {
            options.columns = Columns::Numbered(COORDINATE_STEMS);
        }
        options.labels = options.labels.or(as_labels.map(str::to_owned));
        input.read(&ReadOptions { sparse: false, name_files: true, ..options })
    })?;
    let color = color.filter(|_| as_labels.is_none());
    take_arcsinh(arguments, job.data.labels.as_mut().filter(|_| color.is_none()))?;
    let layout = &job.data;
    console.note(layout.describe());
    console.warn(&layout.warnings);
    let scores = scores.as_ref().map(|path| read_scores(path, layout)).transpose()?.unwrap_or_default();

    console.progress("drawing", 0.0);
    let warnings = pictures::stage(&picture(arguments, layout, &scores, color)?, output, &job.outputs)?;
    job.commit()?;
    console.warn(&warnings);
    Ok(())
}

/// `--arcsinh` changes the values that colour the points, since a layout is drawn as it is.
fn take_arcsinh(arguments: &PlotArgs, colors: Option<&mut TextColumn>) -> Result<()> {
    let refusal = |cause: &str| Failure::new(BAD_USAGE, format!("--arcsinh {cause}"));
    let (cofactor, colors) = match (&arguments.input.arcsinh[..], colors) {
        ([], _) => return Ok(()),
        ([one], Some(colors)) if one.column.is_none() && one.value > 0.0 => (one.value, colors),
        _ => {
            return Err(refusal(
                "takes one cofactor above 0 here, for the values of either --color or --labels",
            ));
        }
    };
    for cell in colors.cells.iter_mut().filter(|cell| !cell.is_empty()) {
        let value =
            cell.parse().map_err(|_| refusal(&format!("needs numbers to colour by, not {cell:?}")))?;
        *cell = Step::arcsinh(value, cofactor).to_string();
    }
    colors.name = format!("asinh({} / {cofactor})", colors.name);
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
        let help = Some(format!("the columns beside the coordinates are {names:?}"));
        return Err(Failure {
            help,
            ..Failure::new(BAD_USAGE, format!("--color: there is no column {color:?}"))
        });
    }
    let mut picture = arguments.style(Picture::new(layout.values(), layout.columns()), layout.columns())?;
    if let Some(names) = layout.names() {
        picture = picture.axis_names(names.to_vec());
    }
    let scores = scores.iter().map(|(name, values)| {
        (if color == Some(name) { Extra::Color } else { Extra::Column })(Column::values(name, values))
    });
    Ok(pictures::text_columns(layout, color)
        .chain(scores)
        .fold(picture, |picture, column| column.add_to(picture)))
}

fn read_scores(path: &Path, layout: &Dataset) -> Result<Vec<Score>> {
    let table = nearfold_io::read(path, &[] as &[PathBuf], &ReadOptions::default())?;
    let refusal = |cause: String| Failure {
        help: Some("--scores takes what `nearfold evaluate --per-row` wrote for this layout".into()),
        ..Failure::in_file(path, cause)
    };
    let numbers = table.carried.iter().find(|text| text.name == ROW);
    let Some((numbers, names)) = numbers.zip(table.names()) else {
        return Err(refusal(format!("there is no column {ROW:?}")));
    };
    let row = |cell: &String| {
        let row = cell.parse().ok().filter(|&row: &usize| row < layout.rows());
        row.ok_or_else(|| refusal(format!("{cell:?} is not among the layout's {} rows", layout.rows())))
    };
    let rows: Vec<usize> = numbers.cells.iter().map(row).collect::<Result<_>>()?;
    // Labels that are numbers stand before the scores.
    let first = names.iter().position(|name| name.starts_with("trustworthiness")).unwrap_or(0);
    let score = |(column, name): (usize, &String)| {
        let mut values = vec![f32::NAN; layout.rows()];
        let lines = table.values().chunks_exact(names.len());
        rows.iter().zip(lines).for_each(|(&row, line)| values[row] = line[column]);
        (name.clone(), values)
    };
    Ok(names.iter().enumerate().skip(first).map(score).collect())
}
