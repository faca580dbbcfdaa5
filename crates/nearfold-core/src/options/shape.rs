//! The shape of a call's input, and the limits that it sets on options.

use super::init::Init;
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::warning::Warning;

/// Row indices are `u32`, and the largest marks a missing neighbour.
#[doc(hidden)]
pub const MAX_ROWS: usize = u32::MAX as usize - 1;
/// A row of this many takes 64 MiB, and a count of columns is still exact in `f32`.
const MAX_DENSE_COLUMNS: usize = 1 << 24;

/// What a call was given, as far as options depend on it.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct InputShape {
    pub rows: usize,
    /// The data's width, if there is data.
    pub columns: Option<usize>,
    /// The length of the neighbour lists, if they are supplied.
    pub neighbors: Option<usize>,
    /// The initial layout's width, if it is supplied.
    pub start: Option<usize>,
    /// The number of stored entries, if the data is sparse.
    pub entries: Option<usize>,
    /// The number of columns with an entry, if the data is sparse and the others are left out.
    pub used_columns: Option<usize>,
    /// Whether the rows are what is left of a larger input after merging duplicates. The options were valid for
    /// the whole input, so one that no longer fits is lowered.
    pub distinct: bool,
    /// The number of edges, counting both directions, if a graph is supplied.
    pub edges: Option<usize>,
    /// Whether there are labels or numeric targets to supervise the layout.
    pub labels: bool,
    /// The width of any numeric targets.
    pub targets: Option<usize>,
    /// Whether the rows are the landmarks of a larger input.
    pub landmarks: bool,
    /// The GPU that holds the data, if one does.
    pub gpu: Option<usize>,
    /// Whether the data lies in a mapped file.
    pub mapped: bool,
    /// Whether principal components stand in for the data in the initialisation.
    pub scores: bool,
}

impl InputShape {
    /// Data alone.
    pub fn data(rows: usize, columns: usize) -> Self {
        Self { rows, columns: Some(columns), ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        let problem = match self {
            Self { rows: 0, .. } => "the data has no rows".to_owned(),
            Self { columns: Some(0), .. } => "the data has no columns".to_owned(),
            Self { rows, .. } if *rows > MAX_ROWS => {
                format!("the data has {rows} rows; the limit is {MAX_ROWS}")
            }
            Self { columns: Some(columns), entries: None, .. } if *columns > MAX_DENSE_COLUMNS => {
                format!(
                    "the data has {columns} columns; the limit is {MAX_DENSE_COLUMNS}, unless it is sparse"
                )
            }
            _ => return Ok(()),
        };
        Err(Error::Data(problem))
    }

    /// Refuses the first option that is set, if a supplied graph leaves it nothing to do.
    pub(super) fn refuse_with_graph(&self, options: &[(&'static str, bool)]) -> Result<()> {
        let unused = options.iter().find(|option| option.1 && self.edges.is_some());
        unused.map_or(Ok(()), |option| require(false, option.0, "set", "the graph is supplied"))
    }

    /// The most other rows that a row can have as neighbours, and what sets that limit.
    pub(super) fn most_neighbors(&self) -> (usize, String) {
        match self.neighbors {
            k if self.distinct && k.is_none_or(|k| k >= self.rows) => {
                (self.rows - 1, format!("the data has {} distinct rows", self.rows))
            }
            Some(k) => (k, format!("the supplied lists hold {k} other rows each")),
            None if self.landmarks => (self.rows - 1, format!("there are {} landmarks", self.rows)),
            None => (self.rows - 1, format!("the data has {} rows", self.rows)),
        }
    }

    /// The number of other rows to list: the one `asked`, or else the `usual` one, lowered if there are too few rows.
    pub(super) fn neighbor_count(
        &self,
        name: &'static str,
        asked: Option<usize>,
        usual: usize,
        context: Context<'_>,
    ) -> Result<usize> {
        self.bounded(name, asked, usual, self.most_neighbors(), context)
    }

    /// The same, where the number counts the row itself.
    pub(super) fn neighborhood_size(
        &self,
        asked: Option<usize>,
        usual: usize,
        context: Context<'_>,
    ) -> Result<usize> {
        self.neighborhood_size_as("neighbors", asked, usual, context)
    }

    /// The same, for an option of another name.
    pub(super) fn neighborhood_size_as(
        &self,
        name: &'static str,
        asked: Option<usize>,
        usual: usize,
        context: Context<'_>,
    ) -> Result<usize> {
        let (others, reason) = self.most_neighbors();
        self.bounded(name, asked, usual, (others + 1, reason), context)
    }

    /// The initialisation to compute, or `None` if an initial layout is supplied.
    pub(super) fn init(
        &self,
        asked: Option<Init>,
        usual: Init,
        dims: usize,
        context: Context<'_>,
    ) -> Result<Option<Init>> {
        if let Some(width) = self.start {
            if let Some(asked) = asked {
                require(false, "init", asked, "a starting layout is supplied too")?;
            }
            require(width == dims, "dims", dims, format!("the starting layout has {width} columns"))?;
            return Ok(None);
        }
        let init = asked.unwrap_or(usual);
        if init == Init::Pca && self.columns.is_none() && !self.scores {
            require(asked.is_none(), "init", init, "there is no data to take components of")?;
            context.warn(Warning::InitWithoutData);
            return Ok(Some(Init::Spectral));
        }
        Ok(Some(init))
    }

    /// The count that was `asked`, which may not exceed `most`; or else the `usual` one, lowered to that.
    fn bounded(
        &self,
        name: &'static str,
        asked: Option<usize>,
        usual: usize,
        (most, reason): (usize, String),
        context: Context<'_>,
    ) -> Result<usize> {
        let k = asked.unwrap_or(usual);
        if k > most {
            require(
                asked.is_none() || self.distinct,
                name,
                k,
                format!("{reason}, which allows at most {most}"),
            )?;
            context.warn(Warning::OptionLowered { option: name, from: k as f64, to: most as f64, reason });
        }
        Ok(k.min(most))
    }
}
