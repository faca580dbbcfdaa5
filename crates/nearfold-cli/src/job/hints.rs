//! Names the flag that cells most likely need, where the run cannot tell for sure.

use nearfold_io::{Assay, Dataset, SparseRows};

use crate::failure::Result;

/// Fewer columns are more likely a panel, or an image's pixels.
const MANY_GENES: usize = 1000;
const SAMPLED_ROWS: usize = 100;

/// For a run without `--batch` on a file whose map had it.
pub(super) fn lost_correction(data: &Dataset) -> Option<String> {
    // `--where` may have left one batch. A column of numbers may not have been read.
    let varies = |name: &String| {
        data.find_text(name).is_none_or(|column| column.cells.iter().any(|cell| *cell != column.cells[0]))
    };
    let names = data.earlier_batches.as_ref()?;
    (names.is_empty() || names.iter().any(varies)).then(|| {
        let columns = if names.is_empty() { "COLUMN".into() } else { names.join(",") };
        format!("the file's results were corrected for batches, but this run is not; add --batch {columns} to correct it too")
    })
}

/// For a table that is not taken as counts, but has many named columns of whole numbers, most of them 0.
pub(super) fn possible_counts(data: &Dataset) -> Result<Option<String>> {
    if data.assay != Assay::Unknown || data.is_counts || data.names().is_none() || data.columns() < MANY_GENES
    {
        return Ok(None);
    }
    let rows = data.rows().min(SAMPLED_ROWS);
    let are_counts = data.with_sparse_rows(0..rows, |SparseRows { offsets, values, .. }| {
        let values = &values[offsets[0] as usize..offsets[rows] as usize];
        2 * values.len() < rows * data.columns()
            && values.iter().all(|&value| value >= 0.0 && value.fract() == 0.0)
            && values.iter().any(|&value| value > 1.0)
    })?;
    Ok(are_counts.then(|| {
        "the values look like raw counts, whose map would show each row's total; --counts normalises them, and \
         --no-counts confirms that they are used as they are"
            .into()
    }))
}

/// For a run that takes no components.
pub(super) fn unreduced_genes(data: &Dataset) -> Option<String> {
    (data.assay == Assay::Genes && data.columns() >= MANY_GENES).then(|| {
        format!(
            "all {} genes are compared as they are; --pca 30 is usual, and is faster and less noisy",
            data.columns()
        )
    })
}
