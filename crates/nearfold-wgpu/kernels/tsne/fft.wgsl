// A Stockham FFT of up to 8 * THREADS complex values in workgroup memory.
//
// `size` is 2^a times 1, 3 or 5, and a multiple of 32. Each pass reads into registers, waits, and writes back,
// so one array serves. Passes of radix 8 come first, then one of radix 2 or 4, and then the odd one.

// exp(-2 pi i t / size), from the host, whose sines are accurate.
var<storage> twiddles: array<vec2f>;

var<workgroup> line: array<vec2f, 8u * THREADS>;

// Swizzled within each 16, so that a stride of 8 meets different banks.
fn element(at: u32) -> vec2f { return line[at ^ ((at >> 4u) & 15u)]; }
fn set_element(at: u32, value: vec2f) { line[at ^ ((at >> 4u) & 15u)] = value; }

fn complex_product(a: vec2f, b: vec2f) -> vec2f { return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
fn conjugate(a: vec2f) -> vec2f { return vec2(a.x, -a.y); }
fn times_minus_i(a: vec2f) -> vec2f { return vec2(a.y, -a.x); }

fn transform_four(a: vec2f, b: vec2f, c: vec2f, d: vec2f) -> mat4x2f {
    let rotated = times_minus_i(b - d);
    return mat4x2((a + c) + (b + d), (a - c) + rotated, (a + c) - (b + d), (a - c) - rotated);
}

// Input r of butterfly `lane`, rotated by r times `angle`.
fn twiddled_input(lane: u32, r: u32, angle: u32) -> vec2f {
    return complex_product(element(lane + r * (params.size / 8u)), twiddles[r * angle]);
}

// Joins eight transforms of length `done`.
fn radix_eight_pass(lane: u32, done: u32) {
    const ROOT_HALF = 0.7071067811865476;
    let k = lane & (done - 1u);
    let angle = k * (params.size >> firstLeadingBit(8u * done));
    var even = mat4x2f();
    var odd = mat4x2f();
    if lane < params.size / 8u {
        even = transform_four(
            element(lane),
            twiddled_input(lane, 2u, angle),
            twiddled_input(lane, 4u, angle),
            twiddled_input(lane, 6u, angle),
        );
        odd = transform_four(
            twiddled_input(lane, 1u, angle),
            twiddled_input(lane, 3u, angle),
            twiddled_input(lane, 5u, angle),
            twiddled_input(lane, 7u, angle),
        );
        odd = mat4x2(
            odd[0],
            ROOT_HALF * (odd[1] + times_minus_i(odd[1])),
            times_minus_i(odd[2]),
            ROOT_HALF * (times_minus_i(odd[3]) - odd[3]),
        );
    }
    workgroupBarrier();
    if lane < params.size / 8u {
        let first = 8u * (lane - k) + k;
        for (var r = 0u; r < 4u; r++) {
            set_element(first + r * done, even[r] + odd[r]);
            set_element(first + (r + 4u) * done, even[r] - odd[r]);
        }
    }
    workgroupBarrier();
}

// Joins `radix` transforms of length `done`, a power of two. A thread owns eight outputs, each a direct sum.
fn small_pass(lane: u32, done: u32, radix: u32) {
    let span = done * radix;
    let inputs = params.size / radix;
    let unit_angle = params.size / span;
    var outputs = array<vec2f, 8>();
    for (var turn = 0u; turn < 8u; turn++) {
        let at = lane + turn * THREADS;
        if at >= params.size { continue; }
        // Only the last pass has a span that is no power of two.
        let block = select(at >> firstLeadingBit(span), 0u, span == params.size);
        let first = block * done + (at & (done - 1u));
        let angle = (at - block * span) * unit_angle;
        var phase = 0u;
        var sum = element(first);
        for (var r = 1u; r < radix; r++) {
            phase = min(phase + angle, phase + angle - params.size);
            sum += complex_product(element(first + r * inputs), twiddles[phase]);
        }
        outputs[turn] = sum;
    }
    workgroupBarrier();
    for (var turn = 0u; turn < 8u; turn++) {
        if lane + turn * THREADS < params.size { set_element(lane + turn * THREADS, outputs[turn]); }
    }
    workgroupBarrier();
}

// The forward transform of `line`. The whole workgroup calls it.
fn transform(lane: u32) {
    workgroupBarrier();
    let twos = 1u << firstTrailingBit(params.size);
    var done = 1u;
    for (; 8u * done <= twos; done *= 8u) { radix_eight_pass(lane, done); }
    while done < params.size {
        let radix = select(twos, params.size, done == twos) / done;
        small_pass(lane, done, radix);
        done *= radix;
    }
}
