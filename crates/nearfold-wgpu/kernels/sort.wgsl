// Prefix sums and a stable radix sort. A thread owns a run of consecutive items, so nothing is shared.

struct Params {
    launch: Launch,
    count: u32,
    keys: u32,
    shift: u32,
    width: u32,
}

var<storage, read_write> values: array<u32>;
var<storage, read_write> totals: array<u32>;
var<storage> entries: array<u32>;
var<storage> rows: array<u32>;
var<storage> pairs: array<vec2u>;
var<storage, read_write> sorted: array<vec2u>;

const RUN = 32u;
const DIGITS = 16u;

fn run_of(ids: Ids) -> vec2u {
    let first = min(thread_of(ids), ceil_div(params.count, RUN)) * RUN;
    return vec2(first, min(first + RUN, params.count));
}

@compute @workgroup_size(THREADS)
fn iota(ids: Ids) {
    if thread_of(ids) < params.count { values[thread_of(ids)] = thread_of(ids); }
}

// Replaces each value by the entry at that index.
@compute @workgroup_size(THREADS)
fn look_up(ids: Ids) {
    if thread_of(ids) < params.count { values[thread_of(ids)] = entries[values[thread_of(ids)]]; }
}

// Row i of the entries replaces row `rows[i]` of the values.
@compute @workgroup_size(THREADS)
fn place_rows(ids: Ids) {
    let at = thread_of(ids);
    if at < params.count { values[rows[at / params.width] * params.width + at % params.width] = entries[at]; }
}

// Replaces each value by the sum of those before it in its run.
@compute @workgroup_size(THREADS)
fn sum_within_runs(ids: Ids) {
    let run = run_of(ids);
    var sum = 0u;
    for (var at = run.x; at < run.y; at++) {
        let value = values[at];
        values[at] = sum;
        sum += value;
    }
    if run.x < run.y { totals[thread_of(ids)] = sum; }
}

@compute @workgroup_size(THREADS)
fn add_earlier_runs(ids: Ids) {
    let at = thread_of(ids);
    if at < params.count { values[at] = values[at] + totals[at / RUN]; }
}

// A histogram holds a byte for each digit.
fn count_of(histogram: vec4u, digit: u32) -> u32 { return (histogram[digit / 4u] >> (digit % 4u * 8u)) & 255u; }
fn one_hot(digit: u32) -> vec4u {
    return select(vec4u(), vec4(1u << (digit % 4u * 8u)), vec4(0u, 1u, 2u, 3u) == vec4(digit / 4u));
}
fn digit_of(pair: vec2u) -> u32 { return (pair.x >> params.shift) % DIGITS; }
fn histogram_index(ids: Ids, digit: u32) -> u32 { return digit * ceil_div(params.count, RUN) + thread_of(ids); }

@compute @workgroup_size(THREADS)
fn count_digits(ids: Ids) {
    let run = run_of(ids);
    if run.x >= run.y { return; }
    var histogram = vec4u();
    for (var at = run.x; at < run.y; at++) { histogram += one_hot(digit_of(pairs[at])); }
    for (var digit = 0u; digit < DIGITS; digit++) { values[histogram_index(ids, digit)] = count_of(histogram, digit); }
}

@compute @workgroup_size(THREADS)
fn move_by_digit(ids: Ids) {
    let run = run_of(ids);
    var histogram = vec4u();
    for (var at = run.x; at < run.y; at++) {
        let pair = pairs[at];
        let digit = digit_of(pair);
        sorted[values[histogram_index(ids, digit)] + count_of(histogram, digit)] = pair;
        histogram += one_hot(digit);
    }
}

// For each key up to and including `keys`, how many of the sorted pairs have a lower one.
@compute @workgroup_size(THREADS)
fn find_starts(ids: Ids) {
    let key = thread_of(ids);
    if key > params.keys { return; }
    var low = 0u;
    for (var high = params.count; low < high;) {
        let middle = low + (high - low) / 2u;
        if pairs[middle].x < key { low = middle + 1u; } else { high = middle; }
    }
    values[key] = low;
}

@compute @workgroup_size(THREADS)
fn pair_with_indices(ids: Ids) {
    let at = thread_of(ids);
    if at < params.count { sorted[at] = vec2(values[at], at); }
}

@compute @workgroup_size(THREADS)
fn drop_keys(ids: Ids) {
    if thread_of(ids) < params.count { values[thread_of(ids)] = pairs[thread_of(ids)].y; }
}
