//! A table wide enough that `project` splits its sums, by a rule that depends on the number of rows.

use nearfold_core::backend::{ColumnMap, Device, Tables};

use crate::common::{gpu, random};

#[test]
fn a_row_of_a_wide_table_is_projected_alike_in_any_batch() {
    let Some((_turn, cuda)) = gpu() else { return };
    let (columns, width) = (33_000, 17);
    let map = ColumnMap { offset: vec![0.0; columns], scale: vec![1.0; columns] };
    let basis = random(columns, width);
    let [alone, in_batch] = [1, 129].map(|rows| {
        let table = cuda.upload(random(rows, columns).view()).unwrap();
        cuda.download(&cuda.project_rows(&table, &map, basis.view()).unwrap()).unwrap()
    });
    assert_eq!(alone.row(0), in_batch.row(0));
}
