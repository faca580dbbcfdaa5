//! A table of metadata is joined to the rows by their ids or samples, however it was saved.

use hdf5_pure::{AttrValue, FileBuilder};
use nearfold_io::{ColumnType, Dataset, ReadOptions, Result};

use crate::samples::{FLOAT_KEYWORDS, fcs, float_events};
use crate::{Folder, assert_refused, cells, strings};

/// Two samples, whose barcodes are `c0` and `c1` in both.
fn joined(inputs: &str, metadata: impl AsRef<[u8]>) -> Result<Dataset> {
    let folder = Folder::new();
    ["s1", "s2"].into_iter().for_each(|name| folder.tenx(name, "A", &[[1.0], [2.0]]));
    folder.file("t.csv", "id,patient,age,x\n1,p2,30.5,0.5\n2,p1,40.5,0.7\n3,p2,30.5,0.1\n");
    folder.file("u.v1.csv", "id,patient,age,x\n9,p3,50.5,0.2\n");
    folder.read(
        inputs,
        &ReadOptions { metadata: vec![folder.file("meta.csv", metadata)], ..ReadOptions::default() },
    )
}

#[test]
fn every_way_of_saving_a_sheet_of_samples_gives_the_same_columns() {
    for text in [
        "sample,donor,dose\ns2,Eva,1.5\ns1,Ann,NA\ns9,Zoe,2\n",
        "\u{feff}file;donor;dose\r\n./s1/;Ann;\r\ns2;Eva;1,5\r\n;;\r\n",
        "Study 7\n\ndonor\tdose\tfolder\t\nAnn\t\tC:\\runs\\s1\t\nEva\t1.5\t/old/s2/outs\t\n",
        "\"\",\"name\",\"donor\",\"dose\"\n\"1\",\"s1\",\"Ann\",NA\n\"2\",\"s2\",\"Eva\",1.5\n",
        "donor\tdose\ns1\tAnn\tNA\ns2\tEva\t1.5\ns2\tEva\t1.5\n",
    ] {
        let data = joined("s1 s2", text).unwrap();
        assert_eq!(cells(&data, "donor"), strings("Ann Ann Eva Eva"), "{text}");
        assert_eq!(cells(&data, "dose"), ["", "", "1.5", "1.5"], "{text}");
        assert!(data.types["dose"] == ColumnType::Float && data.added.contains("dose"), "{text}");
        assert!(data.warnings.is_empty(), "{text}: {:?}", data.warnings);
    }
    for text in ["file,site\nt.csv,north\nu.v1.csv,south\n", "sample,site\nu.v1,south\nt,north\n"] {
        assert_eq!(
            cells(&joined("t.csv u.v1.csv", text).unwrap(), "site"),
            strings("north north north south")
        );
    }
}

#[test]
fn barcodes_are_joined_together_with_their_sample() {
    let text = "cell,sample,type\nc1,s2,D\nc0,s1,A\nc0,s2,C\nc1,s1,B\n";
    assert_eq!(cells(&joined("s1 s2", text).unwrap(), "type"), strings("A B C D"));
    assert_eq!(cells(&joined("s2", text).unwrap(), "type"), strings("C D"));
    let data = joined("s1 s2", "cell,sample,type\nc1,s2,D\nc0,s2,C\n").unwrap();
    assert_eq!((cells(&data, "type"), data.carried.len()), (&["", "", "C", "D"].map(String::from)[..], 3));
    assert_eq!(cells(&joined("s1", ",type\nc1,B\nc0,A\n").unwrap(), "type"), strings("A B"));
    assert_refused(
        joined("s1 s2", "barcode,type\nc1,B\nc0,A\n"),
        r#""c0" may mean a cell of "s1" or one of "s2""#,
    );
    assert_refused(joined("s1", "barcode,type\nc0,B\nc0,A\n"), r#"several rows have the id "c0""#);
    assert_refused(joined("s1 s2", "sample,type\ns1,B\ns1,A\n"), r#"several rows have the sample "s1""#);
}

#[test]
fn a_table_is_joined_by_its_ids_and_never_by_numbers_that_only_look_like_them() {
    assert_eq!(cells(&joined("t.csv", "id,group\n3.0,c\n1,a\n2,b\n").unwrap(), "group"), strings("a b c"));
    assert_eq!(cells(&joined("t.csv", "patient,sex\np1,f\np2,m\n").unwrap(), "sex"), strings("m f m"));
    assert_eq!(
        cells(&joined("t.csv", ",id,group\n1,3,c\n2,1,a\n3,2,b\n").unwrap(), "group"),
        strings("a b c")
    );
    assert_eq!(cells(&joined("t.csv", "id,group\n1,t\n2,b\n3,b\n").unwrap(), "group"), strings("t b b"));
    assert_refused(joined("t.csv", "visits,group\n1,a\n2,b\n"), "an entry for none of the 3 rows");
}

#[test]
fn what_does_not_join_is_counted_with_examples_of_both_sides() {
    let data = joined("s1 s2", "sample,donor\ns1,Ann\nS-2,Eva\n").unwrap();
    assert_eq!(cells(&data, "donor"), ["Ann", "Ann", "", ""]);
    let expected =
        r#"2 of the 4 rows, which get empty values: the data has the sample "s2"; the metadata has "S-2""#;
    assert!(data.warnings[0].ends_with(expected), "{:?}", data.warnings);
    let expected =
        r#"the data has "c0" in the sample "s1", "c1" in the sample "s1"; the metadata has "c0-1""#;
    assert_refused(joined("s1", "barcode,type\nc0-1,B\n"), expected);
    assert_refused(joined("s1", "barcode\nc0\n"), "at least one more");
    assert_refused(joined("s1", "barcode,a,a\nc0,1,2\n"), r#"several columns are named "a""#);
    assert_refused(joined("s1", "barcode,a\nc0,1,2\nc1,1\n"), "line 2: the row has 3 columns");
}

#[test]
fn a_column_whose_name_is_taken_is_renamed_with_a_warning() {
    let data = joined("t.csv", "id,patient,age\n1,a,7\n2,b,8\n3,c,9\n").unwrap();
    assert_eq!(
        (cells(&data, "patient"), cells(&data, "patient_metadata")),
        (&strings("p2 p1 p2")[..], &strings("a b c")[..])
    );
    assert_eq!(
        (data.names().unwrap(), cells(&data, "age_metadata")),
        (&strings("age x")[..], &strings("7 8 9")[..])
    );
    assert!(data.warnings[0].ends_with(r#"so this one is called "patient_metadata""#), "{:?}", data.warnings);
}

fn with_metadata(folder: &Folder, inputs: &str, metadata: &str, options: ReadOptions) -> Result<Dataset> {
    folder.read(inputs, &ReadOptions { metadata: vec![folder.file("meta.csv", metadata)], ..options })
}

#[test]
fn a_channel_or_a_column_of_numbers_is_a_key_and_keeps_its_role() {
    let folder = Folder::new();
    folder.file("a.fcs", fcs(&FLOAT_KEYWORDS.replace("FSC-A", "cluster"), &float_events()));
    folder.file("t.csv", "dose,x\n50.0,0.1\n60,0.2\n");
    for (input, key) in [("a.fcs", "cluster"), ("t.csv", "dose")] {
        let options = ReadOptions { labels: Some("type".into()), ..Default::default() };
        let data = with_metadata(&folder, input, &format!("{key},type\n60.0,T\n50,B\n"), options).unwrap();
        let plain = folder.read(input, &ReadOptions::default()).unwrap();
        assert_eq!(cells(&data, "type"), strings("B T"));
        assert_eq!(
            (data.values(), data.names(), &data.carried),
            (plain.values(), plain.names(), &plain.carried)
        );
    }
}

#[test]
fn every_class_without_an_entry_is_listed_once() {
    let folder = Folder::new();
    folder.file("t.csv", "cluster,x,y\n10,0.1,1\n2,0.2,5\n1,0.4,3\n2,0.3,1\n3,0.5,2\n4,0.7,2\n");
    let data = with_metadata(&folder, "t.csv", "cluster,type\n1,T\n", ReadOptions::default()).unwrap();
    let expected = r#"the data has "2", "3", "4", "10" in "cluster""#;
    assert!(data.warnings[0].ends_with(expected), "{:?}", data.warnings);
}

#[test]
fn a_key_is_not_taken_for_samples_because_one_value_names_an_input() {
    let folder = Folder::new();
    for name in ["P1.csv", "P2.csv"] {
        folder.file(name, "well,x\nP0,0.5\nP1,0.7\nP2,0.1\n");
    }
    let doses = |inputs, text: &str| {
        cells(&with_metadata(&folder, inputs, text, ReadOptions::default()).unwrap(), "dose").join(" ")
    };
    for key in ["well", "name"] {
        let text = format!("{key},dose\nP2,c\nP1,b\nP0,a\n");
        assert_eq!([doses("P1.csv", &text), doses("P1.csv P2.csv", &text)], ["a b c", "a b c a b c"]);
    }
    let text = "well,plate,dose\nP0,P1,a\nP1,P1,b\nP2,P1,c\nP0,P2,d\nP1,P2,e\nP2,P2,f\n";
    assert_eq!(doses("P1.csv P2.csv", text), "a b c d e f");
}

#[test]
fn a_name_that_one_input_has_is_taken_in_all() {
    let folder = Folder::new();
    folder.file("a.csv", "x\n0.5\n");
    folder.file("b.csv", "cond,x\nown,0.7\n");
    for (inputs, own, joined) in [("a.csv b.csv", ",own", "p,q"), ("b.csv a.csv", "own,", "q,p")] {
        let read = |options| with_metadata(&folder, inputs, "sample,cond\na,p\nb,q\n", options).unwrap();
        let data = read(ReadOptions::default());
        assert_eq!([cells(&data, "cond").join(","), cells(&data, "cond_metadata").join(",")], [own, joined]);
        let conditions = vec!["cond_metadata=p".parse().unwrap()];
        assert_eq!(read(ReadOptions { conditions, ..Default::default() }).values(), [0.5]);
    }
}

/// Two cells, with the annotations `sample` and `age` as numbers.
fn anndata(samples: [i64; 2]) -> Vec<u8> {
    let mut file = FileBuilder::new();
    let mut obs = file.create_group("obs");
    obs.set_attr("_index", AttrValue::String("_index".into()));
    obs.set_attr("column-order", AttrValue::StringArray(strings("sample age")));
    obs.create_dataset("_index").with_vlen_strings(&["c0", "c1"]);
    obs.create_dataset("sample").with_i64_data(&samples);
    obs.create_dataset("age").with_f64_data(&[30.0, 40.0]);
    file.add_group(obs.finish());
    let mut var = file.create_group("var");
    var.set_attr("_index", AttrValue::String("_index".into()));
    var.create_dataset("_index").with_vlen_strings(&["A"]);
    file.add_group(var.finish());
    file.create_dataset("X").with_f32_data(&[0.5, 0.7]).with_shape(&[2, 1]);
    file.finish().unwrap()
}

#[test]
fn annotations_of_numbers_name_samples_are_keys_and_keep_their_names() {
    let folder = Folder::new();
    folder.file("a.h5ad", anndata([1, 2]));
    folder.file("b.h5ad", anndata([3, 3]));
    let pooled = folder.read("a.h5ad b.h5ad", &ReadOptions::default()).unwrap();
    assert_eq!(cells(&pooled, "sample"), strings("1 2 3 3"));
    let read = |inputs, text| with_metadata(&folder, inputs, text, ReadOptions::default()).unwrap();
    let sheet = "sample,age\n3,9\n2,8\n1,7\n";
    assert_eq!(cells(&read("a.h5ad b.h5ad", sheet), "age_metadata"), strings("7 8 9 9"));
    assert_eq!(cells(&read("a.h5ad", sheet), "age_metadata"), strings("7 8"));
    let data = read("a.h5ad", "age,group\n40,old\n30,young\n");
    assert_eq!((cells(&data, "group"), data.carried.len()), (&strings("young old")[..], 2));
}

#[test]
fn a_map_of_rows_without_ids_is_joined_by_its_row_numbers_or_by_position() {
    let folder = Folder::new();
    folder.file("a.csv", "set,x\nu,0.5\nu,0.7\nu,0.2\n");
    folder.file("b.csv", "set,x\nv,0.1\nv,0.3\n");
    let read = |inputs, text| with_metadata(&folder, inputs, text, ReadOptions::default());
    let numbered = "sample,row,cluster\na,2,7\nb,5,8\na,3,9\n";
    assert_eq!(cells(&read("a.csv b.csv", numbered).unwrap(), "cluster"), ["", "7", "9", "", "8"]);
    assert_refused(
        read("b.csv a.csv", numbered),
        r#"row 2 has the "sample" "a", but that of the data has "b""#,
    );
    assert_refused(read("a.csv", numbered), "up to row 5, but the data has 3 rows");

    let whole = "set,cluster\nu,1\nu,2\nu,1\nv,3\nv,1\n";
    let data = read("a.csv b.csv", whole).unwrap();
    assert_eq!((cells(&data, "cluster"), data.carried.len()), (&strings("1 2 1 3 1")[..], 3));
    assert!(data.changes[0].contains("by position"), "{:?}", data.changes);
    assert_eq!(cells(&read("b.csv", "type,x\nB,0.10\nT,0.3\n").unwrap(), "type"), strings("B T"));
    assert_refused(read("b.csv", "type,x\nT,0.3\nB,0.1\n"), "an entry for none of the 2 rows");
    for inputs in ["a.csv", "b.csv a.csv", "a.csv b.csv b.csv"] {
        assert_refused(read(inputs, whole), "several rows have the id");
    }
}

#[test]
fn numbers_are_read_with_the_decimal_mark_of_the_whole_table() {
    for text in [
        "sample;dose;cells\ns1;1,5;10.366\ns2;2;980\n",
        "sample;dose;cells\ns1;1,5;10\u{a0}366\ns2;2;980\n",
        "sample,dose,cells\ns1,1.5,\"10,366\"\ns2,2,980\n",
        "Sample,Measured,\nsample,dose,cells\ns1,1.5,10366\ns2,2,980\n",
    ] {
        let data = joined("s1 s2", text).unwrap();
        assert_eq!(cells(&data, "dose"), strings("1.5 1.5 2 2"), "{text}");
        assert_eq!(cells(&data, "cells"), strings("10366 10366 980 980"), "{text}");
        assert!(data.warnings.is_empty(), "{text}: {:?}", data.warnings);
    }
    let mixed = joined("s1 s2", "sample;dose\ns1;1,5\ns2;2.5\n").unwrap();
    assert_eq!(cells(&mixed, "dose"), strings("1.5 1.5 2.5 2.5"));
    let doubtful = joined("s1 s2", "sample;dose\ns1;1,250\ns2;2\n").unwrap();
    assert!(doubtful.warnings[0].contains("the comma of \"1,250\" in \"dose\""), "{:?}", doubtful.warnings);
}
