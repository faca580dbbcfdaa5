//! Barnes-Hut repulsion: a group of targets, one in each vector lane, traverses the tree once for an interaction list.

use std::ops::Range;

use nearfold_core::backend::Tree;

use super::forces::{cauchy, student};
use super::point::padded;
use super::tree::{BarnesHutTree, Corners, Mass, enclose};
use crate::parallel::{Disjoint, reduce};
use crate::simd::{Lanes, SimdLevel, Vector, with_simd};

pub(super) const GROUP: usize = Tree::GROUP;
/// The highest level whose nodes fit inside a group.
const GROUP_LEVEL: usize = 2;
/// The interaction list is applied this many masses at a time, while they are in the first-level cache.
const LIST: usize = 256;
/// Three siblings wait at each of at most 17 levels.
const STACK: usize = 64;
const TASK_GROUPS: usize = 8;
/// A vector loaded from the right place has its 0 in the lane of a given point.
const ALL_BUT_ONE: [f32; 2 * GROUP] = {
    let mut mask = [1.0; 2 * GROUP];
    mask[GROUP] = 0.0;
    mask
};

/// Axis by axis `Σ q w δ`, and then `Σ q`, for each target of a group.
type Sums = [[f32; GROUP]; 4];

#[derive(Clone, Copy)]
pub(super) struct Traversal<'a> {
    pub simd: SimdLevel,
    pub tree: &'a BarnesHutTree,
    pub theta: f32,
    pub dof: f32,
}

impl Traversal<'_> {
    /// Writes each point's force, and returns `Z`.
    pub fn repel<const N: usize>(self, forces: &mut [[f32; N]]) -> f64 {
        let (points, forces) = (self.tree.points(), Disjoint::new(forces));
        let group = |group: usize| {
            let own = group * GROUP..points.len().min((group + 1) * GROUP);
            let sums = self.sums(own.len(), |at| points[own.start + at], own.clone());
            for (at, place) in own.clone().enumerate() {
                let force = std::array::from_fn(|axis| if axis < 3 { sums[axis][at] } else { 0.0 });
                // SAFETY: each point is at one place in the tree.
                let out = unsafe { forces.slice(self.tree.number(place), 1) };
                out[0] = force;
            }
            sums[3][..own.len()].iter().map(|&sum| f64::from(sum)).sum::<f64>()
        };
        reduce(
            0..points.len().div_ceil(GROUP),
            TASK_GROUPS,
            &|groups| groups.map(group).sum::<f64>(),
            &|a, b| a + b,
        )
    }

    /// `target(at)` gives each of `count` targets. If they are points of the tree, `own` holds their places.
    pub fn sums(self, count: usize, target: impl Fn(usize) -> Mass, own: Range<usize>) -> Sums {
        let points: [[f32; 3]; GROUP] = std::array::from_fn(|at| padded(&target(at.min(count - 1))));
        let targets = [0, 1, 2].map(|axis| points.map(|point| point[axis]));
        let bounds = points.iter().fold([points[0]; 2], |bounds, &point| enclose(bounds, [point; 2]));
        let mut sums = [[0.0; GROUP]; 4];
        let mut interact = |masses: &[Mass], are_targets: bool| {
            let group = Interactions { targets: &targets, masses, dof: self.dof };
            with_simd!(self.simd, |simd| match (self.tree.dims == 3, self.dof == 1.0 && !are_targets) {
                (true, true) => group.add::<_, 3, true>(simd, false, &mut sums),
                (false, true) => group.add::<_, 2, true>(simd, false, &mut sums),
                (_, false) => group.add::<_, 3, false>(simd, are_targets, &mut sums),
            });
        };
        interact(&self.tree.points()[own.clone()], true);
        with_simd!(self.simd, |simd| self.gather(simd, bounds, own, |masses| interact(masses, false)));
        sums
    }

    /// Passes to `interact` the masses that summarise every point outside `own`.
    #[inline(always)]
    fn gather<S: Lanes>(
        self,
        _simd: S,
        [low, high]: Corners,
        own: Range<usize>,
        mut interact: impl FnMut(&[Mass]),
    ) {
        let (mut list, mut listed) = ([[0.0; 4]; LIST + 4], 0);
        let (mut stack, mut depth) = ([(self.tree.levels.len() as u32 - 1, 0u32); STACK], 1);
        let (opening, floor) = (self.theta * self.theta, Tree::floor(self.dof));
        while depth > 0 {
            depth -= 1;
            let (level, first) = (stack[depth].0 as usize - 1, 4 * stack[depth].1 as usize);
            let masses: &[Mass; 4] =
                self.tree.levels[level].masses[first..].first_chunk().expect("levels are padded");
            if level == 0 {
                list[listed..listed + 4].copy_from_slice(masses);
                listed += 4;
            } else {
                let sizes = &self.tree.levels[level].sizes[first..first + 4];
                let mut distance_squared = [floor; 4];
                for axis in 0..3 {
                    for (distance_squared, mass) in distance_squared.iter_mut().zip(masses) {
                        let larger = |a: f32, b: f32| if a > b { a } else { b };
                        let gap = larger(larger(low[axis] - mass[axis], mass[axis] - high[axis]), 0.0);
                        *distance_squared += gap * gap;
                    }
                }
                // Without branches, since the outcome is as good as random.
                for (child, node) in (0..4).zip(first..) {
                    let holds_own = (node << (2 * level) < own.end) & ((node + 1) << (2 * level) > own.start);
                    let accepted = !holds_own
                        & ((sizes[child] < opening * distance_squared[child]) | (sizes[child] < 0.0));
                    (list[listed], stack[depth]) = (masses[child], (level as u32, node as u32));
                    listed += usize::from(accepted);
                    depth += usize::from(!accepted & (!holds_own | (level > GROUP_LEVEL)));
                }
            }
            if listed >= LIST || depth == 0 {
                interact(&list[..listed]);
                listed = 0;
            }
        }
    }
}

struct Interactions<'a> {
    targets: &'a [[f32; GROUP]; 3],
    masses: &'a [Mass],
    dof: f32,
}

impl Interactions<'_> {
    /// `PLAIN` promises one degree of freedom, and masses that are not the targets.
    #[inline(always)]
    fn add<S: Lanes, const AXES: usize, const PLAIN: bool>(
        &self,
        simd: S,
        are_targets: bool,
        sums: &mut Sums,
    ) {
        let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
        for lane in (0..GROUP).step_by(S::F32_LANES) {
            let (mut own, mut forces, mut total) = ([zero; AXES], [zero; AXES], zero);
            for (own, targets) in own.iter_mut().zip(self.targets) {
                *own = Vector::load(simd, &targets[lane..]);
            }
            for (at, mass) in self.masses.iter().enumerate() {
                let mut deltas = own;
                for (delta, &other) in deltas.iter_mut().zip(mass) {
                    *delta = *delta - Vector::splat(simd, other);
                }
                let [w, kernel] =
                    if PLAIN { [cauchy(simd, one, &deltas); 2] } else { student(simd, self.dof, &deltas) };
                // A target's own 1 is masked, not subtracted afterwards: it would swamp a sparse layout's sum.
                let q = kernel
                    * match !PLAIN && are_targets {
                        true => Vector::load(simd, &ALL_BUT_ONE[GROUP + lane - at..]),
                        false => Vector::splat(simd, mass[3]),
                    };
                total = total + q;
                for (force, delta) in forces.iter_mut().zip(deltas) {
                    *force = (q * w).mul_add(delta, *force);
                }
            }
            for (sums, force) in sums.iter_mut().zip(forces) {
                (Vector::load(simd, &sums[lane..]) + force).store(&mut sums[lane..]);
            }
            (Vector::load(simd, &sums[3][lane..]) + total).store(&mut sums[3][lane..]);
        }
    }
}
