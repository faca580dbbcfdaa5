//! Random data with random flaws.

use nearfold::Matrix;

use super::Dice;
use crate::common::{blobs, cloud};
use crate::{changed, picked};

/// In the story of data that is not finite.
pub const HOLE: &str = "a hole";

pub fn any(dice: &mut Dice, most_rows: usize, story: &mut String) -> Matrix {
    let (rows, columns) = (dice.pick(&[6, 40, 40, 150, 150, 150, most_rows]), dice.pick(&[3, 12, 40, 300]));
    let (rows, columns) = (1 + dice.below(rows), 1 + dice.below(columns));
    let clusters = dice.maybe(2, &[2, 5, 60]);
    let mut data = clusters.map_or_else(|| cloud(rows, columns), |clusters| blobs(rows, columns, clusters));
    *story += &format!("{rows} x {columns} in {clusters:?} clusters");
    for _ in 0..dice.below(4) {
        let (name, flawed) = flaw(dice, &data);
        *story += &format!(", {name}");
        data = changed(&flawed, |_, _, value| value.clamp(f32::MIN, f32::MAX));
    }
    if let Some(hole) = dice.maybe(30, &[f32::NAN, f32::INFINITY]) {
        data.values_mut()[dice.below(rows * columns)] = hole;
        *story += &format!(", {HOLE}");
    }
    data
}

fn flaw(dice: &mut Dice, data: &Matrix) -> (String, Matrix) {
    let size = 10f32.powi(dice.pick(&[-42, -30, -20, -6, 3, 6, 12, 20, 30, 38]));
    let (every, kind) = (dice.pick(&[1, 2, 5, 1_000_000]), dice.below(10));
    let hit = |at: usize| at.is_multiple_of(every);
    let (name, flawed) = match kind {
        0 => ("scaled", changed(data, |_, _, value| value * size)),
        1 => (
            "scaled columns",
            changed(data, |_, column, value| if hit(column) { value * size } else { value }),
        ),
        2 => ("scaled rows", changed(data, |row, _, value| if hit(row) { value * size } else { value })),
        3 => ("shifted rows", changed(data, |row, _, value| if hit(row) { value + size } else { value })),
        4 => ("constant columns", changed(data, |_, column, value| if hit(column) { size } else { value })),
        5 => ("zero rows", changed(data, |row, _, value| if hit(row) { 0.0 } else { value })),
        6 => ("copies of one row", picked(data, data.rows(), |row| if hit(row) { 0 } else { row })),
        7 => ("few distinct rows", picked(data, data.rows(), |row| row % every)),
        8 => ("whole numbers", changed(data, |_, _, value| value.round())),
        _ => (
            "mostly zeros",
            changed(data, |row, column, value| if (row + column) % 7 == 0 { value } else { 0.0 }),
        ),
    };
    (format!("{name} ({size:e}, every {every})"), flawed)
}
