//! Counts this process's descriptors and children.

use heapscope_core::native::{Resources, Stat};
use std::os::unix::ffi::OsStrExt;
use std::{fs, mem, process};

/// `None` without `/proc`, and when no descriptor is left to read it with.
pub fn resources() -> Option<Resources> {
    let mut counted = Resources::default();
    for entry in fs::read_dir("/proc/self/fd").ok()?.flatten() {
        // The listing's own descriptor is the only one that leads into this process's folder.
        let target = fs::read_link(entry.path()).ok().filter(|it| !(it.starts_with("/proc") && it.ends_with("fd")));
        target.inspect(|target| counted.add_descriptor(target.as_os_str().as_bytes()));
    }
    if has_children() {
        let is_process = |entry: &fs::DirEntry| entry.file_name().as_bytes().iter().all(u8::is_ascii_digit);
        let stats = fs::read_dir("/proc")
            .ok()?
            .flatten()
            .filter(is_process)
            .filter_map(|it| Stat::parse(&fs::read(it.path().join("stat")).ok()?));
        stats.for_each(|stat| counted.add_process(&stat, process::id()));
    }
    Some(counted)
}

fn has_children() -> bool {
    // SAFETY: `siginfo_t` is plain data. With these flags, the call neither waits nor reaps.
    unsafe { libc::waitid(libc::P_ALL, 0, &mut mem::zeroed(), libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) == 0 }
}
