//! Reads listening contexts from a playlist's title, by stemmed keywords (Ibrahim et al. 2020), in
//! English, French, German, Spanish and Portuguese.

use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

use super::keywords::{CONTEXT_KEYWORDS, LANGUAGES};
use super::names::fold_text;

/// A title's language is unknown, and a shorter foreign stem is too often an English word:
/// "dormir" would match "dorm".
const MIN_FOREIGN_STEM: usize = 5;

struct Phrase {
    language: usize,
    stems: Vec<String>,
    context: usize,
}

/// Longest first: "work out" is not "work".
static PHRASES: LazyLock<Vec<Phrase>> = LazyLock::new(|| {
    let mut phrases = Vec::new();
    for (context, (_, lists)) in CONTEXT_KEYWORDS.iter().enumerate() {
        for (language, list) in lists.iter().enumerate() {
            let phrase =
                |text| Phrase { language, stems: list_stems(text, LANGUAGES[language]), context };
            phrases.extend(list.split(", ").map(phrase));
        }
    }
    phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.stems.len()));
    phrases
});

/// The contexts that `title` names, as ascending indices into [`CONTEXT_KEYWORDS`].
pub fn find_contexts(title: &str) -> Vec<usize> {
    let by_language = LANGUAGES.map(|language| list_stems(title, language));
    let (mut at, mut contexts) = (0, Vec::new());
    while at < by_language[0].len() {
        let found = PHRASES.iter().find(|p| by_language[p.language][at..].starts_with(&p.stems));
        contexts.extend(found.map(|phrase| phrase.context));
        at += found.map_or(1, |phrase| phrase.stems.len());
    }
    contexts.sort_unstable();
    contexts.dedup();
    contexts
}

/// Whether `title` names `context`: by a keyword if it has any, or else by its own words.
pub fn title_names_context(title: &str, context: &str) -> bool {
    if let Some(index) = CONTEXT_KEYWORDS.iter().position(|&(name, _)| name == context) {
        return find_contexts(title).contains(&index);
    }
    let (title, name) = (list_english_stems(title), list_english_stems(context));
    !name.is_empty() && title.windows(name.len()).any(|words| words == name)
}

pub(crate) fn list_english_stems(text: &str) -> Vec<String> {
    list_stems(text, Algorithm::English)
}

/// A number is a word of its own, as in "summer17", but "80s" stays whole.
fn list_stems(text: &str, language: Algorithm) -> Vec<String> {
    let (stemmer, text) = (Stemmer::create(language), fold_text(text));
    let words = text.split(|c: char| !c.is_alphanumeric()).flat_map(|word| {
        let (letters, rest) = word.split_at(word.find(char::is_numeric).unwrap_or(0));
        [letters, rest]
    });
    let stem = |word: &str| {
        let stem = stemmer.stem(word);
        let is_safe = language == Algorithm::English || stem.len() >= MIN_FOREIGN_STEM;
        if is_safe { stem.into_owned() } else { word.to_owned() }
    };
    words.filter(|word| !word.is_empty()).map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_name_contexts_by_whole_stemmed_words() {
        for (title, expected) in [
            ("Gym 2024 💪", &["gym"][..]),
            ("Late-night DRIVING", &["car", "night"]),
            ("working out", &["workout"]),
            ("at work", &["work"]),
            ("summer'17 / Summer18", &["summer"]),
            ("Soirées d'été", &["party", "summer"]),
            ("Traurige Lieder zum Einschlafen", &["sad", "sleep"]),
            ("Música para correr", &["running"]),
            ("Verão 2023 - Treino", &["summer", "workout"]),
            ("Cardigans and carols", &[]),
            ("dorm songs dans la cuisine", &[]),
        ] {
            let found = find_contexts(title).into_iter().map(|index| CONTEXT_KEYWORDS[index].0);
            assert_eq!(found.collect::<Vec<_>>(), expected, "{title}");
        }
    }

    #[test]
    fn listeners_own_context_is_named_by_its_words() {
        assert!(title_names_context("Sunday Mornings 2", "sunday morning"));
        assert!(!title_names_context("Sunday nights", "sunday morning"));
    }
}
