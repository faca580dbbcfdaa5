// Exclusive prefix sums, from counts to offsets.
//
// A block owns a span of counts. The first kernel totals each span; the second adds up the totals before its
// own, then scans its span.
#include "common.cuh"

constexpr u32 THREADS = 256, PER_THREAD = 16;

// The sum of `value` over the threads before this one; `total` receives the block's.
DEVICE u64 block_exclusive_sum(u64 value, u64& total) {
    __shared__ u64 warp_totals[THREADS / WARP];
    const u64 inclusive = warp_prefix_sum(value);
    __syncthreads();
    if (lane_index() == WARP - 1) warp_totals[warp_index()] = inclusive;
    __syncthreads();
    u64 before = inclusive - value;
    total = 0;
    for (u32 warp = 0; warp < THREADS / WARP; ++warp) {
        if (warp < warp_index()) before += warp_totals[warp];
        total += warp_totals[warp];
    }
    return before;
}

DEVICE u64 own_sum(const u32* counts, u64 length) {
    const u64 first = global_thread() * PER_THREAD;
    u64 sum = 0;
    for (u64 i = first; i < min(first + PER_THREAD, length); ++i) sum += counts[i];
    return sum;
}

KERNEL total_spans(const u32* counts, u64 length, u64* span_totals) {
    u64 total;
    block_exclusive_sum(own_sum(counts, length), total);
    if (threadIdx.x == 0) span_totals[blockIdx.x] = total;
}

// Writes length + 1 offsets.
KERNEL scan_spans(const u32* counts, u64 length, const u64* span_totals, u64* offsets) {
    u64 earlier = 0, start, total;
    for (u32 span = threadIdx.x; span < blockIdx.x; span += THREADS) earlier += span_totals[span];
    block_exclusive_sum(earlier, start);
    u64 offset = start + block_exclusive_sum(own_sum(counts, length), total);
    const u64 first = global_thread() * PER_THREAD;
    for (u64 i = first; i < min(first + PER_THREAD, length + 1); ++i) {
        offsets[i] = offset;
        if (i < length) offset += counts[i];
    }
}
