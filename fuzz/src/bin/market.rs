//! Matrix Market.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    nearfold_fuzz::fuzz("market", input, |file| file.starts_with(b"%%MatrixMarket"))
});
