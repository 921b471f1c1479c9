//! How much more memory a process may take before its container or its machine has none.

use crate::words;
use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};

/// In some containers the kill of one process is the kill of all, so a copy of the process leaves a tenth of the limit
/// free. It need not leave more than a busy process can touch between two looks.
const RESERVED_SHARE: u64 = 10;
const MAX_RESERVE: u64 = 128 << 20;

/// Version 1 of cgroups writes no limit as a number near 2⁶³, and version 2 as "max".
const LIMITS: std::ops::Range<u64> = 1..1 << 60;

/// Enough for a list of 100,000 mounts.
const MAX_FILE_BYTES: u64 = 32 << 20;

const MEMBERSHIPS: &str = "/proc/self/cgroup";

/// What a version of cgroups calls its files, and the cache that the kernel can take back.
struct Names {
    limit: &'static str,
    usage: &'static str,
    cache: [&'static str; 2],
}

const VERSION_1: Names = Names {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};
const VERSION_2: Names =
    Names { limit: "memory.max", usage: "memory.current", cache: ["active_file", "inactive_file"] };

/// One limit, and what is used of it besides the cache that the kernel can take back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    pub limit: u64,
    pub usage: u64,
    pub is_container: bool,
}

impl Room {
    pub fn free(&self) -> u64 {
        self.limit.saturating_sub(self.usage)
    }

    /// What would be left beyond the reserve after `need`. It is negative if that does not fit.
    pub fn spare(&self, need: u64) -> i64 {
        self.free() as i64 - (self.reserve() + need) as i64
    }

    fn reserve(&self) -> u64 {
        (self.limit / RESERVED_SHARE).min(MAX_RESERVE)
    }

    /// Why something that needs these bytes was not begun.
    pub fn refusal(&self, what: &str, need: u64) -> String {
        format!("there is no room for {what} that needs about {}: {}", words::bytes(need as f64), self.describe())
    }

    /// Why one was stopped.
    pub fn shortage(&self) -> String {
        format!("the child was stopped because memory ran short while it worked: {}", self.describe())
    }

    fn describe(&self) -> String {
        let [usage, limit, reserve] = [self.usage, self.limit, self.reserve()].map(|bytes| words::bytes(bytes as f64));
        let place = if self.is_container { "container" } else { "machine" };
        format!("the {place} uses {usage} of {limit}, and heapscope leaves the last {reserve} to the app")
    }
}

/// Where the limits of a process are: its cgroup, each cgroup above that, and its machine.
pub struct Limits {
    memberships: String,
    names: &'static Names,
    groups: Vec<PathBuf>,
    read: Box<Read>,
}

/// A file that is missing or forbidden is empty.
type Read = dyn Fn(&Path) -> String + Send + Sync;

impl Limits {
    pub fn of_this_process() -> Self {
        Self::reading(Box::new(text))
    }

    /// Its cgroups are read where it has mounted them.
    pub fn of_process(pid: i32) -> Self {
        let process = PathBuf::from(format!("/proc/{pid}"));
        Self::reading(Box::new(move |path| match path.strip_prefix("/proc/self") {
            Ok(name) => text(&process.join(name)),
            Err(_) => text(&process.join("root").join(path.strip_prefix("/").unwrap_or(path))),
        }))
    }

    fn reading(read: Box<Read>) -> Self {
        let [memberships, mounts] = [MEMBERSHIPS, "/proc/self/mountinfo"].map(|name| read(name.as_ref()));
        let membership = |is_wanted: &dyn Fn(&str) -> bool| {
            memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':')).find(|it| is_wanted(it.0))
        };
        let (names, groups) = match membership(&lists_memory) {
            Some((_, path)) => {
                (&VERSION_1, groups(path, &mounts, |kind, flags| kind == "cgroup" && lists_memory(flags)))
            }
            None => (
                &VERSION_2,
                membership(&str::is_empty).and_then(|it| groups(it.1, &mounts, |kind, _| kind == "cgroup2")),
            ),
        };
        Self { memberships, names, groups: groups.unwrap_or_default(), read }
    }

    /// Whether the process has been moved to another cgroup. Asking is cheap, while the list of mounts may be long.
    pub fn is_stale(&self) -> bool {
        (self.read)(MEMBERSHIPS.as_ref()) != self.memberships
    }

    /// The cgroup with the least to spare now, or `None` if none has a limit.
    pub fn container(&self) -> Option<Room> {
        self.groups.iter().filter_map(|folder| self.group(folder)).min_by_key(|room| room.spare(0))
    }

    /// That or the machine, whichever has less.
    pub fn tightest(&self) -> Option<Room> {
        self.container().into_iter().chain(self.machine()).min_by_key(|room| room.spare(0))
    }

    /// The limit that `need` does not fit in now, if there is one.
    pub fn too_tight_for(&self, need: u64) -> Option<Room> {
        self.tightest().filter(|room| room.spare(need) < 0)
    }

    fn group(&self, folder: &Path) -> Option<Room> {
        let read = |name| (self.read)(&folder.join(name));
        let number = |name| read(name).trim().parse::<u64>().ok();
        let limit = number(self.names.limit).filter(|limit| LIMITS.contains(limit))?;
        let (usage, stat) = (number(self.names.usage)?, read("memory.stat"));
        let cache = self.names.cache.iter().filter_map(|name| field(&stat, name)).sum();
        Some(Room { limit, usage: usage.saturating_sub(cache), is_container: true })
    }

    fn machine(&self) -> Option<Room> {
        let text = (self.read)("/proc/meminfo".as_ref());
        let (limit, free) = (field(&text, "MemTotal:")? << 10, field(&text, "MemAvailable:")? << 10);
        Some(Room { limit, usage: limit.saturating_sub(free), is_container: false })
    }
}

/// Another process may have put anything at such a path.
fn text(path: &Path) -> String {
    let mut bytes = Vec::new();
    let read = path.is_file().then(|| File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.and_then(Result::ok).map_or_else(String::new, |_| String::from_utf8_lossy(&bytes).into_owned())
}

fn lists_memory(list: &str) -> bool {
    list.split(',').any(|name| name == "memory")
}

/// The folders of the cgroup at `path` and of those above it. A container's mount may have that cgroup as its root.
fn groups(path: &str, mounts: &str, is_wanted: impl Fn(&str, &str) -> bool) -> Option<Vec<PathBuf>> {
    let (root, place) = mounts.lines().rev().find_map(|line| {
        let (mount, system) = line.split_once(" - ")?;
        let (mut mount, mut system) = (mount.split(' '), system.split(' '));
        is_wanted(system.next()?, system.nth(1)?).then_some((unescape(mount.nth(3)?), unescape(mount.next()?)))
    })?;
    let below = Path::new(path).strip_prefix(root).unwrap_or(Path::new(""));
    Some(below.ancestors().map(|names| Path::new(&place).join(names)).collect())
}

/// The kernel writes these four characters in octal.
fn unescape(field: &str) -> String {
    field.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", r"\")
}

/// The number after a name that begins a line.
pub(super) fn field(text: &str, name: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix([' ', '\t']))?;
    value.split_ascii_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    /// `files` are those of the cgroups, which are mounted at `/c g`.
    fn limits(memberships: &str, root: &str, system: &str, files: &[(&str, &str)]) -> Limits {
        let mounts = format!("22 1 0:5 / /proc rw - proc proc rw\n36 27 0:3 {root} /c\\040g rw shared:9 - {system}");
        let machine = "MemTotal:        8000 kB\nMemFree:   100 kB\nMemAvailable:    5000 kB";
        let proc = [("/proc/self/mountinfo", &*mounts), ("/proc/self/cgroup", memberships), ("/proc/meminfo", machine)];
        let files = files.iter().chain(&proc).map(|(name, text)| (Path::new("/c g").join(name), format!("{text}\n")));
        let files: HashMap<_, _> = files.collect();
        Limits::reading(Box::new(move |path| files.get(path).cloned().unwrap_or_default()))
    }

    fn container(limit: u64, usage: u64) -> Option<Room> {
        Some(Room { limit, usage, is_container: true })
    }

    #[test]
    fn version_2_has_the_tightest_limit_above_the_process_less_its_cache() {
        let files = [
            ("pod/memory.max", "1000"),
            ("pod/memory.current", "900"),
            ("pod/memory.stat", "anon 500\nfile 400\nshmem 100\ninactive_file 200\nactive_file 100"),
            ("pod/app/memory.max", "max"),
            ("pod/app/memory.current", "700"),
            ("pod/app/worker/memory.max", "2000"),
            ("pod/app/worker/memory.current", "300"),
        ];
        let limits = limits("0::/pod/app/worker", "/", "cgroup2 cgroup2 rw", &files);
        assert_eq!(limits.tightest(), container(1000, 600));
        assert_eq!((limits.too_tight_for(300), limits.too_tight_for(301)), (None, container(1000, 600)));
    }

    #[test]
    fn version_1_may_be_the_root_of_its_mount() {
        let files = [
            ("memory.limit_in_bytes", "1000"),
            ("memory.usage_in_bytes", "800"),
            ("memory.stat", "inactive_file 1\ntotal_inactive_file 300"),
        ];
        let memberships = "5:cpu:/x\n4:memory:/docker/a:b\n0::/";
        let limits = limits(memberships, "/docker/a:b", "cgroup cgroup rw,memory", &files);
        assert_eq!(limits.tightest(), container(1000, 500));
    }

    #[test]
    fn without_a_limit_the_machine_is_one() {
        let files = [("memory.limit_in_bytes", "9223372036854771712"), ("memory.usage_in_bytes", "800")];
        let limits = limits("4:memory:/", "/", "cgroup cgroup rw,memory", &files);
        assert_eq!(limits.container(), None);
        assert_eq!(limits.tightest(), Some(Room { limit: 8000 << 10, usage: 3000 << 10, is_container: false }));
        assert_eq!(Limits::reading(Box::new(|_| String::new())).tightest(), None);
    }

    #[test]
    fn they_are_stale_once_the_process_is_in_another_cgroup() {
        let mut found = limits("0::/a", "/", "cgroup2 cgroup2 rw", &[]);
        assert!(!found.is_stale());
        found.read = limits("0::/b", "/", "cgroup2 cgroup2 rw", &[]).read;
        assert!(found.is_stale());
    }

    #[test]
    fn a_large_container_keeps_no_more_than_the_largest_reserve() {
        assert_eq!(container(16 << 30, 15 << 30).unwrap().spare(96 << 20), 800 << 20);
    }
}
