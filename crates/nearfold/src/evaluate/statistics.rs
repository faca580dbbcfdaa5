//! Means and correlations, in `f64` and in a fixed order.

/// The two distances of each of some pairs of rows.
pub type Pairs = (Vec<f32>, Vec<f32>);

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

/// Pearson's correlation, or `None` if either side is constant.
pub fn pearson<T: Copy + Into<f64>>(first: &[T], second: &[T]) -> Option<f64> {
    // Measured from the first value, a constant side is exactly 0, however its mean would round.
    let centre = |values: &[T]| values[0].into() + mean(values.iter().map(|&x| x.into() - values[0].into()));
    let (first_mean, second_mean) = (centre(first), centre(second));
    let (mut aa, mut ab, mut bb) = (0.0, 0.0, 0.0);
    for (&a, &b) in first.iter().zip(second) {
        let (a, b) = (a.into() - first_mean, b.into() - second_mean);
        (aa, ab, bb) = (aa + a * a, ab + a * b, bb + b * b);
    }
    (aa > 0.0 && bb > 0.0).then(|| (ab / (aa * bb).sqrt()).clamp(-1.0, 1.0))
}

/// Spearman's correlation, or `None` if either side is constant.
pub fn spearman(first: &[f32], second: &[f32]) -> Option<f64> {
    pearson(&mean_ranks(first), &mean_ranks(second))
}

/// Each value's place in rising order. Equal values share the mean of their places.
fn mean_ranks(values: &[f32]) -> Vec<f64> {
    let mut order: Vec<(f32, usize)> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        tied.iter().for_each(|&(_, at)| ranks[at] = below as f64 + (tied.len() - 1) as f64 / 2.0);
        below += tied.len();
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tied_values_share_their_mean_rank() {
        assert_eq!(mean_ranks(&[7.0, 0.0, 7.0, -0.0, 3.0, 7.0]), [4.0, 0.5, 4.0, 0.5, 2.0, 4.0]);
    }

    #[test]
    fn a_constant_has_no_correlation() {
        assert_eq!(pearson(&[0.1; 3], &[1.0, 2.0, 4.0]), None);
    }
}
