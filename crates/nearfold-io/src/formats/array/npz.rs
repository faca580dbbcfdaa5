//! NPZ archives: named NPY arrays, or the parts of a SciPy sparse matrix.

use std::io::{Cursor, Read};

use zip::{CompressionMethod, ZipArchive};

use super::element::index;
use super::npy::{Header, LONGEST_HEADER};
use super::reader::Matrix;
use super::view::Array;
use crate::budget::Budget;
use crate::columns::selection;
use crate::data::{BLOCK_VALUES, ColumnType, Dataset, Sparse, TextColumn, needs_residual};
use crate::error::{Error, Loaded, Parsed, Result, Stopped, quoted};
use crate::request::Request;
use crate::source::Source;

pub(crate) struct Archive {
    zip: ZipArchive<Cursor<Source>>,
    source: Source,
    budget: Budget,
    /// Why a temporary file failed, which is no fault of an array.
    failure: Option<Error>,
}

impl Archive {
    pub(crate) fn new(source: Source, budget: &Budget) -> Parsed<Self> {
        let zip = ZipArchive::new(Cursor::new(source.clone()))
            .map_err(|cause| format!("this is not an NPZ archive or a workbook: {cause}"))?;
        Ok(Self { zip, source, budget: budget.clone(), failure: None })
    }

    pub(crate) fn is_workbook(&self) -> bool {
        self.zip.index_for_name("[Content_Types].xml").is_some()
    }

    fn names(&self) -> Vec<String> {
        let files = self.zip.file_names().flatten();
        files.filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())).collect()
    }

    fn position(&self, name: &str) -> Parsed<usize> {
        let position = self.zip.index_for_name(&format!("{name}.npy"));
        position.ok_or_else(|| format!("the archive has no array named `{name}`"))
    }

    fn header(&mut self, name: &str) -> Option<Header> {
        let (position, mut bytes) = (self.position(name).ok()?, Vec::new());
        self.zip.by_index(position).ok()?.take(2 * LONGEST_HEADER as u64).read_to_end(&mut bytes).ok()?;
        Header::parse(&bytes).ok()
    }

    pub(crate) fn array(&mut self, name: &str) -> Parsed<Array> {
        let position = self.position(name)?;
        let bytes = self.entry(position).map_err(|stopped| match stopped {
            Stopped::Cause(cause) => cause,
            Stopped::Error(error) => self.failure.insert(error).to_string(),
        });
        bytes.and_then(|bytes| Array::of_npy(&bytes)).map_err(|cause| format!("`{name}`: {cause}"))
    }

    /// An uncompressed entry is not copied.
    fn entry(&mut self, position: usize) -> Loaded<Source> {
        let mut entry = self.zip.by_index(position).map_err(|cause| cause.to_string())?;
        let start = entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored);
        if let Some(stored) = start.and_then(|start| self.source.part(start as usize, entry.size() as usize))
        {
            let mut checksum = flate2::Crc::new();
            for block in stored.chunks(BLOCK_VALUES * size_of::<f32>()) {
                checksum.update(block);
                if stored.len() > self.budget.share() {
                    stored.release_part(block);
                }
            }
            if checksum.sum() == entry.crc32() {
                return Ok(stored);
            }
        }
        Source::of_reader(&mut entry, &self.budget)
    }

    /// Every element of an array of numbers, row after row.
    pub(crate) fn numbers<T>(
        &mut self,
        name: &str,
        expected: &str,
        mut convert: impl FnMut(f64) -> Option<T>,
    ) -> Parsed<([usize; 2], Vec<T>)> {
        let array = self.array(name)?;
        if array.element.is_text() {
            return Err(format!("`{name}` holds text, not numbers"));
        }
        let mut values = Vec::with_capacity(array.rows * array.columns);
        for row in 0..array.rows {
            for column in 0..array.columns {
                let value = array.number(row, column);
                let refusal = || format!("`{name}`[{row}, {column}] is {value:?}, not {expected}");
                values.push(convert(value).ok_or_else(refusal)?);
            }
        }
        Ok(([array.rows, array.columns], values))
    }

    fn indices<T: TryFrom<u64>>(&mut self, name: &str) -> Parsed<Vec<T>> {
        Ok(self.numbers(name, "an index", index)?.1)
    }

    /// The matrix that `scipy.sparse.save_npz` wrote, and the name of its layout.
    fn sparse(&mut self) -> Parsed<(Dataset, String)> {
        let format = self.array("format")?.texts().concat();
        let shape = self.indices("shape")?;
        let shape: [usize; 2] = shape.try_into().map_err(|_| "the sparse array must be rows x columns")?;
        let (mut exact, mut at) = (Vec::new(), 0);
        let (_, values) = self.numbers("data", "a number", |value| {
            exact.extend(needs_residual(value).then_some((at, value)));
            at += 1;
            Some(value as f32)
        })?;
        let matrix = match format.as_str() {
            "csr" | "csc" => Dataset::of_compressed(
                shape,
                format == "csc",
                (self.indices("indptr")?, self.indices("indices")?),
                (values, exact),
            ),
            "coo" => {
                let (rows, columns): (Vec<u32>, Vec<u32>) = (self.indices("row")?, self.indices("col")?);
                if rows.len() != values.len() || columns.len() != values.len() {
                    return Err("`row`, `col` and `data` differ in length".into());
                }
                let entries = (0..values.len()).map(|at| (rows[at], columns[at], values[at]));
                let mut dataset = Dataset::of_sparse(Sparse::of_entries(shape, entries)?);
                let locate = |(at, value): (usize, f64)| (rows[at] as usize, columns[at] as usize, value);
                dataset.set_exact(exact.into_iter().map(locate).collect());
                Ok(dataset)
            }
            _ => Err(format!("the sparse layout {} is not read; save it after .tocsr()", quoted(&format))),
        };
        Ok((matrix?, format))
    }
}

pub(crate) fn read_npz(request: &Request, mut archive: Archive) -> Result<Dataset> {
    read_arrays(request, &mut archive).map_err(|error| archive.failure.unwrap_or(error))
}

fn read_arrays(request: &Request, archive: &mut Archive) -> Result<Dataset> {
    let names = archive.names();
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    if request.options.key.is_none() && ["format", "shape", "data"].into_iter().all(has) {
        let (matrix, format) = archive.sparse().map_err(|cause| request.error(cause))?;
        let dataset = Dataset { notes: vec![format!("SciPy sparse NPZ ({format})")], ..matrix };
        return selection::apply(request, dataset, &[]);
    }
    let headers: Vec<_> = names.iter().map(|name| archive.header(name)).collect();
    let key = choose(request, &names, &headers)?;
    let array = archive.array(key).map_err(|cause| request.error(cause))?;
    let rows = array.rows;

    // Vectors with an entry for each row are ids or labels.
    let mut beside = Vec::new();
    for (name, header) in names.iter().zip(&headers) {
        if name != key && header.as_ref().is_some_and(|header| header.shape == [rows as u64]) {
            beside.push((name, archive.array(name).map_err(|cause| request.error(cause))?));
        }
    }
    let mut request = request.clone();
    let labels = request.options.labels.take_if(|wanted| beside.iter().any(|(name, _)| *name == wanted));
    let mut dataset = Matrix::new(&request, array, &format!("NPZ, array {}", quoted(key)))?.rows(0..rows)?;
    for (name, array) in beside {
        if array.element.is_text() {
            dataset.types.insert(name.clone(), ColumnType::Text);
        }
        dataset
            .add_text(TextColumn { name: name.clone(), cells: array.texts() }, labels.as_ref() == Some(name));
    }
    Ok(dataset)
}

/// The array that the user named, or else the only one, or else the only matrix.
fn choose<'a>(request: &Request, names: &'a [String], headers: &[Option<Header>]) -> Result<&'a String> {
    let is_matrix = |header: &Header| header.shape.len() > 1 && !header.element.is_text();
    let matrices: Vec<_> =
        (0..names.len()).filter(|&at| headers[at].as_ref().is_some_and(is_matrix)).collect();
    let cause = match (&request.options.key, names, &matrices[..]) {
        (_, [], _) => {
            return Err(request.error("the ZIP archive holds no NPY arrays").with_help("unpack it"));
        }
        (Some(key), ..) => match names.iter().find(|name| *name == key) {
            Some(name) => return Ok(name),
            None => format!("the archive has no array named {}", quoted(key)),
        },
        (None, [only], _) => return Ok(only),
        (None, _, &[only]) => return Ok(&names[only]),
        _ => "the archive holds several arrays".to_owned(),
    };
    Err(request.error(cause).choose_with("--key", names))
}
