//! Data without clusters, such as cells that develop along a path: the map must neither fold nor tear it.

use nearfold::{Matrix, TsneOptions, UmapOptions};
use nearfold_core::random::Key;

use crate::common::distance;
use crate::harness::On;

/// By Box and Muller.
fn normal(key: Key) -> f32 {
    let size = (-2.0 * key.signed_unit(0).abs().max(1e-7).ln()).sqrt();
    size * (std::f32::consts::PI * key.signed_unit(1)).cos()
}

/// An eigenmap alone draws the outermost rows of a large cloud back inside.
pub fn the_rim_of_a_cloud_stays_outside(on: &On) {
    let rows = on.size(4000, 12_000, 12_000);
    let data = Matrix::from_fn(rows, 2, |row, axis| normal(Key(8).child((2 * row + axis) as u64)));
    let map = on.engine().umap(&data, &UmapOptions::new().epochs(on.size(60, 200, 200))).unwrap();
    let centre =
        [0, 1].map(|axis| (0..rows).map(|row| map.layout().row(row)[axis]).sum::<f32>() / rows as f32);
    let mut order = Vec::from_iter(0..rows);
    order.sort_by(|&a, &b| distance(data.row(b), &[0.0; 2]).total_cmp(&distance(data.row(a), &[0.0; 2])));
    let radius = |ring: &[usize]| {
        ring.iter().map(|&row| distance(map.layout().row(row), &centre)).sum::<f64>() / ring.len() as f64
    };
    let (rim, within) = (radius(&order[..rows / 100]), radius(&order[rows / 20..rows / 10]));
    println!("the rim lies at {rim:.2}, and the ring within it at {within:.2}");
    assert!(rim > 1.02 * within);
}

/// With the exaggeration released at once, these lines have about twice as many tears.
pub fn a_thin_line_is_seldom_torn(on: &On) {
    const STRETCH: usize = 10;
    let (rows, lines) = on.size((600, 1), (3000, 6), (3000, 6));
    let tears = |line: u64| {
        let key = Key(9).child(line);
        let mut along = Vec::from_iter((0..rows as u64).map(|row| key.signed_unit(row) * rows as f32 / 60.0));
        along.sort_by(f32::total_cmp);
        let noise = |row: usize, axis: usize| 0.02 * normal(key.child((10 * row + axis) as u64));
        let data =
            Matrix::from_fn(rows, 10, |row, axis| noise(row, axis) + along[row] * f32::from(axis == 0));
        let map = on.engine().tsne(&data, &TsneOptions::new()).unwrap();
        let step = |row: usize| distance(map.layout().row(row - STRETCH), map.layout().row(row));
        let mut steps = Vec::from_iter((STRETCH..rows).step_by(STRETCH).map(step));
        steps.sort_by(f64::total_cmp);
        steps.iter().filter(|&&step| step > 4.0 * steps[steps.len() / 2]).count()
    };
    let counts = Vec::from_iter((0..lines).map(tears));
    println!("tears: {counts:?}");
    assert!(counts.iter().sum::<usize>() <= 3 * counts.len(), "{counts:?}");
}
