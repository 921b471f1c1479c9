//! Reads the tokens of one line. `None` means that the line does not go on as expected.

use memchr::{memchr, memchr2};

const NOT_HEX: u8 = 0xff;
const HEX: [u8; 256] = {
    let (mut table, mut digit) = ([NOT_HEX; 256], 0);
    while digit < 16 {
        table[b"0123456789abcdef"[digit] as usize] = digit as u8;
        digit += 1;
    }
    table
};

pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// Steps over `text` if it comes next.
    #[inline(always)]
    pub fn eat<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        match self.0.split_first_chunk::<N>() {
            Some((first, rest)) if first == text => {
                self.0 = rest;
                true
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub fn expect<const N: usize>(&mut self, text: &[u8; N]) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// A quoted address. Ruby 3.1 writes a null one without digits.
    #[inline(always)]
    pub fn address(&mut self) -> Option<u64> {
        self.expect(b"\"0x")?;
        let mut address = 0;
        for (index, &byte) in self.0.iter().take(17).enumerate() {
            match HEX[usize::from(byte)] {
                NOT_HEX => {
                    self.0 = &self.0[index + 1..];
                    return (byte == b'"').then_some(address);
                }
                digit => address = address << 4 | u64::from(digit),
            }
        }
        None
    }

    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let (mut number, mut digits) = (0u64, 0);
        while let Some(digit @ b'0'..=b'9') = self.0.get(digits) {
            number = number.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
            digits += 1;
        }
        self.0 = &self.0[digits..];
        (digits > 0).then_some(number)
    }

    /// The rest of a short text that has no escapes, after its opening quote.
    #[inline(always)]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        self.take(self.0.iter().position(|&byte| byte == b'"')?)
    }

    /// The rest of a JSON string, with its escapes as they are. Ruby 3.1 puts a NUL after one that it garbled.
    #[inline]
    pub fn escaped(&mut self) -> Option<&'a [u8]> {
        let mut end = 0;
        loop {
            end += memchr2(b'"', b'\\', self.0.get(end..)?)?;
            if self.0[end] == b'"' {
                return self.take(end);
            }
            if self.0.get(end + 6) == Some(&0) {
                return None;
            }
            end += 2;
        }
    }

    /// The rest of a text that Ruby did not escape. It ends at the quote before another key or the line's end.
    ///
    /// In a damaged dump that quote could be in a later line, and the text would take in a String's value.
    #[inline]
    pub fn unescaped(&mut self) -> Option<&'a [u8]> {
        let mut end = 0;
        loop {
            end += memchr(b'"', &self.0[end..])?;
            let rest = &self.0[end..];
            if rest.strip_prefix(b"\", \"").is_some_and(starts_with_key) || rest == b"\"}" {
                return self.take(end);
            }
            if [&b"\"address\":"[..], b"\"type\":", b"\"value\":", b"\",\""].iter().any(|key| rest.starts_with(key)) {
                return None;
            }
            end += 1;
        }
    }

    /// Steps over the value of a key that is of no use.
    #[inline]
    pub fn skip_value(&mut self) -> Option<()> {
        let end = match self.0.first()? {
            b'"' => return self.expect(b"\"").and_then(|()| self.escaped()).map(drop),
            b' ' | b'\t' => return None,
            b'{' => memchr(b'}', self.0)? + 1,
            b'[' => memchr(b']', self.0)? + 1,
            _ => self.0.iter().position(|byte| matches!(byte, b',' | b'}'))?,
        };
        self.0 = &self.0[end..];
        Some(())
    }

    /// Takes the text before the quote at `end`.
    #[inline(always)]
    fn take(&mut self, end: usize) -> Option<&'a [u8]> {
        let text = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Some(text)
    }
}

#[inline(always)]
fn starts_with_key(text: &[u8]) -> bool {
    let length = text.iter().take_while(|byte| matches!(byte, b'_'..=b'z')).count();
    text[length..].starts_with(b"\":")
}
