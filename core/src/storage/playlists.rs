//! The tables `playlists` and `playlist_entries`.

use rusqlite::params;

use super::columns::{PlaylistId, RecordingId, UserId};
use super::connection::{Reader, Writer};
use crate::Result;

/// A playlist without its entries.
pub(crate) struct StoredPlaylist {
    pub(crate) source: String,
    pub(crate) title: String,
    pub(crate) updated_ms: i64,
}

impl Reader<'_> {
    /// In the order of their ids.
    pub(crate) fn list_playlists(&self, user: UserId) -> Result<Vec<(PlaylistId, StoredPlaylist)>> {
        let sql =
            "SELECT id, source, title, updated_ms FROM playlists WHERE user_id = ? ORDER BY id";
        self.select_all(sql, [user], |row| {
            let (id, source, title, updated_ms) = row.try_into()?;
            Ok((id, StoredPlaylist { source, title, updated_ms }))
        })
    }

    /// In ascending order.
    pub(crate) fn list_playlist_entries(&self, playlist: PlaylistId) -> Result<Vec<RecordingId>> {
        let sql = "SELECT recording_id FROM playlist_entries WHERE playlist_id = ?";
        self.select_all(sql, [playlist], |row| row.get(0))
    }

    fn get_playlist_time_ms(&self, user: UserId, source: &str) -> Result<Option<i64>> {
        let sql = "SELECT updated_ms FROM playlists WHERE user_id = ? AND source = ?";
        self.select_optional(sql, params![user, source], |row| row.get(0))
    }
}

impl Writer<'_> {
    /// Stores a local change, which replaces any playlist with the same source and advances its time.
    pub(crate) fn set_playlist(
        &self,
        user: UserId,
        playlist: &StoredPlaylist,
        entries: &[RecordingId],
    ) -> Result<()> {
        let StoredPlaylist { source, title, updated_ms } = playlist;
        let earliest_ms = self.get_playlist_time_ms(user, source)?.map_or(0, |stored| stored + 1);
        self.execute(
            "DELETE FROM playlists WHERE user_id = ? AND source = ?",
            params![user, source],
        )?;
        let id = self.insert(
            "INSERT INTO playlists (user_id, source, title, updated_ms) VALUES (?, ?, ?, ?)",
            params![user, source, title, earliest_ms.max(*updated_ms)],
        )?;
        let sql =
            "INSERT OR IGNORE INTO playlist_entries (playlist_id, recording_id) VALUES (?, ?)";
        entries.iter().try_for_each(|entry| self.execute(sql, params![id, entry]).map(drop))
    }

    /// Stores a playlist from a backup, unless the stored one is at least as recent.
    pub(crate) fn merge_playlist(
        &self,
        user: UserId,
        playlist: &StoredPlaylist,
        entries: &[RecordingId],
    ) -> Result<()> {
        if self.get_playlist_time_ms(user, &playlist.source)? >= Some(playlist.updated_ms) {
            return Ok(());
        }
        self.set_playlist(user, playlist, entries)
    }
}
