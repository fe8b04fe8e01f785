//! Text that a peer chose.

/// Spells out control characters, so that a name or a message cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let spell = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(spell).collect()
}
