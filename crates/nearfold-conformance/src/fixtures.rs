//! Results of openTSNE and umap-learn on one small table, as `fixtures/generate.py` wrote them.

use nearfold_core::backend::{Fuzzy, Perplexity, Repulsion, TsneStep};
use nearfold_core::{Matrix, Neighbors};
use serde_json::Value;

use crate::check::{self, assert_close};
use crate::reference::graphs::Weights;
use crate::reference::{Rows, difference, narrow, tables, widen};

const NEIGHBORS: &str = include_str!("../fixtures/neighbors.json");
const OPEN_TSNE: &str = include_str!("../fixtures/open_tsne.json");
const UMAP_LEARN: &str = include_str!("../fixtures/umap_learn.json");

pub(crate) fn affinities() -> (Neighbors, Perplexity<'static>, Weights) {
    let fixture = parse(OPEN_TSNE);
    let spec = crate::data::squared(number(&fixture["perplexity"]));
    let lists = neighbors();
    let weights = weights(&fixture["affinities"], lists.rows());
    (lists, spec, weights)
}

pub(crate) fn fuzzy_graphs() -> Vec<(Neighbors, Fuzzy, Weights)> {
    let lists = neighbors();
    let case = |case: &Value| {
        let (local_connectivity, mix) = (number(&case["local_connectivity"]), number(&case["mix"]));
        let spec = Fuzzy { local_connectivity, mix, binary: false, signed: false };
        (lists.nearest(number(&case["k"]) as usize), spec, weights(&case["graph"], lists.rows()))
    };
    parse(UMAP_LEARN).as_array().unwrap().iter().map(case).collect()
}

/// A few of openTSNE's steps under [`affinities`].
pub(crate) struct TsneRun {
    pub start: Matrix,
    pub step: TsneStep,
    pub steps: usize,
    layout: Rows,
    divergence: f64,
}

impl TsneRun {
    /// Compares the distance travelled, to a share `tolerance`, and the divergence.
    pub fn check(&self, layout: &Rows, divergence: f64, tolerance: f64) {
        // openTSNE centres after every step, which changes no force.
        let travel = |layout: &Rows| tables::centred(&difference(layout, &widen(&self.start)), false);
        check::in_norm(&format!("{:?}", self.step), &travel(layout), &travel(&self.layout), tolerance);
        assert_close!(divergence, self.divergence, tolerance, "divergence after {:?}", self.step);
    }
}

pub(crate) fn tsne_runs() -> Vec<TsneRun> {
    let run = |run: &Value| TsneRun {
        start: narrow(&rows(&run["start"])),
        step: TsneStep {
            exaggeration: number(&run["exaggeration"]),
            learning_rate: number(&run["learning_rate"]),
            momentum: number(&run["momentum"]),
            max_step: number(&run["max_step_norm"]),
            repulsion: Repulsion::Exact,
        },
        steps: number(&run["steps"]) as usize,
        layout: rows(&run["layout"]),
        divergence: number(&run["divergence"]).into(),
    };
    parse(OPEN_TSNE)["runs"].as_array().unwrap().iter().map(run).collect()
}

fn neighbors() -> Neighbors {
    let fixture = parse(NEIGHBORS);
    let (indices, distances) = (rows(&fixture["indices"]), rows(&fixture["distances"]));
    crate::data::lists(indices.len(), indices[0].len(), |row| {
        distances[row]
            .iter()
            .zip(&indices[row])
            .map(|(&distance, &index)| (distance as f32, index as u32))
            .collect()
    })
}

/// From the upper triangle's `[row, column, weight]`.
fn weights(edges: &Value, count: usize) -> Weights {
    let mut weights: Weights = vec![Default::default(); count];
    for edge in rows(edges) {
        let (row, column) = (edge[0] as usize, edge[1] as usize);
        weights[row].insert(column, edge[2]);
        weights[column].insert(row, edge[2]);
    }
    weights
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn number(value: &Value) -> f32 {
    value.as_f64().unwrap() as f32
}

fn rows(value: &Value) -> Rows {
    serde_json::from_value(value.clone()).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::graphs::compare;
    use crate::reference::{graphs, tsne};

    #[test]
    fn the_reference_affinities_match_open_tsne() {
        let (lists, spec, expected) = affinities();
        compare("affinities", &graphs::affinities(&lists, spec), &expected, 0.5 / lists.rows() as f64);
    }

    #[test]
    fn the_reference_fuzzy_graphs_match_umap_learn() {
        let cases = fuzzy_graphs();
        assert!(!cases.is_empty());
        for (lists, spec, expected) in cases {
            compare(&format!("{spec:?}"), &graphs::fuzzy(&lists, spec), &expected, 1.0);
        }
    }

    #[test]
    fn the_reference_steps_match_open_tsne() {
        let (affinities, runs) = (affinities().2, tsne_runs());
        assert!(!runs.is_empty());
        for run in runs {
            let (mut layout, mut motion) = (widen(&run.start), tsne::Motion::new(run.start.rows()));
            for _ in 0..run.steps {
                let gradient = tsne::gradient(&affinities, &layout, &run.step).total;
                layout = motion.advance(&layout, &gradient, &run.step);
            }
            // The fixture has seven digits, and the steps are a tenth of the coordinates.
            run.check(&layout, tsne::divergence(&affinities, &layout, &Repulsion::Exact), 1e-5);
        }
    }
}
