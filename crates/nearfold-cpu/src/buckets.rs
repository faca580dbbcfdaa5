//! A stable counting sort into numbered buckets.

pub(crate) struct Buckets<T> {
    /// Bucket by bucket, each in the order that they came.
    pub values: Vec<T>,
    /// Where each bucket starts, and where the last one ends.
    starts: Vec<usize>,
}

impl<T: Clone + Default> Buckets<T> {
    /// From `entries` of a bucket and a value.
    pub fn new(count: usize, entries: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // Each bucket's size goes two places on. After the running sum, the place one on is its cursor.
        let mut starts = vec![0; count + 2];
        entries.clone().for_each(|(bucket, _)| starts[bucket + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut values = vec![T::default(); starts[count + 1]];
        entries.for_each(|(bucket, value)| {
            values[starts[bucket + 1]] = value;
            starts[bucket + 1] += 1;
        });
        Self { values, starts }
    }

    pub fn of(&self, bucket: usize) -> &[T] {
        &self.values[self.starts[bucket]..self.starts[bucket + 1]]
    }
}
