//! The engine's calls from end to end, on the CPU unless a module says otherwise.

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/texts.rs"]
mod texts;

mod arcsinh;
mod cluster;
mod counts;
mod descent;
mod every_row;
mod landmarks;
mod methods;
mod metrics;
mod models;
mod options;
mod origins;
mod progress;
mod reduction;
mod report;
mod seeds;
mod shards;
mod supplied;
mod update;
mod wgpu;

use common::{METRICS, bits, blobs, cloud, distance, is_finite, purity, searching};
use nearfold::{Engine, Matrix, Metric, SearchMethod, SearchOptions, TsneOptions, UmapOptions};
use nearfold_core::random::Key;

fn engine() -> Engine {
    Engine::new().threads(2)
}

/// Both phases, and past the first renumbering of the rows.
fn short_tsne() -> TsneOptions {
    TsneOptions::new().early_iterations(30).iterations(30)
}

fn short_umap() -> UmapOptions {
    UmapOptions::new().epochs(30)
}
