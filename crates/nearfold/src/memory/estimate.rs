//! Goes through a call's stages as the pipeline will, adding up what each holds instead of running it.

use nearfold_core::backend::{Backend, SearchShape};
use nearfold_core::options::{InputShape, KnnPlan, PcaPlan, SearchPlan, TsnePlan, UmapPlan};
use nearfold_core::{Measure, pca, search, spectral};

use super::ledger::{Ledger, Load};
use crate::{Init, Input, PcaSolver, RepulsionMethod, Result, Stage};

/// For whatever does not grow with the input.
const SUNDRY_BYTES: f64 = 1.5e6;
/// Statistics, maps and their partial sums.
const BYTES_PER_COLUMN: f64 = 256.0;
/// A new row's number, its cell and its place in the search's order.
const BYTES_PER_QUERY: f64 = 24.0;
/// A symmetric eigenproblem holds about this many `f64` copies of its matrix.
const EIGEN_COPIES: f64 = 7.0;
/// Only the graph shows how many components it has. Most have a few.
const COMPONENTS: usize = 32;

pub(crate) struct Estimate<'a, B> {
    backend: &'a B,
    pub(super) given: InputShape,
    /// Of the table as it stands; 0 without data.
    columns: usize,
    /// The stored entries, while the table is sparse.
    entries: Option<usize>,
    /// The longest neighbour lists that the call holds.
    pub(super) k: usize,
    pub(super) free_device_bytes: Option<u64>,
    pub(super) ledger: Ledger,
}

impl<'a, B: Backend> Estimate<'a, B> {
    pub fn new(backend: &'a B, given: InputShape) -> Result<Self> {
        let columns = given.used_columns.map(|used| used + 1).or(given.columns).unwrap_or(0);
        let free_device_bytes = backend.free_device_bytes()?;
        let mut estimate = Self {
            backend,
            given,
            columns,
            entries: given.entries,
            k: 0,
            free_device_bytes,
            ledger: Ledger::default(),
        };
        estimate.ledger.held.host = SUNDRY_BYTES + BYTES_PER_COLUMN * columns as f64;
        if given.used_columns.is_some() || (free_device_bytes.is_some() && given.entries.is_none()) {
            estimate.replace_table(Stage::Prepare, columns);
        }
        Ok(estimate)
    }

    pub fn tsne(mut self, plan: &TsnePlan) -> Self {
        self.graph(&plan.search, plan.neighbors);
        self.start(plan.init, plan.neighbors, plan.dims);
        let state =
            self.backend.tsne_bytes(self.given.rows, plan.neighbors, plan.dims, self.mesh_nodes(plan));
        self.lay_out(state, plan.dims)
    }

    pub fn umap(mut self, plan: &UmapPlan) -> Self {
        self.graph(&plan.search, plan.neighbors - 1);
        self.start(plan.init, plan.neighbors - 1, plan.dims);
        let state = self.backend.umap_bytes(self.given.rows, plan.neighbors - 1, plan.dims);
        self.lay_out(state, plan.dims)
    }

    pub fn affinities(self, plan: &TsnePlan) -> Self {
        self.graph_alone(&plan.search, plan.neighbors)
    }

    pub fn fuzzy_graph(self, plan: &UmapPlan) -> Self {
        self.graph_alone(&plan.search, plan.neighbors - 1)
    }

    pub fn knn(mut self, plan: &KnnPlan) -> Self {
        self.prepare(&plan.search);
        self.search(&plan.search, plan.k, None);
        self.ledger
            .touch(Stage::Neighbors, Load::layout(self.lists(plan.k)) + self.moved(self.lists(plan.k)));
        self
    }

    pub fn graph_lists(self, plan: &KnnPlan) -> Self {
        self.knn(plan)
    }

    /// The table is prepared as for a search of its own rows, and then again in the way that the queries are.
    pub fn knn_query(mut self, plan: &KnnPlan, queries: Input<'_>) -> Self {
        self.prepare(&plan.search);
        let (count, width) = (queries.rows() as f64, 4.0 * self.given.columns.unwrap_or(0) as f64);
        let (stored, converted) = match (queries, self.given.entries) {
            (Input::Sparse(rows), Some(_)) => (16.0 * (rows.entries() as f64 + count), false),
            (_, Some(_)) => (4.0 * width * count, true),
            _ => (width * count, matches!(queries, Input::Sparse(_))),
        };
        let steps = [
            plan.search.standardize && plan.search.pca.is_none(),
            Measure::of(plan.search.metric) == Measure::HalfSquared,
        ];
        let reduced = plan.search.pca.map(|_| 4.0 * (self.columns + 1) as f64 * count);
        // A step's input is dropped once its output is whole.
        let copies = |steps: usize| steps.min(2) as f64;
        let entered = match (reduced, steps.into_iter().filter(|&taken| taken).count()) {
            (Some(reduced), steps) => stored * copies(converted.into()) + reduced * copies(1 + steps),
            (None, steps) => (stored + 4.0 * count) * copies(steps + usize::from(converted)),
        };
        // Only the data shows whether far rows make a reduction standardise first.
        let copy = if plan.search.standardize && reduced.is_some() { stored } else { 0.0 };
        self.ledger.touch(Stage::Neighbors, Load::host(entered + copy));
        let lists = 8.0 * plan.k as f64 * count;
        self.ledger.held.host += entered + lists + BYTES_PER_QUERY * count;
        if self.free_device_bytes.is_some() {
            self.ledger.held.layout +=
                lists + self.entries.map_or(4.0 * self.columns as f64 * count, |_| stored);
        }
        self.search(&plan.search, plan.k, Some(queries.rows()));
        self
    }

    /// After the search: two copies of the lists and of the graph, and the coarser levels.
    pub fn cluster(mut self, k: usize) -> Self {
        let rows = self.given.rows;
        let edges = self.given.edges.unwrap_or(2 * rows * k) as f64;
        self.ledger
            .touch(Stage::Cluster, Load::host(2.0 * self.lists(k) + 28.0 * edges + 120.0 * rows as f64));
        self
    }

    pub fn pca(mut self, plan: &PcaPlan) -> Self {
        self.components(Stage::Pca, plan.dims, plan.solver);
        let scores = self.dense(plan.dims);
        self.ledger.touch(Stage::Pca, self.projection(plan.dims) + Load::layout(scores));
        // The loadings, means and scales have a row for each column, used or not.
        let columns = self.given.columns.unwrap_or(0) as f64 * (16.0 + 4.0 * plan.dims as f64);
        self.ledger.touch(Stage::Pca, Load::layout(scores) + Load::host(scores + columns));
        self
    }

    fn prepare(&mut self, plan: &SearchPlan) {
        if self.given.columns.is_none() {
            return;
        }
        if let Some(dims) = plan.pca {
            self.components(Stage::Pca, dims, PcaSolver::Auto);
            self.ledger.touch(Stage::Pca, self.projection(dims) + Load::input(self.dense(dims)));
            self.entries = None;
            self.replace_table(Stage::Pca, dims);
        } else if plan.standardize {
            self.replace_table(Stage::Prepare, self.columns);
        }
        if Measure::of(plan.metric) == Measure::HalfSquared {
            // Rows without a direction get a column of their own.
            self.replace_table(Stage::Prepare, self.columns + 1);
        }
    }

    fn replace_table(&mut self, stage: Stage, columns: usize) {
        if self.entries.is_some() {
            self.ledger.held.host += self.sparse();
            return self.ledger.touch(stage, Load::default());
        }
        self.ledger.touch(stage, Load::input(self.dense(columns)));
        (self.ledger.held.input, self.columns) = (self.dense(columns), columns);
    }

    /// One copy of the sparse table, or of its transpose.
    fn sparse(&self) -> f64 {
        self.entries.map_or(0.0, |entries| {
            8.0 * (entries as f64 + 2.0 * self.given.rows as f64 + self.columns as f64)
        })
    }

    /// The transpose on the host, and on a GPU both forms.
    pub(super) fn sparse_copies(&self) -> Load {
        Load::host(self.sparse())
            + Load::input(if self.free_device_bytes.is_some() { 2.0 * self.sparse() } else { 0.0 })
    }

    fn product(&self, width: usize) -> Load {
        match self.entries {
            Some(_) => {
                self.sparse_copies()
                    + Load::host(8.0 * (self.given.rows + self.columns) as f64 * width.min(128) as f64)
            }
            None => Load::input(self.backend.product_bytes(self.given.rows, self.columns, width)),
        }
    }

    fn components(&mut self, stage: Stage, dims: usize, solver: PcaSolver) {
        let (rows, columns) = (self.given.rows, self.columns.max(dims));
        let (solver, block) = pca::solver_and_block(solver, dims, rows, columns);
        let (width, span) = match solver {
            PcaSolver::Covariance => (columns, 0.0),
            _ => (block, columns.min(block * pca::MAX_PASSES) as f64),
        };
        // The Krylov basis, and a few blocks on their way there.
        let basis = (8.0 * span + 48.0 * span.min(block as f64)) * columns as f64;
        let eigen = 8.0 * EIGEN_COPIES * span.max(width as f64).powi(2);
        self.ledger.touch(stage, self.product(width) + Load::host(basis + eigen));
    }

    fn projection(&self, width: usize) -> Load {
        self.product(width) + Load::host(8.0 * self.columns as f64 * width as f64)
    }

    /// Rough components from a copy of some rows.
    pub(super) fn sketch(&self, width: usize) -> Load {
        let (rows, columns) = (self.given.rows.min(pca::SKETCH_ROWS), self.columns as f64);
        let product = self.backend.product_bytes(rows, self.columns, width);
        Load::input(4.0 * rows as f64 * columns + product) + Load::host(40.0 * columns * width as f64)
    }

    /// For so many `others`, or for the table's own rows.
    fn search(&mut self, plan: &SearchPlan, k: usize, others: Option<usize>) {
        let (rows, columns) = (self.given.rows, self.columns);
        self.k = k;
        if self.entries.is_some() {
            let working = self.sparse_copies() + Load::input(self.backend.sparse_search_bytes(rows));
            return self.ledger.touch(Stage::Neighbors, working + Load::layout(self.lists(k)));
        }
        let profile = self.backend.search_profile(rows, columns, k, Measure::of(plan.metric));
        let indexed = !search::is_exact(plan, profile) && (others.is_none() || profile.indexes_others);
        let queries = rows.max(others.unwrap_or(0));
        let shape = SearchShape { rows, columns, queries, k, index: indexed.then_some(profile) };
        let (mut working, lists) =
            (Load::input(self.backend.search_bytes(shape)), Load::layout(self.lists(k)));
        if indexed && profile.widest_projection > 0 {
            self.ledger.touch(Stage::Neighbors, self.sketch(profile.widest_projection));
            if let Some(count) = others {
                working = working
                    + Load::input(4.0 * count as f64 * profile.widest_projection as f64)
                    + self.second_search(k, true);
            }
        }
        self.ledger.touch(Stage::Neighbors, working + lists);
        if indexed && others.is_none() {
            self.ledger.touch(Stage::Neighbors, self.second_search(k, false) + lists);
        }
    }

    /// Picks the rows that an index may have failed, and searches among them.
    pub(super) fn second_search(&self, k: usize, for_others: bool) -> Load {
        let (rows, columns) = (search::suspect_count(self.given.rows).max(1), self.columns);
        let picking = self.dense(if for_others { search::RANDOM_DIRECTIONS + 2 } else { 4 });
        let working = self.backend.search_bytes(SearchShape { rows, columns, queries: rows, k, index: None });
        let copies = rows as f64 * (4.0 * columns as f64 + 12.0 * k as f64);
        Load::input(picking + working + copies) + Load::host(picking + copies)
    }

    fn graph(&mut self, plan: &SearchPlan, k: usize) {
        self.prepare(plan);
        if self.given.neighbors.is_some() || self.given.edges.is_some() || self.given.columns.is_none() {
            self.ledger.touch(Stage::Neighbors, self.moved(self.lists(k)));
        } else {
            self.search(plan, k, None);
        }
        self.k = k;
        let graph = self.backend.graph_bytes(self.given.rows, k);
        self.ledger.touch(Stage::Graph, Load::layout(graph.peak));
        self.ledger.held.layout = graph.kept;
        if self.given.labels {
            self.ledger.touch(Stage::Graph, Load::host(2.0 * graph.kept) + self.moved(graph.kept));
        }
    }

    fn graph_alone(mut self, plan: &SearchPlan, k: usize) -> Self {
        self.graph(plan, k);
        // It is split into columns and weights on the host.
        self.ledger.touch(Stage::Graph, self.moved(2.0 * self.ledger.held.layout));
        self
    }

    fn start(&mut self, init: Option<Init>, k: usize, dims: usize) {
        let (rows, start) = (self.given.rows, self.dense(dims));
        if init == Some(Init::Pca) {
            self.components(Stage::Start, dims, PcaSolver::Auto);
            self.ledger.touch(Stage::Start, self.projection(dims) + Load::layout(start));
        } else if init == Some(Init::Spectral) {
            let width = spectral::block_width(dims);
            // Each component has several small square matrices.
            let modes = 64.0 * (COMPONENTS.min(rows / (k + 1)) * width * width) as f64;
            let guide =
                if self.columns > 0 && self.entries.is_none() { self.sketch(width) } else { Load::default() };
            let walk = Load::layout(self.backend.spectral_bytes(rows, k, width));
            self.ledger.touch(Stage::Start, walk + guide + Load::host(modes));
        }
        self.ledger.touch(Stage::Start, Load::layout(2.0 * start));
        // The table is dropped here.
        self.ledger.held.input = 0.0;
    }

    fn lay_out(mut self, state: f64, dims: usize) -> Self {
        let layout = self.dense(dims);
        self.ledger.touch(Stage::Layout, Load::layout(state + layout) + Load::host(layout));
        self
    }

    /// The largest mesh that t-SNE is likely to reach, or 0 if it uses none.
    fn mesh_nodes(&self, plan: &TsnePlan) -> usize {
        let profile = self.backend.tsne_profile();
        if plan.repulsion_for(self.given.rows, profile) != RepulsionMethod::Fft {
            return 0;
        }
        let wanted = if plan.init.is_some() { likely_width(plan, self.given.rows) } else { f64::INFINITY };
        let covers = |&nodes: &usize| nodes as f64 * f64::from(plan.grid_spacing) >= wanted;
        profile.grid_nodes.iter().copied().find(covers).or(profile.grid_nodes.last().copied()).unwrap_or(0)
    }

    fn dense(&self, columns: usize) -> f64 {
        4.0 * self.given.rows as f64 * columns as f64
    }

    fn lists(&self, k: usize) -> f64 {
        2.0 * self.dense(k)
    }

    /// The host's copy of what the CPU back end simply hands over.
    fn moved(&self, bytes: f64) -> Load {
        Load::host(if self.free_device_bytes.is_some() { bytes } else { 0.0 })
    }
}

/// A generous forecast of a t-SNE map's width, which grows with rows and iterations and falls with perplexity.
/// With the defaults it is 257 for MNIST, whose map is about 206 wide.
fn likely_width(plan: &TsnePlan, rows: usize) -> f64 {
    let iterations = plan.iterations() as f64 / 750.0;
    40.0 * (rows as f64).powf(1.0 / 6.0)
        * iterations.sqrt()
        * (30.0 / f64::from(plan.perplexity.max(1.0))).cbrt().max(1.0)
}
