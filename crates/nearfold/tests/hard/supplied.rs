//! Neighbours and distances as other tools write them.

use nearfold::{Error, Graph, Inputs, KnnOptions, Matrix, Neighbors, SparseMatrix};

use crate::common::{bits, cloud, distance};
use crate::harness::{Both, On};
use crate::scores::nearest;

type List = Vec<(i64, f32)>;
/// Rewrites a row's list.
type Convention = fn(i64, List) -> List;

fn written(lists: &Neighbors, convention: impl Fn(i64, List) -> List) -> nearfold::Result<Neighbors> {
    let list = |row: usize| {
        let indices = lists.indices(row).iter().map(|&index| i64::from(index));
        convention(row as i64, indices.zip(lists.distances(row).iter().copied()).collect())
    };
    let (indices, distances): (Vec<_>, Vec<_>) = (0..lists.rows()).flat_map(list).unzip();
    Neighbors::from_lists(&indices, &distances, lists.rows())
}

fn with_self(row: i64, list: List) -> List {
    [vec![(row, 0.0)], list].concat()
}

fn from_one(_: i64, list: List) -> List {
    list.into_iter().map(|(index, distance)| (index + 1, distance)).collect()
}

pub fn lists_in_any_convention_give_one_graph(on: &On) {
    let data = cloud(on.size(120, 400, 4000), 5);
    let lists = on.engine().knn(&data, &KnnOptions::new().k(90)).unwrap().into_neighbors();
    let expected = on.graphs(Inputs::new(&data), &Both::default());
    let conventions: [(&str, Convention); 7] = [
        ("as they are", |_, list| list),
        ("with self", with_self),
        ("from 1", from_one),
        ("from 1 with self", |row, list| from_one(row, with_self(row, list))),
        ("unsorted", |row, list| with_self(row, list).into_iter().rev().collect()),
        ("with -1", |_, list| [vec![(-1, 0.0)], list, vec![(-1, f32::INFINITY)]].concat()),
        ("with infinity", |_, list| [list, vec![(0, f32::INFINITY), (1 << 40, f32::INFINITY)]].concat()),
    ];
    for (name, convention) in conventions {
        let lists = written(&lists, convention).unwrap();
        assert!(on.graphs(Inputs::from_neighbors(&lists), &Both::default()) == expected, "{name}");
    }

    // Rows of unequal length, marked in either way.
    let [negative, infinite] = [(-1, 1.0), (0, f32::INFINITY)].map(|missing| {
        let cut = |row: i64, mut list: List| {
            list[90 - row as usize % 88..].fill(missing);
            list
        };
        on.maps(Inputs::from_neighbors(&written(&lists, cut).unwrap()), &on.brief())
    });
    for (negative, infinite) in negative.iter().zip(&infinite) {
        assert!(bits(negative.layout().values()) == bits(infinite.layout().values()));
    }
}

pub fn an_index_out_of_range_is_named(on: &On) {
    let lists = on.engine().knn(&cloud(50, 3), &KnnOptions::new()).unwrap().into_neighbors();
    for wrong in [50, 51, 1 << 32] {
        let spoilt = written(&lists, |row, mut list| {
            list[2].0 = if row == 7 { wrong } else { list[2].0 };
            list
        });
        assert_eq!(
            spoilt,
            Err(Error::Data(format!("row 7 lists neighbour {wrong}, but there are only 50 rows")))
        );
    }
}

/// The summed differences of the weights, as a share of all weight.
fn difference(a: &Graph, b: &Graph) -> f32 {
    let (mut apart, mut sums) = (0.0, vec![0.0f32; a.rows()]);
    for row in 0..a.rows() {
        for ((columns, weights), sign) in [(a.row(row), 1.0), (b.row(row), -1.0)] {
            columns.iter().zip(weights).for_each(|(&column, weight)| sums[column as usize] += sign * weight);
        }
        apart += sums.iter_mut().map(|sum| std::mem::take(sum).abs()).sum::<f32>();
    }
    apart / a.weights().iter().sum::<f32>()
}

pub fn distances_give_the_graph_of_their_data(on: &On) {
    let rows = on.size(120, 400, 4000);
    let data = cloud(rows, 5);
    let dense = Matrix::from_fn(rows, rows, |a, b| distance(data.row(a), data.row(b)) as f32);
    let listed = (0..rows).flat_map(|row| nearest(&data, row, 100));
    let (values, columns) = listed.map(|(distance, other)| (distance as f32, other as u32)).unzip();
    let offsets = (0..=rows as u64).map(|row| 100 * row).collect();
    let sparse = SparseMatrix::new(offsets, columns, values, rows).unwrap();

    let expected = on.graphs(Inputs::new(&data), &Both::default());
    for inputs in [Inputs::from_distances(&dense), Inputs::from_distances(&sparse)] {
        for (graph, expected) in on.graphs(inputs, &Both::default()).iter().zip(&expected) {
            let difference = difference(graph, expected);
            assert!(difference < 1e-4, "{difference}");
        }
        on.maps(inputs, &on.brief());
    }
}

pub fn one_triangle_of_distances_stands_for_both(on: &On) {
    let rows = on.size(60, 200, 2000);
    let data = cloud(rows, 5);
    let whole = Matrix::from_fn(rows, rows, |a, b| distance(data.row(a), data.row(b)) as f32);
    let expected = on.graphs(Inputs::from_distances(&whole), &Both::default());
    for lower in [true, false] {
        let dense =
            crate::changed(&whole, |row, column, value| if (column < row) == lower { value } else { 0.0 });
        let sparse = SparseMatrix::from_dense(dense.view());
        for inputs in [Inputs::from_distances(&dense), Inputs::from_distances(&sparse)] {
            assert!(on.graphs(inputs, &Both::default()) == expected, "lower: {lower}");
        }
    }
}
