// asinh(x / cofactor), to a few roundings for any finite x. A thread owns an entry.
//
// WGSL's own `asinh` and `log` are inaccurate near 0 and 1, and the ratio may be beyond the range of a float. So the
// ratio is kept as a mantissa and an exponent, and the logarithm is a series.

struct Params {
    launch: Launch,
    count: u32,
    columns: u32,
}

var<storage> table: array<f32>;
var<storage> cofactors: array<f32>;
var<storage, read_write> result: array<f32>;

const LN_2 = 0.6931471805599453;
const ROOT_2 = 1.4142135623730951;

// ln(1 + f) = 2 atanh(f / (2 + f)), for 1 + f within a factor of sqrt(2) of 1.
fn log_1p(f: f32) -> f32 {
    let s = f / (2.0 + f);
    let z = s * s;
    return f - s * (f - z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0)))));
}

// ln(value * 2^exponent), for a product of at least sqrt(2).
fn log_scaled(value: f32, exponent: i32) -> f32 {
    let shift = normalizing_shift(abs_bits(value * ROOT_2));
    return log_1p(times_power_of_2(value, shift) - 1.0) + f32(exponent - shift) * LN_2;
}

// asinh(mantissa * 2^exponent), for a positive mantissa.
fn asinh_scaled(mantissa: f32, exponent: i32) -> f32 {
    // Below 2^-12 it rounds to its argument, and above 2^12 to the logarithm of twice that.
    let magnitude = exponent - normalizing_shift(abs_bits(mantissa));
    if magnitude >= 12 { return log_scaled(mantissa, exponent + 1); }
    let r = times_power_of_2(mantissa, exponent);
    if magnitude < -12 { return r; }
    // r + sqrt(1 + r^2) - 1, without cancellation.
    let f = r + r * r / (1.0 + sqrt(1.0 + r * r));
    if f < ROOT_2 - 1.0 { return log_1p(f); }
    return log_scaled(1.0 + f, 0);
}

@compute @workgroup_size(THREADS)
fn arcsinh(ids: Ids) {
    let at = thread_of(ids);
    if at >= params.count { return; }
    let x = table[at];
    let cofactor = cofactors[at % params.columns];
    // NaN and infinities pass through, for `column_stats` to report.
    if abs_bits(cofactor) == 0u || abs_bits(x) == 0u || abs_bits(x) >= INFINITY_BITS {
        result[at] = x;
        return;
    }
    let shifts = vec2(normalizing_shift(abs_bits(x)), normalizing_shift(abs_bits(cofactor)));
    let ratio = times_power_of_2(x, shifts.x) / times_power_of_2(cofactor, shifts.y);
    result[at] = sign(ratio) * asinh_scaled(abs(ratio), shifts.y - shifts.x);
}
