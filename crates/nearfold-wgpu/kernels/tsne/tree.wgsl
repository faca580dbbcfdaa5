// Barnes-Hut repulsion over core's `Tree`, stored level after level from the points up.
//
// The tree's shape follows from its size, so a traversal needs no links and no stack. A thread owns a target.
// The threads of a group take the same decisions, so they stay in step. Bound by the latency of the caches.

struct Params {
    launch: Launch,
    points: u32,
    level: u32,
    level_start: u32,
    targets: u32,
    dof: f32,
    theta_squared: f32,
    gap_floor: f32,
}

var<storage> positions: array<Point>;
var<storage> sorted: array<u32>;
// A centroid, and the square of its node's size.
var<storage, read_write> nodes: array<vec4f>;
// Each node's bounding box: its minimum and its maximum.
var<storage, read_write> boxes: array<vec4f>;
var<storage, read_write> repulsive_forces: array<Point>;
var<storage, read_write> partial_sums: array<vec2f>;

fn level_size(level: u32) -> u32 { return ((params.points - 1u) >> (2u * level)) + 1u; }
fn mass_of(level: u32, node: u32) -> f32 {
    return f32(min(1u << (2u * level), params.points - (node << (2u * level))));
}

// A thread owns a node of `level`.
@compute @workgroup_size(THREADS)
fn fit_level(ids: Ids) {
    let node = thread_of(ids);
    if node >= level_size(params.level) { return; }
    var centroid = vec4f();
    var low = vec4(3e38);
    var high = vec4(-3e38);
    if params.level == 0u {
        centroid = to_vec4(positions[sorted[node]]);
        low = centroid;
        high = centroid;
    } else {
        let children = level_size(params.level - 1u);
        for (var child = 4u * node; child < min(4u * node + 4u, children); child++) {
            let at = params.level_start - children + child;
            centroid += nodes[at] * (mass_of(params.level - 1u, child) / mass_of(params.level, node));
            low = min(low, boxes[2u * at]);
            high = max(high, boxes[2u * at + 1u]);
        }
    }
    let sides = high - low;
    let size = max(max(sides.x, sides.y), sides.z);
    let at = params.level_start + node;
    nodes[at] = vec4(centroid.xyz, size * size);
    boxes[2u * at] = low;
    boxes[2u * at + 1u] = high;
}

// The sums of q w (y - y_j) and of q, from the root at `level`. `rank` is the target's index among the sorted
// points, or MISSING if it is not one of them.
fn traverse(lane: u32, own: vec3f, rank: u32) -> vec4f {
    publish(lane, vec4(own, 0.0));
    let high = reduce_published(lane - lane % TREE_GROUP, TREE_GROUP, 1u, true).xyz;
    publish(lane, vec4(-own, 0.0));
    let low = -reduce_published(lane - lane % TREE_GROUP, TREE_GROUP, 1u, true).xyz;
    let group = vec2(rank - rank % TREE_GROUP, rank | (TREE_GROUP - 1u));
    var sums = vec4f();
    var level = params.level - 1u;
    var start = params.level_start - level_size(level);
    for (var node = 0u; node < level_size(level);) {
        let summary = nodes[start + node];
        let gap = max(max(low - summary.xyz, summary.xyz - high), vec3f());
        let holds_group = (group.x >> (2u * level)) <= node && node <= (group.y >> (2u * level));
        if level > 0u && (holds_group || summary.w >= params.theta_squared * (params.gap_floor + dot(gap, gap))) {
            level--;
            start -= level_size(level);
            node *= 4u;
            continue;
        }
        if level > 0u || node != rank { sums += repulsion_term(own - summary.xyz, mass_of(level, node)); }
        for (node++; node % 4u == 0u && level + 1u < params.level; node /= 4u) {
            start += level_size(level);
            level++;
        }
    }
    return sums;
}

// Each point's force, and each workgroup's part of Z.
@compute @workgroup_size(THREADS)
fn repel_points(ids: Ids) {
    let rank = min(thread_of(ids), params.points - 1u);
    let sums = traverse(ids.lane, nodes[rank].xyz, rank);
    if thread_of(ids) == rank { repulsive_forces[sorted[rank]] = to_point(vec4(sums.xyz, 0.0)); }
    let partial_sum = group_sum(ids.lane, select(vec4f(), sums, thread_of(ids) == rank)).w;
    if ids.lane == 0u { partial_sums[group_of(ids)] = vec2(partial_sum, 0.0); }
}

// The force on each of `positions`, divided by its own sum of q.
@compute @workgroup_size(THREADS)
fn repel_targets(ids: Ids) {
    let row = min(thread_of(ids), params.targets - 1u);
    let sums = traverse(ids.lane, to_vec4(positions[row]).xyz, MISSING);
    if thread_of(ids) == row { repulsive_forces[row] = to_point(vec4(sums.xyz / max(sums.w, 1e-37), 0.0)); }
}
