//! Missing values, transposing, and reading and writing a chunk at a time.

use std::path::PathBuf;

use nearfold_io::{Columns, Dataset, LayoutFile, Missing, Outputs, ReadOptions, Result, attach_labels};

use crate::samples::{bytes, npy};
use crate::{Folder, assert_refused, read_as};

const NO_MORE: &[PathBuf] = &[];
const GAPS: &str = "x,y\n1,NA\n2,4\n,5\n6,9\n";

fn in_small_chunks() -> ReadOptions {
    ReadOptions { chunk_bytes: Some(256), ..Default::default() }
}

#[test]
fn missing_values_are_refused_dropped_or_filled_in_but_bad_cells_are_always_refused() {
    let read = |text: &str, missing| read_as("t.csv", text, &ReadOptions { missing, ..Default::default() });
    assert_refused(
        read(GAPS, Missing::Error),
        "line 2, column \"y\": \"NA\" is not a number; drop such rows with",
    );
    assert_eq!(read(GAPS, Missing::Mean).unwrap().values(), [1.0, 6.0, 2.0, 4.0, 3.0, 5.0, 6.0, 9.0]);
    let mut dropped = read(GAPS, Missing::Drop).unwrap();
    assert_eq!((dropped.values(), &dropped.dropped[..]), (&[2.0, 4.0, 6.0, 9.0][..], &[0, 2][..]));
    assert_eq!(dropped.carried[0].cells, ["2", "4"]);
    assert_eq!(dropped.warnings, ["dropped 2 of 4 rows for missing values"]);
    attach_labels(&Folder::new().file("l.txt", "a\nb\nc\nd\n"), &mut dropped, &ReadOptions::default())
        .unwrap();
    assert_eq!(dropped.labels.unwrap().cells, ["b", "d"]);
    for missing in [Missing::Drop, Missing::Mean] {
        assert_refused(read(&GAPS.replace('4', "4x"), missing), "\"4x\" is not a number");
        assert_refused(read(&GAPS.replace('4', "inf"), missing), "not a finite number");
    }
    assert_refused(read("x,y\n1,\n,2\n", Missing::Drop), "every row has a missing value");
}

#[test]
fn a_transposed_table_swaps_its_names_and_ids() {
    let text = "gene,Length,s1,s2\nCD4,900,1,2\nkind,0,7,8\nCD8,800,3,4\nMT,700,5,6\n";
    let exclude = vec!["Length".into(), "MT".into()];
    let options = ReadOptions { transpose: true, exclude, labels: Some("kind".into()), ..Default::default() };
    let data = read_as("t.csv", text, &options).unwrap();
    assert_eq!(
        (data.values(), data.names().unwrap()),
        (&[1.0, 3.0, 2.0, 4.0][..], &["CD4".into(), "CD8".into()][..])
    );
    assert_eq!(data.carried[0].cells, ["s1", "s2"]);
    assert_eq!(data.labels.unwrap().cells, ["7", "8"]);

    let array = npy("<i4", "False", "(3, 40)", &bytes(0..120, i32::to_le_bytes));
    let turned = read_as("a.npy", array, &ReadOptions { transpose: true, ..Default::default() }).unwrap();
    assert!((0..120).all(|at| turned.values()[at] == (at % 3 * 40 + at / 3) as f32));
}

#[test]
fn a_model_s_columns_are_taken_in_its_order() {
    let options = ReadOptions { columns: Columns::Named(vec!["y".into(), "x".into()]), ..Default::default() };
    let data = read_as("t.csv", "x,extra,y\n1,2,3\n", &options).unwrap();
    assert_eq!((data.values(), &data.carried[0].name[..]), (&[3.0, 1.0][..], "extra"));
    assert_eq!(read_as("t.csv", "1,2\n", &options).unwrap().values(), [1.0, 2.0]);
    assert_refused(
        read_as("t.csv", "x,z\n1,2\n", &options),
        "no column \"y\", which the model was fitted on",
    );
}

#[test]
fn what_only_a_late_block_shows_is_never_misread() {
    let table = |top: &str, last: &str| format!("x;y\n{}{last}", top.repeat(300));
    let read = |text: String| read_as("t.csv", text, &in_small_chunks());
    assert_eq!(read(table("1;2\r\n", "1,5;1.000\n")).unwrap().values()[600..], [1.5, 1000.0]);
    assert_refused(read(table("1;2\r\n", "1.000;2\n")), "line 302: \"1.000\" could be 1 or 1000");
    assert_refused(read(table("1.5;2\r", "1,5;2\n")), "line 302, column \"x\"");
    assert_refused(read(table("1;2\n", "\"3;4\n")), "line 302: a quote is opened here");
    assert_refused(read(table("1;NA\n", "1;2\n")), "column \"y\": it holds numbers");
}

#[test]
fn chunks_in_and_out_give_what_the_whole_gives() {
    let folder = Folder::new();
    let row = |row| format!("r{row},{row}.5,{}\n", if row % 7 == 3 { "NA" } else { "-1" });
    let mut input = folder.file("in.csv", format!("name,x,y\n{}", (0..500).map(row).collect::<String>()));
    let options = ReadOptions { missing: Missing::Drop, ..in_small_chunks() };
    let whole = nearfold_io::read(&input, NO_MORE, &options).unwrap();
    assert_eq!(whole.rows(), 429);
    // Each output is the next input.
    for name in ["a.parquet", "b.tsv", "c.npy", "d.csv"] {
        let chunks = nearfold_io::read_chunks(&input, NO_MORE, &options).unwrap();
        let chunks: Vec<Dataset> = chunks.collect::<Result<_>>().unwrap();
        assert!(chunks.len() > 10 && chunks.iter().all(|chunk| chunk.rows() < 64), "{name}");
        let (path, outputs) = (folder.path(name), Outputs::default());
        let mut file = LayoutFile::new(&path, &[input], &options).unwrap();
        for chunk in &chunks {
            file.write(&outputs, chunk, chunk.values(), &["x".into(), "y".into()]).unwrap();
        }
        file.finish(&outputs).unwrap();
        outputs.commit().unwrap();
        let back = nearfold_io::read(&path, NO_MORE, &options).unwrap();
        assert_eq!(back.values(), whole.values(), "{name}");
        assert_eq!(back.carried == whole.carried, name < "c", "{name}");
        input = path;
    }
}
