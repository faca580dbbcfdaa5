//! NPY and NPZ in.

use std::io::Cursor;

use nearfold_io::{Dataset, NeighborLists, ReadOptions, Result, read_neighbors, write_neighbors};

use crate::samples::{bytes, idx, npy, npz};
use crate::{Folder, assert_refused, labels_of_two_rows, read_as};

fn read(contents: Vec<u8>) -> Result<Dataset> {
    read_as("a.npy", contents, &ReadOptions::default())
}

#[test]
fn every_numeric_type_and_order_gives_the_same_matrix_and_only_plain_f32_is_mapped() {
    let values = [1_i8, -2, 3, 4, -5, 100];
    let files = [
        ("<f4", "False", bytes(values.map(f32::from), f32::to_le_bytes)),
        (">f4", "False", bytes(values.map(f32::from), f32::to_be_bytes)),
        ("<f4", "True", bytes([1.0, 4.0, -2.0, -5.0, 3.0, 100.0], f32::to_le_bytes)),
        (">f8", "False", bytes(values.map(f64::from), f64::to_be_bytes)),
        ("<f2", "False", bytes(values.map(half::f16::from), half::f16::to_le_bytes)),
        ("|i1", "False", bytes(values, i8::to_le_bytes)),
        (">i2", "False", bytes(values.map(i16::from), i16::to_be_bytes)),
        ("<i4", "False", bytes(values.map(i32::from), i32::to_le_bytes)),
        ("<i8", "False", bytes(values.map(i64::from), i64::to_le_bytes)),
    ];
    for (dtype, fortran_order, data) in files {
        let data = read(npy(dtype, fortran_order, "(2, 3)", &data)).unwrap();
        assert_eq!((data.rows(), data.values()), (2, &values.map(f32::from)[..]), "{dtype}");
        assert_eq!(data.is_mapped(), (dtype, fortran_order) == ("<f4", "False"));
    }
    assert_eq!(read(npy("|u1", "False", "(2,)", &[255, 0])).unwrap().values(), [255.0, 0.0]);
    assert_eq!(read(npy("|b1", "False", "(2,)", &[1, 0])).unwrap().values(), [1.0, 0.0]);
}

#[test]
fn a_bad_array_is_refused_with_its_cause() {
    let nan = bytes([0.0, 0.0, f32::NAN, 0.0], f32::to_le_bytes);
    let cases = [
        (npy("<f4", "False", "(2, 2)", &nan), "a.npy, row 2, column 1 (counting from 1): NaN"),
        (npy("<f8", "False", "(1,)", &1e39_f64.to_le_bytes()), "1e39 is beyond the range"),
        (npy("<f4", "False", "(2, 2)", &[0; 15]), "but 15 bytes follow"),
        (npy("<f4", "False", "(4611686018427387904, 4)", &[]), "more values than a file can hold"),
        (npy("<f4", "False", "(1000000000000, 4)", &[]), "but 0 bytes follow"),
        (npy("<f4", "False", "(0, 3)", &[]), "the array is empty"),
        (npy("|u1", "False", "()", &[0]), "a single number"),
        (npy("|u1", "False", "(4000000000, 0)", &[]), "the array is empty"),
        (npy("<c8", "False", "(1,)", &[0; 8]), "<c8 are not read"),
        (npy("|O", "False", "(1,)", &[0; 8]), "Python objects"),
        (npy("|S1", "False", "(1,)", b"a"), "holds text"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "claims a length"),
        (b"1,2\n3,4\n".to_vec(), "not an NPY array"),
    ];
    for (file, expected) in cases {
        assert_refused(read(file), expected);
    }
}

#[test]
fn labels_come_from_an_array_or_one_of_its_columns() {
    let folder = Folder::new();
    let labels = |file| labels_of_two_rows(&folder.file("l.npy", file)).unwrap().cells;
    assert_eq!(
        labels(npy("<i8", "False", "(2,)", &bytes([-1, i64::MAX], i64::to_le_bytes))),
        ["-1", "9223372036854775807"]
    );
    assert_eq!(
        labels(npy("<U2", "False", "(2,)", &bytes("é\0ab".chars().map(u32::from), u32::to_le_bytes))),
        ["é", "ab"]
    );
    assert_eq!(labels(npy("|S2", "False", "(2, 1)", b"a\0bc")), ["a", "bc"]);

    let options = ReadOptions { labels: Some("1".into()), ..Default::default() };
    let data = read_as("a.npy", npy("|u1", "False", "(2, 2)", &[1, 2, 3, 4]), &options).unwrap();
    assert_eq!(data.values(), [2.0, 4.0]);
    assert_eq!(data.labels.unwrap().cells, ["1", "3"]);
}

#[test]
fn neighbour_files_are_read_whatever_their_types_and_compression() {
    let folder = Folder::new();
    let compressed = |arrays: &[(&str, &[u8])]| read_neighbors(&folder.file("n.npz", npz(arrays, true)));
    let expected = NeighborLists {
        rows: 2,
        per_row: 1,
        indices: vec![1, -1],
        distances: vec![0.5, f32::INFINITY],
        dropped: None,
    };
    let indices = npy(">i2", "False", "(2, 1)", &bytes([1, -1], i16::to_be_bytes));
    let distances = npy("<f8", "False", "(2, 1)", &bytes([0.5, f64::INFINITY], f64::to_le_bytes));
    assert_eq!(compressed(&[("distances", &distances), ("indices", &indices)]).unwrap(), expected);

    let mut ours = Cursor::new(Vec::new());
    write_neighbors(&mut ours, [2, 1], expected.indices.clone(), expected.distances.clone(), None).unwrap();
    assert_eq!(read_neighbors(&folder.file("ours.npz", ours.into_inner())).unwrap(), expected);

    assert_refused(compressed(&[("indices", &indices)]), "no array named `distances`");
    assert_refused(
        compressed(&[("indices", &distances), ("distances", &distances)]),
        "0.5, not a whole number",
    );
    let wide = npy("|u1", "False", "(1, 2)", &[1, 2]);
    assert_refused(compressed(&[("indices", &indices), ("distances", &wide)]), "has shape [2, 1] but");
    assert_refused(read_neighbors(&folder.file("text.npz", "1,2")), "not an NPZ archive");
}

#[test]
fn images_are_flattened_alike_from_either_order_and_from_idx() {
    let pixels: Vec<u8> = (0..24).collect();
    let turned: Vec<_> = (0..24).map(|at| at % 2 * 12 + at / 2 % 3 * 4 + at / 6).collect();
    let files = [
        npy("|u1", "False", "(2, 3, 4)", &pixels),
        npy("|u1", "True", "(2, 3, 4)", &turned),
        idx(0x08, &[2, 3, 4], &pixels),
        crate::samples::gzip(&idx(
            0x0d,
            &[2, 3, 4],
            &bytes(pixels.iter().map(|&at| at.into()), f32::to_be_bytes),
        )),
    ];
    for file in files {
        let data = read_as("images", file, &ReadOptions::default()).unwrap();
        assert_eq!(data.columns(), 12);
        assert!(data.values().iter().zip(0_u8..).all(|(&value, at)| value == f32::from(at)));
        assert!(data.warnings[0].contains("flattened to 12 columns"));
    }
    let absurd = idx(0x08, &[u32::MAX; 3], &[]);
    assert_refused(read_as("images", absurd, &ReadOptions::default()), "but 0 bytes follow");
    let labels = Folder::new();
    assert_eq!(labels_of_two_rows(&labels.file("l", idx(0x08, &[2], &[7, 9]))).unwrap().cells, ["7", "9"]);
}

#[test]
fn an_archive_gives_its_only_matrix_or_the_one_that_is_named() {
    let (x, y) = (npy("|u1", "False", "(2, 2)", &[1, 2, 3, 4]), npy("|S1", "False", "(2,)", b"ab"));
    let other = npy("|u1", "False", "(1, 2)", &[8, 9]);
    for compress in [false, true] {
        let labelled = ReadOptions { labels: Some("y".into()), ..Default::default() };
        let data = read_as("a.npz", npz(&[("y", &y), ("x", &x)], compress), &labelled).unwrap();
        assert_eq!(data.values(), [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(data.labels.unwrap().cells, ["a", "b"]);

        let two = npz(&[("x", &x), ("test", &other)], compress);
        assert_refused(read_as("a.npz", &two, &ReadOptions::default()), "choose with --key: \"x\", \"test\"");
        let keyed = ReadOptions { key: Some("test".into()), ..Default::default() };
        assert_eq!(read_as("a.npz", &two, &keyed).unwrap().values(), [8.0, 9.0]);
    }
    let mut flipped = npz(&[("x", &x)], false);
    let last_value = flipped.windows(4).position(|window| window == [1, 2, 3, 4]).unwrap() + 3;
    flipped[last_value] = 5;
    assert_refused(read_as("a.npz", flipped, &ReadOptions::default()), "checksum");
}
