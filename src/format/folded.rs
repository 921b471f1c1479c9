//! The folded stacks of flamegraph.pl: frames joined by semicolons, a space, and a weight.

use super::Stacks;

impl Stacks<'_> {
    pub fn to_folded(&self) -> String {
        let names: Vec<_> = self.frames.iter().map(|frame| escape(frame.name)).collect();
        let lines = self.weighted().map(|sample| {
            let stack: Vec<_> = sample.stack.iter().map(|&frame| names[frame].as_str()).collect();
            format!("{} {}\n", stack.join(";"), sample.weight)
        });
        lines.collect()
    }
}

/// The format has no quoting, so what would end a frame or a line, or command a terminal, is spelled out.
fn escape(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    for character in name.chars() {
        match character {
            ';' => text.push_str("\\x3B"),
            '\\' | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                text.extend(character.escape_default());
            }
            _ if character.is_control() => text.extend(character.escape_default()),
            _ => text.push(character),
        }
    }
    text
}
