//! The random order in which vertices are visited.

use nearfold_core::random::Key;

/// The edges of this many vertices fit in a core's cache.
const WINDOW: usize = 256;

pub(crate) fn shuffle<T>(items: &mut [T], key: Key) {
    (1..items.len()).for_each(|at| items.swap(at, key.below(at as u64, at + 1)));
}

/// Every vertex once: windows of consecutive vertices in random order, each shuffled within itself.
pub(crate) fn shuffled(vertices: usize, key: Key) -> Vec<u32> {
    let mut firsts: Vec<u32> = (0..vertices as u32).step_by(WINDOW).collect();
    shuffle(&mut firsts, key.child(u64::MAX));
    let mut order = Vec::with_capacity(vertices);
    for first in firsts {
        let start = order.len();
        order.extend((first..vertices as u32).take(WINDOW));
        shuffle(&mut order[start..], key.child(first.into()));
    }
    order
}
