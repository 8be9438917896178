//! Reduces a phrase to the words that carry its meaning, so that spellings of it can be compared.

const FILLERS: [&str; 23] = [
    "a", "an", "the", "of", "in", "on", "at", "by", "with", "under", "or", "and", "is", "it",
    "that", "seen", "taken", "photo", "picture", "image", "some", "its", "during",
];

/// Returns the words in lower case, without fillers, single letters, numbers and plural endings.
pub(crate) fn stems(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in text.chars() {
        // A capital after a small letter starts a word, as in the class name "dRiverLake".
        spaced
            .extend((letter.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(letter);
    }
    let lower = spaced.to_lowercase();
    let words = lower.split(|letter: char| !letter.is_alphanumeric());
    let words = words.filter(|word| word.len() > 1 && word.chars().any(char::is_alphabetic));
    words.map(singular).filter(|word| !FILLERS.contains(word)).map(String::from).collect()
}

fn singular(word: &str) -> &str {
    let hissing = word.strip_suffix("es").filter(|stem| stem.ends_with(['h', 'x']));
    let plain = word.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('s'));
    hissing.or(plain).unwrap_or(word)
}

/// Whether two words are one, apart from an ending such as that of "rainy", "foggy" or "blurred".
pub(crate) fn are_akin(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let Some(ending) = long.strip_prefix(short) else { return false };
    let doubled = short.chars().last().and_then(|last| ending.strip_prefix(last));
    let is_ending = |ending: &str| ["y", "ed", "ing", "time", "ness"].contains(&ending);
    ending.is_empty() || is_ending(ending) || doubled.is_some_and(is_ending)
}

/// SigLIP takes "no fog" for much the same as "fog".
pub fn is_negated(phrase: &str) -> bool {
    stems(phrase).iter().any(|word| ["no", "not", "non", "without"].contains(&&**word))
}
