//! What must hold of any bytes at all. The seeded tests and the fuzzers both check it.

use std::fs;
use std::path::Path;

use nearfold_io::{Budget, Columns, Dataset, Missing, ReadOptions, Result, read_bytes};

use super::containers::{unbundle, zipped};

/// Reads an input of the fuzzer's `target` with options that the bits of `choices` pick, and says whether it was
/// accepted. It must be refused, or give a whole and finite matrix.
pub fn check(target: &str, contents: &[u8], choices: u8) -> bool {
    let bit = |position: u8| choices >> position & 1 == 1;
    let mut options = ReadOptions {
        missing: [Missing::Error, Missing::Drop, Missing::Mean, Missing::Drop][usize::from(choices & 3)],
        transpose: bit(2),
        labels: bit(3).then(|| "1".into()),
        columns: if bit(4) { Columns::Only(vec!["2-3".into()]) } else { Columns::Numeric },
        compensate: bit(5) && contents.starts_with(b"FCS"),
        chunk_bytes: bit(6).then_some(7),
        header: bit(7).then_some(true),
        sparse: true,
        ..ReadOptions::default()
    };
    if matches!(target, "hdf5" | "zarr") && bit(7) {
        options.key = Some("obsm/X_pca".into());
    }
    // With so little memory, a file is streamed, mapped or spooled as a large one is.
    let is_large = bit(5) && matches!(target, "hdf5" | "zarr" | "parquet" | "arrow");
    if is_large {
        options.budget = Budget { memory: Some(48), folder: None };
        (options.streamed, options.all_annotations, options.chunk_bytes) = (true, true, Some(2));
    }
    let is_on_disk = is_large || matches!(target, "zarr" | "folder" | "metadata");
    let folder = is_on_disk.then(|| tempfile::tempdir().unwrap());
    let path = folder.as_ref().map_or("".as_ref(), |folder| folder.path()).join("input");
    let read = match target {
        "workbook" => read_bytes(&path, zipped(contents), &options),
        _ if is_on_disk => read_from_disk(target, &path, contents, options.clone()),
        _ => read_bytes(&path, contents.to_vec(), &options),
    };
    match read {
        Ok(data) => {
            assert!(data.labels.is_some() == options.labels.is_some() || target == "metadata");
            assert_whole(&data);
        }
        Err(error) => {
            assert!(error.to_string().starts_with(path.to_str().unwrap()) || target == "metadata", "{error}");
            return false;
        }
    }
    true
}

fn read_from_disk(target: &str, path: &Path, contents: &[u8], mut options: ReadOptions) -> Result<Dataset> {
    if matches!(target, "zarr" | "folder" | "metadata") {
        for (name, contents) in unbundle(contents) {
            // One name may be both a file's and a folder's.
            let file = path.join(name);
            let _ = fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, contents));
        }
    } else {
        fs::write(path, contents).unwrap();
    }
    options.threads = Some(1);
    if target == "metadata" {
        return read_with_metadata(path, options);
    }
    let mut data = nearfold_io::read(path, &[] as &[&Path], &options)?;
    data.load().map(|()| data)
}

/// Reads one or two tables with those of the files that flags name that the `folder` has.
fn read_with_metadata(folder: &Path, mut options: ReadOptions) -> Result<Dataset> {
    let file = |name: &str| Some(folder.join(name)).filter(|path| path.exists());
    (options.metadata, options.name_files) = (Vec::from_iter(file("metadata.csv")), true);
    if let Some(list) = file("columns.txt") {
        options.columns = Columns::Only(vec![format!("@{}", list.display())]);
        nearfold_io::expand_lists(&mut options)?;
    }
    let mut data = nearfold_io::read(&folder.join("a.csv"), file("b.csv").as_slice(), &options)?;
    if let Some(labels) = file("labels.csv") {
        nearfold_io::attach_labels(&labels, &mut data, &options)?;
    }
    Ok(data)
}

fn assert_whole(data: &Dataset) {
    let (rows, columns) = (data.rows(), data.columns());
    assert!(rows > 0 && columns > 0);
    assert!(data.values().iter().all(|value| value.is_finite()));
    assert!(data.text().iter().all(|column| column.cells.len() == rows));
    assert!(data.names().is_none_or(|names| names.len() == columns));
    let Some(sparse) = data.sparse() else {
        assert_eq!(data.values().len(), rows * columns);
        return;
    };
    assert_eq!((sparse.rows(), sparse.columns), (rows, columns));
    assert_eq!([sparse.indices.len(), sparse.values.len()], [sparse.offsets[rows] as usize; 2]);
    for ends in sparse.offsets.windows(2) {
        let row = &sparse.indices[ends[0] as usize..ends[1] as usize];
        assert!(row.is_sorted_by(|a, b| a < b) && row.last().is_none_or(|&last| (last as usize) < columns));
    }
}
