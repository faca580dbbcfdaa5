// Counts a batch of launches as run, unless an earlier batch or an upload is missing. One thread does it.

struct Params {
    batches_before: u32,
    uploads: u32,
}

var<immediate> params: Params;
// The batches that have run, and the number of the last batch of uploads that arrived.
var<storage, read_write> counter: array<u32>;

@compute @workgroup_size(THREADS)
fn count_batch() {
    if counter[0] == params.batches_before && counter[1] == params.uploads {
        counter[0] = params.batches_before + 1u;
    }
}
