//! The transform of one new row, with the map held fixed.

use nearfold_core::backend::{Anchors, TsnePlacing, UmapForces, UmapPlacing};

use super::{Rows, dot, kernel, widen};

fn anchors_of<'a>(
    map: &'a Rows,
    anchors: &'a Anchors,
    row: usize,
) -> impl Iterator<Item = (&'a Vec<f64>, f64)> {
    (row * anchors.k..(row + 1) * anchors.k)
        .map(|at| (&map[anchors.rows[at] as usize], f64::from(anchors.weights[at])))
}

pub fn tsne(map: &Rows, field: &Rows, anchors: &Anchors, spec: &TsnePlacing) -> Rows {
    let (lattice, dims) = (spec.lattice, map[0].len());
    // Each node weighs the product of a tent along every axis.
    let read = |place: &[f64], axis: usize| -> f64 {
        let tent = |node: usize, along: usize| {
            let (count, stride) =
                (lattice.nodes[along] as usize, lattice.nodes[..along].iter().product::<u32>() as usize);
            let at = (place[along] - f64::from(lattice.origin[along])) / f64::from(lattice.spacing);
            (1.0 - (at.clamp(0.0, count as f64 - 1.0) - (node / stride % count) as f64).abs()).max(0.0)
        };
        (0..field.len())
            .map(|node| field[node][axis] * (0..dims).map(|along| tent(node, along)).product::<f64>())
            .sum()
    };
    let mut places = widen(&anchors.start);
    for (row, place) in places.iter_mut().enumerate() {
        let mut velocity = vec![0.0; dims];
        for _ in 0..spec.iterations {
            let pull = kernel::pull(place, anchors_of(map, anchors, row), f64::from(spec.dof));
            for axis in 0..dims {
                let gradient = f64::from(spec.exaggeration) * pull[axis] - read(place, axis);
                velocity[axis] =
                    f64::from(spec.momentum) * velocity[axis] - f64::from(spec.learning_rate) * gradient;
            }
            place.iter_mut().zip(&velocity).for_each(|(along, speed)| *along += speed);
        }
    }
    places
}

/// `pool` has a point in each row.
pub fn umap(map: &Rows, pool: &Rows, anchors: &Anchors, spec: &UmapPlacing) -> Rows {
    let forces = spec.forces;
    let [a, b, repulsion, rate] = [forces.a, forces.b, forces.repulsion, forces.negative_rate].map(f64::from);
    let mut places = widen(&anchors.start);
    for (row, place) in places.iter_mut().enumerate() {
        let degree: f64 = anchors_of(map, anchors, row).map(|anchor| anchor.1).sum();
        let (count, mut moments) =
            (forces.negatives(degree as f32), super::umap::Averages::new(1, place.len(), &spec.forces));
        for (epoch, &step) in (0..).zip(&spec.steps) {
            let mut gradient = vec![0.0; place.len()];
            let mut add = |other: &Vec<f64>, scale: f64, limit: f64, force: &dyn Fn(f64, f64) -> f64| {
                let delta: Vec<f64> = place.iter().zip(other).map(|(own, other)| own - other).collect();
                let s = dot(&delta, &delta) + f64::from(UmapForces::TINY);
                let factor = force(s, a * s.powf(b));
                gradient
                    .iter_mut()
                    .zip(delta)
                    .for_each(|(sum, delta)| *sum += scale * (factor * delta).clamp(-limit, limit));
            };
            for (anchor, weight) in anchors_of(map, anchors, row) {
                add(anchor, -2.0 * weight, f64::INFINITY, &|s, t| 2.0 * b * t / (s * (1.0 + t)));
            }
            for negative in &pool[UmapPlacing::window(anchors.keys[row], epoch)..][..count] {
                let push = |s: f64, t: f64| {
                    2.0 * b * repulsion / ((f64::from(UmapForces::SOFTENING) + s) * (1.0 + t))
                };
                add(negative, rate * degree / count as f64, f64::from(UmapForces::CLIP), &push);
            }
            moments.add(&vec![gradient]);
            place
                .iter_mut()
                .enumerate()
                .for_each(|(axis, along)| *along += f64::from(step) * moments.direction(0, axis));
        }
    }
    places
}
