//! Writes a dataset's own matrix, with its text, and with all the digits of the columns that need them.

use std::io::{self, Seek, Write};

use super::matrix::{MatrixFormat, MatrixWriter};
use super::named_matrix::{NamedMatrix, Numbers};
use crate::data::{Dataset, TextColumn};

/// A sparse matrix is written with its zeros, this many values at a time.
const CHUNK_VALUES: usize = 1 << 22;

pub fn write_dataset(data: &Dataset, format: MatrixFormat, file: impl Write + Seek + Send) -> io::Result<()> {
    let numbered = || (1..=data.columns()).map(|number| format!("column{number}")).collect();
    let names = data.names().map_or_else(numbered, <[String]>::to_vec);
    let template = NamedMatrix { values: &[], names, text: data.text() };

    let mut writer =
        MatrixWriter::new(format, file, &template, Numbers::Real, &data.types, &data.precise_columns())?;
    let step = CHUNK_VALUES.div_ceil(data.columns());
    for rows in (0..data.rows()).step_by(step).map(|first| first..data.rows().min(first + step)) {
        let part = |whole: &&TextColumn| TextColumn {
            name: whole.name.clone(),
            cells: whole.cells[rows.clone()].to_vec(),
        };
        let (text, values): (Vec<_>, _) =
            (template.text.iter().map(part).collect(), data.dense_rows(rows.clone()));
        let chunk =
            NamedMatrix { values: &values, names: template.names.clone(), text: text.iter().collect() };
        writer.write_with_doubles(&chunk, &|row, column| data.exact(rows.start + row, column))?;
    }
    writer.finish().map(drop)
}
