//! Delimited text in.

use std::fmt::Write;

use nearfold_io::{Columns, Dataset, DecimalMark, ReadOptions, Result};

use crate::{Folder, assert_refused, labels_of_two_rows, read_as};

const CLEAN: &str = "name,x,y\na,1.5,-2\nb,3,4000.25\nc,0.125,6\n";
const VALUES: [f32; 6] = [1.5, -2.0, 3.0, 4000.25, 0.125, 6.0];

fn read(contents: impl AsRef<[u8]>) -> Result<Dataset> {
    read_as("t.csv", contents, &ReadOptions::default())
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_matrix() {
    let texts = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n,,\n \n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', "   "),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace('.', ",").replace("4000", "4.000"),
        CLEAN.replace("4000.25", "\"4,000.25\""),
        CLEAN.replace("4000", "4\u{a0}000").replace('-', "\u{2212}"),
        CLEAN.replace("\nb", "\n# a remark\nb"),
        CLEAN.replace("name,", ""),
        CLEAN.replace("name,x,y\n", ""),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("sep=,\n{CLEAN}"),
        format!("# made by hand, today\n{CLEAN}"),
        format!("Results,,\nDate,2024\n\n{CLEAN}"),
        "\"x\", \"y\"\n\"1.5\", \"-2\"\n\"3\", \"4000.25\"\n\"0.125\", \"6\"".to_owned(),
        "# x y\n1.5 -2\n3 4.00025e3\n.125 +6\n".to_owned(),
        ",x,y\n0,1.5,-2\n1,3,4000.25\n2,0.125,6\n".to_owned(),
        ",0,1\n0,1.5,-2\n1,3,4000.25\n2,0.125,6\n".to_owned(),
        "x,y,genes\n1.5,-2,a;1000;2000;b\n3,4000.25,c;3000;4000;d\n0.125,6,e;5000;6000;f\n".to_owned(),
        "room 101 of 3000 x,1.5,-2\nroom 102 of 3000 x,3,4000.25\nroom 103 of 3000 x,0.125,6\n".to_owned(),
        "0,1\n1.5,-2\n3,4000.25\n0.125,6\n".to_owned(),
        "x,cell_id,y\n1.5,70,-2\n3,12,4000.25\n0.125,33,6\n".to_owned(),
    ];
    for text in texts {
        let data = read(&text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((data.columns(), data.values()), (2, &VALUES[..]), "{text:?}");
    }
}

#[test]
fn text_is_carried_whole_in_any_encoding() {
    let text = "x,note\n1,\"café, \"\"b\"\"\nc\"\n2,5\" nail\n";
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows: Vec<_> = text.chars().map(|character| character as u8).collect();
    for (bytes, warnings) in [(text.as_bytes(), 0), (&utf16, 0), (&windows, 1)] {
        let data = read(bytes).unwrap();
        assert_eq!(data.carried[0].cells, ["café, \"b\"\nc", "5\" nail"]);
        assert_eq!(data.warnings.len(), warnings);
        assert_eq!(data.describe(), "2 rows x 1 column (\"x\"); carried, not embedded: \"note\"");
    }
}

#[test]
fn a_bad_table_is_refused_with_its_place_and_cause() {
    let cases = [
        (CLEAN.replace("-2", "n/a"), "t.csv, line 2, column \"y\": \"n/a\" is not a number"),
        (
            CLEAN.replace(",3,", ",NaN,").replace('\n', "\r\n\r\n"),
            "line 5, column \"x\": \"NaN\" is not a finite",
        ),
        (CLEAN.replace(",6", ","), "line 4, column \"y\": the value is missing"),
        (CLEAN.replace(",6", ",1e39"), "\"1e39\" is beyond the range"),
        (CLEAN.replace(",3,", ","), "line 3: the row has 2 columns, but the header has 3"),
        (CLEAN.replace(",3,", ",3,3,"), "line 3: the row has 4 columns"),
        (CLEAN.replace("\nb", "\n\"b"), "line 3: a quote is opened here"),
        (CLEAN.replace("\nb", "\n\"b").replace("\nc", "\n\"c\""), "line 3: a quote is opened here"),
        (CLEAN.replace("\na", "\n,cm,kg\na"), "line 2: the row has \"cm\" and no numbers; if it is units"),
        (format!("{CLEAN}Total,4.625,4004.25\n"), "line 5: the row \"Total\" is the sum"),
        (format!("{CLEAN}Average,1.54,1334.8\n"), "is the mean of the rows"),
        ("1,oops,3\n4,5,6\n7,8,9\n".into(), "line 1, column 2: \"oops\" is not a number; if this line names"),
        ("x,y\n1,5 kg\n2,7 kg\n".into(), "\"5 kg\" is not a number"),
        ("x;y\n1.234;5\n2;6\n".into(), "\"1.234\" could be 1.234 or 1234; pass --decimal"),
        ("400,402,404,406,408\n5,3,4,1,2\n".into(), "pass --header yes or --header no"),
        ("x,y\n".into(), "there is no row of numbers"),
        ("x,y\na,b\n".into(), "no column holds numbers"),
        (String::new(), "the file is empty"),
        (" \n\n".into(), "the file is empty"),
        ("PK\x03\x04".into(), "not an NPZ archive or a workbook"),
        ("%%MatrixMarket matrix\n1 1 1\n".into(), "not a Matrix Market matrix"),
    ];
    for (text, expected) in cases {
        assert_refused(read(text), expected);
    }
}

#[test]
fn options_settle_what_is_ambiguous() {
    let values = |text, options| read_as("t.csv", text, &options).unwrap().values().to_vec();
    let plain = ReadOptions::default;
    assert_eq!(
        values("x;y\n1.234;5\n", ReadOptions { decimal: Some(DecimalMark::Comma), ..plain() }),
        [1234.0, 5.0]
    );
    assert_eq!(values("7,8\n1,2\n", ReadOptions { header: Some(true), ..plain() }), [1.0, 2.0]);
    assert_eq!(values("0,1\n1,2\n", ReadOptions { header: Some(false), ..plain() }), [0.0, 1.0, 1.0, 2.0]);
    assert_eq!(values("x,y\n1,NaN\n", ReadOptions { exclude: vec!["y".into()], ..plain() }), [1.0]);
    assert_eq!(
        values("id,y\n1,2\n", ReadOptions { columns: Columns::Only(vec!["id".into()]), ..plain() }),
        [1.0]
    );
    assert_eq!(values("c,pc1\n1,2\n", ReadOptions { columns: Columns::Numbered(&["pc"]), ..plain() }), [2.0]);
}

#[test]
fn a_large_table_keeps_its_order_and_reports_its_first_fault() {
    const ROWS: usize = 70_000;
    let mut text = String::from("note,x,y\n");
    (0..ROWS).for_each(|row| writeln!(text, "\"r\n{row}\",{row}.5,-{row}").unwrap());
    let data = read(&text).unwrap();
    assert!((0..ROWS).all(|row| data.values()[2 * row..][..2] == [row as f32 + 0.5, -(row as f32)]));
    assert!((0..ROWS).all(|row| data.carried[0].cells[row] == format!("r\n{row}")));
    let damaged = text.replace(",30001.5", ",x").replace(",60001.5", ",y");
    assert_refused(read(damaged), "line 60004, column \"x\": \"x\"");
}

#[test]
fn a_row_counter_or_a_date_is_carried_and_an_empty_column_is_pointed_out() {
    assert_eq!(read("x,Start date\n1,45325\n").unwrap().values(), [1.0]);
    assert!(read("x,y\n1,\n2,NA\n").unwrap().warnings[0].contains("\"y\" has no values"));
    let text: String = (1..=12).map(|row| format!("{row},0.5\n")).collect();
    assert_eq!(read(text).unwrap().values(), [0.5; 12]);
}

#[test]
fn numbers_in_order_above_values_of_another_size_are_a_header() {
    let rows = ["0.1,0.9,0.3,0.4,0.2", "0.5,0.4,0.3,0.2,0.1", "0,0.25,0.5,0.6,1"];
    let table =
        |header: &str, start: &str| format!("{header}\n{start}{}\n", rows.join(&format!("\n{start}")));
    let (falling, uneven) = ("4000,3998,3996,3994,3992", "401.5,403,440,441,700");
    let texts = [
        table(falling, ""),
        table(uneven, ""),
        table(&format!("name,{falling}"), "a,"),
        table(&format!("id,{falling}"), "5000,"),
        table(&format!(",{falling}"), "7,"),
        table(uneven, "").replace(',', ";").replace('.', ","),
    ];
    for text in texts {
        let data = read(&text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((data.rows(), data.names().unwrap().len(), data.values()[1]), (3, 5, 0.9), "{text:?}");
    }
    for data in ["0.9,0.7,0.4,0.35,0.1", "99999,99999,99999,99999,99999", "70.5,20,31,99,45"] {
        assert_eq!(read(table(data, "")).unwrap().rows(), 4, "{data}");
    }
    assert_refused(read(table("7157,1956,672,3845,5290", "")), "pass --header yes or --header no");
    assert_refused(read("9,8,7,6,5\n3,12,4,8,1\n7,2,9,3,4\n"), "these falling numbers could be");
}

#[test]
fn a_column_of_mostly_words_is_not_dropped_quietly() {
    let text = "x,dose\n1,ND\n2,0.5\n3,ND\n";
    assert!(
        read(text).unwrap().warnings[0].contains("\"dose\" is not embedded, since only 1 of its 3 values")
    );
    let excluded = ReadOptions { exclude: vec!["dose".into()], ..Default::default() };
    assert!(read_as("t.csv", text, &excluded).unwrap().warnings.is_empty());
}

#[test]
fn labels_come_from_a_column_by_name_or_number() {
    let labelled = |column: &str| {
        read_as("t.csv", CLEAN, &ReadOptions { labels: Some(column.into()), ..Default::default() })
    };
    for column in ["y", "Y", "3"] {
        let data = labelled(column).unwrap();
        assert_eq!(data.values(), [1.5, 3.0, 0.125]);
        assert_eq!(data.labels.unwrap().cells, ["-2", "4000.25", "6"]);
    }
    assert_refused(labelled("z"), "there is no column \"z\"; the columns are \"name\", \"x\", \"y\"");
    assert_refused(labelled("0"), "there is no column");
}

#[test]
fn labels_come_from_a_text_file_of_the_right_length() {
    let folder = Folder::new();
    let labels = |name, text| labels_of_two_rows(&folder.file(name, text));
    assert_eq!(labels("l.txt", "a, b\r\nc\r\n\r\n").unwrap().cells, ["a, b", "c"]);
    assert_eq!(labels("l.csv", "kind\n\"a, b\"\nc\n").unwrap().name, "kind");
    assert_eq!(labels("l.csv", ",0\n0,a\n1,c\n").unwrap().cells, ["a", "c"]);
    assert_refused(labels("l.txt", "a\nb\na\n"), "has 3 labels, but the data has 2 rows");
    assert_refused(labels("l.csv", "a,b\nc,d\n"), "labels must be one column");
}

#[test]
fn labels_keep_to_their_rows_however_they_are_saved() {
    let labels = |name, text: &str| {
        let (folder, mut data) = (Folder::new(), read("id,x\na,1\nb,2\nc,3\n").unwrap());
        nearfold_io::attach_labels(&folder.file(name, text), &mut data, &ReadOptions::default()).unwrap();
        data.labels.unwrap().cells
    };
    for name in ["l.csv", "l.tsv", "l.txt"] {
        for (delimiter, end) in [(",", "\n"), (";", "\r\n"), ("\t", "\n"), (",", ",\n")] {
            let text = "id,type\nc,T\na,B\nb,T\n".replace(',', delimiter).replace('\n', end);
            assert_eq!(labels(name, &text), ["B", "T", "T"], "{name}: {text}");
        }
        assert_eq!(labels(name, "A;x\nA;y\nB;x\n"), ["A;x", "A;y", "B;x"]);
        assert_eq!(labels(name, "type\nB\n\nT\n"), ["B", "", "T"], "{name}");
    }
    assert_eq!(labels("l.csv", "type\nB\nT\n\"\"\n"), ["B", "T", ""]);
    assert_eq!(labels("l.csv", "B\n\nT\nB\n"), ["B", "T", "B"]);
}

#[test]
fn files_are_stacked_by_rows_if_their_columns_agree() {
    let folder = Folder::new();
    let stack = |more| {
        nearfold_io::read(
            &folder.file("a.csv", CLEAN),
            &[folder.file("b.csv", more)],
            &ReadOptions::default(),
        )
    };
    let data = stack("x,y,site\n7,8,s\n").unwrap();
    assert_eq!(data.values(), [&VALUES[..], &[7.0, 8.0]].concat());
    assert_eq!(data.carried[0].cells, ["a", "b", "c", ""]);
    assert_eq!(data.carried[1].cells, ["a", "a", "a", "b"]);
    assert_eq!(data.carried[2].cells, ["", "", "", "s"]);
    assert_eq!(stack("y,x\n7,8\n").unwrap().values()[6..], [8.0, 7.0]);
    assert_refused(stack("x,z\n7,8\n"), "b.csv: lacks the column \"y\" that");
    assert_refused(stack("x,y,z\n7,8,9\n"), "b.csv: has 3 numeric columns where");
}
