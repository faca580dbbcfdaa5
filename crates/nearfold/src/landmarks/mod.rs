//! Fits a subset of the rows, the landmarks, and places the others on its map.

mod select;

use std::time::Instant;

use nearfold_core::Rows;
use nearfold_core::options::{InputShape, SearchPlan};

use crate::{Embedding, Engine, Error, Inputs, LandmarkReport, Landmarks, Matrix, Result, Stage, StageTime};

impl Engine {
    /// `fit` on all rows; or on landmarks, if the options ask for them. `search` checks those for a given input.
    pub(crate) fn fit_or_landmark(
        &self,
        inputs: Inputs<'_>,
        (landmarks, seed): (Option<Landmarks>, u64),
        search: impl FnOnce(InputShape) -> Result<SearchPlan>,
        fit: impl FnOnce(Inputs<'_>) -> Result<Embedding>,
    ) -> Result<Embedding> {
        let Some(landmarks) = landmarks else { return fit(inputs) };
        let (began, given) = (Instant::now(), inputs.given()?);
        let Some(data) = inputs.data.filter(|_| inputs.neighbors.is_none() && inputs.graph.is_none()) else {
            let requirement = "they need the data, without supplied neighbours, distances or a graph";
            return Err(Error::option("landmarks", "set", requirement));
        };
        let count = landmarks.resolve(given.rows)?;
        let chosen = self
            .select(data, count, &search(InputShape { rows: count, landmarks: true, ..given })?, seed)?
            .rows;
        let select_seconds = began.elapsed().as_secs_f64();

        let (rows, start) = (Rows::select(data, &chosen), inputs.start.map(|start| start.select(&chosen)));
        let labels: Option<Vec<_>> =
            inputs.labels.map(|labels| chosen.iter().map(|&row| labels[row as usize]).collect());
        let mut few = Inputs::new(rows.view().with_origin_of(data));
        few.are_landmarks = true;
        few.labels = labels.as_deref();
        few.start = start.as_ref().map(Matrix::view);
        let fitted = fit(few)?;
        let fit_seconds = began.elapsed().as_secs_f64() - select_seconds;

        let (model, Embedding { layout, recipe, mut report, .. }) = (self.model(few, &fitted)?, fitted);
        drop(rows);
        let placer = self.placer(&model)?;
        let mut all = Matrix::from_fn(given.rows, layout.columns(), |_, _| 0.0);
        scatter(&layout, &chosen, &mut all);
        let mut is_landmark = chosen.iter().copied().peekable();
        let others: Vec<u32> =
            (0..given.rows as u32).filter(|row| is_landmark.next_if_eq(row).is_none()).collect();
        let chunks = others.chunks(placer.chunk_rows());
        for (at, chunk) in chunks.clone().enumerate() {
            let part = (at as f64 / chunks.len() as f64, (at + 1) as f64 / chunks.len() as f64);
            scatter(
                &placer.place_part(Rows::select(data, chunk).view().with_origin_of(data), part)?,
                chunk,
                &mut all,
            );
        }

        (report.rows, report.seconds) = (given.rows, began.elapsed().as_secs_f64());
        let project_seconds = report.seconds - fit_seconds - select_seconds;
        report.landmarks = Some(LandmarkReport { count, select_seconds, fit_seconds, project_seconds });
        report
            .stages
            .insert(0, StageTime { stage: Stage::Select, seconds: select_seconds, device_seconds: None });
        report.stages.push(StageTime { stage: Stage::Place, seconds: project_seconds, device_seconds: None });
        if given.labels {
            report
                .warnings
                .push("labels supervise only the landmarks; the other rows are placed by their data".into());
        }
        report.warnings.extend_from_slice(placer.warnings());
        Ok(Embedding {
            layout: all,
            resident: None,
            recipe,
            landmarks: Some(chosen),
            neighbors: None,
            report,
        })
    }
}

fn scatter(places: &Matrix, rows: &[u32], all: &mut Matrix) {
    for (place, &row) in places.values().chunks_exact(places.columns()).zip(rows) {
        all.values_mut()[row as usize * place.len()..][..place.len()].copy_from_slice(place);
    }
}
