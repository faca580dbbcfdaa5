//! FCS in and out.

use std::path::PathBuf;

use nearfold_io::{Columns, Dataset, LayoutFile, Missing, Outputs, ReadOptions, Result};

use crate::samples::{FLOAT_KEYWORDS, INTEGER_EVENT, INTEGER_KEYWORDS, fcs, float_events};
use crate::{Folder, assert_refused, read_as};

fn all() -> ReadOptions {
    ReadOptions { columns: Columns::Only(vec!["all".into()]), ..Default::default() }
}

fn read(keywords: &str, options: &ReadOptions) -> Result<Dataset> {
    read_as("a.fcs", fcs(keywords, &float_events()), options)
}

#[test]
fn events_are_put_on_a_linear_scale() {
    assert_eq!(read(FLOAT_KEYWORDS, &all()).unwrap().values(), [1.0, 50.0, 8.0, 5.0, 2.0, 60.0, -2.0, 2.0]);
    let integers = read_as("a", fcs(INTEGER_KEYWORDS, &INTEGER_EVENT), &all()).unwrap();
    assert_eq!(integers.values(), [7.0, 100.0, 65538.0]);
}

#[test]
fn time_and_scatter_are_left_out_and_markers_name_channels() {
    let data = read(FLOAT_KEYWORDS, &ReadOptions::default()).unwrap();
    assert_eq!(data.names().unwrap(), ["CD4/8", "FL2"]);
    assert_eq!(data.left_out, ["Time", "FSC-A"]);
    let by_marker = ReadOptions { columns: Columns::Only(vec!["cd4/8".into()]), ..Default::default() };
    assert_eq!(read(FLOAT_KEYWORDS, &by_marker).unwrap().values(), [8.0, -2.0]);
    let labelled = read(FLOAT_KEYWORDS, &ReadOptions { labels: Some("cd4/8".into()), ..Default::default() });
    assert_eq!(labelled.unwrap().labels.unwrap().name, "CD4/8");
}

#[test]
fn a_pulse_s_height_and_width_are_left_out_only_beside_its_area() {
    for (first, second, embedded) in [("FL1-A", "FL1-H", 1), ("FL1-A", "FL1-W", 1), ("FL1-A", "FL2-H", 2)] {
        let keywords = FLOAT_KEYWORDS.replace("FL1", first).replace("FL2", second);
        let data = read(&keywords, &ReadOptions::default()).unwrap();
        assert_eq!(data.names().unwrap(), &["CD4/8", second][..embedded]);
    }
}

#[test]
fn compensation_undoes_the_spillover() {
    let options = ReadOptions { compensate: true, ..Default::default() };
    let with = |matrix| read(&FLOAT_KEYWORDS.replace("2,FL1,FL2,1,0.5,0,1", matrix), &options);
    for matrix in ["2,FL1,FL2,1,0.5,0,1", "2,FL2,FL1,1,0,0.5,1", "2,3,4,1,0.5,0,1"] {
        assert_eq!(with(matrix).unwrap().values(), [8.0, 1.0, -2.0, 3.0]);
    }
    assert_refused(with("2,FL1,FL2,1,1,1,1"), "singular");
    assert_refused(with("2,FL1,FL9,1,0,0,1"), "\"FL9\", which is not a channel");
    assert_refused(with("99999999999,FL1"), "is not a count");
    assert_refused(with(" "), "records no spillover matrix");
    assert_refused(read_as("a.csv", "1,2\n", &options), "is for FCS files");
}

#[test]
fn offsets_that_disagree_are_settled_by_the_count_of_events_or_refused() {
    let with = |offsets| read(&format!("{FLOAT_KEYWORDS}/{offsets}"), &all());
    assert!(with("$BEGINDATA/600/$ENDDATA/632").unwrap().warnings.is_empty());
    let repaired = with("$BEGINDATA/500/$ENDDATA/631").unwrap();
    assert_eq!(repaired.values()[1], 50.0);
    assert!(repaired.warnings[0].contains("only those from 600 fit"));
    assert_refused(with("$BEGINDATA/500/$ENDDATA/531"), "contradicts itself");
    let changed = |old, new| read(&FLOAT_KEYWORDS.replace(old, new), &all());
    assert_refused(changed("$TOT/2", "$TOT/4000000000000"), "contradicts itself");
    assert_refused(changed("$PAR/4", "$PAR/4000000000000"), "$P5B is missing");
    assert_refused(changed("$MODE/L", "$MODE/C"), "histograms");
    assert_refused(read_as("a.fcs", &fcs(FLOAT_KEYWORDS, &float_events())[..620], &all()), "cut short");
}

#[test]
fn pooled_files_are_written_back_with_their_sample_and_coordinates() {
    let folder = Folder::new();
    let mut incomplete = float_events();
    incomplete[8..12].copy_from_slice(&f32::NAN.to_le_bytes());
    folder.file("s10.fcs", fcs(&FLOAT_KEYWORDS.replace("$P4G/2", "$P4G/4"), &incomplete));
    folder.file("s9.fcs", fcs(FLOAT_KEYWORDS, &float_events()));
    let options = ReadOptions {
        labels: Some("sample".into()),
        missing: Missing::Drop,
        compensate: true,
        ..Default::default()
    };
    let data = nearfold_io::read(&folder.path(""), &[] as &[PathBuf], &options).unwrap();
    assert_eq!(data.labels.as_ref().unwrap().cells, ["s9", "s9", "s10"]);

    let (path, outputs) = (folder.path("map.fcs"), Outputs::default());
    let mut file = LayoutFile::new(&path, &[folder.path("")], &options).unwrap();
    file.write(&outputs, &data, &[-0.5, 0.25, 9.0], &["umap1".into()]).unwrap();
    file.finish(&outputs).unwrap();
    outputs.commit().unwrap();
    let written = nearfold_io::read(&path, &[] as &[PathBuf], &all()).unwrap();
    assert_eq!(written.names().unwrap(), ["Time", "FSC-A", "CD4/8", "FL2", "sample", "umap1"]);
    let rows = [
        [1.0, 50.0, 8.0, 5.0, 1.0, -0.5],
        [2.0, 60.0, -2.0, 2.0, 1.0, 0.25],
        [2.0, 60.0, -2.0, 1.0, 2.0, 9.0],
    ];
    assert_eq!(written.values(), rows.as_flattened());
    assert_refused(LayoutFile::new(&path, &[folder.file("t.csv", "1,2")], &options), "must be FCS files");
}
