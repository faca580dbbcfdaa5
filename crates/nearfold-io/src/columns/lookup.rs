//! Finds the columns that the user means by a name, an alias, a number, a range or a pattern.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use wildmatch::WildMatch;

use crate::data::Dataset;
use crate::error::{Error, Result, choices, quoted, similar};
use crate::options::Counts;
use crate::request::{Pool, Request};

/// What stands above a saved list of names, so that its absence from the data needs no warning.
const LIST_HEADERS: &str = "0 x v1 name names id ids gene genes symbol symbols feature features marker markers \
                            channel channels column columns antigen index";

/// A file's columns.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) path: PathBuf,
    pub(crate) names: Option<Vec<String>>,
    /// Other names that the user may give, such as markers for channels; one for each column, or none.
    aliases: Vec<String>,
    pub(crate) width: usize,
    pub(super) has_genes: bool,
    /// The columns that are embedded only if the user names them.
    pub(super) on_request: Vec<usize>,
    pub(super) pool: Arc<Pool>,
    /// The columns by their names and aliases in lower case.
    index: OnceLock<HashMap<String, Vec<usize>>>,
}

/// The columns that were found, and what found none without being an error in itself.
#[derive(Default)]
pub(super) struct Found {
    pub(super) columns: Vec<usize>,
    pub(super) patterns: Vec<String>,
    /// Names from an `@FILE`.
    pub(super) listed: Vec<String>,
}

fn is_pattern(wanted: &str) -> bool {
    wanted.contains(['*', '?'])
}

/// Tests names against a pattern, ignoring case.
pub(super) fn matcher(pattern: &str) -> impl Fn(&String) -> bool + use<> {
    let pattern = WildMatch::new_case_insensitive(pattern.trim());
    move |name| !name.is_empty() && pattern.matches(name)
}

/// The `names` that a pattern among `wanted` matches.
pub fn matching(wanted: &[String], names: &[String]) -> Vec<String> {
    let patterns = Vec::from_iter(wanted.iter().filter(|each| is_pattern(each)).map(|each| matcher(each)));
    names.iter().filter(|name| patterns.iter().any(|matches| matches(name))).cloned().collect()
}

fn is_list_header(name: &str) -> bool {
    name.split(['_', ' ', '.'])
        .all(|word| LIST_HEADERS.split(' ').any(|header| word.eq_ignore_ascii_case(header)))
}

impl Selection {
    pub(crate) fn new(request: &Request, names: Option<Vec<String>>, width: usize) -> Self {
        let (path, pool) = (request.path.clone(), request.pool.clone());
        Self {
            path,
            names,
            width,
            has_genes: request.options.counts == Counts::Always,
            pool,
            ..Self::default()
        }
    }

    /// The columns of a matrix.
    pub(crate) fn of(request: &Request, dataset: &Dataset) -> Self {
        let (aliases, has_genes) = (dataset.aliases.clone(), dataset.has_genes(&request.options));
        Self { aliases, has_genes, ..Self::new(request, dataset.names.clone(), dataset.columns) }
    }

    pub(crate) fn names_of(&self, columns: &[usize]) -> Option<Vec<String>> {
        self.names.as_ref().map(|_| columns.iter().map(|&column| self.name(column)).collect())
    }

    pub(super) fn given_name(&self, column: usize) -> Option<&str> {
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

    /// A pattern does not find the columns `unaliased` by their aliases: `CD*` is not to bring in a pulse's width.
    pub(super) fn find_all(&self, wanted: &[String], unaliased: &[usize]) -> Result<Found> {
        let mut found = Found::default();
        for wanted in wanted {
            let (named, before) = (self.named(wanted), found.columns.len());
            if named.is_empty() && is_pattern(wanted) {
                let (matches, names) = (matcher(wanted), self.names.as_deref().unwrap_or_default());
                let has_alias = |at| self.aliases.get(at).is_some_and(&matches) && !unaliased.contains(&at);
                found.columns.extend((0..names.len()).filter(|&at| matches(&names[at]) || has_alias(at)));
                found.patterns.extend((found.columns.len() == before).then(|| wanted.clone()));
            } else if self.names.is_some() && self.pool.listed.contains(wanted) {
                // In a list, a number is a gene's id, and a repeated symbol stands for all its genes.
                found.listed.extend((named.is_empty() && !is_list_header(wanted)).then(|| wanted.clone()));
                found.columns.extend(named);
            } else {
                match self.find(wanted) {
                    Ok(column) => found.columns.push(column),
                    Err(error) => found.columns.extend(self.range(wanted).ok_or(error)?),
                }
            }
        }
        Ok(found)
    }

    fn range(&self, wanted: &str) -> Option<Range<usize>> {
        if wanted == "all" {
            return Some(0..self.width);
        }
        let (first, last) = wanted.split_once('-')?;
        let (first, last): (usize, usize) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        (1 <= first && first <= last && last <= self.width).then(|| first - 1..last)
    }

    /// The columns with this name, else with this alias, else with either in another case.
    pub(crate) fn named(&self, wanted: &str) -> Vec<usize> {
        let (names, wanted) = (self.names.as_deref().unwrap_or_default(), wanted.trim());
        let index = self.index.get_or_init(|| {
            let mut index: HashMap<String, Vec<usize>> = HashMap::new();
            for column in 0..names.len().max(self.aliases.len()) {
                for name in names.get(column).into_iter().chain(self.aliases.get(column)) {
                    let columns = index.entry(name.to_lowercase()).or_default();
                    columns.extend((columns.last() != Some(&column)).then_some(column));
                }
            }
            index
        });
        let Some(columns) = index.get(&wanted.to_lowercase()) else { return Vec::new() };
        let matching = |names: &[String], fold: fn(&str) -> String| {
            let is_same = |column: &usize| names.get(*column).is_some_and(|name| fold(name) == fold(wanted));
            Some(Vec::from_iter(columns.iter().copied().filter(is_same))).filter(|found| !found.is_empty())
        };
        matching(names, str::to_owned)
            .or_else(|| matching(&self.aliases, str::to_owned))
            .or_else(|| matching(names, str::to_lowercase))
            .unwrap_or_else(|| columns.clone())
    }

    /// The one column that is so [named](Self::named), else the one with this number.
    pub(crate) fn find(&self, wanted: &str) -> Result<usize> {
        let (cause, help) = match (&self.named(wanted)[..], wanted.parse()) {
            (&[column], _) => return Ok(column),
            ([], Ok(number @ 1..)) if number <= self.width => return Ok(number - 1),
            ([], _) if wanted.starts_with('@') => ("there is no file or column", self.describe_names()),
            ([], _) => ("there is no column", self.suggest(wanted)),
            _ => ("several columns are named", "give the column's number, counting from 1".to_owned()),
        };
        Err(Error::new(&self.path, format!("{cause} {}", quoted(wanted))).with_help(help).usage())
    }

    fn suggest(&self, wanted: &str) -> String {
        let names = self.names.as_deref().unwrap_or_default();
        match &similar(wanted, names.iter().chain(&self.aliases).map(String::as_str))[..] {
            near if near.is_empty() || near.len() >= names.len() => self.describe_names(),
            near => format!("did you mean {}? Otherwise, {}", choices(near), self.describe_names()),
        }
    }

    pub(super) fn describe_names(&self) -> String {
        match self.names.as_deref().unwrap_or_default() {
            [] => format!("the columns have no names; use a number from 1 to {}", self.width),
            names => format!("the columns are {}", choices(names)),
        }
    }
}

impl Dataset {
    /// The matrix's column with this name or alias, such as a channel's marker.
    pub fn find_column(&self, wanted: &str) -> Result<usize> {
        Selection::of(&Request { path: "the embedded columns".into(), ..Request::default() }, self)
            .find(wanted)
    }

    /// For each name, alias or pattern, the matrix's columns that it means. A number is only a name.
    pub fn find_columns(&self, wanted: &[&str]) -> Vec<Vec<usize>> {
        let selection = Selection::of(&Request::default(), self);
        let find = |&wanted: &&str| match selection.named(wanted) {
            named if named.is_empty() && is_pattern(wanted) => {
                selection.find_all(&[wanted.into()], &[]).unwrap_or_default().columns
            }
            named => named,
        };
        wanted.iter().map(find).collect()
    }

    /// Excludes the carried columns that these names and patterns mean.
    pub fn exclude_carried(&mut self, wanted: &[String]) {
        let names = Vec::from_iter(self.carried.iter().map(|column| column.name.clone()));
        self.excluded.extend(
            wanted.iter().flat_map(|wanted| names.iter().filter(|name| matcher(wanted)(name))).cloned(),
        );
        self.exclude_namesakes();
    }

    /// Other names for the matrix's columns, such as genes' ids; one for each, or none.
    pub fn aliases(&self) -> &[String] {
        &self.aliases
    }

    /// A column of the matrix, as a carried one would hold it.
    pub(crate) fn column_text(&self, column: usize) -> Vec<String> {
        if self.precise_columns().contains(&column) {
            (0..self.rows).map(|row| self.exact(row, column).to_string()).collect()
        } else {
            self.column(column).par_iter().map(f32::to_string).collect()
        }
    }
}
