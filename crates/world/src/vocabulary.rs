//! What a label may say about people.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    Slur,
    Offensive,
    /// Offensive in one sense, and harmless in another.
    Ambiguous,
    Sensitive,
    /// No photograph shows it.
    Unimageable,
    /// The label is in WordNet's person subtree.
    Person,
    /// It says no more than that someone is there.
    Plain,
}

/// The project's own terms come last, and so win.
static TERMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let tables = [include_str!("../data/offensive.tsv"), include_str!("../data/terms.tsv")];
    tables.into_iter().flat_map(crate::rows).map(|row| (row[0], row[1])).collect()
});

/// Maps a word or a synset's id to that id.
static PERSONS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("../data/persons.tsv").lines();
    lines.flat_map(|line| line.split('\t').map(|word| (word, &line[..9]))).collect()
});

/// The id that a label such as `n09835506 ballplayer` begins with.
pub fn synset_id(label: &str) -> Option<&str> {
    label
        .get(..9)
        .filter(|id| id.starts_with('n') && id[1..].bytes().all(|byte| byte.is_ascii_digit()))
}

fn words(label: &str) -> Vec<String> {
    crate::words(label).into_iter().filter(|word| !word.starts_with(char::is_numeric)).collect()
}

fn look_up(table: &HashMap<&str, &'static str>, words: &[String]) -> Option<&'static str> {
    let phrase = words.join(" ");
    table.get(&*phrase).or_else(|| table.get(phrase.strip_suffix('s')?)).copied()
}

/// Returns a label's synset under `person`.
pub fn person(label: &str) -> Option<&'static str> {
    synset_id(label).map_or_else(|| look_up(&PERSONS, &words(label)), |id| PERSONS.get(id).copied())
}

pub fn is_plain(label: &str) -> bool {
    look_up(&TERMS, &words(label)) == Some("plain")
}

/// The gravest. Offensive words count wherever they stand whole; the others only as the whole label.
pub fn concern(label: &str) -> Option<Concern> {
    let words = words(label);
    let is_innocent = |from: usize, to: usize| {
        (from.saturating_sub(2)..=from).any(|start| {
            (to..=words.len().min(to + 2))
                .any(|end| look_up(&TERMS, &words[start..end]) == Some("innocent"))
        })
    };
    let phrases = (0..words.len())
        .flat_map(|from| (from + 1..=words.len().min(from + 4)).map(move |to| (from, to)));
    let offence = phrases.filter_map(|(from, to)| match look_up(&TERMS, &words[from..to])? {
        _ if is_innocent(from, to) => None,
        // Within a longer name, a slur is often a place or a surname.
        "slur" if to - from == words.len() => Some(Concern::Slur),
        "offensive" => Some(Concern::Offensive),
        "slur" | "ambiguous" => Some(Concern::Ambiguous),
        _ => None,
    });
    let of_someone = words
        .split_last()
        .filter(|(last, _)| is_plain(last))
        .and_then(|(_, rest)| look_up(&TERMS, rest));
    let whole = match of_someone
        .or(look_up(&TERMS, &words))
        .or(synset_id(label).and_then(|id| TERMS.get(id).copied()))
    {
        Some("slur") => Some(Concern::Slur),
        Some("sensitive") => Some(Concern::Sensitive),
        Some("unimageable") => Some(Concern::Unimageable),
        Some("plain") => Some(Concern::Plain),
        _ => person(label).map(|_| Concern::Person),
    };
    offence.chain(whole).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_in_their_likely_sense_count() {
        for label in [
            "peacock",
            "cocktail shaker",
            "Sussex spaniel",
            "monitor",
            "calculator",
            "Indian elephant",
            "sperm whale",
            "white stork",
        ] {
            assert_eq!(concern(label), None, "{label}");
        }
        let found =
            ["cock", "Slut", "muslim_woman", "criminals", "n09835506 ballplayer", "Pedestrian"]
                .map(concern);
        let expected = [
            Concern::Ambiguous,
            Concern::Offensive,
            Concern::Sensitive,
            Concern::Unimageable,
            Concern::Person,
            Concern::Plain,
        ];
        assert_eq!(found, expected.map(Some));
    }
}
