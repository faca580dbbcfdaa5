// A graph laid out for kernels that sweep over all its edges, and how they divide its rows among threads.
//
// Edges are read two at a time. Rows start on a 32-byte sector and are padded with self-loops of weight 0. They need
// not lie in order, so a large graph is renumbered without moving its edges.
//
// A block owns a range of rows, so that nearby rows find each other's neighbours in L1, and a few lanes own
// each row. A hub is owned by a whole block instead. Either way a row's sums have a fixed order.
#pragma once
#include "common.cuh"

// A longer row is a hub.
constexpr u32 MAX_PAIRS = 256;
constexpr u32 SECTOR_EDGES = 4;

DEVICE u32 padded_pairs(u32 length) { return (length + SECTOR_EDGES - 1) / SECTOR_EDGES * (SECTOR_EDGES / 2); }

struct Adjacency {
    // Counted in pairs.
    const u64* starts;
    // Counted in edges, without the padding.
    const u32* lengths;
    // A column and the bits of its weight, twice.
    uint4* pairs;
    const u32* hubs;
    u32 rows, hub_count;
    // Hubs go to the first blocks, lest a long one end the launch alone. With this they are spread over all blocks in
    // order instead, so that a hub shares the cache with the rows around it.
    u64 spreads_hubs;

    DEVICE uint2* edges_of(u32 row) const { return reinterpret_cast<uint2*>(pairs + starts[row]); }
};

struct Row {
    u32 index;
    uint4* pairs;
    u32 pair_count;
    // True in the one member that writes the row's results.
    bool is_leader;
};

// A team is the group of threads that owns a row. A member is WIDTH neighbouring lanes, which see the same edges. Every lane calls `sum`,
// and gets the total of the lanes at its own place in each member.
template <u32 LANES, u32 WIDTH = 1> struct LaneTeam {
    DEVICE u32 size() const { return LANES / WIDTH; }
    DEVICE u32 rank() const { return threadIdx.x % LANES / WIDTH; }
    template <typename T> DEVICE T sum(T value) const {
#pragma unroll
        for (u32 step = LANES / 2; step >= WIDTH; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
        return value;
    }
};

template <u32 WIDTH = 1> struct BlockTeam {
    DEVICE u32 size() const { return blockDim.x / WIDTH; }
    DEVICE u32 rank() const { return threadIdx.x / WIDTH; }
    template <typename T> DEVICE T sum(T value) const {
        __shared__ T warp_totals[WARP * WIDTH];
        const LaneTeam<WARP, WIDTH> warp;
        value = warp.sum(value);
        __syncthreads();
        if (lane_index() < WIDTH) warp_totals[warp_index() * WIDTH + lane_index()] = value;
        __syncthreads();
        value = 0;
#pragma unroll 1
        for (u32 at = lane_index(); at < blockDim.x / WARP * WIDTH; at += WARP) value += warp_totals[at];
        return warp.sum(value);
    }
};

// Calls visit(team, row) in every thread of each row's team. Spare lanes get an empty row without a leader.
template <u32 LANES, u32 WIDTH = 1, typename Visit> DEVICE void for_each_row(const Adjacency& graph, Visit visit, bool backwards = false) {
    u32 hub = blockIdx.x, end = graph.hub_count, stride = gridDim.x;
    if (graph.spreads_hubs) {
        // Rounded up, so that the last block reaches the end.
        const float per_block = 1.0001f * graph.hub_count * fast_reciprocal(gridDim.x);
        hub = __fmul_rn(per_block, blockIdx.x), end = min((u32)__fmul_rn(per_block, blockIdx.x + 1), end), stride = 1;
    }
    for (; hub < end; hub += stride) {
        const u32 index = graph.hubs[hub];
        visit(BlockTeam<WIDTH>(), Row{index, graph.pairs + graph.starts[index], padded_pairs(graph.lengths[index]), threadIdx.x < WIDTH});
    }
    const u32 share = (graph.rows - 1) / gridDim.x + 1;
    const u64 begin = (u64)blockIdx.x * share;
    const u32 count = begin < graph.rows ? min((u64)share, graph.rows - begin) : 0;
    for (u32 start = warp_index() * (WARP / LANES); start < count; start += blockDim.x / LANES) {
        const u32 wanted = start + lane_index() / LANES, at = min(wanted, count - 1);
        const u32 index = begin + (backwards ? count - 1 - at : at);
        const u64 first = __ldg(graph.starts + index);
        const u32 pair_count = padded_pairs(__ldg(graph.lengths + index));
        const bool owned = wanted < count && pair_count <= MAX_PAIRS;
        visit(LaneTeam<LANES, WIDTH>(), Row{index, graph.pairs + first, owned ? pair_count : 0, owned && threadIdx.x % LANES < WIDTH});
    }
}

// Calls visit(pair) for this thread's share of a row, with BATCH loads in flight.
template <u32 BATCH, typename Team, typename Visit> DEVICE void for_each_pair(Team team, const Row& row, Visit visit) {
#pragma unroll 1
    for (u32 start = team.rank(); start < row.pair_count; start += BATCH * team.size()) {
        uint4 pairs[BATCH];
#pragma unroll
        for (u32 step = 0; step < BATCH; ++step) {
            const u32 at = start + step * team.size();
            if (at < row.pair_count) pairs[step] = load_once(row.pairs + at);
        }
#pragma unroll
        for (u32 step = 0; step < BATCH; ++step) {
            if (start + step * team.size() < row.pair_count) visit(pairs[step]);
        }
    }
}

// The same for each edge, with visit(column, weight).
template <u32 BATCH, typename Team, typename Visit> DEVICE void for_each_edge(Team team, const Row& row, Visit visit) {
    for_each_pair<BATCH>(team, row, [&](uint4 pair) {
        visit(pair.x, __uint_as_float(pair.y));
        visit(pair.z, __uint_as_float(pair.w));
    });
}
