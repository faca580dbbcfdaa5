// Turns weighted neighbour lists into a symmetric graph whose columns rise.
//
// A row of the graph merges two sorted runs: the row's own list, and the rows that list it without being
// listed back. Each entry finds its place by a binary search of the other run, so no thread loops over a whole hub.
// An edge is a uint2 of its column and the bits of its weight.
#include "common.cuh"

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

// A warp owns a list, and joins each weight with the one coming back. Edges that keep a weight are packed to
// the front of the row in `own`. `one_way` gets (column, row) for those that the column does not list back, and
// (rows, row) for the rest.
KERNEL join_directions(const uint2* lists, u32 rows, u32 k, u32 fuzzy, float factor, uint2* own, u32* own_counts,
                       uint2* one_way, u32* incoming_counts) {
    if (global_warp() >= rows) return;
    const u32 row = global_warp();
    const u64 first = (u64)row * k;
    u32 kept = 0;
    for (u32 start = 0; start < k; start += WARP) {
        const u32 at = start + lane_index();
        const uint2 edge = at < k ? lists[first + at] : make_uint2(MISSING, 0);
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
        const u32 keepers = __ballot_sync(ALL_LANES, weight > 0);
        if (weight > 0) own[first + kept + __popc(keepers & lanes_below())] = make_uint2(edge.x, __float_as_uint(weight));
        kept += __popc(keepers);
        const bool is_one_way = weight > 0 && !mutual;
        if (is_one_way) atomicAdd(incoming_counts + edge.x, 1u);
        if (at < k) one_way[first + at] = make_uint2(is_one_way ? edge.x : rows, row);
    }
    if (lane_index() == 0) own_counts[row] = kept;
}

// A warp owns a row, and one more writes the last offset.
KERNEL write_own(const uint2* own, const u64* own_offsets, const uint2* incoming, const u64* incoming_offsets,
                 u32 rows, u32 k, u64* offsets, uint2* edges) {
    const u64 row = global_warp();
    if (row > rows) return;
    const u64 incoming_start = incoming_offsets[row], start = own_offsets[row] + incoming_start;
    if (lane_index() == 0) offsets[row] = start;
    if (row == rows) return;
    const u32 own_count = own_offsets[row + 1] - own_offsets[row], incoming_count = incoming_offsets[row + 1] - incoming_start;
    for (u32 at = lane_index(); at < own_count; at += WARP) {
        const uint2 edge = own[row * k + at];
        edges[start + at + count_below(incoming + incoming_start, incoming_count, &uint2::y, edge.x)] = edge;
    }
}

// A thread owns a one-way edge, and takes its weight from the row that listed it.
KERNEL write_incoming(const uint2* own, const u64* own_offsets, const uint2* incoming, u64 count, u32 k,
                      uint2* edges) {
    if (global_thread() >= count) return;
    const uint2 ends = incoming[global_thread()];
    const auto search = [&](u32 row, u32 column) {
        return count_below(own + (u64)row * k, own_offsets[row + 1] - own_offsets[row], &uint2::x, column);
    };
    const u32 weight = own[(u64)ends.y * k + search(ends.y, ends.x)].y;
    edges[own_offsets[ends.x] + global_thread() + search(ends.x, ends.y)] = make_uint2(ends.y, weight);
}
