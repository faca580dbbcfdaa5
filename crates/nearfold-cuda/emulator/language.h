// CUDA C++'s keywords, vector types and the built-in functions that the kernels use, for a host compiler.
#pragma once
#include <math.h>

#include <cstring>
#include <type_traits>
#include <utility>

#include "machine.h"

#define NEARFOLD_EMULATED
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

#define VECTORS(name, T)                                                   \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                     \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }             \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(float, float)
VECTORS(double, double)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(ushort, unsigned short)
VECTORS(longlong, long long)
VECTORS(ulonglong, unsigned long long)
#undef VECTORS

template <typename A, typename B> std::common_type_t<A, B> min(A a, B b) {
    using T = std::common_type_t<A, B>;
    return T(a) < T(b) || b != b ? T(a) : T(b);
}
template <typename A, typename B> std::common_type_t<A, B> max(A a, B b) {
    using T = std::common_type_t<A, B>;
    return T(a) > T(b) || b != b ? T(a) : T(b);
}

inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline int __float2int_rd(float value) { return floorf(value); }
inline int __float2int_rn(float value) { return llrintf(value); }
inline unsigned __float2uint_rn(float value) { return llrintf(value); }
inline long long __float2ll_rn(float value) { return llrintf(value); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(unsigned long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t(high) << 32 | low) << shift % 32 >> 32;
}

#define cospi(turns) cos(M_PI * (turns))
#define cospif(turns) float(cospi(turns))
inline void sincospi(double turns, double* sine, double* cosine) { sincos(M_PI * turns, sine, cosine); }
inline float __saturatef(float value) { return fminf(fmaxf(value, 0), 1); }
// Passing through a volatile keeps the operation from being fused with its neighbours.
inline float __fmul_rn(float a, float b) { volatile float product = a * b; return product; }

template <typename T> T __ldg(const T* pointer) { return *pointer; }

// Floats are left out on purpose: their sum would depend on the order of the threads.
#define ATOMIC(name, update)                                                \
    template <typename T> T name(T* pointer, std::common_type_t<T> value) { \
        static_assert(std::is_integral_v<T>);                               \
        const T old = *pointer;                                             \
        *pointer = update;                                                  \
        return old;                                                         \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicOr, old | value)
#undef ATOMIC

template <typename T> T atomicCAS(T* pointer, std::common_type_t<T> expected, std::common_type_t<T> value) {
    return *pointer == expected ? std::exchange(*pointer, value) : *pointer;
}

inline void __syncthreads() { emulator::sync_block(); }

inline void __syncwarp(unsigned mask = ~0u) {
    emulator::sync_warp(mask, [](void* const*) {}, &mask);
}

// Reading from a lane that takes no part gives poison.
template <typename T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    struct Operand { T value, result; unsigned source; };
    Operand own{value, value, (emulator::lane() & -width) | (source & (width - 1))};
    emulator::sync_warp(mask, [](void* const* lanes) {
        for (int lane = 0; lane < emulator::LANES; ++lane) {
            auto* reader = static_cast<Operand*>(lanes[lane]);
            if (!reader) continue;
            if (auto* read = static_cast<Operand*>(lanes[reader->source])) reader->result = read->value;
            else memset(&reader->result, emulator::POISON, sizeof(T));
        }
    }, &own);
    return own.result;
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
    const unsigned lane = emulator::lane(), source = lane ^ flip;
    return __shfl_sync(mask, value, source / width > lane / width ? lane : source);
}

template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = emulator::lane();
    return __shfl_sync(mask, value, lane % width < delta ? lane : lane - delta);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    unsigned own = vote != 0;
    emulator::sync_warp(mask, [](void* const* lanes) {
        unsigned ballot = 0;
        for (int lane = 0; lane < emulator::LANES; ++lane) {
            if (lanes[lane]) ballot |= *static_cast<unsigned*>(lanes[lane]) << lane;
        }
        for (int lane = 0; lane < emulator::LANES; ++lane) {
            if (lanes[lane]) *static_cast<unsigned*>(lanes[lane]) = ballot;
        }
    }, &own);
    return own;
}

inline bool __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote); }

template <typename T> unsigned __match_any_sync(unsigned mask, T value) {
    struct Operand { T value; unsigned peers; };
    Operand own{value, 0};
    emulator::sync_warp(mask, [](void* const* lanes) {
        for (int a = 0; a < emulator::LANES; ++a) {
            for (int b = 0; lanes[a] && b < emulator::LANES; ++b) {
                auto *first = static_cast<Operand*>(lanes[a]), *second = static_cast<Operand*>(lanes[b]);
                if (second && first->value == second->value) first->peers |= 1u << b;
            }
        }
    }, &own);
    return own.peers;
}

#include "intrinsics.h"

namespace emulator {

template <auto FUNCTION> struct Entry;
template <typename... Arguments, void (*FUNCTION)(Arguments...)> struct Entry<FUNCTION> {
    static constexpr int COUNT = sizeof...(Arguments);
    static constexpr size_t SIZES[] = {sizeof(Arguments)..., 0};
    template <size_t... I> static void call(void** arguments, std::index_sequence<I...>) {
        FUNCTION(*static_cast<Arguments*>(arguments[I])...);
    }
    static void run(void** arguments) { call(arguments, std::index_sequence_for<Arguments...>()); }
};

}  // namespace emulator

extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

// Makes a kernel known to the emulated driver.
#define EMULATE(name)                                                                         \
    extern "C" __attribute__((visibility("default"))) const emulator::Kernel emulated_##name{ \
        #name, emulator::Entry<name>::run, emulator::Entry<name>::COUNT, emulator::Entry<name>::SIZES, __bss_start, _end};
