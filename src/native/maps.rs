//! Tells what Linux's anonymous mappings are for, by their shapes in `/proc/PID/maps`.

use std::ops::Range;

/// glibc gives each thread's arena blocks of this size and alignment, and makes the start of each accessible.
const ARENA_BLOCK: usize = 64 << 20;
/// A thread's or fiber's stack lies just above an inaccessible guard of one page, or of at most this.
const MAX_GUARD: usize = 64 << 10;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Regions {
    pub arenas: Vec<Range<usize>>,
    pub stacks: Vec<Range<usize>>,
    pub jit: Vec<Range<usize>>,
}

pub(super) struct Mapping<'a> {
    pub range: Range<usize>,
    access: &'a str,
    name: &'a str,
}

impl<'a> Mapping<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.split_ascii_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(Self { range, access: fields.next()?, name: fields.nth(3).unwrap_or_default() })
    }

    fn is_anonymous(&self) -> bool {
        self.name.is_empty() || self.name.starts_with("[anon:")
    }

    /// In a fork, what an arena's block has gained is a mapping apart from what it had before.
    fn extends_arena(&self, before: &Self) -> bool {
        let are_writable = [self, before].iter().all(|it| it.is_anonymous() && it.access == "rw-p");
        let Range { start, end } = before.range;
        are_writable && start % ARENA_BLOCK == 0 && end == self.range.start && self.range.end - start <= ARENA_BLOCK
    }

    fn is_reserved(&self) -> bool {
        self.is_anonymous() && self.access == "---p"
    }
}

impl Regions {
    pub fn parse(maps: &str) -> Self {
        let (mut mappings, mut regions) = (Vec::<Mapping>::new(), Self::default());
        for mapping in maps.lines().filter_map(Mapping::parse) {
            match mappings.last_mut() {
                Some(last) if mapping.extends_arena(last) => last.range.end = mapping.range.end,
                _ => mappings.push(mapping),
            }
        }
        for (index, mapping) in mappings.iter().enumerate() {
            let Range { start, end } = mapping.range;
            let below = mappings[..index].last().filter(|it| it.is_reserved() && it.range.end == start);
            let above = mappings.get(index + 1).filter(|it| it.is_reserved() && it.range.start == end);
            let fills_block = above.map_or(end, |rest| rest.range.end) >= end.next_multiple_of(ARENA_BLOCK);
            let list = match (mapping.name, mapping.access) {
                ("[heap]", _) => &mut regions.arenas,
                ("[stack]", _) => &mut regions.stacks,
                _ if !mapping.is_anonymous() => continue,
                (_, "r-xp" | "rwxp") => &mut regions.jit,
                (_, "rw-p") if start % ARENA_BLOCK == 0 && fills_block => &mut regions.arenas,
                (_, "rw-p") if below.is_some_and(|guard| guard.range.len() <= MAX_GUARD) => &mut regions.stacks,
                _ => continue,
            };
            list.push(start..end);
        }
        regions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arenas_stacks_and_code_are_known_by_their_shapes() {
        let maps = "\
            01000000-01100000 rw-p 00000000 00:00 0     [heap]\n\
            02000000-02001000 r-xp 00000000 fe:00 77    /opt/my app/lib.so\n\
            04000000-04021000 rw-p 00000000 00:00 0\n\
            04021000-08000000 ---p 00000000 00:00 0\n\
            08000000-0c000000 rw-p 00000000 00:00 0\n\
            10000000-10010000 rw-p 00000000 00:00 0     [anon:Ruby:GC]\n\
            11000000-11001000 ---p 00000000 00:00 0\n\
            11001000-11101000 rw-p 00000000 00:00 0\n\
            12000000-12004000 r-xp 00000000 00:00 0     [anon:Ruby:rb_yjit_reserve_addr_space]\n\
            12004000-13000000 ---p 00000000 00:00 0\n\
            13000000-13004000 rw-p 00000000 00:00 0\n\
            7f000000-7f021000 rw-p 00000000 00:00 0     [stack]\n\
            7f100000-7f102000 r-xp 00000000 00:00 0     [vdso]\n";
        let Regions { arenas, stacks, jit } = Regions::parse(maps);
        assert_eq!(arenas, [0x0100_0000..0x0110_0000, 0x0400_0000..0x0402_1000, 0x0800_0000..0x0c00_0000]);
        assert_eq!(stacks, [0x1100_1000..0x1110_1000, 0x7f00_0000..0x7f02_1000]);
        assert_eq!((jit.len(), jit[0].start), (1, 0x1200_0000));
    }

    #[test]
    fn an_arena_that_grew_after_a_fork_is_whole() {
        let maps = "\
            04000000-04021000 rw-p 00000000 00:00 0\n\
            04021000-04b06000 rw-p 00000000 00:00 0\n\
            04b06000-08000000 ---p 00000000 00:00 0\n";
        assert_eq!(Regions::parse(maps).arenas.pop(), Some(0x0400_0000..0x04b0_6000));
    }
}
