// Reductions over teams of neighbouring threads, in a fixed order and at any subgroup size.
//
// The whole workgroup must make each call, and every member of a team gets its result.

var<workgroup> offers: array<vec4f, THREADS>;

// The number of this thread's team in the launch.
fn team_of(ids: Ids, size: u32) -> u32 { return group_of(ids) * (THREADS / size) + ids.lane / size; }

fn offer(lane: u32, value: vec4f) {
    workgroupBarrier();
    offers[lane] = value;
    workgroupBarrier();
}

fn gather(first: u32, count: u32, stride: u32, largest: bool) -> vec4f {
    var all = offers[first];
    for (var at = 1u; at < count; at++) {
        let other = offers[first + at * stride];
        all = select(all + other, max(all, other), largest);
    }
    return all;
}

fn team_sum(lane: u32, size: u32, value: vec4f) -> vec4f {
    offer(lane, value);
    return gather(lane - lane % size, size, 1u, false);
}

// The sum, which only the team's first thread gets. This spares the others their reads.
fn leader_sum(lane: u32, size: u32, value: vec4f) -> vec4f {
    offer(lane, value);
    if lane % size != 0u { return vec4f(); }
    return gather(lane, size, 1u, false);
}

fn over_group(lane: u32, value: vec4f, largest: bool) -> vec4f {
    offer(lane, value);
    offer(lane, gather(lane % 16u, THREADS / 16u, 16u, largest));
    return gather(0u, 16u, 1u, largest);
}

fn group_sum(lane: u32, value: vec4f) -> vec4f { return over_group(lane, value, false); }
fn group_max(lane: u32, value: vec4f) -> vec4f { return over_group(lane, value, true); }
