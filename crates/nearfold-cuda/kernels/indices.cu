// Arrays of row numbers, and picking entries by them. A thread owns an element of the result.
#include "common.cuh"

// out[i] = (i · stride) mod count.
KERNEL strided_indices(u32* out, u64 count, u64 stride) {
    if (global_thread() < count) out[global_thread()] = global_thread() * stride % count;
}

KERNEL invert(const u32* order, u32 count, u32* positions) {
    if (global_thread() < count) positions[order[global_thread()]] = global_thread();
}

KERNEL drop_keys(const uint2* pairs, u32 count, u32* values) {
    if (global_thread() < count) values[global_thread()] = pairs[global_thread()].y;
}

// From neighbour lists, which may have more than 2³² entries in all.
KERNEL pick_entries(const u32* indices, const float* distances, const u64* entries, u64 count, u32* picked_indices,
                    float* picked_distances) {
    const u64 at = global_thread();
    if (at < count) picked_indices[at] = indices[entries[at]], picked_distances[at] = distances[entries[at]];
}

// List i of the new ones becomes that of `rows[i]`.
KERNEL place_lists(const u32* rows, const u32* new_indices, const float* new_distances, u64 count, u32 k, u32* indices,
                   float* distances) {
    const u64 at = global_thread();
    if (at >= count) return;
    const u64 place = (u64)rows[at / k] * k + at % k;
    indices[place] = new_indices[at], distances[place] = new_distances[at];
}
