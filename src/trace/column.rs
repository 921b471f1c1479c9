//! A list of numbers that a file holds as one text.

use super::names::Quoted;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// It is written with one width for all, as "007 120 043". A JSON array takes several times as long to read, because
/// the processor cannot foresee where each number ends.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Column(pub Vec<u64>);

impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut digits = itoa::Buffer::new();
        let width = self.0.iter().max().map_or(0, |&most| digits.format(most).len());
        let mut text = String::with_capacity(self.0.len() * (width + 1));
        for &number in &self.0 {
            let digits = digits.format(number);
            text.extend(std::iter::repeat_n('0', width - digits.len()));
            text.extend([digits, " "]);
        }
        serializer.serialize_str(text.trim_end())
    }
}

impl<'de> Deserialize<'de> for Column {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&Quoted::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("expected numbers of one width"))
    }
}

impl Column {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn parse(text: &str) -> Option<Self> {
        let width = text.find(' ').unwrap_or(text.len());
        let fields = text.as_bytes().chunks(width + 1);
        let mut numbers = Vec::with_capacity(fields.len());
        for field in fields {
            let (digits, [] | [b' ']) = field.split_at_checked(width.max(1))? else { return None };
            let append = |sum: u64, &digit| sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into());
            numbers.push(digits.iter().try_fold(0, append)?);
        }
        Some(Self(numbers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_values_in_one_width() {
        for (numbers, text) in [(vec![], ""), (vec![0], "0"), (vec![7, 120], "007 120")] {
            assert_eq!(serde_json::to_value(Column(numbers.clone())).unwrap(), text);
            assert_eq!(Column::parse(text), Some(Column(numbers)));
        }
        assert_eq!(Column::parse(&u64::MAX.to_string()), Some(Column(vec![u64::MAX])));
    }

    #[test]
    fn any_other_text_is_refused() {
        for text in [" ", " 1", "1 22", "22 1", "1  2", "11 2233", "1,2", "-1", "1 é", "18446744073709551616"] {
            assert_eq!(Column::parse(text), None, "{text}");
        }
    }
}
