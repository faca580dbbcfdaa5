//! What a decoded PNG must show.

use nearfold_plot::{Column, Format, Picture};

use crate::image::Image;
use crate::{cycling, spiral, written};

const WHITE: [u8; 3] = [255; 3];
const FIRST_CLASS: [u8; 3] = [0x00, 0x72, 0xb2];

#[test]
fn the_order_of_the_rows_does_not_change_the_picture() {
    let mut layout = spiral(30_000);
    let mut labels: Vec<_> = (0..30_000).map(|row| row / 5000).collect();
    let forwards = Image::of(Picture::new(&layout, 2).color(Column::classes("", &labels)));
    layout.as_chunks_mut::<2>().0.reverse();
    labels.reverse();
    assert!(forwards == Image::of(Picture::new(&layout, 2).color(Column::classes("", &labels))));
}

#[test]
fn the_chosen_axes_have_one_scale_and_the_second_points_up() {
    let layout = [0.0, 0.0, 0.0, 0.0, 40.0, 10.0, 7.0, -20.0];
    for (axes, expected) in [(None, 0.25), (Some([0, 3]), -0.5)] {
        let picture = Picture::new(&layout, 4);
        let image = Image::of(if let Some(axes) = axes { picture.axes(&axes) } else { picture });
        let (left, right) = (image.colored().min().unwrap(), image.colored().max().unwrap());
        let slope = (left.1 as f32 - right.1 as f32) / (right.0 - left.0) as f32;
        assert!((slope - expected).abs() < 0.02, "{slope}");
    }
}

#[test]
fn rows_that_differ_only_in_the_third_dimension_are_apart() {
    let [left, _, right, _] = Image::of(Picture::new(&[1.0, 1.0, 0.0, 1.0, 1.0, 5.0], 3)).bounds();
    assert!(right - left > 1000);
}

#[test]
fn a_class_shows_through_another_on_the_same_spot() {
    let layout = [-1.0, -1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0];
    let pile = |labels: [&str; 4]| {
        Image::of(Picture::new(&layout, 2).color(Column::text("", &labels))).at(Image::middle(&layout))
    };
    let [first, second, both] = [["a", "b", "a", "a"], ["a", "b", "b", "b"], ["a", "b", "a", "b"]].map(pile);
    assert_eq!(first, FIRST_CLASS);
    assert_ne!(first, second);
    assert!((0..3).all(|channel| both[channel].abs_diff(first[channel].midpoint(second[channel])) <= 1));
}

#[test]
fn rows_without_a_value_do_not_turn_one_with_a_value_grey() {
    let layout = [vec![-1.0, -1.0, 1.0, 1.0], vec![0.0; 200]].concat();
    let values = [vec![0.0, 0.0, 1.0], vec![f64::NAN; 99]].concat();
    let image = Image::of(Picture::new(&layout, 2).color(Column::values("", &values)));
    let [red, green, blue] = image.at(Image::middle(&layout));
    assert!(red > 235 && green > 215 && blue < 70, "{red} {green} {blue}");
}

#[test]
fn denser_is_darker_and_a_lone_point_stays_visible() {
    let red = |copies: usize| {
        let layout = [vec![-1.0; 100_000], vec![1.0; 2000], vec![0.0; 2 * copies]].concat();
        Image::of(Picture::new(&layout, 2)).at(Image::middle(&layout))[0]
    };
    let reds = [1, 10, 1000].map(red);
    assert!(reds[0] < 200 && reds.is_sorted_by(|a, b| *a > b + 20), "{reds:?}");
}

#[test]
fn only_a_colouring_adds_a_legend_and_nothing_is_cut_off() {
    let layout = spiral(500);
    let plain = Image::of(Picture::new(&layout, 2).column(Column::text("unused", &cycling(500, 3))));
    assert!(plain == Image::of(Picture::new(&layout, 2)));
    let long = (0..500).map(|row| format!("{}{}", "W".repeat(90), row / 250)).collect();
    for labels in [cycling(500, 3), cycling(500, 500), (0..500).map(|row| format!("{row}.5")).collect(), long]
    {
        for dims in [1, 2, 3] {
            let layout = &spiral(750)[..500 * dims];
            let picture = Picture::new(layout, dims).title(&"A long title. ".repeat(20));
            let image = Image::of(picture.color(Column::text("label", &labels)));
            let right = Image::of(Picture::new(layout, dims)).width;
            assert!(image.colored().filter(|&(x, _)| x >= right).count() > 500);
            let is_inside = |(x, y)| x > 0 && x + 1 < image.width && y > 0 && y + 1 < image.height;
            assert!(image.places(|pixel| pixel != WHITE).all(is_inside));
        }
    }
}

#[test]
fn identical_points_and_the_widest_range_are_drawn() {
    for dims in [1, 2, 3] {
        for layout in [[1e30; 6], [f32::MIN, f32::MIN, f32::MIN, f32::MAX, f32::MAX, f32::MAX]] {
            let picture = Picture::new(&layout, dims);
            assert!(!String::from_utf8(written(&picture, Format::Svg)).unwrap().contains("NaN"));
            assert!(Image::of(picture).colored().count() > 200);
        }
    }
}

#[test]
fn resolution_changes_the_pixels_but_not_the_printed_size() {
    let layout = spiral(100);
    let [coarse, fine] = [150, 600].map(|dpi| Image::of(Picture::new(&layout, 2).dpi(dpi)));
    assert_eq!((coarse.pixels_per_metre, fine.pixels_per_metre), (5906, 23622));
    assert!(fine.width.abs_diff(4 * coarse.width) <= 2 && fine.height.abs_diff(4 * coarse.height) <= 2);
}

#[test]
fn point_size_scales_the_diameter() {
    let diameter = |size| {
        let [left, _, right, _] = Image::of(Picture::new(&[0.0, 0.0], 2).point_size(size)).bounds();
        right + 1 - left
    };
    assert!(diameter(8.0).abs_diff(8 * diameter(1.0)) <= 8);
}

#[test]
fn text_that_the_font_lacks_is_a_warning() {
    let warnings = |label: &str, format| {
        let labels = [label];
        Picture::new(&[0.0, 0.0], 2).color(Column::text("", &labels)).write(format, &mut Vec::new()).unwrap()
    };
    assert!([Format::Png, Format::Pdf].iter().all(|&format| warnings("細胞", format)[0].contains("細胞")));
    assert!(warnings("細胞", Format::Svg).is_empty() && warnings("γδ Т é", Format::Png).is_empty());
}
