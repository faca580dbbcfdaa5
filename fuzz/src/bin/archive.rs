//! NPZ, dense and sparse. Checksums would stop nearly every changed file, so the arrays are changed and
//! then put in a sound archive.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use nearfold_fuzz::samples::{npy, npz};

fuzz_target!(|input: &[u8]| -> Corpus {
    let Some((&choices, lines)) = input.split_last() else { return Corpus::Reject };
    let mut arrays = std::collections::BTreeMap::new();
    // Each line is a name, a type, a shape and the bytes.
    for line in lines.split(|&byte| byte == b'\n') {
        if let [name, dtype, shape, data] = line.splitn(4, |&byte| byte == b' ').collect::<Vec<_>>()[..] {
            let [name, dtype, shape] = [name, dtype, shape].map(String::from_utf8_lossy);
            arrays.insert(name, npy(&dtype, "False", &format!("({shape})"), data));
        }
    }
    let arrays: Vec<_> = arrays.iter().map(|(name, array)| (&name[..], &array[..])).collect();
    nearfold_fuzz::fuzz("archive", &[npz(&arrays, false), vec![choices]].concat(), |_| true)
});
