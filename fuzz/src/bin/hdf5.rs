//! AnnData, MuData, Loom and 10x in HDF5.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    nearfold_fuzz::fuzz("hdf5", input, |file| file.starts_with(b"\x89HDF"))
});
