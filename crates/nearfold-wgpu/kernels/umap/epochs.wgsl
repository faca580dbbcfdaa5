// UMAP's epochs, for a whole layout or for new rows on a fixed map. Bound by the latency of the caches.

struct Params {
    launch: Launch,
    rows: u32,
    parts: u32,
    log_a: f32,
    b: f32,
    repulsion: f32,
    negative_rate: f32,
    momentum: f32,
    rate: f32,
    repulsion_share: f32,
    key: u32,
    pool_first: u32,
    pool_stride: u32,
    windows: u32,
    k: u32,
    epoch: u32,
    has_force: u32,
}

var<storage> offsets: array<u32>;
var<storage> edges: array<vec2u>;
var<storage> anchors: array<u32>;
var<storage> weights: array<f32>;
var<storage> keys: array<u32>;
// The caller's, if `has_force`.
var<storage> added_force: array<Point>;
// Adam's first and second moment for each point.
var<storage, read_write> moments: array<Point>;
var<storage, read_write> next: array<Point>;

fn add_wrapping(a: u32, b: u32) -> u32 { return select(a + b, a - (params.rows - b), a >= params.rows - b); }

// A thread copies a point of the pool into `next`. The entry's row is found by doubling, to stay in 32 bits.
@compute @workgroup_size(THREADS)
fn fill_pool(ids: Ids) {
    let entry = thread_of(ids) / parts();
    if entry >= params.windows + MAX_NEGATIVES { return; }
    var row = params.pool_first % params.rows;
    var stride = params.pool_stride % params.rows;
    for (var left = entry; left != 0u; left >>= 1u) {
        if (left & 1u) != 0u { row = add_wrapping(row, stride); }
        stride = add_wrapping(stride, stride);
    }
    next[thread_of(ids)] = positions[row * parts() + thread_of(ids) % parts()];
}

fn adam_step(at: u32, point: Point, force: Point) {
    let mean = params.momentum * moments[2u * at] + (1.0 - params.momentum) * force;
    let square = BETA_2 * moments[2u * at + 1u] + (1.0 - BETA_2) * force * force;
    moments[2u * at] = mean;
    moments[2u * at + 1u] = square;
    next[at] = point + params.rate * mean / (sqrt(square) + EPSILON);
}

// A segment owns a row.
@compute @workgroup_size(THREADS)
fn run_epoch(ids: Ids) {
    const LANES = 4u;
    let row = min(segment_of(ids, LANES), params.rows - 1u);
    for (var part = 0u; part < parts(); part++) { own[part] = positions[row * parts() + part]; }
    let end = offsets[row + 1u];
    var degree = 0.0;
    for (var at = offsets[row] + ids.lane % LANES; at < end; at += LANES) {
        let edge = edges[at];
        add_attraction(edge.x, bitcast<f32>(edge.y));
        degree += bitcast<f32>(edge.y);
    }
    degree = segment_sum(ids.lane, LANES, vec4(degree)).x;
    let negatives = count_negatives(degree);
    let window = mul_extended(hash32(row ^ params.key), params.windows).y;
    let weight = params.repulsion_share * params.negative_rate * degree / f32(negatives);
    for (var at = ids.lane % LANES; at < negatives; at += LANES) { add_repulsion(window + at, weight); }
    for (var part = 0u; part < parts(); part++) {
        var force = to_point(segment_sum_to_first(ids.lane, LANES, to_vec4(gradient[part])));
        if ids.lane % LANES == 0u && segment_of(ids, LANES) == row {
            if params.has_force != 0u { force += added_force[row * parts() + part]; }
            adam_step(row * parts() + part, own[part], force);
        }
    }
}

// A thread owns a new row, and moves it within `next`.
@compute @workgroup_size(THREADS)
fn run_placing_epoch(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    for (var part = 0u; part < parts(); part++) { own[part] = next[row * parts() + part]; }
    var degree = 0.0;
    for (var at = row * params.k; at < (row + 1u) * params.k; at++) {
        add_attraction(anchors[at], weights[at]);
        degree += weights[at];
    }
    let negatives = count_negatives(degree);
    let window = hash32(keys[row] ^ hash32(params.epoch)) % PLACING_WINDOWS;
    for (var at = 0u; at < negatives; at++) {
        add_repulsion(window + at, params.negative_rate * degree / f32(negatives));
    }
    for (var part = 0u; part < parts(); part++) { adam_step(row * parts() + part, own[part], gradient[part]); }
}
