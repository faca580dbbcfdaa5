// Places new rows on a fixed t-SNE map. A thread owns a row throughout. Bound by the latency of the caches.

struct Params {
    launch: Launch,
    rows: u32,
    k: u32,
    nodes_x: u32,
    nodes_y: u32,
    nodes_z: u32,
    origin_x: f32,
    origin_y: f32,
    origin_z: f32,
    spacing: f32,
    dof: f32,
    exaggeration: f32,
    learning_rate: f32,
    momentum: f32,
    iterations: u32,
}

var<storage> map: array<Point>;
var<storage> field: array<Point>;
var<storage> anchors: array<u32>;
var<storage> weights: array<f32>;
var<storage, read_write> positions: array<Point>;

// The map's repulsion, interpolated linearly between the nodes of core's `Lattice`.
fn field_at(position: Point) -> Point {
    let nodes = vec3(params.nodes_x, params.nodes_y, params.nodes_z);
    let origin = vec3(params.origin_x, params.origin_y, params.origin_z);
    let inside = clamp((to_vec4(position).xyz - origin) / params.spacing, vec3f(), vec3f(nodes - 1u));
    let fraction = inside - floor(inside);
    var value = Point();
    for (var corner = 0u; corner < 2u * POINT_WIDTH; corner++) {
        let upper = (vec3(corner) >> vec3(0u, 1u, 2u)) & vec3(1u);
        let node = min(vec3u(inside) + upper, nodes - 1u);
        let fractions = select(1.0 - fraction, fraction, upper == vec3(1u));
        value += fractions.x * fractions.y * fractions.z * field[node.x + nodes.x * (node.y + nodes.y * node.z)];
    }
    return value;
}

@compute @workgroup_size(THREADS)
fn place_rows(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    var position = positions[row];
    var velocity = Point();
    for (var iteration = 0u; iteration < params.iterations; iteration++) {
        var attraction = Point();
        for (var at = row * params.k; at < (row + 1u) * params.k; at++) {
            attraction += attraction_term(position - map[anchors[at]], weights[at]);
        }
        let gradient = params.exaggeration * params.dof * attraction - field_at(position);
        velocity = params.momentum * velocity - params.learning_rate * gradient;
        position += velocity;
    }
    positions[row] = position;
}
