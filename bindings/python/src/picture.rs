//! Pictures of a layout.

use std::io;
use std::path::PathBuf;

use nearfold::Input;
use nearfold_core::RowsView;
use nearfold_plot::{Column, Features, Format, Palette, Picture, Transform, USUAL_FEATURE_BYTES};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::Buffer;
use crate::inputs::Rows;
use crate::options::Keywords;

/// The picture, unless it went to a file, and the warnings.
pub type Drawn<'py> = (Bound<'py, PyBytes>, Vec<String>);

#[derive(FromPyObject)]
pub enum ColumnValues {
    Values(Buffer<f64>),
    WholeNumbers(Buffer<i64>),
    /// The classes, and each row's position among them.
    Levels(Vec<String>, Buffer<i64>),
    Text(Vec<String>),
}

fn column<'a>((name, values): &'a (String, ColumnValues)) -> Column<'a> {
    match values {
        ColumnValues::Values(values) => Column::values(name, values.values()),
        ColumnValues::WholeNumbers(values) => Column::whole_numbers(name, values.values()),
        ColumnValues::Levels(levels, codes) => Column::levels(name, levels, codes.values()),
        ColumnValues::Text(values) => Column::text(name, values),
    }
}

/// The package's `NativeFeatures`.
#[derive(FromPyObject)]
pub struct PyFeatures {
    matrix: Rows,
    names: Vec<String>,
    aliases: Vec<String>,
    noun: String,
    target_sum: Option<f32>,
    cofactors: Option<Vec<f32>>,
    embedded: Vec<bool>,
    private: Vec<bool>,
    variable: Vec<bool>,
}

impl PyFeatures {
    fn matrix(&self) -> PyResult<RowsView<'_>> {
        match self.matrix.input()? {
            Input::Dense(rows) => Ok(RowsView::Dense(rows)),
            Input::Sparse(rows) => Ok(RowsView::Sparse(rows)),
            _ => Err(PyValueError::new_err("the features must be on the host")),
        }
    }

    /// The picture has only these `rows` of the `matrix`.
    fn features<'a>(&'a self, matrix: &'a RowsView<'a>, rows: Option<&[usize]>) -> Features<'a> {
        let arcsinh = self.cofactors.clone().map(Transform::Arcsinh);
        Features {
            aliases: &self.aliases,
            noun: &self.noun,
            transform: self.target_sum.map(Transform::Counts).or(arcsinh).unwrap_or_default(),
            embedded: self.embedded.clone(),
            private: self.private.clone(),
            variable: self.variable.clone(),
            rows: rows.map(|rows| rows.iter().copied().map(Some).collect()),
            ..Features::new(matrix, &self.names)
        }
    }
}

/// Writes the file at `path`, or else returns a PNG or a widget's page. Each of the `colors` says whether it is a
/// feature, and gives its place among those or the `columns`.
#[pyfunction]
pub fn plot<'py>(
    py: Python<'py>,
    layout: Buffer<f32>,
    columns: Vec<(String, ColumnValues)>,
    colors: Vec<(bool, usize)>,
    features: Option<PyFeatures>,
    path: Option<PathBuf>,
    options: Keywords<'_>,
) -> PyResult<Drawn<'py>> {
    let mut picture = Picture::new(layout.values(), layout.shape()?.1).palette(palette(&options)?);
    picture = columns.iter().map(column).fold(picture, Picture::column);
    if let Some(axes) = options.take::<Vec<usize>>("axes")? {
        picture = picture.axes(&axes);
    }
    if let Some(title) = options.take::<String>("title")? {
        picture = picture.title(&title);
    }
    if let Some(noun) = options.take::<String>("noun")? {
        picture = picture.noun(&noun);
    }
    let rows = options.take::<Buffer<u64>>("rows")?;
    let rows = rows.map(|rows| Vec::from_iter(rows.values().iter().map(|&row| row as usize)));
    picture = rows.clone().into_iter().fold(picture, Picture::input_rows);
    picture = options.take("axis_names")?.into_iter().fold(picture, Picture::axis_names);
    picture = options.take("point_size")?.into_iter().fold(picture, Picture::point_size);
    picture = options.take("dpi")?.into_iter().fold(picture, Picture::dpi);
    picture = options.take("names")?.into_iter().fold(picture, Picture::names);
    picture = options.take("split")?.into_iter().fold(picture, Picture::split_by);
    let bytes = options.take("feature_size")?.unwrap_or(USUAL_FEATURE_BYTES);
    let is_widget = options.take("widget")? == Some(true);
    let mut picture = options.finish(if is_widget { picture.widget() } else { picture })?;

    let matrix = features.as_ref().map(PyFeatures::matrix).transpose()?;
    let features = features.as_ref().zip(matrix.as_ref());
    let features = features.map(|(features, matrix)| features.features(matrix, rows.as_deref()));
    draw(py, |drawn| {
        let unsaved = if is_widget { Format::Html } else { Format::Png };
        let format = path.as_deref().map_or(Ok(unsaved), Format::of)?;
        let wanted = Vec::from_iter(colors.iter().filter(|color| color.0).map(|color| color.1));
        let read = features.as_ref().map(|features| features.columns(&wanted)).transpose()?;
        let mut read = read.into_iter().flatten();
        for (is_feature, at) in colors {
            picture = match is_feature.then(|| read.next()).flatten() {
                Some(feature) => picture.color(feature),
                None => picture.color_by(at),
            };
        }
        if let Some(features) = features.filter(|_| format == Format::Html) {
            picture = picture.hold_features(&features, bytes)?;
        }
        path.map_or_else(|| picture.write(format, drawn), |path| picture.save(&path))
    })
}

pub fn palette(options: &Keywords<'_>) -> PyResult<Palette> {
    let parse =
        |text: String| text.parse().map_err(|cause| PyValueError::new_err(format!("palette: {cause}")));
    options.take::<String>("palette")?.map_or(Ok(Palette::default()), parse)
}

/// Runs `write`, which returns warnings, without the GIL.
pub fn draw(
    py: Python<'_>,
    write: impl FnOnce(&mut Vec<u8>) -> io::Result<Vec<String>> + Send,
) -> PyResult<Drawn<'_>> {
    let mut drawn = Vec::new();
    // Threads of its own, since those of a global pool would be missing after a fork.
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(io::Error::other)?;
    match py.detach(|| pool.install(|| write(&mut drawn))) {
        Ok(warnings) => Ok((PyBytes::new(py, &drawn), warnings)),
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            Err(PyValueError::new_err(error.to_string()))
        }
        Err(error) => Err(error.into()),
    }
}
