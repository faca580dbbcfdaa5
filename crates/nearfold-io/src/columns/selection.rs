//! Gives each column its role, from the user's choices and from what the column holds.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use nearfold_annotations::{is_suggested, map_of};

use super::lookup::{Selection, matcher, matching};
use super::missing;
use crate::data::{Dataset, TextColumn, positions};
use crate::error::{Error, Result, choices, counted, listed, quoted};
use crate::options::{Columns, ReadOptions};
use crate::request::Request;
use crate::rows::{counts, filter, unlisted};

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

pub(crate) fn text_vectors(path: &Path, column: &str) -> Error {
    Error::new(path, format!("the column {column} holds vectors as text, which cannot be embedded")).with_help(format!(
        "write Parquet with the vectors as lists of numbers, as pandas' to_parquet does; or, to embed the other \
         columns, pass --exclude {column}"
    ))
}

impl Selection {
    /// Whether all numbers are read, and matched with a model's genes afterwards, since some may be missing.
    pub(crate) fn takes_model_genes(&self, options: &ReadOptions) -> bool {
        self.has_genes && self.names.is_some() && matches!(options.columns, Columns::Named(_))
    }

    /// The columns that the options name; none if the choice is left to the reader.
    pub(crate) fn chosen(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        match &options.columns {
            Columns::Only(wanted) => self.find_chosen(wanted),
            Columns::Numbered(stems) => Ok(self.numbered(stems)),
            Columns::Named(wanted) if self.names.is_some() && !self.has_genes => {
                self.find_exactly(wanted, options)
            }
            Columns::Numeric | Columns::Named(_) => Ok(Vec::new()),
        }
    }

    /// `is_data` says whether a column is embedded when the user has not said.
    pub(crate) fn roles(&self, options: &ReadOptions, is_data: impl Fn(usize) -> bool) -> Result<Vec<Role>> {
        let mut embedded = self.chosen(options)?;
        let is_map = !embedded.is_empty() && matches!(options.columns, Columns::Numbered(_));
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
        let carried = [self.find_all(&options.exclude, &[])?.columns, self.carried(options)].concat();
        for &column in &carried {
            roles[column] = Role::Carried;
        }
        if let Some(fewest) = options.features_beside_map.filter(|_| is_map) {
            let is_measured = |name: &str| !is_suggested(name) && map_of(name).is_none();
            let is_feature =
                |column: &usize| is_data(*column) && self.given_name(*column).is_some_and(is_measured);
            let features =
                Vec::from_iter((0..self.width).filter(is_feature).filter(|column| !carried.contains(column)));
            features
                .iter()
                .filter(|_| features.len() >= fewest)
                .for_each(|&column| roles[column] = Role::Embedded);
        }
        if let Some(labels) = &options.labels {
            roles[self.find_labels(labels)?] = Role::Labels;
        }
        if !roles.contains(&Role::Embedded) {
            return Err(Error::new(&self.path, "no column of numbers is left to embed"));
        }
        Ok(roles)
    }

    /// Refuses a table whose vectors are text, since the map would be of whatever numbers stand beside them.
    pub(crate) fn refuse_text_vectors(
        &self,
        options: &ReadOptions,
        holds_vectors: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let chosen = self.chosen(options)?;
        if options.prefers_map
            && (0..self.width).any(|column| self.given_name(column).and_then(map_of).is_some())
        {
            return Ok(());
        }
        let mut aside = [self.find_all(&options.exclude, &[])?.columns, self.carried(options)].concat();
        aside.extend(options.labels.iter().filter_map(|labels| self.find(labels).ok()));
        let candidates = if chosen.is_empty() { Vec::from_iter(0..self.width) } else { chosen };
        let found = candidates.into_iter().find(|&column| holds_vectors(column) && !aside.contains(&column));
        found.map_or(Ok(()), |column| Err(text_vectors(&self.path, &self.reference(column))))
    }

    /// The column of `--labels`. The help also lists the columns that the rows gain later.
    fn find_labels(&self, wanted: &str) -> Result<usize> {
        self.find(wanted).map_err(|error| self.with_added_columns(error))
    }

    fn with_added_columns(&self, error: Error) -> Error {
        let Some(help) = error.help().filter(|_| !self.pool.added.is_empty()) else { return error };
        let help = format!("{help}; the rows also gain {}", choices(&self.pool.added));
        error.with_help(help)
    }

    pub(crate) fn excluded(&self, options: &ReadOptions) -> BTreeSet<String> {
        let columns = self.find_all(&options.exclude, &[]).map(|found| found.columns).unwrap_or_default();
        columns.into_iter().map(|column| self.name(column)).collect()
    }

    /// The columns that must be carried. One that the file lacks may come from the metadata.
    pub(crate) fn carried(&self, options: &ReadOptions) -> Vec<usize> {
        let by_name = |wanted: &String| match self.named(wanted)[..] {
            [column, ..] => Some(column),
            [] => (0..self.width).find(|&column| self.is_unnamed(column) && self.name(column) == *wanted),
        };
        options.carry.iter().filter_map(by_name).collect()
    }

    fn find_chosen(&self, wanted: &[String]) -> Result<Vec<usize>> {
        let found = self.find_all(wanted, &self.on_request)?;
        let cause = match &found.patterns[..] {
            [pattern, ..] => format!("no column matches {}", quoted(pattern)),
            [] if found.columns.is_empty() || 2 * found.listed.len() > wanted.len() => {
                format!(
                    "it lacks {} of the {} listed: {}",
                    found.listed.len(),
                    counted(wanted.len(), "name"),
                    listed(&found.listed)
                )
            }
            [] => return Ok(found.columns),
        };
        Err(Error::new(&self.path, cause).with_help(self.describe_names()).usage())
    }

    /// A line for each pattern and list that has missed. `beside` are other columns that `--exclude` can name.
    pub(crate) fn warnings(&self, options: &ReadOptions, beside: &[String]) -> Vec<String> {
        let chosen = if let Columns::Only(wanted) = &options.columns { &wanted[..] } else { &[] };
        let (path, mut warnings) = (self.path.display(), Vec::new());
        for (flag, wanted) in [("--columns", chosen), ("--exclude", &options.exclude)] {
            let Ok(found) = self.find_all(wanted, &[]) else { continue };
            let is_unused = |pattern: &&String| !beside.iter().chain(&self.pool.added).any(matcher(pattern));
            for pattern in found.patterns.iter().filter(is_unused) {
                warnings.push(format!("{path}: no column matches {} in {flag}", quoted(pattern)));
            }
            if !found.listed.is_empty() {
                let (count, names) = (counted(found.listed.len(), "name"), listed(&found.listed));
                warnings.push(format!("{path}: it lacks {count} from the list in {flag}: {names}"));
            }
        }
        warnings
    }

    /// The columns with the last of these stems. A result is written after the earlier ones that it carries.
    fn numbered(&self, stems: &[&str]) -> Vec<usize> {
        let has_stem = |column, stem: &str| {
            self.given_name(column).and_then(|name| name.strip_prefix(stem)?.parse::<usize>().ok()).is_some()
        };
        let last = (0..self.width).rev().find_map(|column| stems.iter().find(|stem| has_stem(column, stem)));
        (0..self.width).filter(|&column| last.is_some_and(|stem| has_stem(column, stem))).collect()
    }

    fn find_exactly(&self, wanted: &[String], options: &ReadOptions) -> Result<Vec<usize>> {
        // Among columns of one name, those that are set aside come last.
        let labels = options.labels.iter().filter_map(|labels| self.find(labels).ok());
        let excluded = self.find_all(&options.exclude, &[]).map(|found| found.columns).unwrap_or_default();
        let aside: HashSet<_> = excluded.into_iter().chain(labels).collect();
        let mut columns = Vec::from_iter(0..self.width);
        columns.sort_by_key(|column| aside.contains(column));
        let names = Vec::from_iter(columns.iter().map(|&column| self.name(column)));
        let refusal = |cause| {
            Error::new(&self.path, cause).with_help("rename the columns, or choose them with --columns")
        };
        let found = positions(&names, wanted).map_err(|absent| {
            refusal(format!("there is no column {}, which the model was fitted on", quoted(absent)))
        })?;
        let (taken, wanted) = (HashSet::<&usize>::from_iter(&found), HashSet::<&String>::from_iter(wanted));
        match (0..self.width - aside.len()).find(|at| !taken.contains(at) && wanted.contains(&names[*at])) {
            Some(at) => {
                Err(refusal(format!("more columns are named {} than the model has", quoted(&names[at]))))
            }
            None => Ok(found.into_iter().map(|at| columns[at]).collect()),
        }
    }
}

/// Applies the user's choices to a matrix that was read whole, and checks what is left. The columns `on_request` are
/// embedded only if the user names them.
pub(crate) fn apply(request: &Request, mut dataset: Dataset, on_request: &[usize]) -> Result<Dataset> {
    dataset.budget = request.options.budget.clone();
    let mut selection = Selection::of(request, &dataset);
    selection.on_request = on_request.to_vec();
    let mut options = ReadOptions { features_beside_map: None, ..request.options.clone() };
    let text = Vec::from_iter(dataset.carried.iter().map(|column| column.name.clone()));
    dataset.excluded = options.exclude.iter().cloned().collect();
    options.exclude.retain(|name| !text.contains(name));
    dataset.excluded.extend(matching(&options.exclude, &text));
    dataset.warnings.extend(selection.warnings(&options, &text));
    if let Some(wanted) = options.labels.take() {
        // A transposed file's row of labels is taken out. A gene or a channel stays embedded.
        let is_in_matrix = take_labels(&selection, &mut dataset, &wanted)?;
        options.labels = (is_in_matrix && options.transpose).then_some(wanted);
    }
    let mut carried = Vec::new();
    for wanted in std::mem::take(&mut options.carry).into_iter().filter(|name| !request.tested.contains(name))
    {
        if let Some(column) = carry(&selection, &mut dataset, &wanted) {
            carried.push(column);
            options.carry.extend(options.transpose.then_some(wanted));
        }
    }
    filter::copy_tested_columns(request, &mut dataset, true)?;
    unlisted::copy_key(request, &mut dataset);
    let takes_all =
        options.columns == Columns::Numeric && options.exclude.is_empty() && options.carry.is_empty();
    let roles = match takes_all && options.labels.is_none() && on_request.is_empty() {
        true => vec![Role::Embedded; dataset.columns],
        false => selection.roles(&options, |column| !on_request.contains(&column))?,
    };
    let embedded = with_role(&roles, Role::Embedded);
    if dataset.is_events() {
        let others = [on_request, &selection.find_all(&options.exclude, &[])?.columns].concat();
        let markers = Vec::from_iter((0..dataset.columns).filter(|column| !others.contains(column)));
        dataset.judge_scale(&request.sample, &embedded, &markers)?;
    }
    if embedded.len() < dataset.columns {
        counts::before_choosing_genes(request, &mut dataset)?;
        if dataset.names.is_some() {
            let is_left_out = |column: &usize| roles[*column] != Role::Embedded && !carried.contains(column);
            dataset.left_out =
                (0..dataset.columns).filter(is_left_out).map(|column| selection.name(column)).collect();
        }
        dataset.keep_columns(&embedded)?;
    }
    let Some((row, column, value)) = missing::first_refused(&dataset, &options)? else { return Ok(dataset) };
    Err(missing::refusal(&request.path, row, &dataset.reference(column), value.into()))
}

/// Returns whether the labels are a column of the matrix.
fn take_labels(selection: &Selection, dataset: &mut Dataset, wanted: &str) -> Result<bool> {
    let exact = dataset.carried.iter().position(|text| text.name == wanted);
    match (exact, selection.find_labels(wanted), dataset.find_carried(wanted)) {
        (Some(position), ..) | (_, Err(_), Some(position)) => {
            dataset.labels = Some(dataset.carried.remove(position));
            Ok(false)
        }
        (_, Ok(column), _) => {
            dataset.labels =
                Some(TextColumn { name: selection.name(column), cells: dataset.column_text(column) });
            Ok(true)
        }
        (_, Err(error), _) if dataset.carried.is_empty() => Err(error),
        (_, Err(error), _) => {
            let mut names: Vec<_> = dataset.carried.iter().map(|column| column.name.clone()).collect();
            names.retain(|name| !filter::is_hidden(name));
            let help = format!("name a column of the matrix, or {}", choices(&names));
            Err(selection.with_added_columns(error.with_help(help)))
        }
    }
}

/// Copies a column of the matrix to the carried ones, unless one of them has its name. An alias becomes its name.
fn carry(selection: &Selection, dataset: &mut Dataset, wanted: &str) -> Option<usize> {
    if dataset.text().iter().any(|text| text.name.eq_ignore_ascii_case(wanted.trim())) {
        return None;
    }
    let column = *selection.named(wanted).first()?;
    let name = Some(selection.name(column)).filter(|name| name.eq_ignore_ascii_case(wanted.trim()));
    let cells = dataset.column_text(column);
    dataset.carried.push(TextColumn { name: name.unwrap_or_else(|| wanted.trim().into()), cells });
    Some(column)
}
