// Makes weighted lists into a symmetric graph with sorted columns. A thread owns an entry, so hubs cost no more.
//
// A row of the graph merges its own sorted list with its reverse edges: those from rows that list it, but that
// it does not list.

struct Params {
    launch: Launch,
    rows: u32,
    k: u32,
    fuzzy: u32,
    factor: f32,
}

var<storage> indices: array<u32>;
var<storage> weights: array<f32>;
// Edges are a column and the bits of a weight.
var<storage, read_write> lists: array<vec2u>;
var<storage, read_write> joined: array<f32>;
// Whether each entry keeps a weight; and then how many before it do.
var<storage, read_write> kept_before: array<u32>;
// (the row that gets the edge, entry), later sorted. That row is `rows` if the entry needs no reverse edge.
var<storage, read_write> reverse_edges: array<vec2u>;
var<storage> reverse_starts: array<u32>;
var<storage, read_write> offsets: array<u32>;
var<storage, read_write> edges: array<vec2u>;

@compute @workgroup_size(THREADS)
fn sort_lists(ids: Ids) {
    let entry = thread_of(ids);
    if entry >= params.rows * params.k { return; }
    let first = entry - entry % params.k;
    let column = indices[entry];
    var place = first;
    for (var at = first; at < first + params.k; at++) { place += u32(indices[at] < column); }
    lists[select(place, entry, column == MISSING)] = vec2(column, bitcast<u32>(weights[entry]));
}

// The first entry of a row's list that is not below `column`, or the list's end.
fn find_entry(row: u32, column: u32) -> u32 {
    var low = row * params.k;
    for (var high = low + params.k; low < high;) {
        let middle = low + (high - low) / 2u;
        if lists[middle].x < column { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

@compute @workgroup_size(THREADS)
fn join_directions(ids: Ids) {
    let entry = thread_of(ids);
    if entry >= params.rows * params.k { return; }
    let edge = lists[entry];
    var weight = 0.0;
    var mutual = false;
    if edge.x != MISSING {
        let back = lists[min(find_entry(edge.x, entry / params.k), (edge.x + 1u) * params.k - 1u)];
        mutual = back.x == entry / params.k;
        // In order of size, so that both ends round alike.
        let high = bitcast<f32>(max(edge.y, select(0u, back.y, mutual)));
        let low = bitcast<f32>(min(edge.y, select(0u, back.y, mutual)));
        weight = params.factor * (high + low);
        if params.fuzzy != 0u {
            weight = params.factor * (high + low * (1.0 - high)) + (1.0 - params.factor) * high * low;
        }
    }
    // Later kernels may read a subnormal weight as 0.
    let keeps = abs_bits(weight) >= 0x800000u;
    joined[entry] = weight;
    kept_before[entry] = u32(keeps);
    reverse_edges[entry] = vec2(select(params.rows, edge.x, keeps && !mutual), entry);
}

@compute @workgroup_size(THREADS)
fn find_offsets(ids: Ids) {
    let row = thread_of(ids);
    if row <= params.rows { offsets[row] = kept_before[row * params.k] + reverse_starts[row]; }
}

// Places entry t of the lists, and entry t of the reverse edges.
@compute @workgroup_size(THREADS)
fn place_edges(ids: Ids) {
    let entry = thread_of(ids);
    if entry >= params.rows * params.k { return; }
    if kept_before[entry + 1u] > kept_before[entry] {
        let column = lists[entry].x;
        var low = reverse_starts[entry / params.k];
        for (var high = reverse_starts[entry / params.k + 1u]; low < high;) {
            let middle = low + (high - low) / 2u;
            if reverse_edges[middle].y < column * params.k { low = middle + 1u; } else { high = middle; }
        }
        edges[kept_before[entry] + low] = vec2(column, bitcast<u32>(joined[entry]));
    }
    let reverse = reverse_edges[entry];
    if reverse.x < params.rows {
        let column = reverse.y / params.k;
        edges[kept_before[find_entry(reverse.x, column)] + entry] = vec2(column, bitcast<u32>(joined[reverse.y]));
    }
}
