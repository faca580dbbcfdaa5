// Twins of the functions in kernels/intrinsics.cuh, which describes them.
#pragma once

template <typename T> T* dynamic_shared() { return static_cast<T*>(emulator::dynamic_shared_memory()); }

inline unsigned short to_half(float value) { return __builtin_bit_cast(unsigned short, _Float16(value)); }
inline float from_half(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

inline float fast_reciprocal(float value) { return 1 / value; }
inline float fast_log2(float value) { return log2f(value); }
inline float fast_exp2(float value) { return exp2f(value); }
inline uint4 load_once(const uint4* global) { return *global; }

inline void copy_async_16(void* shared, const void* global) { emulator::start_copy(shared, global, 16); }
inline void copy_async_4(float* shared, const float* global) { emulator::start_copy(shared, global, 4); }
inline void commit_copies() { emulator::commit_copies(); }
template <int PENDING> void wait_for_copies() { emulator::wait_for_copies(PENDING); }

namespace emulator {

template <typename Operand> Operand& operand_of(void* const* lanes, int lane) {
    if (!lanes[lane]) fail("a matrix instruction needs the whole warp");
    return *static_cast<Operand*>(lanes[lane]);
}

}  // namespace emulator

inline void load_matrices(unsigned (&out)[4], const void* row) {
    struct Operand {
        unsigned* out;
        const unsigned* row;
    };
    if (uintptr_t(row) % 16) emulator::fail("misaligned matrix row");
    Operand own{out, static_cast<const unsigned*>(row)};
    emulator::sync_warp(
        ~0u,
        [](void* const* lanes) {
            for (int lane = 0; lane < emulator::LANES; ++lane) {
                for (int matrix = 0; matrix < 4; ++matrix) {
                    const unsigned* source = emulator::operand_of<Operand>(lanes, 8 * matrix + lane / 4).row;
                    emulator::operand_of<Operand>(lanes, lane).out[matrix] = source[lane % 4];
                }
            }
        },
        &own);
}

inline void multiply_add_16x8x16(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    struct Operand {
        float* sums;
        const unsigned* a;
        unsigned b[2];
    };
    Operand own{sums, a, {b0, b1}};
    emulator::sync_warp(
        ~0u,
        [](void* const* lanes) {
            float left[16][16], right[16][8], product[16][8] = {};
            for (int lane = 0; lane < emulator::LANES; ++lane) {
                const Operand& operand = emulator::operand_of<Operand>(lanes, lane);
                for (int part = 0; part < 4; ++part) {
                    const int column = 2 * (lane % 4) + part % 2 + 8 * (part / 2), shift = 16 * (part % 2);
                    left[lane / 4][column] = from_half(operand.a[part / 2 * 2] >> shift);
                    left[lane / 4 + 8][column] = from_half(operand.a[part / 2 * 2 + 1] >> shift);
                    right[column][lane / 4] = from_half(operand.b[part / 2] >> shift);
                }
            }
            for (int row = 0; row < 16; ++row) {
                for (int inner = 0; inner < 16; ++inner) {
                    for (int column = 0; column < 8; ++column)
                        product[row][column] += left[row][inner] * right[inner][column];
                }
            }
            for (int lane = 0; lane < emulator::LANES; ++lane) {
                float* sums = static_cast<Operand*>(lanes[lane])->sums;
                for (int part = 0; part < 4; ++part)
                    sums[part] += product[lane / 4 + 8 * (part / 2)][2 * (lane % 4) + part % 2];
            }
        },
        &own);
}

inline void multiply_add_16x8x32(int (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    struct Operand {
        int* sums;
        const unsigned* a;
        unsigned b[2];
    };
    Operand own{sums, a, {b0, b1}};
    emulator::sync_warp(
        ~0u,
        [](void* const* lanes) {
            signed char left[16][32], right[8][32];
            for (int lane = 0; lane < emulator::LANES; ++lane) {
                const Operand& operand = emulator::operand_of<Operand>(lanes, lane);
                for (int part = 0; part < 4; ++part) {
                    const int column = 4 * (lane % 4) + 16 * (part / 2);
                    memcpy(&left[lane / 4 + 8 * (part % 2)][column], operand.a + part, 4);
                    memcpy(&right[lane / 4][column], operand.b + part / 2, 4);
                }
            }
            for (int lane = 0; lane < emulator::LANES; ++lane) {
                int* sums = static_cast<Operand*>(lanes[lane])->sums;
                for (int part = 0; part < 4; ++part) {
                    for (int inner = 0; inner < 32; ++inner)
                        sums[part] += left[lane / 4 + 8 * (part / 2)][inner] * right[2 * (lane % 4) + part % 2][inner];
                }
            }
        },
        &own);
}
