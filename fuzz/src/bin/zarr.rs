//! The files of a Zarr store.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus { nearfold_fuzz::fuzz("zarr", input, |_| true) });
