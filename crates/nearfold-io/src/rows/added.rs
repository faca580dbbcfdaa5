//! Lets `--labels` and `--exclude` name a column that no reader knows, such as `sample` or one of the metadata.

use std::path::Path;

use crate::columns::lookup::matching;
use crate::data::Dataset;
use crate::error::{Error, Result, quoted};
use crate::options::ReadOptions;

/// The roles that the user gave to columns that are added after reading.
pub(crate) struct AddedColumns {
    labels: Option<String>,
    excluded: Vec<String>,
}

impl AddedColumns {
    /// Takes these `names` out of the readers' `options`. A file's own column of such a name is then carried.
    pub(crate) fn take(options: &mut ReadOptions, names: &[String]) -> Self {
        let is_added =
            |wanted: &mut String| names.iter().any(|name| name.eq_ignore_ascii_case(wanted.trim()));
        let labels = options.labels.take_if(is_added);
        let mut excluded = Vec::from_iter(options.exclude.extract_if(.., is_added));
        options.carry.extend(labels.iter().chain(&excluded).cloned());
        excluded.extend(matching(&options.exclude, names));
        Self { labels, excluded }
    }

    pub(crate) fn give_roles(&self, path: &Path, dataset: &mut Dataset) -> Result<()> {
        for column in &dataset.carried {
            if self.excluded.iter().any(|name| column.name.eq_ignore_ascii_case(name.trim())) {
                dataset.excluded.insert(column.name.clone());
            }
        }
        let Some(name) = &self.labels else { return Ok(()) };
        let Some(at) = dataset.find_carried(name) else {
            let names = Vec::from_iter(dataset.carried.iter().map(|column| column.name.clone()));
            return Err(Error::new(path, format!("there is no column {}", quoted(name)))
                .choose_with("--labels", &names));
        };
        let labels = dataset.carried.remove(at);
        dataset.carried.extend(dataset.labels.replace(labels));
        Ok(())
    }
}
