//! `landmarks`, which marks the rows that `--landmarks` would fit.

use crate::arguments::LandmarksArgs;
use crate::console::Console;
use crate::engine::refuse_shards;
use crate::failure::Result;
use crate::files::Files;
use crate::job::{Content, Job};

const LANDMARK: &str = "landmark";

pub fn landmarks(arguments: &LandmarksArgs, console: &Console) -> Result<()> {
    let LandmarksArgs { output, landmarks, input, search, cells, run } = arguments;
    refuse_shards(run)?;
    let files = Files { result: Some(output), column: Some(LANDMARK), ..Files::default() };
    let mut job = Job::start((input, cells), run, files, Content::rows(&search.0), console)?;
    let search = job.prepare(cells, search.0.clone())?;
    let selection = job
        .engine()
        .select_landmarks(job.matrix()?, *landmarks, &search, run.seed)
        .map_err(|error| job.locate(error, 0))?;
    let mut marks = vec![0; job.data.rows()];
    selection.rows().iter().for_each(|&row| marks[row as usize] = 1);
    job.write_numbers(&marks, LANDMARK)?;
    job.finish(selection.report())
}
