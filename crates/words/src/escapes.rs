//! Keeps users' text from acting in a terminal, a spreadsheet or Markdown.

use std::borrow::Cow;

/// Characters that steer a terminal or reorder the text around them.
pub fn is_steering(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with every steering character spelt out as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_steering) {
        return text.into();
    }
    let spell = |c: char| if is_steering(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(spell).collect::<String>().into()
}

/// Whether a spreadsheet would run this cell, or would once the quotes that guard it were gone.
fn is_formula(cell: &str) -> bool {
    cell.trim_start_matches('\'')
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}

/// The cell as a spreadsheet must get it to keep it as text.
pub fn guard_cell(cell: &str) -> Cow<'_, str> {
    if is_formula(cell) { format!("'{cell}").into() } else { cell.into() }
}

/// Undoes [`guard_cell`].
pub fn unguard_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

/// One line of Markdown that shows this text, and nothing more.
pub fn markdown(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let escape = |(place, c): (usize, char)| {
        let is_markup = "\\`*_[]<>|&~$".contains(c) || place == 0 && "#=".contains(c);
        is_markup.then_some('\\').into_iter().chain([c])
    };
    printable(&text).chars().enumerate().flat_map(escape).collect()
}

/// A path as it is typed into a shell.
pub fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).map_or_else(|_| "FILE".into(), String::from)
}
