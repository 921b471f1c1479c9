//! The names of local variables, from an instruction sequence's private table.

use super::object::Object;
use super::probe::{Probe, WORD, word};
use super::samples::{intern, sample};
use magnus::Ruby;
use rb_sys::{ID, VALUE};
use std::ffi::CString;
use std::slice;

/// Words of a scope's slot: its code, its environment pointer and the start of its values.
const SCOPE_CODE: usize = 1;
const SCOPE_POINTER: usize = 2;
const SCOPE_VALUES: usize = 3;
/// The word of an instruction sequence's slot that points to its body.
pub const CODE_BODY: usize = 2;
/// Locals end this many words before the environment pointer.
const BOOKKEEPING_WORDS: usize = 2;
/// How far into a body the check looks.
pub const BODY_WORDS: usize = 48;

/// Where an instruction sequence's body keeps its locals' names.
#[derive(Clone, Copy, PartialEq)]
pub struct ScopeLayout {
    /// In words.
    names: usize,
    /// In 32-bit units.
    count: usize,
}

impl ScopeLayout {
    /// Two samples of different sizes must agree, so that no other field passes for the count.
    pub fn check(ruby: &Ruby, probe: &Probe) -> Option<Self> {
        Self::find(ruby, probe, 11).filter(|&layout| Self::find(ruby, probe, 17) == Some(layout))
    }

    fn find(ruby: &Ruby, probe: &Probe, count: usize) -> Option<Self> {
        let locals: Vec<_> = (0..count).map(|index| format!("heapscope_{index}")).collect();
        let (block, _pause) = sample(ruby, &format!("->({}) {{ -> {{}} }}.call(*0...{count})", locals.join(",")))?;
        let ids: Vec<_> = locals.into_iter().flat_map(CString::new).map(|name| intern(&name) as usize).collect();

        // A Proc's struct has its environment pointer second, and the word after that pointer is the scope.
        let pointer = probe.word(block.data()?, 1)?;
        let scope = probe.words(probe.word(pointer, 1)?, SCOPE_VALUES + 1);
        let values = pointer.checked_sub((count + BOOKKEEPING_WORDS) * WORD)?;
        let fixnums = (0..count).map(|index| index << 1 | 1);
        if scope.get(SCOPE_POINTER..)? != [pointer, values] || !probe.words(values, count).into_iter().eq(fixnums) {
            return None;
        }

        let body = probe.words(probe.word(scope[SCOPE_CODE], CODE_BODY)?, BODY_WORDS);
        let names = body.iter().position(|&table| probe.words(table, count) == ids)?;
        let bytes: Vec<u8> = body.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let mut halves = bytes.chunks(4).enumerate().skip((names + 1) * WORD / 4);
        Some(Self { names, count: halves.find(|(_, half)| *half == (count as u32).to_ne_bytes())?.0 })
    }

    /// Where one of the `count` variables before an environment pointer is.
    pub fn address(pointer: usize, count: usize, index: usize) -> usize {
        pointer - (count + BOOKKEEPING_WORDS - index) * WORD
    }

    /// The names and values of a scope's variables.
    pub fn captured(self, scope: Object) -> impl Iterator<Item = (ID, VALUE)> {
        let words = scope.words();
        let built = scope.imemo_name() == Some(c"env") && words[SCOPE_POINTER] != 0;
        // SAFETY: a scope's code is null or an object that it keeps alive.
        let code = built.then(|| unsafe { Object::new(words[SCOPE_CODE]) }).flatten();
        // SAFETY: a scope owns the values from their start to its environment pointer.
        unsafe { self.locals(code, words[SCOPE_VALUES] as usize, words[SCOPE_POINTER] as usize) }
    }

    /// The names and values of the variables of `code` that lie before an environment pointer.
    ///
    /// # Safety
    /// If there is code, the words from `start` to `pointer` can be read for as long as the result is used.
    pub unsafe fn locals(
        self,
        code: Option<Object>,
        start: usize,
        pointer: usize,
    ) -> impl Iterator<Item = (ID, VALUE)> {
        let body =
            code.filter(|code| code.imemo_name() == Some(c"iseq")).map_or(0, |code| code.words()[CODE_BODY] as usize);
        let (mut names, mut values): (&[ID], &[VALUE]) = (&[], &[]);
        if body != 0 {
            // SAFETY: the body's layout was checked, and the values are read only if they lie after `start`.
            unsafe {
                let (table, count) = (word(body, self.names), *(body as *const u32).add(self.count) as usize);
                let first = pointer.checked_sub((count + BOOKKEEPING_WORDS) * WORD).filter(|&first| first >= start);
                if let Some(first) = first.filter(|_| table != 0) {
                    names = slice::from_raw_parts(table as *const ID, count);
                    values = slice::from_raw_parts(first as *const VALUE, count);
                }
            }
        }
        names.iter().copied().zip(values.iter().copied())
    }
}
