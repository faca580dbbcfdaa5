//! Finds the matrix that `--key` means among those of a file.

use crate::error::{Result, quoted};
use crate::request::Request;

pub(super) struct Matrix {
    /// What the user calls it.
    pub(super) key: String,
    pub(super) path: String,
    /// The start of the paths of its AnnData object: nothing, or that of a modality.
    pub(super) root: String,
}

impl Matrix {
    pub(super) fn at(path: String) -> Self {
        Self { key: path.clone(), path, root: String::new() }
    }
}

/// The matrix that has this key, or else those whose keys it abbreviates, as `X_pca` does `obsm/X_pca`.
pub(super) fn matching<'a>(matrices: &'a [Matrix], key: &str) -> Vec<&'a Matrix> {
    if let Some(exact) = matrices.iter().rfind(|matrix| matrix.key == key) {
        return vec![exact];
    }
    let is_abbreviated = |matrix: &&Matrix| {
        let (mut whole, mut given) = (matrix.key.rsplit('/'), key.rsplit('/'));
        whole.next() == given.next() && given.all(|part| whole.any(|own| own == part))
    };
    // Only the main matrix is `X`; a layer of that name, or the raw counts, are something else.
    matrices.iter().filter(is_abbreviated).filter(|_| key.rsplit('/').next() != Some("X")).collect()
}

/// The matrix that `key` means, or without one the only matrix.
pub(super) fn choose<'a>(request: &Request, matrices: &'a [Matrix], key: Option<&str>) -> Result<&'a Matrix> {
    let wanted = key.map_or_else(|| matrices.iter().collect(), |key| matching(matrices, key));
    let (cause, candidates) = match (&wanted[..], key) {
        ([only], _) => return Ok(only),
        ([], Some(key)) => (format!("there is no matrix {}", quoted(key)), listed(matrices)),
        _ => ("the file has several matrices to choose from".into(), listed(wanted)),
    };
    Err(request.error(cause).choose_with("--key", &candidates))
}

pub(super) fn listed<'a>(matrices: impl IntoIterator<Item = &'a Matrix>) -> Vec<String> {
    matrices.into_iter().map(|matrix| matrix.key.clone()).collect()
}
