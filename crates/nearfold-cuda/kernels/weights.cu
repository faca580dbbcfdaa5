// Weights for neighbour lists: t-SNE's conditional probabilities, and UMAP's memberships.
//
// Eight lanes own a list. Both weights are 2^(-rate x), where x is a distance in a unit taken from the list
// itself, so that the data's scale drops out and the rate lies in a known range. The rate's logarithm is
// found by a fixed number of bisections. `weights` holds x meanwhile; a lane reads only what it wrote.
#include "common.cuh"

constexpr u32 LANES = 8;
// Enough to narrow either range below to the resolution of a float.
constexpr u32 BISECTIONS = 28;

struct List {
    const float* distances;
    float* weights;
    u32 length;
};

// Lanes beyond the last row get an empty list, and still take part in the shuffles.
DEVICE List own_list(const u32* indices, const float* distances, float* weights, u32 rows, u32 k) {
    const u64 row = global_thread() / LANES, first = row < rows ? row * k : 0;
    u32 length = 0;
    for (u32 at = threadIdx.x % LANES; row < rows && at < k; at += LANES) length += indices[first + at] != MISSING;
    return {distances + first, weights + first, warp_sum<LANES>(length)};
}

template <typename Visit> DEVICE void for_each_entry(const List& list, Visit visit) {
    for (u32 at = threadIdx.x % LANES; at < list.length; at += LANES) visit(at);
}

// The rate between 2^low and 2^high at which `too_flat` turns false.
template <typename Test> DEVICE float bisect(float low, float high, Test too_flat) {
#pragma unroll 1
    for (u32 step = 0; step < BISECTIONS; ++step) {
        const float middle = (low + high) / 2;
        if (too_flat(fast_exp2(middle))) low = middle;
        else high = middle;
    }
    return exp2f(high);
}

// The unit is the energy of entry number floor(perplexity). At a rate of 2^8 that entry has weight 0, so the
// perplexity is too low; at 2^-110 even the capped energies have weight 1, so it is too high.
KERNEL perplexity_weights(const u32* indices, const float* distances, u32 rows, u32 k, float perplexity,
                           u32 square, float* weights) {
    constexpr double MAX_ENERGY = 1e28;
    const List list = own_list(indices, distances, weights, rows, k);
    const auto energy = [&](u32 at) {
        const double distance = list.distances[at], nearest = list.distances[0];
        return (distance - nearest) * (square ? distance + nearest : 1.0);
    };
    const bool uniform = list.length <= perplexity;
    const double unit = uniform ? 0.0 : energy((u32)perplexity), scale = unit > 0 ? 1 / unit : 0.0;
    for_each_entry(list, [&](u32 at) {
        const double own = uniform ? 0.0 : energy(at);
        list.weights[at] = unit > 0 ? (float)min(own * scale, MAX_ENERGY) : own > 0 ? (float)MAX_ENERGY : 0.0f;
    });

    const float target = log2f(perplexity);
    const float found = bisect(-110.0f, 8.0f, [&](float rate) {
        float sum = 0, moment = 0;
        for_each_entry(list, [&](u32 at) {
            const float exponent = rate * list.weights[at], weight = fast_exp2(-exponent);
            sum += weight;
            moment += exponent * weight;
        });
        sum = warp_sum<LANES>(sum);
        return fast_log2(sum) + warp_sum<LANES>(moment) * fast_reciprocal(sum) > target;
    });

    const float rate = unit > 0 ? found : 1.0f;
    float sum = 0;
    for_each_entry(list, [&](u32 at) { sum += list.weights[at] = exp2f(-rate * list.weights[at]); });
    sum = warp_sum<LANES>(sum);
    for_each_entry(list, [&](u32 at) { list.weights[at] /= sum; });
}

KERNEL add_scaled(const float* weights, u64 count, float scale, float* sums) {
    if (global_thread() < count) sums[global_thread()] += scale * weights[global_thread()];
}

// The unit is the least allowed sigma, times ln 2, so the rate is at most 1.
KERNEL membership_weights(const u32* indices, const float* distances, u32 rows, u32 k, float connectivity,
                           float sigma_floor, u32 binary, u32 is_signed, float* weights) {
    constexpr double LN_2 = 0.6931471805599453;
    const List list = own_list(indices, distances, weights, rows, k);
    if (binary) return for_each_entry(list, [&](u32 at) { list.weights[at] = 1; });

    const double zero = is_signed && list.length ? list.distances[0] : 0.0;
    double total = 0;
    u32 positives = 0;
    for_each_entry(list, [&](u32 at) {
        total += list.distances[at] - zero;
        positives += list.distances[at] > 0;
    });
    total = warp_sum<LANES>(total);
    positives = warp_sum<LANES>(positives);

    const auto positive = [&](u32 number) { return number ? list.distances[list.length - positives + number - 1] : 0.0; };
    const u32 whole = (u32)min((double)connectivity, (double)positives);
    double rho = positive(whole);
    if (whole < positives) rho += (connectivity - whole) * (positive(whole + 1) - rho);
    if (is_signed) rho = zero;
    const double scale = total > 0 ? (list.length + 1) / (total * sigma_floor * LN_2) : 0.0;
    for_each_entry(list, [&](u32 at) { list.weights[at] = (float)(max(list.distances[at] - rho, 0.0) * scale); });

    const float target = log2f(list.length + 1.0f);
    const float found = bisect(-48.0f, 0.0f, [&](float rate) {
        float sum = 0;
        for_each_entry(list, [&](u32 at) { sum += fast_exp2(-rate * list.weights[at]); });
        return warp_sum<LANES>(sum) >= target;
    });
    // A lone entry must have weight 1 whatever its distance, which takes an infinite sigma.
    const float rate = list.length == 1 ? 0.0f : found;
    for_each_entry(list, [&](u32 at) { list.weights[at] = exp2f(-rate * list.weights[at]); });
}
