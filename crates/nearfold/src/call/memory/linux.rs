//! What this process could still take on Linux without swapping: the least that the system, each of its
//! control groups and its `ulimit`s allow. Cached and mapped files count as free, since the kernel drops them when it must.

use std::path::Path;

use super::limit::Limit;
use super::proc::{Read, field};
use super::ulimit;

/// Where one version of control groups keeps its figures.
struct Version {
    /// As `/proc/self/cgroup` names it.
    controller: &'static str,
    mount: &'static str,
    /// Beyond any of these, a job is killed or all but stopped.
    limits: &'static [&'static str],
    usage: &'static str,
    file_pages: [&'static str; 2],
}

const VERSIONS: [Version; 2] = [
    Version {
        controller: "memory",
        mount: "/sys/fs/cgroup/memory",
        limits: &["memory.limit_in_bytes"],
        usage: "memory.usage_in_bytes",
        file_pages: ["total_active_file", "total_inactive_file"],
    },
    Version {
        controller: "",
        mount: "/sys/fs/cgroup",
        limits: &["memory.max", "memory.high"],
        usage: "memory.current",
        file_pages: ["active_file", "inactive_file"],
    },
];

/// `None` if nothing can be read.
pub(super) fn available(read: Read<'_>) -> Option<Limit> {
    let system = read("/proc/meminfo".as_ref()).and_then(|text| Some(field(&text, "MemAvailable:")? * 1024));
    let groups = read("/proc/self/cgroup".as_ref()).unwrap_or_default();
    let group = VERSIONS.iter().filter_map(|version| version.available(&groups, read)).min();
    let limits = system.map(Limit::System).into_iter().chain(group.map(Limit::ControlGroup));
    limits.chain(ulimit::limits(read)).min_by_key(|available| available.bytes())
}

impl Version {
    fn available(&self, groups: &str, read: Read<'_>) -> Option<u64> {
        let own = groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == self.controller).then_some(path)
        })?;
        // A parent's limit binds too, and a container may see its own group as the root.
        let folders = Path::new(own.trim_start_matches('/')).ancestors();
        folders.filter_map(|group| self.available_in(&Path::new(self.mount).join(group), read)).min()
    }

    fn available_in(&self, folder: &Path, read: Read<'_>) -> Option<u64> {
        let number = |name: &str| read(&folder.join(name))?.trim().parse::<u64>().ok();
        // For no limit, version 2 writes "max" and version 1 nearly 2⁶³.
        let limit = self.limits.iter().copied().filter_map(number).min().filter(|&limit| limit < 1 << 62)?;
        let statistics = read(&folder.join("memory.stat")).unwrap_or_default();
        let files = self.file_pages.iter().filter_map(|name| field(&statistics, name)).sum();
        Some(limit.saturating_sub(number(self.usage).unwrap_or(0).saturating_sub(files)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMINFO: (&str, &str) =
        ("/proc/meminfo", "MemTotal:  64 kB\nMemFree:  2 kB\nMemAvailable:   10 kB\n");

    fn room_among(files: &[(&str, &str)]) -> Option<Limit> {
        available(&|path| {
            files.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| (*text).to_owned())
        })
    }

    #[test]
    fn without_a_tighter_group_the_system_decides() {
        assert_eq!(room_among(&[]), None);
        for limit in ["max\n", "9223372036854771712\n", "20000\n"] {
            let files = [MEMINFO, ("/proc/self/cgroup", "0::/\n"), ("/sys/fs/cgroup/memory.max", limit)];
            assert_eq!(room_among(&files), Some(Limit::System(10240)));
        }
    }

    #[test]
    fn a_parents_limit_binds_and_file_pages_are_free() {
        let files = [
            MEMINFO,
            ("/proc/self/cgroup", "0::/jobs/7\n"),
            ("/sys/fs/cgroup/jobs/7/memory.max", "8000\n"),
            ("/sys/fs/cgroup/jobs/7/memory.current", "100\n"),
            ("/sys/fs/cgroup/jobs/memory.max", "5000\n"),
            ("/sys/fs/cgroup/jobs/memory.current", "4000\n"),
            ("/sys/fs/cgroup/jobs/memory.stat", "anon 3000\ninactive_file 700\nactive_file 300\n"),
        ];
        assert_eq!(room_among(&files), Some(Limit::ControlGroup(2000)));
    }

    #[test]
    fn the_limit_at_which_a_group_is_throttled_binds_too() {
        for (folder, most) in [("jobs/7", "max\n"), ("jobs", "9000\n")] {
            let [high, max] = ["high", "max"].map(|name| format!("/sys/fs/cgroup/{folder}/memory.{name}"));
            let files = [MEMINFO, ("/proc/self/cgroup", "0::/jobs/7\n"), (&high, "3000\n"), (&max, most)];
            assert_eq!(room_among(&files), Some(Limit::ControlGroup(3000)));
        }
    }

    #[test]
    fn a_version_1_container_finds_its_group_at_the_root() {
        let files = [
            MEMINFO,
            ("/proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/1f\n0::/\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"),
            ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "1500\n"),
            ("/sys/fs/cgroup/memory/memory.stat", "active_file 9\ntotal_active_file 500\n"),
        ];
        assert_eq!(room_among(&files), Some(Limit::ControlGroup(4000)));
    }
}
