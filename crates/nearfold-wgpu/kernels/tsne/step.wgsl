// t-SNE's sums over edges and over all pairs, and its step. Threads beyond the last row repeat it and write nothing.

struct Params {
    launch: Launch,
    rows: u32,
    count: u32,
    dof: f32,
    exaggeration: f32,
    learning_rate: f32,
    momentum: f32,
    max_step: f32,
    backwards: u32,
}

var<storage> offsets: array<u32>;
var<storage> edges: array<vec2u>;
var<storage> positions: array<Point>;
var<storage, read_write> repulsive_forces: array<Point>;
// Each workgroup's part of one or two sums.
var<storage, read_write> partial_sums: array<vec2f>;
var<storage, read_write> normalizer: array<f32>;
// Each point's velocity, and then its gains.
var<storage, read_write> motions: array<Point>;
var<storage, read_write> next: array<Point>;
// The caller's force on each of the graph's rows, and each point's row.
var<storage> added_force: array<Point>;
var<storage> order: array<u32>;

const LANES = 16u;

// A segment owns a row. Bound by arithmetic.
@compute @workgroup_size(THREADS)
fn repel_exactly(ids: Ids) {
    let row = min(segment_of(ids, LANES), params.rows - 1u);
    let own = positions[row];
    var force = Point();
    var total = 0.0;
    for (var other = ids.lane % LANES; other < params.rows; other += LANES) {
        let delta = own - positions[other];
        let wq = similarities(dot(delta, delta));
        // Not `repulsion_term`: with no mass to apply, multiplying w by q first is cheaper.
        force += wq.x * wq.y * delta;
        total += select(wq.y, 0.0, other == row);
    }
    let sums = segment_sum_to_first(ids.lane, LANES, vec4(to_vec4(force).xyz, total));
    let present = segment_of(ids, LANES) == row;
    if ids.lane % LANES == 0u && present { repulsive_forces[row] = to_point(vec4(sums.xyz, 0.0)); }
    let partial_sum = group_sum(ids.lane, select(vec4f(), sums, present)).w;
    if ids.lane == 0u { partial_sums[group_of(ids)] = vec2(partial_sum, 0.0); }
}

// One workgroup.
@compute @workgroup_size(THREADS)
fn add_partial_sums(ids: Ids) {
    var sum = 0.0;
    for (var at = ids.lane; at < params.count; at += THREADS) { sum += partial_sums[at].x; }
    sum = group_sum(ids.lane, vec4(sum)).x;
    if ids.lane == 0u { normalizer[0u] = sum; }
}

// By way of the repulsion.
@compute @workgroup_size(THREADS)
fn add_force(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    repulsive_forces[row] = repulsive_forces[row] + added_force[order[row]] * max(normalizer[0u], MIN_NORMALIZER);
}

// A segment sums a row's attraction, and its first thread takes the step. Streams 8 bytes for each edge, and is
// bound by memory. Going `backwards` by turns, it starts with the edges that are still in cache.
@compute @workgroup_size(THREADS)
fn take_step(ids: Ids) {
    let segment = min(segment_of(ids, LANES), params.rows - 1u);
    let row = select(segment, params.rows - 1u - segment, params.backwards != 0u);
    let own = positions[row];
    let end = offsets[row + 1u];
    var attraction = Point();
    // Four loads are under way at once.
    for (var first = offsets[row] + ids.lane % LANES; first < end; first += 4u * LANES) {
        let at = first + vec4(0u, 1u, 2u, 3u) * LANES;
        let within = min(at, vec4(end - 1u));
        let four = array(edges[within.x], edges[within.y], edges[within.z], edges[within.w]);
        let weights = select(vec4f(), bitcast<vec4f>(vec4(four[0].y, four[1].y, four[2].y, four[3].y)), at == within);
        attraction += attraction_term(own - positions[four[0].x], weights.x)
            + attraction_term(own - positions[four[1].x], weights.y)
            + attraction_term(own - positions[four[2].x], weights.z)
            + attraction_term(own - positions[four[3].x], weights.w);
    }
    attraction = params.dof * to_point(segment_sum_to_first(ids.lane, LANES, to_vec4(attraction)));
    if ids.lane % LANES != 0u || segment_of(ids, LANES) != segment { return; }

    let gradient = params.exaggeration * attraction - repulsive_forces[row] / max(normalizer[0u], MIN_NORMALIZER);
    var velocity = motions[2u * row];
    var gain = motions[2u * row + 1u];
    let changed = select(GAIN_DECAY * gain + GAIN_FLOOR, gain + GAIN_RISE, sign(gradient) != sign(velocity));
    // A pinned point has no gain.
    gain = select(changed, Point(), gain == Point());
    velocity = params.momentum * velocity - params.learning_rate * gain * gradient;
    // Divided by its largest coordinate first, whose square might overflow.
    let sizes = abs(to_vec4(velocity));
    let largest = max(max(sizes.x, sizes.y), max(sizes.z, 1e-30));
    let speed = largest * length(sizes * optimization_barrier(1.0 / largest));
    if speed > params.max_step { velocity *= params.max_step / speed; }
    motions[2u * row] = velocity;
    motions[2u * row + 1u] = gain;
    next[row] = own + velocity;
}

// The sums of p ln(p / q) and of p. The second is negative if a distance overflows.
@compute @workgroup_size(THREADS)
fn sum_divergence(ids: Ids) {
    let row = segment_of(ids, LANES);
    var sums = vec4f();
    if row < params.rows {
        for (var at = offsets[row] + ids.lane % LANES; at < offsets[row + 1u]; at += LANES) {
            let p = bitcast<f32>(edges[at].y);
            let delta = positions[row] - positions[edges[at].x];
            let inverse_w = 1.0 + dot(delta, delta) / params.dof;
            if abs_bits(optimization_barrier(inverse_w)) >= INFINITY_BITS {
                sums.z = 1.0;
            } else if p > 1e-37 {
                sums += vec4(p * (log(p) + params.dof * log(inverse_w)), p, 0.0, 0.0);
            }
        }
    }
    sums = group_sum(ids.lane, sums);
    if ids.lane == 0u { partial_sums[group_of(ids)] = vec2(sums.x, select(sums.y, -1.0, sums.z > 0.0)); }
}
