// Connected components, in rounds: each tree is hooked to the lowest root that it touches, and then paths are
// compressed.
//
// A parent only ever falls, so in whatever order threads run, a component's root ends up as its lowest row.
// A thread owns a row.

struct Params {
    launch: Launch,
    rows: u32,
}

var<storage> offsets: array<u32>;
var<storage> edges: array<vec2u>;
var<storage, read_write> roots: array<u32>;
var<storage, read_write> parents: array<atomic<u32>>;
var<storage, read_write> changed: array<atomic<u32>>;
// Whether each row is a root; and then how many before it are.
var<storage, read_write> roots_before: array<u32>;

@compute @workgroup_size(THREADS)
fn hook_trees(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    let own = roots[row];
    var lowest = own;
    for (var at = offsets[row]; at < offsets[row + 1u]; at++) { lowest = min(lowest, roots[edges[at].x]); }
    if lowest < own {
        atomicMin(&parents[own], lowest);
        atomicMax(&changed[0u], 1u);
    }
}

// Each thread shortens its own path as it climbs, which shortens the others' too.
@compute @workgroup_size(THREADS)
fn compress_paths(ids: Ids) {
    let row = thread_of(ids);
    if row >= params.rows { return; }
    var root = row;
    for (var parent = atomicLoad(&parents[row]); parent != root; parent = atomicLoad(&parents[root])) {
        root = parent;
        atomicMin(&parents[row], root);
    }
    roots[row] = root;
    roots_before[row] = u32(root == row);
}
