// Between t-SNE's points and its mesh, by cubic B-splines. A thread owns a point.
//
// Charges are whole multiples of 1 / UNIT_CHARGE in two words, so that their sums do not depend on the order.

struct Params {
    launch: Launch,
    rows: u32,
    nodes: u32,
    inverse_spacing: f32,
    // Coordinate y lies at node whole + (y / spacing + fraction), so that a tiny layout loses no precision.
    whole_x: f32,
    whole_y: f32,
    fraction_x: f32,
    fraction_y: f32,
}

var<storage> positions: array<vec2f>;
var<storage, read_write> charges: array<atomic<u32>>;
var<storage> potential: array<f32>;
var<storage, read_write> repulsive_forces: array<vec2f>;

// Points are sorted along a Hilbert curve, so most of a workgroup's charges fall in one window of the mesh. They are
// summed there first, which saves global atomics.
const SIDE = 48u;
const TURNS = SIDE * SIDE / THREADS;
const_assert TURNS * THREADS == SIDE * SIDE;
var<workgroup> window: array<atomic<u32>, SIDE * SIDE>;

struct Spline {
    first: vec2u,
    offset: vec2f,
}

fn spline_of(row: u32) -> Spline {
    let whole = vec2(params.whole_x, params.whole_y);
    let place = positions[row] * params.inverse_spacing + vec2(params.fraction_x, params.fraction_y);
    let inside = clamp(place, 1.0 - whole, (f32(params.nodes - 2u) - 0x1p-10f) - whole);
    let below = floor(inside);
    let first = clamp(vec2i(below + whole) - 1, vec2i(), vec2(i32(params.nodes) - 4));
    return Spline(vec2u(first), inside - below);
}

fn spline_weights(t: f32) -> vec4f {
    let v = vec2(t, 1.0 - t);
    let outer = v * v * v / 6.0;
    let inner = v * v * (0.5 * v - 1.0) + 2.0 / 3.0;
    return vec4(outer.y, inner.x, inner.y, outer.x);
}

fn spline_slopes(t: f32) -> vec4f {
    let s = 1.0 - t;
    return vec4(-0.5 * s * s, t * (1.5 * t - 2.0), s * (2.0 - 1.5 * s), 0.5 * t * t);
}

fn low_word(node: vec2u) -> u32 { return 2u * (node.y * params.nodes + node.x); }

// Adds to a node's low word, and returns what it held. A thread starts all its additions before it waits for any.
fn add_charge(node: vec2u, charge: u32) -> u32 {
    if charge == 0u { return 0u; }
    return atomicAdd(&charges[low_word(node)], charge);
}

fn carry(node: vec2u, charge: u32, before: u32) {
    if before > ~charge { atomicAdd(&charges[low_word(node) + 1u], 1u); }
}

@compute @workgroup_size(THREADS)
fn spread_charges(ids: Ids) {
    for (var at = ids.lane; at < SIDE * SIDE; at += THREADS) { atomicStore(&window[at], 0u); }
    workgroupBarrier();
    // This may wrap below 0, as may the offsets within the window.
    let corner = spline_of(min(group_of(ids) * THREADS + THREADS / 2u, params.rows - 1u)).first - (SIDE / 2u - 2u);
    if thread_of(ids) < params.rows {
        let spline = spline_of(thread_of(ids));
        let across = spline_weights(spline.offset.x);
        let down = spline_weights(spline.offset.y) * UNIT_CHARGE;
        let within = spline.first - corner;
        if all(within <= vec2(SIDE - 4u)) {
            for (var turn = 0u; turn < 16u; turn++) {
                // Threads start at different nodes, since they often share a cell.
                let node = vec2(turn + ids.lane, (turn + ids.lane) / 4u) % 4u;
                let at = within + node;
                atomicAdd(&window[at.y * SIDE + at.x], u32(round(across[node.x] * down[node.y])));
            }
        } else {
            var sums = array<vec2u, 16>();
            for (var at = 0u; at < 16u; at++) {
                let charge = u32(round(across[at % 4u] * down[at / 4u]));
                sums[at] = vec2(charge, add_charge(spline.first + vec2(at % 4u, at / 4u), charge));
            }
            for (var at = 0u; at < 16u; at++) { carry(spline.first + vec2(at % 4u, at / 4u), sums[at].x, sums[at].y); }
        }
    }
    workgroupBarrier();
    var sums = array<vec2u, TURNS>();
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = ids.lane + turn * THREADS;
        let charge = atomicLoad(&window[at]);
        sums[turn] = vec2(charge, add_charge(corner + vec2(at % SIDE, at / SIDE), charge));
    }
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = ids.lane + turn * THREADS;
        carry(corner + vec2(at % SIDE, at / SIDE), sums[turn].x, sums[turn].y);
    }
}

// Four nodes, minus a base value: the potential may dwarf its variation, and a constant has no gradient.
fn potentials(at: u32, base: f32) -> vec4f {
    return vec4(
        optimization_barrier(potential[at] - base),
        optimization_barrier(potential[at + 1u] - base),
        optimization_barrier(potential[at + 2u] - base),
        optimization_barrier(potential[at + 3u] - base),
    );
}

// Minus half the potential's gradient.
@compute @workgroup_size(THREADS)
fn interpolate_repulsion(ids: Ids) {
    if thread_of(ids) >= params.rows { return; }
    let spline = spline_of(thread_of(ids));
    let at = spline.first.y * params.nodes + spline.first.x + vec4(0u, 1u, 2u, 3u) * params.nodes;
    let base = potential[at.y + 1u];
    let nodes = mat4x4(
        potentials(at.x, base),
        potentials(at.y, base),
        potentials(at.z, base),
        potentials(at.w, base),
    );
    let across = dot(spline_slopes(spline.offset.x), nodes * spline_weights(spline.offset.y));
    let down = dot(spline_weights(spline.offset.x), nodes * spline_slopes(spline.offset.y));
    repulsive_forces[thread_of(ids)] = -0.5 * params.inverse_spacing * vec2(across, down);
}
