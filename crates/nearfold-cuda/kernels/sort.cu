// One pass of a stable radix sort of (key, value) pairs, by eight bits of the key.
//
// A block owns a tile of pairs, and each of its warps a range of the tile. Counts are kept digit by digit,
// then tile by tile, so that their prefix sums are the places where each tile's digits go.
#include "common.cuh"

constexpr u32 DIGITS = 256, THREADS = DIGITS, WARPS = THREADS / WARP, PER_THREAD = 8;

DEVICE u64 place_in_input(u32 step) { return (global_warp() * PER_THREAD + step) * WARP + lane_index(); }
DEVICE u32 digit_of(uint2 pair, u32 shift) { return (pair.x >> shift) % DIGITS; }

KERNEL count_digits(const uint2* pairs, u64 length, u32 shift, u32* counts) {
    __shared__ u32 histogram[DIGITS];
    histogram[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (u32 step = 0; step < PER_THREAD; ++step) {
        const u64 at = place_in_input(step);
        if (at < length) atomicAdd(&histogram[digit_of(__ldg(pairs + at), shift)], 1u);
    }
    __syncthreads();
    counts[(u64)threadIdx.x * gridDim.x + blockIdx.x] = histogram[threadIdx.x];
}

KERNEL scatter_digits(const uint2* pairs, u64 length, u32 shift, const u64* offsets, uint2* sorted) {
    __shared__ u32 seen[WARPS][DIGITS];
    __shared__ u64 starts[DIGITS];
    for (u32 warp = 0; warp < WARPS; ++warp) seen[warp][threadIdx.x] = 0;
    starts[threadIdx.x] = offsets[(u64)threadIdx.x * gridDim.x + blockIdx.x];

    uint2 own[PER_THREAD];
    u32 ranks[PER_THREAD];
#pragma unroll
    for (u32 step = 0; step < PER_THREAD; ++step) {
        // Places beyond the end come after every real pair, so they change no rank.
        own[step] = place_in_input(step) < length ? pairs[place_in_input(step)] : make_uint2(0, 0);
    }
    __syncthreads();
#pragma unroll
    for (u32 step = 0; step < PER_THREAD; ++step) {
        const u32 digit = digit_of(own[step], shift), peers = __match_any_sync(ALL_LANES, digit);
        ranks[step] = seen[warp_index()][digit] + __popc(peers & lanes_below());
        __syncwarp();
        if (peers >> lane_index() == 1) seen[warp_index()][digit] = ranks[step] + 1;
        __syncwarp();
    }
    __syncthreads();
    u32 before = 0;
    for (u32 warp = 0; warp < WARPS; ++warp) {
        const u32 count = seen[warp][threadIdx.x];
        seen[warp][threadIdx.x] = before;
        before += count;
    }
    __syncthreads();
#pragma unroll
    for (u32 step = 0; step < PER_THREAD; ++step) {
        const u32 digit = digit_of(own[step], shift);
        if (place_in_input(step) < length) sorted[starts[digit] + seen[warp_index()][digit] + ranks[step]] = own[step];
    }
}
