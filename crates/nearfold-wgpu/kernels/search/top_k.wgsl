// Picks each query's least keys, and puts them in order. A pick is a key and its place or row.

struct Params {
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
var<storage, read_write> picks: array<vec2u>;
var<storage> asked: array<u32>;
var<storage, read_write> indices: array<u32>;
var<storage, read_write> distances: array<f32>;

const BINS_EACH = 4u;
const BINS = BINS_EACH * THREADS;

var<workgroup> bins: array<atomic<u32>, BINS>;
var<workgroup> shares: array<u32, THREADS>;
var<workgroup> tallies: array<atomic<u32>, 3>;
// The bin that holds the last wanted entry, how many of its entries are wanted, and how many it has.
var<workgroup> verdict: vec3u;

fn judge_bins(lane: u32, wanted: u32) -> vec3u {
    workgroupBarrier();
    var own = vec4u();
    for (var at = 0u; at < BINS_EACH; at++) { own[at] = atomicExchange(&bins[lane * BINS_EACH + at], 0u); }
    shares[lane] = own.x + own.y + own.z + own.w;
    workgroupBarrier();
    if any(own != vec4u()) {
        var before = 0u;
        for (var other = 0u; other < lane && before < wanted; other++) { before += shares[other]; }
        for (var at = 0u; at < BINS_EACH; at++) {
            if before < wanted && wanted <= before + own[at] {
                verdict = vec3(lane * BINS_EACH + at, wanted - before, own[at]);
            }
            before += own[at];
        }
    }
    return workgroupUniformLoad(&verdict);
}

// The last (key, place) that is wanted. Histograms narrow the range of keys, and then of places among its ties.
fn find_limit(lane: u32, base: u32, size: u32) -> vec2u {
    var extremes = vec2u();
    for (var place = lane; place < size; place += THREADS) {
        let key = keys[base + place];
        if key != MISSING { extremes = max(extremes, vec2(~key, key)); }
    }
    atomicMax(&tallies[0], extremes.x);
    atomicMax(&tallies[1], extremes.y);
    workgroupBarrier();
    var low = ~atomicLoad(&tallies[0]);
    var high = atomicLoad(&tallies[1]);
    var wanted = params.wanted;
    var tie = MISSING;
    // Keys and places have 32 bits each, and a round settles nine.
    for (var narrowing = 0u; narrowing < 8u; narrowing++) {
        if low == high {
            if tie != MISSING { break; }
            tie = low;
            low = 0u;
            high = size - 1u;
        }
        let shift = u32(max(i32(firstLeadingBit(high - low)) + 1 - i32(firstLeadingBit(BINS)), 0));
        for (var place = lane; place < size; place += THREADS) {
            let key = keys[base + place];
            let value = select(place, key, tie == MISSING);
            if (tie == MISSING || key == tie) && low <= value && value <= high {
                atomicAdd(&bins[(value - low) >> shift], 1u);
            }
        }
        let found = judge_bins(lane, wanted);
        low += found.x << shift;
        high = low + min(high - low, (1u << shift) - 1u);
        wanted = found.y;
        if wanted == found.z { break; }
    }
    return select(vec2(tie, high), vec2(high, MISSING), tie == MISSING);
}

// A workgroup owns a query. Its picks come in any order, and MISSING fills what is left. Bound by the caches.
@compute @workgroup_size(THREADS)
fn pick_least(ids: Ids) {
    let query = group_of(ids);
    let base = query * params.stride;
    var size = params.stride;
    if params.ragged != 0u { size = lengths[query]; }
    for (var at = ids.lane; at < BINS; at += THREADS) { atomicStore(&bins[at], 0u); }
    if ids.lane < 3u { atomicStore(&tallies[ids.lane], 0u); }
    workgroupBarrier();
    var limit = vec2(MISSING - 1u, MISSING);
    if size > params.wanted { limit = find_limit(ids.lane, base, size); }
    for (var place = ids.lane; place < size; place += THREADS) {
        let key = keys[base + place];
        if key < limit.x || (key == limit.x && place <= limit.y) {
            picks[query * params.wanted + atomicAdd(&tallies[2], 1u)] = vec2(key, place);
        }
    }
    workgroupBarrier();
    for (var at = atomicLoad(&tallies[2]) + ids.lane; at < params.wanted; at += THREADS) {
        picks[query * params.wanted + at] = vec2(MISSING);
    }
}

// A thread owns a pick. This comes before the sort, since different scores may round to one distance.
@compute @workgroup_size(THREADS)
fn turn_into_distances(ids: Ids) {
    if thread_of(ids) >= params.count * params.wanted { return; }
    let pick = picks[thread_of(ids)];
    if pick.y == MISSING { return; }
    let score = params.factor * value_of(pick.x);
    picks[thread_of(ids)] = vec2(key_of(select(score, sqrt(max(score, 0.0)), params.root != 0u)), pick.y);
}

// A thread owns a pick, and ranks it by counting. Query q fills list `first + q`, or if `scattered` its row's.
@compute @workgroup_size(THREADS)
fn write_lists(ids: Ids) {
    let query = thread_of(ids) / params.wanted;
    if query >= params.count { return; }
    let own = picks[thread_of(ids)];
    var rank = 0u;
    for (var at = query * params.wanted; at < (query + 1u) * params.wanted; at++) {
        let other = picks[at];
        rank += u32(other.x < own.x) | (u32(other.x == own.x) & u32(other.y < own.y));
    }
    if rank >= params.k { return; }
    var list = params.first + query;
    if params.scattered != 0u { list = asked[list]; }
    indices[list * params.k + rank] = own.y;
    distances[list * params.k + rank] = value_of(own.x);
}
