//! Remembers how to get from each return address to the caller's frame, on x86-64. It takes no lock and no memory.

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameOffset, LittleEndian, Register, RegisterRule, X86_64};
use gimli::{UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const WORD: usize = size_of::<usize>();
/// No frame that is followed here is larger.
const MAX_FRAME_BYTES: usize = 64 << 10;
const PLACES: usize = 1 << 13;
const RULE_BITS: u32 = 26;

/// An address's low bits are its place. An entry has the others above a packed [`Rule`], so it is never torn.
static RULES: [AtomicU64; PLACES] = [const { AtomicU64::new(0) }; PLACES];

unsafe extern "C" {
    fn _Unwind_Find_FDE(address: usize, bases: *mut [usize; 3]) -> *const u8;
}

#[derive(Clone, Copy)]
enum Rule {
    /// Only the system's unwinder can follow it.
    Unusual,
    /// It has no table, as code from a JIT has none.
    Last,
    /// The frame's top lies `words` above `rbp` or `rsp`, and has the return address under it. The caller's `rbp` is
    /// `saved` words below that top, or with 0 is still in its register.
    Step { from_base: bool, words: u16, saved: u8 },
}

/// The tables of ordinary code name few registers. This keeps the hook's stack small.
struct Small;

impl UnwindContextStorage<usize> for Small {
    type Rules = [(Register, RegisterRule<usize>); 8];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

/// Calls `visit` with each frame's address until it gives false. `None` at a frame that it cannot follow.
///
/// A rule is kept only where the code `is_lasting`. Other code may be unloaded, and its successor's frames would differ.
#[inline(always)]
pub fn walk<T>(mut visitor: T, visit: impl Fn(&mut T, usize) -> bool, is_lasting: fn(usize) -> bool) -> Option<T> {
    let (mut address, mut stack, mut base): (usize, usize, usize);
    // SAFETY: it only copies registers.
    unsafe {
        std::arch::asm!("mov rax, rbp", "mov rcx, rsp", "lea rdx, [rip]",
            out("rax") base, out("rcx") stack, out("rdx") address, options(nomem, preserves_flags));
    }
    while visit(&mut visitor, address) && address != 0 {
        let (from_base, words, saved) = match Rule::at(address, is_lasting) {
            Rule::Unusual => return None,
            Rule::Last => break,
            Rule::Step { from_base, words, saved } => (from_base, usize::from(words), usize::from(saved)),
        };
        let top = if from_base { base } else { stack }.wrapping_add(words * WORD);
        if !(WORD * saved.max(1)..=MAX_FRAME_BYTES).contains(&top.wrapping_sub(stack)) || top % WORD != 0 {
            return None;
        }
        // SAFETY: by its own table, the frame of a call that has not returned has these words.
        let below_top = |words: usize| unsafe { ((top - words * WORD) as *const usize).read_volatile() };
        (address, stack, base) = (below_top(1), top, if saved == 0 { base } else { below_top(saved) });
    }
    Some(visitor)
}

impl Rule {
    #[inline]
    fn at(address: usize, is_lasting: fn(usize) -> bool) -> Self {
        let (entry, rest) = (&RULES[address % PLACES], (address / PLACES) as u64);
        let known = entry.load(Relaxed);
        if known >> RULE_BITS == rest {
            return Self::unpack(known);
        }
        let rule = Self::read(address).unwrap_or(Self::Unusual);
        if rest.leading_zeros() >= RULE_BITS && is_lasting(address) {
            entry.store(rest << RULE_BITS | rule.pack(), Relaxed);
        }
        rule
    }

    fn pack(self) -> u64 {
        match self {
            Self::Unusual => 0,
            Self::Last => 1,
            Self::Step { from_base, words, saved } => {
                2 | u64::from(from_base) | u64::from(words) << 2 | u64::from(saved) << 18
            }
        }
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        match bits & 3 {
            0 => Self::Unusual,
            1 => Self::Last,
            kind => Self::Step { from_base: kind == 3, words: (bits >> 2) as u16, saved: (bits >> 18) as u8 },
        }
    }

    #[cold]
    #[inline(never)]
    fn read(address: usize) -> Option<Self> {
        // A call may be its function's last instruction, so the return address itself can be the next function's.
        let call = address - 1;
        // SAFETY: it takes any address, and writes only the three words.
        let entry = unsafe { _Unwind_Find_FDE(call, &mut [0; 3]) };
        if entry.is_null() {
            return Some(Self::Last);
        }
        // SAFETY: code that is on the stack stays loaded. Its entry begins with its length and with how far back its
        // common part lies, in the same section.
        let (bytes, offset) = unsafe {
            let [length, back] = entry.cast::<[u32; 2]>().read_unaligned();
            let offset = (back as usize).checked_sub(4).filter(|_| length != u32::MAX)?;
            (std::slice::from_raw_parts(entry.sub(offset), offset + 4 + length as usize), offset)
        };
        let section = EhFrame::new(bytes, LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(bytes.as_ptr() as u64);
        let table = section.fde_from_offset(&bases, EhFrameOffset(offset), EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::<usize, Small>::new_in();
        let row = table.unwind_info_for_address(&section, &bases, &mut context, call as u64).ok()?;
        Self::of(row).filter(|_| !table.is_signal_trampoline())
    }

    fn of(row: &UnwindTableRow<usize, Small>) -> Option<Self> {
        let in_words = |bytes: i64| (bytes % WORD as i64 == 0).then_some(bytes / WORD as i64);
        let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
        let saved = match row.register(X86_64::RBP) {
            RegisterRule::Undefined | RegisterRule::SameValue => 0,
            RegisterRule::Offset(offset) => in_words(offset.checked_neg()?)?.try_into().ok()?,
            _ => return None,
        };
        let is_plain = [X86_64::RBP, X86_64::RSP].contains(&register)
            && row.register(X86_64::RA) == RegisterRule::Offset(-(WORD as i64))
            && row.register(X86_64::RSP) == RegisterRule::Undefined;
        let words = in_words(offset)?.try_into().ok()?;
        is_plain.then_some(Self::Step { from_base: register == X86_64::RBP, words, saved })
    }
}
