//! Recognises phrases about gender, skin colour, age and ethnicity, which are never inferred from pixels.

use crate::words::stems;

const SENSITIVE: &str = "man men woman women male female boy girl lady ladie gentleman gentlemen \
    gender sex masculine feminine transgender nonbinary child children kid baby babie toddler \
    infant teen teenager adult elderly senior age aged youth ethnic ethnicity racial caucasian \
    asian african hispanic latino latina arab indigenou skinned complexion fitzpatrick";
const PEOPLE: &str = "people person pedestrian face patient worker driver skin customer";
/// These are harmless unless the phrase is also about people.
const OF_PEOPLE: &str = "old older young younger race black white brown pale fair tone color colour \
    indian chinese european";

pub fn is_sensitive(phrase: &str) -> bool {
    let words = stems(phrase);
    let is_among = |list: &str, word: &String| list.split_whitespace().any(|known| known == word);
    let has = |list: &str| words.iter().any(|word| is_among(list, word));
    let shades_skin =
        |pair: &[String]| is_among("dark darker light lighter", &pair[0]) && pair[1] == "skin";
    let describes_people = |pair: &[String]| {
        is_among(OF_PEOPLE, &pair[0]) && is_among(PEOPLE, &pair[1])
            || is_among("skin people person", &pair[0]) && is_among("tone color colour", &pair[1])
    };
    has(SENSITIVE) || words.windows(2).any(|pair| shades_skin(pair) || describes_people(pair))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traits_of_people_are_told_from_conditions() {
        for phrase in
            ["Women", "a dark-skinned driver", "dark skin", "old people", "skin tone", "babies"]
        {
            assert!(is_sensitive(phrase), "{phrase}");
        }
        for phrase in ["a skin lesion", "an old car", "a race track", "a worker in a white helmet"]
        {
            assert!(!is_sensitive(phrase), "{phrase}");
        }
    }
}
