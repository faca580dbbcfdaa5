//! Columns that lie far from 0 for their spread keep their digits until an origin is taken off.

use std::io::Cursor;
use std::path::PathBuf;

use nearfold_io::{Columns, Dataset, MatrixFormat, Missing, ReadOptions, read_bytes, write_dataset};

use crate::samples::{bytes, fcs, npy, scipy};
use crate::{Folder, random_bits, read_as};

const EPOCH: f64 = 1.7e9;
const ROWS: usize = 300;

/// An ordinary column, and one of whatever `time` makes of a row's number and a fraction.
fn rows(time: impl Fn(usize, f64) -> f64) -> Vec<[f64; 2]> {
    let mut bits = random_bits();
    let mut fraction = move || f64::from(bits()) / 4.3e9;
    (0..ROWS).map(|row| [fraction() - 0.5, time(row, fraction())]).collect()
}

fn times() -> Vec<[f64; 2]> {
    rows(|_, fraction| EPOCH + 600.0 * fraction)
}

fn csv(rows: &[[f64; 2]]) -> String {
    let lines = rows.iter().map(|[x, time]| format!("{x:?},a,{time:?}\n"));
    format!("x,kind,time\n{}", lines.collect::<String>())
}

fn doubles(rows: &[[f64; 2]]) -> Vec<u8> {
    bytes(rows.iter().flatten().copied(), f64::to_le_bytes)
}

fn in_small_blocks() -> ReadOptions {
    ReadOptions { chunk_bytes: Some(900), ..Default::default() }
}

fn column(data: &Dataset, column: usize) -> Vec<f64> {
    (0..data.rows()).map(|row| data.exact(row, column)).collect()
}

fn second(rows: &[[f64; 2]]) -> Vec<f64> {
    rows.iter().map(|row| row[1]).collect()
}

fn written(data: &Dataset, format: MatrixFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    write_dataset(data, format, &mut file).unwrap();
    file.into_inner()
}

#[test]
fn every_format_gives_the_same_bits_once_the_origin_is_off() {
    let cases = [
        (EPOCH, times()),
        (EPOCH, rows(|row, fraction| if row % 50 == 9 { 0.0 } else { EPOCH + 600.0 * fraction })),
        (EPOCH, rows(|row, fraction| EPOCH + (row % 2) as f64 * 2.6e6 + 600.0 * fraction)),
        (EPOCH, rows(|row, _| EPOCH + 0.25 + (row / 100) as f64)),
        (-1.7e12, rows(|_, fraction| (1e5 * fraction - 1.7e12).round())),
        (48.85, rows(|_, fraction| 48.85 + 1e-5 * fraction)),
    ];
    for (origin, rows) in cases {
        let keywords = "$DATATYPE/D/$BYTEORD/1,2,3,4/$PAR/2/$P1N/CD4/$P1B/64/$P2N/CD8/$P2B/64";
        let array = npy("<f8", "False", &format!("({ROWS}, 2)"), &doubles(&rows));
        let commas = csv(&rows).replace(',', ";").replace('.', ",");
        let mut files =
            vec![csv(&rows).into_bytes(), commas.into_bytes(), array, fcs(keywords, &doubles(&rows))];
        let first = read_as("t.csv", &files[0], &ReadOptions::default()).unwrap();
        files.extend(
            [MatrixFormat::Csv, MatrixFormat::Npy, MatrixFormat::Parquet].map(|to| written(&first, to)),
        );
        let less =
            |origin| Vec::from_iter(rows.iter().flat_map(|row| [row[0] as f32, (row[1] - origin) as f32]));
        for (number, file) in files.into_iter().enumerate() {
            let mut data = read_bytes("-".as_ref(), file, &in_small_blocks()).unwrap();
            assert_eq!((data.values(), data.origin()), (&less(0.0)[..], None), "{origin}, file {number}");
            assert_eq!(column(&data, 1), second(&rows), "{origin}, file {number}");
            data.subtract_origin(&[0.0, origin]).unwrap();
            assert_eq!((data.values(), data.origin()), (&less(origin)[..], Some(&[0.0, origin][..])));
        }
    }
}

#[test]
fn an_ordinary_column_is_held_and_written_only_as_f32_unless_all_digits_are_asked_for() {
    let rows = rows(|_, fraction| 50.0 * fraction);
    let data = read_as("t.csv", csv(&rows), &ReadOptions::default()).unwrap();
    assert!((0..ROWS).all(|row| data.exact(row, 1) == f64::from(rows[row][1] as f32)));
    let constant = read_as("t.csv", csv(&[[0.1, 0.3]; 20]), &ReadOptions::default()).unwrap();
    assert_eq!(written(&constant, MatrixFormat::Npy).len(), 128 + 20 * 2 * size_of::<f32>());
    let data = read_as("t.csv", csv(&rows), &ReadOptions { exact: true, ..Default::default() }).unwrap();
    assert_eq!(column(&data, 1), second(&rows));
}

#[test]
fn digits_follow_their_values_through_pooling_selection_and_chunks() {
    let (folder, rows) = (Folder::new(), times());
    let last = format!("time,x\n{:?},{:?}\n", rows[ROWS - 1][1], rows[ROWS - 1][0]);
    let (first, more) = (folder.file("a.csv", csv(&rows[..ROWS - 1])), [folder.file("b.csv", last)]);
    assert_eq!(column(&nearfold_io::read(&first, &more, &in_small_blocks()).unwrap(), 1), second(&rows));
    let options =
        ReadOptions { columns: Columns::Named(vec!["time".into(), "x".into()]), ..in_small_blocks() };
    let chunks = nearfold_io::read_chunks(&first, &more, &options).unwrap();
    assert_eq!(Vec::from_iter(chunks.flat_map(|chunk| column(&chunk.unwrap(), 0))), second(&rows));

    let line = |at: usize| rows.iter().map(|row| format!("{:?}", row[at])).collect::<Vec<_>>().join(",");
    let turned = folder.file("c.csv", format!("x,{}\ntime,{}\n", line(0), line(1)));
    let options = ReadOptions { transpose: true, ..Default::default() };
    assert_eq!(column(&nearfold_io::read(&turned, &[] as &[PathBuf], &options).unwrap(), 1), second(&rows));
}

#[test]
fn missing_values_are_dropped_or_take_the_exact_mean() {
    let mut rows = times();
    rows[7][1] = f64::NAN;
    let read = |missing| read_as("t.csv", csv(&rows), &ReadOptions { missing, ..in_small_blocks() }).unwrap();
    let mut expected = second(&rows);
    expected.remove(7);
    assert_eq!(column(&read(Missing::Drop), 1), expected);
    expected.insert(7, expected.iter().sum::<f64>() / (ROWS - 1) as f64);
    assert_eq!(column(&read(Missing::Mean), 1), expected);
}

#[test]
fn a_function_of_the_values_leaves_digits_only_where_it_changes_nothing() {
    let mut data = read_as("t.csv", csv(&times()), &ReadOptions::default()).unwrap();
    data.map_values(Some(1), |column, value| if column == 0 { value.asinh() } else { value }).unwrap();
    assert_eq!(column(&data, 1), second(&times()));
    data.map_values(Some(1), |_, value| value.asinh()).unwrap();
    assert!((0..ROWS).all(|row| data.exact(row, 1) == f64::from(data.values()[2 * row + 1])));
}

#[test]
fn a_sparse_column_with_an_origin_stores_every_row() {
    let data = [1_700_000_003, 5, 1_700_000_001];
    let archive = scipy("coo", [3, 2], [("row", &[2, 1, 0]), ("col", &[0, 1, 0]), ("data", &data)]);
    let market =
        "%%MatrixMarket matrix coordinate real general\n3 2 3\n3 1 1700000003\n2 2 5\n1 1 1.700000001e9\n";
    for file in [archive, market.into()] {
        let mut data = read_as("m", file, &ReadOptions { sparse: true, ..Default::default() }).unwrap();
        data.subtract_origin(&[EPOCH, 0.0]).unwrap();
        let sparse = data.sparse().unwrap();
        assert_eq!(
            (&sparse.indices[..], &sparse.values[..]),
            (&[0, 0, 1, 0][..], &[1.0, -1.7e9, 5.0, 3.0][..])
        );
    }
}
