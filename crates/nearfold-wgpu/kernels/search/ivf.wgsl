// The inverted file's bookkeeping: k-means centres, and which queries visit which cells.

struct Params {
    launch: Launch,
    cells: u32,
    columns: u32,
    count: u32,
    first: u32,
    max_probes: u32,
    probes: u32,
    min_rows: u32,
    wanted: u32,
}

var<storage> table: array<f32>;
var<storage> members: array<u32>;
var<storage> cell_starts: array<u32>;
var<storage> cell_of: array<u32>;
var<storage, read_write> centres: array<f32>;
// For each query, its `max_probes` nearest cells in order, and where each one's keys start.
var<storage> nearest: array<u32>;
var<storage, read_write> key_starts: array<u32>;
var<storage, read_write> lengths: array<u32>;
var<storage, read_write> visits: array<vec2u>;
var<storage, read_write> visit_counts: array<atomic<u32>>;
var<storage, read_write> selected: array<vec2u>;
var<storage> keys: array<u32>;
var<storage> targets: array<u32>;
var<storage, read_write> ranks: array<u32>;

// A thread owns a coordinate of a centre. An empty cell keeps its own.
@compute @workgroup_size(THREADS)
fn move_centres(ids: Ids) {
    let cell = thread_of(ids) / params.columns;
    if cell >= params.cells { return; }
    let old = centres[thread_of(ids)];
    let end = cell_starts[cell + 1u];
    var sum = 0.0;
    for (var at = cell_starts[cell]; at < end; at++) {
        sum += optimization_barrier(table[members[at] * params.columns + thread_of(ids) % params.columns] - old);
    }
    centres[thread_of(ids)] = old + sum / f32(max(end - cell_starts[cell], 1u));
}

// A thread owns a query. The order of a cell's visits varies from run to run, but no key depends on it.
@compute @workgroup_size(THREADS)
fn list_visits(ids: Ids) {
    let query = thread_of(ids);
    if query >= params.count { return; }
    var rows = 0u;
    for (var probe = 0u; probe < params.max_probes; probe++) {
        key_starts[query * params.max_probes + probe] = rows;
        if probe >= params.probes && rows >= params.min_rows { continue; }
        let cell = nearest[query * params.max_probes + probe];
        visits[cell * params.count + atomicAdd(&visit_counts[cell], 1u)] = vec2(query, rows);
        rows += cell_starts[cell + 1u] - cell_starts[cell];
    }
    lengths[query] = rows;
}

// A thread owns a candidate, and turns its place among the keys into a row.
@compute @workgroup_size(THREADS)
fn resolve_rows(ids: Ids) {
    let query = thread_of(ids) / params.wanted;
    if query >= params.count { return; }
    let candidate = selected[thread_of(ids)];
    if candidate.y == MISSING { return; }
    var probe = 0u;
    for (var end = params.max_probes; probe + 1u < end;) {
        let middle = (probe + end) / 2u;
        if key_starts[query * params.max_probes + middle] <= candidate.y { probe = middle; } else { end = middle; }
    }
    let cell = nearest[query * params.max_probes + probe];
    selected[thread_of(ids)] =
        vec2(candidate.x, members[cell_starts[cell] + candidate.y - key_starts[query * params.max_probes + probe]]);
}

// A thread owns one of a query's `wanted` targets, and counts the cells that come before the target's.
@compute @workgroup_size(THREADS)
fn rank_targets(ids: Ids) {
    let query = thread_of(ids) / params.wanted;
    if query >= params.count { return; }
    let at = params.first * params.wanted + thread_of(ids);
    let own_cell = cell_of[targets[at]];
    let own = keys[query * params.cells + own_cell];
    var rank = 0u;
    for (var cell = 0u; cell < params.cells; cell++) {
        let key = keys[query * params.cells + cell];
        rank += u32(key < own || (key == own && cell < own_cell));
    }
    ranks[at] = rank;
}
