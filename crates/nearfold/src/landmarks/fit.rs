//! A map of all rows in three parts: select the landmarks, fit them, and place the rest.

use std::time::Instant;

use nearfold_core::method::{MapOptions, Method, with_method};
use nearfold_core::options::InputShape;
use nearfold_core::{Context, Error, Matrix, Result, RowsView, Stage, Warning};

use super::select::choose;
use crate::call::{Call, LandmarkReport};
use crate::input::{Inputs, Source};
use crate::layout::{self, FittedMap};
use crate::model::{self, Model, mapped};
use crate::transform;

/// The most of the memory at hand that a copy of dense rows takes while they are placed.
const CHUNK_SHARE: f64 = 0.125;

/// Through landmarks, if the options ask for them.
pub fn fit_all(call: &Call, inputs: Inputs<'_>, options: &MapOptions) -> Result<FittedMap> {
    let Some(landmarks) = with_method!(options, |M, options| M::landmarks(options)) else {
        return layout::fit(call, inputs, options);
    };
    let (began, shape) = (Instant::now(), inputs.shape_for(&options.search_options())?);
    let Source::Data(data) = inputs.source else {
        let requirement = "they need the data, without supplied neighbours, distances or a graph";
        return Err(Error::option("landmarks", "set", requirement));
    };
    let count = landmarks.resolve(shape.rows)?;
    let few = InputShape { rows: count, landmarks: true, ..shape };
    let plan = with_method!(options, |M, options| M::resolve(options, few, Context::default())?.knn());
    let data = data.on_host("the data")?;
    let chosen = choose(call, data, count, &plan.search, plan.seed)?;
    let select_seconds = began.elapsed().as_secs_f64();

    let (rows, start) = (mapped::select(data, &chosen), inputs.start.map(|start| start.select(&chosen)));
    let labels: Option<Vec<_>> =
        inputs.labels.map(|labels| chosen.iter().map(|&row| labels[row as usize]).collect());
    let targets = inputs.targets.map(|targets| targets.select(&chosen));
    let mut few = Inputs::new(rows.view().with_origin_of(data));
    few.targets = targets.as_ref().map(Matrix::view);
    (few.are_landmarks, few.labels, few.start) = (true, labels.as_deref(), start.as_ref().map(Matrix::view));
    let fitted = layout::fit(call, few, options)?;
    let fit_seconds = began.elapsed().as_secs_f64() - select_seconds;

    let model = model::build(call, few, &fitted)?;
    drop(rows);
    let (layout, mut disconnected) =
        call.span(Stage::Place, |context| place_others(call, &model, data, &chosen, context))?;
    disconnected.extend(fitted.disconnected.iter().map(|&landmark| chosen[landmark as usize]));
    disconnected.sort_unstable();
    let project_seconds = began.elapsed().as_secs_f64() - fit_seconds - select_seconds;
    call.note(|report| {
        report.rows = shape.rows;
        report.landmarks = Some(LandmarkReport { count, select_seconds, fit_seconds, project_seconds });
    });
    if !disconnected.is_empty() {
        call.context().warn(Warning::Disconnected(disconnected.len()));
    }
    if shape.labels {
        call.context().warn(Warning::OnlyLandmarksSupervised);
    }
    Ok(FittedMap { layout, landmarks: Some(chosen), neighbors: None, disconnected, ..fitted })
}

/// The layout of all rows, from the model of the `landmarks`; and the other rows that are disconnected from it.
fn place_others(
    call: &Call,
    model: &Model,
    data: RowsView<'_>,
    landmarks: &[u32],
    context: Context<'_>,
) -> Result<(Matrix, Vec<u32>)> {
    let (ready, dims) = (transform::prepare(call, model, None)?, model.layout().columns());
    let mut all = Matrix::from_fn(data.rows(), dims, |_, _| 0.0);
    let mut scatter = |places: &Matrix, rows: &[u32]| {
        for (place, &row) in places.values().chunks_exact(dims).zip(rows) {
            all.values_mut()[row as usize * dims..][..dims].copy_from_slice(place);
        }
    };
    scatter(model.layout(), landmarks);
    let mut landmarks = landmarks.iter().copied().peekable();
    let others: Vec<u32> =
        (0..data.rows() as u32).filter(|row| landmarks.next_if_eq(row).is_none()).collect();
    let fitting = call.available_memory() * CHUNK_SHARE / (size_of::<f32>() * data.columns()) as f64;
    let chunk_rows = transform::copied_rows(model, data);
    let chunk_rows =
        if data.entries().is_none() { chunk_rows.min(fitting as usize).max(1) } else { chunk_rows };
    let (chunks, mut disconnected) = (others.chunks(chunk_rows), Vec::new());
    for (at, chunk) in chunks.clone().enumerate() {
        let context = context.part(at as f64 / chunks.len() as f64, (at + 1) as f64 / chunks.len() as f64);
        let (places, findings) =
            ready.place(mapped::select(data, chunk).view().with_origin_of(data).into(), 0, context)?;
        scatter(&places, chunk);
        disconnected.extend(findings.disconnected.iter().map(|&at| chunk[at as usize]));
    }
    Ok((all, disconnected))
}
