//! Pictures of a layout.

use std::io;
use std::path::PathBuf;

use nearfold_plot::{Column, Format, Picture};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::Buffer;
use crate::options::Keywords;

#[derive(FromPyObject)]
pub enum ColumnValues {
    Values(Buffer<f64>),
    /// The classes, and each row's position among them.
    Levels(Vec<String>, Buffer<i64>),
    Text(Vec<String>),
}

fn column<'a>((name, values): &'a (String, ColumnValues)) -> Column<'a> {
    match values {
        ColumnValues::Values(values) => Column::values(name, values.values()),
        ColumnValues::Levels(levels, codes) => Column::levels(name, levels, codes.values()),
        ColumnValues::Text(values) => Column::text(name, values),
    }
}

/// Writes the file at `path`, or else returns a PNG. The warnings come with it.
#[pyfunction]
pub fn plot<'py>(
    py: Python<'py>,
    layout: Buffer<f32>,
    path: Option<PathBuf>,
    color: Option<(String, ColumnValues)>,
    columns: Vec<(String, ColumnValues)>,
    options: Keywords<'_>,
) -> PyResult<(Bound<'py, PyBytes>, Vec<String>)> {
    let mut picture = Picture::new(layout.values(), layout.shape()?.1);
    if let Some(color) = &color {
        picture = picture.color(column(color));
    }
    picture = columns.iter().map(column).fold(picture, Picture::column);
    if let Some(axes) = options.take::<Vec<usize>>("axes")? {
        picture = picture.axes(&axes);
    }
    if let Some(title) = options.take::<String>("title")? {
        picture = picture.title(&title);
    }
    picture = options.take("axis_names")?.into_iter().fold(picture, Picture::axis_names);
    picture = options.take("point_size")?.into_iter().fold(picture, Picture::point_size);
    picture = options.take("dpi")?.into_iter().fold(picture, Picture::dpi);
    picture = options.take("names")?.into_iter().fold(picture, Picture::names);
    let (picture, mut png) = (options.finish(picture)?, Vec::new());
    let drawn = py.detach(|| match &path {
        Some(path) => picture.save(path),
        None => picture.write(Format::Png, &mut png),
    });
    match drawn {
        Ok(warnings) => Ok((PyBytes::new(py, &png), warnings)),
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            Err(PyValueError::new_err(error.to_string()))
        }
        Err(error) => Err(error.into()),
    }
}
