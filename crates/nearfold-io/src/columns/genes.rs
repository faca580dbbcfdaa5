//! Matches the genes of two inputs, or of an input and a model, by their ids and their symbols.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::data::{Assay, Dataset};
use crate::error::listed;
use crate::options::{Counts, ReadOptions};

/// The names of a matrix's columns, and their ids if it has both.
#[derive(Clone, Copy)]
pub(crate) struct Genes<'a> {
    pub(crate) names: &'a [String],
    pub(crate) ids: &'a [String],
}

impl Dataset {
    pub(crate) fn has_genes(&self, options: &ReadOptions) -> bool {
        self.assay == Assay::Genes || options.counts == Counts::Always
    }

    /// `None` unless the columns are genes, and have names.
    pub(crate) fn genes(&self, options: &ReadOptions) -> Option<Genes<'_>> {
        let names = self.names().filter(|_| self.has_genes(options))?;
        Some(Genes { names, ids: &self.aliases })
    }
}

type Keys<'a> = Vec<Cow<'a, str>>;

impl<'a> Genes<'a> {
    /// For each of these genes, its place in `other`.
    pub(crate) fn find_in(self, other: Self) -> Vec<Option<usize>> {
        let (mut places, mut is_free) = (vec![None; self.names.len()], vec![true; other.names.len()]);
        // A key that several genes have is taken in order, and only if both sides have it equally often.
        let mut pair = |ours: Keys<'a>, theirs: Keys<'a>| {
            let mut groups: HashMap<&str, [Vec<usize>; 2]> = HashMap::new();
            for (at, key) in ours.iter().enumerate().filter(|(at, _)| places[*at].is_none()) {
                groups.entry(key).or_default()[0].push(at);
            }
            for (at, key) in theirs.iter().enumerate().filter(|(at, _)| is_free[*at]) {
                groups.entry(key).and_modify(|group| group[1].push(at));
            }
            groups.remove("");
            for [ours, theirs] in groups.into_values().filter(|[ours, theirs]| ours.len() == theirs.len()) {
                for (our, their) in ours.into_iter().zip(theirs) {
                    (places[our], is_free[their]) = (Some(their), false);
                }
            }
        };
        pair(unversioned(self.ids), unversioned(other.ids));
        pair(unversioned(self.names), unversioned(other.names));
        pair(unversioned(self.names), unversioned(other.ids));
        pair(unversioned(self.ids), unversioned(other.names));
        // Between two lists of ids, a repeated symbol that is still unmatched is of another gene.
        if self.ids.is_empty() || other.ids.is_empty() {
            let keys = |names| made_unique(names).into_iter().map(Cow::Owned).collect();
            pair(keys(self.names), keys(other.names));
        }
        places
    }

    /// Some of the names, for a message.
    pub(crate) fn examples(self) -> String {
        listed(&self.names[..self.names.len().min(3)])
    }
}

/// Ensembl ids without the version that an annotation's release adds: `ENSG00000010610.10`.
fn unversioned(names: &[String]) -> Keys<'_> {
    let is_id = |stem: &str| stem.starts_with("ENS") && stem.ends_with(|last: char| last.is_ascii_digit());
    let stems = names.iter().map(|name| match name.rsplit_once('.') {
        Some((stem, version)) if is_id(stem) && version.parse::<u32>().is_ok() => stem,
        _ => name,
    });
    stems.map(Cow::Borrowed).collect()
}

/// The names as scanpy makes them unique: the second `TBCE` is `TBCE-1`, or `TBCE-2` if that name is there too.
pub(crate) fn made_unique(names: &[String]) -> Vec<String> {
    let (given, mut repeats) = (HashSet::<&String>::from_iter(names), HashMap::new());
    let mut unique = |name| {
        let Some(count) = repeats.get_mut(name) else {
            repeats.insert(name, 0);
            return String::clone(name);
        };
        loop {
            *count += 1;
            let numbered = format!("{name}-{count}");
            if !given.contains(&numbered) {
                return numbered;
            }
        }
    };
    names.iter().map(&mut unique).collect()
}
