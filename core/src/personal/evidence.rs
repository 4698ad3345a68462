//! The user's examples of a context.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::bundle::Manifest;
use crate::storage::{Reader, RecordingId, UserId};
use crate::text::{CONTEXT_KEYWORDS, find_contexts, title_names_context};

const TAUGHT_WEIGHT: f32 = 1.0;
/// A negative example says less about a context than a positive one.
const TAUGHT_NOT_WEIGHT: f32 = -0.5;
const PLAYLIST_WEIGHT: f32 = 0.5;
const PLAY_WEIGHT: f32 = 0.3;
const SKIP_WEIGHT: f32 = -0.15;

/// The user's history for one recording in one context.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    pub(crate) lesson: Option<bool>,
    pub(crate) in_playlist: bool,
    pub(crate) play_count: u32,
    pub(crate) skip_count: u32,
}

impl Evidence {
    /// A lesson overrides all other evidence.
    pub(super) fn get_weight(self) -> f32 {
        let implicit_weight = PLAYLIST_WEIGHT * f32::from(self.in_playlist)
            + PLAY_WEIGHT * self.play_count as f32
            + SKIP_WEIGHT * self.skip_count as f32;
        match self.lesson {
            Some(true) => TAUGHT_WEIGHT,
            Some(false) => TAUGHT_NOT_WEIGHT,
            None => implicit_weight.clamp(TAUGHT_NOT_WEIGHT, TAUGHT_WEIGHT),
        }
    }
}

/// Reads only the latest `play_limit` plays and skips in `context`.
pub(super) fn load_evidence(
    reader: &Reader,
    user: UserId,
    context: &str,
    play_limit: u32,
) -> Result<BTreeMap<RecordingId, Evidence>> {
    let mut all: BTreeMap<RecordingId, Evidence> = BTreeMap::new();
    for (recording, fits) in reader.list_context_lessons(user, context)? {
        all.entry(recording).or_default().lesson = Some(fits);
    }
    for (recording, play_count, skip_count) in
        reader.count_plays_in_context(user, context, play_limit)?
    {
        let evidence = all.entry(recording).or_default();
        (evidence.play_count, evidence.skip_count) = (play_count, skip_count);
    }
    for (id, playlist) in reader.list_playlists(user)? {
        if title_names_context(&playlist.title, context) {
            for recording in reader.list_playlist_entries(id)? {
                all.entry(recording).or_default().in_playlist = true;
            }
        }
    }
    Ok(all)
}

/// Every context that the user has examples of.
pub(crate) fn list_user_contexts(reader: &Reader, user: UserId) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::from_iter(reader.list_lesson_contexts(user)?);
    names.extend(reader.list_play_contexts(user)?);
    for (_, playlist) in reader.list_playlists(user)? {
        names.extend(
            find_contexts(&playlist.title).into_iter().map(|i| CONTEXT_KEYWORDS[i].0.into()),
        );
    }
    Ok(names)
}

/// The model's contexts, in its order, and then the user's own.
pub(crate) fn list_context_names(
    reader: &Reader,
    user: UserId,
    manifest: &Manifest,
) -> Result<Vec<String>> {
    let model_names = &manifest.contexts.names;
    let mut user_names = list_user_contexts(reader, user)?;
    user_names.retain(|name| !model_names.contains(name));
    Ok(model_names.iter().cloned().chain(user_names).collect())
}
