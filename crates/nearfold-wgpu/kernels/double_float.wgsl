// Numbers of about 46 bits, as a float and what it misses. `kept` guards each rounding error against fast math.

fn exact_sum(a: f32, b: f32) -> vec2f {
    let sum = kept(a + b);
    let from_b = kept(sum - a);
    return vec2(sum, kept(kept(a - kept(sum - from_b)) + kept(b - from_b)));
}

fn wide_sum(a: vec2f, b: vec2f) -> vec2f {
    let high = exact_sum(a.x, b.x);
    let low = kept(high.y + kept(a.y + b.y));
    let sum = kept(high.x + low);
    return vec2(sum, kept(low - kept(sum - high.x)));
}

// Two halves of 12 bits, whose products are exact with or without a fused multiply-add.
fn halves(value: f32) -> vec2f {
    let high = bitcast<f32>(bitcast<u32>(value) & 0xfffff000u);
    return vec2(high, kept(value - high));
}

fn exact_product(a: f32, b: f32) -> vec2f {
    let x = halves(a);
    let y = halves(b);
    let outer = exact_sum(kept(x.x * y.x), kept(x.y * y.y));
    return wide_sum(outer, exact_sum(kept(x.x * y.y), kept(x.y * y.x)));
}
