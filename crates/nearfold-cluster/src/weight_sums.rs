//! Sums of edge weights by the group at the far end.

/// A sparse accumulator: a dense table that is emptied in time proportional to the groups touched.
pub(crate) struct WeightSums {
    sums: Vec<f64>,
    /// The groups that have a sum, in the order that they were first touched, and room for one more.
    touched: Vec<u32>,
    count: usize,
}

impl WeightSums {
    pub fn new(groups: usize) -> Self {
        Self { sums: vec![0.0; groups], touched: vec![0; groups + 1], count: 0 }
    }

    /// `weight` must be positive, since a sum of 0 marks a group that has not been touched.
    #[inline]
    pub fn add(&mut self, group: u32, weight: f64) {
        let sum = &mut self.sums[group as usize];
        // Whether a group is new is hard to predict, so it is always written and only sometimes kept.
        self.touched[self.count] = group;
        self.count += usize::from(*sum == 0.0);
        *sum += weight;
    }

    #[inline]
    pub fn get(&self, group: u32) -> f64 {
        self.sums[group as usize]
    }

    /// Visits every sum and empties the table.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, f64)) {
        for &group in &self.touched[..std::mem::take(&mut self.count)] {
            visit(group, std::mem::take(&mut self.sums[group as usize]));
        }
    }
}
