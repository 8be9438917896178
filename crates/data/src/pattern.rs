//! Patterns for paths, as `--layout` and `--masks` take them.
//!
//! `*` is any part of one name, `**` any part of a path, and `{name}` is as `*` and keeps what it
//! matched. Letter case makes no difference, and a file's extension may be left out.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::Deserialize;

use crate::text;

/// More would make a failing match slow.
const MOST_WILDCARDS: usize = 12;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    text: String,
    tokens: Vec<Token>,
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Literal(String),
    Name,
    Field(String),
    Folders,
    Rest,
}

/// What each `{name}` of a pattern matched.
#[derive(Default)]
pub(crate) struct Fields<'a>(Vec<(&'a str, String)>);

impl Fields<'_> {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(field, _)| *field == name).map(|(_, value)| value.as_str())
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let text = typed.trim().replace('\\', "/");
        let whole = text.trim_start_matches("./");
        // A pattern that ends with a folder means the files in it.
        let ends_with_folder = whole.ends_with('/')
            || ["label", "class", "split"]
                .iter()
                .any(|name| whole.ends_with(&format!("/{{{name}}}")))
            || whole == "{label}";
        let whole = match ends_with_folder {
            true => format!("{}/*", whole.trim_end_matches('/')),
            false => whole.into(),
        };
        let (mut rest, mut tokens) = (whole.as_str(), Vec::new());
        while !rest.is_empty() {
            let (token, length) = match rest.find(['*', '{']) {
                _ if rest.starts_with("**/") => (Token::Folders, 3),
                _ if rest.starts_with("**") => (Token::Rest, 2),
                _ if rest.starts_with('*') => (Token::Name, 1),
                Some(0) => {
                    let name = rest[1..].split_once('}').map(|(name, _)| name);
                    let is_name = |name: &&str| !name.is_empty() && !name.contains(['/', '{', '*']);
                    let name = name.filter(is_name).ok_or(
                        "a `{` is not followed by a name and `}`; write it as in '{split}/{label}/*'",
                    )?;
                    (Token::Field(name.trim().to_lowercase()), name.len() + 2)
                }
                end => {
                    let length = end.unwrap_or(rest.len());
                    (Token::Literal(rest[..length].into()), length)
                }
            };
            tokens.push(token);
            rest = &rest[length..];
        }
        match tokens.iter().filter(|token| !matches!(token, Token::Literal(_))).count() {
            0 => Err("has no `*` and no `{name}`; write it as in '{split}/{label}/*'".into()),
            1..=MOST_WILDCARDS => Ok(Self { text, tokens }),
            _ => Err(format!("has more than {MOST_WILDCARDS} wildcards; use `**` for some")),
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        typed.parse()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Pattern {
    /// Whether an option that takes a folder or a pattern was given a pattern.
    pub fn is_one(path: &Path) -> bool {
        !path.exists() && path.to_string_lossy().contains(['*', '{'])
    }

    /// The names of its fields, each once.
    pub(crate) fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for token in &self.tokens {
            if let Token::Field(name) = token
                && !names.contains(&name.as_str())
            {
                names.push(name.as_str());
            }
        }
        names
    }

    /// The folders that it spells out in full.
    pub(crate) fn literal_folders(&self) -> impl Iterator<Item = &str> {
        self.text.split('/').rev().skip(1).filter(|name| !name.contains(['*', '{']))
    }

    /// The folder that holds everything that it can match.
    pub fn base(&self) -> &Path {
        let Some(Token::Literal(start)) = self.tokens.first() else { return Path::new("") };
        Path::new(start.rsplit_once('/').map_or("", |(folder, _)| folder))
    }

    pub(crate) fn fields(&self, path: &Path) -> Option<Fields<'_>> {
        // Without its extension first, so that a field at the end does not take that in.
        [path.with_extension(""), path.into()].iter().find_map(|path| {
            let mut fields = Fields::default();
            matches(&self.tokens, &text::spelt(path), &mut fields).then_some(fields)
        })
    }
}

/// A wildcard takes as much as it can, as in a regular expression.
fn matches<'a>(tokens: &'a [Token], path: &str, fields: &mut Fields<'a>) -> bool {
    let Some((token, later)) = tokens.split_first() else { return path.is_empty() };
    let name_end = path.find('/').unwrap_or(path.len());
    let ends = |last: usize| (0..=last).rev().filter(|&end| path.is_char_boundary(end));
    let starts_with =
        |text: &str| path.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    match token {
        Token::Literal(text) => starts_with(text) && matches(later, &path[text.len()..], fields),
        Token::Name => ends(name_end).any(|end| matches(later, &path[end..], fields)),
        Token::Rest => ends(path.len()).any(|end| matches(later, &path[end..], fields)),
        Token::Folders => ends(path.len())
            .filter(|&end| end == 0 || path[..end].ends_with('/'))
            .any(|end| matches(later, &path[end..], fields)),
        Token::Field(name) => match fields.get(name).map(String::from) {
            Some(known) => starts_with(&known) && matches(later, &path[known.len()..], fields),
            None => ends(name_end).filter(|&end| end > 0).any(|end| {
                fields.0.push((name, path[..end].into()));
                matches(later, &path[end..], fields) || fields.0.pop().is_none()
            }),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_take_their_parts_of_a_path() {
        for (pattern, path, expected) in [
            ("{split}/*/{label}/*", "train/x/cat/a.jpg", Some("train cat")),
            ("{split}/{label}", "train/cat/a.jpg", Some("train cat")),
            (".\\{Label}\\*.JPG", "cat/a.jpg", Some("cat")),
            ("{label}/*", "train/cat/a.jpg", None),
            ("**/{label}/*", "a/b/cat/a.jpg", Some("cat")),
            ("**/{label}/*", "cat/a.jpg", Some("cat")),
            ("{label}.*", "cat.12.jpg", Some("cat")),
            ("{label}_*", "great_dane_12.jpg", Some("great_dane")),
            ("gt/{stem}_mask.png", "gt/a_1_mask.png", Some("a_1")),
            ("gt/{stem}", "gt/é.png", Some("é")),
            ("{id}/images/{id}.png", "7/images/7.png", Some("7")),
            ("{id}/images/{id}.png", "7/images/8.png", None),
        ] {
            let pattern: Pattern = pattern.parse().unwrap();
            let found = pattern.fields(path.as_ref()).map(|fields| {
                Vec::from_iter(pattern.names().iter().map(|name| fields.get(name).unwrap()))
                    .join(" ")
            });
            assert_eq!(found.as_deref(), expected, "{pattern} {path}");
        }
        for broken in ["{label/*", "{}/*", "cats", ""] {
            assert!(broken.parse::<Pattern>().is_err(), "{broken}");
        }
    }
}
