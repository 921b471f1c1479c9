//! Folds generated names together. A leak by ever new names would otherwise make new paths, and none would grow.

use std::borrow::Cow;

/// Shorter words of hexadecimal digits, such as `ec2`, were typed by a person.
const MIN_HEX_ID: usize = 4;
/// One digit on the end of a word is a version, as in `V1` or `oauth2`.
const MIN_SERIAL_DIGITS: usize = 2;

/// `@cache_17` and `@cache_9f3a` both become `@cache_*`.
pub(super) fn fold_name(name: &str) -> Cow<'_, str> {
    if !name.bytes().any(|byte| byte.is_ascii_digit()) {
        return name.into();
    }
    let mut folded = String::with_capacity(name.len());
    for word in runs(name, u8::is_ascii_alphanumeric) {
        if is_id(word) {
            folded.push('*');
        } else {
            let serial = |part: &str| part.len() >= MIN_SERIAL_DIGITS && part.as_bytes()[0].is_ascii_digit();
            folded.extend(runs(word, u8::is_ascii_digit).map(|part| if serial(part) { "*" } else { part }));
        }
    }
    folded.into()
}

fn is_id(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    digits == word.len() || (digits > 0 && word.len() >= MIN_HEX_ID && word.bytes().all(|b| b.is_ascii_hexdigit()))
}

/// Splits where `test` changes its answer. It accepts only ASCII, so no character is cut.
fn runs(text: &str, test: fn(&u8) -> bool) -> impl Iterator<Item = &str> {
    let mut start = 0;
    text.as_bytes().chunk_by(move |a, b| test(a) == test(b)).map(move |run| {
        start += run.len();
        &text[start - run.len()..start]
    })
}

#[cfg(test)]
mod tests {
    use super::fold_name;

    #[test]
    fn folds_serial_numbers_and_hexadecimal_ids() {
        assert_eq!(fold_name("@cache_7"), "@cache_*");
        assert_eq!(fold_name("ctx_9f3a"), "ctx_*");
        assert_eq!(fold_name("Report1234"), "Report*");
        assert_eq!(fold_name("Thread \"puma srv tp 001\""), "Thread \"puma srv tp *\"");
        assert_eq!(fold_name("@größe_12"), "@größe_*");
    }

    #[test]
    fn keeps_names_that_people_type() {
        for name in ["V1", "@oauth2_token", "ec2", "@facade", "$outbound_calls"] {
            assert_eq!(fold_name(name), name);
        }
    }
}
