//! The user's choice of colours.

use std::collections::HashSet;

use nearfold_plot::{Column, Format, Palette, Picture};

use crate::drawn::Drawn;
use crate::{cycling, spiral, written};

fn swatches(palette: &str, classes: usize) -> Vec<String> {
    let (layout, labels) = (spiral(classes), cycling(classes, classes));
    let picture = Picture::new(&layout, 2).color(Column::text("", &labels)).palette(palette.parse().unwrap());
    Drawn::of(picture).discs.into_iter().map(|disc| disc.fill).collect()
}

fn by_values(palette: &str, values: &[f64]) -> Drawn {
    let layout = spiral(values.len());
    Drawn::of(Picture::new(&layout, 2).color(Column::values("", values)).palette(palette.parse().unwrap()))
}

fn stops(palette: &str) -> Vec<String> {
    by_values(palette, &[1.0, 2.0]).stops
}

#[test]
fn a_palette_for_classes_and_one_for_values_are_chosen_apart() {
    assert_eq!(swatches("Magma, TAB10", 2), ["#1f77b4", "#ff7f0e"]);
    assert_eq!(stops("Magma, TAB10")[0], "#000004");
    assert_eq!((swatches("magma", 3), stops("tab10")), (swatches("safe", 3), stops("viridis")));
    assert!(stops("magma_r").iter().eq(stops("magma").iter().rev()));
    assert_eq!(stops("gray-red"), stops("grey-red"));
    assert_eq!(
        HashSet::<Vec<String>>::from_iter(Palette::names_for_values().into_iter().map(stops)).len(),
        12
    );
}

#[test]
fn a_list_colours_the_classes_in_order_and_is_the_stops_of_a_scale() {
    assert_eq!(swatches("#F00,#00ff00,#123", 2), ["#ff0000", "#00ff00"]);
    assert_eq!(stops("#F00,#00ff00,#123"), ["#ff0000", "#00ff00", "#112233"]);
    assert_eq!(stops("#f00"), ["#d3d3d3", "#ff0000"]);
    assert_eq!((stops("#f00,plasma"), &swatches("#f00,plasma", 1)[0][..]), (stops("plasma"), "#ff0000"));
}

#[test]
fn colours_do_not_repeat_when_a_palette_runs_out() {
    for palette in Palette::names_for_classes().into_iter().chain(["#f00"]) {
        let colors = swatches(palette, 60);
        assert_eq!(HashSet::<&String>::from_iter(&colors).len(), 60, "{palette}");
        assert_eq!(colors[..25], swatches(palette, 25));
    }
}

#[test]
fn a_diverging_scale_has_zero_in_its_middle() {
    let fills = Vec::from_iter(
        by_values("rdbu", &[-1.0, 0.0, 3.0]).panels.remove(0).into_iter().map(|circle| circle.fill),
    );
    assert!(
        fills.iter().any(|fill| fill.starts_with("#f6f")) && !fills.contains(&"#67001f".into()),
        "{fills:?}"
    );
}

#[test]
fn the_page_has_the_same_palette() {
    let page = |palette: &str| {
        written(&Picture::new(&[0.0, 1.0], 2).palette(palette.parse().unwrap()), Format::Html)
    };
    assert!(page("safe,viridis") == written(&Picture::new(&[0.0, 1.0], 2), Format::Html));
    assert!(page("safe") != page("magma") && page("safe") != page("tab10"));
}

#[test]
fn a_bad_palette_is_refused_with_the_choices() {
    for (text, cause) in [
        ("jet", "no palette \"jet\"; for classes there are safe, tab10"),
        ("", "for values, viridis, magma"),
        ("magma,", "no palette \"\""),
        ("magma,viridis", "second palette for values"),
        ("set1,set2", "second palette for classes"),
        ("#12345", "\"#12345\" is not a colour"),
        ("#ééé", "not a colour"),
        ("set1,magma,#fff", "has no use"),
    ] {
        assert!(text.parse::<Palette>().unwrap_err().contains(cause), "{text}");
    }
}
