// Scans of the coarse copy on the tensor cores: `score = q · x − ‖x‖² / 2`, and the cost is its negative.
//
// A block owns 128 queries and streams tiles of 128 rows past them; a warp owns two patches of 32 by 32.
// The scores stay in registers, and only those that the sink wants reach memory. Bound by the tensor cores
// for narrow rows, whose queries stay in registers too, and by the L2 cache for wide ones.
//
// Also built for compute_80.
#include "shortlist.cuh"

constexpr u32 THREADS = 256, WARPS = THREADS / WARP, TILE = 128, STAGES = 3;
// A panel is 32 halves, in four pieces of 16 bytes, from each of 128 rows.
constexpr u32 PANEL_WIDTH = 32, PIECES = 4;
constexpr u32 QUEUE = 128, ROW_BITS = 25;
constexpr float LARGEST = 3.402823466e38f;

struct Operands {
    const u16* queries;
    // Where each slot's query is stored; null if at its slot.
    const u32* positions;
    const u16* rows;
    // −‖x‖² / 2 for each stored row; null for none.
    const float* biases;
    // The table's row for each stored row; null if the same.
    const u32* row_ids;
    u64 width;

    DEVICE u32 row_id(u32 row) const { return row_ids ? __ldg(row_ids + row) : row; }
};

struct Shared {
    // Narrow: both halves of the rows. Wide: a chunk of the queries and the same chunk of the rows.
    uint4 panels[STAGES][2][TILE * PIECES];
    // Each pair of biases twice, which is how a fragment of scores starts.
    float4 biases[STAGES][TILE / 2];
    u32 slots[TASK_QUERIES];
    u64 limits[TASK_QUERIES];
    uint2 queues[WARPS][QUEUE];
};
static_assert(sizeof(Shared) == 61952, "SHARED_BYTES in scanner.rs");

// A warp's patch of 32 queries by 32 rows. A thread holds 8 scores for each of 4 queries.
struct Scores {
    float fragments[2][4][4];

    static DEVICE u32 query(u32 q) { return warp_index() % 4 * 32 + q * 8 + lane_index() / 4; }
    static DEVICE u32 first_row(u32 patch) { return patch * 64 + warp_index() / 4 * 32; }
    // Counted from the patch's first.
    static DEVICE u32 row(u32 i) { return i / 2 * 8 + lane_index() % 4 * 2 + i % 2; }
    DEVICE float at(u32 q, u32 i) const { return fragments[q / 2][i / 2][q % 2 * 2 + i % 2]; }

    // `at(index / 8, index % 8)` as a tree of selections: indexing by a variable would spill the registers.
    template <u32 FIRST = 0, u32 COUNT = 32> DEVICE float pick(u32 index) const {
        if constexpr (COUNT == 1) {
            return at(FIRST / 8, FIRST % 8);
        } else {
            const float low = pick<FIRST, COUNT / 2>(index), high = pick<FIRST + COUNT / 2, COUNT / 2>(index);
            return index & COUNT / 2 ? high : low;
        }
    }

    DEVICE void start(const float4* biases, u32 patch) {
#pragma unroll
        for (u32 n = 0; n < 4; ++n) {
            const float4 bias = biases[first_row(patch) / 2 + lane_index() % 4 + 4 * n];
#pragma unroll
            for (auto& half : fragments)
                half[n][0] = bias.x, half[n][1] = bias.y, half[n][2] = bias.z, half[n][3] = bias.w;
        }
    }
};

struct Context {
    Operands operands;
    Shortlists lists;
    Task task;
    Shared& shared;
};

// Starts the shortlists with every row, each at its position in the cell.
struct KeepAll {
    DEVICE explicit KeepAll(const Context&) {}

    DEVICE void take(const Context& c, const Scores& scores, u32 offset) {
#pragma unroll
        for (u32 i = 0; i < 8; ++i) {
            if (offset + scores.row(i) >= c.task.end - c.task.begin) continue;
            const u32 row = c.task.begin + offset + scores.row(i), number = c.operands.row_id(row);
#pragma unroll
            for (u32 q = 0; q < 4; ++q) {
                if (scores.query(q) >= c.task.queries) continue;
                c.lists.of(c.shared.slots[scores.query(q)])[row - c.task.origin] =
                    make_key(0.0f - scores.at(q, i), number);
            }
        }
    }

    DEVICE void finish(const Context& c) {
        if (threadIdx.x < c.task.queries)
            atomicAdd(c.lists.counts + c.shared.slots[threadIdx.x], c.task.end - c.task.begin);
    }
};

// Appends the rows within each query's limit. A warp queues them first, to wait for many atomics at once.
struct KeepWithinLimit {
    float limits[4];
    u32 queued = 0;

    DEVICE explicit KeepWithinLimit(const Context& c) {
#pragma unroll
        for (u32 q = 0; q < 4; ++q) {
            const u64 limit = c.shared.limits[Scores::query(q)];
            limits[q] = Scores::query(q) >= c.task.queries ? -infinity()
                        : limit == NO_KEY                  ? LARGEST
                                                           : cost_of(limit);
        }
    }

    DEVICE void take(const Context& c, const Scores& scores, u32 offset) {
        // The sign of a margin is set for a miss. Two chains of shifts gather the signs.
        u32 low = 0, high = 0;
#pragma unroll
        for (int i = 15; i >= 0; --i) {
            low = __funnelshift_l(__float_as_uint(scores.at(i / 8, i % 8) + limits[i / 8]), low, 1);
            high = __funnelshift_l(__float_as_uint(scores.at(2 + i / 8, i % 8) + limits[2 + i / 8]), high, 1);
        }
        u32 hits = ~(high << 16 | low);
        while (const u32 lanes = __ballot_sync(ALL_LANES, hits)) {
            if (hits) {
                const u32 index = 31 - __clz(hits),
                          pair = scores.query(index / 8) << ROW_BITS | (offset + scores.row(index % 8));
                hits ^= 1u << index;
                c.shared.queues[warp_index()][queued + __popc(lanes & lanes_below())] =
                    make_uint2(__float_as_uint(0.0f - scores.pick(index)), pair);
            }
            queued += __popc(lanes);
            if (queued > QUEUE - WARP) finish(c);
        }
    }

    DEVICE void finish(const Context& c) {
        __syncwarp();
#pragma unroll 1
        for (u32 first = lane_index(); first < queued; first += 2 * WARP) {
            u64 keys[2];
            u32 queries[2], positions[2];
#pragma unroll
            for (u32 j = 0; j < 2; ++j) {
                const uint2 entry = c.shared.queues[warp_index()][min(first + j * WARP, queued - 1)];
                queries[j] = entry.y >> ROW_BITS;
                keys[j] = make_key(__uint_as_float(entry.x),
                                   c.operands.row_id(c.task.begin + entry.y % (1u << ROW_BITS)));
            }
#pragma unroll
            for (u32 j = 0; j < 2; ++j) {
                const bool wanted = first + j * WARP < queued && keys[j] <= c.shared.limits[queries[j]];
                positions[j] = wanted ? atomicAdd(c.lists.counts + c.shared.slots[queries[j]], 1u) : MISSING;
            }
#pragma unroll
            for (u32 j = 0; j < 2; ++j) {
                if (positions[j] < c.lists.capacity) c.lists.of(c.shared.slots[queries[j]])[positions[j]] = keys[j];
            }
        }
        __syncwarp();
        queued = 0;
    }
};

// Lowers each query's limit to its best key. The rows must be stored in the table's order.
struct KeepNearest {
    float best[4];
    u32 offsets[4] = {};

    DEVICE explicit KeepNearest(const Context&) : best{-infinity(), -infinity(), -infinity(), -infinity()} {}

    DEVICE void take(const Context&, const Scores& scores, u32 offset) {
#pragma unroll
        for (u32 q = 0; q < 4; ++q) {
#pragma unroll
            for (u32 i = 0; i < 8; ++i) {
                if (scores.at(q, i) > best[q]) best[q] = scores.at(q, i), offsets[q] = offset + scores.row(i);
            }
        }
    }

    DEVICE void finish(const Context& c) {
#pragma unroll
        for (u32 q = 0; q < 4; ++q) {
            const u64 key = warp_min<4>(make_key(0.0f - best[q], c.task.begin + offsets[q]));
            const u32 query = Scores::query(q);
            if (query < c.task.queries && lane_index() % 4 == 0)
                atomicMin(c.lists.limits + c.shared.slots[query], key);
        }
    }
};

// The swizzle puts the same piece of eight consecutive rows into different banks. It repeats every eight
// rows, so a thread's other positions lie at fixed distances from its first.
DEVICE u32 panel_position(u32 row, u32 piece) { return row * PIECES + (piece ^ (row / 2 % PIECES)); }

// A thread copies one piece of two rows of each panel.
DEVICE u32 copied_row(u32 j) { return threadIdx.x / PIECES + j * (THREADS / PIECES); }

DEVICE void copy_panel(uint4* panel, const u16* source, const u32 (&rows)[2], u32 width, u32 chunk) {
    const u32 piece = threadIdx.x % PIECES;
#pragma unroll
    for (u32 j = 0; j < 2; ++j) {
        const uint4* row = reinterpret_cast<const uint4*>(source + (u64)rows[j] * width);
        copy_async_16(panel + panel_position(copied_row(0), piece) + j * THREADS, row + piece + chunk * PIECES);
    }
}

// The warp's 32 queries over one half of a panel.
DEVICE void load_queries(u32 (&out)[2][4], const uint4* panel, u32 half) {
    const uint4* first =
        panel + (panel_position(warp_index() % 4 * 32 + lane_index() % 16, lane_index() / 16) ^ 2 * half);
#pragma unroll
    for (u32 m = 0; m < 2; ++m) load_matrices(out[m], first + m * 16 * PIECES);
}

DEVICE void multiply_rows(Scores& scores, const u32 (&queries)[2][4], const uint4* panel, u32 half,
                          u32 patch) {
    const u32 lane = lane_index();
    const uint4* first =
        panel + (panel_position(scores.first_row(0) + lane / 16 * 8 + lane % 8, lane / 8 % 2) ^ 2 * half);
#pragma unroll
    for (u32 n = 0; n < 4; n += 2) {
        u32 rows[4];
        load_matrices(rows, first + (patch * 64 + n * 8) * PIECES);
#pragma unroll
        for (u32 m = 0; m < 2; ++m) {
            multiply_add_16x8x16(scores.fragments[m][n], queries[m], rows[0], rows[1]);
            multiply_add_16x8x16(scores.fragments[m][n + 1], queries[m], rows[2], rows[3]);
        }
    }
}

// Copies a task's rows into shared memory, ahead of their use. A stage holds one chunk of one tile.
template <bool NARROW> struct Pipeline {
    u32 query_positions[2], offset = 0, chunk = 0;
    // The stage in use.
    u32 stage = STAGES - 1;

    DEVICE void feed(const Context& c, u32 into) {
        const Operands& from = c.operands;
        const u32 first = c.task.begin + offset, width = NARROW ? 2 * PANEL_WIDTH : from.width;
        if (offset < c.task.end - c.task.begin) {
            // Positions beyond the end repeat the last row, and a bias of −∞ keeps them out.
            const u32 last = c.task.end - 1 - first, biased = threadIdx.x / 4 * 2 + threadIdx.x % 2;
            const u32 rows[2] = {first + min(copied_row(0), last), first + min(copied_row(1), last)};
            if (NARROW) copy_panel(c.shared.panels[into][0], from.rows, rows, width, 0);
            else copy_panel(c.shared.panels[into][0], from.queries, query_positions, width, chunk);
            copy_panel(c.shared.panels[into][1], from.rows, rows, width, NARROW ? 1 : chunk);
            if (NARROW || chunk == 0) {
                float* bias = reinterpret_cast<float*>(c.shared.biases[into]) + threadIdx.x;
                if (biased <= last && from.biases) copy_async_4(bias, from.biases + (first + biased));
                else *bias = biased <= last ? 0.0f : -infinity();
            }
            if (NARROW || ++chunk == width / PANEL_WIDTH) chunk = 0, offset += TILE;
        }
        commit_copies();
    }

    // Moves on to the next stage, and refills the one that was in use.
    DEVICE void advance(const Context& c) {
        wait_for_copies<STAGES - 2>();
        __syncthreads();
        feed(c, stage);
        stage = stage == STAGES - 1 ? 0 : stage + 1;
    }
};

// How many rows the warp has work for.
DEVICE u32 rows_for_warp(const Task& task) {
    return warp_index() % 4 * 32 < task.queries ? task.end - task.begin : 0;
}

template <typename Sink> DEVICE void scan_tiles(const Context& c, Pipeline<true>& pipeline, Sink& sink) {
    u32 queries[4][2][4];
#pragma unroll
    for (u32 half = 0; half < 4; ++half)
        load_queries(queries[half], c.shared.panels[pipeline.stage][half / 2], half % 2);
    for (u32 offset = 0; offset < c.task.end - c.task.begin; offset += TILE) {
        pipeline.advance(c);
#pragma unroll
        for (u32 patch = 0; patch < 2; ++patch) {
            if (offset + Scores::first_row(patch) >= rows_for_warp(c.task)) break;
            Scores scores;
            scores.start(c.shared.biases[pipeline.stage], patch);
#pragma unroll
            for (u32 half = 0; half < 4; ++half) {
                multiply_rows(scores, queries[half], c.shared.panels[pipeline.stage][half / 2], half % 2,
                              patch);
            }
            sink.take(c, scores, offset + scores.first_row(patch));
        }
    }
}

template <typename Sink> DEVICE void scan_tiles(const Context& c, Pipeline<false>& pipeline, Sink& sink) {
    for (u32 offset = 0; offset < c.task.end - c.task.begin; offset += TILE) {
        const auto is_needed = [&](u32 patch) {
            return offset + Scores::first_row(patch) < rows_for_warp(c.task);
        };
        Scores scores[2];
        pipeline.advance(c);
#pragma unroll
        for (u32 patch = 0; patch < 2; ++patch) scores[patch].start(c.shared.biases[pipeline.stage], patch);
        for (u32 chunks = c.operands.width / PANEL_WIDTH;; pipeline.advance(c)) {
            if (is_needed(0)) {
#pragma unroll
                for (u32 half = 0; half < 2; ++half) {
                    u32 queries[2][4];
                    load_queries(queries, c.shared.panels[pipeline.stage][0], half);
#pragma unroll
                    for (u32 patch = 0; patch < 2; ++patch) {
                        multiply_rows(scores[patch], queries, c.shared.panels[pipeline.stage][1], half,
                                      patch);
                    }
                }
            }
            if (--chunks == 0) break;
        }
#pragma unroll
        for (u32 patch = 0; patch < 2; ++patch) {
            if (is_needed(patch)) sink.take(c, scores[patch], offset + Scores::first_row(patch));
        }
    }
}

template <bool NARROW, typename Sink>
DEVICE void scan(const Scan& work, const Operands& operands, const Shortlists& lists) {
    const Context c = {operands, lists, work.task(TILE), *dynamic_shared<Shared>()};
    if (c.task.begin == c.task.end) return;
    const auto slot_of = [&](u32 query) {
        return work.slot(c.task.first_entry + min(query, c.task.queries - 1));
    };
    Pipeline<NARROW> pipeline;
#pragma unroll
    for (u32 j = 0; j < 2; ++j) {
        const u32 slot = slot_of(copied_row(j));
        pipeline.query_positions[j] = operands.positions ? operands.positions[slot] : slot;
    }
#pragma unroll
    for (u32 chunk = 0; NARROW && chunk < 2; ++chunk) {
        copy_panel(c.shared.panels[pipeline.stage][chunk], operands.queries, pipeline.query_positions,
                   2 * PANEL_WIDTH, chunk);
    }
#pragma unroll
    for (u32 stage = 0; stage < STAGES - 1; ++stage) pipeline.feed(c, stage);
    if (threadIdx.x < TASK_QUERIES) {
        const u32 slot = c.shared.slots[threadIdx.x] = slot_of(threadIdx.x);
        c.shared.limits[threadIdx.x] = lists.limits[slot];
    }
    wait_for_copies<STAGES - 2>();
    __syncthreads();
    Sink sink(c);
    scan_tiles(c, pipeline, sink);
    sink.finish(c);
}

#define SCAN(name, narrow, Sink)                                                                \
    KERNEL __launch_bounds__(THREADS, 2) name(Scan work, Operands operands, Shortlists lists) { \
        scan<narrow, Sink>(work, operands, lists);                                              \
    }
SCAN(all_narrow, true, KeepAll)
SCAN(all_wide, false, KeepAll)
SCAN(within_limit_narrow, true, KeepWithinLimit)
SCAN(within_limit_wide, false, KeepWithinLimit)
SCAN(nearest_narrow, true, KeepNearest)
SCAN(nearest_wide, false, KeepNearest)
