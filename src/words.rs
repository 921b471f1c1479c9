//! Numbers and names as every report shows them.

/// "1,234", and "0.5" for a small fraction.
pub fn count(number: f64) -> String {
    if number.abs() < 10.0 || !number.is_finite() {
        return format!("{number:.1}").trim_end_matches(".0").into();
    }
    let digits = format!("{:.0}", number.abs().round());
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0.0 { "-" } else { "" }, groups.join(","))
}

pub(crate) fn objects(number: f64) -> String {
    let number = count(number);
    format!("{number} {}", if number == "1" { "object" } else { "objects" })
}

/// A KB is 1,024 bytes.
pub fn bytes(mut size: f64) -> String {
    for unit in ["B", "KB", "MB", "GB"] {
        if size.abs() < 1023.5 {
            return format!("{} {unit}", count(size));
        }
        size /= 1024.0;
    }
    format!("{} TB", count(size))
}

/// The first and last of a series.
pub(crate) fn span(series: &[i64], show: fn(f64) -> String) -> String {
    let end = |value: Option<&i64>| show(value.map_or(0.0, |&value| value as f64));
    format!("{} → {}", end(series.first()), end(series.last()))
}

/// A Ruby Regexp literal that matches `text`.
pub(crate) fn pattern(text: &str) -> String {
    let escape = |c: char| r"\/.*+?^$|#()[]{}".contains(c).then_some('\\').into_iter().chain([c]);
    let escaped: String = text.chars().flat_map(escape).collect();
    // A bare constant such as LOG is part of too many other paths.
    let is_bare = escaped == text && text.ends_with(|last: char| last.is_ascii_alphanumeric() || last == '_');
    // A shell and YAML would take a quote for the end of the pattern.
    let escaped = escaped.replace('\'', r"\x27");
    if is_bare { format!(r"/^{escaped}\b/") } else { format!("/{escaped}/") }
}

/// 64-bit FNV-1a. People store fingerprints, so the function must never change.
pub(crate) fn fingerprint(text: &str) -> String {
    let hash = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:016x}")
}
