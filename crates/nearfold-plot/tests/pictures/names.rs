//! Where the names of classes go, and which are listed.

use nearfold_plot::{Column, Picture};

use crate::drawn::Drawn;
use crate::{cycling, islands, noise};

#[test]
fn many_islands_are_named_without_overlap_and_none_is_hidden() {
    let (layout, ids) = (islands(6000, 150), Vec::from_iter((0..6000).map(|row| format!("c{}", row % 150))));
    let drawn = Drawn::of(Picture::new(&layout, 2).color(Column::text("", &ids)));
    drawn.assert_legible();
    assert_eq!(drawn.names().len(), 150);
    let names = Vec::from_iter(drawn.labels.iter().filter(|label| label.is_on_map));
    assert!(drawn.panels[0].iter().all(|circle| !names.iter().any(|name| name.covers(circle.centre))));
}

#[test]
fn a_name_does_not_hide_the_small_island_of_another_class() {
    let mut layout = islands(4000, 4);
    let mut labels = Vec::from_iter((0..4000).map(|row| format!("a class with a long name {}", row % 4)));
    // Level with the middle of the first class, where its name would reach.
    layout.extend([0.15, 0.0].repeat(2));
    labels.extend(["rare".to_owned(), "rare".to_owned()]);
    let drawn = Drawn::of(Picture::new(&layout, 2).color(Column::text("", &labels)));
    let rare = drawn.panels[0].iter().find(|circle| circle.fill == drawn.discs[4].fill).unwrap();
    assert_eq!(drawn.names().len(), 4);
    assert!(!drawn.labels.iter().any(|label| label.covers(rare.centre)));
}

#[test]
fn where_not_all_fit_the_largest_are_named_and_listed() {
    let (mut layout, mut labels) = (islands(8000, 400), cycling(8000, 400));
    for row in (0..8000).filter(|row| row % 400 == 210) {
        layout.extend_from_within(2 * row..2 * row + 2);
        labels.push(labels[row].clone());
    }
    let drawn = Drawn::of(Picture::new(&layout, 2).color(Column::text("", &labels)));
    drawn.assert_legible();
    assert!((40..400).contains(&drawn.names().len()), "{}", drawn.names().len());
    assert_eq!((drawn.names()[0], drawn.count("class 210")), ("class 210", 2));
    assert_eq!((drawn.discs.len(), drawn.count("and 341 more")), (59, 1));
}

#[test]
fn ten_thousand_classes_are_named_only_if_they_have_places_of_their_own() {
    let layout = Vec::from_iter((0..200_000).map(|at| noise(at) as f32));
    let tiles = Vec::from_iter(
        layout.chunks(2).map(|place| (place[0] * 100.0) as u32 * 100 + (place[1] * 100.0) as u32),
    );
    let drawn = Drawn::of(Picture::new(&layout, 2).color(Column::classes("", &tiles)).dpi(50));
    drawn.assert_legible();
    assert!(drawn.names().len() > 100, "{}", drawn.names().len());
    let mixed = Vec::from_iter((0..100_000).map(|row| row % 10_000));
    assert!(
        Drawn::of(Picture::new(&layout, 2).color(Column::classes("", &mixed)).dpi(50)).names().is_empty()
    );
}
