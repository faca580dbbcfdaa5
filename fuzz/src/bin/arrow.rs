//! Arrow files and streams.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    nearfold_fuzz::fuzz("arrow", input, |file| file.starts_with(b"ARROW1") || file.starts_with(&[0xff; 4]))
});
