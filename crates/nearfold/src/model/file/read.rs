//! Reads a model's file, and trusts none of it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use nearfold_core::{Error, Matrix, Neighbors, Result, Rows, SparseMatrix};
use safetensors::{Dtype, SafeTensors};

use super::format::{Description, KEY, VERSION, checksum};
use super::parts::{read_labels, read_preprocessor, read_reducer};
use crate::model::fitted::{FittedRows, Model};
use crate::model::map::Map;
use crate::neighbors::Duplicates;
use crate::preprocess::tensors::{Parsed, Reader};

impl Model {
    /// Reads what [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display();
        let bytes =
            std::fs::read(&path).map_err(|cause| Error::Model(format!("{name} cannot be read: {cause}")))?;
        parse(&bytes).map_err(|cause| Error::Model(format!("{name} {cause}")))
    }

    /// Reads the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        parse(bytes).map_err(|cause| Error::Model(format!("the model {cause}")))
    }
}

/// An error finishes a sentence about the file.
fn parse(bytes: &[u8]) -> Parsed<Model> {
    const FOREIGN: &str = "is not a nearfold model";
    let broken = |cause| match bytes.get(8) {
        Some(b'{') => format!("is cut short or damaged: {cause}"),
        _ => FOREIGN.to_owned(),
    };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(broken)?;
    let text = header.metadata().as_ref().and_then(|entries| entries.get(KEY)).ok_or(FOREIGN)?;
    let damaged = |cause| format!("is damaged: {cause}");
    let version = serde_json::from_str::<serde_json::Value>(text).map_err(damaged)?["version"].as_u64();
    if let Some(newer) = version.filter(|&version| version > VERSION) {
        return Err(format!(
            "has format version {newer}, and this nearfold reads up to {VERSION}; install a newer one"
        ));
    }
    if checksum(bytes).is_none_or(|(at, sum)| !bytes[at..].starts_with(sum.as_bytes())) {
        return Err("was altered or damaged: its checksum does not match".into());
    }
    let description = serde_json::from_str(text).map_err(damaged)?;
    model(description, &SafeTensors::deserialize(bytes).map_err(broken)?)
        .map_err(|cause| format!("is damaged: {cause}"))
}

fn model(description: Description, tensors: &SafeTensors<'_>) -> Parsed<Model> {
    let Description { column_names, search, placing, seed, options, metadata, .. } = description;
    let file = Reader { prefix: String::new(), tensors };
    let (layout, preprocessor) =
        (file.matrix("layout", None)?, read_preprocessor(&description.preprocessor, "", tensors)?);
    let (reduced, output) = (preprocessor.input.columns, preprocessor.output());
    let reducer =
        description.reduction.map(|part| read_reducer(part, reduced, options["reduction"].clone(), tensors));
    let (reducer, labels) = (reducer.transpose()?, read_labels(description.labels, layout.rows(), &file)?);
    let columns = reducer.as_ref().map_or(reduced, |reducer| reducer.preprocessor.input.columns);
    let duplicates = file.has("distinct").then(|| duplicates(&file, &layout)).transpose()?;
    let compared = duplicates.as_ref().map_or(layout.rows(), |duplicates| duplicates.distinct.len());
    let scale = description.scale.unwrap_or(1.0);
    let lengths = file.has("lengths").then(|| file.matrix("lengths", Some(compared))).transpose()?;
    let lists = file.has("neighbors.indices").then(|| lists(&file, compared)).transpose()?;
    let disconnected =
        file.has("disconnected").then(|| file.indices("disconnected", layout.rows())).transpose()?;
    let rows = match description.typical_distance {
        Some(typical) => FittedRows::Distances(typical),
        None if output.sparse => FittedRows::Preprocessed(Rows::Sparse(sparse_rows(&file, output.columns)?)),
        None => FittedRows::Preprocessed(Rows::Dense(file.matrix("reference", None)?)),
    };
    let shape = match &rows {
        FittedRows::Preprocessed(rows) => (rows.view().rows(), rows.view().columns()),
        FittedRows::Distances(_) => (compared, layout.rows()),
    };
    let named = column_names.as_ref().is_none_or(|names| names.len() == columns);
    let measurable =
        output.sparse || !search.metric.compares_sets() || description.typical_distance.is_some();
    if shape != (compared, output.columns)
        || !measurable
        || !named
        || !(f32::MIN_POSITIVE..=f32::MAX).contains(&scale)
        || lengths.as_ref().is_some_and(|lengths| lengths.columns() != 2)
        || !placing.is_valid(layout.columns())
    {
        return Err("its parts do not belong together".into());
    }
    Ok(Model {
        reducer,
        labels,
        preprocessor,
        rows: Arc::new(rows),
        lengths,
        lists: lists.map(Arc::new),
        graph_source: description.graph,
        map: Map::new(layout, duplicates, scale),
        disconnected: disconnected.unwrap_or_default(),
        search,
        placing,
        seed,
        options,
        column_names,
        metadata,
        caches: Default::default(),
    })
}

fn duplicates(file: &Reader<'_>, layout: &Matrix) -> Parsed<Duplicates> {
    let distinct = file.indices("distinct", layout.rows())?;
    let groups: Vec<u32> = if file.has("groups") {
        file.values("groups", Dtype::U32)?.1
    } else {
        // Copies have the place of their first.
        let place = |row: usize| bytemuck::cast_slice::<f32, u32>(layout.row(row));
        let sets: HashMap<_, u32> = distinct.iter().map(|&row| place(row as usize)).zip(0..).collect();
        (0..layout.rows()).filter_map(|row| sets.get(place(row)).copied()).collect()
    };
    let fits = groups.len() == layout.rows() && groups.iter().all(|&group| (group as usize) < distinct.len());
    fits.then_some(Duplicates { distinct, groups })
        .ok_or_else(|| "its sets of copies do not fit its rows".into())
}

/// Whole lists in normal form, among so many `rows`.
fn lists(file: &Reader<'_>, rows: usize) -> Parsed<Neighbors> {
    let distances = file.matrix("neighbors.distances", Some(rows))?;
    let (indices, k): (Vec<u32>, _) = (file.values("neighbors.indices", Dtype::U32)?.1, distances.columns());
    let mut listed_by = vec![usize::MAX; rows];
    let mut is_normal = |(row, others): (usize, &[u32])| {
        listed_by[row] = row;
        let is_new = |&other: &u32| {
            listed_by.get_mut(other as usize).is_some_and(|by| std::mem::replace(by, row) != row)
        };
        distances.row(row).is_sorted() && others.iter().all(is_new)
    };
    if indices.len() != rows * k || !indices.chunks_exact(k).enumerate().all(&mut is_normal) {
        return Err("its neighbours do not fit its rows".into());
    }
    Ok(Neighbors::from_sorted(indices, distances.into_values(), rows, k))
}

fn sparse_rows(file: &Reader<'_>, columns: usize) -> Parsed<SparseMatrix> {
    let offsets = file.values("reference.offsets", Dtype::U64)?.1;
    let indices = file.values("reference.indices", Dtype::U32)?.1;
    let values = file.values("reference.values", Dtype::F32)?.1;
    let matrix = SparseMatrix::new(offsets, indices, values, columns).map_err(|cause| cause.to_string())?;
    matrix.view().check_finite("the reference").map_err(|cause| cause.to_string()).map(|()| matrix)
}
