//! Where a matrix's values lie, and how dense ones move to a temporary file as they outgrow their budget.

use std::fs::File;

use super::sparse::Sparse;
use super::streamed::Streamed;
use crate::budget::Budget;
use crate::error::Result;
use crate::source::Source;

pub(crate) enum Values {
    Owned(Vec<f32>),
    /// Aligned native floats, and the temporary file if they are the whole of one.
    InFile(Source, Option<File>),
    Sparse(Sparse),
    Streamed(Streamed),
}

impl Default for Values {
    fn default() -> Self {
        Self::Owned(Vec::new())
    }
}

impl Values {
    /// An empty dense matrix that will get this `count` of values.
    pub(crate) fn with_capacity(count: usize, budget: &Budget) -> Result<Self> {
        if !budget.holds(count) {
            return Ok(Self::InFile(Vec::new().into(), Some(budget.temporary_file()?)));
        }
        let mut values = Vec::new();
        // If this fails, so does a later push, with the allocator's message.
        let _ = values.try_reserve_exact(count);
        Ok(Self::Owned(values))
    }

    /// Whether [`push`](Self::push) can add to them.
    pub(super) fn can_grow(&self) -> bool {
        matches!(self, Self::Owned(_) | Self::InFile(_, Some(_)))
    }

    pub(crate) fn push(&mut self, more: &[f32], budget: &Budget) -> Result<()> {
        match self {
            _ if more.is_empty() => {}
            Self::Owned(values) if budget.holds(values.len() + more.len()) => values.extend_from_slice(more),
            Self::Owned(values) => {
                let held = std::mem::take(values);
                *self = Self::with_capacity(held.len() + more.len(), budget)?;
                self.push(&held, budget)?;
                self.push(more, budget)?;
            }
            Self::InFile(source, Some(file)) => {
                budget.write(file, bytemuck::cast_slice(more))?;
                // The old map goes first, since `ulimit -v` counts both.
                *source = Vec::new().into();
                *source = Source::map(file).map_err(|cause| budget.failure(cause))?;
            }
            _ => unreachable!("only dense values of our own can grow"),
        }
        Ok(())
    }
}
