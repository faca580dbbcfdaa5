// Places new rows on a fixed UMAP map, as core's `UmapPlacing` describes. A thread owns a row from start to finish.
// Bound by the latency of reading the map, which stays in L2.
#include "anchors.cuh"
#include "umap_forces.cuh"

// With a small MAX_DIMS the loops unroll, and the row stays in registers.
template <u32 MAX_DIMS>
DEVICE void place_umap(const Anchors& anchors, const float* pool, const float* steps, u32 epochs, const Forces& forces) {
    const u64 row = global_thread(), first = row * anchors.k;
    if (row >= anchors.count) return;
    const auto for_each_axis = [&](auto visit) {
        if constexpr (MAX_DIMS <= 8) {
#pragma unroll
            for (u32 axis = 0; axis < MAX_DIMS; ++axis) if (axis < anchors.dims) visit(axis);
        } else {
#pragma unroll 1
            for (u32 axis = 0; axis < anchors.dims; ++axis) visit(axis);
        }
    };
    float position[MAX_DIMS], force[MAX_DIMS] = {}, mean[MAX_DIMS], square[MAX_DIMS], degree = 0;
    for_each_axis([&](u32 axis) { position[axis] = anchors.positions[row * anchors.dims + axis], mean[axis] = square[axis] = 0; });
    for (u32 at = 0; at < anchors.k; ++at) degree += anchors.weights[first + at];
    const float expected = forces.negative_rate * degree;
    const u32 negatives = forces.negative_count(expected), pool_stride = forces.windows + forces.max_groups * forces.group;
    // The other point's coordinates are `stride` apart.
    const auto squared_distance = [&](const float* other, u32 stride) {
        float squared = forces.tiny;
        for_each_axis([&](u32 axis) { squared += (position[axis] - other[axis * stride]) * (position[axis] - other[axis * stride]); });
        return squared;
    };
    for (u32 epoch = 0; epoch < epochs; ++epoch) {
        for_each_axis([&](u32 axis) { force[axis] = 0; });
        for (u32 at = 0; at < anchors.k; ++at) {
            const float* other = anchors.map + anchors.rows[first + at] * anchors.dims;
            const float strength = forces.attraction_scale() * forces.attraction_strength(anchors.weights[first + at], squared_distance(other, 1));
            for_each_axis([&](u32 axis) { force[axis] -= strength * (position[axis] - other[axis]); });
        }
        const float* window = pool + hash32(anchors.keys[row] ^ hash32(epoch)) % forces.windows;
        for (u32 at = 0; at < negatives; ++at) {
            const float* other = window + at;
            const float strength = forces.repulsion_strength(squared_distance(other, pool_stride)), weight = expected / negatives;
            for_each_axis([&](u32 axis) { force[axis] += weight * forces.clipped(strength * (position[axis] - other[axis * pool_stride])); });
        }
        for_each_axis([&](u32 axis) { position[axis] = forces.adam_step(position[axis], force[axis], steps[epoch], mean[axis], square[axis]); });
    }
    for_each_axis([&](u32 axis) { anchors.positions[row * anchors.dims + axis] = position[axis]; });
}

KERNEL place_umap_narrow(Anchors anchors, const float* pool, const float* steps, u32 epochs, Forces forces) {
    place_umap<5>(anchors, pool, steps, epochs, forces);
}

KERNEL place_umap_wide(Anchors anchors, const float* pool, const float* steps, u32 epochs, Forces forces) {
    place_umap<100>(anchors, pool, steps, epochs, forces);
}
