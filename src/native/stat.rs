/// What Linux's `/proc/PID/stat` says of a process or a thread.
#[derive(Debug, PartialEq, Eq)]
pub struct Stat {
    /// Such as `S` for asleep and `Z` for a zombie.
    pub state: char,
    pub parent: u32,
    pub minor_faults: u64,
    /// User and system time, in clock ticks.
    pub cpu_ticks: u64,
    pub threads: u64,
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
            threads: number(17)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_fields() {
        let stat = Stat::parse(b"9 (a) Z 7 (\xff) S 5 9 9 0 -1 4194304 120 0 1 0 30 12 0 0 20 0 3 0 88\n");
        assert_eq!(stat, Some(Stat { state: 'S', parent: 5, minor_faults: 120, cpu_ticks: 42, threads: 3 }));
        assert_eq!(Stat::parse(b""), None);
    }
}
