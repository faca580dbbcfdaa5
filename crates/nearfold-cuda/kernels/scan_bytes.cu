// A faster scan of large cells of narrow rows: products of 8-bit codes filter the pairs, and the few that pass get
// their keys from the coarse copy, to the same bits as in `scan_coarse.cu`.
//
// Rows and queries are coded as residuals from the cell's centre. A cell's codes are sorted by the residual's length,
// so that a group of 32 rows shares one scale and one bound on that length. A query then has a single threshold for
// the group, and a pair costs half an instruction beside its product.
//
// A warp owns 64 queries, which stay in registers, and reads the codes through L1 without waiting for other warps.
// It keeps an H100's tensor cores 60% busy. Prefetching, a second buffer, and more warps with fewer registers gain nothing.
//
// Also built for compute_80.
#include "shortlist.cuh"

constexpr u32 THREADS = 128, WARPS = THREADS / WARP, WIDTH = 64, GROUP = 32;
constexpr u32 WARP_QUERIES = 64, OWN_QUERIES = WARP_QUERIES / 8, WARPS_PER_TASK = TASK_QUERIES / WARP_QUERIES;
constexpr float MAX_CODE = 127;
// Rounding moves a product of codes by about 130 for 50 normal columns, and by less for fewer.
constexpr float MARGIN = 400;
// A key's cost is rounded by less than this share of its query's bias.
constexpr float KEY_ROUNDING = 1.0f / (1 << 18);
// A small integer that is added to this float's bits is added to its value.
constexpr float INTEGER_ORIGIN = 3 << 22;
// No residual between halves is shorter, unless it is 0.
constexpr float LEAST_RESIDUAL = 1.0f / (1 << 24);

// The index's rows as halves.
struct Cells {
    const uint4 *rows, *centres;
    const float* biases;
    // The table's row at each position, and for each of the table's rows a key that names its cell.
    const u32* row_ids;
    const u64* nearest;

    DEVICE u32 cell_at(u32 position) const { return nearest[row_ids[position]]; }
};

struct Codes {
    // Two groups of padding follow the last row.
    uint4* rows;
    // For each group: codes per unit, and that times half the least squared residual.
    float2* groups;
    // Where each row lies among the halves.
    const u32* positions;

    DEVICE float2* groups_of(u32 cell, u32 first_row) const { return groups + first_row / GROUP + cell; }
};

// A quarter of a row's residual from a centre. Four neighbouring lanes hold the whole.
struct Residual {
    float values[WIDTH / 4];

    DEVICE Residual(const uint4* rows, u32 position, const uint4* centres, u32 cell) {
#pragma unroll
        for (u32 piece = 0; piece < 2; ++piece) {
            const u32 at = lane_index() % 4 * 2 + piece;
            const uint4 row = __ldg(rows + position * 8ull + at), centre = __ldg(centres + cell * 8ull + at);
            const u32 own[] = {row.x, row.y, row.z, row.w}, other[] = {centre.x, centre.y, centre.z, centre.w};
#pragma unroll
            for (u32 pair = 0; pair < 4; ++pair) {
                const float2 a = unpack_halves(own[pair]), b = unpack_halves(other[pair]);
                values[piece * 8 + 2 * pair] = a.x - b.x, values[piece * 8 + 2 * pair + 1] = a.y - b.y;
            }
        }
    }

    DEVICE float square() const {
        float sum = 0;
#pragma unroll
        for (const float value : values) sum = fmaf(value, value, sum);
        return warp_sum<4>(sum);
    }

    // Of this lane's quarter.
    DEVICE float largest() const {
        float most = LEAST_RESIDUAL;
#pragma unroll
        for (const float value : values) most = fmaxf(most, fabsf(value));
        return most;
    }

    DEVICE uint4 code(float scale) const {
        u32 words[4] = {};
#pragma unroll
        for (u32 i = 0; i < WIDTH / 4; ++i)
            words[i / 4] |= (__float_as_uint(fmaf(values[i], scale, INTEGER_ORIGIN)) & 0xff) << i % 4 * 8;
        return make_uint4(words[0], words[1], words[2], words[3]);
    }
};

// Four lanes own a position, and write (the bits of its squared residual, position).
KERNEL measure_residuals(Cells cells, u32 count, uint2* pairs) {
    const u32 position = min(global_thread() / 4, count - 1ull);
    const float square = Residual(cells.rows, position, cells.centres, cells.cell_at(position)).square();
    if (global_thread() == 4ull * position) pairs[position] = make_uint2(__float_as_uint(square), position);
}

// Replaces each pair's key by the cell of its position.
KERNEL key_by_cell(Cells cells, u32 count, uint2* pairs) {
    if (global_thread() < count) pairs[global_thread()].x = cells.cell_at(pairs[global_thread()].y);
}

// A block owns a cell, and a warp one group at a time.
KERNEL encode_cells(Cells cells, const u64* cell_starts, Codes codes) {
    const u32 cell = blockIdx.x, begin = cell_starts[cell], end = cell_starts[cell + 1];
    for (u32 first = begin + warp_index() * GROUP; first < end; first += blockDim.x / WARP * GROUP) {
        const auto residual = [&](u32 row) {
            return Residual(cells.rows, codes.positions[min(row, end - 1)], cells.centres, cell);
        };
        float largest = 0;
        for (u32 row = lane_index() / 4; row < GROUP; row += 8) largest = fmaxf(largest, residual(first + row).largest());
        const float scale = MAX_CODE / warp_max(largest), least = residual(first).square();
        if (lane_index() == 0) codes.groups_of(cell, begin)[(first - begin) / GROUP] = make_float2(scale, scale * least / 2);
        for (u32 row = first + lane_index() / 4; row < min(first + GROUP, end); row += 8)
            codes.rows[row * 4ull + lane_index() % 4] = residual(row).code(scale);
    }
}

// A warp owns a position among the halves, and finds how far along its cell's codes it comes.
KERNEL find_depths(Cells cells, const u64* cell_starts, Codes codes, const u32* positions, u64 count, float* depths) {
    if (global_warp() >= count) return;
    const u32 position = positions[global_warp()], cell = cells.cell_at(position);
    const u32 begin = cell_starts[cell], size = cell_starts[cell + 1] - begin;
    for (u32 at = lane_index(); at < size; at += WARP) {
        if (codes.positions[begin + at] == position) depths[global_warp()] = (at + 0.5f) / size;
    }
}

struct Queries {
    const uint4* rows;
    // Where each slot's query is stored.
    const u32* positions;
    const float* biases;
};

// A warp's pairs that have passed the filter, and wait for their keys.
struct Passed {
    // A query's slot, and a row's number among the codes.
    uint2* queue;
    const Queries& queries;
    const Cells& cells;
    const Codes& codes;
    const Shortlists& lists;
    u32 count = 0;

    // The whole warp calls it.
    DEVICE void push(bool present, u32 slot, u32 row) {
        const u32 lanes = __ballot_sync(ALL_LANES, present);
        if (present) queue[count + __popc(lanes & lanes_below())] = make_uint2(slot, row);
        count += __popc(lanes);
    }

    // Takes the last 32, or all. Eight at a time lie on the diagonal of a product.
    DEVICE void append_some() {
        __syncwarp();
        const u32 taken = min(count, WARP), lane = lane_index();
        count -= taken;
        const uint2 pair = queue[count + min(lane, taken - 1)];
        const u32 query = queries.positions[pair.x], row = __ldg(codes.positions + pair.y);
        const float bias = __ldg(cells.biases + row);
        const u32 row_id = __ldg(cells.row_ids + row);
        const u64 limit = lists.limits[pair.x];
        float score = 0;
#pragma unroll 2
        for (u32 first = 0; first < taken; first += 8) {
            const auto words_of = [&](const uint4* rows, u32 position) {
                return reinterpret_cast<const u32*>(rows + __shfl_sync(ALL_LANES, position, first + lane / 4) * 8ull) + lane % 4;
            };
            const u32 *left = words_of(queries.rows, query), *right = words_of(cells.rows, row);
            const float start = __shfl_sync(ALL_LANES, bias, first + lane / 4);
            float sums[4] = {start, start};
#pragma unroll
            for (u32 at = 0; at < WIDTH / 2; at += 8) {
                const u32 operand[4] = {__ldg(left + at), 0, __ldg(left + at + 4), 0};
                multiply_add_16x8x16(sums, operand, __ldg(right + at), __ldg(right + at + 4));
            }
            const float diagonal = __shfl_sync(ALL_LANES, lane / 4 % 2 ? sums[1] : sums[0], lane % 8 * 4 + lane % 8 / 2);
            if (lane / 8 == first / 8) score = diagonal;
        }
        const u64 key = make_key(0.0f - score, row_id);
        if (lane < taken && key <= limit) lists.append(pair.x, key);
        __syncwarp();
    }
};

// A lane's share of a group's codes. Any order of the columns will do, since the queries have the same.
struct Group {
    uint4 codes[GROUP / 8];
    float2 scales;

    DEVICE Group(const uint4* rows, const float2* group) : scales(__ldg(group)) {
#pragma unroll
        for (u32 n = 0; n < GROUP / 8; ++n) codes[n] = __ldg(rows + n * WARP);
    }
};

// Scans the `share` of each cell that is nearest to its centre, and appends the rows within each query's limit.
KERNEL __launch_bounds__(THREADS, 3) filter_within_limit(Scan work, float share, Queries queries, Cells cells, Codes codes, Shortlists lists) {
    __shared__ uint2 queues[WARPS][2 * WARP];
    __shared__ u32 slots[WARPS][WARP_QUERIES];
    const u64 number = *work.first_task + global_warp() / WARPS_PER_TASK;
    if (number >= *work.end_task) return;
    const uint4 task = work.tasks[number];
    const u32 first_query = global_warp() % WARPS_PER_TASK * WARP_QUERIES, lane = lane_index();
    if (first_query >= task.y || task.z == task.w) return;
    const u32 cell = cells.cell_at(task.z), end = share < 1 ? min(task.w, task.z + (u32)(share * (task.w - task.z))) : task.w;

    // A pair is within the limit if its residuals' product is at least `least` plus half the row's squared residual.
    u32 operands[OWN_QUERIES / 2][2][4];
    float least[OWN_QUERIES], scales[OWN_QUERIES];
#pragma unroll
    for (u32 q = 0; q < OWN_QUERIES; ++q) {
        const u32 query = first_query + q * 8 + lane / 4, slot = work.slots[task.x + min(query, task.y - 1)];
        if (lane % 4 == 0) slots[warp_index()][q * 8 + lane / 4] = slot;
        const u32 position = queries.positions[slot];
        const Residual residual(queries.rows, position, cells.centres, cell);
        const u64 limit = lists.limits[slot];
        const float half_square = residual.square() / 2, reach = cost_of(limit) - (1 + KEY_ROUNDING) * queries.biases[position];
        least[q] = query >= task.y ? infinity() : limit == NO_KEY ? -infinity() : half_square - reach;
        scales[q] = MAX_CODE * fast_reciprocal(warp_max<4>(residual.largest()));
        const uint4 code = residual.code(scales[q]);
        operands[q / 2][0][q % 2] = code.x, operands[q / 2][0][2 + q % 2] = code.y;
        operands[q / 2][1][q % 2] = code.z, operands[q / 2][1][2 + q % 2] = code.w;
    }
    __syncwarp();

    Passed passed{queues[warp_index()], queries, cells, codes, lists};
    const uint4* rows = codes.rows + task.z * 4ull + lane;
    const float2* groups = codes.groups_of(cell, task.z);
    Group group(rows, groups);
    for (u32 first = task.z; first < end; first += GROUP) {
        int sums[OWN_QUERIES / 2][GROUP / 8][4];
#pragma unroll
        for (u32 n = 0; n < GROUP / 8; ++n) {
#pragma unroll
            for (u32 m = 0; m < OWN_QUERIES / 2; ++m) {
#pragma unroll
                for (int& sum : sums[m][n]) sum = __float_as_uint(INTEGER_ORIGIN);
                multiply_add_16x8x32(sums[m][n], operands[m][0], group.codes[n].x, group.codes[n].y);
                multiply_add_16x8x32(sums[m][n], operands[m][1], group.codes[n].z, group.codes[n].w);
            }
        }
        const float2 group_scales = group.scales;
        group = Group(rows += GROUP * 4, ++groups);

        const auto sum = [&](u32 q, u32 i) { return sums[q / 2][i / 2][q % 2 * 2 + i % 2]; };
        float thresholds[OWN_QUERIES], best[OWN_QUERIES];
        bool any = false;
#pragma unroll
        for (u32 q = 0; q < OWN_QUERIES; ++q) {
            thresholds[q] = fmaf(fmaf(least[q], group_scales.x, group_scales.y), scales[q], INTEGER_ORIGIN - MARGIN);
            int most = sum(q, 0);
#pragma unroll
            for (u32 i = 1; i < 8; ++i) most = max(most, sum(q, i));
            best[q] = __uint_as_float(most), any |= best[q] >= thresholds[q];
        }
        if (!__any_sync(ALL_LANES, any)) continue;

        u64 hits = 0;
#pragma unroll
        for (u32 q = 0; q < OWN_QUERIES; ++q) {
            if (!__any_sync(ALL_LANES, best[q] >= thresholds[q])) continue;
            // The sign of a difference is set for a miss.
            u32 misses = 0;
#pragma unroll
            for (int i = 7; i >= 0; --i)
                misses = __funnelshift_l(__float_as_uint(__uint_as_float(sum(q, i)) - thresholds[q]), misses, 1);
            hits |= (u64)(misses ^ 0xff) << q * 8;
        }
        while (__any_sync(ALL_LANES, hits != 0)) {
            const u32 index = 63 - __clzll(hits | 1), row = first + index % 8 / 2 * 8 + lane % 4 * 2 + index % 2;
            passed.push(hits && row < task.w, slots[warp_index()][index / 8 * 8 + lane / 4], row);
            hits &= ~(1ull << index);
            if (passed.count >= WARP) passed.append_some();
        }
    }
    if (passed.count) passed.append_some();
}
