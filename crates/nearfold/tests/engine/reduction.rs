//! From raw counts and batches to a map, and on to new rows and their predicted classes.

use std::ops::Range;

use nearfold::{
    Engine, Error, KnnOptions, Labels, Matrix, Metric, Model, RawData, ReduceOptions, Reduction, RowBlocks,
    SearchOptions, SparseMatrix, SparseView, Warning,
};
use nearfold_core::random::Key;

use crate::{bits, cloud, distance, engine, purity, short_umap};

const GENES: usize = 120;
const TYPES: usize = 3;
/// The first so many genes mark a type.
const MARKERS: usize = 30;

/// Cell `r` is of type `r % TYPES`. Depths differ tenfold, each batch raises some genes, and the last gene is unseen.
fn counts(cells: Range<usize>, batch: impl Fn(usize) -> usize) -> Matrix {
    Matrix::from_fn(cells.len(), GENES, |row, gene| {
        let (cell, key) = (cells.start + row, Key(5).child((cells.start + row) as u64));
        let marks = if gene < MARKERS && gene % TYPES == cell % TYPES { 12.0 } else { 1.0 };
        let shifts = if gene >= MARKERS && gene % 3 == batch(cell) { 2.1 } else { 1.0 };
        let rate = 10f32.powf(key.signed_unit(u64::MAX).abs()) * marks * shifts * 0.5;
        let noise = key.signed_unit(gene as u64) * 1.7 * rate.sqrt();
        (rate + noise).round().max(0.0) * f32::from(gene != GENES - 1)
    })
}

fn two_batches(cells: usize) -> (Matrix, [Labels; 1]) {
    (counts(0..cells, |cell| cell % 2), [Labels::new("plate", (0..cells).map(|cell| ["a", "b"][cell % 2]))])
}

fn of_counts() -> ReduceOptions {
    ReduceOptions::new().counts(true)
}

fn reduce<'a>(data: impl Into<RawData<'a>>, options: &ReduceOptions) -> nearfold::Result<Reduction> {
    engine().reduce(data, options, &SearchOptions::new().pca(6))
}

fn model(reduction: &Reduction) -> Model {
    let map = engine().umap(reduction.scores(), &short_umap()).unwrap();
    let types = (0..map.layout().rows()).map(|cell| ["B", "NK", "T"][cell % TYPES]);
    let model = engine().model(reduction.scores(), &map).unwrap().with_reduction(reduction).unwrap();
    Model::from_bytes(&model.with_labels(Labels::new("type", types)).unwrap().to_bytes()).unwrap()
}

/// The recipe on a dense table, in `f64`: each chosen gene's clipped and centred z-scores.
fn scaled(counts: &Matrix, genes: &[u32], target_sum: f64, clip: f64) -> Vec<Vec<f64>> {
    let cells = counts.rows();
    let centred = |values: Vec<f64>| {
        let mean = values.iter().sum::<f64>() / cells as f64;
        Vec::from_iter(values.iter().map(|value| value - mean))
    };
    let of_gene = |&gene: &u32| {
        let share = |cell| f64::from(counts.row(cell)[gene as usize] / counts.row(cell).iter().sum::<f32>());
        let logs = centred((0..cells).map(|cell| (share(cell) * target_sum).ln_1p()).collect());
        let spread = (logs.iter().map(|log| log * log).sum::<f64>() / (cells - 1) as f64).sqrt();
        centred(logs.iter().map(|log| (log / spread).clamp(-clip, clip)).collect())
    };
    genes.iter().map(of_gene).collect()
}

#[test]
fn scores_are_the_principal_components_of_the_scaled_genes() {
    // More than one block, and a clip that cuts at both ends.
    let data = counts(0..1300, |_| 0);
    let found = reduce(&data, &of_counts().genes(50).target_sum(500.0).clip(1.2)).unwrap();
    let (genes, loadings) = (found.variable_genes().unwrap(), found.loadings().unwrap());
    assert_eq!((genes.len(), found.report().counts.unwrap().unseen_genes), (50, 1));
    let (table, variances) =
        (scaled(&data, genes, 500.0, 1.2), &found.report().pca.as_ref().unwrap().explained_variance);
    for (axis, variance) in variances.iter().enumerate() {
        let loading = |at: usize| f64::from(loadings.row(genes[at] as usize)[axis]);
        let score = |cell: usize| (0..genes.len()).map(|at| table[at][cell] * loading(at)).sum::<f64>();
        let scores = Vec::from_iter((0..data.rows()).map(score));
        assert!(
            (0..data.rows())
                .all(|cell| (scores[cell] - f64::from(found.scores().row(cell)[axis])).abs() < 1e-4)
        );
        for (at, gene) in table.iter().enumerate() {
            let image = gene.iter().zip(&scores).map(|(z, score)| z * score).sum::<f64>() / 1299.0;
            assert!((image - variance * loading(at)).abs() < 1e-4, "axis {axis} is no eigenvector");
        }
    }
}

struct Copied(SparseMatrix);

impl RowBlocks for Copied {
    fn rows(&self) -> usize {
        self.0.view().rows()
    }

    fn columns(&self) -> usize {
        self.0.view().columns()
    }

    fn read(&self, rows: Range<usize>, visit: &mut dyn FnMut(SparseView<'_>)) -> nearfold::Result<()> {
        visit(self.0.view().slice(rows).to_matrix().view());
        Ok(())
    }
}

#[test]
fn storage_and_threads_change_no_bit() {
    let (dense, batches) = two_batches(5000);
    let streamed = Copied(SparseMatrix::from_dense(dense.view()));
    let run = |data: RawData<'_>, threads| {
        let found = Engine::new().threads(threads).reduce(
            data.batches(&batches),
            &of_counts(),
            &SearchOptions::new(),
        );
        bits(found.unwrap().scores().values())
    };
    let expected = run((&dense).into(), 1);
    assert_eq!(expected.len(), 5000 * 30);
    assert!(run((&streamed.0).into(), 2) == expected && run(RawData::streamed(&streamed), 5) == expected);
}

#[test]
fn marked_genes_are_used_unless_a_number_is_asked_for() {
    let (data, marks) = (counts(0..200, |_| 0), Vec::from_iter((0..GENES).map(|gene| gene >= 110)));
    let genes = |options| {
        reduce(RawData::new(&data).variable_genes(&marks), &options)
            .unwrap()
            .variable_genes()
            .unwrap()
            .to_vec()
    };
    assert_eq!(genes(of_counts()), Vec::from_iter(110..119));
    assert_eq!(genes(of_counts().genes(40)).len(), 40);
}

#[test]
fn correction_mixes_the_batches_and_keeps_the_types() {
    let (data, batches) = two_batches(900);
    let found = reduce(RawData::new(&data).batches(&batches), &of_counts()).unwrap();
    let (before, after) = (purity(found.uncorrected().unwrap(), 2), purity(found.scores(), 2));
    assert!(before > 0.95 && after < 0.6 && purity(found.scores(), TYPES) > 0.99, "{before} to {after}");
}

#[test]
fn a_saved_model_corrects_a_new_batch_and_predicts_its_types() {
    let (data, batches) = two_batches(900);
    let model = model(&reduce(RawData::new(&data).batches(&batches), &of_counts()).unwrap());
    assert_eq!(
        (model.columns(), model.takes_counts(), model.batch_columns()),
        (GENES, true, Some(&["plate".into()][..]))
    );
    let placed = engine().transform(&model, &counts(900..1200, |_| 2)).unwrap();
    let [types] = placed.predictions() else { panic!("one column was kept") };
    assert!((0..300).all(|cell| types.labels().get(cell) == Some(["B", "NK", "T"][cell % TYPES])));
    assert!(types.confidence().iter().all(|&share| share > 0.9));
    assert!(placed.novelty().iter().sum::<f32>() / 300.0 < 1.5);
}

#[test]
fn without_batches_fitted_cells_keep_their_places_at_any_depth() {
    let data = counts(0..300, |_| 0);
    let model = model(&reduce(&data, &of_counts()).unwrap());
    let deeper = Matrix::from_fn(20, GENES, |cell, gene| 4.0 * data.row(cell)[gene]);
    assert_eq!(
        engine().transform(&model, &deeper).unwrap().layout().values(),
        &model.layout().values()[..40]
    );
    let batches = [Labels::new("plate", ["a"; 20])];
    let refused = engine().transform(&model, RawData::new(&deeper).batches(&batches));
    assert!(matches!(refused, Err(Error::Option { name: "batch", .. })));
}

#[test]
fn a_few_missing_genes_give_a_warning_and_most_an_error() {
    let data = counts(0..300, |_| 0);
    let model = model(&reduce(&data, &of_counts()).unwrap());
    let lacking =
        |count| engine().transform(&model, RawData::new(&data).absent_genes(&Vec::from_iter(0..count)));
    assert_eq!(lacking(5).unwrap().report().warnings, [Warning::GenesMissing { absent: 5, genes: GENES }]);
    assert!(lacking(61).unwrap_err().to_string().contains("lack 61 of the model's 119 variable genes"));
}

#[test]
fn other_rows_are_corrected_in_their_own_units() {
    let data = Matrix::from_fn(200, 8, |row, column| 1e3 * cloud(200, 8).row(row)[column]);
    let found = engine().reduce(&data, &ReduceOptions::new(), &SearchOptions::new().pca(8)).unwrap();
    let apart = |rows: &Matrix| distance(rows.row(0), rows.row(1));
    assert!((apart(found.scores()) / apart(&data) - 1.0).abs() < 1e-4);

    let shifted =
        Matrix::from_fn(200, 8, |row, column| data.row(row)[column] + 4e3 * f32::from(row % 2 == column));
    let batches = [Labels::new("run", (0..200).map(|row| ["x", "y"][row % 2]))];
    let found = engine().reduce(
        RawData::new(&shifted).batches(&batches),
        &ReduceOptions::new(),
        &SearchOptions::new(),
    );
    let found = found.unwrap();
    assert_eq!((found.uncorrected(), found.loadings()), (Some(&shifted), None));
    let search = SearchOptions::new().pca(3).metric(Metric::Cosine).after_reduction();
    assert!(engine().knn(found.scores(), &KnnOptions::new().search(search)).unwrap().report().pca.is_none());
}

#[test]
fn what_is_not_a_count_or_a_batch_is_named() {
    let (data, _) = two_batches(1100);
    let refusal = |data: RawData<'_>, options| reduce(data, &options).unwrap_err().to_string();
    for (value, expected) in [
        (-1.0, "negative value -1 at row 1050, column 7"),
        (0.5, "fractional value 0.5"),
        (f32::NAN, "not finite"),
    ] {
        let mut spoilt = data.clone();
        spoilt.values_mut()[1050 * GENES + 7] = value;
        assert!(refusal((&spoilt).into(), of_counts()).contains(expected), "{value}");
    }
    for (last, cells, expected) in [
        ("c", 1100, "\"c\" of \"plate\" has only one row"),
        ("", 1100, "1 of the 1100 rows have no batch"),
        ("a", 9, "have 9 rows"),
    ] {
        let batches = [Labels::new("plate", (1..cells).map(|cell| ["a", "b"][cell % 2]).chain([last]))];
        assert!(refusal(RawData::new(&data).batches(&batches), of_counts()).contains(expected), "{last:?}");
    }
    assert!(refusal((&data).into(), ReduceOptions::new().genes(9)).contains("not taken as counts"));
    assert!(refusal((&data).into(), of_counts().genes(3)).contains("only 3 variable genes"));
    assert!(
        refusal((&Matrix::from_fn(9, 9, |cell, _| cell as f32 + 1.0)).into(), of_counts())
            .contains("all cells are the same")
    );

    let pairs = [Labels::new("barcode", (0..1100).map(|cell| (cell / 2).to_string()))];
    assert!(refusal(RawData::new(&data).batches(&pairs), of_counts()).contains("550 batches"));
    let one = [Labels::new("plate", ["a"; 1100])];
    let found = reduce(RawData::new(&data).batches(&one), &of_counts()).unwrap();
    assert!(found.uncorrected().is_none() && matches!(found.report().warnings[..], [Warning::OneBatch(_)]));
}

#[test]
fn a_class_with_few_distinct_rows_is_predicted_for_their_copies() {
    let distinct = cloud(12, 4);
    let data = Matrix::from_fn(600, 4, |row, column| distinct.row(row % 12)[column]);
    let class = |row: usize| if row.is_multiple_of(12) { "rare" } else { "usual" };
    let model = engine().model(&data, &engine().umap(&data, &short_umap()).unwrap()).unwrap();
    let model = model.with_labels(Labels::new("kind", (0..600).map(class))).unwrap();
    let placed = engine().transform(&Model::from_bytes(&model.to_bytes()).unwrap(), &distinct).unwrap();
    assert!((0..12).all(|row| placed.predictions()[0].labels().get(row) == Some(class(row))));
}

#[test]
fn a_warning_about_new_rows_is_not_repeated_for_later_ones() {
    let (data, batches) = two_batches(900);
    let model = model(&reduce(RawData::new(&data).batches(&batches), &of_counts()).unwrap());
    let lone = [Labels::new("plate", (0..900).map(|cell| if cell == 0 { "c" } else { "a" }))];
    let warnings = [&lone, &batches].map(|batches| {
        engine().transform(&model, RawData::new(&data).batches(batches)).unwrap().report().warnings.len()
    });
    assert_eq!(warnings, [1, 0]);
}
