//! The kernels of the spectral initialisation, and core's solver on top of them.

use nearfold_core::backend::{Recurrence, Spectral, Tables};
use nearfold_core::init::spectral;
use nearfold_core::random::Key;
use nearfold_core::{Context, Graph, Matrix, Measure};

use super::graphs::USUAL_FUZZY;
use super::{fetch, fetch_rows, prepare, upload};
use crate::check::{self, Fingerprint, assert_close, correlation, rounding};
use crate::data;
use crate::reference::search::distance;
use crate::reference::spectral::Walk;
use crate::reference::{Rows, from_fn, graphs, narrow, product, sizes, tables, transpose, widen};

/// Tests a back end's `Spectral`. The solver's cases need its `Tables` too.
#[macro_export]
macro_rules! spectral {
    ($open:ident) => {
        $crate::stage! { spectral, $open:
            components_are_numbered_by_their_lowest_rows,
            a_block_keeps_the_order_of_rows,
            a_refilled_block_keeps_its_earlier_columns,
            each_component_follows_its_own_recurrence,
            moments_match_the_reference,
            each_component_has_its_own_rotation,
            the_layout_is_the_slowest_modes,
            many_components_are_solved_and_placed_by_their_data,
            graphs_without_structure_get_finite_layouts,
        }
    };
}

pub fn components_are_numbered_by_their_lowest_rows<B: Spectral>(backend: &B) {
    // A path in scrambled order takes label propagation the most rounds.
    let along = |row: usize| row * 1237 % 3001;
    let next =
        |row| (0..3001).filter(|&other| along(other) == along(row) + 1 && along(other) != 700).collect();
    let path =
        data::lists(3001, 1, |row| Vec::into_iter(next(row)).map(|other| (1.0, other as u32)).collect());
    for graph in scenes().map(|(graph, _)| graph).chain([fuzzy(&path)]) {
        let walk = backend.walk(&backend.upload_graph(&graph).unwrap()).unwrap();
        let expected: Vec<usize> = Walk::new(&graph).components.iter().map(Vec::len).collect();
        assert_eq!(backend.component_sizes(&walk), expected, "{} rows", graph.rows());
    }
}

pub fn a_block_keeps_the_order_of_rows<B: Spectral>(backend: &B) {
    for scene in Scene::all(backend) {
        for columns in [1, 3, scene.width] {
            let found = fetch_rows(backend, backend.unpack_block(&scene.walk, &scene.block, columns));
            let expected = scene.values.iter().map(|row| row[..columns].to_vec()).collect();
            check::entries(&scene.what, &found, &expected, |_, _| 0.0);
        }
    }
}

pub fn a_refilled_block_keeps_its_earlier_columns<B: Spectral>(backend: &B) {
    for mut scene in Scene::all(backend) {
        let (matrix, first) = (data::normal(scene.values.len(), scene.width - 1, 3), scene.width / 2 - 1);
        backend.refill_block(&scene.walk, &mut scene.block, first, &upload(backend, &matrix)).unwrap();
        for (row, new) in scene.values.iter_mut().zip(widen(&matrix)) {
            row[first..].copy_from_slice(&new[..scene.width - first]);
        }
        check::entries(&scene.what, &scene.leave(backend), &scene.values, |_, _| 0.0);
    }
}

pub fn each_component_follows_its_own_recurrence<B: Spectral>(backend: &B) {
    for mut scene in Scene::all(backend) {
        // One call after another, since each must start from `previous = 0`, wherever the last one ended.
        for count in [1, 2, 3, 4] {
            let steps = recurrences(count * scene.reference.components.len());
            backend.filter(&scene.walk, &mut scene.block, &steps, Context::default()).unwrap();
            let positive = |step: &Recurrence| Recurrence {
                walk: step.walk.abs(),
                current: step.current.abs(),
                previous: step.previous.abs(),
            };
            let positive: Vec<_> = steps.iter().map(positive).collect();
            let magnitude = scene.reference.filter(&sizes(&scene.values), &positive);
            let allowed = |row: usize, column: usize| count as f64 * scene.rounding * magnitude[row][column];
            let found = scene.leave(backend);
            let what = format!("{}, {count} steps", scene.what);
            check::entries(&what, &found, &scene.reference.filter(&scene.values, &steps), allowed);
            scene.values = found;
        }
    }
}

pub fn moments_match_the_reference<B: Spectral>(backend: &B) {
    for Scene { what, walk, block, reference, values, width, rounding } in Scene::all(backend) {
        let (gram, walked) = backend.moments(&walk, &block).unwrap();
        let forms = [
            ("XᵀDX", gram, values.clone(), sizes(&values)),
            ("XᵀDPX", walked, reference.step(&values), reference.step(&sizes(&values))),
        ];
        for (name, found, right, right_sizes) in forms {
            assert_eq!(found.len(), reference.components.len() * width * width, "{what}");
            let left_sizes = sizes(&values);
            for (component, found) in found.chunks(width * width).enumerate() {
                let magnitude = reference.moment(component, &left_sizes, &right_sizes);
                check::entries(
                    &format!("{what}: {name} of component {component}"),
                    &found.chunks(width).map(Vec::from).collect(),
                    &reference.moment(component, &values, &right),
                    |a, b| rounding * magnitude[a][b],
                );
            }
        }
    }
}

pub fn each_component_has_its_own_rotation<B: Spectral>(backend: &B) {
    for mut scene in Scene::all(backend) {
        let rotations = data::normal(scene.reference.components.len() * scene.width, scene.width, 3);
        backend.rotate(&scene.walk, &mut scene.block, rotations.values()).unwrap();
        let found = scene.leave(backend);
        for (members, rotation) in
            scene.reference.components.iter().zip(widen(&rotations).chunks(scene.width))
        {
            let (before, rotation) = (pick(&scene.values, members), rotation.to_vec());
            let magnitude = product(&sizes(&before), &sizes(&rotation));
            let allowed = |row: usize, column: usize| rounding(scene.width) * magnitude[row][column];
            check::entries(&scene.what, &pick(&found, members), &product(&before, &rotation), allowed);
        }
    }
}

pub fn the_layout_is_the_slowest_modes<B: Spectral + Tables>(backend: &B) {
    for (rows, dims) in [(50, 1), (101, 2), (301, 5)] {
        // A bent strip, whose modes are well apart and are not its principal components.
        let strip = Matrix::from_fn(rows, 3, |row, column| {
            let along = 5.0 * row as f32 / rows as f32;
            [along.cos(), along.sin(), 0.2 * Key(4).signed_unit(row as u64)][column]
        });
        let graph = fuzzy(&data::neighbors(&strip, 13));
        let modes = Walk::new(&graph).modes(0).1;
        for table in [Some(&strip), None] {
            let (layout, components, settled) = solve(backend, &graph, table, dims);
            assert!(components == 1 && settled, "{rows} rows: {components} components, settled: {settled}");
            for (axis, values) in transpose(&layout).iter().enumerate() {
                let agreement = correlation(values, &modes[axis + 1]).abs();
                assert!(agreement >= 0.99, "{rows} rows, axis {axis}: correlation {agreement}");
            }
        }
    }
}

pub fn many_components_are_solved_and_placed_by_their_data<B: Spectral + Tables>(backend: &B) {
    const COUNT: usize = 50;
    // Clusters on a 10 x 5 mesh in a tilted plane, and an isolated last row.
    let site = |row: usize| vec![(row % 10) as f64 * 100.0, (row % COUNT / 10) as f64 * 100.0];
    let table = data::changed(&data::normal(1001, 17, 5), |row, column, noise| {
        noise + (site(row)[column % 2] * (column as f64 / 2.0).floor().sin()) as f32
    });
    let lists = data::edited(&data::neighbors(&table, 7), |row, entries| {
        entries.retain(|entry| row != 1000 && entry.1 != 1000);
    });
    let graph = fuzzy(&lists);
    let reference = Walk::new(&graph);
    let (layout, components, settled) = solve(backend, &graph, Some(&table), 2);
    assert!(components == COUNT + 1 && settled, "{components} components, settled: {settled}");

    let centre =
        |members: &Vec<usize>| transpose(&pick(&layout, members)).iter().map(|x| tables::mean(x)).collect();
    let centres: Rows = reference.components.iter().map(centre).collect();
    let sites: Rows = reference.components.iter().map(|members| site(members[0])).collect();
    let gaps =
        |of: &Rows| from_fn(of.len(), of.len(), |a, b| distance(&of[a], &of[b], Measure::Euclidean)).concat();
    let agreement = correlation(&gaps(&centres), &gaps(&sites));
    assert!(agreement >= 0.99, "the gaps between components correlate {agreement} with those in the data");

    // Close eigenvalues may mix their modes, so compare how smooth each axis is, not the axis itself.
    let with_ones: Rows = layout.iter().map(|row| [&[1.0], &row[..]].concat()).collect();
    let stepped = reference.step(&with_ones);
    for component in 0..COUNT {
        let gram = reference.moment(component, &with_ones, &with_ones);
        let walked = reference.moment(component, &with_ones, &stepped);
        for (axis, value) in reference.modes(component).0.iter().enumerate().skip(1).take(2) {
            let constant = gram[0][axis].powi(2) / gram[0][0];
            let found = (walked[axis][axis] - constant) / (gram[axis][axis] - constant);
            // The solver stops once a round changes `1 − value` by under 2%.
            assert_close!(found, *value, 0.02 * (1.0 - value), "component {component}, eigenvalue {axis}");
        }
    }
}

pub fn graphs_without_structure_get_finite_layouts<B: Spectral + Tables>(backend: &B) {
    for (rows, k, distinct) in [(1, 0, 1), (2, 1, 2), (3, 2, 3), (50, 0, 50), (50, 49, 1), (101, 7, 3)] {
        let table = data::duplicates(rows, 3, distinct);
        let graph = fuzzy(&data::neighbors(&table, k));
        for table in [Some(&table), None] {
            let (layout, components, _) = solve(backend, &graph, table, 2);
            assert_eq!((layout.len(), components), (rows, Walk::new(&graph).components.len()));
            assert!(layout.concat().iter().all(|value| value.is_finite()), "{rows} rows, k {k}");
        }
    }
}

pub fn fingerprint<B: Spectral>(backend: &B) -> Fingerprint {
    let mut bits = Fingerprint::default();
    for Scene { walk, mut block, reference, width, .. } in
        Scene::all(backend).filter(|scene| scene.width == 8)
    {
        let components = reference.components.len();
        backend.filter(&walk, &mut block, &recurrences(3 * components), Context::default()).unwrap();
        backend.rotate(&walk, &mut block, data::normal(components * width, width, 6).values()).unwrap();
        let (gram, walked) = backend.moments(&walk, &block).unwrap();
        bits.matrix("filter and rotate", &fetch(backend, backend.unpack_block(&walk, &block, width)));
        bits.numbers("moments", &[gram, walked].concat());
    }
    bits
}

/// The layout, the number of components, and whether the solver converged.
fn solve<B: Spectral + Tables>(
    backend: &B,
    graph: &Graph,
    table: Option<&Matrix>,
    dims: usize,
) -> (Rows, usize, bool) {
    let (graph, prepared) =
        (backend.upload_graph(graph).unwrap(), table.map(|table| prepare(backend, table)));
    let solved = spectral::layout(backend, &graph, prepared.as_ref(), dims, 7, Context::default()).unwrap();
    (fetch_rows(backend, Ok(solved.layout)), solved.components, solved.converged)
}

fn fuzzy(lists: &nearfold_core::Neighbors) -> Graph {
    data::graph(&graphs::fuzzy(lists, USUAL_FUZZY))
}

fn pick(matrix: &Rows, rows: &[usize]) -> Rows {
    rows.iter().map(|&row| matrix[row].clone()).collect()
}

fn recurrences(count: usize) -> Vec<Recurrence> {
    let factors = data::normal(count, 3, count as u64);
    factors
        .values()
        .chunks(3)
        .map(|row| Recurrence { walk: row[0], current: row[1], previous: row[2] })
        .collect()
}

/// Graphs, from no edges to a hub and to many interleaved components, each with a block's width.
fn scenes() -> impl Iterator<Item = (Graph, usize)> {
    let apart = |rows, count, k| data::neighbors(&data::clusters(rows, 17, count, 100.0), k);
    let scenes = [
        (apart(1, 1, 0), 8),
        (apart(2, 1, 1), 8),
        (apart(3, 1, 0), 16),
        (apart(50, 3, 7), 112),
        (data::hub_lists(101, 7), 40),
        (apart(1000, 67, 3), 16),
        (apart(1000, 3, 7), 8),
        (data::hub_lists(3001, 5), 8),
    ];
    scenes.into_iter().map(|(lists, width)| (fuzzy(&lists), width))
}

/// A walk and a block on the back end, beside their references.
struct Scene<B: Spectral> {
    what: String,
    walk: B::Walk,
    block: B::Block,
    reference: Walk,
    values: Rows,
    width: usize,
    /// The rounding of a sum over the edges of the graph's longest row, and of that row's degree.
    rounding: f64,
}

impl<B: Spectral> Scene<B> {
    fn all(backend: &B) -> impl Iterator<Item = Self> {
        scenes().map(move |(graph, width)| {
            let rows = graph.rows();
            let given = widen(&data::normal(rows, width - 1, 2));
            let walk = backend.walk(&backend.upload_graph(&graph).unwrap()).unwrap();
            let longest = (0..rows).map(|row| graph.row(row).0.len()).max().unwrap();
            Self {
                what: format!("{rows} rows of width {width}"),
                block: backend.pack_block(&walk, &upload(backend, &narrow(&given))).unwrap(),
                walk,
                reference: Walk::new(&graph),
                values: given.iter().map(|row| [&[1.0], &row[..]].concat()).collect(),
                width,
                rounding: 2.0 * rounding(longest),
            }
        })
    }

    fn leave(&self, backend: &B) -> Rows {
        fetch_rows(backend, backend.unpack_block(&self.walk, &self.block, self.width))
    }
}
