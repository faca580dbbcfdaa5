// UMAP's forces and its Adam step, for the fit and the transform. Core's `backend/umap.rs` has the equations.
//
// `squared` is the squared distance between two points, plus `tiny`. A strength multiplies their difference.
#pragma once
#include "common.cuh"

struct Forces {
    float a, b, repulsion, negative_rate;
    float tiny, softening, clip, beta_1, beta_2, epsilon;
    // Negative samples come in groups, and start at one of the pool's first `windows` entries.
    u32 group, max_groups, windows;

    // t = a s^b. Capped, so that t / (1 + t) stays a number however far apart two points are.
    DEVICE float curve(float squared) const { return fminf(a * fast_exp2(b * fast_log2(squared)), 1e30f); }

    // Leaves out `attraction_scale`, which can be applied once to the sum.
    DEVICE float attraction_strength(float weight, float squared) const {
        const float t = curve(squared);
        return weight * t * fast_reciprocal(squared * (1 + t));
    }

    DEVICE float attraction_scale() const { return 4 * b; }

    DEVICE float repulsion_strength(float squared) const {
        return 2 * b * repulsion * fast_reciprocal((softening + squared) * (1 + curve(squared)));
    }

    DEVICE float clipped(float force) const { return fminf(fmaxf(force, -clip), clip); }

    // `expected` is the negative rate times the row's weighted degree.
    DEVICE u32 negative_count(float expected) const {
        return u32(fminf(fmaxf(ceilf(expected / group), 1), max_groups)) * group;
    }

    // Updates the two moments of one coordinate, and returns the coordinate's new value.
    DEVICE float adam_step(float coordinate, float force, float step, float& mean, float& square) const {
        mean = beta_1 * mean + (1 - beta_1) * force;
        square = beta_2 * square + (1 - beta_2) * force * force;
        return coordinate + step * mean * fast_reciprocal(sqrtf(square) + epsilon);
    }
};
