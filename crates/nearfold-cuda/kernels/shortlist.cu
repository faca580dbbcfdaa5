// Trims shortlists to their best keys, and reranks what is left by true distance. A warp owns a list.
#include "shortlist.cuh"

constexpr u32 WARPS = 8, BINS = 256, BINS_PER_LANE = BINS / WARP;
// Longer lists are sorted where they lie, in global memory.
constexpr u32 RERANKED_IN_SHARED = 256, SORTED_IN_SHARED = 512;

// A bound that exactly `keep` of the keys are within. Each pass narrows the range 256-fold by a histogram.
DEVICE u64 find_bound(const u64* keys, u32 count, u32 keep) {
    __shared__ u32 histograms[WARPS][BINS];
    u32* histogram = histograms[warp_index()];
    u32 least = ~0u, most = 0;
#pragma unroll 8
    for (u32 i = lane_index(); i < count; i += WARP) {
        const u32 cost = keys[i] >> 32;
        least = min(least, cost), most = max(most, cost);
    }
    u64 low = (u64)warp_min(least) << 32, span = ((u64)warp_max(most) << 32 | ~0u) - low;
    for (u32 inside = count; inside != keep;) {
        const u32 shift = max(56 - __clzll(span), 0);
        for (u32 bin = lane_index(); bin < BINS; bin += WARP) histogram[bin] = 0;
        __syncwarp();
#pragma unroll 4
        for (u32 i = lane_index(); i < count; i += WARP) {
            const u64 above = keys[i] - low;
            if (above <= span) atomicAdd(histogram + (above >> shift), 1u);
        }
        __syncwarp();
        u32 sizes[BINS_PER_LANE], total = 0;
#pragma unroll
        for (u32 j = 0; j < BINS_PER_LANE; ++j)
            total += sizes[j] = histogram[lane_index() * BINS_PER_LANE + j];
        u32 before = warp_prefix_sum(total) - total, bin = lane_index() * BINS_PER_LANE, size = sizes[0];
        const u32 holder = __ffs(__ballot_sync(ALL_LANES, before + total >= keep)) - 1;
#pragma unroll
        for (u32 j = 1; j < BINS_PER_LANE; ++j) {
            if (before + size < keep) before += size, size = sizes[j], ++bin;
        }
        const u64 skipped = (u64)__shfl_sync(ALL_LANES, bin, holder) << shift;
        keep -= __shfl_sync(ALL_LANES, before, holder);
        inside = __shfl_sync(ALL_LANES, size, holder);
        low += skipped, span = min(span - skipped, (1ull << shift) - 1);
        __syncwarp();
    }
    return low + span;
}

// Keeps a list's `keep` best keys and lowers its limit to the worst of them. After an overflow some keys are
// lost, but the limit still holds: the list is marked, to be scanned again under it.
KERNEL keep_best(Shortlists lists, const u32* slots, u32 entries, u32 keep, u32* overflowed) {
    if (global_warp() >= entries) return;
    const u32 slot = slots ? slots[global_warp()] : global_warp();
    const u32 offered = lists.counts[slot], count = min((u64)offered, lists.capacity);
    if (count < keep || (count == keep && lists.limits[slot] != NO_KEY)) return;
    u64* keys = lists.of(slot);
    const u64 bound = find_bound(keys, count, keep);
    u64 worst = 0;
    for (u32 first = 0, kept = 0; first < count; first += 4 * WARP) {
        u64 own[4];
#pragma unroll
        for (u32 j = 0; j < 4; ++j)
            own[j] = first + j * WARP + lane_index() < count ? keys[first + j * WARP + lane_index()] : NO_KEY;
        __syncwarp();
#pragma unroll
        for (u32 j = 0; j < 4; ++j) {
            const u32 lanes = __ballot_sync(ALL_LANES, own[j] <= bound);
            if (own[j] <= bound)
                keys[kept + __popc(lanes & lanes_below())] = own[j], worst = max(worst, own[j]);
            kept += __popc(lanes);
        }
    }
    worst = warp_max(worst);
    if (lane_index() != 0) return;
    lists.counts[slot] = keep, lists.limits[slot] = worst;
    if (offered > count) overflowed[slot] = 1;
}

// Empties the marked lists and collects their slots.
KERNEL collect_overflowed(Shortlists lists, u32 slots, u32* overflowed, u32* rescans, u32* count) {
    const u64 slot = global_thread();
    if (slot >= slots || !overflowed[slot]) return;
    overflowed[slot] = lists.counts[slot] = 0;
    rescans[atomicAdd(count, 1u)] = slot;
}

// Where to sort `count` keys.
template <u32 MOST> DEVICE u64* sort_buffer(u64* keys, u32 count) {
    __shared__ u64 buffers[WARPS][MOST];
    return count <= MOST ? buffers[warp_index()] : keys;
}

// A bitonic network in which every comparison is ascending, so that indices beyond the end can be left out.
DEVICE void sort_keys(u64* keys, u32 count) {
    __syncwarp();
    for (u32 run = 1; run < count; run *= 2) {
        for (u32 gap = run; gap > 0; gap /= 2) {
            for (u32 pair = lane_index();; pair += WARP) {
                const u32 low = 2 * pair - (pair & (gap - 1)), high = low ^ (gap == run ? 2 * gap - 1 : gap);
                if (low >= count) break;
                if (high >= count) continue;
                const u64 first = keys[low], second = keys[high];
                if (second < first) keys[low] = second, keys[high] = first;
            }
            __syncwarp();
        }
    }
}

// A list with fewer than `keep` keys is padded with NO_KEY.
KERNEL sort_lists(Shortlists lists, u32 slots, u32 keep) {
    if (global_warp() >= slots) return;
    const u32 count = lists.counts[global_warp()];
    u64 *keys = lists.of(global_warp()), *buffer = sort_buffer<SORTED_IN_SHARED>(keys, count);
    for (u32 i = lane_index(); i < count; i += WARP) buffer[i] = keys[i];
    sort_keys(buffer, count);
    for (u32 i = lane_index(); i < keep; i += WARP) keys[i] = i < count ? buffer[i] : NO_KEY;
}

template <u32 LENGTH> struct __align__(4 * LENGTH) Vector {
    float at[LENGTH];
};

// Rewrites keys with their true distances. Eight lanes share four rows, so a load covers whole cache lines
// and each load of the query serves four. Bound by the L2 cache.
template <Measure MEASURE, u32 LENGTH>
DEVICE void true_distances(const float* __restrict__ values, u64 columns, u32 measure, u32 query,
                         const u64* keys, u32 count, u64* out) {
    constexpr u32 GROUP = 8, ROWS = 4;
    const auto row_at = [&](u32 row) {
        return reinterpret_cast<const Vector<LENGTH>*>(values + row * columns);
    };
    for (u32 start = 0; start < count; start += WARP / GROUP * ROWS) {
        const u32 first = start + lane_index() / GROUP * ROWS;
        u32 rows[ROWS];
        float sums[ROWS] = {};
#pragma unroll
        for (u32 j = 0; j < ROWS; ++j) rows[j] = first + j < count ? (u32)keys[first + j] : query;
#pragma unroll 2
        for (u32 at = lane_index() % GROUP; at < columns / LENGTH; at += GROUP) {
            const Vector<LENGTH> own = row_at(query)[at];
#pragma unroll
            for (u32 j = 0; j < ROWS; ++j) {
                const Vector<LENGTH> other = row_at(rows[j])[at];
#pragma unroll
                for (u32 i = 0; i < LENGTH; ++i) sums[j] = add_term<MEASURE>(sums[j], own.at[i], other.at[i]);
            }
        }
        __syncwarp();
#pragma unroll
        for (u32 j = 0; j < ROWS; ++j) {
            const float sum = MEASURE == CHEBYSHEV ? warp_max<GROUP>(sums[j]) : warp_sum<GROUP>(sums[j]);
            if (lane_index() % GROUP != 0 || first + j >= count) continue;
            const float distance = measure == EUCLIDEAN      ? sqrtf(sum)
                                   : measure == HALF_SQUARED ? 0.5f * sum
                                                             : sum + 0.0f;
            out[first + j] = rows[j] == query ? NO_KEY : make_key(distance, rows[j]);
        }
    }
}

// A batch of queries, and where their neighbours go.
struct Results {
    // The table's row for each slot, and its row of the result.
    const u32 *queries, *outputs;
    u64 slots;
    u32* indices;
    float* distances;
    u64 k, measure;
};

// A list with fewer than k other rows is padded with MISSING.
template <u32 LENGTH>
DEVICE void rerank(const Shortlists& lists, const float* values, u64 columns, const Results& results) {
    const u64 slot = global_warp();
    if (slot >= results.slots) return;
    const u32 count = lists.counts[slot], query = results.queries[slot], measure = results.measure;
    u64 *keys = lists.of(slot), *buffer = sort_buffer<RERANKED_IN_SHARED>(keys, count);
    if (measure == MANHATTAN)
        true_distances<MANHATTAN, LENGTH>(values, columns, measure, query, keys, count, buffer);
    else if (measure == NEGATIVE_DOT)
        true_distances<NEGATIVE_DOT, LENGTH>(values, columns, measure, query, keys, count, buffer);
    else if (measure == HAMMING)
        true_distances<HAMMING, LENGTH>(values, columns, measure, query, keys, count, buffer);
    else if (measure == CHEBYSHEV)
        true_distances<CHEBYSHEV, LENGTH>(values, columns, measure, query, keys, count, buffer);
    else true_distances<EUCLIDEAN, LENGTH>(values, columns, measure, query, keys, count, buffer);
    sort_keys(buffer, count);
    const u64 start = results.outputs[slot] * results.k;
    for (u32 i = lane_index(); i < results.k; i += WARP) {
        const u64 key = i < count ? buffer[i] : NO_KEY;
        results.indices[start + i] = key, results.distances[start + i] = key == NO_KEY ? infinity() : cost_of(key);
    }
}

#define RERANK(name, length)                                                                          \
    KERNEL name(Shortlists lists, const float* __restrict__ values, u64 columns, Results results) { \
        rerank<length>(lists, values, columns, results);                                              \
    }
RERANK(rerank_by_ones, 1)
RERANK(rerank_by_twos, 2)
RERANK(rerank_by_fours, 4)

// No row within `distance` of a query has a higher coarse cost than this, in the copy's units.
//
// Rounding to halves moves a row by at most ROUNDING times its length, plus `subnormal`; clamping only brings
// rows closer. A sum of `width` terms, truncated on the tensor cores, is off by less than `summing` times the
// sum of their sizes. A row that is that near is at most `distance` longer than the query.
DEVICE double highest_cost(double distance, double query_bias, u32 width) {
    constexpr double ROUNDING = 1.01 / (1 << 11);
    const double summing = (width + 16.0) / (1 << 22), subnormal = sqrt((double)width) / (1 << 25);
    distance *= 1 + summing;
    const double query = sqrt(-2 * query_bias) * (1 + summing + 2 * ROUNDING) + 2 * subnormal;
    const double row = (query + distance) * (1 + ROUNDING) + subnormal;
    const double apart = distance + ROUNDING * (query + row) + 2 * subnormal;
    return apart * apart / 2 + query_bias + summing * (query + row) * (query + row) / 2;
}

// What bounds the rounding error of the coarse copy.
struct ErrorBound {
    // Null if nothing is to be proven.
    const float* biases;
    // Where each slot's query is stored in the copy.
    const u32* positions;
    // For each row of the result, the distance beyond which no neighbour is wanted; null if all are.
    const float* radii;
    u64 width;
    double scale;

    DEVICE float radius(u32 output) const { return radii ? radii[output] : infinity(); }

    DEVICE double cost_within(double distance, u32 slot, u32 measure) const {
        const double length = measure == EUCLIDEAN ? distance : sqrt(2 * distance);
        return highest_cost(length * scale, biases[positions[slot]], width);
    }
};

// Gives each empty list the lowest limit that is sure to admit every row within its radius.
KERNEL limit_to_radii(Shortlists lists, Results results, ErrorBound bound) {
    const u64 slot = global_thread();
    if (slot >= results.slots) return;
    const float cost = bound.cost_within(bound.radius(results.outputs[slot]), slot, results.measure);
    if (cost < 1e38f) lists.limits[slot] = make_key(cost + fabsf(cost) / (1 << 22) + 1e-30f, MISSING);
}

// Collects the outputs whose list is short of k and of its radius, or is not proven exact.
KERNEL collect_retries(Shortlists lists, Results results, ErrorBound bound, u32* retries, u32* count) {
    const u64 slot = global_thread();
    if (slot >= results.slots) return;
    const u32 output = results.outputs[slot];
    const u64 last = (output + 1ull) * results.k - 1;
    const float reach = fminf(results.distances[last], bound.radius(output));
    const bool is_final = bound.biases ? bound.cost_within(reach, slot, results.measure) < cost_of(lists.limits[slot])
                                       : results.indices[last] != MISSING;
    if (!is_final) retries[atomicAdd(count, 1u)] = output;
}
