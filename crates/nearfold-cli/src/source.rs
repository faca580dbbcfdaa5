//! What a map or clusters are made from: rows, rows with their neighbours, distances or a graph.

use nearfold::{Graph, Inputs, Neighbors, SearchOptions};

use crate::arguments::SourceArgs;
use crate::data;
use crate::failure::{Failure, Result};
use crate::job::{Content, Job, SAME_ROWS};

/// What the input holds, by these flags.
pub fn content(flags: &SourceArgs, search: &SearchOptions) -> Content {
    flags.square_flag().map_or(Content::rows(search), Content::Square)
}

/// What the engine borrows beside the job's data.
pub enum Source {
    Rows(Option<Neighbors>),
    Distances,
    Graph(Graph),
}

impl Source {
    pub fn read(flags: &SourceArgs, job: &Job<'_>) -> Result<Self> {
        Ok(if let Some(path) = &flags.knn {
            let lists = nearfold_io::read_neighbors(path)?;
            job.check_rows(path, lists.rows)?;
            if job.has_other_rows(lists.dropped) {
                return Err(Failure::in_file(path, "its rows are not those that are chosen here")
                    .with_help(SAME_ROWS));
            }
            let neighbors = Neighbors::from_lists(&lists.indices, &lists.distances, lists.rows);
            Self::Rows(Some(neighbors.map_err(|cause| Failure::in_file(path, cause))?))
        } else if flags.from_graph {
            Self::Graph(data::graph(&job.data)?)
        } else if flags.distances {
            Self::Distances
        } else {
            Self::Rows(None)
        })
    }

    pub fn inputs<'a>(&'a self, job: &'a Job<'_>) -> Result<Inputs<'a>> {
        Ok(match self {
            Self::Rows(None) => Inputs::new(job.matrix()?),
            Self::Rows(Some(neighbors)) => Inputs::new(job.matrix()?).neighbors(neighbors),
            Self::Distances => Inputs::from_distances(job.matrix()?),
            Self::Graph(graph) => Inputs::from_graph(graph),
        })
    }
}
