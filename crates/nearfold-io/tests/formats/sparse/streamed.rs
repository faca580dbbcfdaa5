//! A matrix that stays in its file gives what one in memory gives.

use std::path::PathBuf;

use hdf5_pure::{AttrValue, DatasetBuilder, FileBuilder};
use nearfold_io::{Columns, Counts, Dataset, Missing, ReadOptions, Result};
use rayon::prelude::*;

use crate::{Folder, assert_refused, random_bits};

const ROWS: usize = 2100;
const GENES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];

/// The entries of a compressed matrix, unsorted and with duplicates.
#[derive(Clone)]
struct Entries {
    offsets: Vec<i64>,
    indices: Vec<i64>,
    values: Vec<f64>,
}

fn entries(lines: usize, width: usize, longest: u32) -> Entries {
    let mut random = random_bits();
    let mut entries = Entries { offsets: vec![0], indices: Vec::new(), values: Vec::new() };
    for _ in 0..lines {
        for _ in 0..random() % longest {
            entries.indices.push((random() as usize % width) as i64);
            entries.values.push(f64::from(1 + random() % 9));
        }
        entries.offsets.push(entries.values.len() as i64);
    }
    entries
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Plain,
    Chunked,
    Deflated,
    /// With 64-bit indices and values.
    Wide,
    ByColumns,
}

fn anndata(genes: &[&str], add_matrix: impl FnOnce(&mut FileBuilder)) -> Vec<u8> {
    let mut file = FileBuilder::new();
    let cells: Vec<_> = (0..ROWS).map(|row| format!("cell{row}")).collect();
    for (frame, names) in [("obs", cells.iter().map(String::as_str).collect()), ("var", genes.to_vec())] {
        let mut group = file.create_group(frame);
        group.set_attr("_index", AttrValue::String("_index".into()));
        group.create_dataset("_index").with_vlen_strings(&names);
        file.add_group(group.finish());
    }
    add_matrix(&mut file);
    file.finish().unwrap()
}

fn sparse_file(Entries { offsets, indices, values }: &Entries, genes: &[&str], layout: Layout) -> Vec<u8> {
    let store = |array: &mut DatasetBuilder| match layout {
        Layout::Chunked => _ = array.with_chunks(&[700]),
        Layout::Deflated => _ = array.with_chunks(&[700]).with_deflate(1),
        _ => (),
    };
    anndata(genes, |file| {
        let mut group = file.create_group("X");
        let kind = if layout == Layout::ByColumns { "csc_matrix" } else { "csr_matrix" };
        group.set_attr("encoding-type", AttrValue::String(kind.into()));
        group.set_attr("shape", AttrValue::I64Array(vec![ROWS as i64, genes.len() as i64]));
        group.create_dataset("indptr").with_i64_data(offsets);
        if matches!(layout, Layout::Wide | Layout::ByColumns) {
            group.create_dataset("indices").with_i64_data(indices);
            group.create_dataset("data").with_f64_data(values);
        } else {
            store(
                group
                    .create_dataset("indices")
                    .with_i32_data(&Vec::from_iter(indices.iter().map(|&at| at as i32))),
            );
            store(
                group
                    .create_dataset("data")
                    .with_f32_data(&Vec::from_iter(values.iter().map(|&value| value as f32))),
            );
        }
        file.add_group(group.finish());
    })
}

/// Matrices of more than 1,000 entries stay in their files.
fn streaming() -> ReadOptions {
    let (counts, chunk_bytes) = (Counts::Detect, Some(1000));
    ReadOptions { sparse: true, streamed: true, counts, chunk_bytes, threads: Some(2), ..Default::default() }
}

fn read(paths: &[PathBuf], options: &ReadOptions) -> Result<Dataset> {
    nearfold_io::read(&paths[0], &paths[1..], options)
}

/// Each row's columns and values, read by several threads.
fn pass(data: &Dataset) -> Result<Vec<(Vec<u32>, Vec<f32>)>> {
    let block = |start: usize| {
        data.with_sparse_rows(start..data.rows().min(start + 333), |rows| {
            let entries = rows.offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
            Vec::from_iter(entries.map(|row| (rows.indices[row.clone()].to_vec(), rows.values[row].to_vec())))
        })
    };
    Ok((0..data.rows()).into_par_iter().step_by(333).map(block).collect::<Result<Vec<_>>>()?.concat())
}

#[track_caller]
fn assert_streams_what_is_held(paths: &[PathBuf], options: ReadOptions) {
    let mut streamed = read(paths, &options).unwrap();
    let held = read(paths, &ReadOptions { streamed: false, ..options }).unwrap();
    assert!(streamed.is_streamed() && !held.is_streamed());
    assert_eq!((streamed.describe(), streamed.text()), (held.describe(), held.text()));
    assert_eq!(pass(&streamed).unwrap(), pass(&held).unwrap());
    assert_eq!(streamed.dense_rows(5..9), held.dense_rows(5..9));
    streamed.load().unwrap();
    assert!(!streamed.is_streamed());
    assert_eq!(streamed.sparse(), held.sparse());
}

#[test]
fn every_layout_streams_sorted_rows_with_their_duplicates_summed() {
    let (folder, entries) = (Folder::new(), entries(ROWS, GENES.len(), 9));
    let mut expected = vec![0.0; ROWS * GENES.len()];
    for (row, ends) in entries.offsets.windows(2).enumerate() {
        for at in ends[0] as usize..ends[1] as usize {
            expected[row * GENES.len() + entries.indices[at] as usize] += entries.values[at] as f32;
        }
    }
    for layout in [Layout::Plain, Layout::Chunked, Layout::Deflated, Layout::Wide] {
        let paths = [folder.file("a.h5ad", sparse_file(&entries, &GENES, layout))];
        assert_streams_what_is_held(&paths, streaming());
        let data = read(&paths, &ReadOptions { counts: Counts::Always, ..streaming() }).unwrap();
        let kept = (0..ROWS).filter(|row| data.dropped.binary_search(row).is_err());
        let expected =
            Vec::from_iter(kept.flat_map(|row| &expected[row * GENES.len()..][..GENES.len()]).copied());
        assert_eq!(data.dense_rows(0..data.rows()), expected);
        assert!(pass(&data).unwrap().iter().all(|row| row.0.is_sorted_by(|a, b| a < b)));
    }
}

#[test]
fn chosen_reordered_and_pooled_matrices_stay_in_their_files() {
    let (folder, large) = (Folder::new(), entries(ROWS, GENES.len(), 9));
    let mut small = entries(300, GENES.len(), 4);
    small.offsets.resize(ROWS + 1, small.values.len() as i64);
    let paths = [
        folder.file("small.h5ad", sparse_file(&small, &GENES, Layout::Plain)),
        folder.file("a.h5ad", sparse_file(&large, &GENES, Layout::Deflated)),
        folder.file("b.h5ad", sparse_file(&large, &["g", "c", "a", "b", "f", "e", "d"], Layout::Wide)),
        folder.file("last.h5ad", sparse_file(&small, &GENES, Layout::Plain)),
    ];
    let names = |names: &[&str]| Vec::from_iter(names.iter().map(|&name| name.to_owned()));
    for options in [
        streaming(),
        ReadOptions { exclude: names(&["b", "g"]), labels: Some("c".into()), ..streaming() },
        ReadOptions { columns: Columns::Named(names(&["f", "a", "d", "c"])), ..streaming() },
    ] {
        assert_streams_what_is_held(&paths, options);
    }
}

#[test]
fn loading_and_transposing_keep_the_digits_of_large_values() {
    let folder = Folder::new();
    for (layout, lines, width, longest) in
        [(Layout::Wide, ROWS, GENES.len(), 5), (Layout::ByColumns, GENES.len(), ROWS, 900)]
    {
        let mut entries = entries(lines, width, longest);
        entries.values.iter_mut().step_by(7).for_each(|value| *value += 1e9);
        let paths = [folder.file("a.h5ad", sparse_file(&entries, &GENES, layout))];
        let options = ReadOptions { exclude: vec!["b".into()], ..streaming() };
        let [streamed, held] = [true, false].map(|streamed| {
            let mut data = read(&paths, &ReadOptions { streamed, ..options.clone() }).unwrap();
            data.load().unwrap();
            Vec::from_iter((0..data.rows() * 6).map(|at| data.exact(at / 6, at % 6)))
        });
        assert!(held.iter().any(|&value| value != f64::from(value as f32)));
        assert_eq!(streamed, held);
    }
}

#[test]
fn a_condition_tests_the_file_s_own_digits_of_a_streamed_gene() {
    let (folder, mut entries) = (Folder::new(), entries(ROWS, 1, 2));
    entries.values.iter_mut().enumerate().for_each(|(at, value)| *value = 1e9 + (at % 8) as f64 + 0.5);
    let paths = [folder.file("a.h5ad", sparse_file(&entries, &["a"], Layout::Wide))];
    let conditions = vec!["a>1000000007".parse().unwrap()];
    let [streamed, held] = [true, false].map(|streamed| {
        let options = ReadOptions { streamed, conditions: conditions.clone(), ..streaming() };
        read(&paths, &ReadOptions { chunk_bytes: Some(100), counts: Counts::Never, ..options })
            .unwrap()
            .rows()
    });
    assert_eq!([streamed, held], [entries.values.len() / 8; 2]);
}

#[test]
fn damage_in_a_streamed_matrix_is_refused_with_its_place() {
    let (folder, sound) = (Folder::new(), entries(ROWS, GENES.len(), 9));
    let at = sound.offsets[1500] as usize;
    let (row, gene) =
        (sound.offsets.partition_point(|&offset| offset <= at as i64), GENES[sound.indices[at] as usize]);
    let damaged = |damage: &dyn Fn(&mut Entries), options: ReadOptions| {
        let mut entries = sound.clone();
        damage(&mut entries);
        pass(&read(&[folder.file("a.h5ad", sparse_file(&entries, &GENES, Layout::Chunked))], &options)?)
    };
    let nan = |entries: &mut Entries| entries.values[at] = f64::NAN;
    assert_refused(
        damaged(&nan, streaming()),
        &format!("a.h5ad, row {row}, column \"{gene}\" (counting from 1): NaN"),
    );
    let without = ReadOptions { exclude: vec![gene.into()], counts: Counts::Never, ..streaming() };
    assert!(damaged(&nan, without).is_ok());
    assert!(damaged(&nan, ReadOptions { missing: Missing::Drop, ..streaming() }).is_ok());
    assert_refused(damaged(&|entries| entries.indices[at] = 7, streaming()), "the index 7 lies outside");
    let labelled = ReadOptions { labels: Some("a".into()), ..streaming() };
    assert_refused(damaged(&|entries| entries.indices[at] = -1, labelled), "lies outside");
    assert_refused(damaged(&|entries| entries.offsets[9] = 1 << 40, streaming()), "must increase");
}

#[test]
fn a_large_dense_matrix_is_held_sparse_only_if_it_has_counts() {
    let folder = Folder::new();
    for (value, is_sparse) in [(3.0, true), (0.5, false)] {
        let mut values = Vec::from_iter((0..ROWS * GENES.len()).map(|at| f32::from(at % 5 == 0)));
        values[9000] = value;
        let shape = [ROWS as u64, GENES.len() as u64];
        let file =
            anndata(&GENES, |file| _ = file.create_dataset("X").with_f32_data(&values).with_shape(&shape));
        let data = read(&[folder.file("a.h5ad", file)], &streaming()).unwrap();
        assert_eq!((data.is_sparse(), &data.dense_rows(0..ROWS)[..]), (is_sparse, &values[..]));
    }
}
