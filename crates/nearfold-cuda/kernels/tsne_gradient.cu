// t-SNE's sums over edges and over all pairs: the attraction, the divergence and the exact repulsion.
#include "packed_edges.cuh"
#include "tsne_forces.cuh"

// Lanes for each row. 4 or 8 are slower, as are batches of 2 or 4 loads, and loads that bypass the cache.
constexpr u32 LANES = 16;

DEVICE Point point_of(float2 stored) { return {stored.x, stored.y, 0}; }
DEVICE Point point_of(float4 stored) { return {stored.x, stored.y, stored.z}; }

// Sum of p w (y_i - y_j). Streams the edges while positions come from L1, so it is bound by memory.
// A copy of the nearby positions in shared memory is no faster, nor are columns in rising order.
// Successive iterations sweep in opposite directions, and start on the edges that are still in L2.
template <u32 AXES, bool PACKED, typename Stored>
DEVICE void sum_attraction(const Adjacency& graph, const Stored* positions, float dof, u32 backwards, float* forces) {
    for_each_row<LANES>(graph, [&](auto team, const Row& row) {
        const Point own = point_of(__ldg(positions + row.index));
        Point sum = {};
        const auto add = [&](u32 column, float weight) {
            add_attraction<AXES>(sum, own, point_of(__ldg(positions + column)), weight, dof);
        };
        if (PACKED) for_each_packed_edge<3>(team, row, add);
        else for_each_edge<3>(team, row, add);
        FOR_EACH_AXIS if (axis < AXES) sum[axis] = dof * team.sum(sum[axis]);
        if (row.is_leader) store_point(forces, row.index, sizeof(Stored) / sizeof(float), sum);
    }, backwards);
}

#define ATTRACTION_KERNEL(name, AXES, PACKED, Stored, BLOCKS)                                       \
    KERNEL __launch_bounds__(1024, BLOCKS)                                                          \
        name(Adjacency graph, const Stored* positions, float dof, u32 backwards, float* forces) {   \
        sum_attraction<AXES, PACKED>(graph, positions, dof, backwards, forces);                     \
    }
ATTRACTION_KERNEL(attraction_2d, 2, false, float2, 2)
ATTRACTION_KERNEL(attraction_3d, 3, false, float4, 1)
ATTRACTION_KERNEL(attraction_2d_packed, 2, true, float2, 2)
ATTRACTION_KERNEL(attraction_3d_packed, 3, true, float4, 1)

// Each block's partial sums of p ln(p / q) and of p. They are in fixed point, in units of 1 / scale, so that the total
// does not depend on which block gets a hub.
KERNEL sum_divergence(Adjacency graph, const float* positions, u32 width, float dof, float scale, u64* partial_sums, u32* overflowed) {
    u64 divergence = 0, mass = 0;
    for_each_row<LANES>(graph, [&](auto team, const Row& row) {
        const Point own = load_point(positions, row.index, width);
        for_each_edge<1>(team, row, [&](u32 column, float weight) {
            const Point other = load_point(positions, column, width);
            float square = 0;
            FOR_EACH_AXIS square += (own[axis] - other[axis]) * (own[axis] - other[axis]);
            if (!(weight > 0)) return;
            const float log_ratio = logf(weight) + dof * logf(1 + square / dof);
            if (weight * log_ratio < 100) divergence += u64((long long)(scale * weight * log_ratio));
            else *overflowed = 1;
            mass += u64(scale * weight);
        });
    });
    divergence = BlockTeam().sum(divergence), mass = BlockTeam().sum(mass);
    if (threadIdx.x == 0) partial_sums[2 * blockIdx.x] = divergence, partial_sums[2 * blockIdx.x + 1] = mass;
}

// A fast case of the exact repulsion, for two dimensions and dof = 1, where q w = q^2. It also writes each block's
// partial sum of Z. A warp owns a few rows, which share its loads. Bound by arithmetic.
KERNEL exact_repulsion(const float2* positions, u32 rows, float2* forces, double* normalizer) {
    constexpr u32 ROWS_PER_WARP = 2;
    const u64 first = global_warp() * ROWS_PER_WARP;
    float2 own[ROWS_PER_WARP], force[ROWS_PER_WARP] = {};
    float total[ROWS_PER_WARP] = {};
#pragma unroll
    for (u32 r = 0; r < ROWS_PER_WARP; ++r) own[r] = positions[min(first + r, rows - 1ull)];
#pragma unroll 4
    for (u32 column = lane_index(); column < rows; column += WARP) {
        const float2 other = __ldg(positions + column);
#pragma unroll
        for (u32 r = 0; r < ROWS_PER_WARP; ++r) {
            const float dx = own[r].x - other.x, dy = own[r].y - other.y;
            const float q = fast_reciprocal(1 + dx * dx + dy * dy);
            if (column != u32(first + r)) total[r] += q;
            force[r].x += q * q * dx, force[r].y += q * q * dy;
        }
    }
    double partial_sum = 0;
#pragma unroll
    for (u32 r = 0; r < ROWS_PER_WARP; ++r) {
        const float2 sum = make_float2(warp_sum(force[r].x), warp_sum(force[r].y));
        if (first + r >= rows) continue;
        if (lane_index() == 0) forces[first + r] = sum;
        partial_sum += total[r];
    }
    partial_sum = BlockTeam().sum(partial_sum);
    if (threadIdx.x == 0) normalizer[blockIdx.x] = partial_sum;
}
