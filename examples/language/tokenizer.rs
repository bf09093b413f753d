//! GPT-2's tokeniser: it cuts text into words, and merges each word's bytes pair by pair.

use std::collections::HashMap;

use serde_json::Value;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// The token that separates documents. It is never cut up.
const END_OF_TEXT: &str = "<|endoftext|>";

/// Turns text into token ids, and ids back into bytes.
pub struct Tokenizer {
    /// The bytes of each token.
    tokens: Vec<Vec<u8>>,
    ids: HashMap<Vec<u8>, i32>,
    /// For each pair of tokens that merges, its rank and the token that it becomes.
    merges: HashMap<(i32, i32), (usize, i32)>,
}

impl Tokenizer {
    /// Reads the contents of `tokenizer.json`, unless it describes another kind of tokeniser.
    pub fn from_json(json: &Value) -> Option<Tokenizer> {
        // The file spells printable bytes as themselves, and the others as the characters from 256 up.
        let (printable, others): (Vec<u8>, Vec<u8>) =
            (0..=u8::MAX).partition(|byte| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..));
        let byte = |letter: char| match (letter as usize).checked_sub(256) {
            Some(position) => others.get(position).copied(),
            None => printable.binary_search(&(letter as u8)).ok().map(|position| printable[position]),
        };
        let bytes = |spelling: &str| spelling.chars().map(byte).collect::<Option<Vec<u8>>>();

        let vocabulary = json["model"]["vocab"].as_object()?;
        let mut tokens = vec![Vec::new(); vocabulary.len()];
        for (spelling, id) in vocabulary {
            *tokens.get_mut(id.as_u64()? as usize)? = bytes(spelling)?;
        }
        let ids: HashMap<_, _> = tokens.iter().cloned().zip(0..).collect();

        let mut merges = HashMap::new();
        for (rank, merge) in json["model"]["merges"].as_array()?.iter().enumerate() {
            let (left, right) = match merge {
                Value::String(pair) => pair.split_once(' ')?,
                pair => (pair[0].as_str()?, pair[1].as_str()?),
            };
            let id = |spelling: &str| ids.get(&bytes(spelling)?).copied();
            merges.insert((id(left)?, id(right)?), (rank, id(&[left, right].concat())?));
        }
        let complete =
            (0..=u8::MAX).all(|byte| ids.contains_key(&vec![byte])) && ids.contains_key(END_OF_TEXT.as_bytes());
        complete.then_some(Tokenizer { tokens, ids, merges })
    }

    /// The ids of the tokens that spell `text`.
    pub fn encode(&self, text: &str) -> Vec<i32> {
        let encode_document = |mut rest: &str| {
            let mut ids = Vec::new();
            while !rest.is_empty() {
                let word;
                (word, rest) = rest.split_at(word_length(rest));
                ids.extend(self.merge(word));
            }
            ids
        };
        text.split(END_OF_TEXT).map(encode_document).collect::<Vec<_>>().join(&self.ids[END_OF_TEXT.as_bytes()])
    }

    /// The bytes of a token, which may be part of a character.
    pub fn bytes(&self, id: i32) -> &[u8] {
        self.tokens.get(id as usize).map_or(&[], Vec::as_slice)
    }

    /// A token as text, to show it.
    pub fn spell(&self, id: i32) -> String {
        String::from_utf8_lossy(self.bytes(id)).into_owned()
    }

    /// Starts from single bytes, and merges the pair of lowest rank until none is left.
    fn merge(&self, word: &str) -> Vec<i32> {
        let mut ids: Vec<_> = word.bytes().map(|byte| self.ids[&[byte][..]]).collect();
        loop {
            let pairs = ids.windows(2).enumerate();
            let candidates = pairs.filter_map(|(at, pair)| Some((*self.merges.get(&(pair[0], pair[1]))?, at)));
            let Some(((_, merged), at)) = candidates.min() else { return ids };
            ids.splice(at..at + 2, [merged]);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Number,
    Space,
    Other,
}

fn class(character: char) -> Class {
    match character.general_category_group() {
        GeneralCategoryGroup::Letter => Class::Letter,
        GeneralCategoryGroup::Number => Class::Number,
        _ if character.is_whitespace() => Class::Space,
        _ => Class::Other,
    }
}

/// The length of the first word: a contraction, or a run of one class of characters with the space before it.
fn word_length(text: &str) -> usize {
    if let Some(contraction) = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"].iter().find(|c| text.starts_with(**c)) {
        return contraction.len();
    }
    let body = text.strip_prefix(' ').unwrap_or(text);
    let kind = body.chars().next().map_or(Class::Space, class);
    let rest = body.trim_start_matches(|character| class(character) == kind);
    let run = &text[..text.len() - rest.len()];
    match run.char_indices().next_back() {
        // A run of spaces leaves its last one to the next word.
        Some((last, _)) if kind == Class::Space && last > 0 && !rest.is_empty() => last,
        _ => run.len(),
    }
}
