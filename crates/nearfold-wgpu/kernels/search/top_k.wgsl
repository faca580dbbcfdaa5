// Selects each query's smallest keys by radix selection, and sorts them. A candidate is a key with its place among
// the query's keys, or later with its row.

struct Params {
    launch: Launch,
    count: u32,
    stride: u32,
    ragged: u32,
    wanted: u32,
    k: u32,
    first: u32,
    scattered: u32,
    factor: f32,
    root: u32,
}

var<storage> keys: array<u32>;
// If `ragged`, how many keys each query has.
var<storage> lengths: array<u32>;
var<storage, read_write> selected: array<vec2u>;
var<storage> query_rows: array<u32>;
var<storage, read_write> indices: array<u32>;
var<storage, read_write> distances: array<f32>;

const BINS_EACH = 4u;
const BINS = BINS_EACH * THREADS;

var<workgroup> bins: array<atomic<u32>, BINS>;
var<workgroup> lane_counts: array<u32, THREADS>;
var<workgroup> counters: array<atomic<u32>, 3>;
// The bin that holds the last wanted entry, how many of its entries are wanted, and how many it has.
var<workgroup> boundary_bin: vec3u;

fn find_boundary_bin(lane: u32, wanted: u32) -> vec3u {
    workgroupBarrier();
    var own = vec4u();
    for (var at = 0u; at < BINS_EACH; at++) { own[at] = atomicExchange(&bins[lane * BINS_EACH + at], 0u); }
    lane_counts[lane] = own.x + own.y + own.z + own.w;
    workgroupBarrier();
    if any(own != vec4u()) {
        var before = 0u;
        for (var other = 0u; other < lane && before < wanted; other++) { before += lane_counts[other]; }
        for (var at = 0u; at < BINS_EACH; at++) {
            if before < wanted && wanted <= before + own[at] {
                boundary_bin = vec3(lane * BINS_EACH + at, wanted - before, own[at]);
            }
            before += own[at];
        }
    }
    return workgroupUniformLoad(&boundary_bin);
}

// A thread's next four keys from `place` on, whose loads are under way at once. Beyond the `size`, they are MISSING.
fn four_keys(base: u32, place: u32, size: u32) -> vec4u {
    let places = place + vec4(0u, 1u, 2u, 3u) * THREADS;
    let at = base + min(places, vec4(size - 1u));
    return select(vec4(MISSING), vec4(keys[at.x], keys[at.y], keys[at.z], keys[at.w]), places < vec4(size));
}

// The last (key, place) that is wanted. Histograms narrow the range of keys, and then of places among its ties.
fn find_limit(lane: u32, base: u32, size: u32) -> vec2u {
    var extremes = vec2u();
    for (var first = lane; first < size; first += 4u * THREADS) {
        let four = four_keys(base, first, size);
        for (var at = 0u; at < 4u; at++) {
            if four[at] != MISSING { extremes = max(extremes, vec2(~four[at], four[at])); }
        }
    }
    atomicMax(&counters[0], extremes.x);
    atomicMax(&counters[1], extremes.y);
    workgroupBarrier();
    var low = ~atomicLoad(&counters[0]);
    var high = atomicLoad(&counters[1]);
    var wanted = params.wanted;
    var tie = MISSING;
    // Keys and places have 32 bits each, and a round fixes nine.
    for (var pass_number = 0u; pass_number < 8u; pass_number++) {
        if low == high {
            if tie != MISSING { break; }
            tie = low;
            low = 0u;
            high = size - 1u;
        }
        let shift = u32(max(i32(firstLeadingBit(high - low)) + 1 - i32(firstLeadingBit(BINS)), 0));
        for (var first = lane; first < size; first += 4u * THREADS) {
            let four = four_keys(base, first, size);
            for (var at = 0u; at < 4u; at++) {
                let value = select(first + at * THREADS, four[at], tie == MISSING);
                if (tie == MISSING || four[at] == tie) && low <= value && value <= high {
                    atomicAdd(&bins[(value - low) >> shift], 1u);
                }
            }
        }
        let found = find_boundary_bin(lane, wanted);
        low += found.x << shift;
        high = low + min(high - low, (1u << shift) - 1u);
        wanted = found.y;
        if wanted == found.z { break; }
    }
    return select(vec2(tie, high), vec2(high, MISSING), tie == MISSING);
}

// A workgroup owns a query. Its candidates come in any order, and MISSING fills what is left. Bound by the caches.
@compute @workgroup_size(THREADS)
fn select_smallest(ids: Ids) {
    let query = group_of(ids);
    let base = query * params.stride;
    var size = params.stride;
    if params.ragged != 0u { size = lengths[query]; }
    for (var at = ids.lane; at < BINS; at += THREADS) { atomicStore(&bins[at], 0u); }
    if ids.lane < 3u { atomicStore(&counters[ids.lane], 0u); }
    workgroupBarrier();
    var limit = vec2(MISSING - 1u, MISSING);
    if size > params.wanted { limit = find_limit(ids.lane, base, size); }
    for (var first = ids.lane; first < size; first += 4u * THREADS) {
        let four = four_keys(base, first, size);
        for (var at = 0u; at < 4u; at++) {
            let place = first + at * THREADS;
            if four[at] < limit.x || (four[at] == limit.x && place <= limit.y) {
                selected[query * params.wanted + atomicAdd(&counters[2], 1u)] = vec2(four[at], place);
            }
        }
    }
    workgroupBarrier();
    for (var at = atomicLoad(&counters[2]) + ids.lane; at < params.wanted; at += THREADS) {
        selected[query * params.wanted + at] = vec2(MISSING);
    }
}

// A thread owns a candidate. This comes before the sort, since different scores may round to one distance.
@compute @workgroup_size(THREADS)
fn to_distances(ids: Ids) {
    if thread_of(ids) >= params.count * params.wanted { return; }
    let candidate = selected[thread_of(ids)];
    if candidate.y == MISSING { return; }
    let score = params.factor * from_sort_key(candidate.x);
    selected[thread_of(ids)] = vec2(sort_key(select(score, sqrt(max(score, 0.0)), params.root != 0u)), candidate.y);
}

// A thread owns a candidate, and ranks it by counting. Query q fills list `first + q`, or if `scattered` its row's.
@compute @workgroup_size(THREADS)
fn write_lists(ids: Ids) {
    let query = thread_of(ids) / params.wanted;
    if query >= params.count { return; }
    let own = selected[thread_of(ids)];
    var rank = 0u;
    for (var at = query * params.wanted; at < (query + 1u) * params.wanted; at++) {
        let other = selected[at];
        rank += u32(other.x < own.x) | (u32(other.x == own.x) & u32(other.y < own.y));
    }
    if rank >= params.k { return; }
    var list = params.first + query;
    if params.scattered != 0u { list = query_rows[list]; }
    indices[list * params.k + rank] = own.y;
    distances[list * params.k + rank] = from_sort_key(own.x);
}
