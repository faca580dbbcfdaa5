//! What a picture must show, and what must be refused. The page is tested in a browser, from `tests/browser`.

mod cluster_ids;
mod drawn;
mod image;
mod names;
mod palettes;
mod panels;
mod pdf;
mod png;
mod refusals;
mod summary;
mod svg;
mod values;

use nearfold_plot::{Format, Picture};

fn spiral(count: usize) -> Vec<f32> {
    (0..count).map(|at| at as f32).flat_map(|at| [at.sqrt() * at.cos(), at.sqrt() * at.sin()]).collect()
}

fn cycling(count: usize, classes: usize) -> Vec<String> {
    (0..count).map(|row| format!("class {}", row % classes)).collect()
}

/// A number from 0 to 1 that follows no pattern in `at`.
fn noise(at: usize) -> f64 {
    let mixed = (at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f64 / f64::from(1 << 24)
}

/// A round island for each class, on a square grid. A row's class is its number modulo `classes`.
fn islands(count: usize, classes: usize) -> Vec<f32> {
    let side = (classes as f64).sqrt().ceil() as usize;
    let place = |row: usize| {
        let (class, radius, angle) = (row % classes, 0.1 * noise(2 * row).sqrt(), 6.3 * noise(2 * row + 1));
        [(class % side) as f64 + radius * angle.cos(), (class / side) as f64 + radius * angle.sin()]
    };
    (0..count).flat_map(place).map(|part| part as f32).collect()
}

fn refusal(picture: &Picture<'_>, format: Format) -> String {
    let mut file = Vec::new();
    let error = picture.write(format, &mut file).unwrap_err();
    assert!(error.kind() == std::io::ErrorKind::InvalidInput && file.is_empty(), "{error}");
    error.to_string()
}

fn written(picture: &Picture<'_>, format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    picture.write(format, &mut file).unwrap();
    file
}
