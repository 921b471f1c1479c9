/// The flag of a process that has not called `exec` since its fork.
const FORKED_WITHOUT_EXEC: u64 = 0x40;

/// What Linux's `/proc/PID/stat` says of a process or a thread.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Stat {
    /// Such as `S` for asleep and `Z` for a zombie.
    pub state: char,
    pub parent: u32,
    pub minor_faults: u64,
    /// User and system time, in clock ticks.
    pub cpu_ticks: u64,
    /// The same of the children that it has waited for.
    pub children_ticks: u64,
    pub threads: u64,
    /// In ticks since the machine started.
    pub started: u64,
    pub is_fork: bool,
    /// Where its stack began, which a fork keeps. It is 0 for another user's process.
    pub stack: u64,
    /// Its parent gets no signal when it ends.
    pub is_silent: bool,
}

impl Stat {
    /// The fields follow the process's name, which is in brackets and may have any byte.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(text);
        let fields: Vec<_> = text.rsplit_once(')')?.1.split_ascii_whitespace().collect();
        let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
        Some(Self {
            state: fields.first()?.parse().ok()?,
            parent: fields.get(1)?.parse().ok()?,
            minor_faults: number(7)?,
            cpu_ticks: number(11)? + number(12)?,
            children_ticks: number(13)? + number(14)?,
            threads: number(17)?,
            started: number(19)?,
            is_fork: number(6)? & FORKED_WITHOUT_EXEC != 0,
            stack: number(25).unwrap_or(0),
            is_silent: number(35) == Some(0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_fields() {
        let stat = Stat::parse(b"9 (a) Z 7 (\xff) S 5 9 9 0 -1 4194304 120 0 1 0 30 12 0 0 20 0 3 0 88\n");
        let times = Stat { cpu_ticks: 42, started: 88, ..Stat::default() };
        assert_eq!(stat, Some(Stat { state: 'S', parent: 5, minor_faults: 120, threads: 3, ..times }));
        assert_eq!(Stat::parse(b""), None);
    }
}
