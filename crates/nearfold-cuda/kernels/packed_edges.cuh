// Three edges in the room of a pair, for a graph of up to 2^24 rows whose weights are below 2.
//
// A weight keeps bits 11 to 28 of its float, so it is within 2^-13 of itself, and at least 2^-63. Each of the first three
// words has a column and the low 8 bits of its weight. The last has the high 10 bits of all three.
#pragma once
#include "adjacency.cuh"

constexpr u32 COLUMN_BITS = 24, DROPPED_BITS = 11, HIGH_BITS = 10;
constexpr u32 LEAST_WEIGHT = 0x20000000, KEPT_BITS = LEAST_WEIGHT - (1 << DROPPED_BITS);

DEVICE uint4 pack_edges(const uint2 (&edges)[3]) {
    u32 words[3], highs = 0;
#pragma unroll
    for (u32 at = 0; at < 3; ++at) {
        const u32 rounded = max(edges[at].y, LEAST_WEIGHT) - LEAST_WEIGHT + (1 << (DROPPED_BITS - 1));
        const u32 code = min(rounded, KEPT_BITS) >> DROPPED_BITS;
        words[at] = code << COLUMN_BITS | edges[at].x;
        highs |= code >> (32 - COLUMN_BITS) << HIGH_BITS * at;
    }
    return make_uint4(words[0], words[1], words[2], highs);
}

// As `for_each_edge`.
template <u32 BATCH, typename Team, typename Visit> DEVICE void for_each_packed_edge(Team team, const Row& row, Visit visit) {
    for_each_pair<BATCH>(team, row, [&](uint4 packed) {
        const u32 words[3] = {packed.x, packed.y, packed.z};
#pragma unroll
        for (u32 at = 0; at < 3; ++at) {
            const u32 bits = __funnelshift_l(words[at], packed.w >> HIGH_BITS * at, 32 - COLUMN_BITS + DROPPED_BITS);
            visit(words[at] & ((1 << COLUMN_BITS) - 1), __uint_as_float((bits & KEPT_BITS) | LEAST_WEIGHT));
        }
    });
}
