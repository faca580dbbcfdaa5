// Block operations of the spectral initialisation.
//
// A block is stored in slabs of eight columns, so that a row of a slab is one sector. Rows keep the graph's
// order. The y index of a launch picks the slab.
#include "adjacency.cuh"

constexpr u32 SLAB = 8;

struct Recurrence {
    float walk, current, previous;
};

DEVICE u64 entry_of(u32 row, u32 column, u32 rows) { return ((u64)(column / SLAB) * rows + row) * SLAB + column % SLAB; }

// The entry of a thread, in launches with one for each.
DEVICE u64 own_row() { return global_thread() / SLAB; }
DEVICE u32 own_column() { return blockIdx.y * SLAB + threadIdx.x % SLAB; }

KERNEL fill_block(const float* matrix, u32 rows, u32 columns, u32 first, float* block) {
    const u32 column = own_column(), source = column - first;
    if (own_row() >= rows || (0 < column && column < first)) return;
    block[entry_of(own_row(), column, rows)] = column == 0 ? 1 : source < columns ? matrix[own_row() * columns + source] : 0;
}

KERNEL unpack_block(const float* block, u32 rows, u32 columns, float* matrix) {
    if (own_row() >= rows || own_column() >= columns) return;
    matrix[own_row() * columns + own_column()] = block[entry_of(own_row(), own_column(), rows)];
}

KERNEL rotate_block(const float* block, u32 rows, const u32* components, const float* rotations, float* rotated) {
    if (own_row() >= rows) return;
    const u32 row = own_row(), width = gridDim.y * SLAB;
    const float* rotation = rotations + (u64)components[row] * width * width + own_column();
    float sum = 0;
    for (u32 inner = 0; inner < width; ++inner) sum += block[entry_of(row, inner, rows)] * rotation[inner * width];
    rotated[entry_of(row, own_column(), rows)] = sum;
}

KERNEL sum_degrees(Adjacency graph, float* degrees) {
    for_each_row<4>(graph, [&](auto team, const Row& row) {
        float degree = 0;
        for_each_edge<2>(team, row, [&](u32, float weight) { degree += weight; });
        degree = team.sum(degree);
        if (row.is_leader) degrees[row.index] = row.pair_count ? degree : 1;
    });
}

// One step of the recurrence, or without `steps` of the walk alone. `previous` is null, for 0, or is `next`.
// Gathers a sector per edge, and is bound by L2.
KERNEL walk_block(Adjacency graph, const float* degrees, const u32* components, const Recurrence* steps,
                  const float4* current, const float4* previous, float4* next) {
    const u64 slab = (u64)blockIdx.y * graph.rows;
    for_each_row<4>(graph, [&](auto team, const Row& row) {
        float sums[SLAB] = {};
        for_each_edge<2>(team, row, [&](u32 column, float weight) {
#pragma unroll
            for (u32 half = 0; half < 2; ++half) {
                const float4 other = __ldg(current + 2 * (slab + column) + half);
                float* sum = sums + 4 * half;
                sum[0] += weight * other.x, sum[1] += weight * other.y, sum[2] += weight * other.z, sum[3] += weight * other.w;
            }
        });
#pragma unroll
        for (u32 column = 0; column < SLAB; ++column) sums[column] = team.sum(sums[column]);
        if (!row.is_leader) return;
        const Recurrence step = steps ? steps[components[row.index]] : Recurrence{1, 0, 0};
        const float degree = degrees[row.index];
#pragma unroll
        for (u32 half = 0; half < 2; ++half) {
            const u64 at = 2 * (slab + row.index) + half;
            const float4 now = current[at], before = previous ? previous[at] : make_float4(0, 0, 0, 0);
            const auto combine = [&](u32 column, float own, float earlier) {
                const float walked = row.pair_count ? sums[4 * half + column] / degree : own;
                return step.walk * walked + step.current * own + step.previous * earlier;
            };
            next[at] = make_float4(combine(0, now.x, before.x), combine(1, now.y, before.y), combine(2, now.z, before.z),
                                   combine(3, now.w, before.w));
        }
    });
}

// A block owns a piece of a component's members and a pair of slabs. Four neighbouring lanes own an entry of
// both forms, and divide the members among them.
KERNEL sum_moments(const float* block, const float* walked, const float* degrees, u32 rows, u32 width,
                   const uint2* members, const u32* piece_starts, double2* partial_sums) {
    constexpr u32 LANES = 4;
    const u32 slabs = width / SLAB, entry = threadIdx.x / LANES;
    const u32 a = blockIdx.y / slabs * SLAB + entry / SLAB, b = blockIdx.y % slabs * SLAB + entry % SLAB;
    double gram = 0, form = 0;
    const u64 end = piece_starts[blockIdx.x + 1];
#pragma unroll 4
    for (u64 at = (u64)piece_starts[blockIdx.x] + threadIdx.x % LANES; at < end; at += LANES) {
        const u32 row = members[at].y;
        const double weighted = (double)degrees[row] * block[entry_of(row, a, rows)];
        gram += weighted * block[entry_of(row, b, rows)];
        form += weighted * walked[entry_of(row, b, rows)];
    }
    gram = warp_sum<LANES>(gram), form = warp_sum<LANES>(form);
    if (threadIdx.x % LANES == 0) partial_sums[((u64)blockIdx.x * width + a) * width + b] = make_double2(gram, form);
}

// Eight lanes own an entry of a component's forms, and add up its pieces. No warp is partial.
KERNEL total_moments(const double2* partial_sums, const u32* first_pieces, u32 entries, double2* totals) {
    constexpr u32 LANES = 8;
    const u64 own = global_thread() / LANES, component = own / entries;
    double gram = 0, form = 0;
    const u64 end = first_pieces[component + 1];
#pragma unroll 4
    for (u64 piece = (u64)first_pieces[component] + threadIdx.x % LANES; piece < end; piece += LANES) {
        const double2 partial = partial_sums[piece * entries + own % entries];
        gram += partial.x, form += partial.y;
    }
    gram = warp_sum<LANES>(gram), form = warp_sum<LANES>(form);
    if (threadIdx.x % LANES == 0) totals[own] = make_double2(gram, form);
}
