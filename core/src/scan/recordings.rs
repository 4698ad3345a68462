//! Finds the recordings that a track belongs to, and joins them.

use std::collections::BTreeSet;
use std::path::Path;

use super::identity::{Relation, TrackIdentity};
use crate::audio::{DURATION_TOLERANCE_S, Metadata, inspect, open_track};
use crate::storage::{
    ContentHash, NewAnalysis, Origin, Presence, Reader, RecordingId, StoredTrack, TrackRow, Writer,
};
use crate::track::{TrackId, get_path_key, resolve_path};
use crate::{Job, Options, Result, Tagger};

/// A stored track that may be the same recording as another.
struct Candidate {
    track: StoredTrack,
    relation: Relation,
}

/// The recordings that are the same as `identity`. `own_row` is not compared.
pub(crate) fn find_recordings(
    reader: &Reader,
    identity: &TrackIdentity,
    own_row: Option<TrackRow>,
) -> Result<BTreeSet<RecordingId>> {
    let candidates = list_candidates(reader, identity, own_row)?;
    let select = |relation: Relation| -> BTreeSet<RecordingId> {
        let matching = candidates.iter().filter(|candidate| candidate.relation == relation);
        matching.map(|candidate| candidate.track.recording).collect()
    };
    let mut confirmed = select(Relation::Same);
    let likely = &(&select(Relation::Likely) - &confirmed) - &select(Relation::Different);
    if identity.fingerprints.is_empty() {
        // Without a fingerprint, it cannot show that two recordings are one, so it chooses one.
        let pool = if confirmed.is_empty() { &likely } else { &confirmed };
        let at_same_key = candidates.iter().map(|candidate| &candidate.track).find(|track| {
            track.id.is_some() && track.id == identity.id && pool.contains(&track.recording)
        });
        let is_ambiguous = confirmed.is_empty() && likely.len() > 1;
        let oldest = pool.first().copied().filter(|_| !is_ambiguous);
        return Ok(at_same_key.map(|track| track.recording).or(oldest).into_iter().collect());
    } else if likely.len() == 1 {
        confirmed.extend(likely);
    }
    Ok(confirmed)
}

fn list_candidates(
    reader: &Reader,
    identity: &TrackIdentity,
    own_row: Option<TrackRow>,
) -> Result<Vec<Candidate>> {
    let mut seen_rows: BTreeSet<TrackRow> = own_row.into_iter().collect();
    let mut load_candidates = |rows: Vec<TrackRow>| -> Result<Vec<Candidate>> {
        let mut candidates = Vec::new();
        for row in rows.into_iter().filter(|&row| seen_rows.insert(row)) {
            if let Some(track) = reader.get_track(row)? {
                let relation = identity.compare(&load_identity(reader, &track)?);
                candidates.push(Candidate { track, relation });
            }
        }
        Ok(candidates)
    };
    let mut rows = Vec::new();
    if let Some(id) = &identity.id {
        rows.extend(reader.find_track_by_key(id)?);
    }
    if let Some(content) = identity.content {
        rows.extend(reader.find_tracks_by_content_hash(content.hash)?);
    }
    if let Some((title, artist)) = identity.title.as_ref().zip(identity.artist.as_ref()) {
        rows.extend(reader.find_tracks_by_title(title, artist)?);
    }
    if let Some(TrackId::Path(path)) = &identity.id {
        let key_prefix = [get_path_key(&path.with_extension("")), b".".into()].concat();
        rows.extend(reader.find_tracks_by_key_prefix(&key_prefix)?);
    }
    let mut candidates = load_candidates(rows)?;
    // An exact copy with a fingerprint has made this search already.
    let has_searched_copy = candidates.iter().any(|Candidate { track, relation }| {
        *relation == Relation::Same
            && track.has_fingerprint
            && track.content.is_some_and(|content| Some(content) == identity.content)
    });
    if let Some(duration_s) = identity.get_duration_s().filter(|_| !has_searched_copy) {
        for fingerprint in &identity.fingerprints {
            let durations_s = duration_s - DURATION_TOLERANCE_S..duration_s + DURATION_TOLERANCE_S;
            candidates.extend(load_candidates(
                reader.find_tracks_by_signature(fingerprint, durations_s)?,
            )?);
        }
    }
    Ok(candidates)
}

pub(super) fn load_identity(reader: &Reader, track: &StoredTrack) -> Result<TrackIdentity> {
    Ok(TrackIdentity::from_stored(track, reader.list_fingerprints(track.row)?))
}

/// Prepares `track` for an analysis of `identity`. If that is other audio, the track's analyses are
/// discarded, and it leaves a recording that it shares with other tracks.
pub(super) fn reset_replaced_track(
    writer: &Writer,
    track: &StoredTrack,
    identity: &TrackIdentity,
) -> Result<()> {
    if identity.compare(&load_identity(writer, track)?) == Relation::Different {
        writer.clear_track_analysis(track.row)?;
        writer.set_track_content_hash(track.row, None)?;
        writer.detach_track(track.row, track.recording)?;
    }
    Ok(())
}

/// Stores the analysis, and merges the track's recording with those that are the same.
pub(super) fn store_analysis(
    writer: &Writer,
    row: TrackRow,
    identity: &TrackIdentity,
    analysis: &NewAnalysis,
) -> Result<()> {
    writer.set_track_analysis(row, analysis)?;
    if let Some(fingerprint) = &analysis.fingerprint {
        writer.set_fingerprint(row, fingerprint, analysis.duration_s)?;
    }
    let Some(mut recording) = writer.get_recording(row)? else { return Ok(()) };
    for other in find_recordings(writer, identity, Some(row))? {
        recording = writer.merge_recordings(recording, other)?;
    }
    writer.delete_placeholder_tracks(recording)
}

/// Adds or replaces the app's track `id`.
pub(crate) fn add_app_track(
    writer: &Writer,
    id: &str,
    analysis: &NewAnalysis,
    metadata: &Metadata,
) -> Result<()> {
    let id = TrackId::App(id.into());
    let identity = TrackIdentity::from_analysis(&id, None, metadata, analysis);
    let row = match writer.get_track_by_key(&id)? {
        Some(track) => reset_replaced_track(writer, &track, &identity).map(|()| track.row)?,
        None => writer.insert_track(writer.insert_recording()?, Some(&id))?,
    };
    writer.promote_track_origin(row, Origin::App)?;
    writer.set_track_presence(row, Presence::Present)?;
    writer.set_track_metadata(row, metadata)?;
    store_analysis(writer, row, &identity, analysis)
}

/// Analyses a file without adding it. The embedding is `None` unless it is music.
pub(crate) fn identify_file(tagger: &Tagger, path: &Path) -> Result<TrackIdentity> {
    let (mut file, part) = open_track(path)?;
    let inspection = inspect(&mut file, part.as_ref(), &Job::default())?;
    let analysis = tagger.tag_path(path, Options::default())?;
    let content = ContentHash { hash: inspection.hash, nominal_duration_s: inspection.nominal_s };
    let identity = TrackIdentity::from_analysis(
        &TrackId::Path(resolve_path(path)),
        Some(content),
        &inspection.metadata,
        &NewAnalysis::from_analysis(&tagger.model, &analysis)?,
    );
    let is_music = analysis.outcome.tagging().is_some();
    Ok(TrackIdentity { embedding: identity.embedding.filter(|_| is_music), ..identity })
}
