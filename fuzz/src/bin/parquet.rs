//! Parquet.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    nearfold_fuzz::fuzz("parquet", input, |file| file.starts_with(b"PAR1"))
});
