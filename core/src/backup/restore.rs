//! Merges a profile into a library. Of two versions of a lesson, a rating, a playlist or the user
//! embedding, the newer wins, and the library's wins a tie.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::audio::Metadata;
use crate::frontend::Fingerprint;
use crate::personal::{Profile, SavedLesson, SavedTrack, normalise_context_name};
use crate::scan::{TrackIdentity, find_recordings};
use crate::storage::{
    ContentHash, LessonState, Reader, RecordingId, StoredLesson, StoredPlay, StoredPlaylist,
    StoredRating, UserId, Writer,
};
use crate::track::TrackId;
use crate::{Error, Result};

/// One for each front end that has analysed the track.
const MAX_FINGERPRINTS_PER_TRACK: usize = 8;
const MINUTE_MS: i64 = 60_000;
/// Later times in a profile are reduced to this, so that advancing one cannot overflow.
const MAX_TIME_MS: i64 = 1 << 50;

pub(crate) fn restore_profile(writer: &Writer, user: UserId, profile: &Profile) -> Result<()> {
    profile.validate()?;
    let recordings = resolve_recordings(writer, user, profile)?;
    let get_recording = |number: &i64| {
        let unlisted =
            || Error::Damaged(format!("the profile's `tracks` must list track {number}"));
        recordings.get(number).copied().ok_or_else(unlisted)
    };
    let clamp_time = |time_ms: i64| time_ms.clamp(0, MAX_TIME_MS);

    let mut plays: Vec<_> = profile.plays.iter().collect();
    plays.sort_by_key(|(number, at, ..)| (number, at));
    writer.insert_new_plays(
        user,
        plays.into_iter().map(|(number, at, skipped, context)| {
            Ok(StoredPlay {
                recording: get_recording(number)?,
                at_ms: at.as_millisecond(),
                skipped: *skipped,
                context: context.as_deref().map(normalise_context_name).transpose()?,
            })
        }),
    )?;

    let taught = profile.lessons.iter().map(|SavedLesson(number, context, fits, updated_ms)| {
        (number, context, LessonState::from_fit(*fits), updated_ms)
    });
    let undone = profile.undone_lessons.iter();
    let undone =
        undone.map(|(number, context, time_ms)| (number, context, LessonState::Undone, time_ms));
    for (number, context, state, &updated_ms) in taught.chain(undone) {
        let (recording, context) = (get_recording(number)?, normalise_context_name(context)?);
        let updated_ms = clamp_time(updated_ms);
        writer.merge_lesson(user, &StoredLesson { recording, context, state, updated_ms })?;
    }

    for &(ref number, rating, updated_ms) in &profile.ratings {
        let (recording, updated_ms) = (get_recording(number)?, clamp_time(updated_ms));
        writer.merge_rating(user, &StoredRating { recording, rating, updated_ms })?;
    }

    for saved in &profile.playlists {
        let (source, title) = (saved.source.clone(), saved.title.clone());
        let playlist = StoredPlaylist { source, title, updated_ms: clamp_time(saved.updated_ms) };
        let entries: Vec<_> = saved.tracks.iter().map(get_recording).collect::<Result<_>>()?;
        writer.merge_playlist(user, &playlist, &entries)?;
    }

    let embedding = profile.user_embedding.as_deref();
    if let Some(updated_ms) =
        profile.user_embedding_updated_ms.or(embedding.and(Some(0))).map(clamp_time)
        && writer.get_user_embedding_time_ms(user)? < Some(updated_ms)
    {
        writer.set_user_embedding(user, embedding, updated_ms)?;
    }
    Ok(())
}

/// The library's recording for each of the profile's track numbers.
fn resolve_recordings(
    writer: &Writer,
    user: UserId,
    profile: &Profile,
) -> Result<BTreeMap<i64, RecordingId>> {
    // Imported histories have whole minutes, at which different tracks often coincide.
    let precise_plays = profile.plays.iter().map(|(number, at, ..)| (*number, at.as_millisecond()));
    let play_times_ms: HashMap<i64, i64> =
        precise_plays.filter(|(_, ms)| ms % MINUTE_MS != 0).collect();
    // A later track can merge an earlier one's recording into another.
    let (mut recordings, mut merge_targets) = (BTreeMap::new(), HashMap::new());
    for (&number, saved) in &profile.tracks {
        let tracks = std::iter::once(saved).chain(&saved.copies);
        let identities: Vec<TrackIdentity> = tracks.map(parse_identity).collect::<Result<_>>()?;
        let mut matches = BTreeSet::new();
        for identity in &identities {
            matches.extend(match_identity(writer, identity)?);
        }
        let is_unidentified = identities.iter().all(|identity| identity.get_duration_s().is_none());
        if let Some(&at_ms) =
            play_times_ms.get(&number).filter(|_| is_unidentified && matches.is_empty())
            && let [recording] = writer.find_recordings_played_at(user, at_ms)?[..]
        {
            matches.insert(recording);
        }
        let recording = match matches.pop_first() {
            Some(first) => {
                merge_targets.extend(matches.iter().map(|&source| (source, first)));
                matches.into_iter().try_fold(first, |a, b| writer.merge_recordings(a, b))?
            }
            None => insert_placeholders(writer, identities)?,
        };
        recordings.insert(number, recording);
    }
    for recording in recordings.values_mut() {
        while let Some(&target) = merge_targets.get(recording) {
            *recording = target;
        }
    }
    Ok(recordings)
}

fn match_identity(reader: &Reader, identity: &TrackIdentity) -> Result<BTreeSet<RecordingId>> {
    let occupant =
        identity.id.as_ref().map(|id| reader.get_track_by_key(id)).transpose()?.flatten();
    // A track that an app added has no hash, and its id means the same on every device.
    if let Some(occupant) = occupant.as_ref().filter(|_| identity.content.is_none()) {
        return Ok([occupant.recording].into());
    }
    let mut recordings = find_recordings(reader, identity, None)?;
    if recordings.is_empty() && identity.get_duration_s().is_none() {
        let occupant =
            occupant.filter(|it| !identity.has_other_title_than(it.metadata.title.as_deref()));
        recordings.extend(occupant.map(|occupant| occupant.recording));
    }
    Ok(recordings)
}

/// Creates a recording of pending tracks, which holds the history until a scan finds its audio.
fn insert_placeholders(writer: &Writer, identities: Vec<TrackIdentity>) -> Result<RecordingId> {
    let recording = writer.insert_recording()?;
    for identity in identities {
        let occupant =
            identity.id.as_ref().map(|id| writer.find_track_by_key(id)).transpose()?.flatten();
        let row =
            writer.insert_track(recording, identity.id.as_ref().filter(|_| occupant.is_none()))?;
        writer.set_track_content_hash(row, identity.content)?;
        writer.set_track_duration(row, identity.duration_s)?;
        for fingerprint in &identity.fingerprints {
            writer.set_fingerprint(row, fingerprint, identity.get_duration_s().unwrap_or(0.0))?;
        }
        let TrackIdentity { title, artist, .. } = identity;
        writer.set_track_metadata(row, &Metadata { title, artist, ..Metadata::default() })?;
    }
    Ok(recording)
}

fn parse_identity(saved: &SavedTrack) -> Result<TrackIdentity> {
    let path = saved.path.as_ref().map(|path| TrackId::Path(path.into()));
    let hash = saved.content_hash.as_deref().and_then(|hex| u64::from_str_radix(hex, 16).ok());
    let nominal_duration_s = saved.nominal_duration_s.filter(|s| s.is_finite()).unwrap_or(0.0);
    let decode_fingerprint = |text: &String| {
        let to_error =
            |error| Error::Damaged(format!("`acoustic_fingerprints` must be Base64: {error}"));
        Fingerprint::from_bytes(&BASE64_STANDARD.decode(text).map_err(to_error)?)
    };
    let fingerprints = saved.acoustic_fingerprints.iter().take(MAX_FINGERPRINTS_PER_TRACK);
    Ok(TrackIdentity {
        id: saved.app_id.clone().map(TrackId::App).or(path),
        content: hash.map(|hash| ContentHash { hash, nominal_duration_s }),
        duration_s: saved.duration_s.filter(|duration_s| duration_s.is_finite()),
        title: saved.title.clone(),
        artist: saved.artist.clone(),
        fingerprints: fingerprints.map(decode_fingerprint).collect::<Result<_>>()?,
        embedding: None,
    })
}
