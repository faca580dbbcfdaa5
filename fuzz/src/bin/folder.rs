//! The files of a 10x folder or a Delta Lake table.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus { nearfold_fuzz::fuzz("folder", input, |_| true) });
