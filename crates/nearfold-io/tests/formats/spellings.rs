//! Random tables, saved in random combinations of the ordinary ways, read back to the same bits.

use nearfold_io::{Delimiter, ReadOptions, read_bytes};

use crate::samples::{bytes, gzip};
use crate::{assert_refused, random_bits, read_as};

const NOTES: [&str; 7] =
    ["plain", "two words", "a, b; c", "say \"so\"", "two\nlines", "Größe über", "5\" nail"];

fn spell(eighths: i32, grouping: Option<char>, mark: char) -> String {
    let digits = format!("{:.4}", f64::from(eighths.abs()) / 8.0).replace('.', &mark.to_string());
    let sign = if eighths < 0 { "-" } else { "" };
    match grouping.filter(|_| digits.len() > 8) {
        Some(grouping) => {
            format!("{sign}{}{grouping}{}", &digits[..digits.len() - 8], &digits[digits.len() - 8..])
        }
        None => format!("{sign}{digits}"),
    }
}

#[test]
fn any_combination_of_ordinary_habits_gives_the_same_matrix_and_text() {
    let mut random = random_bits();
    let mut pick = move |count: usize| random() as usize % count;
    for _ in 0..1500 {
        let (rows, columns) = (3 + pick(60), 2 + pick(5));
        let eighths: Vec<i32> = (0..rows * columns).map(|_| pick(160_000) as i32 - 80_000).collect();
        let notes: Vec<_> = (0..rows).map(|row| format!("{} r{row}", NOTES[pick(NOTES.len())])).collect();
        let (delimiter, end) = ([",", ";", "\t", " "][pick(4)], ["\n", "\r\n", "\r"][pick(3)]);
        let (mark, grouping) = [('.', None), ('.', Some(',')), (',', None), (',', Some('.'))][pick(4)];
        let (quotes_all, padding) = (pick(3) == 0, ["", " "][pick(2)]);
        let line = |cells: Vec<String>| {
            let quote =
                |cell: &String| match quotes_all || cell.contains(delimiter) || cell.contains(['"', '\n']) {
                    true => format!("{padding}\"{}\"", cell.replace('"', "\"\"")),
                    false => format!("{padding}{cell}{padding}"),
                };
            cells.iter().map(quote).collect::<Vec<_>>().join(delimiter) + end
        };
        // The first column's name: none at all, one left out as R does, empty as in pandas, or given.
        let header = pick(4);
        let mut text =
            ["", "# saved today", "Results"][pick(if header == 0 { 2 } else { 3 })].to_owned() + end;
        if header > 0 {
            let first = [None, Some(String::new()).filter(|_| delimiter != " "), Some("note".into())]
                [header - 1]
                .clone();
            text += &line(first.into_iter().chain((0..columns).map(|column| format!("v{column}"))).collect());
        }
        for (note, row) in notes.iter().zip(eighths.chunks(columns)) {
            text += &line(
                [note.clone()].into_iter().chain(row.iter().map(|&at| spell(at, grouping, mark))).collect(),
            );
            text += &[String::new(), end.to_owned(), format!("# checked{end}")][pick(20).saturating_sub(17)];
        }
        let file = match pick(6) {
            0 => bytes(format!("\u{feff}{text}").encode_utf16(), u16::to_be_bytes),
            1 => bytes(text.encode_utf16(), u16::to_le_bytes),
            2 => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
            3 => gzip(format!("\u{feff}{text}").as_bytes()),
            _ => text.clone().into_bytes(),
        };
        let options = ReadOptions { chunk_bytes: [None, Some(1 + pick(200))][pick(2)], ..Default::default() };
        let data =
            read_bytes("t".as_ref(), file, &options).unwrap_or_else(|error| panic!("{error} in {text:?}"));
        let expected: Vec<_> = eighths.iter().map(|&at| at as f32 / 8.0).collect();
        assert_eq!((data.columns(), data.values()), (columns, &expected[..]), "{text:?}");
        assert_eq!(data.carried[0].cells, notes, "{text:?}");
    }
}

#[test]
fn windows_encodings_are_told_apart_or_can_be_named() {
    let samples = [
        (encoding_rs::WINDOWS_1251, "Москва и Санкт-Петербург"),
        (encoding_rs::WINDOWS_1250, "Příliš žluťoučký kůň"),
        (encoding_rs::SHIFT_JIS, "東京の表とサンプル"),
    ];
    for (encoding, words) in samples {
        let file = encoding.encode(&format!("name,x\n{words},1\n")).0.into_owned();
        let guessed = read_as("t.csv", &file, &ReadOptions::default()).unwrap();
        assert_eq!(guessed.carried[0].cells, [words]);
        assert!(guessed.warnings[0].contains(encoding.name()));
        let named = |name: &str| ReadOptions { encoding: name.parse().ok(), ..Default::default() };
        assert!(read_as("t.csv", &file, &named(encoding.name())).unwrap().warnings.is_empty());
        assert_refused(read_as("t.csv", &file, &named("utf-8")), "not valid UTF-8");
    }
}

#[test]
fn the_encoding_is_found_however_late_the_first_accent_comes() {
    let text = format!("name,x\n{}Größe über,1\n", "plain,2\n".repeat(150_000));
    let windows = encoding_rs::WINDOWS_1252.encode(&text).0.into_owned();
    let unmarked = bytes(text.encode_utf16(), u16::to_be_bytes);
    for (file, warnings) in [(text.as_bytes(), 0), (&windows, 1), (&unmarked, 0)] {
        let data = read_as("t.csv", file, &ReadOptions::default()).unwrap();
        assert_eq!((&data.carried[0].cells[150_000][..], data.warnings.len()), ("Größe über", warnings));
    }
}

#[test]
fn a_compressed_table_is_read_to_its_end_or_refused() {
    let two_members = [gzip(b"x,y\n1,2\n"), gzip(b"3,4\n")].concat();
    let zstandard = zstd::encode_all(&b"x,y\n1,2\n3,4\n"[..], 1).unwrap();
    for file in [two_members, zstandard] {
        assert_eq!(read_as("t", &file, &ReadOptions::default()).unwrap().values(), [1.0, 2.0, 3.0, 4.0]);
        assert_refused(read_as("t", &file[..file.len() - 3], &ReadOptions::default()), "cannot be read");
    }
}

#[test]
fn one_column_of_decimal_commas_is_told_from_two_columns() {
    assert_eq!(
        read_as("t", "x\n1,5\n2,25\n3\n", &ReadOptions::default()).unwrap().values(),
        [1.5, 2.25, 3.0]
    );
    assert_eq!(read_as("t", "1,5\n2,25\n", &ReadOptions::default()).unwrap().values(), [1.0, 5.0, 2.0, 25.0]);
    let named = ReadOptions { delimiter: Some(Delimiter::Byte(b';')), ..Default::default() };
    assert_eq!(read_as("t", "1,5\n2,25\n", &named).unwrap().values(), [1.5, 2.25]);
}
