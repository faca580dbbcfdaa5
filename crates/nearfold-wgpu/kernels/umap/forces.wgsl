// UMAP's forces on one row, for the fit and the transform. The row is in `own`, as `parts()` vectors, and its
// forces add up in `gradient`. Neighbours are read from `positions`, and negative samples from `pool`.

var<storage> positions: array<Point>;
var<storage> pool: array<Point>;

var<private> own: array<Point, PARTS>;
var<private> gradient: array<Point, PARTS>;

// A constant where it can be, so that the row stays in registers.
fn parts() -> u32 { return select(params.parts, 1u, PARTS == 1u); }

// a s^b, capped so that t / (1 + t) is never NaN.
fn power_term(squared: f32) -> f32 { return exp2(min(params.log_a + params.b * log2(squared), 60.0)); }

fn add_attraction(row: u32, weight: f32) {
    var squared = TINY;
    for (var part = 0u; part < parts(); part++) {
        let delta = own[part] - positions[row * parts() + part];
        squared += dot(delta, delta);
    }
    let t = power_term(squared);
    let strength = 4.0 * params.b * weight * optimization_barrier(t / (1.0 + t)) / squared;
    for (var part = 0u; part < parts(); part++) {
        gradient[part] -= strength * (own[part] - positions[row * parts() + part]);
    }
}

fn add_repulsion(entry: u32, weight: f32) {
    var squared = TINY;
    for (var part = 0u; part < parts(); part++) {
        let delta = own[part] - pool[entry * parts() + part];
        squared += dot(delta, delta);
    }
    let strength = 2.0 * params.b * params.repulsion / ((SOFTENING + squared) * (1.0 + power_term(squared)));
    for (var part = 0u; part < parts(); part++) {
        gradient[part] +=
            weight * clamp(strength * (own[part] - pool[entry * parts() + part]), Point(-CLIP), Point(CLIP));
    }
}

fn count_negatives(degree: f32) -> u32 {
    let groups = ceil(params.negative_rate * degree / f32(NEGATIVE_GROUP));
    return u32(clamp(groups, 1.0, f32(MAX_NEGATIVES / NEGATIVE_GROUP))) * NEGATIVE_GROUP;
}
