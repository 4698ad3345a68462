//! Resolves the track ids of a query.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::types::Query;
use crate::personal::UserScorer;
use crate::scan::{find_recordings, identify_file};
use crate::storage::{RecordingId, TrackRow};
use crate::track::TrackId;
use crate::{Error, Result, Tagger};

/// The criteria of a query. It stays valid when its tracks move or are removed, so a radio stores it.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) words: String,
    pub(super) like: Vec<Seed>,
    pub(super) unlike: Vec<Seed>,
    /// JSON has no infinity, so the bounds are finite.
    pub(super) tempo_bpm: Option<RangeInclusive<f32>>,
    pub(super) among: Option<Vec<TrackRow>>,
    pub(super) random_seed: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seed {
    pub(super) embedding: Vec<f32>,
    /// The library's recordings of the same audio.
    pub(super) recordings: BTreeSet<RecordingId>,
    /// `None` for a file outside the library.
    pub(super) row: Option<TrackRow>,
}

impl Request {
    pub(super) fn resolve(scorer: &UserScorer, tagger: &Tagger, query: &Query) -> Result<Self> {
        let resolve_seeds = |ids: &[TrackId]| -> Result<Vec<Seed>> {
            ids.iter().map(|id| resolve_seed(scorer, tagger, id)).collect()
        };
        let find_rows = |ids: &Vec<TrackId>| {
            scorer.database.read(|reader| {
                ids.iter().filter_map(|id| reader.find_track(id).transpose()).collect()
            })
        };
        let clamp_range = |range: &RangeInclusive<f32>| {
            range.start().clamp(f32::MIN, f32::MAX)..=range.end().clamp(f32::MIN, f32::MAX)
        };
        Ok(Self {
            words: query.words.clone(),
            like: resolve_seeds(&query.like)?,
            unlike: resolve_seeds(&query.unlike)?,
            tempo_bpm: query.tempo_bpm.as_ref().map(clamp_range),
            among: query.among.as_ref().map(find_rows).transpose()?,
            random_seed: query.seed.unwrap_or_else(|| fastrand::u64(..)),
        })
    }
}

/// A file that the index lacks is analysed, and is not added.
fn resolve_seed(scorer: &UserScorer, tagger: &Tagger, id: &TrackId) -> Result<Seed> {
    let (database, position) = (scorer.database, scorer.find_track_position(id)?);
    if let (None, TrackId::Path(path)) = (position, id) {
        match identify_file(tagger, path) {
            Ok(identity) => {
                let recordings =
                    database.read(|reader| find_recordings(reader, &identity, None))?;
                let embedding = identity.embedding.ok_or_else(|| create_unranked_error(id))?;
                return Ok(Seed { embedding, recordings, row: None });
            }
            Err(Error::NotFound) => {}
            Err(error) => return Err(error),
        }
    }
    let position = position.map_or_else(|| require_position(scorer, id), Ok)?;
    let entry = scorer.index.entries[position];
    Ok(Seed {
        embedding: scorer.index.get_embedding(position),
        recordings: [entry.recording].into(),
        row: Some(entry.row),
    })
}

pub(super) fn require_position(scorer: &UserScorer, id: &TrackId) -> Result<usize> {
    scorer.database.read(|reader| reader.require_track(id))?;
    scorer.find_track_position(id)?.ok_or_else(|| create_unranked_error(id))
}

pub(super) fn create_unranked_error(id: &TrackId) -> Error {
    Error::InvalidArgument(format!("track {id} is silent, not music, missing or not analysed"))
}
