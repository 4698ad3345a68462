//! A track's tags.

use symphonia::core::meta::{self, MetadataRevision, StandardTag, Tag};

/// Longer text is cut, so that one odd file cannot swell a library.
const MAX_TEXT_CHARS: usize = 200;
/// Taggers write 0 for an unknown tempo.
const PLAUSIBLE_BPM: std::ops::RangeInclusive<f32> = 20.0..=400.0;

/// What a file's tags, or an app, say about a track.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// The track's title.
    pub title: Option<String>,
    /// The artist credit.
    pub artist: Option<String>,
    /// The album's title.
    pub album: Option<String>,
    /// The genre.
    pub genre: Option<String>,
    /// The tempo, in beats per minute.
    pub tempo_bpm: Option<f32>,
}

impl Metadata {
    /// Later revisions win.
    pub(super) fn collect(mut log: meta::Metadata) -> Self {
        let mut collected = Self::default();
        while let Some(revision) = log.current() {
            collected = Self::from_revision(revision).or(collected);
            if log.pop().is_none() {
                break;
            }
        }
        collected
    }

    pub(super) fn from_revision(revision: &MetadataRevision) -> Self {
        let by_track = revision.per_track.iter().flat_map(|track| &track.metadata.tags);
        revision
            .media
            .tags
            .iter()
            .chain(by_track)
            .map(Self::from_tag)
            .fold(Self::default(), Self::or)
    }

    fn from_tag(tag: &Tag) -> Self {
        let plausible = |bpm: &f32| PLAUSIBLE_BPM.contains(bpm);
        let mut metadata = Self::default();
        match &tag.std {
            Some(StandardTag::TrackTitle(title)) => metadata.title = clean_tag_text(title),
            Some(StandardTag::Artist(artist)) => metadata.artist = clean_tag_text(artist),
            Some(StandardTag::Album(album)) => metadata.album = clean_tag_text(album),
            Some(StandardTag::Genre(genre)) => metadata.genre = clean_tag_text(genre),
            Some(StandardTag::Bpm(bpm)) => metadata.tempo_bpm = Some(*bpm as f32).filter(plausible),
            // symphonia leaves a tempo with decimals, as DJ software writes it, unparsed.
            _ if ["BPM", "TBPM"].iter().any(|key| tag.raw.key.eq_ignore_ascii_case(key)) => {
                let bpm = tag.raw.value.to_string().trim().replace(',', ".").parse();
                metadata.tempo_bpm = bpm.ok().filter(plausible);
            }
            _ => {}
        }
        metadata
    }

    /// Fills each gap from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            title: self.title.or(fallback.title),
            artist: self.artist.or(fallback.artist),
            album: self.album.or(fallback.album),
            genre: self.genre.or(fallback.genre),
            tempo_bpm: self.tempo_bpm.or(fallback.tempo_bpm),
        }
    }
}

pub(super) fn clean_tag_text(text: &str) -> Option<String> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    (!text.is_empty()).then(|| text.chars().take(MAX_TEXT_CHARS).collect())
}
