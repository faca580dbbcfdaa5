// Sums over a table's columns and rows that hold for any finite values: each is first scaled by a power of
// two to a magnitude near 1, and then measured from a pivot near its mean. Bound by memory.

struct Params {
    launch: Launch,
    rows: u32,
    columns: u32,
    stripes: u32,
    new_columns: u32,
    centre: u32,
}

var<storage> table: array<f32>;
// The complement of each column's smallest key, then its largest key; last, the complement of the first index
// that is not finite. All start at 0.
var<storage, read_write> extremes: array<atomic<u32>>;
// Each column's exponent of two, and its pivot after that scaling.
var<storage> conditioners: array<vec2f>;
var<storage, read_write> sums: array<vec2f>;
// Each row's largest `abs_bits`, and whether it has no direction.
var<storage, read_write> summaries: array<vec2u>;
var<storage, read_write> directionless_count: array<atomic<u32>>;
var<storage, read_write> result: array<f32>;

// A thread owns every `stripes`-th row of a column.
@compute @workgroup_size(THREADS)
fn find_extremes(ids: Ids) {
    let column = thread_of(ids) % params.columns;
    let stripe = thread_of(ids) / params.columns;
    if stripe >= params.stripes { return; }
    var found = vec3u();
    for (var row = stripe; row < params.rows; row += params.stripes) {
        let at = row * params.columns + column;
        let x = table[at];
        found = max(found, vec3(~sort_key(x), sort_key(x), select(0u, ~at, abs_bits(x) >= INFINITY_BITS)));
    }
    atomicMax(&extremes[2u * column], found.x);
    atomicMax(&extremes[2u * column + 1u], found.y);
    if found.z != 0u { atomicMax(&extremes[2u * params.columns], found.z); }
}

@compute @workgroup_size(THREADS)
fn sum_deviations(ids: Ids) {
    let column = thread_of(ids) % params.columns;
    let stripe = thread_of(ids) / params.columns;
    if stripe >= params.stripes { return; }
    let conditioner = conditioners[column];
    var sum = vec2f();
    for (var row = stripe; row < params.rows; row += params.stripes) {
        let scaled = times_power_of_2(table[row * params.columns + column], i32(conditioner.x));
        let deviation = optimization_barrier(scaled - conditioner.y);
        sum += vec2(deviation, deviation * deviation);
    }
    sums[thread_of(ids)] = sum;
}

// A thread owns a row.
@compute @workgroup_size(THREADS)
fn summarize_rows(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    let constant = select(SIGN, sort_key(table[row * params.columns]), params.centre != 0u);
    var largest = 0u;
    var directionless = true;
    for (var at = row * params.columns; at < (row + 1u) * params.columns; at++) {
        largest = max(largest, abs_bits(table[at]));
        directionless &= sort_key(table[at]) == constant;
    }
    summaries[row] = vec2(largest, u32(directionless));
    if directionless { atomicAdd(&directionless_count[0u], 1u); }
}

const LANES = 16u;

fn deviation_at(row: u32, column: u32, shift: i32, mean: vec2f) -> f32 {
    let scaled = times_power_of_2(table[row * params.columns + column], shift);
    return optimization_barrier(optimization_barrier(scaled - mean.x) - mean.y);
}

// The sum of a row's deviations, and of their squares.
fn row_sums(lane: u32, row: u32, shift: i32, mean: vec2f) -> vec2f {
    var sum = vec4f();
    for (var column = lane % LANES; column < params.columns; column += LANES) {
        let deviation = deviation_at(row, column, shift, mean);
        sum += vec4(deviation, deviation * deviation, 0.0, 0.0);
    }
    return segment_sum(lane, LANES, sum).xy;
}

// A segment owns a row. The mean is a first estimate and its correction.
@compute @workgroup_size(THREADS)
fn scale_rows(ids: Ids) {
    let row = min(segment_of(ids, LANES), params.rows - 1u);
    let summary = summaries[row];
    let shift = normalizing_shift(summary.x);
    var mean = vec2f();
    if params.centre != 0u {
        mean.x = row_sums(ids.lane, row, shift, mean).x / f32(params.columns);
        mean.y = row_sums(ids.lane, row, shift, mean).x / f32(params.columns);
    }
    let square = row_sums(ids.lane, row, shift, mean).y;
    if segment_of(ids, LANES) != row { return; }
    if summary.y != 0u {
        if ids.lane % LANES == 0u { result[row * params.new_columns + params.columns] = 1.0; }
        return;
    }
    for (var column = ids.lane % LANES; column < params.columns; column += LANES) {
        result[row * params.new_columns + column] = deviation_at(row, column, shift, mean) * inverseSqrt(square);
    }
}
