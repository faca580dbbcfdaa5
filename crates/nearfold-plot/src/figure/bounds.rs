//! An upright box.

use crate::drawing::shapes::Position;

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub low: Position,
    pub high: Position,
}

impl Bounds {
    pub(super) fn size(self) -> [f32; 2] {
        [0, 1].map(|axis| self.high[axis] - self.low[axis])
    }

    pub(super) fn centre(self) -> Position {
        [0, 1].map(|axis| self.low[axis].midpoint(self.high[axis]))
    }

    /// The box that reaches `half` to each side of `centre`, moved as little as brings it inside this one.
    pub(super) fn holding(self, centre: Position, half: [f32; 2]) -> Self {
        let low = [0, 1].map(|axis| {
            (centre[axis] - half[axis]).min(self.high[axis] - 2.0 * half[axis]).max(self.low[axis])
        });
        Self { low, high: [0, 1].map(|axis| low[axis] + 2.0 * half[axis]) }
    }

    /// Its point that is nearest to `place`.
    pub(super) fn nearest(self, place: Position) -> Position {
        [0, 1].map(|axis| place[axis].clamp(self.low[axis], self.high[axis]))
    }

    pub(super) fn contains(self, place: Position) -> bool {
        self.nearest(place) == place
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        (0..2).all(|axis| self.low[axis] < other.high[axis] && other.low[axis] < self.high[axis])
    }

    /// Whether the line between two places passes through it.
    pub(super) fn is_crossed(self, from: Position, to: Position) -> bool {
        let (mut enters, mut leaves) = (0.0_f32, 1.0_f32);
        for axis in 0..2 {
            let [a, b] =
                [self.low, self.high].map(|side| (side[axis] - from[axis]) / (to[axis] - from[axis]));
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
        enters < leaves
    }
}
