//! Validates and stores what the user does.

use std::time::SystemTime;

use jiff::Timestamp;
use unicode_normalization::UnicodeNormalization;

use crate::rating::Rating;
use crate::storage::{
    LessonState, RecordingId, StoredLesson, StoredPlay, StoredPlaylist, StoredRating, UserId,
    Writer,
};
use crate::track::TrackId;
use crate::{Error, Result};

const MAX_NAME_CHARS: usize = 80;

/// One play of a track.
#[derive(Clone, Copy, Debug)]
pub struct Play<'a> {
    /// When it was played.
    pub at: SystemTime,
    /// What the user was playing it for, if known.
    pub context: Option<&'a str>,
    /// The user skipped it.
    pub skipped: bool,
}

impl Play<'_> {
    /// A complete play at the current time, with no context.
    pub fn now() -> Self {
        Self { at: SystemTime::now(), context: None, skipped: false }
    }
}

pub(crate) fn get_now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

pub(crate) fn record_play(
    writer: &Writer,
    user: UserId,
    track: &TrackId,
    play: Play,
) -> Result<()> {
    let at = Timestamp::try_from(play.at)
        .map_err(|error| Error::InvalidArgument(format!("`at` is out of range: {error}")))?;
    let play = StoredPlay {
        recording: writer.require_recording(track)?,
        at_ms: at.as_millisecond(),
        skipped: play.skipped,
        context: play.context.map(normalise_context_name).transpose()?,
    };
    writer.upsert_play(user, &play)
}

pub(crate) fn store_lessons(
    writer: &Writer,
    user: UserId,
    context: &str,
    tracks: &[TrackId],
    fits: bool,
) -> Result<()> {
    let (context, state) = (normalise_context_name(context)?, LessonState::from_fit(fits));
    let updated_ms = get_now_ms();
    writer.require_recordings(tracks)?.into_iter().try_for_each(|recording| {
        writer.set_lesson(
            user,
            &StoredLesson { recording, context: context.clone(), state, updated_ms },
        )
    })
}

/// A `rating` of `None` clears.
pub(crate) fn store_ratings(
    writer: &Writer,
    user: UserId,
    tracks: &[TrackId],
    rating: Option<Rating>,
) -> Result<()> {
    let updated_ms = get_now_ms();
    let store =
        |recording| writer.set_rating(user, &StoredRating { recording, rating, updated_ms });
    writer.require_recordings(tracks)?.into_iter().try_for_each(store)
}

/// With no `tracks`, undoes every lesson on `context`. Returns the number that were undone.
pub(crate) fn undo_lessons(
    writer: &Writer,
    user: UserId,
    context: &str,
    tracks: &[TrackId],
) -> Result<usize> {
    let (context, now_ms) = (normalise_context_name(context)?, get_now_ms());
    let mut recordings = writer.require_recordings(tracks)?;
    if tracks.is_empty() {
        recordings
            .extend(writer.list_context_lessons(user, &context)?.into_iter().map(|(id, _)| id));
    }
    let undo = |recording| writer.undo_lesson(user, recording, &context, now_ms).map(usize::from);
    recordings.into_iter().map(undo).sum()
}

/// Replaces any playlist with the same `source`.
pub(crate) fn store_playlist(
    writer: &Writer,
    user: UserId,
    source: &str,
    title: &str,
    entries: &[RecordingId],
) -> Result<()> {
    let playlist =
        StoredPlaylist { source: source.into(), title: title.into(), updated_ms: get_now_ms() };
    writer.set_playlist(user, &playlist, entries)
}

pub(crate) fn normalise_context_name(name: &str) -> Result<String> {
    normalise_label("context", name)
}

/// The empty name is the default user's.
pub(crate) fn normalise_user_name(name: &str) -> Result<String> {
    if name.is_empty() { Ok(String::new()) } else { normalise_label("user", name) }
}

/// Lower case, with single spaces, in NFC.
fn normalise_label(parameter: &str, name: &str) -> Result<String> {
    let words: Vec<&str> = name.split_whitespace().collect();
    let name: String = words.join(" ").to_lowercase().nfc().collect();
    if name.chars().count() > MAX_NAME_CHARS
        || name.starts_with('-')
        || !name.contains(char::is_alphanumeric)
    {
        return Err(Error::InvalidArgument(format!(
            "`{parameter}` must have a letter or digit, at most {MAX_NAME_CHARS} characters, and no leading `-`; got {:?}",
            name.chars().take(MAX_NAME_CHARS + 1).collect::<String>()
        )));
    }
    Ok(name)
}
