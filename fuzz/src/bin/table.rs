//! Delimited text, and telling it from the other formats.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    nearfold_fuzz::fuzz("table", input, |file| !is_parsed_by_library(file))
});

/// HDF5, Parquet, Arrow and the compressed formats have other targets, or only a library's parser.
fn is_parsed_by_library(file: &[u8]) -> bool {
    let signatures: [&[u8]; 7] =
        [b"\x89HDF", b"PAR1", b"ARROW1", b"\xff\xff\xff\xff", b"\x1f\x8b", b"\x28\xb5", b"PK"];
    signatures.iter().any(|signature| file.starts_with(signature))
}
