//! Writes a result that has one row for each input row, in any format, chunk by chunk.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use super::matrix::{MatrixFormat, MatrixWriter};
use super::named_matrix::NamedMatrix;
use super::staging::{Outputs, close, require_extension};
use crate::analysis::Analysis;
use crate::data::{Dataset, thread_pool};
use crate::error::{Error, Result, catch_panics, choices, unwritable};
use crate::formats::detect::Format;
use crate::formats::fcs::FcsWriter;
use crate::formats::hdf5::write::{AnnDataWriter, FrameEncoding, Original};
use crate::input::folders;
use crate::map_record::MapRecord;
use crate::options::{FILE_COLUMN, ReadOptions, SAMPLE_COLUMN};
use crate::paths::{extension, is_standard_input};
use crate::result::{Numbers, ResultTable, with_gaps};
use crate::source::{Source, Stream};

enum Target {
    /// The writer starts with the first chunk, which shows the columns.
    Matrix(MatrixFormat, Option<MatrixWriter<BufWriter<File>>>),
    /// With the input, if the file is a copy of it.
    AnnData(Option<Original>, Option<AnnDataWriter>),
    Fcs(FcsWriter),
}

pub struct LayoutFile {
    path: PathBuf,
    target: Target,
    key: Option<String>,
    chooses_rows: bool,
    threads: Option<usize>,
    /// Of the columns that have no classes.
    numbers: Numbers,
    classes: HashMap<String, Vec<String>>,
    /// A matrix is written as it comes, so for one this has no values.
    result: ResultTable,
    /// The input's rows that the result lacks.
    dropped: Vec<usize>,
    analysis: Analysis,
    warnings: Vec<String>,
}

impl LayoutFile {
    /// Refuses, before the long work, a format that these inputs cannot be written in.
    pub fn new(path: &Path, inputs: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        require_extension(path, &[&MatrixFormat::EXTENSIONS[..], &["h5ad", "fcs"]].concat())?;
        let (chooses_rows, mut warnings) = (options.chooses_rows(), Vec::new());
        let target = match extension(path).as_str() {
            "fcs" => {
                let cause =
                    "this output is a copy of the input, which must be FCS files, not piped or transposed";
                let refusal =
                    || Error::new(path, cause).with_help("write .csv, .tsv, .npy, .parquet or .h5ad").usage();
                Target::Fcs(FcsWriter::open(
                    copyable(inputs, Format::Fcs, options)?.ok_or_else(refusal)?,
                    options,
                )?)
            }
            "h5ad" => {
                let mut original = only_anndata(inputs, options)?;
                if original
                    .take_if(|original| chooses_rows && original.encoding != FrameEncoding::Current)
                    .is_some()
                {
                    let kept = "the embedded matrix, its names and obs";
                    warnings.push(format!(
                        "of the chosen rows it keeps only {kept}, since the input's format is old"
                    ));
                }
                Target::AnnData(original, None)
            }
            _ => Target::Matrix(MatrixFormat::of(path)?, None),
        };
        let (path, key, numbers) = (path.to_owned(), options.key.clone(), Numbers::Real);
        let (classes, result, dropped, analysis) = Default::default();
        let threads = options.threads;
        Ok(Self {
            path,
            target,
            key,
            chooses_rows,
            threads,
            numbers,
            classes,
            result,
            dropped,
            analysis,
            warnings,
        })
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

    /// Whether the file keeps the input's annotations only if they are read, as [`ReadOptions::all_annotations`] has it.
    pub fn needs_all_annotations(&self) -> bool {
        matches!(self.target, Target::AnnData(None, _))
    }

    /// Call it before [`finish`](Self::finish).
    pub fn set_analysis(&mut self, analysis: Analysis) {
        self.analysis = analysis;
    }

    /// Says how the result's coordinates were made, for a file that holds the data too.
    pub fn set_record(&mut self, record: MapRecord) {
        self.result.record = Some(record);
    }

    /// Refuses, before the long work, a column beside the coordinates for which the file has no place.
    pub fn check_column(&self, name: &str) -> Result<()> {
        let Target::AnnData(Some(Original { path, encoding: FrameEncoding::StructuredArray, .. }), _) =
            &self.target
        else {
            return Ok(());
        };
        let cause = format!("its AnnData format is too old for a copy to take the column {name:?}");
        Err(Error::new(path, cause)
            .with_help("write a table, or first update the file: anndata.read_h5ad(OLD).write_h5ad(NEW)"))
    }

    /// Starts what needs no result, such as copying the input, so that it runs beside the long work.
    pub fn begin(&mut self, outputs: &Outputs) -> Result<()> {
        if let Target::AnnData(original, writer @ None) = &mut self.target {
            let start =
                |file| AnnDataWriter::new(file, original.clone(), self.chooses_rows, self.key.as_deref());
            *writer = Some(
                outputs.create(&self.path).and_then(start).map_err(|cause| unwritable(&self.path, cause))?,
            );
        }
        Ok(())
    }

    /// Adds the rows of `data`, whose results are `values` in columns of these `names`.
    pub fn write(
        &mut self,
        outputs: &Outputs,
        data: &Dataset,
        values: &[f32],
        names: &[String],
    ) -> Result<()> {
        self.begin(outputs)?;
        if self.result.names.is_empty() {
            let kind =
                |name| self.classes.remove(name).map_or_else(|| self.numbers.clone(), Numbers::Classes);
            (self.result.names, self.result.kinds) = (names.to_vec(), names.iter().map(kind).collect());
            let is_metadata = |name: &&String| ![SAMPLE_COLUMN, FILE_COLUMN].contains(&name.as_str());
            let metadata = Vec::from_iter(data.added.iter().filter(is_metadata).cloned());
            if matches!(self.target, Target::Fcs(_)) && !metadata.is_empty() {
                self.warnings.push(format!(
                    "FCS has no place for {}; write .h5ad or a table to keep them",
                    choices(&metadata)
                ));
            }
        }
        self.result.is_compensated |= data.is_compensated();
        if self.is_copy() {
            let earlier = self.result.rows().len() + self.dropped.len();
            self.dropped.extend(data.dropped.iter().map(|row| earlier + row));
            self.result.values.extend(values);
        }
        let chunk = NamedMatrix { values, names: names.to_vec(), text: data.text() };
        let mut attempt = || match &mut self.target {
            Target::Matrix(_, Some(writer)) => writer.write(&chunk),
            Target::Matrix(format, writer) => {
                let (file, kinds) =
                    (BufWriter::new(outputs.create(&self.path)?.0), self.result.kinds.clone());
                writer.insert(MatrixWriter::new(*format, file, &chunk, kinds, data)?).write(&chunk)
            }
            Target::AnnData(_, writer) => writer.iter_mut().try_for_each(|writer| writer.write(data)),
            Target::Fcs(_) => Ok(()),
        };
        attempt().map_err(|cause| unwritable(&self.path, cause))
    }

    /// Whether the file holds the data too. It takes clusters as a column of the result, and not as labels.
    pub fn is_copy(&self) -> bool {
        !matches!(self.target, Target::Matrix(..))
    }

    /// Stages the file, and returns warnings.
    pub fn finish(self, outputs: &Outputs) -> Result<Vec<String>> {
        let Self { path, target, mut result, dropped, analysis, mut warnings, threads, .. } = self;
        match target {
            Target::Matrix(_, Some(writer)) => {
                writer.finish().and_then(close).map_err(|cause| unwritable(&path, cause))?;
            }
            Target::Fcs(pool) if !result.names.is_empty() => {
                result.values = with_gaps(result.values, result.names.len(), &dropped, f32::NAN);
                warnings.extend(pool.warnings(&result));
                outputs.stage(&path, |file| pool.write(file, &result))?;
            }
            Target::AnnData(_, Some(writer)) if !result.values.is_empty() => {
                let finish =
                    || writer.finish(result, &dropped, analysis).map_err(|cause| unwritable(&path, cause));
                warnings.extend(thread_pool(&path, threads)?.install(|| catch_panics(&path, finish))?);
            }
            _ => return Err(unwritable(&path, "there are no rows")),
        }
        Ok(warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect())
    }
}

/// The input files, if all have this `format`, and can be read again as they were embedded.
fn copyable(inputs: &[PathBuf], format: Format, options: &ReadOptions) -> Result<Option<Vec<PathBuf>>> {
    let files = folders::expand(inputs.iter().map(PathBuf::as_path))?;
    for file in &files {
        // A pipe could not be read again.
        let is_ordinary = file.is_file() || !file.exists() && !is_standard_input(file);
        if options.transpose || !is_ordinary || Format::of(&Stream::open(file)?)? != format {
            return Ok(None);
        }
    }
    Ok(Some(files))
}

/// The input, if it is one AnnData file that can be copied.
fn only_anndata(inputs: &[PathBuf], options: &ReadOptions) -> Result<Option<Original>> {
    let files = copyable(inputs, Format::Hdf5, options)?;
    let Some([input]) = files.as_deref() else { return Ok(None) };
    let source = Source::open(input)?;
    catch_panics(input, || Original::of(input, source).map_err(|cause| Error::new(input, cause)))
}
