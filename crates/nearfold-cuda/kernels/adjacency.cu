// Makes, copies, packs and renumbers a graph that is laid out for sweeps. All are bound by memory.
#include "packed_edges.cuh"

constexpr u32 LANES = 8;

// A thread owns a row in this kernel and the next three.
KERNEL count_pairs(const u32* lengths, u32 rows, u32* pair_counts, u32* hub_count) {
    if (global_thread() >= rows) return;
    const u32 pair_count = pair_counts[global_thread()] = padded_pairs(lengths[global_thread()]);
    if (pair_count > MAX_PAIRS) atomicAdd(hub_count, 1u);
}

KERNEL pad_rows(Adjacency graph) {
    if (global_thread() >= graph.rows) return;
    const u32 row = global_thread(), length = graph.lengths[row];
    for (u32 at = length; at % SECTOR_EDGES; ++at) graph.edges_of(row)[at] = make_uint2(row, 0);
}

// The hubs come roughly in order. That order varies from run to run; no result depends on it.
KERNEL list_hubs(Adjacency graph, u32* hubs, u32* listed) {
    const u64 row = global_thread();
    if (row < graph.rows && padded_pairs(graph.lengths[row]) > MAX_PAIRS) hubs[atomicAdd(listed, 1u)] = row;
}

// Replaces each mark of 0 or 1 by the number of edges that its row keeps.
KERNEL keep_lengths(Adjacency graph, u32* marks) {
    if (global_thread() < graph.rows) marks[global_thread()] *= graph.lengths[global_thread()];
}

// Each row of the target is empty, or as long as the source's; the two may be one graph. `numbers` has each column's
// new number, or is null.
KERNEL copy_rows(Adjacency source, Adjacency target, const u32* numbers) {
    for_each_row<LANES>(target, [&](auto team, const Row& row) {
        const uint4* pairs = source.pairs + source.starts[row.index];
        for (u32 at = team.rank(); at < row.pair_count; at += team.size()) {
            uint4 pair = pairs[at];
            if (numbers) pair.x = __ldg(numbers + pair.x), pair.z = __ldg(numbers + pair.z);
            row.pairs[at] = pair;
        }
    });
}

// Packs the columns (field 0) or the weights (field 1), without the padding.
KERNEL copy_field(Adjacency graph, const u64* offsets, u32 field, u32* values) {
    for_each_row<LANES>(graph, [&](auto team, const Row& row) {
        const u32 length = row.pair_count ? graph.lengths[row.index] : 0;
        const u32* fields = reinterpret_cast<const u32*>(row.pairs) + field;
        for (u64 at = team.rank(); at < length; at += team.size()) values[offsets[row.index] + at] = fields[2 * at];
    });
}

// Row `order[i].y` becomes row i. `numbers` gets each old row's new number.
KERNEL gather_rows(const uint2* order, u32 rows, const u64* old_starts, const u32* old_lengths, u64* starts,
                   u32* lengths, u32* numbers) {
    if (global_thread() >= rows) return;
    const u32 row = global_thread(), old = order[row].y;
    starts[row] = old_starts[old], lengths[row] = old_lengths[old], numbers[old] = row;
}

// A thread owns a row, and gives it the length of as many pairs as its packed edges take.
KERNEL packed_lengths(Adjacency graph, u32* lengths) {
    if (global_thread() < graph.rows) lengths[global_thread()] = (graph.lengths[global_thread()] + 2) / 3 * 2;
}

KERNEL pack_rows(Adjacency source, Adjacency target) {
    for_each_row<LANES>(target, [&](auto team, const Row& row) {
        const uint2* from = source.edges_of(row.index);
        const u32 length = source.lengths[row.index];
        for (u32 at = team.rank(); at < row.pair_count; at += team.size()) {
            uint2 edges[3];
#pragma unroll
            for (u32 part = 0; part < 3; ++part) {
                edges[part] = 3 * at + part < length ? from[3 * at + part] : make_uint2(row.index, 0);
            }
            row.pairs[at] = pack_edges(edges);
        }
    });
}
