//! Adds a result to a copy of an AnnData file. The copy is edited in place, so all else keeps its bytes.

use std::path::Path;

use hdf5_pure::{AttrValue, File, RepackOptions, repack};

use crate::error::Parsed;
use crate::formats::hdf5::anndata::layout_key;
use crate::formats::hdf5::convention::Convention;
use crate::formats::hdf5::file::Hdf5;
use crate::formats::hdf5::frame::Frame;
use crate::result::{Numbers, ResultTable};
use crate::source::Source;

/// Whether a copy can take another column in `obs`; `None` if the file is not AnnData. The oldest files keep `obs` as
/// one array of records, which has no room.
pub(crate) fn takes_columns(source: Source) -> Parsed<Option<bool>> {
    let file = Hdf5::open(source)?;
    Ok((Convention::of(&file)? == Convention::AnnData).then(|| file.is_group("obs")))
}

/// Something that AnnData can store.
enum Element {
    Singles(Vec<f32>, Vec<u64>),
    Doubles(Vec<f64>, Vec<u64>),
    /// Classes numbered from 0, with -1 for none.
    Categorical(Vec<i32>, Vec<String>),
    Dictionary,
}

impl Element {
    fn create(&self, file: &File, path: &str) -> Result<(), hdf5_pure::Error> {
        let encoding = |kind: &str| {
            let version = if kind == "dict" { "0.1.0" } else { "0.2.0" };
            [("encoding-type", kind), ("encoding-version", version)]
                .map(|(name, text)| (name, AttrValue::VarLenString(text.into())))
        };
        let array = |path: &str, kind, fill: &dyn Fn(&mut hdf5_pure::DatasetBuilder)| {
            let created = file.root().create_dataset(path, |builder| {
                fill(builder);
                encoding(kind).into_iter().for_each(|(name, value)| _ = builder.set_attr(name, value));
            });
            created.map(drop)
        };
        let group = |attributes: Vec<(&str, AttrValue)>| {
            let fill = |group: &mut hdf5_pure::StagedGroup<'_>| {
                attributes.into_iter().for_each(|(name, value)| _ = group.set_attr(name, value))
            };
            file.root().create_group_with(path, fill).map(drop)
        };
        match self {
            Self::Singles(values, shape) => {
                array(path, "array", &|builder| _ = builder.with_f32_data(values).with_shape(shape))
            }
            Self::Doubles(values, shape) => {
                array(path, "array", &|builder| _ = builder.with_f64_data(values).with_shape(shape))
            }
            Self::Dictionary => group(encoding("dict").into()),
            Self::Categorical(codes, names) => {
                group(encoding("categorical").into_iter().chain([("ordered", AttrValue::U8(0))]).collect())?;
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                array(&format!("{path}/categories"), "string-array", &|builder| {
                    _ = builder.with_vlen_strings(&names)
                })?;
                array(&format!("{path}/codes"), "array", &|builder| _ = builder.with_i32_data(codes))
            }
        }
    }
}

/// Fills the empty `copy` with the `original` and these columns, and lists the entries that they replace.
///
/// Leading columns such as `umap1` and `umap2` become `obsm["X_umap"]`, and any others go to `obs`, if
/// it [`takes_columns`].
pub(crate) fn add_result(
    (input, original): (&Path, Source),
    (file, copy): (std::fs::File, &Path),
    result: &ResultTable,
) -> Parsed<Vec<String>> {
    let original = Hdf5::open(original)?;
    let (names, rows, (stem, dims)) = (&result.names, result.rows(), result.coordinates());
    let (mut added, mut removed, mut replaced) = (Vec::new(), Vec::new(), Vec::new());
    if dims > 0 {
        let path = layout_key(stem);
        if !original.is_group("obsm") {
            added.push(("obsm".to_owned(), Element::Dictionary));
        }
        // The oldest files keep `obsm` as one array of records, which has no room, so it becomes a group.
        let is_records = original.is_array("obsm");
        removed.extend(is_records.then(|| "obsm".to_owned()));
        for entry in original.members("obsm")?.iter().map(|name| format!("obsm/{name}")) {
            if entry == path {
                removed.extend((!is_records).then(|| path.clone()));
                replaced.push(entry);
            } else if is_records {
                added.push((entry.clone(), field(&original, &entry)?));
            }
        }
        let layout = rows.clone().flat_map(|row| &row[..dims]).copied().collect();
        added.push((path, Element::Singles(layout, vec![rows.len() as u64, dims as u64])));
    }
    let mut order = Frame::open(&original, "obs")?.map(|frame| frame.columns).unwrap_or_default();
    for (column, name) in names.iter().enumerate().skip(dims) {
        let (path, cells) = (format!("obs/{name}"), rows.clone().map(|row| row[column]));
        if order.contains(name) {
            removed.push(path.clone());
            replaced.push(path.clone());
        } else {
            order.push(name.clone());
        }
        let codes = Vec::from_iter(cells.clone().map(|cell| if cell.is_nan() { -1 } else { cell as i32 }));
        let element = match &result.kinds[column] {
            Numbers::Classes(classes) => Element::Categorical(codes, classes.clone()),
            _ if name == "cluster" => {
                let numbers = 0..=codes.iter().copied().max().unwrap_or(0);
                Element::Categorical(codes, numbers.map(|code| code.to_string()).collect())
            }
            _ => Element::Singles(cells.collect(), vec![rows.len() as u64]),
        };
        added.push((path, element));
    }
    original.copy_to(file).map_err(|cause| cause.to_string())?;
    let edit = || {
        let file = File::open_rw(copy)?;
        removed.iter().try_for_each(|path| file.root().delete(path))?;
        file.commit()?;
        added.iter().try_for_each(|(path, element)| element.create(&file, path))?;
        if names.len() > dims {
            file.group("obs")?.set_attr("column-order", AttrValue::VarLenStringArray(order.clone()))?;
        }
        file.commit()?;
        file.close()
    };
    let edited = match edit() {
        // Large groups in HDF5's latest format cannot be edited. Repacking keeps every value, or fails.
        Err(hdf5_pure::Error::EditUnsupported(_)) => {
            repack(input, copy, &RepackOptions::new()).and_then(|()| edit())
        }
        edited => edited,
    };
    edited.map_err(|cause| cause.to_string())?;
    Ok(replaced)
}

fn field(original: &Hdf5, path: &str) -> Parsed<Element> {
    let array = original.array(path)?;
    let shape = array.shape.iter().map(|&length| length as u64).collect();
    Ok(match array.element {
        Some(element) if element.is_native_f32() => Element::Singles(array.floats()?, shape),
        _ => Element::Doubles(array.numbers(|value| value)?, shape),
    })
}
