//! The table `plays`, and its aggregates in `play_totals`.

use rusqlite::{Row, params};

use super::columns::{RecordingId, UserId};
use super::connection::{Reader, Writer};
use crate::Result;

/// A user has at most one play of a recording at each millisecond.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredPlay {
    pub(crate) recording: RecordingId,
    pub(crate) at_ms: i64,
    pub(crate) skipped: bool,
    pub(crate) context: Option<String>,
}

/// A recording's plays, without skips.
pub(crate) struct PlayTotal {
    pub(crate) recording: RecordingId,
    pub(crate) play_count: u32,
    pub(crate) last_played_ms: i64,
}

impl Reader<'_> {
    /// Includes skips, and is in no particular order.
    pub(crate) fn list_plays(&self, user: UserId) -> Result<Vec<StoredPlay>> {
        // `+` keeps SQLite from using the time index, which would need a seek for each play.
        let sql = "SELECT recording_id, at_ms, skipped, context FROM plays WHERE +user_id = ?";
        self.select_all(sql, [user], read_play)
    }

    /// The latest `limit` plays that are not skips, the latest first.
    pub(crate) fn list_recent_plays(&self, user: UserId, limit: u32) -> Result<Vec<StoredPlay>> {
        self.select_all(
            "SELECT recording_id, at_ms, skipped, context FROM plays
             WHERE user_id = ? AND NOT skipped ORDER BY at_ms DESC LIMIT ?",
            params![user, limit],
            read_play,
        )
    }

    /// The totals of the recordings of the latest `limit` plays and skips, by recording.
    pub(crate) fn list_recent_play_totals(
        &self,
        user: UserId,
        limit: u32,
    ) -> Result<Vec<PlayTotal>> {
        self.select_all(
            "SELECT recording_id, play_count, last_played_ms FROM play_totals
             WHERE user_id = ?1 AND play_count > 0 AND recording_id IN (
                SELECT recording_id FROM plays WHERE user_id = ?1 ORDER BY at_ms DESC LIMIT ?2
             ) ORDER BY recording_id",
            params![user, limit],
            |row| {
                let (recording, play_count, last_played_ms) = row.try_into()?;
                Ok(PlayTotal { recording, play_count, last_played_ms })
            },
        )
    }

    /// Each recording of the latest `limit` plays and skips in `context`, with its play count and
    /// skip count among them.
    pub(crate) fn count_plays_in_context(
        &self,
        user: UserId,
        context: &str,
        limit: u32,
    ) -> Result<Vec<(RecordingId, u32, u32)>> {
        self.select_all(
            "SELECT recording_id, sum(NOT skipped), sum(skipped) FROM (
                SELECT recording_id, skipped FROM plays WHERE user_id = ? AND context = ?
                ORDER BY at_ms DESC LIMIT ?
             ) GROUP BY recording_id",
            params![user, context, limit],
            |row| row.try_into(),
        )
    }

    /// The distinct contexts of plays, with one index seek for each.
    pub(crate) fn list_play_contexts(&self, user: UserId) -> Result<Vec<String>> {
        self.select_all(
            "WITH RECURSIVE contexts (name) AS (
                SELECT ''
                UNION ALL SELECT (SELECT min(context) FROM plays WHERE user_id = ? AND context > name)
                FROM contexts WHERE name IS NOT NULL
             ) SELECT name FROM contexts WHERE name != ''",
            [user],
            |row| row.get(0),
        )
    }

    /// Returns the play count and the skip count.
    pub(crate) fn count_plays(&self, user: UserId) -> Result<(u32, u32)> {
        self.select_one(
            "SELECT coalesce(sum(play_count), 0), coalesce(sum(skip_count), 0) FROM play_totals
             WHERE user_id = ?",
            [user],
            |row| row.try_into(),
        )
    }

    pub(crate) fn find_recordings_played_at(
        &self,
        user: UserId,
        at_ms: i64,
    ) -> Result<Vec<RecordingId>> {
        let sql = "SELECT recording_id FROM plays WHERE user_id = ? AND at_ms = ?";
        self.select_all(sql, params![user, at_ms], |row| row.get(0))
    }
}

impl Writer<'_> {
    /// Replaces a play of the same recording at the same time.
    pub(crate) fn upsert_play(&self, user: UserId, play: &StoredPlay) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO plays (recording_id, user_id, at_ms, skipped, context)
             VALUES (?, ?, ?, ?, ?)",
            params![play.recording, user, play.at_ms, play.skipped, play.context],
        )?;
        self.update_play_totals(play.recording)
    }

    /// Inserts the plays that are new, and returns their count. `plays` should be grouped by
    /// recording, so that each page is fetched once and each total is computed once.
    pub(crate) fn insert_new_plays(
        &self,
        user: UserId,
        plays: impl IntoIterator<Item = Result<StoredPlay>>,
    ) -> Result<usize> {
        let mut statement = self.connection.prepare_cached(
            "INSERT OR IGNORE INTO plays (recording_id, user_id, at_ms, skipped, context)
             VALUES (?, ?, ?, ?, ?)",
        )?;
        let (mut inserted_count, mut changed_recordings) = (0, Vec::new());
        for play in plays {
            let StoredPlay { recording, at_ms, skipped, context } = play?;
            if statement.execute(params![recording, user, at_ms, skipped, context])? > 0 {
                inserted_count += 1;
                if changed_recordings.last() != Some(&recording) {
                    changed_recordings.push(recording);
                }
            }
        }
        changed_recordings
            .into_iter()
            .try_for_each(|recording| self.update_play_totals(recording))?;
        Ok(inserted_count)
    }

    /// A play that `target` already has stays with `source`.
    pub(super) fn move_plays(&self, source: RecordingId, target: RecordingId) -> Result<()> {
        let sql = "UPDATE OR IGNORE plays SET recording_id = ? WHERE recording_id = ?";
        if self.execute(sql, [target, source])? > 0 {
            self.update_play_totals(target)?;
        }
        Ok(())
    }

    fn update_play_totals(&self, recording: RecordingId) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO play_totals
                (recording_id, user_id, play_count, skip_count, last_played_ms, last_skipped_ms)
             SELECT recording_id, user_id, sum(NOT skipped), sum(skipped),
                max(iif(skipped, NULL, at_ms)), max(iif(skipped, at_ms, NULL))
             FROM plays WHERE recording_id = ? GROUP BY user_id",
            [recording],
        )
        .map(drop)
    }
}

fn read_play(row: &Row) -> rusqlite::Result<StoredPlay> {
    let (recording, at_ms, skipped, context) = row.try_into()?;
    Ok(StoredPlay { recording, at_ms, skipped, context })
}
