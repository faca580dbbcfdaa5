//! Memory, launches and graphs, on a GPU or the emulator.

use nearfold_core::Matrix;
use nearfold_core::backend::Device;
use nearfold_cuda::runtime::{LaunchConfig, Module};
use nearfold_cuda::{Cuda, launch, module};

use crate::common::gpu;

static PREFIX_SUM: Module = module!("prefix_sum");

#[test]
fn copies_of_every_size_come_back_unchanged() {
    let Some((_turn, cuda)) = gpu() else { return };
    for length in [0, 1, 1001, 1 << 20, 5_000_003] {
        let values: Vec<u32> = (0..length).map(|i: u32| i.wrapping_mul(2_654_435_761)).collect();
        assert!(cuda.buffer_of(&values).unwrap().try_clone().unwrap().download().unwrap() == values);
    }
}

#[test]
fn listed_rows_arrive_whole_wherever_a_chunk_ends() {
    let Some((_turn, cuda)) = gpu() else { return };
    for (columns, count) in [(1, 0), (3, 5), (385, 4001), (300_001, 7)] {
        let matrix = Matrix::from_fn(11, columns, |row, column| (row + 11 * column) as f32);
        let rows = Vec::from_iter((0..count).map(|at| at * 7 % 11));
        let uploaded = cuda.upload_rows(matrix.view(), &rows).unwrap();
        assert!(cuda.download(&uploaded).unwrap() == matrix.view().select(&rows));
    }
}

#[test]
fn offsets_are_running_totals_beyond_32_bits() {
    let Some((_turn, cuda)) = gpu() else { return };
    for length in [0, 1, 33, 4095, 4096, 10_001] {
        let counts: Vec<u32> = (0..length).map(|i: u32| i.wrapping_mul(2_654_435_761)).collect();
        let mut expected = vec![0u64];
        counts.iter().for_each(|&count| expected.push(expected[expected.len() - 1] + u64::from(count)));
        assert!(cuda.offsets(&cuda.buffer_of(&counts).unwrap()).unwrap().download().unwrap() == expected);
    }
}

#[test]
fn a_graph_runs_both_branches_on_replay_and_not_before() {
    let Some((_turn, cuda)) = gpu() else { return };
    let (counts, totals) = (cuda.buffer_of(&[1u32, 2, 3]).unwrap(), cuda.zeros::<u64>(2).unwrap());
    let config = LaunchConfig::blocks(1, 256);
    let both = || {
        cuda.fork(
            |side| launch!(side, PREFIX_SUM.total_spans, config, counts, 2u64, totals),
            || launch!(cuda, PREFIX_SUM.total_spans, config, counts, 3u64, totals.at(1)),
        )
    };
    let graph = cuda.capture(both).unwrap();
    assert_eq!(totals.download().unwrap(), [0, 0]);
    for first in [1, 10] {
        counts.write(0, &[first]).unwrap();
        graph.replay().unwrap();
        assert_eq!(totals.download().unwrap(), [u64::from(first) + 2, u64::from(first) + 5]);
    }
}

#[test]
fn a_failed_capture_leaves_the_queue_usable() {
    let Some((_turn, cuda)) = gpu() else { return };
    assert!(cuda.capture(|| cuda.alloc::<u32>(1).map(drop)).is_err());
    assert_eq!(cuda.buffer_of(&[7u32]).unwrap().get(0).unwrap(), 7);
}

#[test]
fn mistaken_arguments_are_refused_before_the_launch() {
    let Some((_turn, cuda)) = gpu() else { return };
    let buffer = cuda.zeros::<u64>(1).unwrap();
    let error = launch!(cuda, PREFIX_SUM.total_spans, LaunchConfig::blocks(1, 256), buffer, 1u32, buffer)
        .unwrap_err();
    assert!(format!("{error:?}").contains("total_spans takes"));
}

#[test]
fn too_much_memory_is_an_error_with_the_figure() {
    let Some((_turn, cuda)) = gpu() else { return };
    let _held = cuda.alloc::<u8>(1 << 20).unwrap();
    let bytes = cuda.info().memory_bytes;
    let error = cuda.alloc::<u8>(bytes as usize).err().unwrap();
    let figure = format!("{} MiB", bytes.div_ceil(1 << 20));
    assert!(matches!(&error, nearfold_core::Error::Memory(text) if text.contains(&figure)), "{error}");
    assert_eq!(cuda.zeros::<u32>(1).unwrap().get(0).unwrap(), 0);
}

#[test]
fn a_missing_gpu_is_an_error_not_a_panic() {
    assert!(Cuda::open(4096).is_err());
}

#[cfg(unix)]
#[test]
fn a_forked_child_is_told_why_it_cannot_use_the_gpu() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(child: i32, status: *mut i32, options: i32) -> i32;
        fn _exit(status: i32) -> !;
    }
    let Some((_turn, cuda)) = gpu() else { return };
    let mut status = -1;
    // SAFETY: the child only allocates, which the C library allows after a fork, and never returns.
    unsafe {
        let child = fork();
        if child == 0 {
            let errors = [Cuda::open(0).err(), cuda.alloc::<u32>(1).err()];
            _exit(errors.iter().filter(|error| !format!("{error:?}").contains("forked")).count() as i32);
        }
        waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}
