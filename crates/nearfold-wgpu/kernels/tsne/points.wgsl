// Keeps t-SNE's points centred, and numbered along a Hilbert curve so that neighbours share the caches.

struct Params {
    launch: Launch,
    rows: u32,
    groups: u32,
    recentre: u32,
    dims: u32,
    bits: u32,
}

var<storage, read_write> positions: array<Point>;
var<storage, read_write> motions: array<Point>;
// The graph's row for each point.
var<storage, read_write> order: array<u32>;
// For each workgroup: its sum, its negated minimum, and its maximum. The maximum's last coordinate is 1
// if anything is not finite.
var<storage, read_write> summaries: array<vec4f>;
// The bounding box: its minimum and its maximum, with the same flag.
var<storage, read_write> corners: array<vec4f>;
var<storage, read_write> places: array<u32>;
var<storage> sorted: array<u32>;
var<storage> old_positions: array<Point>;
var<storage> old_motions: array<Point>;
var<storage> old_order: array<u32>;
var<storage> old_offsets: array<u32>;
var<storage> old_edges: array<vec2u>;
var<storage, read_write> offsets: array<u32>;
var<storage, read_write> edges: array<vec2u>;

const LOWEST = -3.4028234e38f;

@compute @workgroup_size(THREADS)
fn reset_gains(ids: Ids) {
    if thread_of(ids) < params.rows { motions[2u * thread_of(ids) + 1u] = Point(1.0); }
}

fn merged(a: mat3x4f, b: mat3x4f) -> mat3x4f { return mat3x4(a[0] + b[0], max(a[1], b[1]), max(a[2], b[2])); }
fn no_summary() -> mat3x4f { return mat3x4(vec4f(), vec4(LOWEST), vec4(LOWEST)); }

fn group_summary(lane: u32, own: mat3x4f) -> mat3x4f {
    return mat3x4(group_sum(lane, own[0]), group_max(lane, own[1]), group_max(lane, own[2]));
}

// At most THREADS workgroups.
@compute @workgroup_size(THREADS)
fn summarize(ids: Ids) {
    var all = no_summary();
    for (var row = thread_of(ids); row < params.rows; row += params.groups * THREADS) {
        let point = to_vec4(positions[row]);
        let not_finite = max(max(abs_bits(point.x), abs_bits(point.y)), abs_bits(point.z)) >= INFINITY_BITS;
        all = merged(all, mat3x4(point, -point, vec4(point.xyz, f32(not_finite))));
    }
    all = group_summary(ids.lane, all);
    if ids.lane < 3u { summaries[3u * group_of(ids) + ids.lane] = all[ids.lane]; }
}

// Launched like `summarize`. Without `recentre`, it only finds the corners.
@compute @workgroup_size(THREADS)
fn centre(ids: Ids) {
    var all = no_summary();
    let at = 3u * ids.lane;
    if ids.lane < params.groups { all = mat3x4(summaries[at], summaries[at + 1u], summaries[at + 2u]); }
    all = group_summary(ids.lane, all);
    let mean = select(vec4f(), all[0] / f32(params.rows), params.recentre != 0u);
    if thread_of(ids) == 0u {
        corners[0u] = -all[1] - mean;
        corners[1u] = vec4(all[2].xyz - mean.xyz, all[2].w);
    }
    if params.recentre == 0u { return; }
    for (var row = thread_of(ids); row < params.rows; row += params.groups * THREADS) {
        positions[row] = positions[row] - to_point(mean);
    }
}

// By Skilling's method: from the top bit down, each axis reflects or swaps the lower bits of the first.
@compute @workgroup_size(THREADS)
fn hilbert_index(ids: Ids) {
    if thread_of(ids) >= params.rows { return; }
    let sides = corners[1u] - corners[0u];
    let side = max(max(sides.x, sides.y), max(sides.z, 1e-37));
    let fractions = saturate((to_vec4(positions[thread_of(ids)]) - corners[0u]) / side);
    var cells = vec4u(fractions * f32((1u << params.bits) - 1u));
    var place = 0u;
    for (var bit = 1u << (params.bits - 1u); bit != 0u; bit >>= 1u) {
        for (var axis = 0u; axis < params.dims; axis++) {
            let high = (cells[axis] & bit) != 0u;
            let exchanged = select((cells.x ^ cells[axis]) & (bit - 1u), 0u, high);
            cells.x ^= select(exchanged, bit - 1u, high);
            cells[axis] ^= exchanged;
            place = (place << 1u) | ((place & 1u) ^ u32(high));
        }
    }
    places[thread_of(ids)] = place;
}

// Also leaves each old point's new number in `places`, and each new row's length in `offsets`.
@compute @workgroup_size(THREADS)
fn gather_points(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    let old = sorted[row];
    positions[row] = old_positions[old];
    motions[2u * row] = old_motions[2u * old];
    motions[2u * row + 1u] = old_motions[2u * old + 1u];
    order[row] = old_order[old];
    places[old] = row;
    offsets[row] = old_offsets[old + 1u] - old_offsets[old];
}

// A segment owns a row.
@compute @workgroup_size(THREADS)
fn gather_edges(ids: Ids) {
    const LANES = 16u;
    let row = segment_of(ids, LANES);
    if row >= params.rows { return; }
    let first = old_offsets[sorted[row]];
    for (var at = ids.lane % LANES; at < offsets[row + 1u] - offsets[row]; at += LANES) {
        let edge = old_edges[first + at];
        edges[offsets[row] + at] = vec2(places[edge.x], edge.y);
    }
}

@compute @workgroup_size(THREADS)
fn restore_order(ids: Ids) {
    if thread_of(ids) < params.rows { positions[old_order[thread_of(ids)]] = old_positions[thread_of(ids)]; }
}
