// t-SNE's forces between two points, for the fit and the transform, with w = 1 / (1 + |y_i - y_j|^2 / dof) and
// q = w^dof. Core's `backend/tsne.rs` has the equations.
#pragma once
#include "points.cuh"

// Adds p w (own - other) / dof, so the caller multiplies the finished sum by dof.
template <u32 AXES> DEVICE void add_attraction(Point& sum, const Point& own, const Point& other, float p, float dof) {
    Point delta = other;
    float denominator = dof;
    FOR_EACH_AXIS if (axis < AXES) delta[axis] = own[axis] - delta[axis], denominator += delta[axis] * delta[axis];
    const float strength = p * fast_reciprocal(denominator);
    FOR_EACH_AXIS if (axis < AXES) sum[axis] += strength * delta[axis];
}

// The sum of q w (y - y_j), and of q, over point masses: each is a position, then a count of points.
struct RepulsionSums {
    Point force;
    float total;

    template <bool UNIT_DOF> DEVICE void add(const Point& own, float4 mass, float dof) {
        const float x = own[0] - mass.x, y = own[1] - mass.y, z = own[2] - mass.z;
        const float denominator = UNIT_DOF ? fmaf(x, x, fmaf(y, y, fmaf(z, z, 1))) : fmaf(x * x + y * y + z * z, 1 / dof, 1);
        const float w = fast_reciprocal(denominator), q = mass.w * (UNIT_DOF ? w : fast_exp2(-dof * fast_log2(denominator)));
        total += q, force[0] += q * w * x, force[1] += q * w * y, force[2] += q * w * z;
    }

    DEVICE void add_all(const Point& own, const float4* masses, u32 count, float dof) {
        if (dof == 1) {
#pragma unroll 8
            for (u32 at = 0; at < count; ++at) add<true>(own, masses[at], dof);
        } else {
            for (u32 at = 0; at < count; ++at) add<false>(own, masses[at], dof);
        }
    }
};
