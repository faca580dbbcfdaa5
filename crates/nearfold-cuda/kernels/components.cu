// Connected components, by a lock-free union-find.
//
// A root only ever joins a lower root. So whatever order the threads take, each component's root ends up as
// its lowest row.
#include "adjacency.cuh"

// Shortens the path as it goes. Another thread may do the same, but every value written is an ancestor.
DEVICE u32 find_root(volatile u32* parents, u32 vertex) {
    for (u32 parent = parents[vertex]; parent != vertex;) {
        const u32 grandparent = parents[parent];
        if (grandparent != parent) parents[vertex] = grandparent;
        vertex = parent, parent = grandparent;
    }
    return vertex;
}

// Each vertex starts as a child of its lowest neighbour, if that is lower. Columns are sorted, so it is the first.
KERNEL init_parents(Adjacency graph, u32* parents) {
    if (global_thread() >= graph.rows) return;
    const u32 row = global_thread();
    parents[row] = graph.lengths[row] ? min(graph.edges_of(row)->x, row) : row;
}

KERNEL union_edges(Adjacency graph, u32* parents) {
    for_each_row<4>(graph, [&](auto team, const Row& row) {
        u32 own = row.index;
        for_each_edge<1>(team, row, [&](u32 column, float) {
            if (column >= row.index) return;
            // A cached parent may be out of date, but is in the same tree; this spares L2 the busiest roots.
            if (parents[column] == own) return;
            own = find_root(parents, own);
            for (u32 other = find_root(parents, column); own != other;) {
                const u32 high = max(own, other), found = atomicCAS(parents + high, high, min(own, other));
                own = min(own, other);
                other = found == high ? own : find_root(parents, found);
                own = find_root(parents, own);
            }
        });
    });
}

KERNEL mark_roots(u32* parents, u32 rows, u32* roots, u32* is_root) {
    if (global_thread() >= rows) return;
    const u32 row = global_thread(), root = find_root(parents, row);
    roots[row] = root, is_root[row] = root == row;
}

// Turns each row's root into the number of its component, and writes (component, row).
KERNEL number_components(const u64* roots_before, u32 rows, u32* components, uint2* members) {
    if (global_thread() >= rows) return;
    const u32 row = global_thread(), component = roots_before[components[row]];
    components[row] = component, members[row] = make_uint2(component, row);
}

// Where each component ends among the sorted members.
KERNEL find_ends(const uint2* members, u32 rows, u32* ends) {
    const u64 at = global_thread();
    if (at < rows && (at + 1 == rows || members[at + 1].x != members[at].x)) ends[members[at].x] = at + 1;
}
