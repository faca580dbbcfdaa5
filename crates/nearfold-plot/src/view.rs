//! Puts the chosen axes on a plane, at one scale.
//!
//! Three axes are seen from a fixed corner, without perspective. One axis becomes a band that is as thick as
//! the points are dense.

use crate::picture::Picture;

/// The longer side of the points' box: 11 cm.
pub(crate) const MAP_SIZE: f32 = 1300.0;
/// The rotation about the second axis, and then the tilt, in radians.
pub(crate) const YAW: f64 = -0.55;
pub(crate) const PITCH: f64 = 0.35;

/// A band's greatest thickness, as a share of its length.
const BAND: f64 = 0.25;
const BINS: usize = 512;

/// Multiples of this spread evenly over the unit interval, and do not follow any pattern in a table's rows.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// The direction of each of `count` axes on the plane, whose second coordinate points up.
pub(crate) fn directions(count: usize) -> Vec<[f64; 2]> {
    let ((sin_yaw, cos_yaw), (sin_pitch, cos_pitch)) = (YAW.sin_cos(), PITCH.sin_cos());
    match count {
        3 => vec![[cos_yaw, sin_yaw * sin_pitch], [0.0, cos_pitch], [sin_yaw, -cos_yaw * sin_pitch]],
        _ => [[1.0, 0.0], [0.0, 1.0]][..count].to_vec(),
    }
}

/// Each row's place on the plane.
pub(crate) fn project(picture: &Picture<'_>) -> Vec<[f64; 2]> {
    let mut places = vec![[0.0; 2]; picture.rows()];
    for (&axis, [across, up]) in picture.axes.iter().zip(directions(picture.axes.len())) {
        for (place, value) in places.iter_mut().zip(picture.coordinates(axis).map(f64::from)) {
            *place = [place[0] + across * value, place[1] + up * value];
        }
    }
    if picture.axes.len() == 1 {
        thicken(&mut places);
    }
    places
}

pub(crate) fn bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

fn thicken(places: &mut [[f64; 2]]) {
    let (low, high) = bounds(places.iter().map(|place| place[0]));
    if low == high {
        return;
    }
    let position = |value: f64| (value - low) / (high - low) * (BINS - 1) as f64;
    let mut counts = [0.0; BINS];
    places.iter().for_each(|place| counts[position(place[0]).round() as usize] += 1.0);
    // Clusters are what matters, so the kernel is about half as wide as Silverman's rule has it.
    let width = BINS as f64 * 0.08 * (places.len() as f64).powf(-0.25);
    let weight = |a: usize, b: usize| (-0.5 * (a.abs_diff(b) as f64 / width).powi(2)).exp();
    let density: Vec<f64> =
        (0..=BINS).map(|at| (0..BINS).map(|bin| counts[bin] * weight(at, bin)).sum()).collect();
    let thickness = BAND * (high - low) / bounds(density.iter().copied()).1;
    for (row, place) in places.iter_mut().enumerate() {
        let (bin, share) = (position(place[0]) as usize, position(place[0]).fract());
        let here = density[bin] * (1.0 - share) + density[bin + 1] * share;
        place[1] = thickness * here * ((row as f64 * GOLDEN).fract() - 0.5);
    }
}

/// The width and the height of the points' box, of which the longer is 1.
pub(crate) fn shape(places: &[[f64; 2]]) -> [f32; 2] {
    let sides =
        [0, 1].map(|axis| bounds(places.iter().map(|place| place[axis]))).map(|(low, high)| high - low);
    let longer = sides[0].max(sides[1]);
    sides.map(|side| if longer > 0.0 { (side / longer) as f32 } else { 1.0 })
}

/// Scales the points into a square of this `size`, from the top left with y downwards. Also returns their extent.
pub(crate) fn fit(places: &[[f64; 2]], size: f32) -> (Vec<[f32; 2]>, [f32; 2]) {
    let [(left, right), (bottom, top)] = [0, 1].map(|axis| bounds(places.iter().map(|place| place[axis])));
    let extent = (right - left).max(top - bottom);
    let scale = if extent > 0.0 { f64::from(size) / extent } else { 0.0 };
    let place = |&[x, y]: &[f64; 2]| [((x - left) * scale) as f32, ((top - y) * scale) as f32];
    (places.iter().map(place).collect(), place(&[right, bottom]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_axes_are_turned_but_not_stretched() {
        let product = |a: usize, b: usize| directions(3).iter().map(|axis| axis[a] * axis[b]).sum::<f64>();
        assert!(
            [product(0, 0) - 1.0, product(1, 1) - 1.0, product(0, 1)].iter().all(|gap| gap.abs() < 1e-12)
        );
    }

    #[test]
    fn a_band_keeps_the_coordinate_and_is_as_thick_as_it_is_dense() {
        let layout = [vec![0.0; 900], vec![10.0; 300]].concat();
        let places = project(&Picture::new(&layout, 1));
        assert!(places.iter().zip(&layout).all(|(place, &value)| place[0] == f64::from(value)));
        let reach = |places: &[[f64; 2]]| bounds(places.iter().map(|place| place[1])).1;
        assert!((reach(&places[..900]) / reach(&places[900..]) - 3.0).abs() < 0.05);
    }
}
