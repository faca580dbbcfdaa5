//! Rows that are equal to each other.
//!
//! Duplicates fill each other's neighbour lists, and those of the rows around them. Where that matters, a graph joins only
//! the distinct rows, and each duplicate gets the result of its first.

use nearfold_core::backend::Device;
use nearfold_core::method::Method;
use nearfold_core::random::Key;
use nearfold_core::{Graph, Matrix, MatrixView, Neighbors, Result, RowsView};
use nearfold_cpu::Cpu;

use super::duplicate_index::DuplicateIndex;

/// Crowding is measured among this many neighbours, so that maps and clusters of the same rows agree on it.
const SAMPLE_NEIGHBORS: usize = 14;
const SAMPLE_ROWS: usize = 512;
/// Fewer wasted neighbours than this share are not worth a second search.
const CROWDED_SHARE: f64 = 0.02;

#[derive(Debug, Clone, PartialEq)]
pub struct Duplicates {
    /// The first of each set of equal rows, in rising order.
    pub distinct: Vec<u32>,
    /// Each row's place in `distinct`.
    pub groups: Vec<u32>,
}

impl Duplicates {
    /// `earlier` gives a lower row that equals a row, if there is one. `None` if there never is.
    fn find(rows: usize, mut earlier: impl FnMut(usize) -> Option<usize>) -> Option<Self> {
        let (mut distinct, mut groups) = (Vec::new(), Vec::with_capacity(rows));
        for row in 0..rows {
            groups.push(earlier(row).map_or(distinct.len() as u32, |other| groups[other]));
            if groups[row] as usize == distinct.len() {
                distinct.push(row as u32);
            }
        }
        (distinct.len() < rows).then_some(Self { distinct, groups })
    }

    /// By the rows' content.
    pub fn of_rows(cpu: &Cpu, rows: RowsView<'_>) -> Option<Self> {
        let mut copies = DuplicateIndex::new(cpu, rows).copies(cpu, rows).into_iter().peekable();
        copies.peek()?;
        Self::find(rows.rows(), |row| copies.next_if(|copy| copy.0 == row).map(|copy| copy.1))
    }

    /// By lists whose first entries are at distance 0, where `equal` agrees.
    pub fn of_lists(lists: &Neighbors, equal: impl Fn(usize, usize) -> bool) -> Option<Self> {
        Self::find(lists.rows(), |row| {
            let (nearest, distance) = (lists.indices(row)[0] as usize, lists.distances(row)[0]);
            (distance == 0.0 && nearest < row && equal(row, nearest)).then_some(nearest)
        })
    }

    /// The same for lists from elsewhere, which may have 0 for rows that are only near. Duplicates have equal distances.
    pub fn of_supplied(lists: &Neighbors) -> Option<Self> {
        Self::of_lists(lists, |row, other| lists.distances(row) == lists.distances(other))
    }

    /// Whether one set takes over half of its own rows' lists of `k`, or all together take much of everyone's.
    pub fn crowd<B: Device>(&self, backend: &B, lists: &B::Neighbors, k: usize) -> Result<bool> {
        let length = k.min(SAMPLE_NEIGHBORS);
        if self.has_large_set(k) {
            return Ok(true);
        }
        let sample = Key(0).sample(self.groups.len(), SAMPLE_ROWS);
        let places = sample.iter().flat_map(|&row| (row as usize * k..).take(length));
        let listed = backend.list_entries(lists, places, length)?;
        let wasted = |(at, &row): (usize, &u32)| {
            let present = listed.indices(at).iter().filter(|&&other| other != Neighbors::MISSING);
            let mut groups: Vec<u32> =
                present.chain([&row]).map(|&other| self.groups[other as usize]).collect();
            groups.sort_unstable();
            groups.windows(2).filter(|pair| pair[0] == pair[1]).count()
        };
        let wasted: usize = sample.iter().enumerate().map(wasted).sum();
        Ok(wasted as f64 > CROWDED_SHARE * (sample.len() * length) as f64)
    }

    /// The same where there are no lists yet. Each copy would waste a place in about `k` of them.
    pub fn would_crowd(&self, k: usize) -> bool {
        let rows = self.groups.len();
        self.has_large_set(k) || (rows - self.distinct.len()) as f64 > CROWDED_SHARE * rows as f64
    }

    fn has_large_set(&self, k: usize) -> bool {
        self.sizes().into_iter().any(|size| 2 * (size - 1) >= k.min(SAMPLE_NEIGHBORS))
    }

    fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.distinct.len()];
        self.groups.iter().for_each(|&group| sizes[group as usize] += 1);
        sizes
    }

    /// All rows of these `sets`, which must rise.
    pub fn members(&self, sets: &[u32]) -> Vec<u32> {
        (0..).zip(&self.groups).filter(|row| sets.binary_search(row.1).is_ok()).map(|row| row.0).collect()
    }

    /// The same for several lists that share no set, in one pass.
    pub fn members_of_each(&self, lists: &[Vec<u32>]) -> Vec<Vec<u32>> {
        let (mut list_of, mut members) =
            (vec![usize::MAX; self.distinct.len()], vec![Vec::new(); lists.len()]);
        for (list, sets) in lists.iter().enumerate() {
            sets.iter().for_each(|&set| list_of[set as usize] = list);
        }
        for (row, &set) in (0..).zip(&self.groups) {
            if let Some(members) = members.get_mut(list_of[set as usize]) {
                members.push(row);
            }
        }
        members
    }

    /// The distinct rows' lists of up to `k`, among and in the numbering of those. Crowded ones come out short.
    pub fn merge_lists(&self, lists: &Neighbors, k: usize) -> Neighbors {
        let rows = self.distinct.len();
        let (mut indices, mut distances) = (Vec::with_capacity(rows * k), Vec::with_capacity(rows * k));
        let (mut listed_by, mut entries) = (vec![Neighbors::MISSING; rows], Vec::new());
        for (group, &row) in (0..).zip(&self.distinct) {
            listed_by[group as usize] = group;
            entries.clear();
            for (&other, &distance) in lists.indices(row as usize).iter().zip(lists.distances(row as usize)) {
                if let Some(&other) = self.groups.get(other as usize)
                    && std::mem::replace(&mut listed_by[other as usize], group) != group
                {
                    entries.push((distance, other));
                }
            }
            entries.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            entries.resize(k, (f32::INFINITY, Neighbors::MISSING));
            distances.extend(entries.iter().map(|entry| entry.0));
            indices.extend(entries.iter().map(|entry| entry.1));
        }
        Neighbors::from_sorted(indices, distances, rows, k)
    }

    /// Each set's label, which is unknown unless its known ones agree.
    pub fn merge_labels(&self, labels: &[i64]) -> Vec<i64> {
        let mut merged = vec![None; self.distinct.len()];
        for (&group, &label) in self.groups.iter().zip(labels).filter(|entry| *entry.1 >= 0) {
            let own = merged[group as usize].get_or_insert(label);
            *own = if *own == label { label } else { -1 };
        }
        merged.into_iter().map(|label| label.unwrap_or(-1)).collect()
    }

    /// Each set's mean target.
    pub fn merge_targets(&self, targets: MatrixView<'_>) -> Matrix {
        let (columns, sizes) = (targets.columns(), self.sizes());
        let mut sums = vec![0.0; sizes.len() * columns];
        for (row, &group) in self.groups.iter().enumerate() {
            let sums = sums[group as usize * columns..].iter_mut();
            sums.zip(targets.row(row)).for_each(|(sum, &target)| *sum += f64::from(target));
        }
        Matrix::from_fn(sizes.len(), columns, |set, column| {
            (sums[set * columns + column] / sizes[set] as f64) as f32
        })
    }

    /// A method's graph of all rows, from that of the distinct ones.
    pub fn graph_of_all<M: Method>(&self, graph: &Graph) -> Graph {
        M::with_duplicates(self.distinct.len(), |weight| self.expand_graph(graph, weight))
    }

    /// The distinct rows' graph in the numbering of all rows, with each duplicate joined to its first by `weight`.
    pub fn expand_graph(&self, graph: &Graph, weight: f32) -> Graph {
        let mut members = vec![Vec::new(); self.distinct.len()];
        (0..).zip(&self.groups).for_each(|(row, &group)| members[group as usize].push(row));
        let (mut offsets, mut edges) = (vec![0], Vec::new());
        for (row, &group) in (0..).zip(&self.groups) {
            let (from, same) = (edges.len(), &members[group as usize]);
            if row == same[0] {
                let (others, weights) = graph.row(group as usize);
                edges.extend(
                    others.iter().map(|&other| self.distinct[other as usize]).zip(weights.iter().copied()),
                );
                edges.extend(same[1..].iter().map(|&copy| (copy, weight)));
                edges[from..].sort_unstable_by_key(|edge| edge.0);
            } else {
                edges.push((same[0], weight));
            }
            offsets.push(edges.len() as u64);
        }
        let (columns, weights) = edges.into_iter().unzip();
        Graph::from_sorted(offsets, columns, weights)
    }
}
