//! The commands that run one stage: each names its files, calls the engine and writes the result.

use std::path::{Path, PathBuf};

use nearfold::{Matrix, Metric, PcaReport, Report};
use nearfold_io::{MapRecord, NamedMatrix, TextColumn};

use crate::analysis;
use crate::arguments::{KnnArgs, PcaArgs};
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::files::Files;
use crate::job::{Content, Job};
use crate::layouts::{COMPONENT, numbered};
use crate::pictures;

pub fn knn(arguments: &KnnArgs, console: &Console) -> Result<()> {
    let KnnArgs { output, options, input, cells, run } = arguments;
    let files = Files { archive: Some(output), ..Files::default() };
    let search = options.0.search_options();
    let mut job = Job::start((input, cells), run, files, Content::rows(&search), console)?;
    let options = options.0.clone().search(job.prepare(cells, search)?).seed(run.seed);
    let knn = job.engine().knn(job.matrix()?, &options).map_err(|error| job.locate(error, 0))?;
    let lists = knn.neighbors();
    let indices = lists.all_indices().iter().map(|&index| i64::from(index));
    let distances = lists.all_distances().iter().copied();
    let (shape, dropped) = ([lists.rows(), lists.k()], MapRecord::checksum(&job.data.dropped));
    job.outputs
        .stage(output, |file| nearfold_io::write_neighbors(file, shape, indices, distances, dropped))?;
    job.finish(knn.report())
}

pub fn pca(arguments: &PcaArgs, console: &Console) -> Result<()> {
    let PcaArgs { output, loadings, variance, options, input, cells, run, .. } = arguments;
    let matrices = loadings.iter().chain(variance).map(PathBuf::as_path).collect();
    let files = Files { result: Some(output), matrices, plot: arguments.plot.as_deref(), ..Files::default() };
    let content = Content::Rows { ignores_shift: true, metric: Metric::Euclidean };
    let mut job = Job::start((input, cells), run, files, content, console)?;
    if cells.applies(job.data.is_counts)? {
        let search = options.0.for_reduction(job.data.rows(), job.data.columns(), job.data.is_counts)?;
        job.reduce(cells, search).map_err(|failure| failure.renamed("pca", "dims"))?;
        let found = job.reduction.take().expect("it was just made");
        let loadings = found.loadings().expect("it has components");
        analysis::store_components(&mut job, |columns| analysis::components(&found, columns));
        let mut report = found.report().clone();
        report.method = "pca";
        return write_components(job, arguments, [found.scores(), &loadings], &report);
    }
    let options = options.0.clone().arcsinh(job.arcsinh()).seed(run.seed);
    let pca = job.engine().pca(job.matrix()?, &options)?;
    analysis::store_components(&mut job, |_| analysis::plain_components(&pca));
    write_components(job, arguments, [pca.scores(), pca.loadings()], pca.report())
}

fn write_components(
    mut job: Job<'_>,
    arguments: &PcaArgs,
    [scores, loadings]: [&Matrix; 2],
    report: &Report,
) -> Result<()> {
    job.write_layout(scores, COMPONENT, None)?;
    pictures::draw(&mut job, arguments.plot.as_deref(), (scores, COMPONENT), None)?;
    if let Some(path) = &arguments.loadings {
        let cells =
            job.data.names().map_or_else(|| numbered("column", job.data.columns()), <[String]>::to_vec);
        let columns = TextColumn { name: "column".into(), cells };
        let names = numbered(COMPONENT, scores.columns());
        job.write_matrix(path, &NamedMatrix { values: loadings.values(), names, text: vec![&columns] })?;
    }
    if let Some((path, pca)) = arguments.variance.as_ref().zip(report.pca.as_ref()) {
        write_variance(path, pca, &job)?;
    }
    job.finish(report)
}

fn write_variance(path: &Path, pca: &PcaReport, job: &Job<'_>) -> Result<()> {
    let pairs = pca.explained_variance.iter().zip(&pca.explained_variance_ratio);
    let values: Vec<_> = pairs.flat_map(|(&variance, &share)| [variance as f32, share as f32]).collect();
    if !values.iter().all(|value| value.is_finite()) {
        let failure = Failure::in_file(path, "a variance is beyond the range of 32-bit floats");
        return Err(failure.with_help("take the variances from --report instead"));
    }
    let components =
        TextColumn { name: "component".into(), cells: numbered(COMPONENT, pca.explained_variance.len()) };
    let names = vec!["variance".into(), "share".into()];
    job.write_matrix(path, &NamedMatrix { values: &values, names, text: vec![&components] })
}
