//! Cuts a phrase into the tokens of SigLIP's unigram model.

use std::collections::HashMap;

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

/// It ends a text, and pads it.
const END: usize = 1;
/// The tokens of the 256 bytes start here. They spell what no other token does.
const FIRST_BYTE: usize = 3;
/// A byte's log probability is below that of any other token.
const BYTE_SCORE: f64 = -30.0;

#[derive(Deserialize)]
struct File {
    model: Unigram,
}

#[derive(Deserialize)]
struct Unigram {
    vocab: Vec<(String, f64)>,
}

/// Maps each piece of text to its token and its log probability.
pub(crate) struct Tokeniser(HashMap<Vec<u8>, (usize, f64)>);

/// The likeliest way to spell a text up to some place.
#[derive(Clone, Copy, Default)]
struct Spelling {
    score: f64,
    last_token: usize,
    last_start: usize,
}

impl Tokeniser {
    pub(crate) fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let pieces = serde_json::from_slice::<File>(json)?.model.vocab.into_iter().enumerate();
        let pieces = pieces.map(|(token, (piece, score))| (piece.into_bytes(), (token, score)));
        Ok(Self(pieces.collect()))
    }

    /// Returns exactly `length` tokens. Like SigLIP's own tokeniser, it drops case and punctuation.
    pub(crate) fn encode(&self, text: &str, length: usize) -> Vec<usize> {
        let mut text = String::from_iter(text.to_lowercase().nfkc());
        text.retain(|letter| !letter.is_ascii_punctuation());
        let words = text.split_whitespace().map(|word| format!("▁{word}"));
        let mut tokens = Vec::from_iter(words.flat_map(|word| self.spell(word.as_bytes())));
        tokens.truncate(length - 1);
        tokens.resize(length, END);
        tokens
    }

    /// Finds the likeliest tokens of a word, by Viterbi's algorithm.
    fn spell(&self, word: &[u8]) -> Vec<usize> {
        let mut best = vec![Spelling::default()];
        for end in 1..=word.len() {
            let byte = (end - 1, (FIRST_BYTE + usize::from(word[end - 1]), BYTE_SCORE));
            let pieces =
                (0..end).filter_map(|start| Some((start, *self.0.get(&word[start..end])?)));
            let spellings = pieces.chain([byte]).map(|(last_start, (last_token, score))| {
                Spelling { score: best[last_start].score + score, last_token, last_start }
            });
            let likeliest = spellings.max_by(|a, b| a.score.total_cmp(&b.score));
            best.extend(likeliest);
        }
        let (mut tokens, mut end) = (Vec::new(), word.len());
        while end > 0 {
            tokens.insert(0, best[end].last_token);
            end = best[end].last_start;
        }
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likeliest_pieces_win_and_bytes_spell_the_rest() {
        let json = r#"{"model": {"vocab": [["<pad>", 0], ["</s>", 0], ["<unk>", 0],
            ["▁fo", -3], ["g", -3], ["▁fog", -7], ["▁", -2], ["gy", -5], ["y", -3]]}}"#;
        let tokeniser = Tokeniser::parse(json.as_bytes()).unwrap();
        assert_eq!(tokeniser.encode(" Fog,  FOGGY! q", 9), [3, 4, 3, 4, 7, 6, 3 + 113, END, END]);
        assert_eq!(tokeniser.encode("fog fog", 3), [3, 4, END]);
    }
}
