//! The arguments that name the data's files and say how to read them.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use nearfold_io::{
    Columns, Condition, Dataset, DecimalMark, Delimiter, Missing, ReadOptions, RowIds, TextEncoding,
};

use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// The data, with a row for each cell or sample: CSV, TSV, xlsx, NPY, NPZ, IDX, Matrix Market, 10x, h5ad, h5mu,
    /// Zarr, loom, Parquet, Arrow or FCS. Several files are stacked, and - is standard input
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// Labels such as cell types, which colour the picture and are copied to the output: a column's name or number, or
    /// a file
    #[arg(long, value_name = "COLUMN|FILE", value_parser = OsStringValueParser::new().map(LabelSource::of))]
    pub labels: Option<LabelSource>,
    /// Match the rows of a map or a file of labels to the data by position, even if they have ids; and those of
    /// --metadata, if its ids match none
    #[arg(long)]
    pub ignore_ids: bool,
    /// Use only these columns: names, numbers from 1, ranges such as 3-10, patterns such as 'CD*', @FILE with a name on each line, or all [default: those that hold
    /// numbers and are not ids, labels, dates or an earlier map]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// Do not use these columns, such as 'MT-*'. They are still copied to an output table, but not to an HTML page
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Join this table's columns to the rows, by id or by sample: CSV, TSV, xlsx or Parquet. Repeat it for several
    #[arg(long, value_name = "FILE")]
    metadata: Vec<PathBuf>,
    /// Keep only the rows that meet this, such as cluster=3,5, type!=doublet or 'CD45>100'. Values are the file's own,
    /// before any arcsinh or normalising. Repeat it for several conditions
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
    /// Keep at most this many rows of each input, chosen at random by --seed
    #[arg(long, value_name = "N")]
    subsample: Option<NonZeroUsize>,
    /// Which part of the file to read: a sheet, an array, a modality, an FCS data set, a kind of 10x
    /// feature, or a matrix such as obsp/connectivities
    #[arg(long, visible_alias = "sheet", value_name = "NAME", conflicts_with_all = ["layer", "obsm"])]
    pub key: Option<String>,
    /// Read this layer of an .h5ad
    #[arg(long, value_name = "NAME", conflicts_with = "obsm")]
    layer: Option<String>,
    /// Read this entry of an .h5ad's obsm, such as X_pca
    #[arg(long, value_name = "NAME")]
    obsm: Option<String>,
    /// Swap rows and columns, as when genes are in rows and cells in columns
    #[arg(long)]
    transpose: bool,
    /// On a missing value: stop, drop its row, or fill in its column's mean [default: error]
    #[arg(long, value_name = "HOW")]
    missing: Option<MissingArg>,
    /// Compensate each FCS file with the spillover matrix that it holds
    #[arg(long, conflicts_with_all = ["layer", "obsm"])]
    pub compensate: bool,
    /// Replace each value x by asinh(x / C). The cofactor C is usually 5 for mass cytometry and 150 for fluorescence.
    /// NAME=C sets it for one column
    #[arg(long, value_name = "C[,NAME=C...]", value_delimiter = ',', value_parser = Cofactor::parse)]
    pub arcsinh: Vec<Cofactor>,
    /// Whether a table's first row names its columns [default: detected]
    #[arg(long, value_parser = PossibleValuesParser::new(["yes", "no"]).map(|answer| answer == "yes"))]
    header: Option<bool>,
    /// What separates a table's columns [default: detected]
    #[arg(long, value_name = "MARK")]
    delimiter: Option<Separator>,
    /// A table's decimal mark [default: detected]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// A table's text encoding, such as windows-1251 [default: detected]
    #[arg(long, value_name = "NAME")]
    encoding: Option<TextEncoding>,
}

#[derive(Clone, Copy, ValueEnum)]
enum MissingArg {
    Error,
    Drop,
    Mean,
}

#[derive(Clone, Copy, ValueEnum)]
enum Separator {
    #[value(alias = ",")]
    Comma,
    #[value(alias = ";")]
    Semicolon,
    #[value(aliases = ["\t", "\\t"])]
    Tab,
    #[value(alias = "|")]
    Bar,
    #[value(alias = " ")]
    Space,
}

#[derive(Clone, Copy, ValueEnum)]
enum Decimal {
    Point,
    Comma,
}

impl InputArgs {
    pub fn options(&self) -> ReadOptions {
        let within = |group: &str, name: &Option<String>| name.as_ref().map(|name| format!("{group}/{name}"));
        ReadOptions {
            columns: if self.columns.is_empty() {
                Columns::Numeric
            } else {
                Columns::Only(self.columns.clone())
            },
            exclude: self.exclude.clone(),
            labels: match &self.labels {
                Some(LabelSource::Column(column)) => Some(column.clone()),
                _ => None,
            },
            key: self.key.clone().or(within("obsm", &self.obsm)).or(self.layer_key()),
            metadata: self.metadata.clone(),
            conditions: self.conditions.clone(),
            subsample: self.subsample.map(usize::from),
            ignore_ids: self.ignore_ids,
            transpose: self.transpose,
            missing: match self.missing {
                None | Some(MissingArg::Error) => Missing::Error,
                Some(MissingArg::Drop) => Missing::Drop,
                Some(MissingArg::Mean) => Missing::Mean,
            },
            compensate: self.compensate,
            compensate_as_recorded: true,
            header: self.header,
            delimiter: self.delimiter.map(|mark| match mark {
                Separator::Comma => Delimiter::Byte(b','),
                Separator::Semicolon => Delimiter::Byte(b';'),
                Separator::Tab => Delimiter::Byte(b'\t'),
                Separator::Bar => Delimiter::Byte(b'|'),
                Separator::Space => Delimiter::Blanks,
            }),
            decimal: self.decimal.map(|mark| match mark {
                Decimal::Point => DecimalMark::Point,
                Decimal::Comma => DecimalMark::Comma,
            }),
            encoding: self.encoding,
            ..ReadOptions::default()
        }
    }

    pub fn layer_key(&self) -> Option<String> {
        self.layer.as_ref().map(|name| format!("layers/{name}"))
    }

    /// All the rows, with any labels from a file.
    pub fn read(&self, options: &ReadOptions, console: &Console) -> nearfold_io::Result<Dataset> {
        let mut data = nearfold_io::read(&self.inputs[0], &self.inputs[1..], options)?;
        if let Some(path) = self.labels_file()
            && let Some(note) = nearfold_io::attach_labels(path, &mut data, options)?
        {
            console.note(note);
        }
        Ok(data)
    }

    pub fn ids<'a>(&'a self, data: &'a Dataset) -> RowIds<'a> {
        RowIds::of(if let [only] = &self.inputs[..] { only } else { "the input".as_ref() }, data)
    }

    /// The data, and every other file that these flags name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let lists =
            self.columns.iter().chain(&self.exclude).filter_map(|value| nearfold_io::list_file(value));
        self.inputs.iter().chain(&self.metadata).map(PathBuf::as_path).chain(self.labels_file()).chain(lists)
    }

    pub fn labels_file(&self) -> Option<&Path> {
        match &self.labels {
            Some(LabelSource::File(path)) => Some(path),
            _ => None,
        }
    }
}

/// One value of `--arcsinh`: for a named column, or else for all columns that are not named.
#[derive(Clone)]
pub struct Cofactor {
    pub column: Option<String>,
    pub value: f32,
}

impl Cofactor {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let (column, digits) =
            text.rsplit_once('=').map_or((None, text), |(column, digits)| (Some(column.into()), digits));
        let value = digits.trim().parse().ok().filter(|value: &f32| value.is_finite() && *value >= 0.0);
        Ok(Self { column, value: value.ok_or("a cofactor must be a number from 0 up")? })
    }
}

#[derive(Clone)]
pub enum LabelSource {
    Column(String),
    File(PathBuf),
}

impl LabelSource {
    /// A bare word is a column even if a file has that name, so that the folder cannot change its meaning.
    fn of(value: std::ffi::OsString) -> Self {
        let path = PathBuf::from(value);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_bare = extension.is_empty() && path.components().count() == 1;
        if ["npy", "txt", "csv", "tsv"].iter().any(|known| extension == *known) || (!is_bare && path.exists())
        {
            Self::File(path)
        } else {
            Self::Column(path.to_string_lossy().into_owned())
        }
    }
}
