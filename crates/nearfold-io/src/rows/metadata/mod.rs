//! Joins the columns of a table of metadata to the rows: by id, by sample, by both, or else by their order.

mod keys;
mod order;
mod tally;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use super::kept::EXPORTED_ROWS;
use super::unlisted::unmarked;
use crate::columns::barcodes::are_barcodes;
use crate::data::{Assay, ColumnType, Dataset, TextColumn};
use crate::error::{Error, Result, counted, listed, quoted};
use crate::ids::unguarded;
use crate::options::ReadOptions;
use crate::request::{Pool, Request};
use keys::{Keys, Table, is_id_like, samples_of};
use order::Order;
use tally::Tally;

pub(crate) struct Metadata {
    path: PathBuf,
    table: Table,
    types: Vec<ColumnType>,
    keys: Keys,
    order: Option<Order>,
    /// Whether an input has shown that the rows are not in the table's order.
    is_out_of_order: bool,
    tally: Tally,
    /// The rows of the inputs so far, dropped or not.
    rows_before: usize,
    /// The names that the table's columns cannot have in any input.
    taken: BTreeSet<String>,
    /// The table's columns that were added, each with its name in the data.
    added: BTreeMap<usize, String>,
    /// For each column that the data has too, whether the two have been identical in all inputs so far.
    is_copy: BTreeMap<usize, bool>,
    /// The columns that the table's own run had excluded.
    excluded: BTreeSet<String>,
    /// Why the earlier inputs must be joined anew, after what a later one has shown.
    outdated: Option<Error>,
    warnings: Vec<String>,
}

impl Metadata {
    /// The `table` has only carried columns.
    pub(crate) fn new(path: PathBuf, mut table: Dataset, pool: &Pool, options: &ReadOptions) -> Self {
        order::renumber_scores(&mut table);
        table.infer_types();
        let (excluded, is_copy) = (std::mem::take(&mut table.excluded), BTreeMap::new());
        let types = table.carried.iter().map(|column| table.types[&column.name]).collect();
        let (table, warnings) = (Table::new(table.carried, table.has_row_names, pool), table.warnings);
        // A condition on `NAME_metadata` is tested before a later input shows that the name is taken.
        let is_tested = |name: &String| {
            pool.files.len() > 1
                && options.conditions.iter().any(|condition| condition.column == renamed(name))
        };
        let taken = table.columns.iter().map(|column| column.name.clone()).filter(is_tested).collect();
        let (tally, (keys, order, is_out_of_order, rows_before, added, outdated)) =
            (Tally::new(&table), Default::default());
        Self {
            path,
            table,
            types,
            keys,
            order,
            is_out_of_order,
            tally,
            rows_before,
            taken,
            added,
            is_copy,
            excluded,
            outdated,
            warnings,
        }
    }

    /// The names of the columns that the user wrote.
    pub(crate) fn columns(&self) -> impl Iterator<Item = String> {
        self.table.columns[self.table.first()..].iter().map(|column| column.name.clone())
    }

    /// The names that its columns may get.
    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        self.columns().flat_map(|name| [renamed(&name), name])
    }

    /// Why the inputs must be joined again from the first, if they must.
    pub(crate) fn outdated(&mut self) -> Option<Error> {
        self.outdated.take()
    }

    pub(crate) fn restart(&mut self) {
        (self.tally, self.rows_before, self.added) = (Tally::new(&self.table), 0, BTreeMap::new());
        self.outdated = None;
    }

    pub(crate) fn join(&mut self, request: &Request, dataset: &mut Dataset) -> Result<()> {
        let entries = self.entries(request, dataset)?;
        self.rows_before += dataset.input_rows();
        for (at, column) in self.table.columns.iter().enumerate().skip(self.table.first()) {
            let is_repeat = match &self.order {
                Some(order) => order.shared.contains(&at),
                None => {
                    self.keys.is_id(at)
                        || (self.keys.samples == Some(at) && has_column(dataset, &column.name))
                }
            };
            if is_repeat {
                continue;
            }
            let cell = |entry: &Option<usize>| entry.map_or("", |row| unguarded(&column.cells[row]));
            let is_wanted = request.options.named_columns().any(|wanted| *wanted == renamed(&column.name));
            let is_same =
                |own: &TextColumn| own.name == column.name && own.cells.iter().eq(entries.iter().map(cell));
            let is_same = !is_wanted && dataset.text().into_iter().any(is_same);
            match (self.is_copy.entry(at).or_insert(is_same), is_same) {
                (true, true) => continue,
                (is_copy @ true, false) => {
                    let cause = format!("only some inputs have its column {} too", quoted(&column.name));
                    self.outdated = Some(Error::new(&self.path, cause).with_help("rename one of the two"));
                    *is_copy = false;
                }
                (false, _) => {}
            }
            let mut name = column.name.clone();
            let is_another = |name: &str| name != column.name && self.columns().any(|own| own == name);
            while self.taken.contains(&name) || has_column(dataset, &name) || is_another(&name) {
                name = renamed(&name);
            }
            if let Some(earlier) = self.added.insert(at, name.clone()).filter(|earlier| *earlier != name) {
                let cause = format!("{} has a column {} too", request.path.display(), quoted(&earlier));
                self.outdated = Some(Error::new(&self.path, cause).with_help("rename one of the two"));
            }
            let passed = std::iter::successors(Some(column.name.clone()), |name| Some(renamed(name)));
            self.taken
                .extend(passed.take_while(|passed| *passed != name).filter(|name| has_column(dataset, name)));
            dataset.add_column(
                &name,
                entries.iter().map(|entry| cell(entry).into()).collect(),
                self.types[at],
            );
            dataset.excluded.extend(self.excluded.contains(&column.name).then_some(name));
        }
        Ok(())
    }

    /// Each row's entry in the table. The first input decides whether order must stand in for keys.
    fn entries(&mut self, request: &Request, dataset: &Dataset) -> Result<Vec<Option<usize>>> {
        if self.order.is_some() {
            return self.in_order(request, dataset);
        }
        self.keys.find(&self.table, dataset, request.pool.samples.len() > 1);
        let by_keys = self.by_keys(request, dataset);
        // An export is of rows, even if it has only one of each sample.
        let is_export = self.table.row_headings().contains(&EXPORTED_ROWS[0]);
        let has_keys = by_keys.is_ok() && (self.keys.ids.is_some() || (self.is_by_sample() && !is_export));
        if has_keys || self.rows_before > 0 || self.is_out_of_order {
            return by_keys;
        }
        let fits =
            |order: &Order| order.entries((&self.path, &self.table), dataset, (0, request.is_last)).is_ok();
        let order = Order::of(&self.table, dataset, request.options.ignore_ids)
            .filter(|order| order.numbers.is_some() || fits(order));
        let Some(order) = order else { return by_keys };
        (self.order, self.tally) = (Some(order), Tally::new(&self.table));
        self.in_order(request, dataset)
    }

    fn in_order(&mut self, request: &Request, dataset: &Dataset) -> Result<Vec<Option<usize>>> {
        let order = self.order.as_mut().expect("the callers have set it");
        order.begin(request.input, self.rows_before);
        let entries =
            match order.entries((&self.path, &self.table), dataset, (self.rows_before, request.is_last)) {
                Err(reason) if order.numbers.is_none() => {
                    (self.order, self.is_out_of_order, self.outdated) = (None, true, Some(reason));
                    return Ok(vec![None; dataset.rows]);
                }
                entries => entries?,
            };
        for entry in &entries {
            match entry {
                Some(entry) => _ = self.tally.take(*entry, request.input),
                None => self.tally.unjoined += 1,
            }
        }
        Ok(entries)
    }

    fn is_by_sample(&self) -> bool {
        self.keys.is_by_sample(&self.table)
    }

    fn by_keys(&mut self, request: &Request, dataset: &Dataset) -> Result<Vec<Option<usize>>> {
        let (table, text, samples) = (&self.table, dataset.text(), samples_of(dataset));
        let ids = match &self.keys.ids {
            Some((_, name)) => text.iter().find(|column| unmarked(&column.name) == name),
            None => text.iter().find(|column| is_id_like(&column.name)),
        };
        let ids = ids.map(|column| &column.cells[..]);
        // One subject may well be in two tables, but the same barcode in two samples is two cells.
        let are_cells = dataset.assay == Assay::Genes || ids.is_some_and(are_barcodes);
        let are_cells = are_cells
            && self.keys.samples.is_none()
            && self.keys.ids.as_ref().is_some_and(|ids| is_id_like(&ids.1));
        let are_classes =
            self.keys.samples.is_none() && self.keys.ids.as_ref().is_some_and(|ids| !is_id_like(&ids.1));
        let is_input = |column, entry| table.input(column, entry) == Some(request.input);
        let of_input = self
            .keys
            .samples
            .map(|column| Vec::from_iter((0..table.rows()).filter(|&entry| is_input(column, entry))));
        let (is_by_sample, has_ids) = (self.is_by_sample(), self.has_ids());
        let mut of_sample = HashMap::new();
        let mut entries = Vec::with_capacity(dataset.rows);
        for row in 0..dataset.rows {
            let (sample, id) =
                (samples.map_or(&request.sample, |cells| &cells[row]), ids.map(|cells| &cells[row]));
            let in_sample = self.keys.samples.zip(of_input.as_deref()).map(|(column, of_input)| {
                let own = || Some(table.rows_with(column, sample)).filter(|own| !own.is_empty());
                let by_path = || {
                    Some(table.rows_of_sample(column, sample))
                        .filter(|own| !own.is_empty() && *sample != request.sample)
                };
                *of_sample.entry(sample).or_insert_with(|| own().or_else(by_path).unwrap_or(of_input))
            });
            let (candidates, key) = match (&self.keys.ids, id, in_sample) {
                (Some((column, _)), Some(id), _) => (table.rows_with(*column, id), id),
                (None, None, Some(entries)) => (entries, sample),
                (None, _, Some(entries)) if is_by_sample || !has_ids => (entries, sample),
                _ => (&[][..], sample),
            };
            let is_in_sample =
                |entry: &&usize| in_sample.is_none_or(|entries| entries.binary_search(entry).is_ok());
            let mut found = candidates.iter().filter(is_in_sample).copied();
            let entry = found.next();
            if found.next().is_some() {
                return Err(self.repeated(key));
            }
            if let Some(entry) = entry {
                let first = self.tally.take(entry, request.input);
                if are_cells && first != request.input {
                    return Err(self.in_two_samples(key, &request.pool.samples[first], &request.sample));
                }
            } else if let Some(class) = id.filter(|_| are_classes) {
                self.tally.miss_class(class);
            } else {
                self.tally.miss(sample, id.filter(|_| !is_by_sample));
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn has_ids(&self) -> bool {
        let mut columns = self.table.columns.iter().enumerate().skip(self.table.first());
        columns.any(|(at, column)| self.keys.samples != Some(at) && is_id_like(&column.name))
    }

    fn repeated(&self, key: &str) -> Error {
        let (kind, help) = match (&self.keys.ids, self.keys.samples) {
            (Some(_), None) => {
                ("id", "keep one row for each id, or add a column \"sample\" with the inputs' names")
            }
            (Some(_), Some(_)) => ("id", "keep one row for each id of a sample"),
            (None, _) => {
                ("sample", "keep one row for each sample, or add a column of ids that the data has too")
            }
        };
        Error::new(&self.path, format!("several rows have the {kind} {}", quoted(key))).with_help(help)
    }

    fn in_two_samples(&self, id: &str, first: &str, second: &str) -> Error {
        let [id, first, second] = [id, first, second].map(quoted);
        Error::new(&self.path, format!("the id {id} may mean a cell of {first} or one of {second}"))
            .with_help("add a column \"sample\" with the inputs' names")
    }

    /// Says what was joined and what was not. It is an error if nothing was.
    pub(crate) fn report(&self, dataset: &mut Dataset) -> Result<()> {
        let (Tally { joined, unjoined, .. }, path) = (&self.tally, self.path.display());
        let rows = counted(joined + unjoined, "row");
        if *joined == 0 && *unjoined > 0 {
            let cause = format!("it has an entry for none of the {rows}{}", self.both_sides());
            return Err(Error::new(&self.path, cause)
                .with_help("give it a header, and a first column with the data's ids or the inputs' names; or, if it has a row for each of the data's, join by position with --ignore-ids"));
        }
        dataset.warnings.extend(self.warnings.clone());
        if *unjoined > 0 {
            let sides = self.both_sides();
            let text = format!(
                "{path}: it has no entry for {unjoined} of the {rows}, which get empty values{sides}"
            );
            dataset.warnings.push(text);
        }
        let mut names = Vec::new();
        for (at, name) in &self.added {
            let own = &self.table.columns[*at].name;
            if self.order.is_none() && self.keys.is_id(*at) {
                // An earlier input had none of the ids, so they were not yet known as such.
                dataset.carried.retain(|column| column.name != *name);
                dataset.added.remove(name);
                continue;
            } else if own != name {
                let [own, name] = [own, name].map(|name| quoted(name));
                dataset
                    .warnings
                    .push(format!("{path}: the data has a column {own} too, so this one is called {name}"));
            }
            names.push(name.clone());
        }
        let keys = match &self.order {
            Some(Order { numbers: Some(at), .. }) => {
                format!("the row numbers in {}", quoted(&self.table.columns[*at].name))
            }
            Some(_) => "position, since it has as many rows and no column tells them apart".into(),
            None => Vec::from_iter(self.key_columns().map(|column| quoted(&column.name))).join(" and "),
        };
        let unused = match self.tally.unused().count() {
            0 => String::new(),
            count => format!("; {count} of its {} rows matched none", self.table.rows()),
        };
        let names = if names.is_empty() { "no column".into() } else { listed(&names) };
        dataset.changes.push(format!("joined {names} from {path} by {keys}{unused}"));
        Ok(())
    }

    fn key_columns(&self) -> impl Iterator<Item = &TextColumn> {
        self.keys
            .ids
            .iter()
            .map(|ids| ids.0)
            .chain(self.keys.samples)
            .map(|column| &self.table.columns[column])
    }

    /// The end of a message on rows without an entry.
    fn both_sides(&self) -> String {
        let mut keys = Vec::from_iter(self.key_columns());
        if self.keys.ids.is_none() && self.keys.samples != Some(self.table.first()) && !self.is_by_sample() {
            keys.insert(0, &self.table.columns[self.table.first()]);
        }
        if self.order.is_some() { String::new() } else { format!(": {}", self.tally.both_sides(&keys)) }
    }
}

fn has_column(dataset: &Dataset, name: &str) -> bool {
    dataset.has_column(name) || dataset.carried.iter().any(|column| unmarked(&column.name) == name)
}

/// The name of a column whose own is taken.
fn renamed(name: &str) -> String {
    format!("{name}_metadata")
}
