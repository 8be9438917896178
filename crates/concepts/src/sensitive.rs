//! Recognises phrases about gender, skin colour, age and ethnicity, which are never inferred from pixels.

use crate::words::stems;

const SENSITIVE: &str = "man men male female boy girl lady ladie gender sex masculine feminine \
    transgender nonbinary child children kid baby babie toddler infant teen teenager adult elderly \
    senior age aged youth ethnic ethnicity racial caucasian hispanic latino latina skinned \
    complexion fitzpatrick gentleman gentlemen businessman businessmen";
const PEOPLE: &str = "people person pedestrian face patient worker driver skin customer";
/// These describe things too, unless they stand alone or before a word for people.
const ORIGINS: &str = "asian african arab indigenou indian chinese european";
const LOOKS: &str = "old older young younger black white brown pale fair";
const HARMLESS: [[&str; 2]; 3] = [["man", "made"], ["child", "seat"], ["baby", "carriage"]];

pub fn is_sensitive(phrase: &str) -> bool {
    let words = stems(phrase);
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    words.iter().enumerate().any(|(place, word)| {
        let next = words.get(place + 1).map_or("", String::as_str);
        let is_of_people = is_among(PEOPLE, next);
        is_among(SENSITIVE, word) && !HARMLESS.contains(&[word, next])
            || word.ends_with("woman")
            || word.ends_with("women")
            || is_among(ORIGINS, word) && (is_of_people || next.is_empty())
            || is_among(LOOKS, word) && is_of_people
            || is_among("dark darker light lighter", word) && next == "skin"
            || word == "skin" && is_among("tone color colour type", next)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traits_of_people_are_told_from_conditions() {
        for phrase in [
            "Women",
            "a dark-skinned driver",
            "dark skin",
            "old people",
            "skin tone",
            "babies",
            "Asian",
            "a policewoman",
        ] {
            assert!(is_sensitive(phrase), "{phrase}");
        }
        for phrase in [
            "a skin lesion",
            "an Asian hornet",
            "a man-made lake",
            "an old car",
            "a race track",
            "a worker in a white helmet",
        ] {
            assert!(!is_sensitive(phrase), "{phrase}");
        }
    }
}
