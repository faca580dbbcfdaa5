// Convolves t-SNE's mesh of charges with 1 / (1 + r^2), by a real FFT of twice the mesh's side.
//
// The padding is never stored or transformed. Rows go two at a time, as the parts of one complex row.
// `columns` holds the nodes + 1 distinct frequencies of every row, frequency by frequency; one kernel takes
// such a column forwards, multiplies it by the spectrum and takes it back. At usual sizes all three kernels
// are bound by latency, not by bytes or arithmetic.
#include "adjacency.cuh"
#include "fft.cuh"
#include "tsne_charges.cuh"

// Nodes of a row or column for each thread, at most.
constexpr u32 PER_THREAD = LAST_RADIX / 2;
constexpr u32 MAX_THREADS = 512;

// Calls visit(step, node) for this thread's nodes, unrolled so that loads overlap.
template <typename Visit> DEVICE void for_each_node(u32 nodes, Visit visit) {
#pragma unroll
    for (u32 step = 0; step < PER_THREAD; ++step) {
        if (threadIdx.x + step * blockDim.x < nodes) visit(step, threadIdx.x + step * blockDim.x);
    }
}

// As above, and thread 0 also gets the last frequency.
template <typename Visit> DEVICE void for_each_frequency(u32 nodes, Visit visit) {
    for_each_node(nodes, visit);
    if (threadIdx.x == 0) visit(PER_THREAD, nodes);
}

// A thread owns an entry of the table.
KERNEL fill_twiddles(Fft fft, float2* twiddles) {
    u32 at = global_thread(), span = fft.size;
    for (u32 radices = fft.radices; radices; radices >>= 4) {
        const u32 stride = span / (radices & 15);
        if (at < span - stride) {
            double sine, cosine;
            sincospi(-2.0 * (at / stride + 1) * (at % stride) / span, &sine, &cosine);
            twiddles[global_thread()] = make_float2(cosine, sine);
            return;
        }
        at -= span - stride;
        span = stride;
    }
}

// The kernel is real and even, and so is each stage of its transform. A block owns one of rows 0 to nodes.
KERNEL __launch_bounds__(MAX_THREADS) transform_kernel_rows(Fft fft, float spacing, float dof, float* halfway) {
    const u32 nodes = fft.size / 2;
    for (u32 at = threadIdx.x; at < fft.size; at += blockDim.x) {
        const float x = min(at, fft.size - at) * spacing, y = blockIdx.x * spacing;
        const float spread = 1 + (x * x + y * y) / dof;
        element(at) = make_float2(dof == 1 ? 1 / spread : powf(spread, -dof), 0);
    }
    transform_in_frequency(fft);
    for_each_frequency(nodes, [&](u32, u32 column) {
        halfway[column * (nodes + 1) + blockIdx.x] = element(position_of_half(fft, column)).x;
    });
}

// A block owns a column of the spectrum, which also undoes the splines' blur and the transforms' scale.
KERNEL __launch_bounds__(MAX_THREADS) transform_kernel_columns(Fft fft, const float* halfway, float* spectrum) {
    for (u32 at = threadIdx.x; at < fft.size; at += blockDim.x) {
        element(at) = make_float2(halfway[blockIdx.x * (fft.size / 2 + 1) + min(at, fft.size - at)], 0);
    }
    transform_in_frequency(fft);
    const auto blur = [&](u32 position) { return (2 + cospif(2.0f * frequency_at(fft, position) / fft.size)) / 3; };
    const float across = blur(position_of_half(fft, blockIdx.x)) * fft.size;
    for (u32 at = threadIdx.x; at < fft.size; at += blockDim.x) {
        const float divisor = across * blur(at);
        spectrum[blockIdx.x * fft.size + at] = element(at).x / (divisor * divisor);
    }
}

// A block owns two rows. It leaves their charges at 0, for the next iteration.
KERNEL __launch_bounds__(MAX_THREADS) transform_rows(Fft fft, u64* charges, float4* columns) {
    const u32 nodes = fft.size / 2;
    u64* rows = charges + 2 * blockIdx.x * nodes;
    u64 first[PER_THREAD], second[PER_THREAD];
    for_each_node(nodes, [&](u32 step, u32 node) { first[step] = rows[node], second[step] = rows[nodes + node]; });
    for_each_node(nodes, [&](u32 step, u32 node) {
        // Separating the two real rows doubles their values.
        element(node) = make_float2(first[step], second[step]) * (0.5f / UNIT_CHARGE);
        element(nodes + node) = make_float2(0, 0);
        if (first[step]) rows[node] = 0;
        if (second[step]) rows[nodes + node] = 0;
    });
    transform_in_frequency(fft);
    for_each_frequency(nodes, [&](u32, u32 column) {
        const u32 position = position_of_half(fft, column);
        const float2 own = element(position), mirrored = conjugate(element(mirror_of(fft, position)));
        const float2 upper = own + mirrored, lower = times_minus_i(own - mirrored);
        columns[column * (nodes / 2) + blockIdx.x] = make_float4(upper.x, upper.y, lower.x, lower.y);
    });
}

// A block owns a column, and leaves it conjugated. By Parseval's theorem, `energies` add up to the sum of the
// potential over all points.
KERNEL __launch_bounds__(MAX_THREADS) convolve_columns(Fft fft, const float4* spectrum, float2* columns, double* energies) {
    const u32 nodes = fft.size / 2;
    float2* column = columns + blockIdx.x * nodes;
    float2 loaded[PER_THREAD];
    for_each_node(nodes, [&](u32 step, u32 node) { loaded[step] = column[node]; });
    const float4* own = spectrum + blockIdx.x * (fft.size / 4) + (in_last_pass(fft) ? 2 * threadIdx.x : 0);
    const float4 low = __ldg(own), high = __ldg(own + 1);
    for_each_node(nodes, [&](u32 step, u32 node) {
        element(node) = loaded[step];
        element(nodes + node) = make_float2(0, 0);
    });

    float energy = 0;
    run_outer_passes<false>(fft);
    run_last_pass(fft, [&](float2(&v)[LAST_RADIX]) {
        const float factors[LAST_RADIX] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
        for (u32 r = 0; r < LAST_RADIX; ++r) {
            energy += factors[r] * (v[r].x * v[r].x + v[r].y * v[r].y);
            v[r] = conjugate(v[r]) * factors[r];
        }
        butterfly(v);
    });
    run_outer_passes<true>(fft);
    for_each_node(nodes, [&](u32, u32 node) { column[node] = element(node); });

    const double total = BlockTeam().sum((double)energy);
    if (threadIdx.x == 0) energies[blockIdx.x] = blockIdx.x % nodes == 0 ? total : 2 * total;
}

// A block owns two rows, and one more block adds up Z.
KERNEL __launch_bounds__(MAX_THREADS) restore_rows(Fft fft, const float4* columns, const double* energies, u32 points,
                                                     float* potential, double* normalizer) {
    const u32 nodes = fft.size / 2;
    if (blockIdx.x == nodes / 2) {
        double sum = 0;
        for_each_frequency(nodes, [&](u32, u32 column) { sum += energies[column]; });
        sum = BlockTeam().sum(sum);
        if (threadIdx.x == 0) *normalizer = sum - points;
        return;
    }
    float4 loaded[PER_THREAD + 1];
    for_each_frequency(nodes, [&](u32 step, u32 column) { loaded[step] = columns[column * (nodes / 2) + blockIdx.x]; });
    for_each_frequency(nodes, [&](u32 step, u32 column) {
        const u32 position = position_of_half(fft, column);
        const float2 upper = make_float2(loaded[step].x, loaded[step].y);
        const float2 lower = times_minus_i(make_float2(loaded[step].z, loaded[step].w));
        element(position) = upper + lower;
        element(mirror_of(fft, position)) = conjugate(upper - lower);
    });
    transform_in_time(fft);
    float* rows = potential + 2 * blockIdx.x * nodes;
    for_each_node(nodes, [&](u32, u32 node) { rows[node] = element(node).x, rows[nodes + node] = -element(node).y; });
}
