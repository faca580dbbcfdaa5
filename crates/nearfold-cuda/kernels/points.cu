// Bookkeeping of a layout's points: centring them, and numbering them along a Hilbert curve.
//
// `order` names the graph's row for each point. In t-SNE, a point's motion is its velocity and then its gains, each
// as wide as its position.
#include "points.cuh"

constexpr u32 THREADS = 256;

struct Summary {
    double sum[3];
    Box box;

    DEVICE void add(const Summary& other) {
        FOR_EACH_AXIS sum[axis] += other.sum[axis];
        box.enclose(other.box);
    }
};

DEVICE Summary empty_summary() { return {{0, 0, 0}, Box::empty()}; }

DEVICE Summary block_summary(Summary own) {
    __shared__ Summary warps[THREADS / WARP];
    FOR_EACH_AXIS own.sum[axis] = warp_sum(own.sum[axis]);
    own.box.enclose_warp();
    if (lane_index() == 0) warps[warp_index()] = own;
    __syncthreads();
    own = warps[0];
    for (u32 warp = 1; warp < THREADS / WARP; ++warp) own.add(warps[warp]);
    return own;
}

KERNEL reset_points(const float* start, u32 rows, u32 dims, u32 width, float* positions, float* motions, u32* order) {
    const u64 row = global_thread();
    if (row >= rows) return;
    store_point(positions, row, width, load_point(start, row, dims));
    store_point(motions, 2 * row, width, {0, 0, 0}), store_point(motions, 2 * row + 1, width, {1, 1, 1});
    order[row] = row;
}

// Launched with at most THREADS blocks.
KERNEL summarize_points(const float* positions, u32 rows, u32 width, Summary* summaries) {
    Summary own = empty_summary();
    for (u64 row = global_thread(); row < rows; row += gridDim.x * THREADS) {
        const Point point = load_point(positions, row, width);
        own.add({{point[0], point[1], point[2]}, {point, point}});
    }
    own = block_summary(own);
    if (threadIdx.x == 0) summaries[blockIdx.x] = own;
}

// Launched like `summarize_points`. A coordinate that is not finite makes the mean so too, and with it the box.
// If `moves` is 0, this only finds the box.
KERNEL centre_points(float* positions, u32 rows, u32 width, const Summary* summaries, u32 moves, Box* box) {
    Summary all = block_summary(threadIdx.x < gridDim.x ? summaries[threadIdx.x] : empty_summary());
    Point mean;
    FOR_EACH_AXIS {
        mean[axis] = moves ? all.sum[axis] / rows : 0;
        all.box.low[axis] -= mean[axis], all.box.high[axis] -= mean[axis];
    }
    if (global_thread() == 0) *box = all.box;
    for (u64 row = global_thread(); moves && row < rows; row += gridDim.x * THREADS) {
        Point point = load_point(positions, row, width);
        FOR_EACH_AXIS point[axis] -= mean[axis];
        store_point(positions, row, width, point);
    }
}

// Writes (index along the curve, point), by Skilling's transposed form of the curve.
KERNEL hilbert_indices(const float* positions, u32 rows, u32 width, u32 dims, u32 bits, const Box* box, uint2* pairs) {
    if (global_thread() >= rows) return;
    const Point point = load_point(positions, global_thread(), width);
    u32 cells[3], index = 0;
    FOR_EACH_AXIS cells[axis] = u32(__saturatef((point[axis] - box->low[axis]) / box->longest_side()) * ((1 << bits) - 1));
    for (int bit = bits - 1; bit >= 0; --bit) {
        FOR_EACH_AXIS if (axis < dims) {
            // A set bit reflects the first axis below it; a clear one swaps that with this axis.
            const u32 below = (1 << bit) - 1, set = cells[axis] >> bit & 1;
            const u32 swapped = set ? 0 : (cells[0] ^ cells[axis]) & below;
            cells[0] ^= set ? below : swapped, cells[axis] ^= swapped;
            index = index << 1 | ((index & 1) ^ set);
        }
    }
    pairs[global_thread()] = make_uint2(index, global_thread());
}

KERNEL gather_points(const uint2* pairs, u32 rows, u32 width, const float* old_positions, const float* old_motions,
                     const u32* old_order, float* positions, float* motions, u32* order) {
    const u64 point = global_thread();
    if (point >= rows) return;
    const u64 old = pairs[point].y;
    store_point(positions, point, width, load_point(old_positions, old, width));
    for (u32 half = 0; half < 2; ++half) store_point(motions, 2 * point + half, width, load_point(old_motions, 2 * old + half, width));
    order[point] = old_order[old];
}

KERNEL restore_order(const float* positions, const u32* order, u32 rows, u32 width, u32 dims, float* layout) {
    if (global_thread() < rows) store_point(layout, order[global_thread()], dims, load_point(positions, global_thread(), width));
}
