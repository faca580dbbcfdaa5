//! A table of metadata is joined to the rows by their ids or samples, however it was saved.

use nearfold_io::{ColumnType, Dataset, ReadOptions, Result};

use crate::{Folder, assert_refused, cells, strings};

/// Two samples, whose barcodes are `c0` and `c1` in both.
fn joined(inputs: &str, metadata: impl AsRef<[u8]>) -> Result<Dataset> {
    let folder = Folder::new();
    ["s1", "s2"].into_iter().for_each(|name| folder.tenx(name, "A", &[[1.0], [2.0]]));
    folder.file("t.csv", "id,patient,age,x\n1,p2,30.5,0.5\n2,p1,40.5,0.7\n3,p2,30.5,0.1\n");
    folder.file("u.v1.csv", "id,patient,age,x\n9,p3,50.5,0.2\n");
    folder.read(
        inputs,
        &ReadOptions { metadata: Some(folder.file("meta.csv", metadata)), ..ReadOptions::default() },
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
