// Sums and maxima over a workgroup, or over segments of `size` neighbouring threads. They go through workgroup
// memory in a fixed order, so the subgroup size does not matter.
//
// The whole workgroup must make each call, and every thread of a segment gets its result.

var<workgroup> published: array<vec4f, THREADS>;

// The number of this thread's segment in the launch.
fn segment_of(ids: Ids, size: u32) -> u32 { return group_of(ids) * (THREADS / size) + ids.lane / size; }

fn publish(lane: u32, value: vec4f) {
    workgroupBarrier();
    published[lane] = value;
    workgroupBarrier();
}

fn reduce_published(first: u32, count: u32, stride: u32, largest: bool) -> vec4f {
    var all = published[first];
    for (var at = 1u; at < count; at++) {
        let other = published[first + at * stride];
        all = select(all + other, max(all, other), largest);
    }
    return all;
}

fn segment_sum(lane: u32, size: u32, value: vec4f) -> vec4f {
    publish(lane, value);
    return reduce_published(lane - lane % size, size, 1u, false);
}

// The sum, which only the segment's first thread gets. This spares the others their reads.
fn segment_sum_to_first(lane: u32, size: u32, value: vec4f) -> vec4f {
    publish(lane, value);
    if lane % size != 0u { return vec4f(); }
    return reduce_published(lane, size, 1u, false);
}

fn group_reduce(lane: u32, value: vec4f, largest: bool) -> vec4f {
    publish(lane, value);
    publish(lane, reduce_published(lane % 16u, THREADS / 16u, 16u, largest));
    return reduce_published(0u, 16u, 1u, largest);
}

fn group_sum(lane: u32, value: vec4f) -> vec4f { return group_reduce(lane, value, false); }
fn group_max(lane: u32, value: vec4f) -> vec4f { return group_reduce(lane, value, true); }
