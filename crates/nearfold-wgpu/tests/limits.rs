//! What the conformance suite leaves out: limits, failures and the clock.

use nearfold_core::backend::{Device, Queries, Search, Tables};
use nearfold_core::random::Key;
use nearfold_core::{Context, Error, Matrix, Measure};
use nearfold_wgpu::{Api, Kind, Limits, Wgpu};

/// A device of its own for each set of limits.
fn open(limits: Limits) -> Option<Wgpu> {
    let opened = Wgpu::open_within(Api::NATIVE, limits);
    if let Err(error) = &opened {
        assert!(std::env::var_os("NEARFOLD_REQUIRE_WGPU").is_none_or(|value| value != "1"), "{error}");
        eprintln!("SKIPPED: {error}");
    }
    opened.ok()
}

fn noise(rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| Key(1).signed_unit((row * columns + column) as u64))
}

#[test]
fn only_a_software_adapter_is_named_as_one() {
    let Some(gpu) = open(Limits::NONE) else { return };
    assert_eq!(gpu.name().ends_with("a software adapter"), gpu.adapter().kind == Kind::Software);
    assert!(!gpu.name().contains("llvmpipe") || gpu.adapter().kind == Kind::Software);
}

#[test]
fn the_other_system_s_api_is_refused_by_name() {
    let other = if Api::NATIVE == Api::Metal { Api::Vulkan } else { Api::Metal };
    let error = Wgpu::open(other).err().unwrap().to_string();
    assert!(error.starts_with(&format!("{other} is not available")), "{error}");
}

#[test]
fn running_out_of_memory_is_an_error_that_leaves_the_device_usable() {
    let Some(gpu) = open(Limits::NONE) else { return };
    assert!(matches!(gpu.zeros(1 << 30, 1 << 10), Err(Error::Memory(_))));
    let matrix = noise(5, 3);
    assert_eq!(gpu.download(&gpu.upload(matrix.view()).unwrap()).unwrap(), matrix);
}

#[test]
fn a_table_is_split_until_the_bindings_run_out() {
    let Some(whole) = open(Limits::NONE) else { return };
    let split = open(Limits { binding_bytes: 16 << 10, ..Limits::APPLE_M1 }).unwrap();
    let search = |gpu: &Wgpu, matrix: &Matrix| {
        let table = gpu.load(matrix.view())?;
        gpu.download_neighbors(gpu.search_exact(
            &table,
            Measure::Euclidean,
            Queries::All,
            5,
            Context::default(),
        )?)
    };
    // Ten parts, whose ends fall inside rows.
    let matrix = noise(300, 131);
    assert_eq!(search(&split, &matrix).unwrap(), search(&whole, &matrix).unwrap());
    let refusal = search(&split, &noise(600, 131)).unwrap_err();
    assert!(matches!(&refusal, Error::Memory(text) if text.contains("can bind")), "{refusal}");
}

#[test]
fn a_launch_may_have_more_workgroups_than_a_dispatch() {
    let Some(gpu) = open(Limits::NONE) else { return };
    let rows = 65_536 * 256 + 7;
    let mut matrix = gpu.zeros(rows, 1).unwrap();
    gpu.add_noise(&mut matrix, 1.0, Key(1)).unwrap();
    assert!(gpu.download(&matrix).unwrap() == noise(rows, 1));
}

#[test]
fn losing_the_device_is_an_error_and_the_next_call_gets_a_new_one() {
    let limits = Limits { bindings: 28, ..Limits::APPLE_M1 };
    let Some(gpu) = open(limits) else { return };
    let matrix = noise(50, 3);
    let table = gpu.load(matrix.view()).unwrap();
    gpu.lose_device();
    for outcome in [gpu.column_stats(&table).map(drop), gpu.download(&table).map(drop), gpu.synchronize()] {
        assert!(matches!(&outcome, Err(Error::Backend(text)) if text.contains("lost")), "{outcome:?}");
    }
    let gpu = open(limits).unwrap();
    assert_eq!(gpu.download(&gpu.upload(matrix.view()).unwrap()).unwrap(), matrix);
}

#[test]
fn any_command_buffer_that_is_aborted_without_a_word_gives_an_error() {
    let matrix = noise(50, 3);
    // One upload, three batches of launches and a last copy, of which the one after `spared` is lost.
    let run = |spared: usize, waits: bool| {
        let gpu = open(Limits::NONE)?;
        gpu.abort_after(spared);
        let mut table = gpu.upload(matrix.view()).unwrap();
        (0..300).for_each(|step| gpu.add_noise(&mut table, 1.0, Key(step)).unwrap());
        let waited = if waits { gpu.synchronize() } else { Ok(()) };
        Some(waited.and_then(|()| gpu.download(&table)))
    };
    for waits in [true, false] {
        let Some(whole) = run(usize::MAX, waits) else { return };
        for spared in 0..5 {
            let outcome = run(spared, waits).unwrap();
            assert!(matches!(&outcome, Err(Error::Backend(text)) if text.contains("aborted")), "{spared}");
        }
        assert_eq!(run(5, waits).unwrap().unwrap(), whole.unwrap());
    }
}

#[test]
fn a_call_that_ends_early_leaves_no_memory_taken() {
    let limits = Limits { bindings: 27, ..Limits::APPLE_M1 };
    let Some(witness) = open(limits) else { return };
    witness.synchronize().unwrap();
    let Some(before) = witness.allocated_bytes() else { return };
    // With its upload still waiting, and with launches in flight.
    for (rows, launches) in [(1 << 20, 0), (1 << 14, 200)] {
        let gpu = open(limits).unwrap();
        let mut table = gpu.upload(noise(rows, 1).view()).unwrap();
        (0..launches).for_each(|step| gpu.add_noise(&mut table, 1.0, Key(step)).unwrap());
        drop((table, gpu));
        let after = witness.allocated_bytes().unwrap();
        assert!(after <= before, "{after} bytes, from {before}");
    }
}

#[test]
fn the_clock_runs_only_while_kernels_do() {
    let Some(gpu) = open(Limits::NONE) else { return };
    let Some(before) = gpu.busy_seconds().unwrap() else { return };
    let mut matrix = gpu.zeros(1000, 3).unwrap();
    // More command buffers than the timer has stamps for.
    for _ in 0..300 {
        gpu.add_noise(&mut matrix, 1.0, Key(1)).unwrap();
        gpu.synchronize().unwrap();
    }
    let after = gpu.busy_seconds().unwrap().unwrap();
    assert!(before == 0.0 && after > 0.0, "{before} and {after}");
    assert_eq!(gpu.busy_seconds().unwrap(), Some(after));
}
