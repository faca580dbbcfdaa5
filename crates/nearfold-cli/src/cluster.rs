//! `cluster`, which writes each row's cluster.

use nearfold::{Knn, KnnOptions};

use crate::analysis;
use crate::arguments::{ClusterArgs, SCANPY_NEIGHBORS};
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::layouts::CLUSTER;
use crate::source::{Source, content};

pub fn cluster(arguments: &ClusterArgs, console: &Console) -> Result<()> {
    let ClusterArgs { output, source, input, options, cells, run } = arguments;
    let inputs = Vec::from_iter(source.knn.as_deref());
    let files = Files { inputs, result: Some(output), column: Some(CLUSTER), ..Files::default() };
    let search = options.0.search_options();
    let mut job = Job::start((input, cells), run, files, content(source, &search), console)?;
    let source = Source::read(source, &job)?;
    let search = job.prepare(cells, search)?;
    let options = options.0.clone().search(search.clone()).seed(run.seed);
    let found = job.engine().cluster(source.inputs(&job)?, &options).map_err(|error| job.locate(error, 0))?;
    if job.takes_analysis() && matches!(source, Source::Rows(None)) {
        // Clustering does not keep its lists.
        let k = KnnOptions::new()
            .k(SCANPY_NEIGHBORS.min(job.data.rows() - 1))
            .search(search.clone())
            .seed(run.seed);
        let knn = (job.data.rows() > 1)
            .then(|| Ok::<_, Failure>(job.engine().knn(job.matrix()?, &k)?))
            .transpose()?;
        analysis::store(&mut job, &search, knn.as_ref().map(Knn::neighbors), found.report())?;
    }
    if job.data.is_events() {
        job.record_map(CLUSTER)?;
    }
    job.write_numbers(found.membership(), CLUSTER)?;
    job.finish(found.report())
}
