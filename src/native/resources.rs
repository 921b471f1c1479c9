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

    /// Counts the process that has this `/proc/PID/stat`, if it is a child of `parent`.
    pub fn add_process(&mut self, stat: &str, parent: u32) {
        let mut fields = stat.rsplit_once(')').map_or("", |(_, rest)| rest).split_ascii_whitespace();
        let count = if fields.next() == Some("Z") { &mut self.zombies } else { &mut self.children };
        *count += u32::from(fields.next().and_then(|pid| pid.parse().ok()) == Some(parent));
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
        for stat in ["9 (a) Z 7 (b) S 5 0", "10 (sleep) Z 5 0", "11 (sleep) S 55 0", ""] {
            counted.add_process(stat, 5);
        }
        assert_eq!(
            counted,
            Resources { files: 2, sockets: 1, pipes: 1, other_descriptors: 1, children: 1, zombies: 1 }
        );
    }
}
