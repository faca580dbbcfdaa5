// A Stockham FFT of up to 8 * THREADS complex values in workgroup memory.
//
// `size` is 2^a times 1, 3 or 5, and a multiple of 32. Each pass reads into registers, waits, and writes back,
// so one array serves. A pass of radix 2 or 4 comes first, then those of radix 8, and then the odd one.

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

// Makes transforms of length 2 or 4, which need no twiddles. A thread has eight inputs, as in the other passes.
fn first_pass(lane: u32, radix: u32) {
    let eighth = params.size / 8u;
    var low = mat4x2f();
    var high = mat4x2f();
    if lane < eighth {
        for (var r = 0u; r < 4u; r++) {
            low[r] = element(lane + r * eighth);
            high[r] = element(lane + (r + 4u) * eighth);
        }
    }
    workgroupBarrier();
    if lane < eighth && radix == 2u {
        for (var r = 0u; r < 4u; r++) {
            set_element(2u * (lane + r * eighth), low[r] + high[r]);
            set_element(2u * (lane + r * eighth) + 1u, low[r] - high[r]);
        }
    } else if lane < eighth {
        let even = transform_four(low[0], low[2], high[0], high[2]);
        let odd = transform_four(low[1], low[3], high[1], high[3]);
        for (var r = 0u; r < 4u; r++) {
            set_element(4u * lane + r, even[r]);
            set_element(4u * (lane + eighth) + r, odd[r]);
        }
    }
    workgroupBarrier();
}

// Joins three or five transforms of length `done` into the whole. A butterfly writes where it read.
fn odd_pass(lane: u32, done: u32) {
    for (var k = lane; k < done; k += THREADS) {
        let a = element(k);
        let b = complex_product(element(k + done), twiddles[k]);
        let c = complex_product(element(k + 2u * done), twiddles[2u * k]);
        if params.size == 3u * done {
            let middle = a - 0.5 * (b + c);
            let turned = 0.8660254037844386 * times_minus_i(b - c);
            set_element(k, a + (b + c));
            set_element(k + done, middle + turned);
            set_element(k + 2u * done, middle - turned);
            continue;
        }
        // Of one and of two fifths of a turn.
        const COS = vec2(0.30901699437494745, -0.8090169943749475);
        const SIN = vec2(0.9510565162951535, 0.5877852522924731);
        let d = complex_product(element(k + 3u * done), twiddles[3u * k]);
        let e = complex_product(element(k + 4u * done), twiddles[4u * k]);
        let near = a + COS.x * (b + e) + COS.y * (c + d);
        let far = a + COS.y * (b + e) + COS.x * (c + d);
        let near_turned = times_minus_i(SIN.x * (b - e) + SIN.y * (c - d));
        let far_turned = times_minus_i(SIN.y * (b - e) - SIN.x * (c - d));
        set_element(k, a + ((b + e) + (c + d)));
        set_element(k + done, near + near_turned);
        set_element(k + 2u * done, far + far_turned);
        set_element(k + 3u * done, far - far_turned);
        set_element(k + 4u * done, near - near_turned);
    }
    workgroupBarrier();
}

// The forward transform of `line`. The whole workgroup calls it.
fn transform(lane: u32) {
    workgroupBarrier();
    let twos = firstTrailingBit(params.size);
    var done = 1u << (twos % 3u);
    if done > 1u { first_pass(lane, done); }
    for (; done < 1u << twos; done *= 8u) { radix_eight_pass(lane, done); }
    if done < params.size { odd_pass(lane, done); }
}
