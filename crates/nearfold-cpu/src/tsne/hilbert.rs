//! Indices along a Hilbert curve in one to three dimensions, by Skilling's transposed form.

/// Points that are done together, one in each vector lane.
pub(super) const BATCH: usize = 16;

/// `cells` holds each point's cell along each axis, in `bits` bits.
#[inline(always)]
pub(super) fn indices(mut cells: [[u32; BATCH]; 3], dims: usize, bits: u32) -> [u32; BATCH] {
    for bit in (1..bits).rev() {
        let below = (1 << bit) - 1;
        for axis in 0..dims {
            let (mut first, mut own) = (cells[0], cells[axis]);
            for (first, own) in first.iter_mut().zip(&mut own) {
                // A set bit reflects the first axis; a clear one swaps it with this axis.
                let set = (*own >> bit & 1).wrapping_neg();
                let swapped = (*first ^ *own) & below & !set;
                (*first, *own) = (*first ^ (below & set | swapped), *own ^ swapped);
            }
            cells[axis] = own;
            cells[0] = first;
        }
    }
    // The interleaved bits are the index's Gray code.
    let mut indices = [0; BATCH];
    for bit in (0..bits).rev() {
        for cells in &cells[..dims] {
            indices
                .iter_mut()
                .zip(cells)
                .for_each(|(index, cell)| *index = *index << 1 | (*index ^ cell >> bit) & 1);
        }
    }
    indices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_visits_every_cell_in_single_steps() {
        for dims in 1..=3 {
            let cell = |at: u32| [0, 1, 2].map(|axis| at >> (3 * axis) & 7);
            let index = |at: u32| indices(cell(at).map(|along| [along; BATCH]), dims, 3)[0];
            let mut order: Vec<u32> = (0..1 << (3 * dims)).collect();
            order.sort_by_key(|&at| index(at));
            assert!(order.iter().zip(0..).all(|(&at, rank)| index(at) == rank));
            let step = |pair: &[u32]| {
                (0..3).map(|axis| cell(pair[0])[axis].abs_diff(cell(pair[1])[axis])).sum::<u32>()
            };
            assert!(order.windows(2).all(|pair| step(pair) == 1), "{dims} dimensions");
        }
    }
}
