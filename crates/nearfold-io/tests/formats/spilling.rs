//! A matrix beyond its budget goes to a temporary file, and is the one that a read into memory gives.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use nearfold_io::{Budget, Columns, Counts, Dataset, Missing, Progress, ReadOptions};

use crate::samples::{FLOAT_KEYWORDS, bytes, fcs, gzip, npy, npz, scipy};
use crate::{Folder, assert_refused, random_bits};

const EPOCH: f64 = 1.7e9;

/// A counter, a class, a time, and `width - 3` ordinary columns.
fn table(rows: usize, width: usize) -> Vec<Vec<f64>> {
    let mut bits = random_bits();
    let mut value = |row: usize, column: usize| match column {
        0 => row as f64,
        1 => (row % 3) as f64,
        2 => EPOCH + f64::from(bits()) / 7e6,
        _ => f64::from(bits()) / 4.3e9,
    };
    (0..rows).map(|row| (0..width).map(|column| value(row, column)).collect()).collect()
}

fn csv(rows: &[Vec<f64>]) -> String {
    let line = |row: &Vec<f64>| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
    format!("n,kind,when,a,b,c\n{}", String::from_iter(rows.iter().map(line)))
}

fn doubles(rows: &[Vec<f64>], is_fortran: bool) -> Vec<u8> {
    let (shape, width) = (format!("({}, {})", rows.len(), rows[0].len()), rows[0].len());
    if is_fortran {
        let columns = (0..width).flat_map(|column| rows.iter().map(move |row| row[column]));
        return npy(">f8", "True", &shape, &bytes(columns, f64::to_be_bytes));
    }
    npy("<f8", "False", &shape, &bytes(rows.iter().flatten().copied(), f64::to_le_bytes))
}

fn singles(rows: &[Vec<f64>]) -> Vec<u8> {
    let values = rows.iter().flatten().map(|&value| value as f32);
    npy("<f4", "False", &format!("({}, {})", rows.len(), rows[0].len()), &bytes(values, f32::to_le_bytes))
}

fn within(memory: u64, folder: &Folder, options: &ReadOptions) -> ReadOptions {
    ReadOptions { budget: Budget { memory: Some(memory), folder: Some(folder.path("")) }, ..options.clone() }
}

/// All that a caller can see, with the `f64` values of the columns that have them.
fn account(data: &Dataset) -> (Vec<u32>, Vec<u64>, String) {
    let rounded = data.rounded_columns();
    let exact =
        (0..data.rows()).flat_map(|row| rounded.iter().map(move |&column| data.exact(row, column).to_bits()));
    let said = (data.describe(), &data.notes, &data.warnings, &data.changes);
    let rest =
        format!("{:?}", (said, data.text(), &data.types, &data.dropped, &data.ends, data.origin(), &rounded));
    (data.dense_rows(0..data.rows()).iter().map(|value| value.to_bits()).collect(), exact.collect(), rest)
}

/// Gives the read into memory, and that within 300 bytes.
#[track_caller]
fn assert_same(folder: &Folder, names: &str, options: &ReadOptions) -> [Dataset; 2] {
    let before = folder.path("").read_dir().unwrap().count();
    let both =
        [options.clone(), within(300, folder, options)].map(|options| folder.read(names, &options).unwrap());
    assert!(!both[0].is_large() && both[1].is_large(), "{names}: {}", both[0].describe());
    assert!(account(&both[0]) == account(&both[1]), "{names}: {}", both[0].describe());
    assert_eq!(folder.path("").read_dir().unwrap().count(), before, "a temporary file has a name");
    both
}

/// Writes the rows in each format, and gives the inputs that can be made of those files.
fn each_format(folder: &Folder, rows: &[Vec<f64>]) -> [&'static str; 10] {
    folder.file("t.csv", csv(rows));
    folder.file("c.npy", doubles(rows, false));
    folder.file("f.npy", doubles(rows, true));
    folder.file("s.npy", singles(rows));
    folder.file("s.npy.gz", gzip(&singles(rows)));
    folder.file("stored.npz", npz(&[("x", &doubles(rows, false))], false));
    folder.file("deflated.npz", npz(&[("x", &doubles(rows, true))], true));
    [
        "t.csv",
        "c.npy",
        "f.npy",
        "s.npy",
        "s.npy.gz",
        "stored.npz",
        "deflated.npz",
        "t.csv t.csv",
        "s.npy c.npy",
        "c.npy s.npy",
    ]
}

fn only(columns: &str) -> Columns {
    Columns::Only(vec![columns.into()])
}

#[test]
fn every_format_gives_the_same_under_each_option() {
    let (folder, usual) = (Folder::new(), ReadOptions { chunk_bytes: Some(2000), ..Default::default() });
    let choices = [
        usual.clone(),
        ReadOptions { columns: only("3-5"), ..usual.clone() },
        ReadOptions { labels: Some("2".into()), exclude: vec!["4".into()], ..usual.clone() },
        ReadOptions { subsample: Some(100), seed: 3, ..usual.clone() },
        ReadOptions { transpose: true, ..usual.clone() },
        ReadOptions { exact: true, name_files: true, ..usual.clone() },
    ];
    for names in each_format(&folder, &table(400, 6)) {
        let condition = if names.contains("csv") { "b>0.3" } else { "5>0.3" };
        let filtered = ReadOptions { conditions: vec![condition.parse().unwrap()], ..usual.clone() };
        for options in choices.iter().chain([&filtered]) {
            assert_same(&folder, names, options);
        }
    }
}

#[test]
fn missing_values_are_dropped_filled_or_refused_alike() {
    let (folder, mut rows) = (Folder::new(), table(400, 6));
    (rows[7][2], rows[399][4]) = (f64::NAN, f64::NAN);
    for names in each_format(&folder, &rows) {
        for missing in [Missing::Drop, Missing::Mean, Missing::Keep] {
            assert_same(&folder, names, &ReadOptions { missing, ..Default::default() });
        }
        let [held, spilled] = [ReadOptions::default(), within(300, &folder, &ReadOptions::default())]
            .map(|options| folder.read(names, &options).err().unwrap().to_string());
        assert_eq!(held, spilled);
    }
}

#[test]
fn a_matrix_of_several_blocks_is_read_and_changed_alike() {
    let (folder, mut rows) = (Folder::new(), table(9000, 250));
    rows[8990][9] = f64::NAN;
    folder.file("f.npy", doubles(&rows, true));
    folder.file("s.npy", singles(&rows));
    for (name, missing, expected) in [("f.npy", Missing::Mean, vec![1]), ("s.npy", Missing::Drop, vec![])] {
        let options = ReadOptions { missing, labels: Some("2".into()), ..Default::default() };
        let both = assert_same(&folder, name, &options).map(|mut data| {
            assert_eq!(data.rounded_columns(), expected);
            data.centre(None, |_, columns, _| Some(vec![EPOCH; columns])).unwrap();
            data.map_values(None, |column, value| if column == 5 { value.asinh() } else { value }).unwrap();
            data
        });
        assert!(both[1].is_large() && account(&both[0]) == account(&both[1]));
        assert_refused(folder.read(name, &within(300, &folder, &Default::default())), "row 8991, column 10");
    }
}

#[test]
fn events_are_compensated_and_pooled_alike() {
    let (folder, mut bits) = (Folder::new(), random_bits());
    let events = (0..4 * 500).map(|at| if at % 4 == 3 { 900.0 } else { 0.0 } + (bits() % 1000) as f32 / 7.0);
    folder
        .file("a.fcs", fcs(&FLOAT_KEYWORDS.replace("$TOT/2", "$TOT/500"), &bytes(events, f32::to_le_bytes)));
    for (names, compensate, columns) in
        [("a.fcs", true, Columns::Numeric), ("a.fcs a.fcs", false, only("all"))]
    {
        assert_same(
            &folder,
            names,
            &ReadOptions { compensate, columns, subsample: Some(300), ..Default::default() },
        );
    }
}

#[test]
fn counts_triangles_and_sparse_rows_that_are_made_dense_are_alike() {
    let folder = Folder::new();
    let counts = Vec::from_iter((0..90).map(|row| Vec::from_iter((0..6).map(|at| f64::from(row % 9 * at)))));
    folder.file("counts.npy", singles(&counts));
    let [_, spilled] =
        assert_same(&folder, "counts.npy", &ReadOptions { counts: Counts::Always, ..Default::default() });
    assert_eq!((spilled.is_counts, spilled.rows()), (true, 80));

    let line =
        |row| Vec::from_iter((0..20).map(|at| if at < row { format!("{row}.{at}1") } else { String::new() }));
    folder.file("triangle.csv", String::from_iter((1..20).map(|row| line(row).join(",") + "\n")));
    let square = ReadOptions {
        missing: Missing::Keep,
        header: Some(false),
        columns: only("all"),
        ..Default::default()
    };
    assert_eq!(assert_same(&folder, "triangle.csv", &square)[1].rows(), 20);

    folder.file("m.npz", scipy("coo", [40, 3], [("row", &[1, 39]), ("col", &[2, 1]), ("data", &[4, 5])]));
    assert_same(&folder, "m.npz", &ReadOptions::default());
}

#[test]
fn plain_floats_are_used_in_place_and_all_others_need_the_folder() {
    let folder = Folder::new();
    let budget = Budget { memory: Some(300), folder: Some(folder.path("absent")) };
    for names in each_format(&folder, &table(400, 6)) {
        match folder.read(names, &ReadOptions { budget: budget.clone(), ..Default::default() }) {
            Ok(data) => assert_eq!((names, data.is_large(), data.held_bytes()), ("s.npy", true, 0)),
            Err(error) => {
                assert!(error.is_spill() && error.to_string().contains("absent"), "{names}: {error}");
                assert_refused::<()>(Err(error), "--temp-dir");
            }
        }
    }
}

#[test]
fn a_read_reports_its_progress_and_can_be_stopped() {
    let (folder, seen) = (Folder::new(), Arc::new(Mutex::new(Vec::new())));
    folder.file("t.csv", csv(&table(4000, 6)));
    let read = |last: f64| {
        let seen = seen.clone();
        let progress = Progress::new(move |fraction| {
            seen.lock().unwrap().push(fraction);
            if fraction > last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        folder.read("t.csv t.csv", &ReadOptions { progress, chunk_bytes: Some(20_000), ..Default::default() })
    };
    read(1.0).unwrap();
    let all = std::mem::take(&mut *seen.lock().unwrap());
    assert!(all.is_sorted() && all[0] < 0.3 && all[all.len() - 1] == 1.0, "{all:?}");
    assert_refused(read(0.3), "stopped");
    assert!(seen.lock().unwrap().len() < all.len() / 2);
}
