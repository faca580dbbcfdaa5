//! Pooled tables, with a table of metadata, a list of columns and a file of labels.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus { nearfold_fuzz::fuzz("metadata", input, |_| true) });
