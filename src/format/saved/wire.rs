//! The body's primitives. A number is an unsigned LEB128, a text is its size and its UTF-8, and what is optional
//! follows a flag.

use crate::{Cancel, Error, Result, TryPush};
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, ErrorKind, Read};

/// The most that a body may unpack to, which is room for about 300 million objects.
const MAX_BODY_BYTES: u64 = 4 << 30;
const BUFFER_BYTES: usize = 64 << 10;

pub fn damaged(fault: &str) -> Error {
    Error::BadFile(format!("the saved heap is damaged: {fault}"))
}

fn overlong() -> Error {
    damaged("more follows its end")
}

#[cold]
fn out_of_range() -> Error {
    damaged("a number is out of range")
}

/// A number that ends within these bytes, and its size. It does not branch on the size, which no processor can foresee.
#[inline(always)]
fn short_number(bytes: [u8; 4]) -> Option<(u64, usize)> {
    let word = u32::from_le_bytes(bytes);
    let ends = std::num::NonZero::new(!word & 0x8080_8080)?;
    let own = word & (ends.get() ^ (ends.get() - 1));
    let number = (0..4).fold(0, |number, byte| number | ((own >> byte) & (0x7f << (7 * byte))));
    Some((number.into(), ends.trailing_zeros() as usize / 8 + 1))
}

pub fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::UnexpectedEof => Error::BadFile("the saved heap is cut off".into()),
        ErrorKind::InvalidInput | ErrorKind::InvalidData => damaged("its compression or checksum is wrong"),
        _ => cause.into(),
    }
}

#[derive(Default)]
pub struct Output(pub Vec<u8>);

impl Output {
    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) -> Result<()> {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.try_push(rest as u8 | 0x80)?;
            rest >>= 7;
        }
        self.0.try_push(rest as u8)
    }

    #[inline]
    pub fn count(&mut self, count: usize) -> Result<()> {
        self.number(count as u64)
    }

    /// An id, as its zigzagged distance from `previous`, which it then replaces.
    #[inline]
    pub fn step(&mut self, previous: &mut u32, id: u32) -> Result<()> {
        let distance = id.wrapping_sub(std::mem::replace(previous, id)) as i32;
        self.number(((distance << 1) ^ (distance >> 31)) as u32)
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        self.count(text.len())?;
        text.bytes().try_for_each(|byte| self.0.try_push(byte))
    }

    pub fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T) -> Result<()>) -> Result<()> {
        self.number(value.is_some())?;
        value.map_or(Ok(()), |value| write(self, value))
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T) -> Result<()>) -> Result<()> {
        self.count(items.len())?;
        items.iter().try_for_each(|item| write(self, item))
    }
}

/// Reads one gzip member at a time.
pub struct Input<'a, R> {
    input: GzDecoder<R>,
    cancel: &'a Cancel,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    allowance: u64,
}

impl<'a, R: BufRead> Input<'a, R> {
    pub fn new(input: R, cancel: &'a Cancel) -> Self {
        let input = GzDecoder::new(input);
        Self { input, cancel, buffer: vec![0; BUFFER_BYTES], unread: 0..0, allowance: MAX_BODY_BYTES }
    }

    /// Goes on to the next member.
    pub fn next_member(mut self) -> Result<Self> {
        self.end_member()?;
        Ok(Self { input: GzDecoder::new(self.input.into_inner()), ..self })
    }

    /// This member is the file's last.
    pub fn end(mut self) -> Result<()> {
        self.end_member()?;
        if self.input.get_mut().fill_buf().map_err(unreadable)?.is_empty() { Ok(()) } else { Err(overlong()) }
    }

    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let number = match self.buffer[self.unread.clone()].first_chunk().and_then(|&bytes| short_number(bytes)) {
            Some((number, size)) => {
                self.unread.start += size;
                number
            }
            None => self.number_by_bytes()?,
        };
        T::try_from(number).map_err(|_| out_of_range())
    }

    #[cold]
    fn number_by_bytes(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return u64::try_from(number).map_err(|_| out_of_range());
            }
        }
        Err(damaged("a number has no end"))
    }

    #[inline(always)]
    pub fn step(&mut self, previous: &mut u32) -> Result<u32> {
        let zigzag: u32 = self.number()?;
        *previous = previous.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg());
        Ok(*previous)
    }

    pub fn flag(&mut self) -> Result<bool> {
        match self.byte()? {
            byte @ (0 | 1) => Ok(byte == 1),
            _ => Err(damaged("a flag is neither set nor clear")),
        }
    }

    pub fn text(&mut self) -> Result<String> {
        let (size, mut bytes) = (self.number::<u32>()? as usize, Vec::new());
        bytes.try_reserve_exact(size.min(BUFFER_BYTES))?;
        (0..size).try_for_each(|_| bytes.try_push(self.byte()?))?;
        String::from_utf8(bytes).map_err(|_| damaged("a name is not UTF-8"))
    }

    pub fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.flag()? { read(self).map(Some) } else { Ok(None) }
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.number::<u32>()? {
            items.try_push(read(self)?)?;
        }
        Ok(items)
    }

    /// Reaching the end is what verifies the checksum.
    fn end_member(&mut self) -> Result<()> {
        if self.unread.is_empty() && !self.refill()? { Ok(()) } else { Err(overlong()) }
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        loop {
            if let Some(index) = self.unread.next() {
                return Ok(self.buffer[index]);
            }
            if !self.refill()? {
                return Err(damaged("it holds less than it lists"));
            }
        }
    }

    #[cold]
    fn refill(&mut self) -> Result<bool> {
        self.cancel.check()?;
        let size = self.input.read(&mut self.buffer).map_err(unreadable)?;
        self.unread = 0..size;
        self.allowance = self.allowance.checked_sub(size as u64).ok_or_else(|| {
            Error::BadFile(format!("the saved heap unpacks to more than the limit of {} GB", MAX_BODY_BYTES >> 30))
        })?;
        Ok(size > 0)
    }
}
