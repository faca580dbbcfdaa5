// Counts a batch of launches as run, unless an earlier batch or an upload is missing. One thread does it.

struct Params {
    batches_before: u32,
    uploads: u32,
}

// The batches that have run, and the number of the last batch of uploads that arrived.
var<storage, read_write> tally: array<u32>;

@compute @workgroup_size(THREADS)
fn count_batch() {
    if tally[0] == params.batches_before && tally[1] == params.uploads {
        tally[0] = params.batches_before + 1u;
    }
}
