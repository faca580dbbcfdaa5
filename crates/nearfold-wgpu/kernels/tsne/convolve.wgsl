// Convolves t-SNE's charges with q, by a real FFT whose `size` is twice the mesh's side. Bound by latency.
//
// The padding is never stored. Two rows go through one complex transform, and `columns` holds the nodes + 1
// distinct frequencies of all rows, frequency by frequency.

struct Params {
    launch: Launch,
    size: u32,
    points: f32,
    spacing: f32,
    dof: f32,
}

var<storage, read_write> charges: array<vec2u>;
var<storage, read_write> columns: array<vec2f>;
// The kernel is real and even, so its transform is too, and a quarter of that is kept.
var<storage, read_write> spectrum: array<f32>;
var<storage, read_write> row_spectra: array<f32>;
var<storage, read_write> energies: array<f32>;
var<storage, read_write> potential: array<f32>;
var<storage, read_write> normalizer: array<f32>;

fn nodes() -> u32 { return params.size / 2u; }
fn mirrored(at: u32) -> u32 { return min(at, params.size - at); }

// A workgroup owns one of the kernel's rows 0 to nodes.
@compute @workgroup_size(THREADS)
fn transform_kernel_rows(ids: Ids) {
    for (var at = ids.lane; at < params.size; at += THREADS) {
        let place = vec2f(vec2(mirrored(at), group_of(ids))) * params.spacing;
        set_element(at, vec2(similarities(dot(place, place)).y, 0.0));
    }
    transform(ids.lane);
    for (var at = ids.lane; at <= nodes(); at += THREADS) {
        row_spectra[at * (nodes() + 1u) + group_of(ids)] = element(at).x;
    }
}

fn spline_spectrum(frequency: u32) -> f32 { return (2.0 + twiddles[frequency].x) / 3.0; }

// A workgroup owns a column, and also divides out the splines' spectrum and the transforms' scale.
@compute @workgroup_size(THREADS)
fn transform_kernel_columns(ids: Ids) {
    let first = group_of(ids) * (nodes() + 1u);
    for (var at = ids.lane; at < params.size; at += THREADS) {
        set_element(at, vec2(row_spectra[first + mirrored(at)], 0.0));
    }
    transform(ids.lane);
    for (var at = ids.lane; at <= nodes(); at += THREADS) {
        let divisor = spline_spectrum(group_of(ids)) * spline_spectrum(at) * f32(params.size);
        spectrum[first + at] = element(at).x / (divisor * divisor);
    }
}

// A thread has at most so many of a line's nodes. It starts all their loads before it waits for any.
const TURNS = 4u;

fn node_of(lane: u32, turn: u32) -> u32 { return min(lane + turn * THREADS, nodes() - 1u); }

// Leaves the node empty for the next iteration.
fn take_charge(at: u32, words: vec2u) -> f32 {
    if any(words != vec2u()) { charges[at] = vec2u(); }
    return (f32(words.x) + f32(words.y) * 0x1p32f) / UNIT_CHARGE;
}

// A workgroup owns two rows.
@compute @workgroup_size(THREADS)
fn transform_rows(ids: Ids) {
    let row = 2u * group_of(ids);
    var words = array<vec4u, TURNS>();
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = row * nodes() + ids.lane + turn * THREADS;
        if ids.lane + turn * THREADS < nodes() { words[turn] = vec4(charges[at], charges[at + nodes()]); }
    }
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = ids.lane + turn * THREADS;
        if at >= nodes() { continue; }
        let upper = take_charge(row * nodes() + at, words[turn].xy);
        set_element(at, vec2(upper, take_charge((row + 1u) * nodes() + at, words[turn].zw)));
        set_element(nodes() + at, vec2f());
    }
    transform(ids.lane);
    for (var at = ids.lane; at <= nodes(); at += THREADS) {
        let opposite = conjugate(element(select(params.size - at, 0u, at == 0u)));
        columns[at * nodes() + row] = 0.5 * (element(at) + opposite);
        columns[at * nodes() + row + 1u] = 0.5 * times_minus_i(element(at) - opposite);
    }
}

// The sum over the workgroup, for its first thread. It overwrites `line`, since there may be no other room.
fn sum_through_line(lane: u32, value: f32) -> f32 {
    workgroupBarrier();
    line[lane] = vec2(value, 0.0);
    workgroupBarrier();
    var sum = 0.0;
    if lane < 16u {
        for (var at = lane; at < THREADS; at += 16u) { sum += line[at].x; }
        line[THREADS + lane] = vec2(sum, 0.0);
    }
    workgroupBarrier();
    if lane == 0u {
        for (var at = 1u; at < 16u; at++) { sum += line[THREADS + at].x; }
    }
    return sum;
}

// A workgroup owns a column, and leaves it conjugated: an inverse transform is a forward one between two
// conjugations. By Parseval's theorem, `energies` add up to the sum of the potential over all points.
@compute @workgroup_size(THREADS)
fn convolve_columns(ids: Ids) {
    let column = group_of(ids);
    var values = array<vec2f, TURNS>();
    var factors = array<vec2f, TURNS>();
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = node_of(ids.lane, turn);
        let first = column * (nodes() + 1u);
        values[turn] = columns[column * nodes() + at];
        factors[turn] = vec2(spectrum[first + at], spectrum[first + nodes() - at]);
    }
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = ids.lane + turn * THREADS;
        if at >= nodes() { continue; }
        set_element(at, values[turn]);
        set_element(nodes() + at, vec2f());
    }
    transform(ids.lane);
    var energy = 0.0;
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = ids.lane + turn * THREADS;
        if at >= nodes() { continue; }
        for (var half = 0u; half < 2u; half++) {
            let value = element(at + half * nodes());
            energy += factors[turn][half] * dot(value, value);
            set_element(at + half * nodes(), factors[turn][half] * conjugate(value));
        }
    }
    transform(ids.lane);
    for (var at = ids.lane; at < nodes(); at += THREADS) { columns[column * nodes() + at] = element(at); }
    energy = sum_through_line(ids.lane, energy);
    if ids.lane == 0u { energies[column] = select(2.0, 1.0, column % nodes() == 0u) * energy; }
}

// A workgroup owns two rows, and the first also adds up Z.
@compute @workgroup_size(THREADS)
fn restore_rows(ids: Ids) {
    let row = 2u * group_of(ids);
    var pairs = array<vec4f, TURNS>();
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = node_of(ids.lane, turn) * nodes() + row;
        pairs[turn] = vec4(columns[at], times_minus_i(columns[at + 1u]));
    }
    if ids.lane == 0u {
        let at = nodes() * nodes() + row;
        set_element(nodes(), columns[at] + times_minus_i(columns[at + 1u]));
    }
    for (var turn = 0u; turn < TURNS; turn++) {
        let at = ids.lane + turn * THREADS;
        if at >= nodes() { continue; }
        set_element(at, pairs[turn].xy + pairs[turn].zw);
        if at != 0u { set_element(params.size - at, conjugate(pairs[turn].xy - pairs[turn].zw)); }
    }
    transform(ids.lane);
    for (var at = ids.lane; at < nodes(); at += THREADS) {
        potential[row * nodes() + at] = element(at).x;
        potential[(row + 1u) * nodes() + at] = -element(at).y;
    }
    if row != 0u { return; }
    var energy = 0.0;
    for (var at = ids.lane; at <= nodes(); at += THREADS) { energy += energies[at]; }
    energy = sum_through_line(ids.lane, energy);
    if ids.lane == 0u { normalizer[0u] = energy - params.points; }
}
