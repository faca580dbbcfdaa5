// The density term of densMAP and den-SNE. Core's `backend/density.rs` has the equations.
//
// LANES lanes own a row. Streams 8 bytes for each edge, and is bound by the latency of reading its far end.
#include "adjacency.cuh"

constexpr u32 LANES = 8;
// A force is summed over this many axes at a time, which stay in registers.
constexpr u32 AXES = 4;

struct Curve {
    float a, b, tiny, floor;
};

struct Similarity {
    float s, t, q;
};

// Lanes beyond the last row get no edges, so that whole warps reach the sums.
struct Sweep {
    u64 row;
    const uint2* edges;
    u32 first, end;
    bool is_leader;

    DEVICE explicit Sweep(const Adjacency& graph) {
        const bool present = global_thread() / LANES < graph.rows;
        row = present ? global_thread() / LANES : 0;
        edges = graph.edges_of(row), first = threadIdx.x % LANES, end = present ? graph.lengths[row] : 0;
        is_leader = present && threadIdx.x % LANES == 0;
    }
};

DEVICE Similarity similarity(const Curve& curve, const float* own, const float* other, u32 dims) {
    float s = curve.tiny;
    for (u32 axis = 0; axis < dims; ++axis) s += (own[axis] - other[axis]) * (own[axis] - other[axis]);
    const float t = fminf(curve.a * fast_exp2(curve.b * fast_log2(s)), 1e18f);
    return {s, t, fast_reciprocal(1 + t)};
}

KERNEL map_radii(Adjacency graph, const float* layout, u32 dims, const float* targets,
                 Curve curve, float4* radii) {
    const Sweep sweep(graph);
    float total = 0, squares = 0;
    for (u32 at = sweep.first; at < sweep.end; at += LANES) {
        const Similarity edge = similarity(curve, layout + sweep.row * dims, layout + (u64)sweep.edges[at].x * dims, dims);
        total += edge.q, squares += edge.q * edge.s;
    }
    total = warp_sum<LANES>(total), squares = warp_sum<LANES>(squares);
    if (!sweep.is_leader) return;
    const float radius = squares / total, r = logf(radius + curve.floor), u = 1 / (total * (radius + curve.floor));
    radii[sweep.row] = total > 0 ? make_float4(r, r + targets[sweep.row], u, u * radius) : make_float4(0, 0, 0, 0);
}

// The three weights are core's `RadiusWeights`.
KERNEL density_forces(Adjacency graph, const float* layout, u32 dims, const float4* radii,
                      Curve curve, float radius_weight, float sum_weight, float constant, float* forces) {
    const Sweep sweep(graph);
    const auto terms_of = [&](u64 row) {
        const float4 found = radii[row];
        const float c = radius_weight * found.x + sum_weight * found.y + constant;
        return make_float2(c * found.z, c * found.w);
    };
    const float2 own_terms = terms_of(sweep.row);
    const float* own = layout + sweep.row * dims;
    for (u32 first = 0; first < dims; first += AXES) {
        float force[AXES] = {};
        for (u32 at = sweep.first; at < sweep.end; at += LANES) {
            const float* other = layout + (u64)sweep.edges[at].x * dims;
            const float2 terms = terms_of(sweep.edges[at].x);
            const Similarity edge = similarity(curve, own, other, dims);
            const float fall = curve.b * edge.t * edge.q;
            const float factor = edge.q * ((own_terms.x + terms.x) * (1 - fall) + (own_terms.y + terms.y) * fall * fast_reciprocal(edge.s));
#pragma unroll
            for (u32 axis = 0; axis < AXES; ++axis) {
                if (first + axis < dims) force[axis] += factor * (own[first + axis] - other[first + axis]);
            }
        }
#pragma unroll
        for (u32 axis = 0; axis < AXES; ++axis) {
            const float sum = warp_sum<LANES>(force[axis]);
            if (sweep.is_leader && first + axis < dims) forces[sweep.row * dims + first + axis] = 2 * sum;
        }
    }
}
