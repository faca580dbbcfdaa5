//! Scores how faithful a layout is to its data. `docs/quality.md` defines each score.
//!
//! Only the rows that are scored are sampled. Their neighbours and ranks are exact, among all rows, so a
//! sample estimates the full score without bias.

mod classes;
mod every_row;
mod options;
pub(crate) mod ranks;
pub(crate) mod statistics;
pub(crate) mod survey;

use nearfold_core::options::DEFAULT_SEED;
use serde::Serialize;

use crate::{Engine, Error, Input, MatrixView, Metric, Result};
use classes::Classes;
pub use options::EvaluateOptions;
use ranks::{faithfulness, nearest, ranks, share_kept};
use statistics::{mean, spearman};
use survey::{SAMPLE_ROWS, Space, Surroundings, Survey};

/// How faithful a layout is. Its JSON form leaves out the scores of single rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of rows.
    pub rows: usize,
    /// The number of them that were scored.
    pub sample: usize,
    /// What picked the sample.
    pub seed: u64,
    /// The distance between the data's rows.
    pub metric: Metric,
    /// Whether the data's columns were standardised first.
    pub standardize: bool,
    /// The mean scores for each size of neighbourhood, smallest first.
    pub neighborhoods: Vec<NeighborhoodScores>,
    /// Spearman's correlation of the distances in the data and in the layout; `None` if either are all equal.
    pub distance_rank_correlation: Option<f64>,
    /// The number of ordered pairs of rows that it was measured on.
    pub pairs: usize,
    /// How many of a row's nearest in the layout voted on its class. `None` without labels.
    pub voters: Option<usize>,
    /// The share of rows whose class won that vote. `None` without labels.
    pub knn_accuracy: Option<f64>,
    /// The mean silhouette of the classes in the layout, from −1 to 1. `None` without two classes.
    pub silhouette: Option<f64>,
    /// Whatever was changed, assumed or left undefined.
    pub warnings: Vec<String>,
    /// The scores of each sampled row, in the input's order.
    #[serde(skip)]
    pub per_row: Vec<RowScores>,
}

/// How well neighbourhoods of one size are kept. Each score runs from 0 to 1, and higher is better.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NeighborhoodScores {
    /// The number of neighbours, not counting the row itself.
    pub k: usize,
    /// Falls as the `k` nearest in the layout rank beyond `k` in the data: false neighbours.
    pub trustworthiness: f64,
    /// Falls as the `k` nearest in the data rank beyond `k` in the layout: torn neighbourhoods.
    pub continuity: f64,
    /// The share of the `k` nearest in the layout that are among the `k` nearest in the data.
    pub preservation: f64,
}

/// The scores of one row. Their means are the [`Evaluation`]'s.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RowScores {
    /// The row, counted from 0.
    pub row: usize,
    /// Its scores for each size of neighbourhood.
    pub neighborhoods: Vec<NeighborhoodScores>,
    /// Whether its class won the vote of its nearest in the layout. `None` without labels.
    pub knn_correct: Option<bool>,
    /// Its silhouette in the layout. `None` without two classes.
    pub silhouette: Option<f64>,
}

impl Engine {
    /// Scores a layout against the data that it was made from, on the CPU.
    ///
    /// ```
    /// use nearfold::{Engine, EvaluateOptions, Matrix};
    ///
    /// let data = Matrix::from_fn(200, 3, |row, column| (row * (column + 1)) as f32);
    /// let layout = Matrix::from_fn(200, 1, |row, _| row as f32);
    /// let scores = Engine::new().evaluate(&data, &layout, &EvaluateOptions::new().neighbors(vec![10]))?;
    /// assert_eq!(scores.neighborhoods[0].trustworthiness, 1.0);
    /// # Ok::<(), nearfold::Error>(())
    /// ```
    pub fn evaluate<'a>(
        &self,
        data: impl Into<Input<'a>>,
        layout: impl Into<MatrixView<'a>>,
        options: &EvaluateOptions<'_>,
    ) -> Result<Evaluation> {
        self.evaluate_views(data.into(), layout.into(), options)
    }

    fn evaluate_views<'a>(
        &self,
        data: Input<'a>,
        layout: MatrixView<'a>,
        options: &EvaluateOptions<'_>,
    ) -> Result<Evaluation> {
        let mut warnings = Vec::new();
        check_shapes(data, layout, options.labels)?;
        let (rows, seed) = (data.rows(), options.seed.unwrap_or(DEFAULT_SEED));
        let survey = Survey::new(self, rows, options.sample.unwrap_or(SAMPLE_ROWS), seed)?;
        let sizes = options.resolve_neighbors(rows, &mut warnings)?;
        let voters = options.resolve_voters(rows, &mut warnings)?;
        let classes = options.labels.map(Classes::new);
        if classes.as_ref().is_some_and(|classes| classes.count() == 1) {
            warnings.push("every row has the same label, so there is no silhouette".into());
        }

        let (cpu, metric) = (&survey.cpu, options.metric.unwrap_or_default());
        let standardize = options.standardize.unwrap_or(false);
        let layout = Space::layout(cpu, layout, "the layout", &mut warnings)?;
        let Input::Dense(data) = data else {
            return Err(Error::Data(
                "scoring needs dense data; score against its principal components".into(),
            ));
        };
        let data = Space::new(cpu, data, (metric, standardize), &mut warnings)?;
        let vote = classes.as_ref().zip(voters);
        let (per_row, pairs) = survey.run([&data, &layout], |around| score_row(around, &sizes, vote))?;

        let overall = |(at, &k): (usize, &usize)| {
            let of = |score: fn(NeighborhoodScores) -> f64| {
                mean(per_row.iter().map(|row| score(row.neighborhoods[at])))
            };
            NeighborhoodScores {
                k,
                trustworthiness: of(|scores| scores.trustworthiness),
                continuity: of(|scores| scores.continuity),
                preservation: of(|scores| scores.preservation),
            }
        };
        let if_defined = |score: fn(&RowScores) -> Option<f64>| {
            per_row.iter().map(score).sum::<Option<f64>>().map(|total| total / per_row.len() as f64)
        };
        Ok(Evaluation {
            rows,
            sample: per_row.len(),
            seed,
            metric,
            standardize,
            neighborhoods: sizes.iter().enumerate().map(overall).collect(),
            distance_rank_correlation: spearman(&pairs.0, &pairs.1),
            pairs: pairs.0.len(),
            voters,
            knn_accuracy: if_defined(|row| row.knn_correct.map(f64::from)),
            silhouette: if_defined(|row| row.silhouette),
            warnings,
            per_row,
        })
    }
}

fn check_shapes(data: Input<'_>, layout: MatrixView<'_>, labels: Option<&[u32]>) -> Result<()> {
    let rows = data.rows();
    let problem = match labels {
        _ if data.columns() == 0 => "the data has no columns".to_owned(),
        _ if layout.rows() != rows => {
            format!("the layout has {} rows, but the data has {rows}", layout.rows())
        }
        Some(labels) if labels.len() != rows => {
            format!("there are {} labels, but the data has {rows} rows", labels.len())
        }
        _ => return Ok(()),
    };
    Err(Error::Data(problem))
}

/// `vote` holds the classes and the number of voters.
fn score_row(around: Surroundings<'_>, sizes: &[usize], vote: Option<(&Classes, usize)>) -> RowScores {
    let Surroundings { row, first: in_data, second: in_layout } = around;
    let (rows, widest) = (in_data.len(), sizes[sizes.len() - 1]);
    let shown = nearest(in_layout, widest.max(vote.map_or(0, |(_, voters)| voters)));
    let ranks_in_data = ranks(in_data, &shown[..widest]);
    let ranks_in_layout = ranks(in_layout, &nearest(in_data, widest));
    let scores = |&k: &usize| NeighborhoodScores {
        k,
        trustworthiness: faithfulness(&ranks_in_data, k, rows),
        continuity: faithfulness(&ranks_in_layout, k, rows),
        preservation: share_kept(&ranks_in_data, k),
    };
    RowScores {
        row,
        neighborhoods: sizes.iter().map(scores).collect(),
        knn_correct: vote.map(|(classes, voters)| classes.wins_vote(row, &shown[..voters])),
        silhouette: vote.and_then(|(classes, _)| classes.silhouette(row, in_layout)),
    }
}
