// Names and small helpers shared by all kernels. NVRTC has no headers, so nothing else is included.
#pragma once
#include "intrinsics.cuh"

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL extern "C" __global__ void
#define DEVICE __device__ __forceinline__

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;
// Core's `Neighbors::MISSING`.
constexpr u32 MISSING = 0xffffffffu;

DEVICE float infinity() { return __uint_as_float(0x7f800000u); }
DEVICE u32 lane_index() { return threadIdx.x % WARP; }
DEVICE u32 warp_index() { return threadIdx.x / WARP; }
DEVICE u32 lanes_below() { return (1u << lane_index()) - 1; }
DEVICE u64 global_thread() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }
DEVICE u64 global_warp() { return global_thread() / WARP; }

// Core's `hash32`.
DEVICE u32 hash32(u32 x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

DEVICE u32 pack_halves(float first, float second) { return to_half(first) | (u32)to_half(second) << 16; }
DEVICE float2 unpack_halves(u32 pair) { return make_float2(from_half((u16)pair), from_half((u16)(pair >> 16))); }

// Reductions over aligned groups of WIDTH lanes, in a fixed order. The whole warp calls them, and
// every lane gets its group's result.
template <int WIDTH = 32, typename T> DEVICE T warp_sum(T value) {
#pragma unroll
    for (int step = WIDTH / 2; step > 0; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

template <int WIDTH = 32, typename T> DEVICE T warp_max(T value) {
#pragma unroll
    for (int step = WIDTH / 2; step > 0; step /= 2) value = max(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

template <int WIDTH = 32, typename T> DEVICE T warp_min(T value) {
#pragma unroll
    for (int step = WIDTH / 2; step > 0; step /= 2) value = min(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

// The sum over this lane and the lanes below it.
template <typename T> DEVICE T warp_prefix_sum(T value) {
#pragma unroll
    for (u32 step = 1; step < WARP; step *= 2) {
        T below = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_index() >= step) value += below;
    }
    return value;
}
