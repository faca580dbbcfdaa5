//! Transposes a few queries' shortlists: for each candidate, the queries that list it.

use std::ops::Range;

use nearfold_core::backend::bytes_of;

use super::shortlist::Shortlist;

#[derive(Default)]
pub(super) struct Pairs {
    /// For each of the table's rows. All are 0 between calls.
    counts: Vec<u32>,
    /// In rising order, which is that of their addresses.
    candidates: Vec<u32>,
    /// Where each candidate's pairs start, and where the last one's end.
    starts: Vec<u32>,
    queries: Vec<u16>,
    /// The pair of each entry of each list.
    places: Vec<u32>,
}

impl Pairs {
    /// At worst each pair has a candidate and a start of its own. The vectors double as they grow.
    pub fn bytes(rows: f64, pairs: f64) -> f64 {
        bytes_of::<u32>(rows) + 2.0 * (3.0 * bytes_of::<u32>(pairs) + bytes_of::<u16>(pairs))
    }

    /// There are at most 2¹⁶ lists, of a table with so many `rows`.
    pub fn group(&mut self, lists: &mut [Shortlist], rows: usize) {
        let Self { counts, candidates, starts, queries, places } = self;
        let total: usize = lists.iter_mut().map(|list| list.best().1.len()).sum();
        if counts.len() != rows {
            // The system zeroes only the pages that a few queries touch.
            *counts = vec![0; rows];
        }
        candidates.resize(total + 1, 0);
        let (counts, met, mut distinct) = (&mut counts[..], &mut candidates[..], 0);
        for list in &mut *lists {
            for &row in list.best().1 {
                met[distinct] = row;
                distinct += usize::from(counts[row as usize] == 0);
                counts[row as usize] += 1;
            }
        }
        candidates.truncate(distinct);
        candidates.sort_unstable();

        // The counts become starts, and grow into ends.
        starts.clear();
        let end = candidates.iter().fold(0, |start, &row| {
            starts.push(start);
            start + std::mem::replace(&mut counts[row as usize], start)
        });
        starts.push(end);
        queries.resize(total, 0);
        places.resize(total, 0);
        let (queries, mut places) = (&mut queries[..], places.iter_mut());
        for (list, query) in lists.iter_mut().zip(0..) {
            for (&row, place) in list.best().1.iter().zip(&mut places) {
                *place = counts[row as usize];
                (queries[*place as usize], counts[row as usize]) = (query, *place + 1);
            }
        }
        candidates.iter().for_each(|&row| counts[row as usize] = 0);
    }

    pub fn candidates(&self) -> &[u32] {
        &self.candidates
    }

    /// The pairs of the candidate at this place.
    #[inline(always)]
    pub fn of(&self, place: usize) -> Range<usize> {
        self.starts[place] as usize..self.starts[place + 1] as usize
    }

    /// Each pair's query.
    pub fn queries(&self) -> &[u16] {
        &self.queries
    }

    /// Gives the same lists a new score from each pair.
    pub fn rescore(&self, lists: &mut [Shortlist], scores: &[f32]) {
        let mut places = &self.places[..];
        for list in lists {
            let listed = list.best().0;
            listed.iter_mut().zip(places).for_each(|(score, &place)| *score = scores[place as usize]);
            places = &places[listed.len()..];
        }
    }
}
