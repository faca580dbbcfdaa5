//! NN-descent. Most steps join groups of rows in dense tiles, so that a row which is fetched meets many others. Rounds
//! among quantised rows score single pairs instead, since most of their pairs have met already.

mod binary;
mod cells;
mod dense;
mod join;
mod lists;
mod min_hash;
mod round;
mod sparse;
mod unmet;
mod whole_joins;

use std::ops::Range;

use nearfold_core::backend::{
    Candidates, Descent, DescentCost, DescentShape, Groups, IvfPlan, Queries, Search, SparseRows, bytes_of,
};
use nearfold_core::index::SparseIndex;
use nearfold_core::{Context, MatrixView, Measure, Neighbors, Result};
use rayon::prelude::*;

use super::ivf::IvfIndex;
use super::probing::Results;
use super::rerank::rescore;
use super::shortlist::Shortlist;
use crate::device::Cpu;
use crate::panels::Term;
use crate::parallel::ProgressCounter;
use crate::tables::blocks::Table;
use binary::BitScorer;
use cells::Cells;
use dense::{ByteScorer, FloatScorer};
use join::{Joiner, PANEL, Scorer};
use lists::{CandidateLists, Member};
use round::Round;
use sparse::{Agreement, Overlap, Product, SparseScorer};
use unmet::NewPairJoiner;
use whole_joins::WholeJoins;

/// In the time of scanning one byte of a cell: what the rounds take for each value of a row, and for its list.
const VALUE_COST: f64 = 1600.0;
const ROW_COST: f64 = 3e5;
/// A float takes as long to scan as so many bytes.
const FLOAT_COST: f64 = 4.0;
/// So many rows are reranked in one task.
const TASK_ROWS: usize = 64;

impl Descent for Cpu {
    fn descent_cost(&self, plan: &IvfPlan, quantized: bool) -> Option<DescentCost> {
        let [scanned, joined] = [plan.quantized, quantized].map(|bytes| if bytes { 1.0 } else { FLOAT_COST });
        let per_probed_value = joined / scanned;
        Some(DescentCost {
            per_probed_value,
            per_value: VALUE_COST * per_probed_value,
            per_row: ROW_COST / scanned,
            probes_mutually: true,
        })
    }

    fn dense_candidates<'a>(
        &'a self,
        table: &'a Table<'_>,
        index: IvfIndex,
        plan: &IvfPlan,
        length: usize,
    ) -> Result<Box<dyn Candidates<Self> + 'a>> {
        let data = table.view();
        let rows = Rows::Dense(data, plan.measure, Box::new(Cells::new(data, index)));
        Ok(match plan.quantized {
            true => {
                let scorer = self.install(|| ByteScorer::new(self.simd, data, &plan.centre));
                Box::new(DescentState {
                    for_pairs: ByteScorer::for_pairs,
                    ..DescentState::new(self, rows, scorer, length)
                })
            }
            false => DescentState::boxed(
                self,
                rows,
                FloatScorer { rows: data, term: Term::of(plan.measure) },
                length,
            ),
        })
    }

    fn sparse_candidates<'a>(
        &'a self,
        table: SparseRows<'a>,
        length: usize,
    ) -> Result<Box<dyn Candidates<Self> + 'a>> {
        let rows = Rows::Sparse(table);
        Ok(match table.measure {
            _ if BitScorer::suits(table) => {
                DescentState::boxed(self, rows, self.install(|| BitScorer::new(table)), length)
            }
            Measure::Manhattan => {
                DescentState::boxed(self, rows, SparseScorer::<Overlap>::new(table), length)
            }
            Measure::Hamming => {
                DescentState::boxed(self, rows, SparseScorer::<Agreement>::new(table), length)
            }
            _ => DescentState::boxed(self, rows, SparseScorer::<Product>::new(table), length),
        })
    }

    fn descent_bytes(&self, DescentShape { rows, columns, entries, length }: DescentShape) -> f64 {
        let (count, threads) = (rows as f64, self.threads() as f64);
        // A row that all others list has them all in its group.
        let common = CandidateLists::bytes(count, length) + bytes_of::<u32>(4.0 * count);
        let round = Round::bytes(count, length);
        common
            + match entries {
                Some(entries) => {
                    let (columns, entries) = (columns as f64, entries as f64);
                    round
                        + BitScorer::bytes(count, entries, threads)
                            .max(threads * sparse::panel_bytes(count, columns, entries))
                }
                None => {
                    let profile = self.search_profile(rows, columns, length, Measure::Euclidean);
                    let panels = threads * bytes_of::<f32>((PANEL * columns) as f64);
                    Cells::bytes(count, profile.widest_projection)
                        + WholeJoins::bytes(profile.cells as f64)
                        + (round + NewPairJoiner::bytes(count, length, threads))
                            .max(Cells::probing_bytes(count))
                        + ByteScorer::bytes(count, columns)
                        + panels
                }
            }
    }
}

enum Rows<'a> {
    Dense(MatrixView<'a>, Measure, Box<Cells<'a>>),
    Sparse(SparseRows<'a>),
}

struct DescentState<'a, T> {
    cpu: &'a Cpu,
    rows: Rows<'a>,
    scorer: T,
    /// The scorer, if it is fast for single pairs too.
    for_pairs: fn(&T) -> Option<&ByteScorer>,
    lists: CandidateLists,
    /// All rows, with near ones together, so that what they share is in cache.
    order: Vec<u32>,
    round: Round,
}

impl<'a, T: Scorer + Send + 'a> DescentState<'a, T> {
    fn boxed(cpu: &'a Cpu, rows: Rows<'a>, scorer: T, length: usize) -> Box<dyn Candidates<Cpu> + 'a> {
        Box::new(Self::new(cpu, rows, scorer, length))
    }

    fn new(cpu: &'a Cpu, rows: Rows<'a>, scorer: T, length: usize) -> Self {
        let order = match &rows {
            Rows::Dense(_, _, cells) => cells.order(),
            Rows::Sparse(table) => (0..table.rows.rows() as u32).collect(),
        };
        Self {
            for_pairs: |_| None,
            lists: cpu.install(|| CandidateLists::new(order.len(), length)),
            cpu,
            rows,
            scorer,
            order,
            round: Round::default(),
        }
    }

    /// Gives a row's first `candidates` their true distances.
    fn rerank(&self, row: u32, candidates: usize, list: &mut Shortlist) {
        list.reset(candidates, Neighbors::MISSING);
        let entries = self.lists.entries(row).take(candidates);
        if matches!(self.rows, Rows::Sparse(table) if !table.measure.counts_columns()) {
            entries.clone().for_each(|(_, other)| self.scorer.locate(other));
            entries.clone().for_each(|(_, other)| self.scorer.prefetch(other));
        }
        for (score, other) in entries {
            let distance = match self.rows {
                Rows::Sparse(SparseRows { rows, measure, .. }) if !measure.counts_columns() => {
                    SparseIndex::distance(rows, measure, [row as usize, other as usize])
                }
                _ => score,
            };
            list.push(distance, other);
        }
        if let Rows::Dense(data, measure, _) = self.rows {
            rescore(self.cpu.simd, data, measure, data.row(row as usize), list.best());
        }
    }
}

impl<'a, T: Scorer + Send + 'a> Candidates<Cpu> for DescentState<'a, T> {
    fn seed(&mut self, steps: Range<usize>, context: Context<'_>) -> Result<()> {
        let Self { cpu, rows, scorer, lists, order, round, .. } = self;
        // Frees the round's groups before seeding allocates its own.
        *round = Round::default();
        cpu.install(|| match rows {
            Rows::Dense(_, _, cells) => cells.probe((scorer, lists), steps, context),
            Rows::Sparse(table) => steps.clone().try_for_each(|number| {
                let share = |number: usize| (number - steps.start) as f64 / steps.len() as f64;
                let (joiner, context) =
                    (Joiner::new(cpu.simd, scorer, lists), context.part(share(number), share(number + 1)));
                min_hash::join_table(&joiner, *table, number, context).map(|hashed| *order = hashed)
            }),
        })
    }

    fn join(&mut self, groups: &Groups, leaders: Range<usize>, context: Context<'_>) -> Result<()> {
        let members = |at: usize, group: &mut Vec<Member>| {
            let rows = &groups.members[groups.starts[at] as usize..groups.starts[at + 1] as usize];
            group.extend(rows.iter().skip(leaders.start).copied().map(Member::fresh));
            leaders.len()
        };
        let joiner = Joiner::new(self.cpu.simd, &self.scorer, &mut self.lists);
        self.cpu.install(|| joiner.join(groups.starts.len() - 1, members, true, context))
    }

    fn join_neighbors(&mut self, wanted: usize, context: Context<'_>) -> Result<()> {
        let Self { cpu, rows, scorer, for_pairs, lists, order, round } = self;
        let simd = cpu.simd;
        cpu.install(|| {
            round.begin(simd, lists);
            lists.limit_to(wanted);
            let in_tiles = |lists: &mut CandidateLists, rows: &[u32], context| {
                let joiner = Joiner { listed: Some(&round.forward), ..Joiner::new(simd, scorer, lists) };
                joiner.join(rows.len(), |at, group| round.members(simd, &rows[at..], group), true, context)
            };
            if let (Rows::Dense(_, _, cells), Some(scorer)) = (rows, for_pairs(scorer)) {
                let (usual, hubs): (Vec<_>, Vec<_>) =
                    order.par_iter().partition(|&&row| round.listed_by(row) <= NewPairJoiner::MAX_LISTED_BY);
                let (joiner, share) = (
                    NewPairJoiner { simd, scorer, lists: lists.share(), probed: &cells.probed },
                    usual.len() as f64 / order.len() as f64,
                );
                joiner.join(round, &usual, context.part(0.0, share))?;
                in_tiles(lists, &hubs, context.part(share, 1.0))?;
            } else {
                in_tiles(lists, order, context)?;
            }
            lists.limit_to(lists.length);
            Ok(())
        })
    }

    fn nearest(
        &self,
        queries: Queries<'_>,
        k: usize,
        candidates: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let (rows, in_place) = match queries {
            Queries::Rows(rows) => (rows, false),
            _ => (&self.order[..], true),
        };
        let mut results = Results::new(rows.len(), k);
        let outputs = results.outputs();
        let counter = ProgressCounter::new(context, rows.len());
        let write = |(task, rows): (usize, &[u32])| {
            let mut list = Shortlist::new(self.cpu.simd, candidates, Neighbors::MISSING);
            for (at, &row) in (task * TASK_ROWS..).zip(rows) {
                self.rerank(row, candidates, &mut list);
                // SAFETY: each query has its own place in the result.
                list.write_sorted(unsafe { outputs.list(if in_place { row as usize } else { at }) });
            }
            counter.add(rows.len())
        };
        self.cpu.install(|| rows.par_chunks(TASK_ROWS).enumerate().try_for_each(write))?;
        Ok(results.into_neighbors())
    }
}
