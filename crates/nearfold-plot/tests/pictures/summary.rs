//! Dot plots and heatmaps.

use nearfold_plot::{Format, SummaryKind, SummaryLine, SummaryPlot};

use crate::drawn::Drawn;
use crate::image::Image;

const HATCH: &str = "#d2d2d2";

fn numbered(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|at| format!("{stem}{at}")).collect()
}

/// The last group is best marked by the first features, and each group before it by the next three.
fn table<'a>(groups: &'a [String], features: &'a [String]) -> Vec<SummaryLine<'a>> {
    let line = |at: usize| {
        let (row, column) = (at / features.len(), at % features.len());
        let is_marker = column / 3 == groups.len() - 1 - row;
        let score = if is_marker { 1.0 - column as f32 / 1e4 } else { 0.1 };
        let (value, share) = if is_marker { (4.0, 1.0) } else { (2.0, 0.25) };
        SummaryLine { group: &groups[row], feature: &features[column], value, share, score }
    };
    (0..groups.len() * features.len()).map(line).collect()
}

fn drawn(plot: SummaryPlot<'_>) -> (Drawn, Vec<String>) {
    let mut file = Vec::new();
    let warnings = plot.write(Format::Svg, &mut file).unwrap();
    (Drawn::parse(&file), warnings)
}

fn features(plot: SummaryPlot<'_>) -> Vec<String> {
    drawn(plot).0.labels.into_iter().map(|label| label.text).filter(|text| text.starts_with('F')).collect()
}

#[test]
fn each_group_shows_its_best_features_once_whatever_the_order_of_its_lines() {
    let (groups, names) = (numbered("g", 3), numbered("F", 60));
    let mut lines = table(&groups, &names);
    assert_eq!(features(SummaryPlot::new("", &lines).top(2)), ["F6", "F7", "F3", "F4", "F0", "F1"]);
    let usual = features(SummaryPlot::new("", &lines));
    lines.chunks_mut(60).for_each(<[_]>::reverse);
    assert!(usual.len() == 15 && usual == features(SummaryPlot::new("", &lines)));
    assert_eq!(features(SummaryPlot::new("", &lines).features(&["f9", "F2", "F9"])), ["F9", "F2"]);
}

#[test]
fn a_small_panel_is_shown_whole_and_keeps_its_order_without_scores() {
    let (groups, names) = (numbered("g", 3), numbered("F", 37));
    let mut lines = table(&groups, &names);
    assert_eq!(features(SummaryPlot::new("", &lines)).len(), 37);
    lines.iter_mut().for_each(|line| line.score = f32::NAN);
    assert_eq!(features(SummaryPlot::new("", &lines)), names);
}

#[test]
fn a_dot_has_the_area_of_its_share_and_the_colour_of_its_value() {
    let (groups, names) = (numbered("g", 2), numbered("F", 1));
    let lines = table(&groups, &names);
    let plot = || {
        SummaryPlot::new("cluster", &lines).palette("#000,#fff".parse().unwrap()).labels("median", "cells")
    };
    let (scaled, warnings) = drawn(plot());
    let [low, high, key] = [0, 1, 2].map(|at| &scaled.discs[at]);
    assert!(
        (high.radius / low.radius - 2.0).abs() < 0.01 && key.radius == high.radius && warnings.is_empty()
    );
    assert_eq!([&low.fill, &high.fill], ["#000000", "#ffffff"]);
    assert_eq!(["cluster", "median", "cells", "100%"].map(|text| scaled.count(text)), [1; 4]);
    assert_eq!(drawn(plot().scaled(false)).0.discs[0].fill, "#808080");

    let mut file = Vec::new();
    plot()
        .kind(SummaryKind::Heatmap)
        .palette("#f00,#00f".parse().unwrap())
        .write(Format::Png, &mut file)
        .unwrap();
    let image = Image::decode(&file);
    let (x, y) = image.colored().min().unwrap();
    assert_eq!([20, 68].map(|down| image.at((x + 20, y + down))), [[255, 0, 0], [0, 0, 255]]);
}

#[test]
fn a_missing_pair_differs_from_zero_and_is_a_warning() {
    let (groups, names) = (numbered("g", 2), numbered("F", 2));
    let mut lines = table(&groups, &names);
    (lines[0].value, lines[0].share, lines[1].value) = (0.0, 0.0, f32::NAN);
    lines.pop();
    for kind in [SummaryKind::Dots, SummaryKind::Heatmap] {
        let (drawn, warnings) = drawn(SummaryPlot::new("", &lines).kind(kind));
        assert_eq!(
            (drawn.polygon_fills.iter().filter(|fill| *fill == HATCH).count(), drawn.count("(no value)")),
            (3, 1)
        );
        assert!(warnings[0].contains("2 of the 4 pairs"));
    }
}

#[test]
fn one_group_many_groups_and_hostile_names_stay_legible() {
    let hostile = ["</text><script>", "nul\0", "", &"W".repeat(500)].map(String::from).to_vec();
    let cases = [
        (numbered("g", 1), numbered("F", 1)),
        (numbered("g", 170), numbered("F", 20)),
        (hostile.clone(), hostile),
    ];
    for (groups, names) in &cases {
        let lines = table(groups, names);
        let plot = || SummaryPlot::new("a long heading for the groups", &lines).title("<!--");
        drawn(plot()).0.assert_legible();
        assert!(plot().dpi(50).write(Format::Pdf, &mut Vec::new()).unwrap().is_empty());
    }
}

#[test]
fn what_cannot_be_drawn_is_refused_before_anything_is_written() {
    let (groups, names, many) = (numbered("g", 2), numbered("F", 2), numbered("x", 301));
    let (good, tall, wide) = (table(&groups, &names), table(&many, &names), table(&groups, &many));
    let (twice, percent) = (good.repeat(2), [SummaryLine { share: 25.0, ..good[0] }]);
    let plot = |lines| SummaryPlot::new("", lines);
    for (plot, format, cause) in [
        (plot(&good), Format::Html, ".png, .svg or .pdf"),
        (plot(&[]), Format::Png, "no lines"),
        (plot(&good).features(&["CD3"]), Format::Png, "no feature \"CD3\""),
        (plot(&good).top(0), Format::Png, "top is 0"),
        (plot(&good).dpi(0), Format::Png, "dpi is 0"),
        (plot(&tall), Format::Svg, "301 groups"),
        (plot(&wide).top(400), Format::Svg, "301 features"),
        (plot(&twice), Format::Pdf, "two lines for \"F0\" in the group \"g0\""),
        (plot(&percent), Format::Pdf, "is 25, but it must be from 0 to 1"),
    ] {
        let mut file = Vec::new();
        let error = plot.write(format, &mut file).unwrap_err();
        assert!(error.to_string().contains(cause) && file.is_empty(), "{error}");
    }
}
