// Products with the mapped table Z: Z * other or, ACROSS_ROWS, Z' * other and Z' * Z.
//
// A workgroup owns a tile of the result over one chunk of the inner dimension (split-K). `add_chunks` sums them.

struct Params {
    launch: Launch,
    columns: u32,
    height: u32,
    width: u32,
    inner: u32,
    chunk: u32,
    with_itself: u32,
}

var<storage> other: array<f32>;
var<storage, read_write> result: array<f32>;

const TERM = PRODUCT;

fn left_at(line: u32, at: u32) -> f32 {
    if ACROSS_ROWS { return mapped(at, line); }
    return mapped(line, at);
}

fn right_at(line: u32, at: u32) -> f32 {
    if ACROSS_ROWS && params.with_itself != 0u { return mapped(at, line); }
    return other[at * params.width + line];
}

@compute @workgroup_size(THREADS)
fn multiply(ids: Ids) {
    let across = ceil_div(params.width, TILE);
    let tiles = across * ceil_div(params.height, TILE);
    let part = group_of(ids) / tiles;
    let corner = vec2(group_of(ids) % tiles / across, group_of(ids) % across) * TILE;
    let lines = min(corner + ids.lane / 4u, vec2(params.height, params.width) - 1u);
    let first = part * params.chunk;
    var sums = tile_sums(ids.lane, lines.x, lines.y, first, min(first + params.chunk, params.inner));
    for (var entry = 0u; entry < 16u; entry++) {
        let place = corner + vec2(tile_left(ids.lane, entry / 4u), tile_right(ids.lane, entry % 4u));
        if place.x < params.height && place.y < params.width {
            result[(part * params.height + place.x) * params.width + place.y] = sums[entry / 4u][entry % 4u];
        }
    }
}

// A thread owns an entry.
@compute @workgroup_size(THREADS)
fn add_chunks(ids: Ids) {
    let entries = params.height * params.width;
    if thread_of(ids) >= entries { return; }
    var sum = 0.0;
    for (var part = 0u; part < ceil_div(params.inner, params.chunk); part++) {
        sum += other[part * entries + thread_of(ids)];
    }
    result[thread_of(ids)] = sum;
}
