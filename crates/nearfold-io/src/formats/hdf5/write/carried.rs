//! Gathers the columns that go along with the rows, and gives each its type and a name that `obs` can have.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use super::element::{Element, Stored};
use crate::data::{ColumnType, Dataset, TextColumn};
use crate::result::{ResultTable, with_gaps};
use crate::text::natural::natural_order;

/// What AnnData calls an index without a name.
pub(super) const UNNAMED_INDEX: &str = "_index";

/// A copy of a column, in one string since there may be millions of cells.
pub(super) struct Column {
    pub(super) name: String,
    pub(super) kind: ColumnType,
    text: String,
    ends: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Carried {
    pub(super) columns: Vec<Column>,
    pub(super) rows: usize,
}

impl Carried {
    /// Adds the rows of `data`. A column is blank in the chunks that lack it.
    pub(super) fn append(&mut self, data: &Dataset, is_wanted: impl Fn(&String) -> bool) {
        for TextColumn { name, cells } in data.text().into_iter().filter(|column| is_wanted(&column.name)) {
            let continues = |ours: &Column| ours.name == *name && ours.ends.len() == self.rows;
            let place = self.columns.iter().position(continues).unwrap_or_else(|| {
                let kind = data.types.get(name).copied().unwrap_or(ColumnType::Text);
                self.columns.push(Column {
                    name: name.clone(),
                    kind,
                    text: String::new(),
                    ends: vec![0; self.rows],
                });
                self.columns.len() - 1
            });
            let Column { text, ends, .. } = &mut self.columns[place];
            for cell in cells {
                // An HDF5 string ends at its first zero byte.
                text.extend(cell.split('\0'));
                ends.push(text.len());
            }
        }
        self.rows += data.rows();
        self.columns.iter_mut().for_each(|column| column.ends.resize(self.rows, column.text.len()));
    }

    /// The columns for `obs`, blank in the rows that were `dropped`. None repeats the `result`, or has the name of
    /// one of its columns, of the `index` or of another.
    pub(super) fn elements(
        self,
        result: &ResultTable,
        index: &str,
        dropped: &[usize],
    ) -> Vec<(String, Element)> {
        let reserved = [index, UNNAMED_INDEX, "__categories"].map(String::from);
        let mut taken: HashSet<_> =
            result.names.iter().map(|name| legal_name(name)).chain(reserved).collect();
        let is_result = |column: &Column| {
            let same = result.names.iter().position(|name| *name == column.name);
            same.is_some_and(|at| {
                column.cells().map(|cell| cell.parse().ok()).eq(result.column(at).map(Some))
            })
        };
        let element = |column: Column| {
            let mut name = legal_name(&column.name);
            while !taken.insert(name.clone()) {
                name += "_input";
            }
            (name, typed(&with_gaps(column.cells().collect(), 1, dropped, ""), column.kind))
        };
        self.columns.into_iter().filter(|column| !is_result(column)).map(element).collect()
    }
}

impl Column {
    pub(super) fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.text[start..end])
    }
}

/// A name that is not a path in HDF5.
pub(super) fn legal_name(name: &str) -> String {
    if matches!(name, "" | "." | "..") { "unnamed".into() } else { name.replace(['/', '\0'], "_") }
}

/// Numbers stay text if a later chunk had a cell that is not one.
fn typed(cells: &[&str], kind: ColumnType) -> Element {
    let numbers = match kind {
        ColumnType::Integer => masked::<i64>(cells, "nullable-integer"),
        ColumnType::Unsigned => masked::<u64>(cells, "nullable-integer"),
        ColumnType::Float => parsed(cells, f64::NAN).map(|values| Element::column(&values)),
        ColumnType::Text if cells.iter().all(|cell| cell.is_empty()) => None,
        ColumnType::Text => masked::<bool>(cells, "nullable-boolean"),
    };
    numbers.unwrap_or_else(|| text(cells))
}

fn parsed<T: FromStr + Copy>(cells: &[&str], blank: T) -> Option<Vec<T>> {
    cells.iter().map(|cell| if cell.is_empty() { Some(blank) } else { cell.parse().ok() }).collect()
}

/// A plain array, or if any cell is blank, a group of this `kind`.
fn masked<T: FromStr + Stored + Default>(cells: &[&str], kind: &str) -> Option<Element> {
    let values = Element::column(&parsed(cells, T::default())?);
    let mask = Vec::from_iter(cells.iter().map(|cell| cell.is_empty()));
    let has_blanks = mask.contains(&true);
    Some(if has_blanks {
        Element::group(kind, [("values", values), ("mask", Element::column(&mask))])
    } else {
        values
    })
}

/// A categorical, unless every cell differs.
fn text(cells: &[&str]) -> Element {
    let distinct: HashSet<_> = cells.iter().copied().filter(|cell| !cell.is_empty()).collect();
    if distinct.len() == cells.len() {
        return Element::texts(cells.iter().map(|&cell| cell.into()).collect());
    }
    let mut categories = Vec::from_iter(distinct);
    categories.sort_by_cached_key(|&category| (natural_order(category.to_lowercase().as_bytes()), category));
    let value = |category: &str| category.parse().unwrap_or(f64::INFINITY);
    categories.sort_by(|a, b| value(a).total_cmp(&value(b)));
    let places: HashMap<_, _> = categories.iter().copied().zip(0..).collect();
    let codes = Vec::from_iter(cells.iter().map(|cell| places.get(cell).copied().unwrap_or(-1)));
    Element::categorical(&codes, categories.into_iter().map(String::from).collect())
}
