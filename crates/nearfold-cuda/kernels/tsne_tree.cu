// Barnes-Hut repulsion, over the tree that core's `Tree` describes.
//
// Nodes are stored level after level from the points up, each level filled to a multiple of four with empty ones.
// A thread computes a node from its own children, so nothing races. A warp owns a group of targets: its lanes test 32
// nodes at a time, and then each sums the repulsion of all accepted nodes. Bound by arithmetic and latency.
#include "adjacency.cuh"
#include "tsne_forces.cuh"

constexpr u32 WARPS = 4;
// A level has at most a warp's worth of nodes waiting, and there are at most 16 above the points.
constexpr u32 STACK = 16 * WARP;

struct Link {
    // The square of the size, or -1 where the node is empty.
    float size;
    u32 first_child, first_point, last_point;
};

struct Tree {
    // A centroid, then a mass.
    float4* masses;
    // These two have no entries for the leaves, which are the points.
    Link* links;
    Box* boxes;
    // (index along the curve, point), in rising order.
    const uint2* sorted;
    u64 points, leaves, root;
};

KERNEL build_leaves(Tree tree, const float* positions, u32 width) {
    const u64 leaf = global_thread();
    if (leaf >= tree.leaves) return;
    const Point point = leaf < tree.points ? load_point(positions, tree.sorted[leaf].y, width) : Point{};
    tree.masses[leaf] = make_float4(point[0], point[1], point[2], leaf < tree.points);
}

// The level's nodes run from `first` to `end`, and their children from `first_child` to `first`.
KERNEL build_level(Tree tree, u32 level, u32 first_child, u32 first, u32 end) {
    const u64 node = first + global_thread(), children = first_child + 4 * global_thread();
    if (node >= end) return;
    float4 sum = make_float4(0, 0, 0, 0);
    Box box = Box::empty();
#pragma unroll
    for (u32 at = 0; at < 4; ++at) {
        if (children >= first) break;
        const float4 mass = tree.masses[children + at];
        const Point centre = {mass.x, mass.y, mass.z};
        sum = make_float4(sum.x + mass.w * mass.x, sum.y + mass.w * mass.y, sum.z + mass.w * mass.z, sum.w + mass.w);
        if (level > 1) box.enclose(tree.boxes[children + at - tree.leaves]);
        else if (mass.w > 0) box.enclose({centre, centre});
    }
    const float inverse_mass = 1 / fmaxf(sum.w, 1), side = box.longest_side();
    const u64 first_point = global_thread() << 2 * level, last_point = first_point + (1ull << 2 * level) - 1;
    tree.masses[node] = make_float4(sum.x * inverse_mass, sum.y * inverse_mass, sum.z * inverse_mass, sum.w);
    tree.boxes[node - tree.leaves] = box;
    tree.links[node - tree.leaves] = {sum.w > 0 ? side * side : -1, (u32)children, (u32)first_point, (u32)min(last_point, 0xffffffffull)};
}

struct TreeParams {
    float theta_squared, floor, dof;
};

// The whole warp calls this. It leaves out the points from `own_first` up to `own_end`.
DEVICE RepulsionSums traverse(const Tree& tree, const TreeParams& params, const Point& own, u64 own_first, u64 own_end) {
    __shared__ u32 stacks[WARPS][STACK];
    __shared__ float4 lists[WARPS][2 * WARP];
    u32* stack = stacks[warp_index()];
    float4* list = lists[warp_index()];
    Box box = {own, own};
    box.enclose_warp();
    RepulsionSums sums = {};
    if (lane_index() == 0) stack[0] = tree.links[tree.root - tree.leaves].first_child;
    __syncwarp();
    for (u32 depth = 1, listed = 0; depth > 0 || listed > 0;) {
        const u32 parents = min(depth, WARP / 4);
        depth -= parents;
        bool accepted = false, opened = false;
        float4 mass = make_float4(0, 0, 0, 0);
        u32 first_child = 0;
        if (lane_index() / 4 < parents) {
            const u32 node = stack[depth + lane_index() / 4] + lane_index() % 4;
            mass = __ldg(tree.masses + node);
            accepted = mass.w > 0;
            if (node >= tree.leaves) {
                const uint4 link = __ldg(reinterpret_cast<const uint4*>(tree.links) + (node - tree.leaves));
                const Point centre = {mass.x, mass.y, mass.z};
                float squared_gap = params.floor;
                FOR_EACH_AXIS {
                    const float gap = fmaxf(fmaxf(box.low[axis] - centre[axis], centre[axis] - box.high[axis]), 0);
                    squared_gap += gap * gap;
                }
                const bool holds_own = link.z < own_end && link.w >= own_first;
                const bool is_own = link.z >= own_first && link.w < own_end;
                opened = accepted && !is_own && (holds_own || !(__uint_as_float(link.x) < params.theta_squared * squared_gap));
                accepted = accepted && !is_own && !opened;
                first_child = link.y;
            }
        }
        __syncwarp();
        const u32 accepting = __ballot_sync(ALL_LANES, accepted), opening = __ballot_sync(ALL_LANES, opened);
        if (accepted) list[listed + __popc(accepting & lanes_below())] = mass;
        if (opened) stack[depth + __popc(opening & lanes_below())] = first_child;
        listed += __popc(accepting), depth += __popc(opening);
        __syncwarp();
        if (listed >= WARP) sums.add_all(own, list + (listed -= WARP), WARP, params.dof);
        else if (depth == 0) sums.add_all(own, list, listed, params.dof), listed = 0;
    }
    return sums;
}

// Each point's force, and each warp's partial sum of Z.
KERNEL __launch_bounds__(WARPS * WARP) tree_repulsion(Tree tree, TreeParams params, u32 width, float* forces, double* partial_sums) {
    const u64 first = global_warp() * WARP, leaf = global_thread();
    if (first >= tree.points) return;
    const float4 mass = tree.masses[min(leaf, tree.points - 1)];
    const Point own = {mass.x, mass.y, mass.z};
    RepulsionSums sums = traverse(tree, params, own, first, first + WARP);
    for (u32 lane = 0; lane < WARP; ++lane) {
        const auto from_lane = [&](float value) { return __shfl_sync(ALL_LANES, value, lane); };
        const float counted = lane != lane_index() && first + lane < tree.points;
        const float4 other = make_float4(from_lane(own[0]), from_lane(own[1]), from_lane(own[2]), counted);
        sums.add_all(own, &other, 1, params.dof);
    }
    if (leaf < tree.points) store_point(forces, tree.sorted[leaf].y, width, sums.force);
    const double sum = warp_sum(leaf < tree.points ? (double)sums.total : 0.0);
    if (lane_index() == 0) partial_sums[global_warp()] = sum;
}

// Launched as one block.
KERNEL add_partial_sums(const double* partial_sums, u32 count, double* total) {
    double sum = 0;
    for (u32 at = threadIdx.x; at < count; at += blockDim.x) sum += partial_sums[at];
    sum = BlockTeam().sum(sum);
    if (threadIdx.x == 0) *total = sum;
}

// Each target's force, divided by its own sum of q. The targets fill whole warps.
KERNEL __launch_bounds__(WARPS * WARP) target_repulsion(Tree tree, TreeParams params, const float* targets, u64 count, u32 dims, float* forces) {
    if (global_thread() >= count) return;
    RepulsionSums sums = traverse(tree, params, load_point(targets, global_thread(), dims), 0, 0);
    FOR_EACH_AXIS sums.force[axis] /= fmaxf(sums.total, 1e-37f);
    store_point(forces, global_thread(), dims, sums.force);
}
