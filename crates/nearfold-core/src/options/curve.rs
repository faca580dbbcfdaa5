//! Fits `1 / (1 + a r²ᵇ)` by least squares to a similarity that is 1 up to `min_dist` and then falls as
//! `exp(−(r − min_dist) / spread)`.

/// Evenly spaced from 0 to `REACH` spreads, as in umap-learn.
const SAMPLES: usize = 300;
const REACH: f64 = 3.0;
/// Gauss-Newton settles to rounding well within this, for any `min_dist` up to the spread.
const STEPS: usize = 30;

/// `(a, b)`.
pub fn fit_curve(min_dist: f32, spread: f32) -> (f32, f32) {
    // The fit is for a spread of 1; another only rescales r.
    let plateau = f64::from(min_dist / spread);
    let (mut log_a, mut b) = (0.0, 1.0);
    for _ in 0..STEPS {
        let (mut aa, mut ab, mut bb, mut along_a, mut along_b) = (0.0, 0.0, 0.0, 0.0, 0.0);
        for sample in 1..SAMPLES {
            let r = REACH * sample as f64 / (SAMPLES - 1) as f64;
            let log_square = 2.0 * r.ln();
            let fitted = 1.0 / (1.0 + f64::exp(log_a + b * log_square));
            let residual = (plateau - r).exp().min(1.0) - fitted;
            let slope_a = -fitted * (1.0 - fitted);
            let slope_b = slope_a * log_square;
            (aa, ab, bb) = (aa + slope_a * slope_a, ab + slope_a * slope_b, bb + slope_b * slope_b);
            (along_a, along_b) = (along_a + slope_a * residual, along_b + slope_b * residual);
        }
        let determinant = aa * bb - ab * ab;
        log_a += (bb * along_a - ab * along_b) / determinant;
        b += (aa * along_b - ab * along_a) / determinant;
    }
    ((log_a - 2.0 * b * f64::from(spread).ln()).exp() as f32, b as f32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_curve_matches_umap_learn() {
        for (min_dist, spread, a, b) in CURVES {
            let fitted = super::fit_curve(min_dist, spread);
            assert!((fitted.0 / a - 1.0).abs() < 1e-3 && (fitted.1 / b - 1.0).abs() < 1e-3, "{fitted:?}");
        }
    }

    /// From umap-learn's `find_ab_params`.
    const CURVES: [(f32, f32, f32, f32); 4] = [
        (0.1, 1.0, 1.57694, 0.89506),
        (0.0, 1.0, 1.93281, 0.79049),
        (1.0, 1.0, 0.11498, 1.92924),
        (0.5, 3.0, 0.16279, 0.96682),
    ];
}
