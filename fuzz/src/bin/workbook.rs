//! The parts of an xlsx workbook, which are changed and then put in a sound archive.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus { nearfold_fuzz::fuzz("workbook", input, |_| true) });
