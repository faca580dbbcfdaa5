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

/// The table with another first column, or without one if there is no `header`.
fn renumbered(table: &str, header: Option<&str>, id: impl Fn(usize) -> usize) -> String {
    let cells = header.map(String::from).into_iter().chain((0..FEW).map(|row| id(row).to_string()));
    let rest = table.lines().map(|line| line.split_once(',').unwrap().1);
    match header {
        Some(_) => cells.zip(rest).map(|(cell, rest)| format!("{cell},{rest}\n")).collect(),
        None => rest.map(|rest| format!("{rest}\n")).collect(),
    }
}

fn mixed(row: usize) -> usize {
    (row * 31 + 7) % FEW
}

/// The first two columns of a layout: its ids and labels.
fn labels_of(layout: &str) -> String {
    layout.lines().map(|line| Vec::from_iter(line.split(',').take(2)).join(",") + "\n").collect()
}

#[test]
fn fresh_row_numbers_against_shuffled_ones_are_ambiguous() {
    for first in [0, 1] {
        let folder = Folder::with_ids("", |row| (first + mixed(row)).to_string());
        let fresh = renumbered(&folder.text("map.csv"), Some(""), |row| first + row);
        let unlabelled = fresh.replacen("digit", "label", 1);
        folder.write("fresh.csv", &unlabelled);
        folder.write("labels.csv", labels_of(&unlabelled));
        folder.write("headless.csv", labels_of(unlabelled.split_once('\n').unwrap().1));
        for line in [
            "evaluate data.csv fresh.csv",
            "compare map.csv fresh.csv",
            "compare fresh.csv map.csv",
            "umap data.csv -o out.csv --init fresh.csv",
            "umap data.csv -o out.csv --labels labels.csv",
            "umap data.csv -o out.csv --labels headless.csv",
        ] {
            folder.refuses(line, 1, "name their column \"id\" in both files; or, if the rows do");
        }
        let (scores, right) =
            (|line: &str| folder.scores(line), folder.scores(&format!("{EVALUATE} map.csv")));
        assert_eq!(
            scores("evaluate data.csv fresh.csv --exclude digit --labels labels.csv --ignore-ids"),
            right
        );
        // The labels that both files have leave no doubt.
        folder.write("labelled.csv", &fresh);
        assert_eq!(scores(&format!("{EVALUATE} labelled.csv")), right);

        let map = folder.text("map.csv");
        let mut lines: Vec<_> = map.split_inclusive('\n').collect();
        lines.sort_by_key(|line| line.split(',').next().unwrap().parse::<usize>().ok());
        folder.write("sorted.csv", labels_of(&lines.concat().replacen("digit", "label", 1)));
        folder.write("named.csv", format!("id{}", folder.text("data.csv")));
        assert_eq!(scores("evaluate named.csv map.csv --exclude digit --labels sorted.csv"), right);
        let messages = folder.run("pca named.csv --labels sorted.csv -o out.csv");
        assert!(messages.contains("sorted.csv: rows are matched by \"id\""), "{messages}");
    }
}

#[test]
fn named_row_numbers_are_ids_under_any_name_of_ids() {
    let folder = Folder::with_ids("id", |row| row.to_string());
    let right = folder.scores(&format!("{EVALUATE} map.csv"));
    for name in ["id", "cell_id"] {
        folder.write(
            "other.csv",
            folder.text("shuffled.csv").replacen("id,digit", &format!("{name},label"), 1),
        );
        assert_eq!(folder.scores(&format!("{EVALUATE} other.csv")), right, "{name}");
        folder.write("labels.csv", labels_of(&folder.text("map.csv").replacen("id", name, 1)));
        assert_eq!(folder.scores("evaluate data.csv map.csv --exclude digit --labels labels.csv"), right);
    }
}

#[test]
fn another_run_of_ids_does_not_displace_the_shared_one() {
    for header in ["user_id,id", ",id"] {
        let folder = Folder::with_ids(header, |row| format!("{},{row}", mixed(row)));
        folder.run("pca few.csv --labels digit -o bare.csv");
        folder.write("counted.csv", renumbered(&folder.text("bare.csv"), Some("id"), |row| row));
        let scores = |layout| folder.scores(&format!("{EVALUATE} {layout}"));
        assert_eq!(
            ["counted.csv", "map.csv", "shuffled.csv"].map(scores),
            ["bare.csv"; 3].map(scores),
            "{header}"
        );
    }
}

#[test]
fn samples_in_another_order_are_matched_and_shuffled_rows_refused() {
    let folder = Folder::with_ids("sample", |row| if row < 80 { "A" } else { "B" }.into());
    let data = folder.text("data.csv");
    let lines: Vec<_> = data.split_inclusive('\n').collect();
    folder.write("a.csv", lines[..81].concat());
    folder.write("b.csv", [&lines[..1], &lines[81..]].concat().concat());
    let correlation = |inputs: &str| {
        let scores = folder.scores(&format!("evaluate --labels digit {inputs} map.csv --per-row rows.csv"));
        scores["distance_rank_correlation"].as_f64().unwrap()
    };
    assert!((correlation("a.csv b.csv") - correlation("b.csv a.csv")).abs() < 0.02);
    folder.refuses(
        &format!("{EVALUATE} shuffled.csv"),
        1,
        "\"sample\" shows that the rows are not in the order",
    );
    folder.write("labelled.csv", renumbered(&folder.text("shuffled.csv"), None, |row| row));
    folder.refuses(
        &format!("{EVALUATE} labelled.csv"),
        1,
        "\"digit\" shows that the rows are not in the order",
    );

    folder.scores("evaluate b.csv a.csv map.csv --sample 50 --per-row rows.csv");
    folder.refuses("plot map.csv --scores rows.csv -o out.svg", 1, "in another order than the layout's");
}
