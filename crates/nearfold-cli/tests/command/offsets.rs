//! A column far from 0, such as a timestamp, gives the results of the same column without its offset.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};

use crate::Folder;

const ROWS: usize = 400;
const EPOCH: f64 = 1.7e9;

/// Times within ten minutes, and two other columns. The times keep their bits with and without the offset.
fn rows(offset: f64) -> Vec<[f64; 3]> {
    let spread = |row: usize, step: f64| ((row + 1) as f64 * step).fract();
    let row = |row| {
        let time = (600.0 * 64.0 * spread(row, 0.819_172_513)).round() / 64.0;
        [offset + time, 4.0 * spread(row, 0.671_043_606), 4.0 * spread(row, 0.549_700_477)]
    };
    (0..ROWS).map(row).collect()
}

/// `near.csv` has no offset, and the files in `FAR` have one.
fn folder() -> Folder {
    let folder = Folder::empty();
    for (name, offset) in [("near.csv", 0.0), ("far.csv", EPOCH)] {
        let lines: String = rows(offset).iter().map(|[t, a, b]| format!("{t:?},{a:?},{b:?}\n")).collect();
        folder.write(name, format!("t,a,b\n{lines}"));
    }
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({ROWS}, 3), }}");
    let values: Vec<_> = rows(EPOCH).concat().into_iter().flat_map(f64::to_le_bytes).collect();
    folder.write(
        "far.npy",
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &values].concat(),
    );
    let column = |at: usize| {
        Arc::new(Float64Array::from_iter_values(rows(EPOCH).iter().map(|row| row[at]))) as ArrayRef
    };
    let batch = RecordBatch::try_from_iter([("t", column(0)), ("a", column(1)), ("b", column(2))]).unwrap();
    let file = File::create(folder.path("far.parquet")).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    let mut file = hdf5_pure::FileBuilder::new();
    file.create_dataset("data").with_f64_data(&rows(EPOCH).concat()).with_shape(&[ROWS as u64, 3]);
    folder.write("far.h5", file.finish().unwrap());
    folder
}

const FAR: [&str; 4] = ["far.csv", "far.npy", "far.parquet", "far.h5"];

fn preservation(folder: &Folder, data: &str, layout: &str) -> f64 {
    folder.scores(&format!("evaluate {data} {layout} -k 10"))["neighborhoods"][0]["preservation"]
        .as_f64()
        .unwrap()
}

#[test]
fn maps_and_their_scores_do_not_see_the_offset() {
    let folder = folder();
    for method in ["umap --epochs 100", "tsne --iterations 50 --early-iterations 50", "pca"] {
        folder.run(&format!("{method} near.csv -o near.npy"));
        let clean = preservation(&folder, "near.csv", "near.npy");
        for far in FAR {
            folder.run(&format!("{method} {far} -o map.npy"));
            let found = preservation(&folder, "near.csv", "map.npy");
            assert!(clean > 0.7 && found > clean - 0.03, "{method} {far}: {found} against {clean}");
            assert!((preservation(&folder, far, "near.npy") - clean).abs() < 1e-3, "{method} {far}");
        }
    }
}

#[test]
fn neighbours_clusters_and_landmarks_do_not_see_the_offset() {
    let folder = folder();
    let results = |data: &str| {
        folder.run(&format!("knn {data} -k 5 -o lists.npz"));
        let lists = nearfold_io::read_neighbors(&folder.path("lists.npz")).unwrap().indices;
        let columns = ["cluster", "landmarks -n 100"].map(|command| {
            folder.run(&format!("{command} {data} -o out.npy"));
            folder.bytes("out.npy")
        });
        (lists, columns)
    };
    let clean = results("near.csv");
    for far in FAR {
        assert!(results(far) == clean, "{far}");
    }
}

#[test]
fn a_model_places_its_own_rows_where_they_were_in_any_batch() {
    let folder = folder();
    folder.write("one.csv", folder.text("far.csv").split_inclusive('\n').take(2).collect::<String>());
    for flags in ["", "--standardize --metric cosine", "--arcsinh a=2"] {
        folder.run(&format!("umap far.csv --epochs 30 {flags} -o map.npy --save-model m.model"));
        let map = folder.matrix("map.npy", None);
        let distinct =
            std::collections::BTreeSet::from_iter(map.values().iter().map(|value| value.to_bits()));
        assert!(distinct.len() > ROWS);
        for new in ["far.csv", "far.npy", "far.parquet", "one.csv"] {
            folder.run(&format!("transform m.model {new} -o new.npy"));
            assert!(map.values().starts_with(folder.matrix("new.npy", None).values()), "{flags} {new}");
        }
        assert!(nearfold::Model::load(folder.path("m.model")).unwrap().origin().unwrap()[0] >= EPOCH);
    }
}

#[test]
fn the_offset_stays_where_it_matters() {
    let folder = folder();
    for flags in ["--metric cosine", "--arcsinh 5"] {
        folder.run(&format!("umap far.csv --epochs 1 {flags} -o map.npy --save-model m.model"));
        assert_eq!(nearfold::Model::load(folder.path("m.model")).unwrap().origin(), None, "{flags}");
    }
}

#[test]
fn times_colour_a_picture_smoothly() {
    let folder = folder();
    let circles = |data: &str| {
        folder.run(&format!("plot {data} --columns 2,3 --color 1 -o map.svg"));
        Vec::from_iter(
            folder.text("map.svg").lines().filter(|line| line.starts_with("<circle")).map(String::from),
        )
    };
    for far in FAR {
        assert!(circles(far) == circles("near.csv"), "{far}");
    }
}

#[test]
fn a_column_that_decides_alone_is_named() {
    let folder = folder();
    for command in ["umap --epochs 1 --cluster", "tsne --iterations 1 --early-iterations 1", "cluster", "pca"]
    {
        let messages = folder.run(&format!("{command} near.csv -o out.csv --report report.json"));
        assert_eq!(messages.matches("warning: column \"t\" has").count(), 1, "{command}: {messages}");
        assert!(folder.json("report.json")["warnings"][0].as_str().unwrap().starts_with("column \"t\""));
    }
    assert!(folder.run("knn near.csv -o lists.npz").contains("column \"t\" has"));
    assert!(!folder.run("knn near.csv --standardize -o lists.npz").contains("warning"));
}
