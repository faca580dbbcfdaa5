// What the dense search's kernels share: each query's shortlist of candidates, and the tasks of a scan.
//
// A scan appends every row whose key is within the query's limit, in no fixed order. Between scans the
// best are kept and the limit falls to the worst of them. Keys are distinct, so the outcome does not
// depend on that order.
#pragma once
#include "distance.cuh"

constexpr u32 TASK_QUERIES = 128;

// One list for each slot. A slot is a query's index in its batch.
struct Shortlists {
    u64* keys;
    // Keeps counting beyond the capacity, which is how an overflow shows.
    u32* counts;
    u64* limits;
    u64 capacity;

    DEVICE u64* of(u32 slot) const { return keys + slot * capacity; }

    DEVICE void append(u32 slot, u64 key) const {
        const u32 place = atomicAdd(counts + slot, 1u);
        if (place < capacity) of(slot)[place] = key;
    }
};

// Up to TASK_QUERIES queries against the rows stored at [begin, end), of a cell that starts at `origin`.
struct Task {
    u32 first_entry, queries, origin, begin, end;
};

// One scan. blockIdx.x picks a task, and blockIdx.y a share of its rows.
struct Scan {
    // The slot of each entry; null if they are the same.
    const u32* slots;
    // First entry, entries, first row and end of the rows, for the tasks numbered from `*first_task` to
    // `*end_task`. Without these, `entries` entries each scan all `rows` rows.
    const uint4* tasks;
    const u64 *first_task, *end_task;
    u64 entries, rows;
    // The range of each cell's rows to scan.
    u64 from, to;

    DEVICE u32 slot(u32 entry) const { return slots ? slots[entry] : entry; }

    DEVICE Task task(u32 row_step) const {
        const u32 first = blockIdx.x * TASK_QUERIES;
        uint4 whole = make_uint4(first, min((u32)entries - first, TASK_QUERIES), 0, rows);
        if (tasks) {
            const u64 number = *first_task + blockIdx.x;
            if (number >= *end_task) return {};
            whole = tasks[number];
        }
        const u32 size = whole.w - whole.z, begin = min(from, (u64)size), length = min(to, (u64)size) - begin;
        const u64 share =
            ((u64)(length / gridDim.y) + row_step - (length % gridDim.y == 0)) / row_step * row_step;
        const auto edge = [&](u32 part) { return whole.z + begin + (u32)min(part * share, (u64)length); };
        return {whole.x, whole.y, whole.z, edge(blockIdx.y), edge(blockIdx.y + 1)};
    }
};
