//! The suite on the CPU, at each level of vector instructions, with the same bits at 1, 2 and 7 threads.

use nearfold_cpu::{Cpu, SimdLevel};

/// Nothing, if this processor lacks the level.
fn open_level(name: &str) -> Vec<Cpu> {
    let Some(level) = SimdLevel::available().into_iter().find(|level| level.to_string() == name) else {
        return nearfold_conformance::skip(format_args!("this processor has no {name}"));
    };
    [2, 1, 7].map(|threads| Cpu::with_simd(threads, level).unwrap()).into()
}

macro_rules! level {
    ($module:ident, $name:literal) => {
        mod $module {
            fn open() -> Vec<super::Cpu> {
                super::open_level($name)
            }

            nearfold_conformance::every_stage!(open);
            nearfold_conformance::shortcuts!(open);
        }
    };
}

level!(portable, "portable");
#[cfg(target_arch = "x86_64")]
level!(avx2, "AVX2");
#[cfg(target_arch = "x86_64")]
level!(avx512, "AVX-512");
#[cfg(target_arch = "aarch64")]
level!(neon, "NEON");

#[test]
fn no_level_is_left_out() {
    for level in SimdLevel::available() {
        assert!(["portable", "AVX2", "AVX-512", "NEON"].contains(&level.to_string().as_str()), "{level}");
    }
}
