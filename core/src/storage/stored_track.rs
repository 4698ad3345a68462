//! The values that are read from and written to `tracks`.

use super::columns::{Origin, Presence, RecordingId, TrackRow, Verdict};
use super::encoding::{compute_packed_scores, pack_embedding, unpack_embedding};
use crate::audio::{DECODER_REVISION, Metadata};
use crate::error::ensure_vector;
use crate::frontend::Fingerprint;
use crate::tagging::Model;
use crate::track::{Track, TrackId};
use crate::{Analysis, Failure, Result};

/// Increment it when an analysis stores more than before. Scans then refresh older analyses, which
/// stay usable meanwhile. Revision 0 has no fingerprint, and no embedding for what is not music.
pub(super) const ANALYSIS_REVISION: u32 = 1;

/// Changes when a file is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileStamp {
    pub(crate) size_bytes: i64,
    pub(crate) modified_ns: i64,
}

/// Identifies encoded audio, whatever its file name and tags.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ContentHash {
    pub(crate) hash: u64,
    /// The container's duration, or 0. It distinguishes edits that have the same hash.
    pub(crate) nominal_duration_s: f64,
}

#[derive(Clone)]
pub(crate) enum TrackState {
    /// Known from a restored profile, and never read on this device.
    Pending,
    Analysed {
        revision: u32,
        /// `None` if the track has been analysed only in other embedding spaces.
        verdict: Option<Verdict>,
    },
    Failed {
        failure: Failure,
        decoder_revision: u32,
    },
}

/// Whether a scan must decode a track again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    Current,
    /// The stored analysis is usable, but a new one would add to it.
    Incomplete,
    Stale,
}

impl TrackState {
    pub(crate) fn get_freshness(&self, model: &Model) -> Freshness {
        match *self {
            Self::Failed { decoder_revision: DECODER_REVISION, .. } => Freshness::Current,
            Self::Analysed { revision, verdict: Some(verdict) } => {
                let needs_test = verdict == Verdict::Unverified && model.has_not_music_test();
                if revision < ANALYSIS_REVISION || needs_test {
                    Freshness::Incomplete
                } else {
                    Freshness::Current
                }
            }
            _ => Freshness::Stale,
        }
    }
}

/// The columns that a scan compares with a directory listing.
pub(crate) struct ScanEntry {
    pub(crate) row: TrackRow,
    pub(crate) origin: Origin,
    pub(crate) presence: Presence,
    pub(crate) stamp: Option<FileStamp>,
    pub(crate) state: TrackState,
}

/// The columns that a profile saves.
pub(crate) struct HistoryTrack {
    pub(crate) row: TrackRow,
    pub(crate) recording: RecordingId,
    pub(super) presence: Presence,
    pub(crate) id: Option<TrackId>,
    pub(crate) content: Option<ContentHash>,
    pub(crate) title: Option<String>,
    pub(crate) artist: Option<String>,
    pub(crate) duration_s: Option<f64>,
    pub(crate) has_fingerprint: bool,
}

#[derive(Clone)]
pub(crate) struct StoredTrack {
    pub(crate) row: TrackRow,
    pub(crate) recording: RecordingId,
    /// `None` if it is displaced.
    pub(crate) id: Option<TrackId>,
    pub(crate) origin: Origin,
    pub(crate) presence: Presence,
    pub(crate) stamp: Option<FileStamp>,
    pub(crate) state: TrackState,
    pub(crate) content: Option<ContentHash>,
    /// Its tempo is the stated one.
    pub(crate) metadata: Metadata,
    pub(crate) estimated_bpm: Option<f32>,
    pub(crate) duration_s: Option<f64>,
    pub(crate) truncated: bool,
    pub(crate) loudness_db: Option<f32>,
    /// In the current embedding space. A track that is not music can have one.
    pub(crate) embedding: Option<Vec<f32>>,
    pub(crate) has_fingerprint: bool,
}

impl StoredTrack {
    /// The public view. A displaced track has none.
    pub(crate) fn into_track(self) -> Option<Track> {
        let (is_music, error) = match self.state {
            TrackState::Analysed { verdict, .. } => (verdict.is_some_and(Verdict::is_music), None),
            TrackState::Failed { failure, .. } => (false, Some(failure.message)),
            TrackState::Pending => (false, None),
        };
        let tempo_bpm = self.metadata.tempo_bpm.or(self.estimated_bpm);
        Some(Track {
            id: self.id?,
            number: self.row.0,
            recording: self.recording.0,
            metadata: Metadata { tempo_bpm, ..self.metadata },
            duration_s: self.duration_s,
            loudness_db: self.loudness_db,
            embedding: self.embedding.filter(|_| is_music),
            missing: self.presence != Presence::Present,
            error,
        })
    }
}

/// An analysis, encoded for storage before the write lock is taken.
pub(crate) struct NewAnalysis {
    pub(crate) duration_s: f64,
    pub(crate) fingerprint: Option<Fingerprint>,
    pub(super) verdict: Verdict,
    pub(super) packed_embedding: Option<Vec<u8>>,
    pub(super) scores_identity: i64,
    pub(super) packed_scores: Option<Vec<u8>>,
    pub(super) truncated: bool,
    pub(super) loudness_db: Option<f32>,
    pub(super) estimated_bpm: Option<f32>,
}

impl NewAnalysis {
    pub(crate) fn from_analysis(model: &Model, analysis: &Analysis) -> Result<Self> {
        let (verdict, embedding) = match (analysis.outcome.tagging(), &analysis.not_music_embedding)
        {
            (Some(tagging), _) if model.has_not_music_test() => {
                (Verdict::Music, Some(&tagging.embedding[..]))
            }
            (Some(tagging), _) => (Verdict::Unverified, Some(&tagging.embedding[..])),
            (None, Some(embedding)) => (Verdict::NotMusic, Some(&embedding[..])),
            (None, None) => (Verdict::Unscored, None),
        };
        Ok(Self {
            fingerprint: analysis.fingerprint.clone(),
            truncated: analysis.truncated,
            loudness_db: analysis.loudness_db,
            estimated_bpm: analysis.tempo_bpm,
            ..Self::new(model, verdict, embedding, analysis.duration_s)?
        })
    }

    pub(crate) fn from_embedding(
        model: &Model,
        embedding: &[f32],
        duration_s: f64,
    ) -> Result<Self> {
        Self::new(model, Verdict::Music, Some(embedding), duration_s)
    }

    /// The embedding as it is read back, after quantisation.
    pub(crate) fn get_embedding(&self) -> Option<Vec<f32>> {
        self.packed_embedding.as_deref().map(unpack_embedding)
    }

    fn new(
        model: &Model,
        verdict: Verdict,
        embedding: Option<&[f32]>,
        duration_s: f64,
    ) -> Result<Self> {
        if let Some(embedding) = embedding {
            ensure_vector("embedding", embedding, model.manifest.embedding_size)?;
        }
        let packed_embedding = embedding.map(pack_embedding);
        let packed_scores =
            packed_embedding.as_ref().map(|packed| compute_packed_scores(model, packed));
        Ok(Self {
            duration_s,
            fingerprint: None,
            verdict,
            scores_identity: model.fusion_identity.cast_signed(),
            packed_scores: packed_scores.transpose()?,
            packed_embedding,
            truncated: false,
            loudness_db: None,
            estimated_bpm: None,
        })
    }
}
