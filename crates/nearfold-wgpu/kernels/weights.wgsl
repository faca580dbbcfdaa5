// Weights for neighbour lists. A thread owns a list.
//
// Both kinds are 2^(-rate x), where x is in a unit taken from the list, so that the data's scale drops out and
// the rate's logarithm can be bisected over a known range.

struct Params {
    launch: Launch,
    rows: u32,
    k: u32,
    perplexity: f32,
    square: u32,
    share: f32,
    connectivity: f32,
    binary: u32,
    is_signed: u32,
}

var<storage> indices: array<u32>;
var<storage> distances: array<f32>;
// Entry by entry rather than list by list, so that neighbouring threads read neighbouring values.
var<storage, read_write> scaled: array<f32>;
var<storage, read_write> weights: array<f32>;

const BISECTIONS = 27u;

fn list_length(row: u32) -> u32 {
    var size = params.k;
    while size > 0u && indices[row * params.k + size - 1u] == MISSING { size--; }
    return size;
}

fn distance_at(row: u32, at: u32) -> f32 { return distances[row * params.k + at]; }
fn scaled_distance(row: u32, at: u32, shift: i32) -> f32 { return times_power_of_2(distance_at(row, at), shift); }

// Brings entries 0 to `last` of a list to a magnitude of at most 2.
fn list_shift(row: u32, last: u32) -> i32 {
    return normalizing_shift(max(abs_bits(distance_at(row, 0u)), abs_bits(distance_at(row, last))));
}

fn exponent_at(row: u32, at: u32, rate: f32) -> f32 { return min(rate * scaled[at * params.rows + row], 200.0); }

// The sum of the weights, and of each times its exponent.
fn weight_sums(row: u32, size: u32, rate: f32) -> vec2f {
    var sums = vec2f();
    for (var at = 0u; at < size; at++) {
        let exponent = exponent_at(row, at, rate);
        sums += exp2(-exponent) * vec2(1.0, exponent);
    }
    return sums;
}

// The rate at which the weights' entropy in bits, or else their sum, falls to `goal`.
fn find_rate(row: u32, size: u32, logarithms: vec2f, of_entropy: bool, goal: f32) -> f32 {
    var range = logarithms;
    for (var bisection = 0u; bisection < BISECTIONS; bisection++) {
        let middle = (range.x + range.y) / 2.0;
        let sums = weight_sums(row, size, exp2(middle));
        var too_flat = sums.x >= goal;
        if of_entropy { too_flat = log2(sums.x) + sums.y / sums.x > goal; }
        if too_flat { range.x = middle; } else { range.y = middle; }
    }
    return exp2(range.y);
}

// Adds `share` of the conditional probabilities. The unit is the distance (or its square) of the first entry
// beyond the perplexity, less the nearest one's. That entry must get some weight, which bounds the rate.
@compute @workgroup_size(THREADS)
fn weigh_by_perplexity(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    let size = list_length(row);
    if size == 0u { return; }
    let is_uniform = f32(size) <= params.perplexity;
    let last = u32(min(params.perplexity, f32(size - 1u)));
    let shift = list_shift(row, last);
    let nearest = scaled_distance(row, 0u, shift);
    let unit = scaled_distance(row, last, shift);
    for (var at = 0u; at < size; at++) {
        let own = scaled_distance(row, at, shift);
        var x = select(1000.0, 0.0, is_uniform || sort_key(distance_at(row, at)) == sort_key(distance_at(row, 0u)));
        if !is_uniform && unit > nearest {
            x = optimization_barrier(own - nearest) / optimization_barrier(unit - nearest);
            if params.square != 0u { x *= (own + nearest) / (unit + nearest); }
        }
        scaled[at * params.rows + row] = x;
    }
    var rate = 1.0;
    if !is_uniform && unit > nearest { rate = find_rate(row, size, vec2(-60.0, 8.0), true, log2(params.perplexity)); }
    let factor = params.share / weight_sums(row, size, rate).x;
    for (var at = 0u; at < size; at++) {
        weights[row * params.k + at] = weights[row * params.k + at] + factor * exp2(-exponent_at(row, at, rate));
    }
}

// A list's `number`-th positive distance, when it has `zeros` before them. The 0th is 0.
fn positive_distance(row: u32, zeros: u32, number: u32, shift: i32) -> f32 {
    if number == 0u { return 0.0; }
    return scaled_distance(row, zeros + number - 1u, shift);
}

// The unit is the smallest allowed sigma, times ln 2, so the rate is at most 1.
@compute @workgroup_size(THREADS)
fn weigh_by_membership(ids: Ids) {
    const LN_2 = 0.6931471805599453;
    let row = thread_of(ids);
    if row >= params.rows { return; }
    let size = list_length(row);
    // A lone entry weighs 1 whatever its distance.
    if params.binary != 0u || size <= 1u {
        for (var at = 0u; at < size; at++) { weights[row * params.k + at] = 1.0; }
        return;
    }
    let shift = list_shift(row, size - 1u);
    let origin = select(0.0, scaled_distance(row, 0u, shift), params.is_signed != 0u);
    var total = 0.0;
    var zeros = 0u;
    for (var at = 0u; at < size; at++) {
        total += optimization_barrier(scaled_distance(row, at, shift) - origin);
        zeros += u32(sort_key(distance_at(row, at)) <= SIGN);
    }
    let whole = u32(min(params.connectivity, f32(size - zeros)));
    var rho = positive_distance(row, zeros, whole, shift);
    if whole < size - zeros {
        let next = positive_distance(row, zeros, whole + 1u, shift);
        rho += (params.connectivity - f32(whole)) * optimization_barrier(next - rho);
    }
    if params.is_signed != 0u { rho = origin; }
    let scale = f32(size + 1u) / (max(total, 1e-20) * SIGMA_FLOOR * LN_2);
    for (var at = 0u; at < size; at++) {
        let beyond_rho = optimization_barrier(scaled_distance(row, at, shift) - rho);
        scaled[at * params.rows + row] = max(beyond_rho, 0.0) * scale;
    }
    let rate = find_rate(row, size, vec2(-48.0, 0.0), false, log2(f32(size + 1u)));
    for (var at = 0u; at < size; at++) { weights[row * params.k + at] = exp2(-exponent_at(row, at, rate)); }
}
