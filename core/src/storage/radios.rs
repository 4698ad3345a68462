//! The tables `radios` and `radio_entries`.

use rusqlite::params;

use super::columns::{RadioId, TrackRow, UserId};
use super::connection::{Reader, Writer};
use crate::Result;

/// A served track, with its sequence number.
pub(crate) type RadioEntry = (i64, TrackRow);

pub(crate) struct StoredRadio {
    pub(crate) id: RadioId,
    pub(crate) definition: String,
    pub(crate) feedback: String,
    /// In ascending order.
    pub(crate) entries: Vec<RadioEntry>,
}

impl Reader<'_> {
    pub(crate) fn get_radio(&self, user: UserId) -> Result<Option<StoredRadio>> {
        let sql = "SELECT id, definition, feedback FROM radios WHERE user_id = ?";
        let Some((id, definition, feedback)) =
            self.select_optional(sql, [user], |row| row.try_into())?
        else {
            return Ok(None);
        };
        let sql = "SELECT sequence, track_id FROM radio_entries WHERE radio_id = ? ORDER BY 1";
        let entries = self.select_all(sql, [id], |row| row.try_into())?;
        Ok(Some(StoredRadio { id, definition, feedback, entries }))
    }
}

impl Writer<'_> {
    /// Replaces the user's radio.
    pub(crate) fn insert_radio(&self, user: UserId, definition: &str) -> Result<RadioId> {
        self.execute("DELETE FROM radios WHERE user_id = ?", [user])?;
        let sql = "INSERT INTO radios (user_id, definition, feedback) VALUES (?, ?, '[]')";
        self.insert(sql, params![user, definition]).map(RadioId)
    }

    /// Stores `feedback` and `new_entries`, and deletes the entries before `first_sequence`. Does
    /// nothing if the radio has been replaced or erased.
    pub(crate) fn update_radio(
        &self,
        id: RadioId,
        feedback: &str,
        first_sequence: i64,
        new_entries: &[RadioEntry],
    ) -> Result<()> {
        let sql = "UPDATE radios SET feedback = ? WHERE id = ?";
        if self.execute(sql, params![feedback, id])? == 0 {
            return Ok(());
        }
        let sql = "DELETE FROM radio_entries WHERE radio_id = ? AND sequence < ?";
        self.execute(sql, params![id, first_sequence])?;
        let sql =
            "INSERT OR REPLACE INTO radio_entries (radio_id, sequence, track_id) VALUES (?, ?, ?)";
        new_entries.iter().try_for_each(|(sequence, track)| {
            self.execute(sql, params![id, sequence, track]).map(drop)
        })
    }
}
