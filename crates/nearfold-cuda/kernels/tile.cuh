// A block's tile of `sums(m, n) = Σ_k term(a(m, k), b(n, k))` in f32, summed in rising k.
//
// The tile is 128 by Tile::COLUMNS. Each thread owns a patch of it in registers, and fetches the next
// chunk of k while it works on the present one. Bound by arithmetic, unless the tile is narrow.
#pragma once
#include "common.cuh"

constexpr u32 TILE_THREADS = 256, TILE_ROWS = 128, TILE_DEPTH = 32;

// One operand's chunk on its way to shared memory. ALONG_K says which index is contiguous in the source.
template <u32 WIDTH, bool ALONG_K> struct Chunk {
    static constexpr u32 OWNED = WIDTH * TILE_DEPTH / TILE_THREADS;
    // The padding spreads a transposing store over all banks.
    static constexpr u32 STRIDE = WIDTH + 4;
    static constexpr u32 RUN = OWNED < 4 ? OWNED : 4;
    float values[OWNED];

    static DEVICE u32 place(u32 i) {
        return ALONG_K ? (i / RUN * (TILE_THREADS / WARP) + warp_index()) * RUN + i % RUN
                       : threadIdx.x % WIDTH;
    }
    static DEVICE u32 depth(u32 i) {
        return ALONG_K ? lane_index() : threadIdx.x / WIDTH + i * (TILE_THREADS / WIDTH);
    }

    // `source(place, k)` is called only for places below `places` and k below `end`; the rest is zero. Neither range is
    // empty. Every lane loads, since loads behind branches would wait for each other.
    template <typename Source> DEVICE void fetch(Source source, u32 places, u32 first, u32 end) {
#pragma unroll
        for (u32 i = 0; i < OWNED; ++i) {
            const float value = source(min(place(i), places - 1), min(first + depth(i), end - 1));
            values[i] = place(i) < places && depth(i) < end - first ? value : 0.0f;
        }
    }

    DEVICE void store(float* shared) const {
#pragma unroll
        for (u32 i = 0; i < OWNED; ++i) shared[depth(i) * STRIDE + place(i)] = values[i];
    }
};

template <u32 PATCH_ROWS, u32 PATCH_COLUMNS> struct Tile {
    static constexpr u32 ACROSS = TILE_THREADS * PATCH_ROWS / TILE_ROWS, COLUMNS = ACROSS * PATCH_COLUMNS;
    float sums[PATCH_ROWS][PATCH_COLUMNS] = {};

    static DEVICE u32 row(u32 i) { return threadIdx.x / ACROSS * PATCH_ROWS + i; }
    static DEVICE u32 column(u32 j) { return threadIdx.x % ACROSS * PATCH_COLUMNS + j; }

    // Sums over k in [first, end). `add(sum, a, b)` must leave the sum alone when a and b are zero.
    template <bool A_ALONG_K, bool B_ALONG_K, typename A, typename B, typename Add>
    DEVICE void accumulate(A a, u32 rows, B b, u32 columns, u32 first, u32 end, Add add) {
        Chunk<TILE_ROWS, A_ALONG_K> left;
        Chunk<COLUMNS, B_ALONG_K> right;
        float* lefts = dynamic_shared<float>();
        float* rights = lefts + TILE_DEPTH * left.STRIDE;
        left.fetch(a, rows, first, end);
        right.fetch(b, columns, first, end);
        for (u32 remaining = end - first; remaining > 0;) {
            const u32 depth = min(remaining, TILE_DEPTH);
            remaining -= depth;
            __syncthreads();
            left.store(lefts);
            right.store(rights);
            __syncthreads();
            if (remaining > 0) {
                left.fetch(a, rows, end - remaining, end);
                right.fetch(b, columns, end - remaining, end);
            }
            if (row(0) >= rows) continue;
#pragma unroll 1
            for (u32 k = 0; k < depth; k += 4) {
#pragma unroll
                for (u32 step = 0; step < 4; ++step) {
                    multiply(lefts + (k + step) * left.STRIDE, rights + (k + step) * right.STRIDE, add);
                }
            }
        }
    }

  private:
    template <u32 COUNT> struct __align__(COUNT < 4 ? 4 * COUNT : 16) Run {
        float at[COUNT];
    };

    template <typename Add> DEVICE void multiply(const float* lefts, const float* rights, Add add) {
        const auto left = *reinterpret_cast<const Run<PATCH_ROWS>*>(lefts + row(0));
        const auto right = *reinterpret_cast<const Run<PATCH_COLUMNS>*>(rights + column(0));
#pragma unroll
        for (u32 i = 0; i < PATCH_ROWS; ++i) {
#pragma unroll
            for (u32 j = 0; j < PATCH_COLUMNS; ++j) sums[i][j] = add(sums[i][j], left.at[i], right.at[j]);
        }
    }
};

typedef Tile<4, 2> NarrowTile;
typedef Tile<8, 4> BroadTile;
