//! Puts parts below one another. Those with different genes are joined on the genes that all of them have.

use std::path::{Path, PathBuf};

use crate::columns::genes::Genes;
use crate::data::Dataset;
use crate::error::{Error, Result, counted};
use crate::options::{Columns, ReadOptions};
use crate::rows::counts;

/// Two lists that share less than one in this many of the shorter one's genes are of other species or spellings.
const SHARED_ONE_IN: usize = 20;

/// Runs of parts that have the same columns, each with its first file.
#[derive(Default)]
pub(super) struct Stack(Vec<(Dataset, PathBuf)>);

impl Stack {
    /// The columns of `part` must be those of the first part, unless both are genes that no model has put in order.
    pub(super) fn push(&mut self, part: Dataset, path: &Path, options: &ReadOptions) -> Result<()> {
        let has_genes = (self.0.len() > 1 || part.genes(options).is_some())
            && !matches!(options.columns, Columns::Named(_));
        let has_same_names = |last: &Dataset| (&last.names, &last.aliases) == (&part.names, &part.aliases);
        match self.0.last_mut() {
            Some((last, _)) if !has_genes || last.names.is_none() || has_same_names(last) => {
                append(last, part)?
            }
            _ => self.0.push((part, path.to_owned())),
        }
        Ok(())
    }

    /// All rows, if there was a part. `empty` is raised by the cells that the join leaves without counts.
    pub(super) fn join(mut self, empty: &mut usize) -> Result<Option<Dataset>> {
        let mut change = None;
        if self.0.len() > 1 {
            let (columns, names) = self.shared_genes()?;
            let widths = || self.0.iter().map(|(run, _)| run.columns);
            let (fewest, most) = (widths().min().unwrap_or(0), widths().max().unwrap_or(0));
            let each = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
            let shared = counted(names.len(), "gene");
            change = (names.len() < most)
                .then(|| format!("kept the {shared} that all inputs have, of {each} in each"));
            for ((run, _), kept) in self.0.iter_mut().zip(columns) {
                let loses_genes = kept.len() < run.columns;
                run.keep_columns(&kept)?;
                run.names = Some(names.clone());
                if loses_genes && run.is_counts {
                    *empty += counts::drop_empty(run)?;
                }
            }
        }
        let mut runs = self.0.into_iter().map(|(run, _)| run);
        let Some(mut whole) = runs.next() else { return Ok(None) };
        runs.try_for_each(|run| append(&mut whole, run))?;
        whole.changes.extend(change);
        Ok(Some(whole))
    }

    /// Where each run has the shared genes, and their names in the first.
    fn shared_genes(&self) -> Result<(Vec<Vec<usize>>, Vec<String>)> {
        let genes = self.0.iter().map(|(run, path)| {
            let names =
                run.names().ok_or_else(|| Error::new(path, "its genes have no names to join it by"))?;
            Ok(Genes { names, ids: &run.aliases })
        });
        let genes = genes.collect::<Result<Vec<_>>>()?;
        let (first, mut places) = (genes[0], Vec::new());
        let (mut shared, mut fewest) = (Vec::from_iter(0..first.names.len()), first.names.len());
        for (at, &own) in genes.iter().enumerate() {
            let found = first.find_in(own);
            shared.retain(|&gene| found[gene].is_some());
            fewest = fewest.min(own.names.len());
            if shared.len() * SHARED_ONE_IN < fewest {
                let others = if at == 1 { "" } else { " and the other inputs before it" };
                let cause = format!(
                    "it shares {} with {}{others}: it has names such as {}, against {}",
                    counted(shared.len(), "gene"),
                    self.0[0].1.display(),
                    own.examples(),
                    first.examples()
                );
                return Err(Error::new(&self.0[at].1, cause).with_help(
                    "pool inputs of one species, and name their genes alike: by symbol or by id",
                ));
            }
            places.push(found);
        }
        let columns = places.iter().map(|found| shared.iter().filter_map(|&gene| found[gene]).collect());
        Ok((columns.collect(), shared.iter().map(|&gene| first.names[gene].clone()).collect()))
    }
}

pub(super) fn append(whole: &mut Dataset, part: Dataset) -> Result<()> {
    whole.reserve_for_parts();
    whole.append(part)
}
