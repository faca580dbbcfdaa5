//! Natural sort order, in which `part-2` comes before `part-10`.

/// A sort key in which each number has its length in front.
pub(crate) fn natural_order(text: &[u8]) -> Vec<(usize, Vec<u8>)> {
    let runs = text.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}
