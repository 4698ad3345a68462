//! One user's play totals and ratings, in memory: 48 bytes for each recording that has any.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::{Row, params};

use super::change_log::Refresh;
use super::columns::{RecordingId, UserId};
use super::connection::Reader;
use super::database::Database;
use super::ratings::RatingColumn;
use crate::Result;
use crate::rating::Rating;
use crate::sync::lock;

/// What one user has done with one recording, in any context.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TrackHistory {
    pub(crate) recording: RecordingId,
    /// Without skips.
    pub(crate) play_count: u32,
    pub(crate) skip_count: u32,
    pub(crate) last_played_ms: Option<i64>,
    pub(crate) last_skipped_ms: Option<i64>,
    pub(crate) rating: Option<Rating>,
}

#[derive(Clone, Default)]
pub(crate) struct HistoryIndex {
    /// In ascending order of their recordings.
    pub(crate) entries: Vec<TrackHistory>,
    /// The last row of `history_changes` that it reflects.
    change_sequence: i64,
}

impl Database {
    /// The user's current index. It reads only the recordings that changed since the last call.
    pub(crate) fn get_history_index(&self, user: UserId) -> Result<Arc<HistoryIndex>> {
        let mut cache = lock(&self.cached_histories);
        // Taking it out first leaves no half-updated index behind if an error occurs.
        let cached = cache.remove(&user);
        let index = self.read(|reader| {
            let cached_sequence = cached.as_ref().map(|index| index.change_sequence);
            let (refresh, change_sequence) =
                reader.plan_refresh("history_changes", cached_sequence)?;
            let cached = cached.unwrap_or_default();
            let entries = match refresh {
                Refresh::Nothing => return Ok(cached),
                Refresh::Since(sequence) => {
                    let entries = Arc::unwrap_or_clone(cached).entries;
                    apply_changes(entries, reader.list_changed_histories(user, sequence)?)
                }
                Refresh::Everything => reader.list_histories(user)?,
            };
            Ok(Arc::new(HistoryIndex { entries, change_sequence }))
        })?;
        cache.insert(user, index.clone());
        Ok(index)
    }
}

/// Replaces or inserts each of `changes`, which are in ascending order.
fn apply_changes(mut entries: Vec<TrackHistory>, changes: Vec<TrackHistory>) -> Vec<TrackHistory> {
    let sorted_len = entries.len();
    for change in changes {
        match entries[..sorted_len].binary_search_by_key(&change.recording, |it| it.recording) {
            Ok(index) => entries[index] = change,
            Err(_) => entries.push(change),
        }
    }
    if entries.len() > sorted_len {
        // A stable sort merges the two ascending runs in linear time.
        entries.sort_by_key(|entry| entry.recording);
    }
    entries
}

impl Reader<'_> {
    fn list_histories(&self, user: UserId) -> Result<Vec<TrackHistory>> {
        let mut entries: Vec<TrackHistory> = self.select_all(
            "SELECT recording_id, play_count, skip_count, last_played_ms, last_skipped_ms, NULL
             FROM play_totals WHERE user_id = ? ORDER BY recording_id",
            [user],
            read_history,
        )?;
        let ratings = self.list_ratings(user)?.into_iter();
        let mut ratings: BTreeMap<_, _> = ratings.map(|it| (it.recording, it.rating)).collect();
        for entry in &mut entries {
            entry.rating = ratings.remove(&entry.recording).flatten();
        }
        let unplayed = ratings.into_iter().map(|(recording, rating)| TrackHistory {
            recording,
            rating,
            ..TrackHistory::default()
        });
        Ok(apply_changes(entries, unplayed.collect()))
    }

    /// The log is shared, so the result can include entries with no play and no rating.
    fn list_changed_histories(&self, user: UserId, sequence: i64) -> Result<Vec<TrackHistory>> {
        self.select_all(
            "SELECT id, coalesce(play_count, 0), coalesce(skip_count, 0), last_played_ms,
                last_skipped_ms, rating
             FROM (SELECT DISTINCT recording_id AS id FROM history_changes WHERE sequence > ?2)
             LEFT JOIN play_totals AS p ON p.recording_id = id AND p.user_id = ?1
             LEFT JOIN ratings AS r ON r.recording_id = id AND r.user_id = ?1
             ORDER BY id",
            params![user, sequence],
            read_history,
        )
    }
}

fn read_history(row: &Row) -> rusqlite::Result<TrackHistory> {
    let (recording, play_count, skip_count, last_played_ms, last_skipped_ms, RatingColumn(rating)) =
        row.try_into()?;
    Ok(TrackHistory { recording, play_count, skip_count, last_played_ms, last_skipped_ms, rating })
}
