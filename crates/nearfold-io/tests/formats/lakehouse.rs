//! Folders whose log says which of their files are live.

use std::fs;
use std::path::PathBuf;

use nearfold_io::{MatrixFormat, NamedMatrix, ReadOptions, Result};

use crate::{Folder, assert_refused};

/// Each file holds one row, with its number.
fn table(files: &[&str]) -> Folder {
    let folder = Folder::new();
    for (number, name) in files.iter().enumerate() {
        fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
        let matrix = NamedMatrix { values: &[number as f32], names: vec!["a".into()], text: Vec::new() };
        matrix.write(MatrixFormat::Parquet, fs::File::create(folder.path(name)).unwrap()).unwrap();
    }
    folder
}

fn commit(folder: &Folder, version: usize, actions: &[(&str, &str)]) -> PathBuf {
    fs::create_dir_all(folder.path("_delta_log")).unwrap();
    let lines = actions.iter().map(|(action, fields)| format!("{{\"{action}\":{{{fields}}}}}\n"));
    folder.file(&format!("_delta_log/{version:020}.json"), lines.collect::<String>())
}

fn read(folder: &Folder, within: &str) -> Result<Vec<f32>> {
    let data = nearfold_io::read(&folder.path(within), &[] as &[PathBuf], &ReadOptions::default())?;
    Ok(data.values().to_vec())
}

#[test]
fn a_delta_table_gives_its_live_rows_or_a_refusal() {
    let folder =
        table(&["k=a b/old.parquet", "k=a b/new.parquet", "k=c/kept.parquet", "k=c/uncommitted.parquet"]);
    let (old, kept) = (r#""path":"k=a%20b/old.parquet""#, r#""path":"k=c/kept.parquet""#);
    let first = commit(&folder, 0, &[("add", old), ("add", kept)]);
    commit(&folder, 1, &[("add", r#""path":"k=a%20b/new.parquet""#), ("remove", old)]);
    assert_eq!(read(&folder, "").unwrap(), [1.0, 2.0]);
    assert_eq!(read(&folder, "k=a b").unwrap(), [1.0]);

    commit(&folder, 2, &[("add", &format!(r#"{kept},"deletionVector":{{}}"#)), ("remove", kept)]);
    assert_refused(read(&folder, ""), "deletion vectors");
    commit(&folder, 2, &[("metaData", r#""configuration":{"delta.columnMapping.mode":"name"}"#)]);
    assert_refused(read(&folder, ""), "uses column mapping");
    commit(&folder, 2, &[("add", r#""path":"gone.parquet""#)]);
    assert_refused(read(&folder, ""), "not found");
    fs::remove_file(first).unwrap();
    assert_refused(read(&folder, ""), "checkpoint");
}

#[test]
fn iceberg_and_hudi_tables_are_refused() {
    let folder = table(&["ice/data/a.parquet", "hudi/a.parquet", "data/a.parquet"]);
    ["ice/metadata", "hudi/.hoodie"].iter().for_each(|log| fs::create_dir(folder.path(log)).unwrap());
    folder.file("ice/metadata/v1.metadata.json", "{}");
    assert_refused(read(&folder, "ice"), "Iceberg");
    assert_refused(read(&folder, "ice/data"), "Iceberg");
    assert_refused(read(&folder, "hudi"), "Hudi");
    assert_eq!(read(&folder, "data").unwrap(), [2.0]);
}
