//! NPY and IDX.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    nearfold_fuzz::fuzz("array", input, |file| file.starts_with(b"\x93NUMPY") || file.starts_with(b"\0\0"))
});
