// z = (x - offset) * scale, for a map that holds each column's offset and scale.

var<storage> table: array<f32>;
var<storage> map: array<vec2f>;

fn mapped(row: u32, column: u32) -> f32 {
    const SMALL_BITS = (127u - 100u) << 23u;
    const LARGE_BITS = (127u + 60u) << 23u;
    let x = table[row * params.columns + column];
    let own = map[column];
    // The difference may be subnormal, and a large scale would make it count.
    if abs_bits(own.y) > LARGE_BITS && max(abs_bits(x), abs_bits(own.x)) < SMALL_BITS {
        let difference = optimization_barrier(times_power_of_2(x, 100) - times_power_of_2(own.x, 100));
        return difference * times_power_of_2(own.y, -100);
    }
    // The scale may be subnormal too, and a large difference would make it count.
    if abs_bits(own.y) < SMALL_BITS {
        return times_power_of_2(optimization_barrier(x - own.x), -100) * times_power_of_2(own.y, 100);
    }
    return optimization_barrier(x - own.x) * own.y;
}
