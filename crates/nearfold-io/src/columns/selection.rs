//! Gives each column its role, from the user's choices and from what the column holds.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::missing;
use crate::data::{Dataset, TextColumn, positions};
use crate::error::{Error, Result, choices, quoted};
use crate::options::{Columns, Counts, ReadOptions};
use crate::request::Request;
use crate::rows::counts;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Embedded,
    Carried,
    Labels,
}

/// The columns that have this role.
pub(crate) fn with_role(roles: &[Role], role: Role) -> Vec<usize> {
    (0..roles.len()).filter(|&column| roles[column] == role).collect()
}

pub(crate) struct Selection {
    pub(crate) path: PathBuf,
    pub(crate) names: Option<Vec<String>>,
    /// Other names that the user may give, such as markers for channels; one for each column, or none.
    aliases: Vec<String>,
    pub(crate) width: usize,
    has_genes: bool,
}

impl Selection {
    pub(crate) fn new(request: &Request, names: Option<Vec<String>>, width: usize) -> Self {
        let has_genes = request.options.counts == Counts::Always;
        Self { path: request.path.clone(), names, aliases: Vec::new(), width, has_genes }
    }

    /// Whether all numbers are read, and matched with a model's genes afterwards, since some may be missing.
    pub(crate) fn takes_model_genes(&self, options: &ReadOptions) -> bool {
        self.has_genes && self.names.is_some() && matches!(options.columns, Columns::Named(_))
    }

    /// The columns that the options name; none if the choice is left to the reader.
    pub(crate) fn chosen(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        match &options.columns {
            Columns::Only(wanted) => self.find_all(wanted),
            Columns::Numbered(stems) => Ok(self.numbered(stems)),
            Columns::Named(wanted) if self.names.is_some() && !self.has_genes => self.find_exactly(wanted),
            Columns::Numeric | Columns::Named(_) => Ok(Vec::new()),
        }
    }

    /// `is_data` says whether a column is embedded when the user has not said.
    pub(crate) fn roles(&self, options: &ReadOptions, is_data: impl Fn(usize) -> bool) -> Result<Vec<Role>> {
        let mut embedded = self.chosen(options)?;
        if embedded.is_empty() {
            let genes = match &options.columns {
                Columns::Named(genes) => HashSet::from_iter(genes.iter().map(String::as_str)),
                _ => HashSet::<&str>::new(),
            };
            let is_gene = |column| self.given_name(column).is_some_and(|name| genes.contains(name));
            embedded = (0..self.width).filter(|&column| is_gene(column) || is_data(column)).collect();
        }
        let mut roles = vec![Role::Carried; self.width];
        for column in embedded {
            roles[column] = Role::Embedded;
        }
        for column in self.find_all(&options.exclude)? {
            roles[column] = Role::Carried;
        }
        if let Some(labels) = &options.labels {
            roles[self.find(labels)?] = Role::Labels;
        }
        if !roles.contains(&Role::Embedded) {
            return Err(Error::new(&self.path, "no column of numbers is left to embed"));
        }
        Ok(roles)
    }

    pub(crate) fn excluded(&self, options: &ReadOptions) -> BTreeSet<String> {
        self.find_all(&options.exclude).into_iter().flatten().map(|column| self.name(column)).collect()
    }

    pub(crate) fn names_of(&self, columns: &[usize]) -> Option<Vec<String>> {
        self.names.as_ref().map(|_| columns.iter().map(|&column| self.name(column)).collect())
    }

    fn given_name(&self, column: usize) -> Option<&str> {
        self.names.as_ref().map(|names| names[column].as_str()).filter(|name| !name.is_empty())
    }

    /// The column's name in an output.
    pub(crate) fn name(&self, column: usize) -> String {
        match self.given_name(column) {
            Some(name) => name.to_owned(),
            None if column == 0 && self.names.is_some() => "id".to_owned(),
            None => format!("column{}", column + 1),
        }
    }

    /// The column as a message names it, and as an option takes it.
    pub(crate) fn reference(&self, column: usize) -> String {
        self.given_name(column).map_or_else(|| (column + 1).to_string(), quoted)
    }

    pub(crate) fn is_unnamed(&self, column: usize) -> bool {
        self.given_name(column).is_none()
    }

    /// Whether the header marks the column as row names or ids: unnamed and first, `id`, `cell_id`, `cellID`.
    pub(crate) fn is_named_as_id(&self, column: usize) -> bool {
        let Some(name) = self.given_name(column) else { return column == 0 && self.names.is_some() };
        nearfold_annotations::is_id(name)
    }

    /// The columns with the last of these stems. A result is written after the earlier ones that it carries.
    fn numbered(&self, stems: &[&str]) -> Vec<usize> {
        let has_stem = |column, stem: &str| {
            self.given_name(column).and_then(|name| name.strip_prefix(stem)?.parse::<usize>().ok()).is_some()
        };
        let last = (0..self.width).rev().find_map(|column| stems.iter().find(|stem| has_stem(column, stem)));
        (0..self.width).filter(|&column| last.is_some_and(|stem| has_stem(column, stem))).collect()
    }

    fn find_all(&self, wanted: &[String]) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for wanted in wanted {
            match self.find(wanted) {
                Ok(column) => columns.push(column),
                Err(error) => columns.extend(self.range(wanted).ok_or(error)?),
            }
        }
        Ok(columns)
    }

    fn range(&self, wanted: &str) -> Option<Range<usize>> {
        if wanted == "all" {
            return Some(0..self.width);
        }
        let (first, last) = wanted.split_once('-')?;
        let (first, last): (usize, usize) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        (1 <= first && first <= last && last <= self.width).then(|| first - 1..last)
    }

    fn find_exactly(&self, wanted: &[String]) -> Result<Vec<usize>> {
        let names: Vec<_> = (0..self.width).map(|column| self.name(column)).collect();
        positions(&names, wanted).map_err(|absent| {
            let cause = format!("there is no column {}, which the model was fitted on", quoted(absent));
            Error::new(&self.path, cause).with_help("rename the columns, or choose them with --columns")
        })
    }

    /// The column with this name, else with this name in another case, else with this number.
    pub(crate) fn find(&self, wanted: &str) -> Result<usize> {
        let names = self.names.as_deref().unwrap_or_default();
        let matching = |names: &[String], fold: fn(&str) -> String| {
            let wanted = fold(wanted.trim());
            let found: Vec<_> = (0..names.len()).filter(|&column| fold(&names[column]) == wanted).collect();
            (!found.is_empty()).then_some(found)
        };
        let found = matching(names, str::to_owned)
            .or_else(|| matching(&self.aliases, str::to_owned))
            .or_else(|| matching(names, str::to_lowercase))
            .or_else(|| matching(&self.aliases, str::to_lowercase));
        let (cause, help) = match (&found.unwrap_or_default()[..], wanted.parse()) {
            (&[column], _) => return Ok(column),
            ([], Ok(number @ 1..)) if number <= self.width => return Ok(number - 1),
            ([], _) if names.is_empty() => (
                "there is no column",
                format!("the columns have no names; use a number from 1 to {}", self.width),
            ),
            ([], _) => ("there is no column", format!("the columns are {}", choices(names))),
            _ => ("several columns are named", "give the column's number, counting from 1".to_owned()),
        };
        Err(Error::new(&self.path, format!("{cause} {}", quoted(wanted))).with_help(help).usage())
    }
}

/// Applies the user's choices to a matrix that was read whole, and checks what is left. The columns `on_request` are
/// embedded only if the user names them.
pub(crate) fn apply(request: &Request, mut dataset: Dataset, on_request: &[usize]) -> Result<Dataset> {
    let selection = Selection { has_genes: dataset.has_genes(&request.options), ..dataset.selection(&request.path) };
    let mut options = request.options.clone();
    dataset.excluded = options.exclude.iter().cloned().collect();
    options.exclude.retain(|name| dataset.carried.iter().all(|column| column.name != *name));
    if let Some(wanted) = options.labels.take() {
        let carried =
            |same: fn(&str, &str) -> bool| dataset.carried.iter().position(|text| same(&text.name, &wanted));
        match (carried(str::eq), selection.find(&wanted), carried(str::eq_ignore_ascii_case)) {
            (Some(position), ..) | (_, Err(_), Some(position)) => {
                dataset.labels = Some(dataset.carried.remove(position));
            }
            (_, Ok(column), _) => {
                let cells = if dataset.precise_columns().contains(&column) {
                    (0..dataset.rows).map(|row| dataset.exact(row, column).to_string()).collect()
                } else {
                    dataset.column(column).iter().map(f32::to_string).collect()
                };
                dataset.labels = Some(TextColumn { name: selection.name(column), cells });
                // A transposed file's row of labels is taken out. A gene or a channel stays embedded.
                options.labels = options.transpose.then_some(wanted);
            }
            (_, Err(error), _) if dataset.carried.is_empty() => return Err(error),
            (_, Err(error), _) => {
                let names: Vec<_> = dataset.carried.iter().map(|column| column.name.clone()).collect();
                return Err(error.with_help(format!("name a column of the matrix, or {}", choices(&names))));
            }
        }
    }
    let takes_all = options.columns == Columns::Numeric && options.exclude.is_empty();
    if !(takes_all && options.labels.is_none() && on_request.is_empty()) {
        let roles = selection.roles(&options, |column| !on_request.contains(&column))?;
        let embedded = with_role(&roles, Role::Embedded);
        if embedded.len() < dataset.columns && dataset.names.is_some() {
            let others = (0..dataset.columns).filter(|&column| roles[column] != Role::Embedded);
            dataset.left_out = others.map(|column| selection.name(column)).collect();
        }
        if embedded.len() < dataset.columns {
            counts::before_choosing_genes(request, &mut dataset)?;
        }
        dataset.keep_columns(&embedded);
    }
    let Some((row, column, value)) = missing::first_refused(&dataset, &options) else { return Ok(dataset) };
    Err(missing::refusal(&request.path, row, &dataset.reference(column), value.into()))
}

impl Dataset {
    /// The matrix's column with this name or alias, such as a channel's marker.
    pub fn find_column(&self, wanted: &str) -> Result<usize> {
        self.selection("the embedded columns".as_ref()).find(wanted)
    }

    fn selection(&self, path: &Path) -> Selection {
        let (names, aliases) = (self.names.clone(), self.aliases.clone());
        Selection { path: path.to_owned(), names, aliases, width: self.columns, has_genes: false }
    }
}
