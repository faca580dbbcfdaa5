//! What stays taken from the GPU after a call.

use nearfold_core::backend::{Device, Tables};
use nearfold_cuda::Cuda;

use crate::common::gpu;

const MIB: usize = 1 << 20;
/// A driver maps memory in steps of up to 32 MiB, and a small buffer holds on to a whole one.
const SLACK: usize = 64 * MIB;

#[test]
fn a_large_call_gives_its_memory_back_and_a_small_one_keeps_its_pool() {
    let Some((_turn, witness)) = gpu() else { return };
    witness.release_memory().unwrap();
    let taken = || witness.reserved_memory().unwrap() as usize;
    let open = || Cuda::open(0).unwrap();
    let eighth = witness.info().memory_bytes as usize / 8;
    let (small, large) = ((1100 * MIB).min(eighth / 2), (1280 * MIB).min(eighth) + SLACK);

    drop(open().alloc::<u8>(small).unwrap());
    assert!(taken() >= small, "a small call left only {}", taken());

    let call = open();
    drop(call.alloc::<u8>(large).unwrap());
    call.synchronize().unwrap();
    assert!(taken() >= large, "the pool shrank to {} during a call", taken());
    let result = call.export(Tables::zeros(&call, 1000, 2).unwrap()).unwrap();
    drop(call);
    assert!(taken() <= SLACK, "{} are taken beside a small result", taken());
    assert_eq!(result.download().unwrap().values(), [0.0; 2000]);
    drop(result);

    let failing = |call: Cuda| {
        let counts = call.alloc::<u8>(large)?;
        call.capture(|| counts.try_clone().map(drop)).map(drop)
    };
    assert!(failing(open()).is_err());
    assert!(taken() <= SLACK, "{} are taken after a failure", taken());

    // As a model's index does, this outlives its call, and shares the queue with another that lives on.
    let call = open();
    let (index, _other) = (call.alloc::<u8>(large).unwrap(), call.alloc::<u8>(1).unwrap());
    drop(call);
    assert!(taken() >= large);
    drop(index);
    assert!(taken() <= SLACK, "{} are taken after the index has gone", taken());
}
