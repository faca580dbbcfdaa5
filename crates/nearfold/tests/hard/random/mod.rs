//! Random shapes, scales, copies and options. A case follows from its number, which a failure gives.

mod data;
mod options;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nearfold::{Error, Graph, Input, Inputs, KnnOptions, Matrix, Result, SparseMatrix};
use nearfold_core::random::Key;

use crate::changed;
use crate::common::{cloud, distance, is_finite};
use crate::harness::{On, is_sound};

struct Dice {
    key: Key,
    rolls: u64,
}

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.rolls += 1;
        self.key.below(self.rolls, bound)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One of the choices, once in `count` times.
    fn maybe<T: Copy>(&mut self, count: usize, choices: &[T]) -> Option<T> {
        self.one_in(count).then(|| self.pick(choices))
    }
}

fn cases(on: &On) -> Range<u64> {
    let Ok(text) = std::env::var("NEARFOLD_CASES") else { return 0..on.size(30, 300, 1000) };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    first.parse().unwrap()..end.parse().unwrap()
}

pub fn any_call_gives_a_finite_map_or_a_typed_error(on: &On) {
    let (mut failures, mut maps) = (Vec::new(), 0);
    for number in cases(on) {
        // The last one printed is the one that hung.
        print!("{number} ");
        let mut story = String::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            run(on, Dice { key: Key(8).child(number), rolls: 0 }, &mut story)
        }));
        match outcome {
            Ok(Ok(())) => maps += 1,
            Ok(Err(Error::Option { .. } | Error::Data(_))) => {}
            Ok(Err(Error::NotFinite { .. })) if story.contains(data::HOLE) => {}
            Ok(Err(Error::Diverged)) if story.contains(options::WILD) => {}
            Ok(Err(error)) => failures.push(format!("case {number}, {story}: {error:?}")),
            Err(_) => failures.push(format!("case {number}, {story}: a panic")),
        }
    }
    println!("\n{maps} maps");
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(maps >= cases(on).count() / 3, "too few cases get as far as a map");
}

/// Fits, and perhaps places rows. `story` says what was tried.
fn run(on: &On, mut dice: Dice, story: &mut String) -> Result<()> {
    let (engine, most_rows) = (on.engine(), on.size(150, 1200, 12_000));
    let data = data::any(&mut dice, most_rows, story);
    let (rows, sparse) = (data.rows(), SparseMatrix::from_dense(data.view()));
    let form = if rows > 1200 {
        "dense"
    } else {
        dice.pick(&["dense", "dense", "dense", "dense", "sparse", "sparse", "lists", "distances", "graph"])
    };
    *story += &format!(", as {form}");
    let (lists, distances, graph): (_, _, Graph);
    let mut inputs = match form {
        "sparse" => Inputs::new(&sparse),
        "lists" => {
            lists = engine.knn(&data, &KnnOptions::new().k(1 + dice.below(rows.min(100))))?.into_neighbors();
            Inputs::from_neighbors(&lists)
        }
        "distances" => {
            let between = |a, b| (distance(data.row(a), data.row(b)) as f32).min(f32::MAX);
            distances = Matrix::from_fn(rows, rows, between);
            Inputs::from_distances(&distances)
        }
        "graph" => {
            let weight = |row: usize, other: usize| data.row(row).get(other).map_or(0.0, |value| value.abs());
            graph = Graph::from_matrix(
                SparseMatrix::from_dense(Matrix::from_fn(rows, rows, weight).view()).view(),
            )?;
            Inputs::from_graph(&graph)
        }
        _ => Inputs::new(&data),
    };

    let (is_tsne, steps) = (dice.one_in(2), dice.below(on.size(4, 40, 120)));
    let dims = dice.maybe(3, if is_tsne { &[1, 3] } else { &[1, 3, 4, 7, 33] }).unwrap_or(2);
    let spread = dice.maybe(10, &[0.0, 1e-30, 1e-4, 10.0]);
    let start = spread.map(|spread| changed(&cloud(rows, dims), |_, _, value| value * spread));
    let labels: Vec<_> = (0..rows as i64).map(|row| row % 4 - 1).collect();
    inputs = start.as_ref().map_or(inputs, |start| inputs.start(start));
    inputs = if !is_tsne && dice.one_in(6) { inputs.labels(&labels) } else { inputs };
    let search = options::search(&mut dice, matches!(form, "dense" | "sparse"));
    let map = if is_tsne {
        let options = options::tsne(&mut dice, steps, story).dims(dims).search(search);
        *story += &format!(", start {spread:?}, {options:?}");
        engine.tsne(inputs, &options)?
    } else {
        let options = options::umap(&mut dice, steps, story).dims(dims).search(search);
        *story += &format!(", start {spread:?}, {options:?}");
        engine.umap(inputs, &options)?
    };
    assert!(is_sound(&map) && (map.layout().rows(), map.layout().columns()) == (rows, dims));

    // t-SNE's field for new rows takes a while in three dimensions.
    if matches!(form, "dense" | "sparse") && dice.one_in(if is_tsne && dims == 3 { 40 } else { 4 }) {
        let factor = dice.pick(&[0.0, 0.9, 1.0, -0.5, 1e-20]);
        *story += &format!(", placing rows times {factor}");
        let new = changed(&data, |_, _, value| value * factor);
        let placed = engine.transform(&engine.model(inputs, &map)?, Input::from(&new))?;
        assert!(is_finite(placed.layout()) && placed.novelty().iter().all(|score| score.is_finite()));
    }
    Ok(())
}
