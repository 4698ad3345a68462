//! Compares artists and titles across catalogues and editions.

use std::num::NonZeroU64;

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

/// A hash of an artist's normalised name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ArtistKey(NonZeroU64);

impl ArtistKey {
    /// `None` for a name with no letter or digit.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let name = Some(normalise_name(name)).filter(|name| !name.is_empty())?;
        NonZeroU64::new(xxh3_64(name.as_bytes())).map(Self)
    }
}

/// Lower case, without the accents of Latin letters, whichever way they are encoded.
pub fn fold_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    text.to_lowercase().nfd().filter(|c| !is_accent(c)).nfc().collect()
}

/// Drops case, accents, punctuation, a leading "the", and suffixes such as "(live)" or " - Remastered".
pub fn normalise_name(name: &str) -> String {
    let mut name = fold_text(name.trim());
    let starts_suffix =
        |at| matches!(name.as_bytes()[at..], [b' ', b'(' | b'[', ..] | [b' ', b'-', b' ', ..]);
    name.truncate((0..name.len()).find(|&at| starts_suffix(at)).unwrap_or(name.len()));
    let mut name = name.strip_prefix("the ").unwrap_or(&name).replace('&', "and");
    name.retain(char::is_alphanumeric);
    name
}

/// Words in a title's suffix that describe a reissue or its credits, and not another recording.
const REISSUE_WORDS: [&str; 15] = [
    "album",
    "anniversary",
    "bonus",
    "deluxe",
    "digital",
    "digitally",
    "edition",
    "explicit",
    "lp",
    "mono",
    "remaster",
    "remastered",
    "stereo",
    "track",
    "version",
];
const CREDIT_WORDS: [&str; 3] = ["feat", "featuring", "ft"];

/// Drops case, accents, punctuation and suffixes such as "(2011 Remaster)" or "(feat. X)". A suffix
/// that can name another recording, such as "(Live)" or " - II. Allemande", stays.
pub(crate) fn normalise_title(title: &str) -> String {
    let title = fold_text(title.trim()).replace('&', " and ");
    let mut normalised = String::new();
    let segments = title.split(" - ").flat_map(|part| part.split(['(', ')', '[', ']']));
    for segment in segments {
        let words: Vec<&str> =
            segment.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let is_year =
            |word: &&str| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_reissue = words.iter().all(|word| REISSUE_WORDS.contains(word) || is_year(word))
            && words.iter().any(|word| word.starts_with("remaster")) >= words.iter().any(is_year);
        let is_credit = words.first().is_some_and(|word| CREDIT_WORDS.contains(word));
        if normalised.is_empty() || !(is_reissue || is_credit) {
            normalised.extend(words);
        }
    }
    // A title of nothing but symbols is compared as it is.
    if normalised.is_empty() { title } else { normalised }
}

#[cfg(test)]
mod tests {
    use super::{normalise_name, normalise_title};

    #[test]
    fn reissue_suffixes_do_not_change_a_title() {
        for title in ["Song - 2011 Remaster", "SONG (Album Version)", "Song [feat. A & B]"] {
            assert_eq!(normalise_title(title), "song");
        }
    }

    #[test]
    fn version_suffixes_change_a_title() {
        for title in
            ["Song (Live)", "Song - Radio Edit", "Song - II. Adagio", "Song (1999 Version)"]
        {
            assert_ne!(normalise_title(title), "song");
        }
    }

    #[test]
    fn editions_share_a_name() {
        assert_eq!(normalise_name("The Sun & Moon"), normalise_name("sun and moon"));
        assert_eq!(
            normalise_name("(Dont) stop - Remastered (2011)"),
            normalise_name("(Don't) Stop")
        );
        assert_ne!(normalise_name("(Don't) Go"), normalise_name("(Don't) Stop"));
        assert_eq!(normalise_name("Café"), normalise_name("Cafe\u{301}"));
        assert_ne!(normalise_name("春"), normalise_name("秋"));
    }
}
