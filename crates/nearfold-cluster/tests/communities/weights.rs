use std::collections::BTreeSet;

use nearfold_cluster::weights::{by_distance, jaccard, mutual, pruned};
use nearfold_core::random::Key;
use nearfold_core::{Context, Graph, Neighbors};

use crate::{edges_of, graph_of};

fn union_of(lists: &Neighbors) -> Graph {
    let row = |from| lists.indices(from).iter().map(move |&to| (from, to as usize, 1.0));
    graph_of(lists.rows(), (0..lists.rows()).flat_map(row).filter(|edge| edge.1 < lists.rows()))
}

/// Points at 0, 1 and 4, each with its nearest.
fn line(distances: [f32; 3]) -> Neighbors {
    Neighbors::from_sorted(vec![1, 0, 1], distances.to_vec(), 3, 1)
}

#[test]
fn jaccard_weights_match_sets_even_in_short_rows() {
    let (rows, k) = (1100, 40);
    let indices: Vec<i64> = (0..rows * k).map(|at| Key(1).below(at as u64, rows + 30) as i64 - 30).collect();
    let lists = Neighbors::from_lists(&indices, &vec![1.0; rows * k], rows).unwrap();
    assert!(lists.all_indices().contains(&Neighbors::MISSING));
    let set = |row: usize| -> BTreeSet<usize> {
        lists
            .indices(row)
            .iter()
            .map(|&other| other as usize)
            .filter(|&other| other < rows)
            .chain([row])
            .collect()
    };
    let expected = edges_of(&union_of(&lists)).into_iter().map(|(from, to, _)| {
        (from, to, (&set(from) & &set(to)).len() as f32 / (&set(from) | &set(to)).len() as f32)
    });
    assert_eq!(jaccard(&union_of(&lists), &lists, Context::default()).unwrap(), graph_of(rows, expected));
}

#[test]
fn distance_weights_ignore_units_and_allow_zero_or_negative_distances() {
    let weigh =
        |distances| by_distance(&union_of(&line(distances)), &line(distances), Context::default()).unwrap();
    let weights = |near, far| graph_of(3, [(0, 1, near), (1, 2, far)]);
    assert_eq!(weigh([1.0, 1.0, 4.0]), weights(2.0 / 3.0, 1.0 / 3.0));
    assert_eq!(weigh([1024.0, 1024.0, 4096.0]), weigh([1.0, 1.0, 4.0]));
    assert_eq!(weigh([0.0; 3]), weights(1.0, 1.0));
    assert_eq!(weigh([-5.0, -5.0, -2.0]), weights(1.0, 0.25));
}

#[test]
fn one_sided_and_light_edges_can_be_dropped() {
    let graph = graph_of(3, [(0, 1, 0.25), (1, 2, 0.5)]);
    assert_eq!(
        mutual(&graph, &line([1.0, 1.0, 4.0]), Context::default()).unwrap(),
        graph_of(3, [(0, 1, 0.25)])
    );
    assert_eq!(pruned(&graph, 0.5, Context::default()).unwrap(), graph_of(3, [(1, 2, 0.5)]));
}
