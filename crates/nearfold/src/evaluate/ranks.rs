//! Where the rows nearest in one space rank in another, in one pass over each list of distances.

/// Candidates gathered beyond the wanted ones before the list is cut back, so that cuts are rare.
const SPARE: usize = 64;

/// The `k` rows at the least finite distances, by (distance, index).
pub fn nearest(distances: &[f32], k: usize) -> Vec<usize> {
    let cut = |rows: &mut Vec<usize>| {
        // The sort is stable, and rows arrive in rising order. Adding zero makes −0 the equal of 0.
        rows.sort_by(|&a, &b| (distances[a] + 0.0).total_cmp(&(distances[b] + 0.0)));
        rows.truncate(k);
    };
    let (mut rows, mut limit) = (Vec::with_capacity(2 * k + SPARE), f32::INFINITY);
    for (row, &distance) in distances.iter().enumerate() {
        if distance < limit {
            rows.push(row);
            if rows.len() == 2 * k + SPARE {
                cut(&mut rows);
                limit = distances[rows[k - 1]];
            }
        }
    }
    cut(&mut rows);
    rows
}

/// For each of `rows`, one more than the number of rows that are strictly nearer. Tied rows share the best rank.
pub fn ranks(distances: &[f32], rows: &[usize]) -> Vec<usize> {
    let mut marks: Vec<f32> = rows.iter().map(|&row| distances[row]).collect();
    marks.sort_unstable_by(f32::total_cmp);
    let farthest = marks[marks.len() - 1];
    // Each distance is counted at the first mark beyond it, and then carried to the later ones.
    let mut nearer = vec![0; marks.len()];
    for &distance in distances.iter().filter(|&&distance| distance < farthest) {
        nearer[marks.partition_point(|&mark| mark <= distance)] += 1;
    }
    for mark in 1..nearer.len() {
        nearer[mark] += nearer[mark - 1];
    }
    rows.iter().map(|&row| 1 + nearer[marks.partition_point(|&mark| mark < distances[row])]).collect()
}

/// The share of the first `k` ranks that are themselves within `k`.
pub fn share_kept(ranks: &[usize], k: usize) -> f64 {
    ranks[..k].iter().filter(|&&rank| rank <= k).count() as f64 / k as f64
}

/// `1 − 2 Σ max(0, rank − k) / (k (2n − 3k − 1))` over the first `k` ranks: 0 if they are the last of `n` rows.
pub fn trustworthiness(ranks: &[usize], k: usize, rows: usize) -> f64 {
    let excess: usize = ranks[..k].iter().map(|rank| rank.saturating_sub(k)).sum();
    1.0 - 2.0 * excess as f64 / (k as f64 * (2 * rows - 3 * k - 1) as f64)
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;

    #[test]
    fn one_pass_agrees_with_sorting_and_counting_despite_ties() {
        for (values, k) in [(1, 7), (5, 300), (100_000, 1), (400, 37)] {
            let mut distances: Vec<f32> = (0..1001).map(|at| Key(2).below(at, values) as f32 - 2.0).collect();
            distances[3] = f32::INFINITY;
            let mut sorted: Vec<usize> = (0..distances.len()).collect();
            sorted.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
            assert_eq!(nearest(&distances, k), sorted[..k]);

            let rows: Vec<usize> = (4..4 + k).collect();
            let counted =
                |&row: &usize| 1 + distances.iter().filter(|&&other| other < distances[row]).count();
            assert_eq!(ranks(&distances, &rows), rows.iter().map(counted).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_farthest_rows_score_zero_and_the_nearest_one() {
        assert_eq!((trustworthiness(&[9, 7, 8], 3, 10), trustworthiness(&[3, 1, 2], 3, 10)), (0.0, 1.0));
    }
}
