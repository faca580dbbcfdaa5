//! Writes a result that has one row for each input row, in any format, chunk by chunk.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use super::analysis::Analysis;
use super::matrix::{MatrixFormat, MatrixWriter};
use super::named_matrix::NamedMatrix;
use super::staging::{Outputs, close, require_extension};
use crate::data::Dataset;
use crate::error::{Error, Result, catch_panics, unwritable};
use crate::formats::detect::Format;
use crate::formats::{fcs, hdf5};
use crate::input::folders;
use crate::options::ReadOptions;
use crate::paths::{extension, is_standard_input};
use crate::result::{Numbers, ResultTable};
use crate::source::{Source, Stream};

enum Target {
    /// The writer starts with the first chunk, which shows the columns.
    Matrix(MatrixFormat, Option<MatrixWriter<BufWriter<File>>>),
    /// The input, and whether its `obs` takes more columns.
    AnnData(PathBuf, Source, bool),
    Fcs(fcs::FcsWriter),
}

pub struct LayoutFile {
    path: PathBuf,
    target: Target,
    /// Of the columns that have no classes.
    numbers: Numbers,
    classes: HashMap<String, Vec<String>>,
    /// For a copy of the input it has a row for each of its rows, which is NaN for one that was dropped.
    result: ResultTable,
}

impl LayoutFile {
    /// Refuses, before the long work, a format that these inputs cannot be written in.
    pub fn new(path: &Path, inputs: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        require_extension(path, &[&MatrixFormat::EXTENSIONS[..], &["h5ad", "fcs"]].concat())?;
        let files = |format: Format, needs: &str| {
            let files = folders::expand(inputs.iter().map(PathBuf::as_path))?;
            for file in &files {
                // A pipe could not be read again.
                let is_copyable = (file.is_file() || !file.exists() && !is_standard_input(file))
                    && Format::of(&Stream::open(file)?)? == format;
                if !is_copyable || options.transpose {
                    return Err(not_a_copy(path, needs));
                }
            }
            Ok(files)
        };
        let target = match extension(path).as_str() {
            "fcs" => Target::Fcs(fcs::FcsWriter::open(files(Format::Fcs, "FCS files")?, options)?),
            "h5ad" => {
                let needs = "one AnnData file";
                let [input] = &files(Format::Hdf5, needs)?[..] else { return Err(not_a_copy(path, needs)) };
                let source = Source::open(input)?;
                let takes =
                    || hdf5::write::takes_columns(source.clone()).map_err(|cause| Error::new(input, cause));
                let takes_columns = catch_panics(input, takes)?.ok_or_else(|| not_a_copy(path, needs))?;
                Target::AnnData(input.clone(), source, takes_columns)
            }
            _ => Target::Matrix(MatrixFormat::of(path)?, None),
        };
        let (path, numbers) = (path.to_owned(), Numbers::Real);
        Ok(Self { path, target, numbers, classes: HashMap::new(), result: ResultTable::default() })
    }

    /// Says that the result is whole numbers, before any is written.
    pub fn expect_whole_numbers(&mut self) {
        self.numbers = Numbers::Whole;
    }

    /// Says that the result's column `name` numbers these `classes`, before any is written.
    pub fn name_classes(&mut self, name: &str, classes: &[String]) {
        self.classes.insert(name.into(), classes.to_vec());
    }

    /// Whether the file has a place for an [`Analysis`].
    pub fn takes_analysis(&self) -> bool {
        matches!(self.target, Target::AnnData(..))
    }

    /// Call it before [`write`](Self::write).
    pub fn set_analysis(&mut self, _analysis: Analysis) {}

    /// Refuses, before the long work, a column beside the coordinates for which the file has no place.
    pub fn check_column(&self, name: &str) -> Result<()> {
        let Target::AnnData(input, _, false) = &self.target else { return Ok(()) };
        let cause = format!("its AnnData format is too old for a copy to take the column {name:?}");
        Err(Error::new(input, cause)
            .with_help("write a table, or first update the file: anndata.read_h5ad(OLD).write_h5ad(NEW)"))
    }

    /// Adds the rows of `data`, whose results are `values` in columns of these `names`.
    pub fn write(
        &mut self,
        outputs: &Outputs,
        data: &Dataset,
        values: &[f32],
        names: &[String],
    ) -> Result<()> {
        if self.result.names.is_empty() {
            let kind =
                |name| self.classes.remove(name).map_or_else(|| self.numbers.clone(), Numbers::Classes);
            (self.result.names, self.result.kinds) = (names.to_vec(), names.iter().map(kind).collect());
        }
        let Target::Matrix(format, writer) = &mut self.target else {
            let (mut rows, gap) = (values.chunks_exact(names.len()), vec![f32::NAN; names.len()]);
            for row in 0..data.rows() + data.dropped.len() {
                let is_dropped = data.dropped.binary_search(&row).is_ok();
                self.result.values.extend(if is_dropped { &gap } else { rows.next().unwrap_or(&gap) });
            }
            return Ok(());
        };
        let chunk = NamedMatrix { values, names: names.to_vec(), text: data.text() };
        let mut attempt = || match writer {
            Some(writer) => writer.write(&chunk),
            None => {
                let file = BufWriter::new(outputs.create(&self.path)?.0);
                writer
                    .insert(MatrixWriter::new(*format, file, &chunk, self.result.kinds.clone(), &data.types)?)
                    .write(&chunk)
            }
        };
        attempt().map_err(|cause| unwritable(&self.path, cause))
    }

    /// Whether the file is a copy of the input, which takes numbers but no labels.
    pub fn is_copy(&self) -> bool {
        !matches!(self.target, Target::Matrix(..))
    }

    /// Stages the file, and returns warnings.
    pub fn finish(self, outputs: &Outputs) -> Result<Vec<String>> {
        let Self { path, target, result, .. } = self;
        match target {
            _ if result.names.is_empty() => return Err(unwritable(&path, "there are no rows")),
            Target::Matrix(_, writer) => {
                let closed = writer.map_or(Ok(()), |writer| close(writer.finish()?));
                closed.map_err(|cause| unwritable(&path, cause))?;
            }
            Target::Fcs(pool) => outputs.stage(&path, |file| pool.write(file, &result))?,
            Target::AnnData(input, original, _) => {
                let (file, copy) = outputs.create(&path).map_err(|cause| unwritable(&path, cause))?;
                let add = || {
                    hdf5::write::add_result((&input, original), (file, &copy), &result)
                        .map_err(|cause| unwritable(&path, cause))
                };
                let warning = |name| format!("{}: {name} replaces the one in the input", path.display());
                return Ok(catch_panics(&path, add)?.iter().map(warning).collect());
            }
        }
        Ok(Vec::new())
    }
}

fn not_a_copy(path: &Path, needs: &str) -> Error {
    let cause = format!("this output is a copy of the input, which must be {needs}, not piped or transposed");
    Error::new(path, cause).with_help("write .csv, .tsv, .npy or .parquet").usage()
}
