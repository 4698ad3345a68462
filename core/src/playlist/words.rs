//! Reads a query's words.

use super::diversity::Kind;
use crate::personal::UserScorer;
use crate::text::{CONTEXT_KEYWORDS, find_contexts, list_english_stems};
use crate::{Error, Result};

/// Ignored in a query, as in "songs for running".
const STOP_WORDS: [&str; 9] = ["a", "and", "for", "music", "my", "playlist", "song", "the", "to"];
const MAX_TERMS: usize = 16;
const NEAR_MATCHES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Label {
    Context(usize),
    Mood(usize),
    Tag(usize),
}

pub(super) struct Term {
    pub label: Label,
    pub name: String,
    pub negated: bool,
}

#[derive(Default)]
pub(super) struct ParsedWords {
    pub terms: Vec<Term>,
    pub requested_kinds: Vec<Kind>,
}

/// One spelling of a label.
struct Entry<'a> {
    label: Label,
    name: &'a str,
    stems: Vec<String>,
}

pub(super) fn parse(text: &str, scorer: &UserScorer) -> Result<ParsedWords> {
    // A user's context can have punctuation that would be an operator.
    if let Some(context) = scorer.context_names.iter().position(|name| name == text) {
        let term = Term { label: Label::Context(context), name: text.into(), negated: false };
        return Ok(ParsedWords { terms: vec![term], ..ParsedWords::default() });
    }
    let vocabulary = build_vocabulary(scorer);
    let words: Vec<&str> =
        text.split([' ', '\t', '\n', ',']).filter(|word| !word.is_empty()).collect();
    let (mut rest, mut parsed) = (&words[..], ParsedWords::default());
    while let [first, ..] = rest {
        let (negated, stem) = (first.starts_with('-'), list_english_stems(first).concat());
        let found = find_longest_match(rest, &vocabulary)
            .or_else(|| Some((find_by_keyword(first, &vocabulary)?, 1)));
        if let Some((entry, _)) = found {
            parsed.terms.push(Term { label: entry.label, name: entry.name.into(), negated });
        } else if let Some(kind) = Kind::from_keyword(first) {
            parsed.requested_kinds.extend((!negated).then_some(kind));
        } else if !stem.is_empty() && !STOP_WORDS.contains(&stem.as_str()) {
            return Err(create_unknown_word_error(first.trim_start_matches('-'), &vocabulary));
        }
        if parsed.terms.len() > MAX_TERMS {
            return Err(Error::InvalidArgument(format!(
                "`words` must have at most {MAX_TERMS} terms; got {text:?}"
            )));
        }
        rest = &rest[found.map_or(1, |(_, used)| used)..];
    }
    Ok(parsed)
}

/// Contexts come first, so a word that is also a tag or a mood means the context.
fn build_vocabulary<'a>(scorer: &'a UserScorer) -> Vec<Entry<'a>> {
    let manifest = &scorer.model.manifest;
    let kinds = [
        (&scorer.context_names, Label::Context as fn(usize) -> Label),
        (&manifest.tags.names, Label::Tag),
        (&manifest.moods.names, Label::Mood),
    ];
    let mut entries = Vec::new();
    for (names, label) in kinds {
        for (index, name) in names.iter().enumerate() {
            // A mood such as "calm/peaceful" matches either half.
            let spellings = std::iter::once(name.as_str()).chain(name.split('/'));
            entries.extend(spellings.map(|spelling| Entry {
                label: label(index),
                name,
                stems: list_english_stems(spelling),
            }));
        }
    }
    entries
}

/// The entry that the most leading words spell, and how many those are.
fn find_longest_match<'a>(
    words: &[&str],
    vocabulary: &'a [Entry],
) -> Option<(&'a Entry<'a>, usize)> {
    let longest = vocabulary.iter().map(|entry| entry.stems.len()).max()?;
    // A later word with its own minus starts another term.
    let joinable =
        1 + words[1..].iter().take(longest).take_while(|word| !word.starts_with('-')).count();
    (1..=joinable).rev().find_map(|used| {
        let phrase = words[..used].join(" ").to_lowercase();
        let joined = list_english_stems(&phrase).concat();
        let exact = vocabulary.iter().find(|entry| entry.name == phrase.trim_start_matches('-'));
        let stemmed =
            || vocabulary.iter().find(|entry| !joined.is_empty() && entry.stems.concat() == joined);
        Some((exact.or_else(stemmed)?, used))
    })
}

/// A synonym, or a word in another language: "driving" is `car`.
fn find_by_keyword<'a>(word: &str, vocabulary: &'a [Entry]) -> Option<&'a Entry<'a>> {
    let (name, _) = CONTEXT_KEYWORDS[*find_contexts(word).first()?];
    vocabulary.iter().find(|entry| entry.name == name)
}

fn create_unknown_word_error(word: &str, vocabulary: &[Entry]) -> Error {
    let lower = word.to_lowercase();
    let mut names: Vec<&str> = vocabulary.iter().map(|entry| entry.name).collect();
    names.sort_unstable();
    names.dedup();
    names.sort_by_cached_key(|name| (-1e6 * strsim::jaro_winkler(&lower, name)) as i32);
    let nearest = names[..NEAR_MATCHES.min(names.len())].join(", ");
    Error::InvalidArgument(format!(
        "{word:?} is not a context, mood or tag; the nearest are {nearest}"
    ))
}
