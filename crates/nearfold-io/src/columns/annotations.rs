//! Keeps a table's numeric annotations (ids, labels, dates, an earlier map) out of the matrix.
//!
//! Those known by name are found before parsing, so they keep their spelling and may have missing values. A column
//! that only numbers the rows is found after parsing, since that takes all its values.

use std::cell::{LazyCell, OnceCell};
use std::sync::Arc;

use nearfold_annotations::{
    MIN_IDS, SAMPLED_ROWS, Vocabulary, are_ids, by_name, counters, find_annotations, map_of,
};

use super::lookup::Selection;
use super::selection::{Role, with_role};
use crate::data::{Dataset, DefaultColumns, TextColumn};
use crate::error::{Result, quoted};
use crate::options::{Columns, ReadOptions};
use crate::request::Request;

/// Carries the embedded columns that are annotations by their names and a `sample` of their values. Returns `None` if
/// the user chose the columns.
pub(crate) fn carry_by_name(
    request: &Request,
    selection: &Selection,
    roles: &mut [Role],
    sample: impl Fn(usize) -> Vec<f64>,
) -> Result<Option<Arc<DefaultColumns>>> {
    let (options, embedded) = (&request.options, with_role(roles, Role::Embedded));
    if !selection.chosen(options)?.is_empty()
        || selection.takes_model_genes(options)
        || model_needs_all(options, embedded.len())
    {
        return Ok(None);
    }
    let names: Vec<_> = (0..roles.len()).map(|column| selection.name(column)).collect();
    let mut columns: Vec<_> = embedded.iter().map(|&column| names[column].clone()).collect();
    let mut found = by_name(&columns, &names, wants_map(options), |at| sample(embedded[at]));
    // `id`, `index` and `row` were carried for their names alone, but in a table of word counts they are data.
    let vocabulary = LazyCell::new(|| Vocabulary::of(&columns, |at| sample(embedded[at])));
    let (mut ids, excluded) = (with_role(roles, Role::Carried), selection.excluded(options));
    let carried = selection.carried(options);
    ids.retain(|&at| {
        !carried.contains(&at)
            && !selection.is_unnamed(at)
            && selection.is_named_as_id(at)
            && !excluded.contains(&names[at])
    });
    found.extend(ids.iter().map(|&at| {
        let is_outermost = at == 0 || at + 1 == names.len();
        !vocabulary.as_ref().is_some_and(|words| words.has(&names[at], &sample(at), is_outermost))
    }));
    columns.extend(ids.iter().map(|&column| names[column].clone()));
    // Transposed files share their rows, and not their columns.
    let found = if options.transpose { found } else { follow_first_file(request, &columns, found) };
    for (&column, is_carried) in embedded.iter().chain(&ids).zip(found) {
        roles[column] = if is_carried { Role::Carried } else { Role::Embedded };
    }
    let mut embedded = with_role(roles, Role::Embedded);
    if embedded.is_empty() {
        return Err(request.error("no column of numbers is left to embed"));
    }
    // That may be data with its old map, or a map with a score or a label.
    let map: Vec<_> = columns.iter().filter(|name| map_of(name).is_some()).map(String::as_str).collect();
    if let ([only], [_, _, ..]) = (&embedded[..], &map[..])
        && map_of(&names[*only]).is_none()
    {
        if !options.prefers_map {
            let (only, map) = (&names[*only], map.join(","));
            let cause = format!("the table has a map and one other column of numbers, {}", quoted(only));
            return Err(request
                .error(cause)
                .with_help(format!("choose with --columns {map} or --columns {only}")));
        }
        roles[*only] = Role::Carried;
        embedded = (0..names.len()).filter(|&column| map.contains(&&names[column][..])).collect();
        embedded.iter().for_each(|&column| roles[column] = Role::Embedded);
    }
    Ok(Some(Arc::new(DefaultColumns { names, embedded })))
}

/// A model that was fitted on all of these columns needs them all.
fn model_needs_all(options: &ReadOptions, columns: usize) -> bool {
    !options.transpose && options.expected_columns == Some(columns)
}

fn wants_map(options: &ReadOptions) -> bool {
    matches!(options.columns, Columns::Numbered(_))
}

fn follow_first_file(request: &Request, columns: &[String], found: Vec<bool>) -> Vec<bool> {
    if !request.is_pooled() {
        return found;
    }
    let first =
        request.pool.is_annotation.get_or_init(|| columns.iter().cloned().zip(found.clone()).collect());
    columns.iter().zip(found).map(|(name, own)| first.get(name).copied().unwrap_or(own)).collect()
}

/// Carries the annotations among the columns that a transposed table's rows have become.
pub(crate) fn carry_transposed(request: &Request, dataset: &mut Dataset) -> Result<()> {
    let options = &request.options;
    let is_default = options.columns == Columns::Numeric && options.expected_columns != Some(dataset.columns);
    let Some(names) = dataset.names().filter(|_| is_default) else { return Ok(()) };
    let found = find_annotations(names, dataset.rows, |row, column| dataset.exact(row, column));
    let found = follow_first_file(request, names, found);
    let positions: Vec<_> = (0..found.len()).filter(|&column| found[column]).collect();
    let columns =
        positions.iter().map(|&column| as_text(dataset, column, &names[column])).collect::<Vec<_>>();
    dataset.carried.extend(columns);
    remove_columns(dataset, &positions)
}

/// Carries the columns that only number the rows. File `i` has the rows `bounds[i]..bounds[i + 1]`.
pub(crate) fn carry_counters(dataset: &mut Dataset, bounds: &[usize], options: &ReadOptions) -> Result<()> {
    if let Some(table) = dataset.default_columns.take() {
        let found = find_counters(dataset, &table, bounds, options);
        carry(dataset, &table, &found)?;
    }
    Ok(())
}

/// As [`carry_counters`], a part at a time. The first part decides.
#[derive(Default)]
pub(crate) struct Counters(OnceCell<Option<(Vec<usize>, Arc<DefaultColumns>)>>);

impl Counters {
    pub(crate) fn carry(&self, part: &mut Dataset, options: &ReadOptions) -> Result<()> {
        let own = part.default_columns.take();
        let judge =
            |table: Arc<DefaultColumns>| (find_counters(part, &table, &[0, part.rows], options), table);
        let Some((found, first)) = self.0.get_or_init(|| own.clone().map(judge)) else { return Ok(()) };
        // Another table may have its columns in another order.
        if let Some(own) = own.filter(|_| part.names.is_some() && !found.is_empty()) {
            let is_found = |name: &String| found.iter().any(|&at| first.names[first.embedded[at]] == *name);
            carry(
                part,
                &own,
                &Vec::from_iter((0..part.columns).filter(|&at| is_found(&own.names[own.embedded[at]]))),
            )?;
        } else if part.columns == first.embedded.len() {
            carry(part, first, found)?;
        }
        Ok(())
    }
}

fn find_counters(
    dataset: &Dataset,
    table: &DefaultColumns,
    bounds: &[usize],
    options: &ReadOptions,
) -> Vec<usize> {
    if let Some(expected) = options.expected_columns {
        let is_known = |&at: &usize| options.expected_carried.contains(&table.names[table.embedded[at]]);
        let known: Vec<_> = (0..dataset.columns).filter(is_known).collect();
        if dataset.columns - known.len() == expected {
            return known;
        }
        // New rows are often only some of a table's, so their ids are distinct but not consecutive.
        let head = |column| {
            Vec::from_iter((0..dataset.rows.min(SAMPLED_ROWS)).map(|row| dataset.exact(row, column)))
        };
        let found: Vec<_> = (0..dataset.columns).filter(|&column| are_ids(&head(column))).collect();
        let fits = dataset.columns - found.len() == expected && dataset.rows >= MIN_IDS;
        return if fits { found } else { Vec::new() };
    }
    let columns: Vec<_> = table.embedded.iter().map(|&column| table.names[column].clone()).collect();
    let found = counters(&columns, &table.names, bounds, |row, column| dataset.exact(row, column));
    if wants_map(options) && dataset.columns - found.len() < 2 { Vec::new() } else { found }
}

/// Moves these columns (sorted) from the matrix to the carried columns, in the file's order.
fn carry(dataset: &mut Dataset, table: &DefaultColumns, found: &[usize]) -> Result<()> {
    for &at in found {
        let (before, name) = (&table.names[..table.embedded[at]], &table.names[table.embedded[at]]);
        let slot = dataset.carried.iter().take_while(|text| before.contains(&text.name)).count();
        dataset.carried.insert(slot, as_text(dataset, at, name));
    }
    remove_columns(dataset, found)
}

fn as_text(dataset: &Dataset, column: usize, name: &str) -> TextColumn {
    let cell = |row| match (dataset.exact(row, column), dataset.value(row, column)) {
        (exact, _) if exact.is_nan() => String::new(),
        (exact, rounded) if exact.fract() != 0.0 && exact == f64::from(rounded) => rounded.to_string(),
        (exact, _) => exact.to_string(),
    };
    TextColumn { name: name.to_owned(), cells: (0..dataset.rows).map(cell).collect() }
}

fn remove_columns(dataset: &mut Dataset, found: &[usize]) -> Result<()> {
    let kept: Vec<_> = (0..dataset.columns).filter(|column| found.binary_search(column).is_err()).collect();
    dataset.keep_columns(&kept)
}
