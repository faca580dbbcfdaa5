// The spectral initialisation's operations on a block of `width` columns, in the graph's order of rows.

struct Params {
    launch: Launch,
    rows: u32,
    width: u32,
    columns: u32,
    first_column: u32,
    first_step: u32,
    chunks: u32,
}

var<storage> offsets: array<u32>;
var<storage> edges: array<vec2u>;
var<storage> components: array<u32>;
var<storage, read_write> degrees: array<f32>;
var<storage> block: array<f32>;
var<storage, read_write> result: array<f32>;
var<storage> steps: array<vec4f>;
var<storage> current: array<vec4f>;
// The step before the current one, and then the one after.
var<storage, read_write> next: array<vec4f>;
var<storage> walked: array<f32>;
var<storage> rotations: array<f32>;
var<storage> members: array<u32>;
var<storage> chunk_starts: array<u32>;
var<storage, read_write> partial_sums: array<vec4f>;

// A thread owns an entry. `block` has `columns` columns here.
@compute @workgroup_size(THREADS)
fn fill_block(ids: Ids) {
    let row = thread_of(ids) / params.width;
    let column = thread_of(ids) % params.width;
    if row >= params.rows { return; }
    if column == 0u {
        result[thread_of(ids)] = 1.0;
    } else if column >= params.first_column && column < params.first_column + params.columns {
        result[thread_of(ids)] = block[row * params.columns + column - params.first_column];
    }
}

@compute @workgroup_size(THREADS)
fn rotate(ids: Ids) {
    let row = thread_of(ids) / params.width;
    if row >= params.rows { return; }
    let first = components[row] * params.width * params.width + thread_of(ids) % params.width;
    var sum = 0.0;
    for (var at = 0u; at < params.width; at++) {
        sum += block[row * params.width + at] * rotations[first + at * params.width];
    }
    result[thread_of(ids)] = sum;
}

@compute @workgroup_size(THREADS)
fn sum_degrees(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    var degree = f32(offsets[row] == offsets[row + 1u]);
    for (var at = offsets[row]; at < offsets[row + 1u]; at++) { degree += bitcast<f32>(edges[at].y); }
    degrees[row] = degree;
}

// A segment owns four columns of a row. Gathers 16 bytes for each edge, and is bound by the caches.
@compute @workgroup_size(THREADS)
fn take_step(ids: Ids) {
    const LANES = 4u;
    let quads = params.width / 4u;
    let own = segment_of(ids, LANES);
    let row = min(own / quads, params.rows - 1u);
    let end = offsets[row + 1u];
    var sum = vec4f();
    for (var at = offsets[row] + ids.lane % LANES; at < end; at += LANES) {
        let edge = edges[at];
        sum += bitcast<f32>(edge.y) * current[edge.x * quads + own % quads];
    }
    sum = segment_sum_to_first(ids.lane, LANES, sum);
    if ids.lane % LANES != 0u || own / quads != row { return; }
    let factors = steps[params.first_step + components[row]];
    let mean = select(sum / degrees[row], current[own], offsets[row] == end);
    next[own] = factors.x * mean + factors.y * current[own] + factors.z * next[own];
}

// A thread owns an entry of X'DX and X'DPX over a chunk of a component's members, as two double-floats.
@compute @workgroup_size(THREADS)
fn sum_moments(ids: Ids) {
    let chunk = thread_of(ids) / (params.width * params.width);
    if chunk >= params.chunks { return; }
    let a = thread_of(ids) / params.width % params.width;
    let b = thread_of(ids) % params.width;
    var gram = vec2f();
    var form = vec2f();
    for (var at = chunk_starts[chunk]; at < chunk_starts[chunk + 1u]; at++) {
        let row = members[at];
        let weighted = degrees[row] * block[row * params.width + a];
        gram = double_float_sum(gram, two_product(weighted, block[row * params.width + b]));
        form = double_float_sum(form, two_product(weighted, walked[row * params.width + b]));
    }
    partial_sums[thread_of(ids)] = vec4(gram, form);
}
