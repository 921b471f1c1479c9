//! What a process and its descendants take together, from `/proc` alone.
//!
//! A sum of their RSS counts each shared page once for every process. PSS divides the page among them, so it adds up.

use super::Stat;
use super::room::field;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::fs;
use std::path::PathBuf;

/// Linux reports times in these, whatever the rate of its own clock.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug, PartialEq, Serialize)]
pub struct Member {
    pub pid: u32,
    pub ppid: u32,
    /// Its program's, and never its title, which may hold a job's arguments.
    pub name: String,
    pub rss_bytes: u64,
    pub pss_bytes: u64,
    pub private_bytes: u64,
    pub shared_bytes: u64,
    /// With its waited-for children's.
    pub cpu_seconds: f64,
    /// Otherwise the system did not tell what it shares, and all of its RSS counts as private.
    pub exact: bool,
    /// It is a fork that has started no other program.
    pub forked: bool,
    /// It is one of heapscope's passing copies of its parent.
    pub copy: bool,
}

/// Where Linux shows its processes.
pub struct Proc(pub(super) PathBuf);

impl Default for Proc {
    fn default() -> Self {
        Self("/proc".into())
    }
}

impl Proc {
    /// Each parent comes before its children, and those come oldest first. A zombie is left out.
    pub fn family(&self, pid: u32) -> Vec<Member> {
        self.members(pid).collect()
    }

    /// The same, each read only when it is asked for.
    pub(super) fn members(&self, pid: u32) -> impl Iterator<Item = Member> {
        [pid].into_iter().chain(self.descendants(pid)).filter_map(|pid| self.member(pid))
    }

    pub fn descendants(&self, pid: u32) -> Vec<u32> {
        let mut children = FxHashMap::<_, Vec<_>>::default();
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        for other in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&it| it != pid) {
            self.stat(other).inspect(|stat| children.entry(stat.parent).or_default().push((stat.started, other)));
        }
        let (mut found, mut waiting) = (Vec::new(), vec![pid]);
        while let Some(parent) = waiting.pop() {
            found.extend((parent != pid).then_some(parent));
            let mut below = children.remove(&parent).unwrap_or_default();
            below.sort_unstable();
            waiting.extend(below.iter().rev().map(|child| child.1));
        }
        found
    }

    /// The highest of the processes that this one was forked from and that still run the same program, or itself.
    pub fn master_of(&self, pid: u32) -> u32 {
        let above = |&pid: &u32| {
            let stat = self.stat(pid).filter(|stat| stat.is_fork && stat.stack != 0)?;
            (self.stat(stat.parent)?.stack == stat.stack).then_some(stat.parent)
        };
        std::iter::successors(Some(pid), above).last().unwrap_or(pid)
    }

    /// The part of its RSS that no file backs. Unlike PSS, it costs the kernel nothing to tell.
    pub(super) fn anonymous_bytes(&self, pid: u32) -> Option<u64> {
        Some(field(&self.text(pid, "status"), "RssAnon:")? << 10)
    }

    pub(super) fn path(&self, pid: u32, name: &str) -> PathBuf {
        self.0.join(format!("{pid}/{name}"))
    }

    /// Empty once the process has gone, and if only its own user may read the file.
    pub(super) fn text(&self, pid: u32, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(pid, name)).unwrap_or_default()).into_owned()
    }

    fn stat(&self, pid: u32) -> Option<Stat> {
        Stat::parse(&fs::read(self.path(pid, "stat")).ok()?)
    }

    /// Before Linux 4.14 there is only `smaps`, which has the same lines for each mapping.
    fn member(&self, pid: u32) -> Option<Member> {
        let exact = ["smaps_rollup", "smaps"].iter().find_map(|name| sizes(&self.text(pid, name)));
        let rough = || field(&self.text(pid, "status"), "VmRSS:").map(|kilobytes| [kilobytes << 10; 3]);
        let [rss_bytes, pss_bytes, private_bytes] = exact.or_else(rough)?;
        let name = self.text(pid, "comm").trim_end().into();
        // This comes last, so that a process that ended while it was read is left out.
        let stat = self.stat(pid).filter(|stat| !matches!(stat.state, 'Z' | 'X'))?;
        Some(Member {
            pid,
            ppid: stat.parent,
            copy: stat.is_fork && stat.is_silent && name == "heapscope",
            name,
            rss_bytes,
            pss_bytes,
            private_bytes,
            shared_bytes: rss_bytes.saturating_sub(private_bytes),
            cpu_seconds: (stat.cpu_ticks + stat.children_ticks) as f64 / TICKS_PER_SECOND,
            exact: exact.is_some(),
            forked: stat.is_fork,
        })
    }
}

/// RSS, PSS and the private bytes.
fn sizes(smaps: &str) -> Option<[u64; 3]> {
    let sum = |name| smaps.lines().filter_map(|line| field(line, name)).sum::<u64>() << 10;
    Some([sum("Rss:"), sum("Pss:"), sum("Private_Clean:") + sum("Private_Dirty:")]).filter(|sizes| sizes[1] > 0)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A `/proc` of plain files.
    pub struct Fake(pub Proc);

    impl Fake {
        pub fn new() -> Self {
            Self(Proc(std::env::temp_dir().join(format!("heapscope-proc-{}", fastrand::u64(..)))))
        }

        pub fn write(&self, pid: u32, name: &str, bytes: impl AsRef<[u8]>) {
            fs::create_dir_all(self.0.path(pid, "")).unwrap();
            fs::write(self.0.path(pid, name), bytes).unwrap();
        }

        /// A fork of 100 KB, which shares 60 KB with one other. It started at `1000 - pid`.
        pub fn add(&self, pid: u32, state: char, parent: u32, stack: u64) {
            let times = format!("0 0 0 0 30 10 7 3 20 0 1 0 {}", 1000 - pid);
            self.write(pid, "stat", format!("{pid} (a) {state} {parent} 1 1 0 -1 64 {times} 0 0 0 0 0 {stack}"));
            self.write(pid, "status", "VmRSS:\t  100 kB\nRssAnon:\t  90 kB\n");
            let rollup = "Rss:  100 kB\nPss:  70 kB\nPss_Anon: 65 kB\nPrivate_Clean: 5 kB\nPrivate_Dirty: 35 kB\n";
            self.write(pid, "smaps_rollup", rollup);
        }

        pub fn remove(&self, pid: u32, name: &str) {
            fs::remove_file(self.0.path(pid, name)).unwrap();
        }
    }

    impl Drop for Fake {
        fn drop(&mut self) {
            fs::remove_dir_all(&self.0.0).unwrap();
        }
    }

    #[test]
    fn parents_come_first_and_then_the_oldest_and_the_dead_are_left_out() {
        let fake = Fake::new();
        let tree = [(1, 'S', 0), (5, 'S', 1), (6, 'S', 5), (7, 'R', 5), (8, 'S', 7), (9, 'Z', 5), (10, 'S', 5)];
        tree.into_iter().for_each(|(pid, state, parent)| fake.add(pid, state, parent, 0));
        ["smaps_rollup", "status"].into_iter().for_each(|name| fake.remove(10, name));
        let family = fake.0.family(5);
        assert_eq!(family.iter().map(|it| it.pid).collect::<Vec<_>>(), [5, 7, 8, 6]);
        assert_eq!((family[0].pss_bytes, family[0].shared_bytes, family[0].cpu_seconds), (70 << 10, 60 << 10, 0.5));
        assert_eq!(fake.0.family(99), []);
    }

    #[test]
    fn without_a_rollup_the_mappings_are_summed_and_without_those_all_is_private() {
        let fake = Fake::new();
        fake.add(5, 'S', 1, 0);
        let sizes = || fake.0.family(5).pop().map(|it| (it.pss_bytes >> 10, it.private_bytes >> 10, it.exact));
        fake.remove(5, "smaps_rollup");
        assert_eq!(sizes(), Some((100, 100, false)));
        fake.write(5, "smaps", "1000-9000 rw-p 0 00:00 0\nRss: 20 kB\nPss: 12 kB\nPrivate_Dirty: 4 kB\n".repeat(3));
        assert_eq!(sizes(), Some((36, 12, true)));
    }

    #[test]
    fn the_master_is_the_last_process_above_that_runs_the_same_program() {
        let fake = Fake::new();
        let tree = [(1, 0, 500), (5, 1, 700), (6, 5, 700), (7, 6, 700), (8, 1, 0), (9, 8, 0)];
        tree.into_iter().for_each(|(pid, parent, stack)| fake.add(pid, 'S', parent, stack));
        assert_eq!([7, 5, 9].map(|pid| fake.0.master_of(pid)), [5, 5, 9]);
    }
}
