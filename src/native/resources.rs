use super::Stat;
use serde::{Deserialize, Serialize};

/// A process's open descriptors and its children, by kind. It has no path and no address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub files: u32,
    pub sockets: u32,
    pub pipes: u32,
    /// Such as those of epoll, inotify and timers.
    pub other_descriptors: u32,
    pub children: u32,
    /// Children that have ended, and that nobody has waited for.
    pub zombies: u32,
}

impl Resources {
    /// `target` is what the descriptor's link in `/proc` says.
    pub fn add_descriptor(&mut self, target: &[u8]) {
        *match target {
            [b'/', ..] => &mut self.files,
            _ if target.starts_with(b"socket:") => &mut self.sockets,
            _ if target.starts_with(b"pipe:") => &mut self.pipes,
            _ => &mut self.other_descriptors,
        } += 1;
    }

    /// Counts a process if it is a child of `parent`.
    pub fn add_process(&mut self, stat: &Stat, parent: u32) {
        *if stat.state == 'Z' { &mut self.zombies } else { &mut self.children } += u32::from(stat.parent == parent);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_and_children_are_counted_by_kind() {
        let mut counted = Resources::default();
        for target in ["/dev/null", "/tmp/pipe:x", "socket:[7]", "pipe:[8]", "anon_inode:[eventfd]"] {
            counted.add_descriptor(target.as_bytes());
        }
        for (state, parent) in [('S', 5), ('Z', 5), ('S', 55)] {
            counted.add_process(&Stat { state, parent, ..Stat::default() }, 5);
        }
        assert_eq!(
            counted,
            Resources { files: 2, sockets: 1, pipes: 1, other_descriptors: 1, children: 1, zombies: 1 }
        );
    }
}
