//! Starting layouts, on the scale that each optimiser expects.

mod supplied;

pub use supplied::{Supplied, judge, tsne_spread_limit, umap_spread_limit};

use crate::backend::{ColumnMap, Spectral, Tables};
use crate::options::{Init, PcaPlan};
use crate::prepare::Prepared;
use crate::random::{Key, Purpose};
use crate::{Result, Watch, outliers, pca, spectral};

/// The size of a computed start.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scale {
    /// The largest standard deviation of an axis is 1e-4, as in openTSNE.
    Tsne,
    /// Each axis spans 10, as in umap-learn.
    Umap,
}

const TSNE_SPREAD: f64 = 1e-4;
const UMAP_SPAN: f64 = 10.0;

impl Scale {
    /// Noise that parts identical rows and lifts flat data off its line.
    fn jitter(self) -> f32 {
        match self {
            Self::Tsne => (TSNE_SPREAD / 100.0) as f32,
            Self::Umap => 1e-3,
        }
    }
}

/// What a start is computed from.
pub struct Request<'a, 'data, B: Spectral + Tables> {
    pub init: Init,
    pub scale: Scale,
    pub rows: usize,
    pub dims: usize,
    pub seed: u64,
    /// Present whenever `init` is PCA.
    pub data: Option<&'a Prepared<'data, B>>,
    pub graph: &'a B::Graph,
}

/// The start, and the number of the graph's components if they were counted.
pub fn compute<B: Spectral + Tables>(
    backend: &B,
    request: Request<'_, '_, B>,
    watch: Watch<'_>,
    warnings: &mut Vec<String>,
) -> Result<(B::Dense, Option<usize>)> {
    let Request { init, scale, rows, dims, seed, data, graph } = request;
    let key = Key::new(seed, Purpose::Start);
    let mut components = None;
    let raw = match (init, data) {
        (Init::Pca, Some(data)) if let Some(scores) = outliers::start(backend, data, dims, seed, watch)? => {
            scores
        }
        (Init::Pca, Some(data)) => {
            let most = rows.min(backend.shape(&data.table).1);
            let plan = PcaPlan::plain(dims.min(most), seed);
            pca::fit(backend, data, &plan, watch)?.scores_with_spread(backend, data, 1.0, dims)?
        }
        (Init::Pca, None) => unreachable!("options resolve to a PCA start only when there is data"),
        (Init::Spectral, _) => {
            let solved = spectral::layout(backend, graph, data, dims, seed, watch)?;
            // With data, the solve begins from its components, so an unfinished one still has their arrangement.
            if !solved.settled && data.is_none() {
                let warning = "the spectral start reached its step limit, so trust the map's overall arrangement less, \
                               or supply a start";
                warnings.push(warning.into());
            }
            components = Some(solved.components);
            solved.layout
        }
        (Init::Random, _) => {
            let mut noise = backend.zeros(rows, dims)?;
            backend.add_noise(&mut noise, 1.0, key.child(0))?;
            noise
        }
    };
    Ok((from_shape(backend, raw, scale, seed)?, components))
}

/// A layout of any size, on the optimiser's scale.
pub fn from_shape<B: Tables>(backend: &B, shape: B::Dense, scale: Scale, seed: u64) -> Result<B::Dense> {
    let mut start = rescale(backend, shape, scale)?;
    backend.add_noise(&mut start, scale.jitter(), Key::new(seed, Purpose::Start).child(1))?;
    Ok(start)
}

fn rescale<B: Tables>(backend: &B, layout: B::Dense, scale: Scale) -> Result<B::Dense> {
    let Prepared { table, stats, .. } = Prepared::adopt(backend, layout, 1.0)?;
    let spans: Vec<f64> = stats.min.iter().zip(&stats.max).map(|(min, max)| f64::from(max - min)).collect();
    let widest_span = spans.iter().copied().fold(0.0, f64::max);
    let widest_spread = stats.variance.iter().copied().fold(0.0, f64::max).sqrt();
    let factor = |&span: &f64| match scale {
        // An axis this thin holds only rounding errors.
        _ if span <= 1e-5 * widest_span => 0.0,
        Scale::Tsne => (TSNE_SPREAD / widest_spread) as f32,
        Scale::Umap => (UMAP_SPAN / span) as f32,
    };
    let offset = stats.mean.iter().map(|&mean| mean as f32).collect();
    backend.map_columns(&table, &ColumnMap { offset, scale: spans.iter().map(factor).collect() })
}
