//! `summarize`, which says what sets each group of rows apart.

use crate::arguments::SummarizeArgs;
use crate::console::Console;
use crate::failure::{FAILED, Failure, Result};

pub fn summarize(_arguments: &SummarizeArgs, _console: &Console) -> Result<()> {
    Err(Failure::new(FAILED, "summarize is not written yet"))
}
