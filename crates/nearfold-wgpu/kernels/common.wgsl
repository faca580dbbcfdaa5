// What every kernel shares. The host adds `THREADS`, core's constants, and the buffers' binding numbers.

// Each module declares its own `Params`, whose first field is `launch`.
var<immediate> params: Params;

struct Launch {
    // A long launch runs in slices, each from its own first group.
    first_group: u32,
    // Always 0, which the compiler cannot know.
    zero: u32,
}

const MISSING = 0xffffffffu;
const SIGN = 0x80000000u;
const INFINITY_BITS = 0x7f800000u;

struct Ids {
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
}

fn group_of(ids: Ids) -> u32 { return params.launch.first_group + ids.group.x; }
fn thread_of(ids: Ids) -> u32 { return group_of(ids) * THREADS + ids.lane; }

fn ceil_div(count: u32, size: u32) -> u32 { return (count + size - 1u) / size; }

// The value, rounded as written: fast math cannot reassociate across this call.
fn optimization_barrier(value: f32) -> f32 { return bitcast<f32>(bitcast<u32>(value) ^ params.launch.zero); }

fn abs_bits(value: f32) -> u32 { return bitcast<u32>(value) & ~SIGN; }

// An integer that sorts as the value does. Both zeros get the same one, and nothing gets MISSING.
fn sort_key(value: f32) -> u32 {
    let size = min(abs_bits(value), INFINITY_BITS);
    return select(SIGN + size, SIGN - size, bitcast<u32>(value) >= SIGN);
}

fn from_sort_key(key: u32) -> f32 { return bitcast<f32>(select((SIGN - key) | SIGN, key - SIGN, key >= SIGN)); }

// value * 2^exponent in integers, since a GPU may read a subnormal number as 0. It stays below 2^41.
fn times_power_of_2(value: f32, exponent: i32) -> f32 {
    let size = abs_bits(value);
    let whole = bitcast<u32>(f32(select(size, (size & 0x7fffffu) | 0x800000u, size >= 0x800000u)));
    let biased = i32(whole >> 23u) + max(i32(size >> 23u), 1) - 150 + exponent;
    let bits = (bitcast<u32>(value) & SIGN) | (u32(min(biased, 167)) << 23u) | (whole & 0x7fffffu);
    return bitcast<f32>(select(bits, 0u, size == 0u || biased <= 0));
}

// The exponent that brings a number with these `abs_bits` to at most 2, and near 1 unless it is subnormal.
fn normalizing_shift(size: u32) -> i32 { return 127 - i32(size >> 23u); }

fn hash32(seed: u32) -> u32 {
    var x = (seed ^ (seed >> 16u)) * 0x7feb352du;
    x = (x ^ (x >> 15u)) * 0x846ca68bu;
    return x ^ (x >> 16u);
}

// The low and high words of a product.
fn mul_extended(a: u32, b: u32) -> vec2u {
    let low = (a & 0xffffu) * (b & 0xffffu);
    let middle = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return vec2(a * b, (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u));
}
