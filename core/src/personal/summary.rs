//! Counts what a library knows of its user.

use serde::Serialize;

use super::evidence::{Evidence, list_user_contexts, load_evidence};
use crate::Result;
use crate::storage::{Reader, UserId};

/// What a library holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProfileSummary {
    /// Tracks that are present and readable.
    pub tracks: u32,
    /// Tracks that the last scan did not find, or that are known only from a restored profile.
    pub missing_tracks: u32,
    /// Files that are present and could not be decoded.
    pub unreadable_files: u32,
    /// Plays, without skips.
    pub plays: u32,
    /// Plays that were skipped.
    pub skips: u32,
    /// Recordings that have a rating, including favourites and bans.
    pub ratings: usize,
    /// The titles of imported playlists.
    pub playlists: Vec<String>,
    /// The contexts that have examples.
    pub contexts: Vec<ContextSummary>,
    /// Whether an app has set the user embedding.
    pub has_own_embedding: bool,
}

/// The number of recordings with each kind of evidence for one context.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContextSummary {
    /// The context.
    pub name: String,
    /// Taught as fitting.
    pub taught: usize,
    /// Taught as not fitting.
    pub taught_not: usize,
    /// In a playlist whose title names the context.
    pub in_playlists: usize,
    /// Played in the context.
    pub played: usize,
    /// Skipped in the context.
    pub skipped: usize,
}

pub(crate) fn summarise_profile(reader: &Reader, user: UserId) -> Result<ProfileSummary> {
    let (track_counts, (plays, skips)) = (reader.count_tracks()?, reader.count_plays(user)?);
    let mut playlists: Vec<String> =
        reader.list_playlists(user)?.into_iter().map(|(_, playlist)| playlist.title).collect();
    playlists.sort_unstable();
    let contexts = list_user_contexts(reader, user)?.into_iter();
    Ok(ProfileSummary {
        tracks: track_counts.present,
        missing_tracks: track_counts.missing,
        unreadable_files: track_counts.failed,
        plays,
        skips,
        ratings: reader.list_ratings(user)?.iter().filter(|it| it.rating.is_some()).count(),
        playlists,
        contexts: contexts
            .map(|name| summarise_context(reader, user, name))
            .collect::<Result<_>>()?,
        has_own_embedding: reader.get_user_embedding(user)?.is_some(),
    })
}

fn summarise_context(reader: &Reader, user: UserId, name: String) -> Result<ContextSummary> {
    let evidence = load_evidence(reader, user, &name, u32::MAX)?;
    let count = |predicate: fn(&&Evidence) -> bool| evidence.values().filter(predicate).count();
    Ok(ContextSummary {
        name,
        taught: count(|e| e.lesson == Some(true)),
        taught_not: count(|e| e.lesson == Some(false)),
        in_playlists: count(|e| e.in_playlist),
        played: count(|e| e.play_count > 0),
        skipped: count(|e| e.skip_count > 0),
    })
}
