// The inverted file: its coarse copy in half precision, k-means, and the grouping of queries by the cells that they probe.
//
// Counting sorts leave each group in no fixed order. Nothing that follows depends on it.
#include "shortlist.cuh"

constexpr float MAX_HALF = 65504.0f;
// Every half is a whole multiple of 2⁻²⁴, so their sums are exact as integers.
constexpr float HALF_STEPS = 1 << 24;

// Rounds `value(column)` to halves, and stores the row with its bias. The whole warp calls it.
template <typename Value>
DEVICE void store_row(u32 position, u32 width, u32* pairs, float* biases, Value value) {
    float squares = 0;
#pragma unroll 4
    for (u32 pair = lane_index(); pair < width / 2; pair += WARP) {
        const u32 halves = pairs[(u64)position * (width / 2) + pair] =
            pack_halves(value(2 * pair), value(2 * pair + 1));
        const float2 rounded = unpack_halves(halves);
        squares = fmaf(rounded.x, rounded.x, fmaf(rounded.y, rounded.y, squares));
    }
    squares = warp_sum(squares);
    if (lane_index() == 0) biases[position] = -0.5f * squares;
}

// A warp owns a stored row. `row_ids` names its row of the table, and is null if that is the same.
KERNEL quantize_rows(const float* __restrict__ values, u64 columns, const float* __restrict__ centre,
                   float scale, const u32* row_ids, u32 count, u32 width, u32* __restrict__ pairs,
                   float* biases) {
    const u64 position = global_warp();
    if (position >= count) return;
    const float* row = values + (row_ids ? row_ids[position] : position) * columns;
    store_row(position, width, pairs, biases, [&](u32 column) {
        return column < columns
                   ? fminf(fmaxf((row[column] - centre[column]) * scale, -MAX_HALF), MAX_HALF)
                   : 0.0f;
    });
}

// A warp adds one training row to the sums of its nearest centre.
KERNEL add_to_centres(const u16* halves, u32 width, const u32* positions, const u64* nearest, u32 count,
                      u64* sums, u32* sizes) {
    if (global_warp() >= count) return;
    const u16* row = halves + (u64)positions[global_warp()] * width;
    const u32 cell = nearest[global_warp()];
    for (u32 column = lane_index(); column < width; column += WARP) {
        atomicAdd(sums + (u64)cell * width + column, (u64)__float2ll_rn(from_half(row[column]) * HALF_STEPS));
    }
    if (lane_index() == 0) atomicAdd(sizes + cell, 1u);
}

// A warp moves one centre to the mean of its rows, if it has any, and clears its sums.
KERNEL move_centres(i64* __restrict__ sums, u32* sizes, u32 cells, u32 width, u32* __restrict__ pairs,
                    float* biases) {
    const u64 cell = global_warp();
    if (cell >= cells || sizes[cell] == 0) return;
    const float weight = 1.0f / (HALF_STEPS * sizes[cell]);
    store_row(cell, width, pairs, biases, [&](u32 column) {
        const float mean = sums[cell * width + column] * weight;
        sums[cell * width + column] = 0;
        return mean;
    });
    if (lane_index() == 0) sizes[cell] = 0;
}

// The first `probes` keys of some lists, each of which names a cell. Each round of probes has a bin per cell.
struct Probes {
    const u64* keys;
    u64 capacity;
    // The slot of each entry; null if they are the same.
    const u32* slots;
    u64 entries, probes;
    // The round of each rank; null if there is one round.
    const u32* rounds;
    u64 cells;

    // The slot and the bin of this thread's probe.
    DEVICE bool find(u32& slot, u32& bin) const {
        if (global_thread() >= entries * probes) return false;
        const u32 entry = (u32)global_thread() / (u32)probes, rank = (u32)global_thread() % (u32)probes;
        slot = slots ? slots[entry] : entry;
        const u64 key = keys[slot * capacity + rank];
        bin = (rounds ? rounds[rank] * cells : 0) + (u32)key;
        return key != NO_KEY;
    }
};

KERNEL count_bins(Probes probes, u32* sizes) {
    u32 slot, bin;
    if (probes.find(slot, bin)) atomicAdd(sizes + bin, 1u);
}

// Counts `sizes` back down to zero.
KERNEL fill_bins(Probes probes, const u64* starts, u32* sizes, u32* binned) {
    u32 slot, bin;
    if (probes.find(slot, bin)) binned[starts[bin + 1] - atomicSub(sizes + bin, 1u)] = slot;
}

// Writes (cell, row) for each of the listed rows.
KERNEL pair_with_cells(const u64* nearest, const u32* rows, u32 count, uint2* pairs) {
    const u64 at = global_thread();
    if (at < count) pairs[at] = make_uint2(nearest[rows[at]], rows[at]);
}

KERNEL count_tasks(const u64* bin_starts, u32 bins, u32* tasks) {
    const u64 bin = global_thread();
    if (bin < bins) tasks[bin] = (bin_starts[bin + 1] - bin_starts[bin] + TASK_QUERIES - 1) / TASK_QUERIES;
}

KERNEL write_tasks(const u64* bin_starts, const u64* task_starts, u32 bins, const u64* cell_starts, u32 cells,
                   uint4* tasks) {
    const u64 bin = global_thread();
    if (bin >= bins) return;
    uint4* task = tasks + task_starts[bin];
    for (u64 first = bin_starts[bin], end = bin_starts[bin + 1]; first < end; first += TASK_QUERIES) {
        *task++ = make_uint4(first, min(end - first, (u64)TASK_QUERIES), cell_starts[bin % cells],
                             cell_starts[bin % cells + 1]);
    }
}

// A warp owns a target, and counts the centres that its query prefers to the target's. Each list holds the
// key of every centre, in order.
KERNEL rank_cells(Shortlists lists, u32 cells, const u32* targets, u64 count, u64 per_query,
                  const u64* nearest, u32* ranks) {
    if (global_warp() >= count) return;
    const u64* keys = lists.of(global_warp() / per_query);
    const u64 own = keys[(u32)nearest[targets[global_warp()]]];
    u32 better = 0;
    for (u32 cell = lane_index(); cell < cells; cell += WARP) better += keys[cell] < own;
    better = warp_sum(better);
    if (lane_index() == 0) ranks[global_warp()] = better;
}
