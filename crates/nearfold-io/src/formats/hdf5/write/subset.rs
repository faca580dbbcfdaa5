//! Writes some rows of an AnnData file as a new one, with every element that still holds for them.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::ops::Range;

use hdf5_pure::{AttrValue, Dataset, Datatype, File};

use super::array_writer::{ArrayWriter, Number};
use super::element::{Content, Edits, Element};
use super::slabs::{Result, length, row_bytes, slabs, within};
use crate::formats::hdf5::written::NEIGHBORS;
use crate::source::Source;

/// The elements that have a row for each cell, with all that they hold.
const BY_ROWS: [&str; 5] = ["/X", "/layers", "/obs", "/obsm", "/raw/X"];

/// AnnData nests far less. Links may form a circle.
const MAX_DEPTH: usize = 32;

/// An array's number of rows, and the spans of them that are kept.
type Chosen = (u64, Vec<Range<u64>>);

struct Subset<'a> {
    source: &'a Source,
    file: File,
    writer: ArrayWriter,
    /// For each row of the input, its row in the output.
    places: &'a [Option<u32>],
    /// By the path of a column's colours in `uns`: how many categories it had, and which still occur.
    colors: HashMap<String, Chosen>,
    left_out: Vec<String>,
}

/// Starts the empty `output`. Gives the edits that complete it, and the paths of what it goes without.
pub(super) fn write(
    source: &Source,
    places: &[Option<u32>],
    output: std::fs::File,
) -> Result<(Edits, Vec<String>)> {
    let (file, writer) = (File::from_source(source.clone())?, ArrayWriter::new(output)?);
    let mut subset = Subset { source, file, writer, places, colors: HashMap::new(), left_out: Vec::new() };
    let added = Vec::from_iter(subset.group("", false)?.map(|root| (String::new(), root)));
    subset.writer.finish()?;
    Ok((Edits { added, removed: Vec::new() }, subset.left_out))
}

impl Subset<'_> {
    /// `None` if it cannot be kept.
    fn group(&mut self, path: &str, by_rows: bool) -> Result<Option<Element>> {
        let group = if path.is_empty() { self.file.root() } else { self.file.group(path)? };
        let mut attributes = group.attrs()?;
        let kind = attributes.get("encoding-type").and_then(AttrValue::as_str).unwrap_or_default().to_owned();
        if by_rows && kind == "awkward-array" || path.matches('/').count() > MAX_DEPTH {
            return Ok(None);
        }
        let members = if by_rows && kind.ends_with("_matrix") {
            let mut shape = attributes.get("shape").and_then(AttrValue::to_i64s).unwrap_or_default();
            shape.iter_mut().take(1).for_each(|rows| *rows = self.places.iter().flatten().count() as i64);
            attributes.insert("shape".into(), AttrValue::I64Array(shape));
            self.sparse(path, kind == "csc_matrix")?
        } else if by_rows && kind == "categorical" && group.dataset("categories").is_ok() {
            let Some(members) = self.categorical(path)? else { return Ok(None) };
            members
        } else {
            let (mut groups, mut members) = (group.groups()?, Vec::new());
            // So `obs` comes before `uns`.
            groups.sort();
            for name in [groups.clone(), group.datasets()?].concat() {
                let own = format!("{path}/{name}");
                let is_categories = kind == "categorical" && name == "categories";
                let by_rows = by_rows && !is_categories || BY_ROWS.contains(&&*own);
                let member = match groups.contains(&name) {
                    // The lists of a graph would have holes.
                    _ if path == "/obsp" || own[1..] == *NEIGHBORS => None,
                    true => self.group(&own, by_rows)?,
                    // AnnData takes a missing entry for `None` too.
                    false if is_none(&self.file.dataset(&own)?)? => continue,
                    false if by_rows => {
                        self.array(&own, Some((self.places.len() as u64, self.spans(|row| row as u64))))?
                    }
                    false => self.array(&own, self.colors.get(&own).cloned())?,
                };
                match member {
                    Some(member) => members.push((name, member)),
                    None => self.left_out.push(own[1..].into()),
                }
            }
            members
        };
        if let Some(order) = attributes.get_mut("column-order") {
            let is_kept = |name: &&String| members.iter().any(|member| member.0 == **name);
            let kept = order.as_strings().unwrap_or_default().iter().filter(is_kept).cloned().collect();
            *order = AttrValue::VarLenStringArray(kept);
        }
        Ok(Some(with_attributes(Content::Group(members), attributes)))
    }

    /// The members of a column, without the categories that no longer occur, on which scanpy's tests would fail.
    fn categorical(&mut self, path: &str) -> Result<Option<Vec<(String, Element)>>> {
        let all = self.file.dataset(&format!("{path}/codes"))?.read_i32()?;
        let kept = all.iter().zip(self.places).filter_map(|(&code, place)| place.map(|_| code));
        let path_of_names = format!("{path}/categories");
        let count = self.file.dataset(&path_of_names)?.shape()?.iter().product::<u64>();
        let used = Vec::from_iter(BTreeSet::from_iter(kept.clone().filter(|&code| (code as u64) < count)));
        let codes = Vec::from_iter(kept.map(|code| used.binary_search(&code).map_or(-1, |new| new as i32)));
        let chosen = (count, Vec::from_iter(used.iter().map(|&code| code as u64..code as u64 + 1)));
        self.colors
            .extend(path.strip_prefix("/obs/").map(|name| (format!("/uns/{name}_colors"), chosen.clone())));
        let names = self.array(&path_of_names, Some(chosen))?.filter(|_| all.len() == self.places.len());
        Ok(names.map(|names| vec![("codes".into(), Element::column(&codes)), ("categories".into(), names)]))
    }

    /// The `chosen` rows of an array, or all. `None` if it cannot be kept.
    fn array(&mut self, path: &str, chosen: Option<Chosen>) -> Result<Option<Element>> {
        let array = self.file.dataset(path)?;
        let (mut shape, datatype) = (array.shape()?, array.datatype()?);
        let rows = shape.first().copied().unwrap_or(1);
        let (expected, kept) = chosen.unwrap_or_else(|| (rows, Vec::from_iter(Some(0..rows))));
        if rows != expected {
            return Ok(None);
        }
        let width = shape.iter().skip(1).product::<u64>() as usize;
        shape.iter_mut().take(1).for_each(|rows| *rows = length(&kept));
        let content = match datatype {
            Datatype::VariableLength { is_string: true, .. } => {
                let all = if shape.contains(&0) { Vec::new() } else { array.read_string()? };
                let part =
                    |span: &Range<u64>| all.get(span.start as usize * width..span.end as usize * width);
                Content::Texts(kept.iter().filter_map(part).flatten().cloned().collect(), shape)
            }
            _ if has_addresses(&datatype) => return Ok(None),
            _ if shape.is_empty() => Content::Array(datatype, array.read_raw()?, shape),
            _ => self.rows(path, &array, |rows| Ok(within(&kept, rows)))?,
        };
        Ok(Some(with_attributes(content, array.attrs()?)))
    }

    /// The members of a matrix of compressed rows or columns.
    fn sparse(&mut self, path: &str, by_columns: bool) -> Result<Vec<(String, Element)>> {
        let part = |name| self.file.dataset(&format!("{path}/{name}"));
        let (offsets, indices, values) = (part("indptr")?.read_u64()?, part("indices")?, part("data")?);
        let entries = indices.shape()?.first().copied();
        let is_whole = offsets.last().copied() == entries && values.shape()?.first().copied() == entries;
        if !(is_whole && offsets.is_sorted() && (by_columns || offsets.len() == self.places.len() + 1)) {
            return Err(std::io::Error::other(format!(
                "the input's sparse matrix {} is damaged",
                &path[1..]
            ))
            .into());
        }
        let bytes = indices.element_size()?.clamp(4, 8) as u8;
        let (integer, places) = (Number::Integer { bytes, is_signed: true }, self.places);
        let place = |row: u64| places.get(row as usize).copied().flatten();
        let (mut ends, spans) =
            (vec![0], if by_columns { Vec::new() } else { self.spans(|row| offsets[row]) });
        let mut count = 0;
        for slab in slabs(&indices)? {
            let kept = if by_columns { vec![slab.clone()] } else { within(&spans, slab.clone()) };
            if kept.is_empty() {
                continue;
            }
            let (all, mut new) = (indices.read_u64_rows(slab.start, slab.end - slab.start)?, Vec::new());
            for at in kept.into_iter().flatten() {
                while by_columns && offsets[ends.len()] <= at {
                    ends.push(count);
                }
                let index = all[(at - slab.start) as usize];
                if let Some(index) = if by_columns { place(index).map(u64::from) } else { Some(index) } {
                    new.extend_from_slice(&index.to_le_bytes()[..bytes.into()]);
                    count += 1;
                }
            }
            self.writer.file.write_all(&new)?;
            self.source.release();
        }
        self.writer.end_array(&format!("{}/indices", &path[1..]), integer, &[count])?;
        if by_columns {
            ends.resize(offsets.len(), count);
        } else {
            for (row, _) in offsets.windows(2).zip(places).filter(|(_, place)| place.is_some()) {
                ends.push(ends[ends.len() - 1] + row[1] - row[0]);
            }
        }
        ends.iter().try_for_each(|end| self.writer.file.write_all(&end.to_le_bytes()[..bytes.into()]))?;
        self.writer.end_array(&format!("{}/indptr", &path[1..]), integer, &[ends.len() as u64])?;
        let data = self.rows(&format!("{path}/data"), &values, |slab| {
            if !by_columns {
                return Ok(within(&spans, slab));
            }
            let rows = indices.read_u64_rows(slab.start, slab.end - slab.start)?;
            Ok(slab.zip(rows).filter(|&(_, row)| place(row).is_some()).map(|(at, _)| at..at + 1).collect())
        })?;
        let members = [("indptr", Content::Written), ("indices", Content::Written), ("data", data)];
        Ok(members.map(|(name, content)| (name.into(), Element::plain(content))).into())
    }

    /// The rows of an array that `choose` takes from each slab. Plain numbers go straight to the file.
    fn rows(
        &mut self,
        path: &str,
        array: &Dataset,
        choose: impl Fn(Range<u64>) -> Result<Vec<Range<u64>>>,
    ) -> Result<Content> {
        let (mut shape, datatype, mut held) = (array.shape()?, array.datatype()?, Vec::new());
        let (number, row_bytes) = (Number::of(&datatype), row_bytes(array)?);
        let sink: &mut dyn Write = if number.is_some() { &mut self.writer.file } else { &mut held };
        shape[0] = 0;
        for slab in slabs(array)? {
            let kept = choose(slab.clone())?;
            shape[0] += length(&kept);
            if !kept.is_empty() && row_bytes > 0 {
                let bytes = array.read_raw_rows(slab.start, slab.end - slab.start)?;
                let place = |row: u64| ((row - slab.start) * row_bytes) as usize;
                kept.iter()
                    .try_for_each(|span| sink.write_all(&bytes[place(span.start)..place(span.end)]))?;
            }
            self.source.release();
        }
        let Some(number) = number else { return Ok(Content::Array(datatype, held, shape)) };
        self.writer.end_array(&path[1..], number, &shape)?;
        Ok(Content::Written)
    }

    /// What each kept row covers, given where each row starts.
    fn spans(&self, start: impl Fn(usize) -> u64) -> Vec<Range<u64>> {
        let kept = (0..self.places.len()).filter(|&row| self.places[row].is_some());
        kept.map(|row| start(row)..start(row + 1)).collect()
    }
}

/// In the order of their names, so that a run repeats to the byte.
fn with_attributes(content: Content, attributes: impl IntoIterator<Item = (String, AttrValue)>) -> Element {
    let mut attributes = Vec::from_iter(attributes);
    attributes.sort_by(|a, b| a.0.cmp(&b.0));
    Element { content, attributes }
}

fn is_none(array: &Dataset) -> Result<bool> {
    Ok(array.attrs()?.get("encoding-type").and_then(AttrValue::as_str) == Some("null"))
}

/// Whether its bytes point to other places in the file.
fn has_addresses(datatype: &Datatype) -> bool {
    match datatype {
        Datatype::Compound { members, .. } => members.iter().any(|member| has_addresses(&member.datatype)),
        Datatype::Array { base_type, .. } => has_addresses(base_type),
        other => matches!(other, Datatype::VariableLength { .. } | Datatype::Reference { .. }),
    }
}
