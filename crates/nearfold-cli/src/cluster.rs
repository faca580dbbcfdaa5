//! Clustering: the command, and `--cluster` beside a map.

use nearfold::{ClusterOptions, Clustering, Embedding, Inputs, Report, SearchOptions, Stage};
use nearfold_core::options::InputShape;
use nearfold_io::{MatrixFormat, TextColumn};

use crate::arguments::{ClusterArgs, MapArgs, SearchArgs};
use crate::console::Console;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::maps::{read_neighbors, square_flag};

pub const COLUMN: &str = "cluster";

pub fn cluster(arguments: &ClusterArgs, console: &Console) -> Result<()> {
    let ClusterArgs { output, knn, input, run, .. } = arguments;
    let files = Files {
        inputs: knn.as_deref().into_iter().collect(),
        result: Some(output),
        column: Some(COLUMN),
        ..Files::default()
    };
    let square = square_flag(arguments.distances, arguments.from_graph);
    let mut job = match square {
        Some(flag) => Job::start_square(input, run, files, flag, console),
        None => Job::start(input, run, files, arguments.search.options().ignores_shift(), console),
    }?;
    let neighbors = knn.as_deref().map(|path| read_neighbors(path, &job)).transpose()?;
    let matrix = job.matrix()?;
    let graph = arguments.from_graph.then(|| job.graph()).transpose()?;
    let inputs = match (&neighbors, &graph) {
        (Some(lists), _) if square.is_none() => Inputs::new(matrix).neighbors(lists),
        (Some(lists), _) => Inputs::from_neighbors(lists),
        (_, Some(graph)) => Inputs::from_graph(graph),
        _ if arguments.distances => Inputs::from_distances(matrix),
        _ => Inputs::new(matrix),
    };
    let found = job.engine().cluster(inputs, &arguments.options())?;
    job.write_numbers(found.membership(), COLUMN)?;
    job.finish(found.report())
}

/// Refuses outputs of which none could hold the clusters.
pub fn check_outputs(map: &MapArgs) -> Result<()> {
    if map.plot.is_none() && MatrixFormat::of(&map.output).is_ok_and(|format| format == MatrixFormat::Npy) {
        return Err(Failure::new(
            BAD_USAGE,
            "NPY has no place for --cluster; make --output a table, or add --plot",
        ));
    }
    Ok(())
}

/// Checks the options before the map is made, and gives the number of its neighbours to keep for them.
pub fn neighbors_needed(options: &ClusterOptions, job: &Job<'_>) -> Result<usize> {
    let plan = options.resolve(InputShape::data(job.data.rows(), job.data.columns()), &mut Vec::new())?;
    Ok(plan.edges.map_or(0, |edges| edges.neighbors - 1))
}

/// Clusters the rows of `source`, from the neighbours that their map found if those are enough.
pub fn beside_map(
    job: &Job<'_>,
    source: Inputs<'_>,
    map: &Embedding,
    options: ClusterOptions,
    search: &SearchArgs,
) -> Result<Clustering> {
    let needed = neighbors_needed(&options, job)?;
    // The lists that a map keeps still hold any copies that it merged.
    let Some(lists) =
        map.neighbors().filter(|lists| lists.k() == needed && map.report().distinct_rows.is_none())
    else {
        return Ok(job.engine().cluster(source, &options)?);
    };
    // The lists are of rows that were already prepared. They are clustered on the CPU, whichever back end found them.
    let options = options.search(SearchOptions::new().metric(search.metric));
    Ok(job.engine().backend(Default::default()).cluster(Inputs::from_neighbors(lists), &options)?)
}

/// Makes the clusters the rows' labels, and adds their account to the map's.
pub fn record(found: &Clustering, job: &mut Job<'_>, report: &mut Report) {
    let cells = found.membership().iter().map(u32::to_string).collect();
    let earlier = job.data.labels.replace(TextColumn { name: COLUMN.into(), cells });
    job.data.excluded.retain(|name| earlier.iter().all(|labels| labels.name != *name));
    job.data.carried.extend(earlier);
    for column in job.data.carried.iter_mut().filter(|column| column.name == COLUMN) {
        column.name += "_input";
        if job.data.excluded.contains(COLUMN) {
            job.data.excluded.insert(column.name.clone());
        }
    }
    job.data.types.insert(COLUMN.into(), nearfold_io::ColumnType::Integer);
    let own = found.report();
    report.cluster = own.cluster;
    report.seconds += own.seconds;
    report.stages.extend(own.stages.iter().filter(|time| time.stage == Stage::Cluster).map(|&time| {
        let mut whole = time;
        whole.seconds = own.seconds;
        whole
    }));
    let new: Vec<_> =
        own.warnings.iter().filter(|warning| !report.warnings.contains(warning)).cloned().collect();
    report.warnings.extend(new);
}
