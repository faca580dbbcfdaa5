//! The suite on the CPU, at each level of vector instructions, with the same bits at 1, 2 and 7 threads.

use nearfold_cpu::{Cpu, SimdLevel};

fn find_level(name: &str) -> Option<SimdLevel> {
    SimdLevel::available().into_iter().find(|level| level.to_string() == name)
}

/// Nothing, if this processor lacks the level.
fn open_level(name: &str, stand_in: Option<SimdLevel>) -> Vec<Cpu> {
    let Some(level) = find_level(name).or(stand_in) else {
        return nearfold_conformance::skip(format_args!("this processor has no {name}"));
    };
    [2, 1, 7].map(|threads| Cpu::with_simd(threads, level).unwrap()).into()
}

macro_rules! level {
    ($module:ident, $name:literal, $stand_in:expr) => {
        mod $module {
            fn open() -> Vec<super::Cpu> {
                super::open_level($name, $stand_in)
            }

            nearfold_conformance::every_stage!(open);
            nearfold_conformance::shortcuts!(open);
        }
    };
}

level!(portable, "portable", None);
#[cfg(target_arch = "x86_64")]
level!(avx2, "AVX2", None);
#[cfg(target_arch = "x86_64")]
level!(avx512_or_stand_in, "AVX-512", Some(nearfold_cpu::SimdLevel::stand_in()));
#[cfg(target_arch = "aarch64")]
level!(neon, "NEON", None);

#[test]
fn no_level_is_left_out() {
    for level in SimdLevel::available() {
        assert!(["portable", "AVX2", "AVX-512", "NEON"].contains(&level.to_string().as_str()), "{level}");
    }
}
