// t-SNE's attraction for a large planar layout.
//
// Where a row's neighbours are scattered over its cluster, each edge of a sweep by rows fetches a sector of L2 for one
// point. Here the edges of a tile of rows are sorted by column, so that they share their sectors. Sums are whole numbers,
// so their order does not matter, and a GPU without room for the sorted copy gets the same bits from a sweep by rows.
#include "adjacency.cuh"

// A tile's positions and sums fill the shared memory that every GPU offers.
constexpr u32 TILE_ROWS = 3072;
constexpr u32 THREADS = 1024, LANES = 16;
// A bucket holds the edges to one cache line of points, and to every BUCKETS-th line after it.
constexpr u32 BUCKETS = 8192, LINE_POINTS = 16;
// An edge is its column, and a word with its row in the tile above its share of the row's weight. The share keeps bits 8
// to 27 of its float, so it is within 2^-16 of itself, and at least 2^-31.
constexpr u32 SHARE_BITS = 20, DROPPED_BITS = 8, LEAST_SHARE = 0x30000000;
// As `begin_sums` is launched.
constexpr u32 REACH_BLOCKS = 256;

DEVICE u32 bucket_of(u32 column) { return column / LINE_POINTS % BUCKETS; }

DEVICE u32 encode_share(float weight, float total) {
    // The reciprocal of a vanishing total is infinite.
    const u32 share = max(__float_as_uint(fminf(__fmul_rn(weight, fast_reciprocal(total)), 1.0f)), LEAST_SHARE);
    return (share - LEAST_SHARE + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS;
}

// What an edge adds to its row's sums.
DEVICE uint2 fixed_point_force(float2 from, float2 to, u32 code, float scale, float dof) {
    const float x = from.x - to.x, y = from.y - to.y, share = __uint_as_float((code << DROPPED_BITS) + LEAST_SHARE);
    const float strength = scale * share * fast_reciprocal(fmaf(x, x, fmaf(y, y, dof)));
    return make_uint2(__float2int_rn(strength * x), __float2int_rn(strength * y));
}

KERNEL weigh_rows(Adjacency graph, float* totals) {
    for_each_row<LANES>(graph, [&](auto team, const Row& row) {
        float total = 0;
        for_each_edge<3>(team, row, [&](u32, float weight) { total += weight; });
        total = team.sum(total);
        if (row.is_leader) totals[row.index] = total;
    });
}

// Replaces the buckets' sizes by their starts.
DEVICE void start_buckets(u32* buckets) {
    constexpr u32 EACH = BUCKETS / THREADS;
    __shared__ u32 warp_totals[THREADS / WARP];
    u32 own = 0;
    for (u32 at = 0; at < EACH; ++at) own += buckets[threadIdx.x * EACH + at];
    const u32 through = warp_prefix_sum(own);
    if (lane_index() == WARP - 1) warp_totals[warp_index()] = through;
    __syncthreads();
    u32 start = through - own + warp_sum(lane_index() < warp_index() ? warp_totals[lane_index()] : 0);
    for (u32 at = threadIdx.x * EACH; at < (threadIdx.x + 1) * EACH; ++at) {
        const u32 size = buckets[at];
        buckets[at] = start, start += size;
    }
}

// A counting sort of each tile's edges, with their padding. A warp owns a row. `starts` has each row's first pair if the
// rows lay in order.
KERNEL __launch_bounds__(THREADS) sort_tiles(Adjacency graph, const u64* starts, uint2* sorted, const float* totals) {
    __shared__ u32 buckets[BUCKETS];
    const u32 first = blockIdx.x * TILE_ROWS, count = min(TILE_ROWS, graph.rows - first);
    for (u32 at = threadIdx.x; at < BUCKETS; at += THREADS) buckets[at] = 0;
    __syncthreads();
    for (u32 row = warp_index(); row < count; row += THREADS / WARP) {
        const uint2* edges = graph.edges_of(first + row);
        for (u32 at = lane_index(); at < 2 * padded_pairs(graph.lengths[first + row]); at += WARP) {
            atomicAdd(buckets + bucket_of(edges[at].x), 1u);
        }
    }
    __syncthreads();
    start_buckets(buckets);
    __syncthreads();
    sorted += 2 * starts[first];
    for (u32 row = warp_index(); row < count; row += THREADS / WARP) {
        const uint2* edges = graph.edges_of(first + row);
        const float total = totals[first + row];
        for (u32 at = lane_index(); at < 2 * padded_pairs(graph.lengths[first + row]); at += WARP) {
            const uint2 edge = edges[at];
            const u32 code = encode_share(__uint_as_float(edge.y), total);
            sorted[atomicAdd(buckets + bucket_of(edge.x), 1u)] = make_uint2(edge.x, row << SHARE_BITS | code);
        }
    }
}

// Clears the sums, and finds each block's largest coordinate.
KERNEL begin_sums(const float2* positions, u32 rows, float* reaches, uint2* sums) {
    __shared__ float warps[THREADS / WARP];
    float reach = 0;
    for (u64 row = global_thread(); row < rows; row += REACH_BLOCKS * THREADS) {
        reach = fmaxf(reach, fmaxf(fabsf(positions[row].x), fabsf(positions[row].y)));
        sums[row] = make_uint2(0, 0);
    }
    reach = warp_max(reach);
    if (lane_index() == 0) warps[warp_index()] = reach;
    __syncthreads();
    reach = warp_max(warps[lane_index()]);
    if (threadIdx.x == 0) reaches[blockIdx.x] = reach;
}

// What makes the largest possible sum of a row 2^30. A tiny layout has tiny forces, which a fixed scale would lose.
DEVICE float fixed_point_scale(const float* reaches, float dof) {
    float reach = 0;
    for (u32 at = lane_index(); at < REACH_BLOCKS; at += WARP) reach = fmaxf(reach, reaches[at]);
    return float(1 << 30) / fmaxf(fminf(2 * warp_max(reach) / dof, 0.5f / sqrtf(dof)), 1e-25f);
}

// The first row of the tile that holds a pair.
DEVICE u32 first_row_at(const u64* starts, u32 rows, u64 pair) {
    u32 low = 0, high = (rows - 1) / TILE_ROWS;
    while (low < high) {
        const u32 middle = (low + high + 1) / 2;
        if (starts[middle * TILE_ROWS] <= pair) low = middle;
        else high = middle - 1;
    }
    return low * TILE_ROWS;
}

// A block takes an equal part of the edges, since the tile with a cluster's hubs has many times the usual number.
// Streams 8 bytes for each edge, and is bound by memory.
KERNEL __launch_bounds__(THREADS, 2) attraction_tiled(const u64* starts, uint4* pairs, u32 rows, const float2* positions,
                                                      const float* reaches, float dof, u32* all_sums) {
    __shared__ float2 own[TILE_ROWS];
    __shared__ u32 sums[2][TILE_ROWS];
    const u64 part = (starts[rows] + gridDim.x - 1) / gridDim.x, end = min(starts[rows], (blockIdx.x + 1) * part);
    const float scale = fixed_point_scale(reaches, dof);
    const auto add = [&](u32 column, u32 word) {
        const u32 row = word >> SHARE_BITS;
        const uint2 force = fixed_point_force(own[row], __ldg(positions + column), word & ((1 << SHARE_BITS) - 1), scale, dof);
        atomicAdd(&sums[0][row], force.x), atomicAdd(&sums[1][row], force.y);
    };
    u64 begin = blockIdx.x * part;
    for (u32 first = first_row_at(starts, rows, begin); begin < end; first += TILE_ROWS) {
        const u32 count = min(TILE_ROWS, rows - first);
        for (u32 row = threadIdx.x; row < count; row += THREADS) own[row] = positions[first + row], sums[0][row] = sums[1][row] = 0;
        __syncthreads();
        const u64 stop = min(end, starts[first + count]);
        for_each_pair<2>(BlockTeam<>(), Row{first, pairs + begin, u32(stop - begin), false}, [&](uint4 pair) {
            add(pair.x, pair.y), add(pair.z, pair.w);
        });
        __syncthreads();
        for (u32 row = threadIdx.x; row < count; row += THREADS) {
            for (u32 axis = 0; axis < 2; ++axis) atomicAdd(all_sums + 2 * u64(first + row) + axis, sums[axis][row]);
        }
        begin = stop;
    }
}

// The same sums without the copy. Bound by L2.
KERNEL __launch_bounds__(THREADS, 2) attraction_by_rows(Adjacency graph, const float* totals, const float2* positions,
                                                        const float* reaches, float dof, uint2* sums) {
    const float scale = fixed_point_scale(reaches, dof);
    for_each_row<LANES>(graph, [&](auto team, const Row& row) {
        const float2 own = __ldg(positions + row.index);
        const float total = __ldg(totals + row.index);
        u32 x = 0, y = 0;
        for_each_edge<3>(team, row, [&](u32 column, float weight) {
            const uint2 force = fixed_point_force(own, __ldg(positions + column), encode_share(weight, total), scale, dof);
            x += force.x, y += force.y;
        });
        x = team.sum(x), y = team.sum(y);
        if (row.is_leader) sums[row.index] = make_uint2(x, y);
    });
}

// Turns the sums into forces, in place. It is launched as `begin_sums` is.
KERNEL finish_sums(const float* totals, u32 rows, const float* reaches, float dof, uint2* sums) {
    const float scale = fixed_point_scale(reaches, dof);
    for (u64 row = global_thread(); row < rows; row += REACH_BLOCKS * THREADS) {
        const auto force = [&](u32 sum) { return __float_as_uint(int(sum) / scale * (dof * totals[row])); };
        sums[row] = make_uint2(force(sums[row].x), force(sums[row].y));
    }
}
