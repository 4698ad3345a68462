//! Writes a user's history as a profile.

use std::collections::{BTreeMap, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

use crate::personal::{FORMAT_VERSION, Profile, SavedLesson, SavedPlay, SavedPlaylist, SavedTrack};
use crate::storage::{HistoryTrack, LessonState, Reader, RecordingId, StoredLesson, UserId};
use crate::track::TrackId;
use crate::{Error, Result};

/// Of one recording, besides its preferred track.
const MAX_COPIES: usize = 7;

pub(crate) fn export_profile(reader: &Reader, user: UserId) -> Result<Profile> {
    let (mut tracks, mut numbers) = (BTreeMap::new(), HashMap::new());
    for group in reader.list_tracks_with_history(user)?.chunk_by(|a, b| a.recording == b.recording)
    {
        let copies = group[1..].iter().take(MAX_COPIES).map(|copy| save_track(reader, copy));
        let saved =
            SavedTrack { copies: copies.collect::<Result<_>>()?, ..save_track(reader, &group[0])? };
        numbers.insert(group[0].recording, group[0].row.0);
        tracks.insert(group[0].row.0, saved);
    }
    let get_number = |recording: RecordingId| {
        let missing =
            || Error::Library(format!("it is damaged: recording {} has no track", recording.0));
        numbers.get(&recording).copied().ok_or_else(missing)
    };

    let plays = reader.list_plays(user)?.into_iter().map(|play| {
        let at = Timestamp::from_millisecond(play.at_ms).unwrap_or_default();
        Ok((get_number(play.recording)?, at, play.skipped, play.context))
    });
    let mut plays: Vec<SavedPlay> = plays.collect::<Result<_>>()?;
    plays.sort_unstable_by_key(|&(number, at, ..)| (at, number));

    let (mut lessons, mut undone_lessons) = (Vec::new(), Vec::new());
    for StoredLesson { recording, context, state, updated_ms } in reader.list_lessons(user)? {
        let number = get_number(recording)?;
        match state {
            LessonState::Undone => undone_lessons.push((number, context, updated_ms)),
            _ => lessons.push(SavedLesson(number, context, state == LessonState::Fits, updated_ms)),
        }
    }

    let ratings = reader.list_ratings(user)?.into_iter();
    let ratings = ratings.map(|it| Ok((get_number(it.recording)?, it.rating, it.updated_ms)));
    let ratings = ratings.collect::<Result<_>>()?;

    let mut playlists = Vec::new();
    for (id, playlist) in reader.list_playlists(user)? {
        playlists.push(SavedPlaylist {
            source: playlist.source,
            title: playlist.title,
            tracks: reader
                .list_playlist_entries(id)?
                .into_iter()
                .map(get_number)
                .collect::<Result<_>>()?,
            updated_ms: playlist.updated_ms,
        });
    }
    playlists.sort_unstable_by(|a, b| a.source.cmp(&b.source));
    Ok(Profile {
        tunewhen_profile: FORMAT_VERSION,
        tracks,
        plays,
        lessons,
        undone_lessons,
        ratings,
        playlists,
        user_embedding: reader.get_user_embedding(user)?,
        user_embedding_updated_ms: reader.get_user_embedding_time_ms(user)?,
    })
}

fn save_track(reader: &Reader, track: &HistoryTrack) -> Result<SavedTrack> {
    let (path, app_id) = match &track.id {
        Some(TrackId::App(id)) => (None, Some(id.clone())),
        path => (path.as_ref().map(|path| path.to_string()), None),
    };
    let fingerprints =
        if track.has_fingerprint { reader.list_fingerprints(track.row)? } else { Vec::new() };
    Ok(SavedTrack {
        path,
        app_id,
        content_hash: track.content.map(|content| format!("{:x}", content.hash)),
        nominal_duration_s: track.content.map(|content| content.nominal_duration_s),
        title: track.title.clone(),
        artist: track.artist.clone(),
        duration_s: track.duration_s,
        acoustic_fingerprints: fingerprints
            .iter()
            .map(|fingerprint| Ok(BASE64_STANDARD.encode(fingerprint.to_bytes()?)))
            .collect::<Result<_>>()?,
        copies: Vec::new(),
    })
}
