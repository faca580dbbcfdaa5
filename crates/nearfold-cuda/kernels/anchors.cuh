// The new rows of a transform, each with its neighbours on the fixed map: core's `Anchors`.
#pragma once
#include "common.cuh"

struct Anchors {
    const float* map;
    const u32* rows;
    const float* weights;
    const u32* keys;
    // Each row's initial position, which the kernel repositions by the final one.
    float* positions;
    u64 count, k, dims;
};
