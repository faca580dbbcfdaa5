//! What `ulimit -v` and `ulimit -d` leave to this process on Linux. Both count what is mapped, used or not.

use super::limit::Limit;
use super::proc::{Read, field};
use crate::call::devices::cores;

/// How `/proc/self/limits` names a limit, how `/proc/self/status` names its use, and its flag for `ulimit`.
const LIMITS: [(&str, &str, char); 2] = [(ADDRESS_SPACE, "VmSize:", 'v'), ("Max data size", "VmData:", 'd')];
const ADDRESS_SPACE: &str = "Max address space";

/// For each core, the stack of a thread that the call may yet start.
const STACK_BYTES: u64 = 2 << 20;
/// For the gaps between allocations, and the allocator's arenas: this much, and this share of the limit.
const SPARE_BYTES: u64 = 16 << 20;
const SPARE_SHARE: u64 = 32;

/// The room under each limit that is set.
pub(super) fn limits(read: Read<'_>) -> impl Iterator<Item = Limit> {
    let limits = read("/proc/self/limits".as_ref()).unwrap_or_default();
    LIMITS.into_iter().filter_map(move |(name, usage, flag)| {
        let limit = soft_limit(&limits, name)?;
        let used = field(&read("/proc/self/status".as_ref())?, usage)? * 1024;
        let spare = SPARE_BYTES + limit / SPARE_SHARE + STACK_BYTES * cores() as u64;
        Some(Limit::Ulimit(limit.saturating_sub(used + spare), flag))
    })
}

fn soft_limit(limits: &str, name: &str) -> Option<u64> {
    limits.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

/// Prepares the allocator for any `ulimit` on memory, and says whether there is one. Call it before starting threads.
///
/// glibc maps an arena of 64 MiB for each thread, so on a large machine the threads alone would use up the limit.
#[doc(hidden)]
pub fn adapt_to_ulimit() -> bool {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    #[cfg(target_env = "gnu")]
    if let Some(limit) = soft_limit(&limits, ADDRESS_SPACE) {
        const ARENA_BYTES: u64 = 64 << 20;
        // The main arena maps only what it uses.
        let arenas = 1 + limit / SPARE_SHARE / ARENA_BYTES;
        // SAFETY: this only sets a number, under the allocator's lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas.min(8 * cores() as u64) as i32) };
    }
    LIMITS.iter().any(|(name, ..)| soft_limit(&limits, name).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_soft_limit_is_set_against_its_own_use() {
        let available_under = |space: &str, data: &str| {
            let text =
                format!("Max data size  {data}  unlimited  bytes\nMax address space  {space}  7  bytes\n");
            let status = "VmPeak:  9000000 kB\nVmSize:  3145728 kB\nVmData:  1048576 kB\n";
            let read = |path: &std::path::Path| {
                Some(if path.ends_with("limits") { text.clone() } else { status.to_owned() })
            };
            // In GiB, rounded up to make good what is kept spare.
            let rounded = |available| match available {
                Limit::Ulimit(bytes, flag) => (u64::div_ceil(bytes, 1 << 30), flag),
                other => panic!("{other:?}"),
            };
            Vec::from_iter(limits(&read).map(rounded))
        };
        assert_eq!(available_under("unlimited", "unlimited"), []);
        assert_eq!(available_under("8589934592", "unlimited"), [(5, 'v')]);
        assert_eq!(available_under("1073741824", "8589934592"), [(0, 'v'), (7, 'd')]);
    }
}
