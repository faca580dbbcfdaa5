//! Joins the columns of a table of metadata to the rows, by id, by sample, or by both.

mod keys;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use crate::columns::barcodes::are_barcodes;
use crate::data::{Assay, ColumnType, Dataset, TextColumn};
use crate::error::{Error, Result, counted, listed, quoted};
use crate::request::{Pool, Request};
use keys::{Table, is_id_like, names_samples, samples_of};

/// How many keys of each side a message shows.
const EXAMPLES: usize = 3;

pub(crate) struct Metadata {
    path: PathBuf,
    table: Table,
    types: Vec<ColumnType>,
    /// The table's column of samples, once an input has shown which it is.
    samples: Option<usize>,
    /// Likewise its column of ids, with the name of the data's.
    ids: Option<(usize, String)>,
    /// The input that first took each of its rows.
    taken_by: Vec<Option<usize>>,
    joined: usize,
    unjoined: usize,
    /// Some samples and ids of the rows that have no entry.
    examples: Vec<(String, Option<String>)>,
    /// The table's columns that were added, each with its name in the data.
    added: BTreeSet<(usize, String)>,
    warnings: Vec<String>,
}

impl Metadata {
    /// The `table` has only carried columns.
    pub(crate) fn new(path: PathBuf, mut table: Dataset, pool: &Pool) -> Self {
        table.infer_types();
        let types = table.carried.iter().map(|column| table.types[&column.name]).collect();
        let (table, warnings) = (Table::new(table.carried, table.has_row_names, pool), table.warnings);
        let (taken_by, examples, added) = (vec![None; table.rows()], Vec::new(), BTreeSet::new());
        Self {
            path,
            table,
            types,
            samples: None,
            ids: None,
            taken_by,
            joined: 0,
            unjoined: 0,
            examples,
            added,
            warnings,
        }
    }

    /// The names that its columns may get.
    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        let columns = self.table.columns[self.table.first()..].iter();
        columns.flat_map(|column| [column.name.clone(), renamed(&column.name)])
    }

    pub(crate) fn join(&mut self, request: &Request, dataset: &mut Dataset) -> Result<()> {
        self.samples = self.samples.or_else(|| self.table.sample_column(dataset));
        if self.ids.is_none() && !self.is_by_sample() {
            self.ids = self.table.id_column(dataset, self.samples);
        }
        // That the one input is called `tumor`, as some rows' tissue is, must not keep the other rows from their ids.
        if request.pool.samples.len() == 1
            && self.ids.as_ref().is_some_and(|ids| self.table.is_distinct(ids.0))
        {
            self.samples.take_if(|column| !names_samples(&self.table.columns[*column].name));
        }
        let entries = self.entries(request, dataset)?;
        for (at, column) in self.table.columns.iter().enumerate().skip(self.table.first()) {
            if self.is_id(at) || (self.samples == Some(at) && dataset.has_column(&column.name)) {
                continue;
            }
            let mut name = column.name.clone();
            while dataset.has_column(&name) || (name != column.name && self.has_column(&name)) {
                name = renamed(&name);
            }
            let cells =
                entries.iter().map(|entry| entry.map_or_else(String::new, |row| column.cells[row].clone()));
            dataset.add_column(&name, cells.collect(), self.types[at]);
            self.added.insert((at, name));
        }
        Ok(())
    }

    fn has_column(&self, name: &str) -> bool {
        self.table.columns.iter().any(|column| column.name == name)
    }

    fn is_id(&self, column: usize) -> bool {
        self.ids.as_ref().is_some_and(|ids| ids.0 == column)
    }

    /// Whether the table has a row for each sample.
    fn is_by_sample(&self) -> bool {
        self.samples.is_some_and(|column| self.table.is_distinct(column))
    }

    /// Each row's entry in the table.
    fn entries(&mut self, request: &Request, dataset: &Dataset) -> Result<Vec<Option<usize>>> {
        let (table, text, samples) = (&self.table, dataset.text(), samples_of(dataset));
        let ids = match &self.ids {
            Some((_, name)) => text.iter().find(|column| column.name == *name),
            None => text.iter().find(|column| is_id_like(&column.name)),
        };
        let ids = ids.map(|column| &column.cells[..]);
        // One subject may well be in two tables, but the same barcode in two samples is two cells.
        let are_cells = dataset.assay == Assay::Genes || ids.is_some_and(are_barcodes);
        let are_cells =
            are_cells && self.samples.is_none() && self.ids.as_ref().is_some_and(|ids| is_id_like(&ids.1));
        let is_input = |column, entry| table.input(column, entry) == Some(request.input);
        let of_input = self
            .samples
            .map(|column| Vec::from_iter((0..table.rows()).filter(|&entry| is_input(column, entry))));
        let (is_by_sample, has_ids) = (self.is_by_sample(), self.has_ids());
        let mut of_sample = HashMap::new();
        let mut entries = Vec::with_capacity(dataset.rows);
        for row in 0..dataset.rows {
            let (sample, id) =
                (samples.map_or(&request.sample, |cells| &cells[row]), ids.map(|cells| &cells[row]));
            let in_sample = self.samples.zip(of_input.as_deref()).map(|(column, of_input)| {
                let own = || Some(table.rows_with(column, sample)).filter(|own| !own.is_empty());
                *of_sample.entry(sample).or_insert_with(|| own().unwrap_or(of_input))
            });
            let (candidates, key) = match (&self.ids, id, in_sample) {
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
                let first = *self.taken_by[entry].get_or_insert(request.input);
                if are_cells && first != request.input {
                    return Err(self.in_two_samples(key, &request.pool.samples[first], &request.sample));
                }
                self.joined += 1;
            } else {
                self.unjoined += 1;
                let example = (sample.clone(), id.filter(|_| !is_by_sample).cloned());
                if self.examples.len() < EXAMPLES && !self.examples.contains(&example) {
                    self.examples.push(example);
                }
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn has_ids(&self) -> bool {
        let mut columns = self.table.columns.iter().enumerate().skip(self.table.first());
        columns.any(|(at, column)| self.samples != Some(at) && is_id_like(&column.name))
    }

    fn repeated(&self, key: &str) -> Error {
        let (kind, help) = match (&self.ids, self.samples) {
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
        let (rows, path) = (counted(self.joined + self.unjoined, "row"), self.path.display());
        if self.joined == 0 && self.unjoined > 0 {
            let cause = format!("it has an entry for none of the {rows}: {}", self.both_sides());
            return Err(Error::new(&self.path, cause)
                .with_help("give it a header, and a first column with the data's ids or the inputs' names"));
        }
        dataset.warnings.extend(self.warnings.clone());
        if self.unjoined > 0 {
            let (unjoined, sides) = (self.unjoined, self.both_sides());
            let text = format!(
                "{path}: it has no entry for {unjoined} of the {rows}, which get empty values: {sides}"
            );
            dataset.warnings.push(text);
        }
        let mut names = Vec::new();
        for (at, name) in &self.added {
            let own = &self.table.columns[*at].name;
            if self.is_id(*at) {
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
        let keys = Vec::from_iter(self.keys().map(|column| quoted(&column.name))).join(" and ");
        let unused = match self.taken_by.iter().filter(|input| input.is_none()).count() {
            0 => String::new(),
            count => format!("; {count} of its {} rows matched none", self.table.rows()),
        };
        let names = if names.is_empty() { "no column".into() } else { listed(&names) };
        dataset.changes.push(format!("joined {names} from {path} by {keys}{unused}"));
        Ok(())
    }

    fn keys(&self) -> impl Iterator<Item = &TextColumn> {
        self.ids.iter().map(|ids| ids.0).chain(self.samples).map(|column| &self.table.columns[column])
    }

    /// Some keys of the data that the table lacks, and some of the table's that no row has taken.
    fn both_sides(&self) -> String {
        let in_sample = |id: &str, sample: &str| format!("{} in the sample {}", quoted(id), quoted(sample));
        let ours = self.examples.iter().map(|(sample, id)| match id {
            Some(id) => in_sample(id, sample),
            None => format!("the sample {}", quoted(sample)),
        });
        let ours = format!("the data has {}", Vec::from_iter(ours).join(", "));
        let mut keys = Vec::from_iter(self.keys());
        if self.ids.is_none() && self.samples != Some(self.table.first()) && !self.is_by_sample() {
            keys.insert(0, &self.table.columns[self.table.first()]);
        }
        let unused = (0..self.table.rows()).filter(|&entry| self.taken_by[entry].is_none()).take(EXAMPLES);
        let theirs = Vec::from_iter(unused.map(|entry| match keys[..] {
            [ids, samples] => in_sample(&ids.cells[entry], &samples.cells[entry]),
            _ => quoted(&keys[0].cells[entry]),
        }));
        if theirs.is_empty() { ours } else { format!("{ours}; the metadata has {}", theirs.join(", ")) }
    }
}

/// The name of a column whose own is taken.
fn renamed(name: &str) -> String {
    format!("{name}_metadata")
}
