//! The table `lessons`.
//!
//! A local change always advances `updated_ms`, even if the clock has been set back.

use rusqlite::params;

use super::columns::{LessonState, RecordingId, UserId};
use super::connection::{Reader, Writer};
use crate::Result;

pub(crate) struct StoredLesson {
    pub(crate) recording: RecordingId,
    pub(crate) context: String,
    pub(crate) state: LessonState,
    pub(crate) updated_ms: i64,
}

impl Reader<'_> {
    /// Includes those that were undone.
    pub(crate) fn list_lessons(&self, user: UserId) -> Result<Vec<StoredLesson>> {
        self.select_all(
            "SELECT recording_id, context, state, updated_ms FROM lessons WHERE user_id = ?
             ORDER BY recording_id, context",
            [user],
            |row| {
                let (recording, context, state, updated_ms) = row.try_into()?;
                Ok(StoredLesson { recording, context, state, updated_ms })
            },
        )
    }

    /// Each recording that has a lesson on `context`, and whether it fits.
    pub(crate) fn list_context_lessons(
        &self,
        user: UserId,
        context: &str,
    ) -> Result<Vec<(RecordingId, bool)>> {
        self.select_all(
            "SELECT recording_id, state = 'fits' FROM lessons
             WHERE user_id = ? AND context = ? AND state != 'undone'",
            params![user, context],
            |row| row.try_into(),
        )
    }

    pub(crate) fn list_lesson_contexts(&self, user: UserId) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT context FROM lessons WHERE user_id = ? AND state != 'undone'";
        self.select_all(sql, [user], |row| row.get(0))
    }
}

impl Writer<'_> {
    /// Stores a local change, whatever the time of the stored lesson.
    pub(crate) fn set_lesson(&self, user: UserId, lesson: &StoredLesson) -> Result<()> {
        self.upsert_lesson(user, lesson, true)
    }

    /// Stores a lesson from a backup or another recording, unless the stored one is at least as recent.
    pub(crate) fn merge_lesson(&self, user: UserId, lesson: &StoredLesson) -> Result<()> {
        self.upsert_lesson(user, lesson, false)
    }

    pub(super) fn move_lessons(&self, source: RecordingId, target: RecordingId) -> Result<()> {
        let sql = "SELECT user_id, context, state, updated_ms FROM lessons WHERE recording_id = ?";
        let rows: Vec<_> = self.select_all(sql, [source], |row| row.try_into())?;
        rows.into_iter().try_for_each(|(user, context, state, updated_ms)| {
            self.merge_lesson(user, &StoredLesson { recording: target, context, state, updated_ms })
        })
    }

    fn upsert_lesson(&self, user: UserId, lesson: &StoredLesson, is_local: bool) -> Result<()> {
        let StoredLesson { recording, context, state, updated_ms } = lesson;
        self.execute(
            "INSERT INTO lessons (recording_id, user_id, context, state, updated_ms) VALUES (?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE
             SET state = excluded.state, updated_ms = max(excluded.updated_ms, updated_ms + 1)
             WHERE ? OR excluded.updated_ms > updated_ms",
            params![recording, user, context, state, updated_ms, is_local],
        )
        .map(drop)
    }

    /// Returns whether there was a lesson to undo.
    pub(crate) fn undo_lesson(
        &self,
        user: UserId,
        recording: RecordingId,
        context: &str,
        now_ms: i64,
    ) -> Result<bool> {
        let changed_count = self.execute(
            "UPDATE lessons SET state = 'undone', updated_ms = max(?, updated_ms + 1)
             WHERE recording_id = ? AND user_id = ? AND context = ? AND state != 'undone'",
            params![now_ms, recording, user, context],
        )?;
        Ok(changed_count > 0)
    }
}
