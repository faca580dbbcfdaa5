//! HDF5 files: AnnData, Cell Ranger's counts, or any array that the user names.

mod anndata;
mod copy;
mod frame;
mod hints;
mod node;
mod values;

pub(crate) use copy::{add_result, is_anndata, takes_columns};
use node::Hdf5;

use crate::error::{Parsed, choices, quoted};
use crate::options::Request;
use crate::selection::{self, Annotations};
use crate::source::Source;
use crate::tenx::{self, Features};
use crate::{Columns, Dataset, Result};

pub(crate) fn read(request: &Request, source: Source) -> Result<Dataset> {
    let fail = |cause| request.error(cause);
    let file = Hdf5::open(source).map_err(fail)?;
    let members = file.members("").map_err(fail)?;
    let runs: Vec<_> =
        members.iter().filter(|name| file.is_array(&format!("{name}/barcodes"))).cloned().collect();
    if !runs.is_empty() {
        return read_10x(request, &file, &runs);
    }
    let (is_anndata, key) =
        (file.has_cells(), request.options.key.as_deref().map(|key| key.trim_matches('/')));
    let matrices = if is_anndata {
        anndata::matrices(&file).map_err(fail)?
    } else {
        let is_matrix =
            |name: &&String| file.array(name).is_ok_and(|array| array.shape.len() == 2 && array.is_numeric());
        members.iter().filter(is_matrix).map(|name| (name.clone(), name.clone())).collect()
    };
    let keys: Vec<_> = matrices.iter().map(|(key, _)| key.clone()).collect();
    // A layout is wanted, and the input's copy holds it beside the data.
    let stems = match request.options.columns {
        Columns::Numbered(stems) if is_anndata && key.is_none() => stems,
        _ => &[],
    };
    let stem = stems.iter().find(|stem| keys.contains(&anndata::layout_key(stem))).or(stems.first());
    let layout = stem.map(|stem| anndata::layout_key(stem));
    let key = layout.as_deref().or(key);
    let is_wanted = |candidate: &str| match key.or(is_anndata.then_some("X")) {
        Some(key) => {
            candidate == key || anndata::GROUPS.iter().any(|group| candidate == format!("{group}/{key}"))
        }
        None => true,
    };
    let wanted: Vec<_> = matrices.iter().filter(|(candidate, _)| is_wanted(candidate)).collect();
    let choose = |cause: String| {
        Err(request.error(cause).with_help(format!("choose with --key: {}", choices(&keys))).usage())
    };
    let (key, path) = match (&wanted[..], key) {
        ([(key, path)], _) => (key.as_str(), path.as_str()),
        ([], Some(key)) if !is_anndata && (file.is_array(key) || file.is_group(key)) => (key, key),
        _ if keys.is_empty() && is_anndata => return Err(request.error("the AnnData file holds no matrix")),
        _ if keys.is_empty() => {
            return Err(request
                .error("no matrix was found")
                .with_help("give its path in the file with --key"));
        }
        ([], _) => return choose(format!("there is no matrix {}", quoted(key.unwrap_or("X")))),
        _ => return choose("several matrices could be meant".into()),
    };
    let mut dataset = anndata::matrix(&file, path, &request.options).map_err(fail)?;
    if is_anndata {
        anndata::annotate(&file, path, request.options.labels.as_deref(), &mut dataset).map_err(fail)?;
    }
    if let Some(stem) = stem {
        dataset
            .names
            .get_or_insert_with(|| (1..=dataset.columns).map(|axis| format!("{stem}{axis}")).collect());
        dataset.warnings.push(format!("{}: the layout is taken from {key}", request.path.display()));
    }
    dataset.notes.push(format!("{}, matrix {}", if is_anndata { "AnnData" } else { "HDF5" }, quoted(key)));
    dataset.notes.extend((keys.len() > 1).then(|| format!("--key chooses among {}", choices(&keys))));
    selection::apply(request, dataset, Annotations::default())
}

impl Hdf5 {
    fn has_cells(&self) -> bool {
        self.is_group("obs") || self.is_array("obs")
    }
}

/// Cell Ranger 3 and later have one group, `matrix`; earlier versions have one for each genome.
fn read_10x(request: &Request, file: &Hdf5, runs: &[String]) -> Result<Dataset> {
    let key = request.options.key.as_deref();
    let (run, kind) = match (runs.iter().find(|run| Some(run.as_str()) == key), runs) {
        (Some(run), _) => (run, None),
        (None, [only]) => (only, key),
        _ => {
            let help = format!("choose with --key: {}", choices(runs));
            return Err(request.error("the file has several genomes").with_help(help).usage());
        }
    };
    let (mut counts, barcodes, features) = counts(file, run).map_err(|cause| request.error(cause))?;
    counts.notes.push("10x HDF5, with a row for each cell".into());
    tenx::annotate(request, counts, barcodes, features, kind)
}

fn counts(file: &Hdf5, run: &str) -> Parsed<(Dataset, Vec<String>, Features)> {
    let array = |name: &str| file.array(&format!("{run}/{name}"));
    let texts = |name: &str| array(name)?.texts();
    let [features, cells] = array("shape")?.indices(0)?[..] else {
        return Err("the matrix has no shape".into());
    };
    // Compressed columns of features x cells are compressed rows of cells x features.
    let counts = anndata::compressed(file, run, [cells, features], false)?;
    let features = if file.is_group(&format!("{run}/features")) {
        Features {
            ids: texts("features/id")?,
            names: texts("features/name")?,
            kinds: texts("features/feature_type")?,
        }
    } else {
        Features { ids: texts("genes")?, names: texts("gene_names")?, kinds: Vec::new() }
    };
    Ok((counts, texts("barcodes")?, features))
}
