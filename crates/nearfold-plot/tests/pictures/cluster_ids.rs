//! Which whole numbers are classes, which are noise, and what they are called.

use nearfold_plot::{Column, Picture};

use crate::drawn::Drawn;
use crate::{islands, noise};

const ROWS: usize = 3000;
const NOISE: &str = "−1 (noise)";

/// On a map of 100 islands, where a row's island is its number modulo 100.
fn is_classes(name: &str, number: impl Fn(usize) -> i64) -> bool {
    let (layout, numbers) = (islands(ROWS, 100), Vec::from_iter((0..ROWS).map(number)));
    let texts = Vec::from_iter(numbers.iter().map(|number| format!("{number}.0")));
    let [whole, text] = [Column::whole_numbers(name, &numbers), Column::text(name, &texts)]
        .map(|column| Drawn::of(Picture::new(&layout, 2).color(column).names(false)).bars == 0);
    assert_eq!(whole, text);
    whole
}

fn random(row: usize) -> i64 {
    (100.0 * noise(row + 7 * ROWS)) as i64
}

#[test]
fn many_whole_numbers_are_classes_by_their_name() {
    for name in
        ["leiden_0.5", "seurat_clusters", "Topic", "hdbscan_label", "RNA_snn_res.0.8", "clusterID", "label"]
    {
        assert!(is_classes(name, random), "{name}");
    }
    for name in ["n_clusters", "cluster_size", "topic_count", "age", ""] {
        assert!(!is_classes(name, random), "{name}");
    }
}

#[test]
fn many_whole_numbers_are_classes_under_any_name_if_they_form_patches() {
    assert!(is_classes("x", |row| row as i64 % 100));
    assert!(is_classes("x", |row| if random(row) < 30 { -1 } else { row as i64 % 100 }));
    assert!(is_classes("x", |row| 1 + if noise(row) < 0.15 { random(row) } else { row as i64 % 100 }));
}

#[test]
fn counts_years_row_numbers_and_gradients_get_a_scale() {
    assert!(!is_classes("year", |row| 1900 + row as i64 % 100));
    assert!(!is_classes("row", |row| row as i64));
    assert!(!is_classes("count", |row| if row % 100 < 85 { 0 } else { random(row) }));
    assert!(!is_classes("count", |row| (row % 100) as i64 + random(row) / 10));
    let layout = Vec::from_iter((0..30_000).map(|at| noise(at) as f32));
    let steps = Vec::from_iter(layout.chunks(2).map(|place| (place[0] * 64.0 + place[1]) as i64));
    assert_eq!(Drawn::of(Picture::new(&layout, 2).color(Column::whole_numbers("time", &steps))).bars, 1);
}

fn by_ids(name: &str, ids: &[i64]) -> Drawn {
    let (layout, numbers) = (islands(40 * ids.len(), ids.len()), ids.repeat(40));
    Drawn::of(Picture::new(&layout, 2).color(Column::whole_numbers(name, &numbers)))
}

#[test]
fn noise_is_grey_behind_and_unnamed_and_takes_no_colour() {
    let drawn = by_ids("", &[0, 1, 2, -1]);
    assert_eq!((drawn.count(NOISE), drawn.names()), (1, vec!["0", "1", "2"]));
    assert_eq!([&drawn.discs[0].fill, &drawn.discs[1].fill], ["#b4b4b4", "#0072b2"]);
    assert!(drawn.panels[0][..40].iter().all(|circle| circle.fill == "#b4b4b4"));
    assert_eq!(by_ids("cluster", &[-1, 0, 1]).count(NOISE), 1);
    assert_eq!(by_ids("", &Vec::from_iter((0..90).chain([-1]))).count(NOISE), 1);
}

#[test]
fn minus_one_among_signed_labels_is_a_class() {
    for (name, ids) in
        [("label", &[-1, 1][..]), ("cluster", &[-1, 1]), ("label", &[-1, 0, 1]), ("", &[-2, -1, 0, 1, 2])]
    {
        assert_eq!(by_ids(name, ids).count("-1"), 2, "{ids:?}");
    }
}

#[test]
fn numbered_clusters_of_text_are_called_by_their_words() {
    let topics = ["perl module", "library libraries of shared", "font", "anything"];
    let texts = Vec::from_iter((0..400).map(|row| format!("a package {} number x{row}", topics[row % 4])));
    let layout = islands(400, 4);
    let picture = |column| Picture::new(&layout, 2).column(Column::text("summary", &texts)).color(column);
    let ids = [0, 1, 2, -1].repeat(100);
    let drawn = Drawn::of(picture(Column::whole_numbers("x", &ids)));
    assert_eq!(drawn.names(), ["0 module, perl", "1 libraries, shared", "2 font"]);
    assert_eq!((drawn.count("2 font"), drawn.count(NOISE)), (2, 1));
    assert_eq!(Drawn::of(picture(Column::whole_numbers("x", &ids)).names(false)).count("2"), 1);
    assert_eq!(
        Drawn::of(picture(Column::whole_numbers("year", &[2020, 2021, 2022, 2023].repeat(100))))
            .count("2022"),
        2
    );
    assert_eq!(
        Drawn::of(picture(Column::classes("cluster", &["a", "b", "c", "d"].repeat(100)))).count("c"),
        2
    );
}
