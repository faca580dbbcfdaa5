// The upkeep of a descent: merging offers into the lists, and making the groups that `join.cu` joins.
//
// A round's groups hold their members in no fixed order. No offer depends on it.
#include "candidates.cuh"
#include "shortlist.cuh"
#include "sparse.cuh"

// A thread offers one entry of lists as long as the candidates'.
KERNEL offer_lists(Candidates lists, const u32* indices, const float* distances, u64 entries) {
    const u64 at = global_thread();
    if (at < entries) lists.offer(at / lists.length, make_key(distances[at] + 0.0f, indices[at]));
}

// A warp owns a row, and ranks its candidates and offers by counting. It empties the row's table.
KERNEL merge_offers(Candidates lists, u32 rows) {
    if (global_warp() >= rows) return;
    const u32 length = lists.length;
    const u64 first = global_warp() * length;
    // Keys whose low half is a row, and then a bit that is set if it is fresh.
    u64 *keys = dynamic_shared<u64>() + warp_index() * (length + lists.slots()), *table = lists.offers + global_warp() * lists.slots();
    const auto flagged = [](u64 key, u32 fresh) { return key == NO_KEY ? NO_KEY : key >> 32 << 32 | (u32)key << 1 | fresh; };
    u32 end = length;
    for (u32 slot = lane_index(); slot < lists.slots() + lane_index(); slot += WARP) {
        const u64 key = slot < lists.slots() ? table[slot] : NO_KEY;
        const u32 lanes = __ballot_sync(ALL_LANES, key != NO_KEY);
        if (key != NO_KEY) keys[end + __popc(lanes & lanes_below())] = flagged(key, 1), table[slot] = NO_KEY;
        end += __popc(lanes);
    }
    if (end == length) return;
    for (u32 at = lane_index(); at < length; at += WARP) keys[at] = flagged(lists.key(first + at), lists.fresh[first + at]);
    __syncwarp();
    // Two kernels may round one pair's score differently. The listed one stays, or else the lower.
    for (u32 at = length + lane_index(); at < end + lane_index(); at += WARP) {
        bool repeated = false;
        for (u32 other = 0; other < end && at < end; ++other)
            repeated |= (u32)keys[other] >> 1 == (u32)keys[at] >> 1 && (other < length || keys[other] < keys[at]);
        __syncwarp();
        if (repeated) keys[at] = NO_KEY;
        __syncwarp();
    }
    for (u32 at = lane_index(); at < end; at += WARP) {
        const u64 key = keys[at];
        u32 rank = at < length ? at : 0;
        for (u32 other = at < length ? length : 0; other < end; ++other) rank += keys[other] < key;
        if (key == NO_KEY || rank >= length) continue;
        lists.rows[first + rank] = (u32)key >> 1, lists.scores[first + rank] = cost_of(key), lists.fresh[first + rank] = key & 1;
    }
}

// A round has a group for each row, at that row's position; `positions` is null if they are the same.
DEVICE u32 group_of(const u32* positions, u32 row) { return positions ? positions[row] : row; }

// A thread owns an entry of the lists.
KERNEL count_members(Candidates lists, u64 entries, const u32* positions, u32* sizes) {
    const u64 at = global_thread();
    if (at >= entries) return;
    if (at % lists.length == 0) atomicAdd(sizes + group_of(positions, at / lists.length), (u32)lists.length);
    if (lists.rows[at] != MISSING) atomicAdd(sizes + group_of(positions, lists.rows[at]), 1u);
}

// Each group gets its row's candidates, and then the rows that list it. Afterwards no candidate is fresh.
KERNEL list_members(Candidates lists, u64 entries, const u32* positions, const u64* starts, u32* sizes, u32* members) {
    const u64 at = global_thread();
    if (at >= entries) return;
    const u32 row = at / lists.length, other = lists.rows[at], flag = lists.fresh[at] ? 0 : STALE;
    members[starts[group_of(positions, row)] + at % lists.length] = other | flag;
    lists.fresh[at] = 0;
    if (other == MISSING) return;
    const u32 group = group_of(positions, other);
    members[starts[group] + atomicSub(sizes + group, 1u) - 1] = row | flag;
}

// For each group, the tiles that a panel from its member `from` on has to meet.
KERNEL count_tiles(const u64* starts, u32 groups, u64 from, u32* tiles) {
    const u64 group = global_thread();
    if (group >= groups) return;
    const u64 size = starts[group + 1] - starts[group];
    tiles[group] = size > from + 1 ? (size - from + PANEL - 1) / PANEL : 0;
}

// Gives each pair half of core's `MinHash::key` for its row. With `starting`, the rows come in order.
KERNEL hash_rows(Sparse matrix, u32 rows, u32 high_salt, u32 low_salt, u32 starting, uint2* pairs) {
    if (global_thread() >= rows) return;
    const u32 row = starting ? global_thread() : pairs[global_thread()].y;
    u32 high = ~0u, low = ~0u;
    for (u64 at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        high = min(high, hash32(matrix.columns[at] ^ high_salt));
        low = min(low, hash32(matrix.columns[at] ^ low_salt));
    }
    pairs[global_thread()] = make_uint2(high << 16 | (low & 0xffff), row);
}

// A thread copies one of a query's first `k` candidates. `queries` is null if they are all rows.
KERNEL copy_first(Candidates lists, const u32* queries, u64 entries, u32 k, u32* indices, float* distances) {
    const u64 at = global_thread();
    if (at >= entries) return;
    const u64 from = (queries ? queries[at / k] : at / k) * lists.length + at % k;
    indices[at] = lists.rows[from], distances[at] = lists.scores[from];
}

// The same, into shortlists that are then full.
KERNEL copy_to_shortlists(Candidates lists, const u32* queries, u32 slots, Shortlists shortlists) {
    const u64 slot = global_thread() / shortlists.capacity, rank = global_thread() % shortlists.capacity;
    if (slot >= slots) return;
    shortlists.keys[global_thread()] = lists.rows[queries[slot] * lists.length + rank];
    if (rank == 0) shortlists.counts[slot] = shortlists.capacity;
}
