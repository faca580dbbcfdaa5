// t-SNE's sums over edges and over all pairs, and its step. Threads beyond the last row repeat it and write nothing.

struct Params {
    rows: u32,
    count: u32,
    dof: f32,
    exaggeration: f32,
    learning_rate: f32,
    momentum: f32,
    max_step: f32,
}

var<storage> offsets: array<u32>;
var<storage> edges: array<vec2u>;
var<storage> positions: array<Point>;
var<storage, read_write> pushes: array<Point>;
// Each workgroup's share of one or two sums.
var<storage, read_write> shares: array<vec2f>;
var<storage, read_write> normalizer: array<f32>;
// Each point's velocity, and then its gains.
var<storage, read_write> motions: array<Point>;
var<storage, read_write> next: array<Point>;

const LANES = 16u;

// A team owns a row. Bound by arithmetic.
@compute @workgroup_size(THREADS)
fn repel_exactly(ids: Ids) {
    let row = min(team_of(ids, LANES), params.rows - 1u);
    let own = positions[row];
    var force = Point();
    var total = 0.0;
    for (var other = ids.lane % LANES; other < params.rows; other += LANES) {
        let delta = own - positions[other];
        let near = similarities(dot(delta, delta));
        force += near.x * near.y * delta;
        total += select(near.y, 0.0, other == row);
    }
    let sums = leader_sum(ids.lane, LANES, vec4(widened(force).xyz, total));
    let present = team_of(ids, LANES) == row;
    if ids.lane % LANES == 0u && present { pushes[row] = narrowed(vec4(sums.xyz, 0.0)); }
    let share = group_sum(ids.lane, select(vec4f(), sums, present)).w;
    if ids.lane == 0u { shares[group_of(ids)] = vec2(share, 0.0); }
}

// One workgroup.
@compute @workgroup_size(THREADS)
fn add_shares(ids: Ids) {
    var sum = 0.0;
    for (var at = ids.lane; at < params.count; at += THREADS) { sum += shares[at].x; }
    sum = group_sum(ids.lane, vec4(sum)).x;
    if ids.lane == 0u { normalizer[0u] = sum; }
}

// A team sums a row's attraction, and its first thread takes the step. Streams 8 bytes for each edge, and is
// bound by memory.
@compute @workgroup_size(THREADS)
fn take_step(ids: Ids) {
    let row = min(team_of(ids, LANES), params.rows - 1u);
    let own = positions[row];
    let end = offsets[row + 1u];
    var pull = Point();
    for (var at = offsets[row] + ids.lane % LANES; at < end; at += LANES) {
        let edge = edges[at];
        let delta = own - positions[edge.x];
        pull += bitcast<f32>(edge.y) / (params.dof + dot(delta, delta)) * delta;
    }
    pull = params.dof * narrowed(leader_sum(ids.lane, LANES, widened(pull)));
    if ids.lane % LANES != 0u || team_of(ids, LANES) != row { return; }

    let gradient = params.exaggeration * pull - pushes[row] / max(normalizer[0u], MIN_NORMALIZER);
    var velocity = motions[2u * row];
    var gain = motions[2u * row + 1u];
    gain = select(GAIN_DECAY * gain + GAIN_FLOOR, gain + GAIN_RISE, sign(gradient) != sign(velocity));
    velocity = params.momentum * velocity - params.learning_rate * gain * gradient;
    // Measured in its largest coordinate, whose square might overflow.
    let sizes = abs(widened(velocity));
    let largest = max(max(sizes.x, sizes.y), max(sizes.z, 1e-30));
    let speed = largest * length(sizes * kept(1.0 / largest));
    if speed > params.max_step { velocity *= params.max_step / speed; }
    motions[2u * row] = velocity;
    motions[2u * row + 1u] = gain;
    next[row] = own + velocity;
}

// The sums of p ln(p / q) and of p. The second is negative if a distance overflows.
@compute @workgroup_size(THREADS)
fn sum_divergence(ids: Ids) {
    let row = team_of(ids, LANES);
    var sums = vec4f();
    if row < params.rows {
        for (var at = offsets[row] + ids.lane % LANES; at < offsets[row + 1u]; at += LANES) {
            let p = bitcast<f32>(edges[at].y);
            let delta = positions[row] - positions[edges[at].x];
            let spread = 1.0 + dot(delta, delta) / params.dof;
            if size_bits(kept(spread)) >= INFINITY_BITS {
                sums.z = 1.0;
            } else if p > 1e-37 {
                sums += vec4(p * (log(p) + params.dof * log(spread)), p, 0.0, 0.0);
            }
        }
    }
    sums = group_sum(ids.lane, sums);
    if ids.lane == 0u { shares[group_of(ids)] = vec2(sums.x, select(sums.y, -1.0, sums.z > 0.0)); }
}
