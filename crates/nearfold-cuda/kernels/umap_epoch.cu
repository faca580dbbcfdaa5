// UMAP's epochs. A team of lanes owns a row: it sums the row's attraction and repulsion from the last epoch's
// layout, and writes the row of the next.
//
// Rows are padded with zeros to `parts` parts of two or four coordinates. Up to four dimensions, a lane holds a
// whole point; above that, neighbouring lanes hold a part each.
#include "adjacency.cuh"
#include "umap_forces.cuh"

struct Epoch {
    float step, repulsion_share;
    u32 key, pool_first, pool_stride;
};

template <u32 COUNT> struct __align__(4 * COUNT) Part {
    float values[COUNT];
};

// Copies a matrix to one with another number of columns, cutting it or padding it with zeros.
KERNEL change_width(const float* matrix, u32 rows, u32 columns, u32 new_columns, float* result) {
    const u64 row = global_thread() / new_columns, column = global_thread() % new_columns;
    if (row < rows) result[global_thread()] = column < columns ? matrix[row * columns + column] : 0;
}

// A thread copies two coordinates of one of the pool's entries. `points` has the point of each of the graph's rows,
// and is null if they are the same.
KERNEL fill_pool(const Epoch* epoch, const float2* layout, const u32* points, u32 rows, u32 pairs, u32 entries, float2* pool) {
    const u32 at = global_thread(), entry = at / pairs;
    if (entry >= entries) return;
    const u64 row = (epoch->pool_first + (u64)entry * epoch->pool_stride) % rows;
    pool[at] = layout[(points ? points[row] : row) * pairs + at % pairs];
}

// `added_force` is null unless the caller has set one. `rows` has the graph's row for each point, and is null if they
// are the same.
template <u32 COUNT, u32 WIDTH, u32 LANES>
DEVICE void run_epoch(const Adjacency& graph, const Forces& forces, const Epoch epoch, u32 parts, const u32* rows,
                      const Part<COUNT>* layout, const Part<COUNT>* pool, const Part<COUNT>* added_force, Part<COUNT>* means, Part<COUNT>* squares,
                      Part<COUNT>* __restrict__ next) {
    using Point = Part<COUNT>;
    const u32 part = threadIdx.x % WIDTH;
    const bool holds_part = WIDTH == 1 || part < parts;
    const auto index_of = [&](u32 row) { return WIDTH == 1 ? row : (u64)row * parts + part; };
    const auto load = [&](const Point* points, u32 row) { return holds_part ? points[index_of(row)] : Point{}; };

    for_each_row<LANES, WIDTH>(graph, [&](auto team, const Row& row) {
        const Point own = load(layout, row.index);
        // Replaces `other` by `own - other`, and returns the squared distance plus `tiny`.
        const auto subtract = [&](Point& other) {
            float squared = 0;
#pragma unroll
            for (u32 axis = 0; axis < COUNT; ++axis) {
                other.values[axis] = own.values[axis] - other.values[axis];
                squared += other.values[axis] * other.values[axis];
            }
            const u32 member = ALL_LANES >> (WARP - WIDTH) << (lane_index() - part);
#pragma unroll
            for (u32 step = WIDTH / 2; step > 0; step /= 2) squared += __shfl_xor_sync(member, squared, step);
            return squared + forces.tiny;
        };

        Point attraction = {}, repulsion = {};
        float degree = 0;
        for_each_edge<2>(team, row, [&](u32 column, float weight) {
            Point delta = load(layout, column);
            const float strength = forces.attraction_strength(weight, subtract(delta));
#pragma unroll
            for (u32 axis = 0; axis < COUNT; ++axis) attraction.values[axis] += strength * delta.values[axis];
            degree += weight;
        });
        const float expected = forces.negative_rate * team.sum(degree);
        const u32 negatives = forces.negative_count(expected);
        const u32 window = __umulhi(hash32((rows ? rows[row.index] : row.index) ^ epoch.key), forces.windows);
#pragma unroll 4
        for (u32 number = team.rank(); number < negatives; number += team.size()) {
            Point delta = load(pool, window + number);
            const float strength = forces.repulsion_strength(subtract(delta));
#pragma unroll
            for (u32 axis = 0; axis < COUNT; ++axis) repulsion.values[axis] += forces.clipped(strength * delta.values[axis]);
        }

        Point force;
        const float weight = epoch.repulsion_share * expected / negatives;
#pragma unroll
        for (u32 axis = 0; axis < COUNT; ++axis) {
            force.values[axis] = team.sum(weight * repulsion.values[axis] - forces.attraction_scale() * attraction.values[axis]);
        }
        if (!row.is_leader || !holds_part) return;
        const Point added = added_force ? load(added_force, row.index) : Point{};
        Point mean = load(means, row.index), square = load(squares, row.index), moved;
#pragma unroll
        for (u32 axis = 0; axis < COUNT; ++axis) {
            moved.values[axis] = forces.adam_step(own.values[axis], force.values[axis] + added.values[axis], epoch.step,
                                                  mean.values[axis], square.values[axis]);
        }
        means[index_of(row.index)] = mean, squares[index_of(row.index)] = square, next[index_of(row.index)] = moved;
    });
}

// With many rows the gathers wait on memory, so more BLOCKS on a multiprocessor gain more than registers do. A GPU
// that cannot hold so many ignores the number.
#define EPOCH_KERNEL(name, COUNT, WIDTH, LANES, BLOCKS)                                                                \
    KERNEL __launch_bounds__(256, BLOCKS)                                                                              \
        name(Adjacency graph, Forces forces, const Epoch* epoch, u32 parts, const u32* rows,                           \
             const Part<COUNT>* layout, const Part<COUNT>* pool, const Part<COUNT>* force, Part<COUNT>* means,         \
             Part<COUNT>* squares, Part<COUNT>* next) {                                                                \
        run_epoch<COUNT, WIDTH, LANES>(graph, forces, *epoch, parts, rows, layout, pool, force, means, squares, next); \
    }
EPOCH_KERNEL(many_rows_up_to_2, 2, 1, 4, 8)
EPOCH_KERNEL(epoch_up_to_2, 2, 1, 4, 5)
EPOCH_KERNEL(epoch_up_to_4, 4, 1, 4, 5)
EPOCH_KERNEL(epoch_up_to_16, 4, 4, 8, 4)
EPOCH_KERNEL(epoch_up_to_128, 4, 32, 32, 4)
