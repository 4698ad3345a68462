//! The table `ratings`.

use rusqlite::params;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use super::columns::{RecordingId, UserId};
use super::connection::{Reader, Writer};
use crate::Result;
use crate::rating::Rating;

/// A tombstone, which keeps an older backup from restoring the rating.
const CLEARED: &str = "clear";

pub(crate) struct StoredRating {
    pub(crate) recording: RecordingId,
    /// `None` if it was cleared.
    pub(crate) rating: Option<Rating>,
    pub(crate) updated_ms: i64,
}

/// The column `ratings.rating`. NULL, from an outer join, is read as no rating.
pub(super) struct RatingColumn(pub(super) Option<Rating>);

impl ToSql for RatingColumn {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.0.map_or(CLEARED, Rating::as_str).to_sql(target)
    }
}

impl FromSql for RatingColumn {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str_or_null()?.filter(|&text| text != CLEARED);
        text.map(str::parse).transpose().map(Self).map_err(|_| FromSqlError::InvalidType)
    }
}

impl Reader<'_> {
    /// Includes those that were cleared.
    pub(crate) fn list_ratings(&self, user: UserId) -> Result<Vec<StoredRating>> {
        let sql =
            "SELECT recording_id, rating, updated_ms FROM ratings WHERE user_id = ? ORDER BY 1";
        self.select_all(sql, [user], |row| {
            let (recording, RatingColumn(rating), updated_ms) = row.try_into()?;
            Ok(StoredRating { recording, rating, updated_ms })
        })
    }

    pub(crate) fn get_rating(
        &self,
        user: UserId,
        recording: RecordingId,
    ) -> Result<Option<Rating>> {
        let sql = "SELECT rating FROM ratings WHERE recording_id = ? AND user_id = ?";
        let column = self.select_optional(sql, params![recording, user], |row| row.get(0))?;
        Ok(column.and_then(|RatingColumn(rating)| rating))
    }
}

impl Writer<'_> {
    /// Stores a local change. Its time always advances, even if the clock has been set back.
    pub(crate) fn set_rating(&self, user: UserId, rating: &StoredRating) -> Result<()> {
        self.upsert_rating(user, rating, true)
    }

    /// Stores a rating from a backup or another recording, unless the stored one is at least as recent.
    pub(crate) fn merge_rating(&self, user: UserId, rating: &StoredRating) -> Result<()> {
        self.upsert_rating(user, rating, false)
    }

    pub(super) fn move_ratings(&self, source: RecordingId, target: RecordingId) -> Result<()> {
        let sql = "SELECT user_id, rating, updated_ms FROM ratings WHERE recording_id = ?";
        let rows: Vec<_> = self.select_all(sql, [source], |row| row.try_into())?;
        rows.into_iter().try_for_each(|(user, RatingColumn(rating), updated_ms)| {
            self.merge_rating(user, &StoredRating { recording: target, rating, updated_ms })
        })
    }

    fn upsert_rating(&self, user: UserId, rating: &StoredRating, is_local: bool) -> Result<()> {
        let &StoredRating { recording, rating, updated_ms } = rating;
        self.execute(
            "INSERT INTO ratings (recording_id, user_id, rating, updated_ms) VALUES (?, ?, ?, ?)
             ON CONFLICT DO UPDATE
             SET rating = excluded.rating, updated_ms = max(excluded.updated_ms, updated_ms + 1)
             WHERE ? OR excluded.updated_ms > updated_ms",
            params![recording, user, RatingColumn(rating), updated_ms, is_local],
        )
        .map(drop)
    }
}
