//! Decides whether two tracks are the same recording. Without evidence, they are not.

use crate::audio::{Metadata, durations_match};
use crate::frontend::{AcousticMatch, Fingerprint};
use crate::math::compute_cosine;
use crate::storage::{ContentHash, NewAnalysis, StoredTrack};
use crate::text::{fold_text, normalise_name, normalise_title};
use crate::track::TrackId;

/// Where both tracks have an embedding, its cosine must reach this to support equal tags. Low-rate
/// AAC copies fall to 0.71, and unrelated tracks have a median of 0.14.
const MIN_COSINE_FOR_TAGS: f32 = 0.7;
/// The same, to support equal file names. 1% of unrelated tracks exceed 0.85.
const MIN_COSINE_FOR_PATHS: f32 = 0.9;
const MIN_COSINE_FOR_PROBABLE_COPY: f32 = 0.99;

/// The evidence of which recording a track is. Any part can be unknown.
#[derive(Default)]
pub(crate) struct TrackIdentity {
    pub(crate) id: Option<TrackId>,
    pub(crate) content: Option<ContentHash>,
    /// Of the decoded audio.
    pub(crate) duration_s: Option<f64>,
    pub(crate) title: Option<String>,
    pub(crate) artist: Option<String>,
    pub(crate) fingerprints: Vec<Fingerprint>,
    pub(crate) embedding: Option<Vec<f32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    /// Their packets or their acoustic fingerprints match.
    Same,
    /// Their names and durations match, and their audio does not contradict that.
    Likely,
    Unknown,
    Different,
}

impl TrackIdentity {
    pub(super) fn from_analysis(
        id: &TrackId,
        content: Option<ContentHash>,
        metadata: &Metadata,
        analysis: &NewAnalysis,
    ) -> Self {
        Self {
            id: Some(id.clone()),
            content,
            duration_s: Some(analysis.duration_s),
            title: metadata.title.clone(),
            artist: metadata.artist.clone(),
            fingerprints: analysis.fingerprint.iter().cloned().collect(),
            embedding: analysis.get_embedding(),
        }
    }

    pub(super) fn from_stored(track: &StoredTrack, fingerprints: Vec<Fingerprint>) -> Self {
        Self {
            id: track.id.clone(),
            content: track.content,
            duration_s: track.duration_s,
            title: track.metadata.title.clone(),
            artist: track.metadata.artist.clone(),
            fingerprints,
            embedding: track.embedding.clone(),
        }
    }

    /// The decoded duration, or else the container's.
    pub(crate) fn get_duration_s(&self) -> Option<f64> {
        let nominal_s = self.content.map(|content| content.nominal_duration_s);
        self.duration_s.or(nominal_s.filter(|&nominal_s| nominal_s > 0.0))
    }

    /// True if both have a title, and those differ.
    pub(crate) fn has_other_title_than(&self, title: Option<&str>) -> bool {
        self.title
            .as_deref()
            .zip(title)
            .is_some_and(|(a, b)| normalise_title(a) != normalise_title(b))
    }

    pub(super) fn compare(&self, other: &Self) -> Relation {
        let acoustic_match = self.compare_fingerprints(other);
        let durations = self.get_duration_s().zip(other.get_duration_s());
        if acoustic_match == AcousticMatch::Different {
            Relation::Different
        } else if self.content.zip(other.content).is_some_and(|(a, b)| contents_match(a, b)) {
            // The hash covers only part of the audio. Equal packets give equal fingerprints.
            if acoustic_match == AcousticMatch::Close {
                Relation::Different
            } else {
                Relation::Same
            }
        } else if durations.is_some_and(|(a, b)| !durations_match(a, b))
            || self.is_other_version_of(other)
        {
            Relation::Different
        } else if acoustic_match == AcousticMatch::Same {
            Relation::Same
        } else if durations.is_some() && self.names_match(other) {
            Relation::Likely
        } else {
            Relation::Unknown
        }
    }

    fn compare_fingerprints(&self, other: &Self) -> AcousticMatch {
        let pairs =
            self.fingerprints.iter().flat_map(|a| other.fingerprints.iter().map(move |b| (a, b)));
        let mut results = pairs.map(|(a, b)| a.compare(b));
        results
            .find(|&result| result != AcousticMatch::Incomparable)
            .unwrap_or(AcousticMatch::Incomparable)
    }

    /// Such as "Song" and "Song (Clean)", whose excerpts can be equal.
    fn is_other_version_of(&self, other: &Self) -> bool {
        let titles = self.title.as_deref().zip(other.title.as_deref());
        self.has_other_title_than(other.title.as_deref())
            && titles.is_some_and(|(a, b)| normalise_name(a) == normalise_name(b))
    }

    /// By artist and title, or else by the path without its extension.
    fn names_match(&self, other: &Self) -> bool {
        if self.has_other_title_than(other.title.as_deref()) {
            return false;
        }
        let embeddings = self.embedding.as_deref().zip(other.embedding.as_deref());
        let cosine = embeddings.map_or(1.0, |(a, b)| compute_cosine(a, b));
        let are_titled = self.title.is_some() && other.title.is_some();
        match (self.artist.as_deref().zip(other.artist.as_deref()), &self.id, &other.id) {
            (Some((a, b)), ..) if are_titled => {
                fold_text(a) == fold_text(b) && cosine >= MIN_COSINE_FOR_TAGS
            }
            (_, Some(TrackId::Path(a)), Some(TrackId::Path(b))) => {
                a.with_extension("") == b.with_extension("") && cosine >= MIN_COSINE_FOR_PATHS
            }
            // An app's id can name another track on another device, so it needs the title too.
            (_, Some(a), Some(b)) => a == b && are_titled && cosine >= MIN_COSINE_FOR_TAGS,
            _ => false,
        }
    }
}

pub(super) fn contents_match(first: ContentHash, second: ContentHash) -> bool {
    first.hash == second.hash
        && durations_match(first.nominal_duration_s, second.nominal_duration_s)
}

/// For tracks of which one has no fingerprint. The embedding is too weak a test to merge histories
/// on, but is enough to leave one of the two out of a playlist.
pub(crate) fn is_probable_copy(first: &StoredTrack, second: &StoredTrack) -> bool {
    let embeddings = first.embedding.as_deref().zip(second.embedding.as_deref());
    !(first.has_fingerprint && second.has_fingerprint)
        && first.duration_s.zip(second.duration_s).is_some_and(|(a, b)| durations_match(a, b))
        && embeddings.is_some_and(|(a, b)| compute_cosine(a, b) > MIN_COSINE_FOR_PROBABLE_COPY)
}
