// Double-float arithmetic: about 46 bits, as a float and its rounding error. The barriers keep fast math from
// simplifying the error terms to 0.

fn two_sum(a: f32, b: f32) -> vec2f {
    let sum = optimization_barrier(a + b);
    let from_b = optimization_barrier(sum - a);
    let error_a = optimization_barrier(a - optimization_barrier(sum - from_b));
    return vec2(sum, optimization_barrier(error_a + optimization_barrier(b - from_b)));
}

fn double_float_sum(a: vec2f, b: vec2f) -> vec2f {
    let high = two_sum(a.x, b.x);
    let low = optimization_barrier(high.y + optimization_barrier(a.y + b.y));
    let sum = optimization_barrier(high.x + low);
    return vec2(sum, optimization_barrier(low - optimization_barrier(sum - high.x)));
}

// Two halves of 12 bits, whose products are exact with or without a fused multiply-add.
fn split_halves(value: f32) -> vec2f {
    let high = bitcast<f32>(bitcast<u32>(value) & 0xfffff000u);
    return vec2(high, optimization_barrier(value - high));
}

fn two_product(a: f32, b: f32) -> vec2f {
    let x = split_halves(a);
    let y = split_halves(b);
    let outer = two_sum(optimization_barrier(x.x * y.x), optimization_barrier(x.y * y.y));
    return double_float_sum(outer, two_sum(optimization_barrier(x.x * y.y), optimization_barrier(x.y * y.x)));
}
