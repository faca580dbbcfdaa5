// Turns weighted neighbour lists into a symmetric graph whose columns rise.
//
// A row of the graph merges two sorted runs: the row's own list, and the rows that list it without being
// listed back. Each entry finds its place by a binary search of the other run, so no thread loops over a whole hub.
// An edge is a uint2 of its column and the bits of its weight.
#include "adjacency.cuh"

// In the sign of a weight, it marks an edge that its column does not list back.
constexpr u32 ONE_WAY = 1u << 31;

// How many of `count` rising values, each in `field` of a pair, are below `value`.
DEVICE u32 count_below(const uint2* pairs, u32 count, u32 uint2::*field, u32 value) {
    u32 low = 0;
    while (low < count) {
        const u32 middle = low + (count - low) / 2;
        if (pairs[middle].*field < value) low = middle + 1;
        else count = middle;
    }
    return low;
}

// A warp owns a list, and ranks each entry by counting.
KERNEL sort_lists(const u32* indices, const float* weights, u32 rows, u32 k, uint2* lists) {
    if (global_warp() >= rows) return;
    const u64 first = global_warp() * k;
    for (u32 at = lane_index(); at < k; at += WARP) {
        const u32 column = indices[first + at];
        u32 rank = 0;
#pragma unroll 8
        for (u32 other = 0; other < k; ++other) rank += __ldg(indices + first + other) < column;
        if (column == MISSING) lists[first + at] = make_uint2(MISSING, 0);
        else lists[first + rank] = make_uint2(column, __float_as_uint(weights[first + at]));
    }
}

// Each row's listed edges that have a weight, packed to the front of its `k` places.
struct OwnEdges {
    uint2* edges;
    u32* counts;
    u64 rows, k;

    DEVICE uint2* of(u32 row) const { return edges + row * k; }
    DEVICE u32 count_before(u32 row, u32 column) const { return count_below(of(row), counts[row], &uint2::x, column); }
};

// The one-way edges that the rows in [first, end) list, as sorted pairs of column and row.
struct Batch {
    const uint2* pairs;
    // Where each column's pairs start.
    const u64* offsets;
    u64 first, end;
};

// A warp owns a list, and joins each weight with the one coming back. `lengths` counts the graph's edges.
KERNEL join_directions(const uint2* lists, u32 fuzzy, float factor, OwnEdges own, u32* lengths) {
    if (global_warp() >= own.rows) return;
    const u32 row = global_warp(), k = own.k;
    u32 kept = 0;
    for (u32 start = 0; start < k; start += WARP) {
        const u32 at = start + lane_index();
        const uint2 edge = at < k ? lists[(u64)row * k + at] : make_uint2(MISSING, 0);
        float weight = 0;
        bool mutual = false;
        if (edge.x != MISSING) {
            const uint2* theirs = lists + (u64)edge.x * k;
            const uint2 back = theirs[count_below(theirs, k - 1, &uint2::x, row)];
            mutual = back.x == row;
            // Ordered, so that both ends round alike.
            const float out = __uint_as_float(edge.y), in = mutual ? __uint_as_float(back.y) : 0.0f;
            const float high = max(out, in), low = min(out, in), both = high * low;
            weight = fuzzy ? factor * (high + low * (1 - high)) + (1 - factor) * both : factor * (high + low);
        }
        const u32 keepers = __ballot_sync(ALL_LANES, weight > 0), bits = __float_as_uint(weight) | (mutual ? 0 : ONE_WAY);
        if (weight > 0) own.of(row)[kept + __popc(keepers & lanes_below())] = make_uint2(edge.x, bits);
        if (weight > 0 && !mutual) atomicAdd(lengths + edge.x, 1u);
        kept += __popc(keepers);
    }
    if (lane_index() == 0) own.counts[row] = kept, atomicAdd(lengths + row, kept);
}

// A thread owns a place in the lists from row `first` on. It writes (column, row) for a one-way edge, and otherwise
// (rows, row), which sorts last.
KERNEL list_one_way(OwnEdges own, u32 first, u32 count, uint2* pairs, u32* counts) {
    if (global_thread() >= count) return;
    const u32 place = global_thread(), row = first + place / (u32)own.k, at = place % (u32)own.k;
    const uint2 edge = at < own.counts[row] ? own.of(row)[at] : make_uint2(0, 0);
    if (edge.y & ONE_WAY) atomicAdd(counts + edge.x, 1u);
    pairs[place] = make_uint2(edge.y & ONE_WAY ? edge.x : (u32)own.rows, row);
}

// A thread owns a one-way edge, and takes its weight from the row that listed it. `written` counts each row's
// incoming edges from earlier batches.
KERNEL write_incoming(OwnEdges own, Batch batch, const u32* written, Adjacency graph) {
    if (global_thread() >= batch.offsets[own.rows]) return;
    const u32 row = batch.pairs[global_thread()].x, source = batch.pairs[global_thread()].y;
    const u32 weight = own.of(source)[own.count_before(source, row)].y & ~ONE_WAY;
    const u32 earlier = written[row] + (global_thread() - batch.offsets[row]);
    graph.edges_of(row)[earlier + own.count_before(row, source)] = make_uint2(source, weight);
}

// Eight lanes own a row, write its own edges whose columns are among the batch's rows, and update `written`.
KERNEL write_own(OwnEdges own, Batch batch, u32* written, Adjacency graph) {
    constexpr u32 LANES = 8;
    const bool present = global_thread() / LANES < own.rows;
    const u32 row = present ? global_thread() / LANES : 0, earlier = present ? written[row] : 0;
    const u32 incoming = batch.offsets[row + 1] - batch.offsets[row], count = present ? own.counts[row] : 0;
    __syncwarp();
    if (present && threadIdx.x % LANES == 0) written[row] = earlier + incoming;
    for (u32 at = threadIdx.x % LANES; at < count; at += LANES) {
        const uint2 edge = own.of(row)[at];
        if (edge.x >= batch.end) break;
        if (edge.x < batch.first) continue;
        const u32 before = earlier + count_below(batch.pairs + batch.offsets[row], incoming, &uint2::y, edge.x);
        graph.edges_of(row)[at + before] = make_uint2(edge.x, edge.y & ~ONE_WAY);
    }
}
