// Lays a graph out for sweeps, in a given order of its rows.
//
// `order` names the graph's row at each position, and `positions` is its inverse. Both are null for the graph's own
// order.
#include "adjacency.cuh"

DEVICE u32 look_up(const u32* table, u32 index) { return table ? __ldg(table + index) : index; }

// The order of the hubs varies from run to run; no result depends on it.
KERNEL count_pairs(const u64* offsets, u32 rows, const u32* order, u32* positions, u32* pair_counts, u32* hubs,
                    u32* hub_count) {
    if (global_thread() >= rows) return;
    const u32 position = global_thread(), row = look_up(order, position);
    const u32 pair_count = (offsets[row + 1] - offsets[row] + 3) / 4 * 2;
    pair_counts[position] = pair_count;
    if (positions) positions[row] = position;
    if (pair_count > MAX_PAIRS) hubs[atomicAdd(hub_count, 1u)] = position;
}

KERNEL copy_rows(Adjacency target, const u64* offsets, const uint2* edges, const u32* order, const u32* positions) {
    for_each_row<8>(target, [&](auto team, const Row& row) {
        const u32 source = look_up(order, row.index);
        const u64 first = offsets[source], end = offsets[source + 1];
        const auto edge = [&](u64 at) {
            const uint2 found = at < end ? __ldg(edges + at) : make_uint2(source, 0);
            return make_uint2(look_up(positions, found.x), found.y);
        };
#pragma unroll 2
        for (u32 pair = team.rank(); pair < row.pair_count; pair += team.size()) {
            const uint2 one = edge(first + 2ull * pair), other = edge(first + 2ull * pair + 1);
            row.pairs[pair] = make_uint4(one.x, one.y, other.x, other.y);
        }
    });
}
