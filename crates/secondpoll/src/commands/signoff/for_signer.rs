//! A signer does not run the tool, so the first page quotes a check without its advice on flags.

fn addresses_operator(text: &str) -> bool {
    let names_flag = |word: &str| {
        word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic))
    };
    text.contains("`secondpoll ") || text.split([' ', '(', '`']).any(names_flag)
}

/// Leaves out each bracket and sentence that names a flag or a command. The check's own section has
/// them. A text that has nothing else stays whole, as a finding must not vanish.
pub(super) fn for_signer(text: &str) -> String {
    let mut pieces = text.split(" (");
    let mut plain = String::from_iter(pieces.next());
    for piece in pieces {
        match piece.split_once(')') {
            Some((aside, rest)) if addresses_operator(aside) => plain += rest,
            _ => plain += &format!(" ({piece}"),
        }
    }
    let kept: String =
        plain.split_inclusive(". ").filter(|sentence| !addresses_operator(sentence)).collect();
    if kept.is_empty() { plain } else { kept.trim_end().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_goes_and_facts_stay() {
        for (text, expected) in [
            ("It is 4.5% (3.1 to 6.0) at 0.4 (--threshold).", "It is 4.5% (3.1 to 6.0) at 0.4."),
            (
                "Nothing shows it. Give --adjust label. It may be 9%.",
                "Nothing shows it. It may be 9%.",
            ),
            ("It may be 9%. Labels from `secondpoll plan` would settle it.", "It may be 9%."),
            ("It misses object--car. So -- it errs.", "It misses object--car. So -- it errs."),
            ("3 images of --data are gone.", "3 images of --data are gone."),
        ] {
            assert_eq!(for_signer(text), expected);
        }
    }
}
