//! The tables `recordings` and `listening_factors`.

use rusqlite::params;

use super::columns::{RecordingId, TrackRow, UserId};
use super::connection::{Reader, Writer};
use super::encoding::{pack_floats, unpack_floats};
use super::stored_track::HistoryTrack;
use super::tracks::read_content_hash;
use crate::track::TrackId;
use crate::{Error, Result};

/// Each moves the rows of recording `?2` to recording `?1`.
const MERGE_STATEMENTS: [&str; 3] = [
    "UPDATE tracks SET recording_id = ?1 WHERE recording_id = ?2",
    "UPDATE OR IGNORE listening_factors SET recording_id = ?1 WHERE recording_id = ?2",
    "UPDATE OR IGNORE playlist_entries SET recording_id = ?1 WHERE recording_id = ?2",
];

impl Reader<'_> {
    /// `None` if the track has been deleted.
    pub(crate) fn get_recording(&self, track: TrackRow) -> Result<Option<RecordingId>> {
        let sql = "SELECT recording_id FROM tracks WHERE id = ?";
        self.select_optional(sql, [track], |row| row.get(0))
    }

    /// The recording of each track, with an error for one that is not in the library.
    pub(crate) fn require_recordings(&self, ids: &[TrackId]) -> Result<Vec<RecordingId>> {
        ids.iter().map(|id| self.require_recording(id)).collect()
    }

    pub(crate) fn require_recording(&self, id: &TrackId) -> Result<RecordingId> {
        let recording = self.get_recording(self.require_track(id)?)?;
        recording.ok_or_else(|| Error::Internal(format!("track {id} has no recording")))
    }

    /// The tracks of each recording that has a play, lesson, rating or playlist entry of this user,
    /// by recording. Within one, those that are present come first, and then the oldest.
    pub(crate) fn list_tracks_with_history(&self, user: UserId) -> Result<Vec<HistoryTrack>> {
        let mut tracks: Vec<HistoryTrack> = self.select_all(
            "SELECT recording_id, presence, id, key, content_hash, nominal_duration_s, title, artist, duration_s,
                EXISTS (SELECT 1 FROM fingerprints WHERE track_id = id)
             FROM tracks WHERE recording_id IN (
                SELECT recording_id FROM play_totals WHERE user_id = ?1
                UNION ALL SELECT recording_id FROM lessons WHERE user_id = ?1
                UNION ALL SELECT recording_id FROM ratings WHERE user_id = ?1
                UNION ALL SELECT recording_id FROM playlist_entries
                    JOIN playlists ON playlist_id = playlists.id WHERE user_id = ?1
             )",
            [user],
            |columns| {
                Ok(HistoryTrack {
                    recording: columns.get(0)?,
                    presence: columns.get(1)?,
                    row: columns.get(2)?,
                    id: columns.get_ref(3)?.as_blob_or_null()?.map(TrackId::from_key),
                    content: read_content_hash(columns, 4)?,
                    title: columns.get(6)?,
                    artist: columns.get(7)?,
                    duration_s: columns.get(8)?,
                    has_fingerprint: columns.get(9)?,
                })
            },
        )?;
        tracks.sort_by_key(|track| (track.recording, track.presence, track.row));
        Ok(tracks)
    }

    pub(crate) fn get_listening_factors(&self, recording: RecordingId) -> Result<Option<Vec<f32>>> {
        let sql = "SELECT factors FROM listening_factors WHERE recording_id = ?";
        self.select_optional(sql, [recording], |row| Ok(unpack_floats(row.get_ref(0)?.as_blob()?)))
    }

    pub(crate) fn for_each_listening_factors(
        &self,
        mut visit: impl FnMut(RecordingId, Vec<f32>),
    ) -> Result<()> {
        self.select_all("SELECT recording_id, factors FROM listening_factors", [], |row| {
            visit(row.get(0)?, unpack_floats(row.get_ref(1)?.as_blob()?));
            Ok(())
        })
    }
}

impl Writer<'_> {
    pub(crate) fn insert_recording(&self) -> Result<RecordingId> {
        self.insert("INSERT INTO recordings (id) VALUES (NULL)", []).map(RecordingId)
    }

    /// Moves the tracks and history of both recordings to the older one, and returns that.
    pub(crate) fn merge_recordings(
        &self,
        first: RecordingId,
        second: RecordingId,
    ) -> Result<RecordingId> {
        let (target, source) = (first.min(second), first.max(second));
        if target == source {
            return Ok(target);
        }
        for sql in MERGE_STATEMENTS {
            self.execute(sql, [target, source])?;
        }
        self.move_plays(source, target)?;
        self.move_lessons(source, target)?;
        self.move_ratings(source, target)?;
        self.execute("DELETE FROM recordings WHERE id = ?", [source])?;
        Ok(target)
    }

    /// Moves the track to a new recording, unless it is the only track of its own.
    pub(crate) fn detach_track(&self, track: TrackRow, recording: RecordingId) -> Result<()> {
        let sql = "SELECT EXISTS (SELECT 1 FROM tracks WHERE recording_id = ? AND id != ?)";
        if self.select_one(sql, params![recording, track], |row| row.get(0))? {
            let parameters = params![self.insert_recording()?, track];
            self.execute("UPDATE tracks SET recording_id = ? WHERE id = ?", parameters)?;
        }
        Ok(())
    }

    /// Deletes the pending tracks that a restored profile created for files of another device.
    pub(crate) fn delete_placeholder_tracks(&self, recording: RecordingId) -> Result<()> {
        self.execute(
            "DELETE FROM tracks WHERE recording_id = ? AND state = 'pending' AND content_hash IS NOT NULL",
            [recording],
        )
        .map(drop)
    }

    /// Deletes the track. If no other track of its recording has a key, also deletes the recording
    /// with its history.
    pub(crate) fn remove_track(&self, track: TrackRow) -> Result<()> {
        let recording = self.get_recording(track)?;
        self.delete_track(track)?;
        let sql = "SELECT EXISTS (SELECT 1 FROM tracks WHERE recording_id = ? AND key IS NOT NULL)";
        if !self.select_one(sql, [recording], |row| row.get(0))? {
            self.execute("DELETE FROM tracks WHERE recording_id = ?", [recording])?;
            self.execute("DELETE FROM recordings WHERE id = ?", [recording])?;
        }
        Ok(())
    }

    pub(crate) fn set_listening_factors(
        &self,
        recording: RecordingId,
        factors: &[f32],
    ) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO listening_factors (recording_id, factors) VALUES (?, ?)",
            params![recording, pack_floats(factors)],
        )
        .map(drop)
    }
}
