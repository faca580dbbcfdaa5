//! What a picture must show, and what must be refused. The page is tested in a browser, from `tests/browser`.

mod png;
mod refusals;
mod svg;

use nearfold_plot::{Format, Picture};

fn spiral(count: usize) -> Vec<f32> {
    (0..count).map(|at| at as f32).flat_map(|at| [at.sqrt() * at.cos(), at.sqrt() * at.sin()]).collect()
}

fn cycling(count: usize, classes: usize) -> Vec<String> {
    (0..count).map(|row| format!("class {}", row % classes)).collect()
}

fn written(picture: &Picture<'_>, format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    picture.write(format, &mut file).unwrap();
    file
}
