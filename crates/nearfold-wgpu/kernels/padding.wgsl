// Between a `Point`, which has two or four coordinates, and a vector of four.

fn to_vec4(point: Point) -> vec4f {
    if POINT_WIDTH == 2u { return vec4(point.xy, 0.0, 0.0); }
    return vec4(point.xy, point[POINT_WIDTH - 2u], point[POINT_WIDTH - 1u]);
}

fn to_point(vector: vec4f) -> Point {
    var point = Point();
    for (var axis = 0u; axis < POINT_WIDTH; axis++) { point[axis] = vector[axis]; }
    return point;
}
