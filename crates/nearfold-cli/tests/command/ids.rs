//! Rows of a second file are matched to the data's by their ids.

use crate::{FEW, Folder};

const EVALUATE: &str = "evaluate --labels digit data.csv";

impl Folder {
    /// `data.csv` has these columns before the digits', and `map.csv` and `shuffled.csv` are its layout.
    fn with_ids(header: &str, id: impl Fn(usize) -> String) -> Self {
        let folder = Self::new();
        let cells = [header.to_owned()].into_iter().chain((0..FEW).map(id));
        let table: String =
            cells.zip(folder.text("few.csv").lines()).map(|(id, line)| format!("{id},{line}\n")).collect();
        folder.write("data.csv", table);
        folder.run("pca data.csv --labels digit -o map.csv");
        folder.write("shuffled.csv", shuffled(&folder.text("map.csv")));
        folder
    }
}

fn shuffled(table: &str) -> String {
    let lines: Vec<_> = table.split_inclusive('\n').collect();
    [lines[0]].into_iter().chain((0..FEW).map(|row| lines[1 + (row * 77 + 5) % FEW])).collect()
}

fn cell(row: usize) -> String {
    format!("cell{row}")
}

#[test]
fn scores_do_not_depend_on_the_order_of_a_layout() {
    type Id = fn(usize) -> String;
    let forms: [(&str, Id); 6] = [
        ("name", cell),
        ("", |row| row.to_string()),
        ("id", |row| (row * 31 % FEW + 1000).to_string()),
        ("name", |row| format!("-a{row}")),
        ("barcode,sample", |row| format!("AC{},day{}", row % 150, row / 150)),
        ("barcode,sample", |row| format!("AC{},day{}", row % 50, row / 50)),
    ];
    for (header, id) in forms {
        let folder = Folder::with_ids(header, id);
        let scores = |layout| folder.scores(&format!("{EVALUATE} {layout}"));
        assert_eq!(scores("shuffled.csv"), scores("map.csv"), "{header}");
        assert_eq!(folder.scores("compare map.csv shuffled.csv")["identical"], true, "{header}");
        assert_eq!(folder.scores("compare map.csv shuffled.csv --ignore-ids")["identical"], false);
    }
}

#[test]
fn fresh_row_numbers_are_not_ids() {
    let folder = Folder::with_ids("id", cell);
    let numbered = |table: String, skipped: usize| -> String {
        let numbers = [String::new()].into_iter().chain((0..FEW).map(|row| row.to_string()));
        let rest = |line: &str| line.splitn(skipped + 1, ',').last().unwrap().to_owned();
        numbers.zip(table.lines()).map(|(number, line)| format!("{number},{}\n", rest(line))).collect()
    };
    folder.write("bare.csv", numbered(folder.text("map.csv"), 1));
    folder.write("renamed.csv", numbered(folder.text("shuffled.csv").replacen("id", "barcode", 1), 0));
    let scores = |layout| folder.scores(&format!("{EVALUATE} {layout}"));
    assert_eq!([scores("bare.csv"), scores("renamed.csv")], [scores("map.csv"), scores("map.csv")]);
}

#[test]
fn other_ids_are_an_error_that_names_one() {
    let folder = Folder::with_ids("id", cell);
    folder.write("other.csv", folder.text("map.csv").replace("cell17,", "stray,"));
    folder.write("more.csv", folder.text("shuffled.csv") + "stray,1,0,0\n");
    for line in [EVALUATE, "compare map.csv", "umap data.csv -o out.csv --init"] {
        folder.refuses(&format!("{line} other.csv"), 1, "other.csv: no row has the \"id\" \"cell17\"");
        folder.refuses(&format!("{line} more.csv"), 1, "\"stray\", which more.csv has");
    }
    assert_eq!(
        folder.scores(&format!("{EVALUATE} other.csv --ignore-ids")),
        folder.scores(&format!("{EVALUATE} map.csv"))
    );
    let repeating = Folder::with_ids("id", |row| cell(row % 190));
    repeating.scores(&format!("{EVALUATE} map.csv"));
    repeating.write("bare.csv", repeating.text("shuffled.csv").replacen("digit", "other", 1));
    repeating.refuses(&format!("{EVALUATE} bare.csv"), 1, "several have the \"id\" \"cell0\"");
}

#[test]
fn a_start_labels_and_scores_follow_their_ids() {
    let folder = Folder::with_ids("", cell);
    let result = |line: &str, name: &str| {
        folder.run(&format!("{line} -o {name}"));
        folder.text(name)
    };
    let map = |start| result(&format!("umap data.csv --labels digit --epochs 5 --init {start}"), "out.csv");
    assert_eq!(map("shuffled.csv"), map("map.csv"));

    let pairs = |form: fn(&str, &str) -> String| -> String {
        let table = folder.text("shuffled.csv");
        table
            .lines()
            .map(|line| Vec::from_iter(line.split(',')))
            .map(|cells| form(cells[0], cells[1]))
            .collect()
    };
    let (named, turned) =
        (pairs(|id, label| format!("{id},{label}\n")), pairs(|id, label| format!("{label},{id}\n")));
    let labelled = |flags| result(&format!("plot map.csv {flags}"), "out.svg");
    for table in [&named[2..], &named, &turned] {
        folder.write("labels.csv", table);
        assert_eq!(labelled("--labels labels.csv"), labelled("--labels digit"));
    }

    folder.scores(&format!("{EVALUATE} map.csv --sample 50 --per-row rows.csv"));
    folder.run("plot map.csv --scores rows.csv --color silhouette -o a.svg");
    folder.run("plot shuffled.csv --scores rows.csv --color silhouette -o b.svg");
    let circles = |name| {
        let picture = folder.text(name);
        std::collections::BTreeSet::from_iter(
            picture.lines().filter(|line| line.starts_with("<circle")).map(String::from),
        )
    };
    assert_eq!(circles("a.svg"), circles("b.svg"));
}
