//! High values must show among zeros and noise, and noise must not pass for them.

use nearfold_plot::{Column, Picture};

use crate::drawn::Drawn;
use crate::image::Image;
use crate::{noise, spiral};

/// The colour of a pile of rows with these values, on a scale from 0 to 1 that runs from black to white.
fn pile(values: &[f64]) -> u8 {
    let layout = [vec![-1.0, -1.0, 1.0, 1.0], vec![0.0; 2 * values.len()]].concat();
    let column = Column::values("", &[&[0.0, 1.0], values].concat());
    Image::of(Picture::new(&layout, 2).color(column).palette("#000,#fff".parse().unwrap()))
        .at(Image::middle(&layout))[0]
}

#[test]
fn a_few_high_values_show_among_zeros_and_among_low_noise() {
    assert!(pile(&[vec![0.0; 97], vec![1.0; 3]].concat()) > 240);
    let low = Vec::from_iter((0..97).map(|row| 0.1 * noise(row)));
    assert!(pile(&[low, vec![1.0; 3]].concat()) > 170);
}

#[test]
fn dense_noise_stays_dark() {
    // Their mean is 0.15, and their highest is near 1.
    let values = Vec::from_iter((0..90).map(|row| 0.15 * (noise(row) + noise(row + 100))).chain([0.5]));
    assert!(pile(&values) < 64);
}

#[test]
fn a_score_that_is_not_mostly_low_has_its_plain_mean() {
    assert!(pile(&[vec![0.2; 25], vec![1.0; 75]].concat()).abs_diff(204) <= 1);
}

#[test]
fn the_order_of_the_rows_does_not_change_the_shading_of_values() {
    let mut layout = spiral(20_000);
    let mut values = Vec::from_iter((0..20_000).map(|row| (noise(row) - 0.6).max(0.0)));
    let image = |layout: &[f32], values: &[f64]| {
        Image::of(Picture::new(layout, 2).color(Column::values("", values)).dpi(60))
    };
    let forwards = image(&layout, &values);
    layout.as_chunks_mut::<2>().0.reverse();
    values.reverse();
    assert!(forwards == image(&layout, &values));
}

#[test]
fn circles_rise_from_grey_zeros_to_the_highest_value() {
    let layout = spiral(1000);
    let values = Vec::from_iter((0..1000).map(|row| if row % 25 == 0 { 1.0 + noise(row) } else { 0.0 }));
    let picture = || Picture::new(&layout, 2).color(Column::values("", &values));
    let usual = Drawn::of(picture());
    assert!(usual.panels[0][..960].iter().all(|circle| circle.fill == usual.discs[0].fill));
    assert_eq!((&usual.discs[0].fill[..], usual.count("exactly 0")), ("#c6c9d8", 1));
    let chosen = Drawn::of(picture().palette("#000,#fff".parse().unwrap()));
    let fills = Vec::from_iter(chosen.panels[0].iter().map(|circle| &circle.fill[..]));
    assert!(
        fills.is_sorted() && fills[959] == "#000000" && fills[999] == "#ffffff" && chosen.discs.is_empty()
    );
}

#[test]
fn the_few_values_of_a_sparse_column_are_not_cut_off_as_a_tail() {
    let layout = spiral(2000);
    let values = Vec::from_iter((0..2000).map(|row| f64::from(row - 1969).max(0.0)));
    assert_eq!(Drawn::of(Picture::new(&layout, 2).color(Column::values("", &values))).count("30"), 1);
}
