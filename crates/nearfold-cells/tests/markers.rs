//! Markers against a slow reference that compares every pair of rows.

use std::ops::ControlFlow;
use std::sync::Arc;

use nearfold_cells::counts::{log_normalized, total};
use nearfold_cells::markers::{Groups, MarkerOptions, Markers, SLAB_ENTRIES, Scale, is_prose, marker_words};
use nearfold_core::random::Key;
use nearfold_core::{Context, Error, Log, Matrix, Progress, RowsView, Stage};

/// More than two blocks.
const ROWS: usize = 2200;

fn strings(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.into()).collect()
}

/// Of odd and even sizes, with one of a single row, and rows in none.
fn groups() -> Groups {
    let label = |row| if row == 7 { "lone" } else { ["a", "a", "b", "c", ""][Key(1).below(row, 5)] };
    Groups::of_labels(&Vec::from_iter((0..ROWS as u64).map(label).map(String::from)))
}

fn measurements(groups: &Groups) -> Matrix {
    Matrix::from_fn(ROWS, 8, |row, column| {
        let noise = Key(2).child(column as u64).signed_unit(row as u64);
        let shifted = noise + 0.3 * groups.of_row(row).unwrap_or(9) as f32;
        let (whole, rare) = ((3.0 * shifted).round(), if row % 50 == 0 { noise } else { 0.0 });
        [shifted, shifted.max(0.0), whole, -shifted.abs(), 0.0, 2.5, rare, 1e30 * noise][column]
    })
}

fn find(
    matrix: &Matrix,
    groups: &Groups,
    scale: Scale,
    target_sum: Option<f32>,
    slab_entries: usize,
) -> Markers {
    let options = MarkerOptions { target_sum, scales: &vec![scale; matrix.columns()], slab_entries };
    Markers::find(&RowsView::Dense(matrix.view()), groups, options, Context::default()).unwrap()
}

#[test]
fn every_figure_is_that_of_comparing_all_pairs() {
    let groups = groups();
    let matrix = measurements(&groups);
    let markers = find(&matrix, &groups, Scale::Arcsinh, None, SLAB_ENTRIES);
    for (group, feature) in (0..groups.count()).flat_map(|group| (0..8).map(move |feature| (group, feature)))
    {
        let side = |is_own: bool| -> Vec<f64> {
            let rows =
                (0..ROWS).filter(|&row| groups.of_row(row).is_some_and(|its| (its == group) == is_own));
            rows.map(|row| matrix.row(row)[feature].into()).collect()
        };
        let (mut own, rest) = (side(true), side(false));
        own.sort_by(f64::total_cmp);
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let pairs = own.iter().flat_map(|a| rest.iter().map(move |b| u64::from(a > b) + u64::from(a >= b)));
        let found = markers.get(group, feature);
        assert_eq!(found.auc, pairs.sum::<u64>() as f64 / (2 * own.len() * rest.len()) as f64);
        for (found, expected) in [
            (found.mean, mean(&own)),
            (found.median, own[(own.len() - 1) / 2].midpoint(own[own.len() / 2])),
            (found.share, own.iter().filter(|&&value| value > 0.0).count() as f64 / own.len() as f64),
            (found.log_fold_change, (mean(&own) - mean(&rest)) / 2f64.ln()),
        ] {
            let error = (f64::from(found) - expected).abs();
            assert!(error <= 2e-7 * expected.abs(), "{group}, {feature}: {found}, not {expected}");
        }
    }
}

#[test]
fn neither_threads_nor_slabs_change_a_bit() {
    let groups = groups();
    let matrix = measurements(&groups);
    let on = |threads, slab_entries| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| find(&matrix, &groups, Scale::Linear, None, slab_entries))
    };
    assert_eq!(on(1, SLAB_ENTRIES), on(3, 5000));
    assert_eq!(on(1, SLAB_ENTRIES), on(2, 1));
}

#[test]
fn counts_are_normalised_by_the_whole_row_in_every_slab() {
    let counts =
        Matrix::from_fn(ROWS, 6, |row, gene| Key(3).child(gene as u64).below(row as u64, gene + 2) as f32);
    let logs = Matrix::from_fn(ROWS, 6, |row, gene| {
        log_normalized(counts.row(row)[gene], total(counts.row(row)), 500.0)
    });
    let expected = find(&logs, &groups(), Scale::Log1p, None, SLAB_ENTRIES);
    assert_eq!(find(&counts, &groups(), Scale::Log1p, Some(500.0), 3000), expected);
}

#[test]
fn fold_changes_are_ratios_in_any_unit_and_stay_finite() {
    let groups = Groups::of_labels(&strings(&["a", "a", "b", "b"]));
    let change = |scale, values: [f32; 4]| {
        let matrix = Matrix::new(values.into(), 4, 1).unwrap();
        find(&matrix, &groups, scale, None, SLAB_ENTRIES).get(0, 0).log_fold_change
    };
    for (found, expected) in [
        (change(Scale::Log1p, [8.0, 8.0, 2.0, 2.0].map(f32::ln_1p)), 2.0),
        (change(Scale::Arcsinh, [8e3, 8e3, 2e3, 2e3].map(f32::asinh)), 2.0),
        (change(Scale::Linear, [7.0, 9.0, 0.0, 4.0]), 2.0),
        (change(Scale::Linear, [7e-20, 9e-20, 0.0, 4e-20]), 2.0),
        (change(Scale::Linear, [8e3, 8e3, -1.0, 4001.0]), 2.0),
        (change(Scale::Linear, [3.0, 3.0, -3.0, -3.0]), 2.0 * 1f32.asinh() / 2f32.ln()),
        (change(Scale::Linear, [1.0, 1.0, 0.0, 0.0]), 4e9f32.log2()),
        (change(Scale::Linear, [0.0; 4]), 0.0),
    ] {
        assert!((found - expected).abs() < 1e-5, "{found}, not {expected}");
    }
    assert_eq!(Scale::of_genes(&[0.0, 2.5]), Scale::Log1p);
    assert_eq!(
        [[-0.5, 2.5], [0.5, 900.0], [1.0, 3.0]].map(|values| Scale::of_genes(&values)),
        [Scale::Linear; 3]
    );
}

#[test]
fn the_fold_change_decides_among_equal_aucs() {
    let groups = Groups::of_labels(&strings(&["a", "a", "b", "b"]));
    let rows = [[1.0, 2.0, 9.0], [900.0, 2.0, 9.0], [1.0, 1.0, 1.0], [2.0, 1.0, 1.0]];
    let matrix = Matrix::new(rows.concat(), 4, 3).unwrap();
    let ranked = find(&matrix, &groups, Scale::Linear, None, SLAB_ENTRIES).ranked(0);
    assert_eq!(Vec::from_iter(ranked.iter().map(|(feature, _)| *feature)), [2, 1, 0]);
}

#[test]
fn an_observer_stops_the_work() {
    let stop =
        |at: Progress| if at.fraction > 0.5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let (log, groups) = (Log::new(Some(Arc::new(stop))), groups());
    let (matrix, context) = (measurements(&groups), log.context(Stage::default()));
    let options = MarkerOptions { target_sum: None, scales: &[Scale::Linear; 8], slab_entries: 5000 };
    assert_eq!(
        Markers::find(&RowsView::Dense(matrix.view()), &groups, options, context),
        Err(Error::Cancelled)
    );
    assert_eq!(marker_words(&vec![String::new(); ROWS], &groups, 5, context), Err(Error::Cancelled));
}

#[test]
fn groups_are_in_natural_order_and_blanks_are_none() {
    let groups = Groups::of_labels(&strings(&["c10", " ", "10", "NA", "c2", "-1", "a", "2", "c2 "]));
    assert_eq!(groups.names(), ["-1", "2", "10", "a", "c2", "c10", "NA"]);
    assert_eq!((groups.of_row(1), groups.of_row(8), groups.sizes()[4]), (None, Some(4), 2));
    assert_eq!(Groups::of_labels(&strings(&["10", "NA", "9"])).names(), ["9", "10"]);
}

#[test]
fn a_topics_word_outranks_a_common_word_that_is_a_little_more_common() {
    let text = |row: usize| {
        let is_first = row < 500;
        let words = [
            ("The ", row % 10 < if is_first { 9 } else { 7 }),
            ("of ", true),
            ("Goal goal ", is_first && row.is_multiple_of(10)),
            ("oven ", !is_first && row.is_multiple_of(4)),
            ("spam spam spam", row == 0),
        ];
        String::from_iter(words.iter().filter(|word| word.1).map(|word| word.0))
    };
    let groups = Groups::of_labels(&Vec::from_iter((0..1000).map(|row| (row / 500).to_string())));
    let words = marker_words(&Vec::from_iter((0..1000).map(text)), &groups, 9, Context::default()).unwrap();
    let listed = |group: usize| Vec::from_iter(words[group].iter().map(|word| &*word.text));
    assert_eq!((listed(0), listed(1)), (vec!["goal", "the"], vec!["oven"]));
    let goal = &words[0][0];
    assert_eq!((goal.share, goal.rest_share), (0.1, 0.0));
    assert!((goal.score - 0.1 * 101f64.log2()).abs() < 1e-12);
}

#[test]
fn only_varied_text_of_several_words_is_prose() {
    let column = |cell: fn(usize) -> String| is_prose(&Vec::from_iter((0..1000).map(cell)));
    assert!(column(|row| format!("On the origin of species, part {row}")));
    assert!(column(|row| format!("机器学习的历史{row}")));
    assert!(!column(|row| format!("naive CD{} T cell", row % 7)));
    assert!(!column(|row| format!("https://example.org/some/long/path/{row}")));
    assert!(!column(|row| format!("Mon 5 Jan {row} 10:00")));
    assert!(!column(|row| format!("the team of project {}", row % 401)));
    assert!(!column(|row| format!("Ada Augusta King Lovelace <ada{row}@example.org>")));
    assert!(!column(|_| String::new()));
}
