//! Which rows each shard has, and where they wait for its search.

use std::ops::Range;

use nearfold_core::backend::Kernels;
use nearfold_core::index::shards::Router;
use nearfold_core::table::DenseTable;
use nearfold_core::{Context, Input, MatrixView, Result};

use super::spill::Spill;
use crate::call::Run;
use crate::preprocess::{Block, Streamed};

pub(super) struct Shards<'d, 'a> {
    pub data: &'d Streamed<'a>,
    /// Each shard's rows, in rising order.
    pub members: Vec<Vec<u32>>,
    /// Their preprocessed values, if picking them from the input would read a whole file for each shard.
    spill: Option<Spill>,
}

impl<'d, 'a> Shards<'d, 'a> {
    /// One shard of all rows.
    pub fn whole(data: &'d Streamed<'a>) -> Self {
        Self { data, members: vec![Vec::from_iter(0..data.row_count() as u32)], spill: None }
    }

    pub fn route<B: Kernels>(
        run: &Run<'_, B>,
        data: &'d Streamed<'a>,
        router: &Router,
        context: Context<'_>,
    ) -> Result<Self> {
        let (backend, mut members) = (run.backend, vec![Vec::new(); router.floors.len()]);
        let folder = run.call.settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let mut spill = data.blocks.spills.then(|| Spill::create(folder, members.len())).transpose()?;
        data.for_each_block(backend, context, |first, block, context| {
            let joined = match block {
                Block::Backend(rows) if run.on_gpu() && spill.is_none() => {
                    let table = backend.as_table(rows);
                    match backend.device_view(&table) {
                        Ok(rows) => router.route(backend, Input::Device(rows), context)?,
                        Err(_) => {
                            let all = Vec::from_iter(0..backend.shape(&table).0 as u32);
                            router.route(
                                backend,
                                (&backend.to_host(backend.select_rows(&table, &all)?)?).into(),
                                context,
                            )?
                        }
                    }
                }
                block => {
                    let rows = block.into_host(backend)?;
                    let joined = router.route(backend, rows.view().into(), context)?;
                    spill.iter_mut().try_for_each(|spill| spill.append(rows.view().dense(), &joined))?;
                    joined
                }
            };
            for (members, joined) in members.iter_mut().zip(joined) {
                members.extend(joined.iter().map(|row| first as u32 + row));
            }
            Ok(())
        })?;
        members.iter_mut().for_each(Vec::shrink_to_fit);
        Ok(Self { data, members, spill })
    }

    /// Calls `work` with these stretches of a shard's members, and their table. The `buffer` is kept for the next.
    pub fn with_table<B: Kernels, T>(
        &self,
        backend: &B,
        (shard, stretches): (usize, &[Range<usize>]),
        buffer: &mut Vec<f32>,
        work: impl FnOnce(&[u32], &DenseTable<'_, B>) -> Result<T>,
    ) -> Result<T> {
        let rows = Vec::from_iter(
            stretches.iter().flat_map(|stretch| &self.members[shard][stretch.clone()]).copied(),
        );
        let Some(spill) = &self.spill else {
            return self.data.with_rows(backend, &rows, buffer, |table| work(&rows, table));
        };
        let columns = self.data.stats.mean.len();
        let values = Streamed::room_in(buffer, rows.len() * columns);
        spill.read((shard, stretches), columns, values)?;
        work(&rows, &DenseTable::load(backend, MatrixView::new(values, rows.len(), columns)?)?)
    }
}
