// Places new rows on a fixed t-SNE map, as core's `TsnePlacing` describes. A thread owns a row from start to finish.
// Bound by the latency of reading the map, which stays in L2.
#include "anchors.cuh"
#include "tsne_forces.cuh"

struct TsnePlacing {
    u32 nodes[3];
    float origin[3], spacing, dof, exaggeration, learning_rate, momentum;
    u32 iterations;
};

// Interpolates the repulsion linearly between the lattice's nodes.
DEVICE Point read_field(const TsnePlacing& spec, const float* field, u32 dims, const Point& position) {
    u32 first = 0, stride = 1, strides[3] = {};
    Point fractions = {}, value = {};
    FOR_EACH_AXIS if (axis < dims) {
        const float node = fminf(fmaxf((position[axis] - spec.origin[axis]) / spec.spacing, 0), spec.nodes[axis] - 1);
        const u32 below = min((u32)node, spec.nodes[axis] - 2);
        first += below * stride, strides[axis] = stride, fractions[axis] = node - below;
        stride *= spec.nodes[axis];
    }
    for (u32 corner = 0; corner < 1u << dims; ++corner) {
        u32 node = first;
        float weight = 1;
        FOR_EACH_AXIS {
            if (corner >> axis & 1) node += strides[axis], weight *= fractions[axis];
            else weight *= 1 - fractions[axis];
        }
        const Point known = load_point(field, node, dims);
        FOR_EACH_AXIS value[axis] += weight * known[axis];
    }
    return value;
}

KERNEL place_tsne(Anchors anchors, const float* field, TsnePlacing spec) {
    const u64 row = global_thread();
    if (row >= anchors.count) return;
    Point position = load_point(anchors.positions, row, anchors.dims), velocity = {};
    for (u32 iteration = 0; iteration < spec.iterations; ++iteration) {
        Point attraction = {};
        for (u64 at = row * anchors.k; at < (row + 1) * anchors.k; ++at) {
            add_attraction<3>(attraction, position, load_point(anchors.map, anchors.rows[at], anchors.dims), anchors.weights[at], spec.dof);
        }
        const Point repulsion = read_field(spec, field, anchors.dims, position);
        FOR_EACH_AXIS {
            const float gradient = spec.exaggeration * (spec.dof * attraction[axis]) - repulsion[axis];
            position[axis] += velocity[axis] = spec.momentum * velocity[axis] - spec.learning_rate * gradient;
        }
    }
    store_point(anchors.positions, row, anchors.dims, position);
}
