//! The tables `tracks` and `archived_embeddings`.

use std::collections::HashMap;

use rusqlite::{Row, params};

use super::columns::{Origin, Presence, RecordingId, StateKind, TrackRow};
use super::connection::{Reader, Writer};
use super::encoding::unpack_embedding;
use super::stored_track::{
    ANALYSIS_REVISION, ContentHash, FileStamp, NewAnalysis, ScanEntry, StoredTrack, TrackState,
};
use crate::audio::{DECODER_REVISION, Metadata};
use crate::track::TrackId;
use crate::{Error, Failure, Job, Result};

/// The limit of each candidate search. Without one, a library full of copies takes quadratic time.
const MAX_CANDIDATES: u32 = 8;
/// A title and artist can belong to many versions, of which only the duration selects one.
const MAX_TITLE_CANDIDATES: u32 = 32;

/// Joins each track with its archived result in the embedding space `?1`.
macro_rules! tracks_in_space {
    () => {
        " FROM tracks AS t LEFT JOIN archived_embeddings AS a
            ON a.track_id = t.id AND a.embedding_space = ?1 "
    };
}

/// The columns of [`read_scan_entry`], followed by `key`.
macro_rules! scan_entry_columns {
    () => {
        "SELECT id, origin, presence, size_bytes, modified_ns, state, analysis_revision,
            iif(t.embedding_space = ?1, t.verdict, a.verdict), error_kind, error_message,
            decoder_revision, key"
    };
}
const KEY_COLUMN: usize = 11;

pub(crate) struct TrackCounts {
    pub(crate) present: u32,
    pub(crate) missing: u32,
    pub(crate) failed: u32,
}

/// The names by which an imported file can refer to a track.
pub(crate) struct TrackNames {
    pub(crate) row: TrackRow,
    pub(crate) recording: RecordingId,
    pub(crate) is_missing: bool,
    pub(crate) key: Vec<u8>,
    pub(crate) location: Option<String>,
    pub(crate) artist: Option<String>,
    pub(crate) title: Option<String>,
}

impl Reader<'_> {
    /// Finds the track with exactly this key.
    pub(crate) fn find_track_by_key(&self, id: &TrackId) -> Result<Option<TrackRow>> {
        self.select_optional("SELECT id FROM tracks WHERE key = ?", [id.to_key()], |row| row.get(0))
    }

    /// Finds the track that a caller means, by any spelling of its path.
    pub(crate) fn find_track(&self, id: &TrackId) -> Result<Option<TrackRow>> {
        id.list_spellings().find_map(|id| self.find_track_by_key(&id).transpose()).transpose()
    }

    /// As [`Self::find_track`], with an error if there is none.
    pub(crate) fn require_track(&self, id: &TrackId) -> Result<TrackRow> {
        let not_found = || Error::InvalidArgument(format!("track {id} is not in the library"));
        self.find_track(id)?.ok_or_else(not_found)
    }

    /// `None` if the row has been deleted.
    pub(crate) fn get_track(&self, track: TrackRow) -> Result<Option<StoredTrack>> {
        let sql = concat!(
            scan_entry_columns!(),
            ", recording_id, content_hash, nominal_duration_s, title, artist, album, genre, stated_bpm,
            estimated_bpm, duration_s, truncated, loudness_db,
            iif(t.embedding_space = ?1, t.embedding, a.embedding),
            EXISTS (SELECT 1 FROM fingerprints WHERE track_id = t.id)",
            tracks_in_space!(),
            "WHERE id = ?2"
        );
        self.select_optional(sql, params![self.embedding_space, track], read_stored_track)
    }

    /// The track with exactly this key.
    pub(crate) fn get_track_by_key(&self, id: &TrackId) -> Result<Option<StoredTrack>> {
        self.find_track_by_key(id)?.map_or(Ok(None), |row| self.get_track(row))
    }

    /// Some of the tracks with this hash, those that are not present first.
    pub(crate) fn find_tracks_by_content_hash(&self, hash: u64) -> Result<Vec<TrackRow>> {
        let sql = "SELECT id FROM tracks WHERE content_hash = ? AND presence = ? LIMIT ?";
        let mut rows = Vec::new();
        for presence in [Presence::Displaced, Presence::Missing, Presence::Present] {
            let parameters = params![hash.cast_signed(), presence, MAX_CANDIDATES];
            rows.extend(self.select_all::<TrackRow, Vec<_>>(sql, parameters, |row| row.get(0))?);
        }
        Ok(rows)
    }

    /// Some of the tracks with this title and artist, ignoring ASCII case.
    pub(crate) fn find_tracks_by_title(&self, title: &str, artist: &str) -> Result<Vec<TrackRow>> {
        self.select_all(
            "SELECT id FROM tracks WHERE title = ? COLLATE NOCASE AND artist = ? COLLATE NOCASE LIMIT ?",
            params![title, artist, MAX_TITLE_CANDIDATES],
            |row| row.get(0),
        )
    }

    /// Some of the tracks whose key starts with `prefix`.
    pub(crate) fn find_tracks_by_key_prefix(&self, prefix: &[u8]) -> Result<Vec<TrackRow>> {
        self.select_all(
            "SELECT id FROM tracks WHERE key >= ? AND key < ? LIMIT ?",
            params![prefix, get_prefix_end(prefix), MAX_CANDIDATES],
            |row| row.get(0),
        )
    }

    /// By key, the tracks under `prefix`, except those that an app added itself.
    pub(crate) fn list_scan_entries(
        &self,
        prefix: &[u8],
        job: &Job,
    ) -> Result<HashMap<Vec<u8>, ScanEntry>> {
        let mut statement = self.connection.prepare(concat!(
            scan_entry_columns!(),
            tracks_in_space!(),
            "WHERE key >= ?2 AND key < ?3 AND origin != 'app'"
        ))?;
        let parameters = params![self.embedding_space, prefix, get_prefix_end(prefix)];
        let entries = statement.query_and_then(parameters, |row| {
            job.check()?;
            Ok((row.get(KEY_COLUMN)?, read_scan_entry(row)?))
        })?;
        entries.collect()
    }

    /// Visits every track that has a key and has not failed.
    pub(crate) fn for_each_track_name(&self, mut visit: impl FnMut(TrackNames)) -> Result<()> {
        self.select_all(
            "SELECT id, recording_id, presence != 'present', key, location, artist, title FROM tracks
             WHERE presence != 'displaced' AND state != 'failed'",
            [],
            |columns| {
                let (row, recording, is_missing, key, location, artist, title) = columns.try_into()?;
                visit(TrackNames { row, recording, is_missing, key, location, artist, title });
                Ok(())
            },
        )
    }

    /// Visits the artist and album of every present track, in the order of their rows.
    pub(crate) fn for_each_track_credit(
        &self,
        mut visit: impl FnMut(TrackRow, &str, &str),
    ) -> Result<()> {
        self.select_all(
            "SELECT id, coalesce(artist, ''), coalesce(album, '') FROM tracks
             WHERE presence = 'present' ORDER BY id",
            [],
            |row| {
                visit(row.get(0)?, row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
                Ok(())
            },
        )
    }

    pub(crate) fn is_track_missing(&self, track: TrackRow) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM tracks WHERE id = ? AND presence != 'present')";
        self.select_one(sql, [track], |row| row.get(0))
    }

    pub(crate) fn count_tracks(&self) -> Result<TrackCounts> {
        self.select_one(
            "SELECT count(*) FILTER (WHERE presence = 'present' AND state != 'failed'),
                count(*) FILTER (WHERE presence != 'present' AND state != 'failed'),
                count(*) FILTER (WHERE presence = 'present' AND state = 'failed')
             FROM tracks",
            [],
            |row| {
                Ok(TrackCounts { present: row.get(0)?, missing: row.get(1)?, failed: row.get(2)? })
            },
        )
    }
}

impl Writer<'_> {
    /// Inserts a pending track: missing if it has an `id`, which must be unused, and else displaced.
    pub(crate) fn insert_track(
        &self,
        recording: RecordingId,
        id: Option<&TrackId>,
    ) -> Result<TrackRow> {
        let presence = if id.is_some() { Presence::Missing } else { Presence::Displaced };
        let row = self.insert(
            "INSERT INTO tracks (recording_id, presence, state, key, origin)
             VALUES (?, ?, 'pending', ?, 'history')",
            params![recording, presence, id.map(TrackId::to_key)],
        );
        row.map(TrackRow)
    }

    /// Deletes only the track. Its recording stays.
    pub(crate) fn delete_track(&self, track: TrackRow) -> Result<()> {
        self.execute("DELETE FROM tracks WHERE id = ?", [track]).map(drop)
    }

    /// Frees the track's key.
    pub(crate) fn displace_track(&self, track: TrackRow) -> Result<()> {
        let sql = "UPDATE tracks SET key = NULL, presence = 'displaced' WHERE id = ?";
        self.execute(sql, [track]).map(drop)
    }

    /// Does nothing if the track has been displaced meanwhile.
    pub(crate) fn set_track_presence(&self, track: TrackRow, presence: Presence) -> Result<()> {
        let sql =
            "UPDATE tracks SET presence = ?2 WHERE id = ?1 AND presence NOT IN (?2, 'displaced')";
        self.execute(sql, params![track, presence]).map(drop)
    }

    /// Sets the origin, unless it is already a later variant of [`Origin`].
    pub(crate) fn promote_track_origin(&self, track: TrackRow, origin: Origin) -> Result<()> {
        let sql =
            "UPDATE tracks SET origin = ?2 WHERE id = ?1 AND (origin = 'history' OR ?2 = 'scan')";
        self.execute(sql, params![track, origin]).map(drop)
    }

    /// Gives the track this key, which must be its own or unused, and marks it as present.
    pub(crate) fn set_track_location(
        &self,
        track: TrackRow,
        id: &TrackId,
        stamp: FileStamp,
        location: Option<&str>,
    ) -> Result<()> {
        self.execute(
            "UPDATE tracks SET key = ?, location = ?, size_bytes = ?, modified_ns = ?, presence = 'present'
             WHERE id = ?",
            params![id.to_key(), location, stamp.size_bytes, stamp.modified_ns, track],
        )
        .map(drop)
    }

    pub(crate) fn set_track_content_hash(
        &self,
        track: TrackRow,
        content: Option<ContentHash>,
    ) -> Result<()> {
        let hash = content.map(|content| content.hash.cast_signed());
        self.execute(
            "UPDATE tracks SET content_hash = ?, nominal_duration_s = ? WHERE id = ?",
            params![hash, content.map(|content| content.nominal_duration_s), track],
        )
        .map(drop)
    }

    pub(crate) fn set_track_duration(
        &self,
        track: TrackRow,
        duration_s: Option<f64>,
    ) -> Result<()> {
        let sql = "UPDATE tracks SET duration_s = ? WHERE id = ?";
        self.execute(sql, params![duration_s, track]).map(drop)
    }

    pub(crate) fn set_track_metadata(&self, track: TrackRow, metadata: &Metadata) -> Result<()> {
        let Metadata { title, artist, album, genre, tempo_bpm } = metadata;
        self.execute(
            "UPDATE tracks SET title = ?, artist = ?, album = ?, genre = ?, stated_bpm = ? WHERE id = ?",
            params![title, artist, album, genre, tempo_bpm, track],
        )
        .map(drop)
    }

    /// Stores an analysis in the current embedding space, and archives one from another space.
    pub(crate) fn set_track_analysis(&self, track: TrackRow, analysis: &NewAnalysis) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO archived_embeddings
                (track_id, embedding_space, verdict, embedding, scores_identity, scores)
             SELECT id, embedding_space, verdict, embedding, scores_identity, scores
             FROM tracks WHERE id = ? AND embedding_space != ?",
            params![track, self.embedding_space],
        )?;
        self.execute(
            "DELETE FROM archived_embeddings WHERE track_id = ? AND embedding_space = ?",
            params![track, self.embedding_space],
        )?;
        self.execute(
            "UPDATE tracks SET state = 'analysed', embedding_space = ?, verdict = ?, embedding = ?,
                scores_identity = ?, scores = ?, estimated_bpm = ?, truncated = ?, analysis_revision = ?,
                loudness_db = ?, duration_s = ?,
                decoder_revision = NULL, error_kind = NULL, error_message = NULL
             WHERE id = ?",
            params![
                self.embedding_space,
                analysis.verdict,
                analysis.packed_embedding,
                analysis.scores_identity,
                analysis.packed_scores,
                analysis.estimated_bpm,
                analysis.truncated,
                ANALYSIS_REVISION,
                analysis.loudness_db,
                analysis.duration_s,
                track,
            ],
        )
        .map(drop)
    }

    /// Deletes the track's embeddings in every space and its fingerprints, which makes it pending.
    pub(crate) fn clear_track_analysis(&self, track: TrackRow) -> Result<()> {
        self.execute("DELETE FROM archived_embeddings WHERE track_id = ?", [track])?;
        self.execute("DELETE FROM fingerprints WHERE track_id = ?", [track])?;
        self.execute(
            "UPDATE tracks SET state = 'pending', embedding_space = NULL, verdict = NULL, embedding = NULL
             WHERE id = ? AND state = 'analysed'",
            [track],
        )
        .map(drop)
    }

    /// The track must not be analysed.
    pub(crate) fn set_track_failure(&self, track: TrackRow, failure: &Failure) -> Result<()> {
        self.execute(
            "UPDATE tracks SET state = 'failed', decoder_revision = ?, error_kind = ?, error_message = ?
             WHERE id = ?",
            params![DECODER_REVISION, failure.kind, failure.message, track],
        )
        .map(drop)
    }
}

/// A prefix ends in UTF-8 or in a separator, so its last byte has a successor.
fn get_prefix_end(prefix: &[u8]) -> Vec<u8> {
    let mut end = prefix.to_vec();
    if let Some(last) = end.last_mut() {
        *last += 1;
    }
    end
}

fn read_scan_entry(row: &Row) -> rusqlite::Result<ScanEntry> {
    let state = match row.get(5)? {
        StateKind::Pending => TrackState::Pending,
        StateKind::Analysed => TrackState::Analysed { revision: row.get(6)?, verdict: row.get(7)? },
        StateKind::Failed => TrackState::Failed {
            failure: Failure { kind: row.get(8)?, message: row.get(9)? },
            decoder_revision: row.get(10)?,
        },
    };
    let stamp = Option::zip(row.get(3)?, row.get(4)?)
        .map(|(size_bytes, modified_ns)| FileStamp { size_bytes, modified_ns });
    Ok(ScanEntry { row: row.get(0)?, origin: row.get(1)?, presence: row.get(2)?, stamp, state })
}

/// Reads `content_hash` at `column`, and `nominal_duration_s` after it.
pub(super) fn read_content_hash(row: &Row, column: usize) -> rusqlite::Result<Option<ContentHash>> {
    let values = Option::<i64>::zip(row.get(column)?, row.get(column + 1)?);
    Ok(values.map(|(hash, nominal_duration_s)| ContentHash {
        hash: hash.cast_unsigned(),
        nominal_duration_s,
    }))
}

fn read_stored_track(columns: &Row) -> rusqlite::Result<StoredTrack> {
    let ScanEntry { row, origin, presence, stamp, state } = read_scan_entry(columns)?;
    Ok(StoredTrack {
        row,
        origin,
        presence,
        stamp,
        state,
        id: columns.get_ref(KEY_COLUMN)?.as_blob_or_null()?.map(TrackId::from_key),
        recording: columns.get(12)?,
        content: read_content_hash(columns, 13)?,
        metadata: Metadata {
            title: columns.get(15)?,
            artist: columns.get(16)?,
            album: columns.get(17)?,
            genre: columns.get(18)?,
            tempo_bpm: columns.get(19)?,
        },
        estimated_bpm: columns.get(20)?,
        duration_s: columns.get(21)?,
        truncated: columns.get(22)?,
        loudness_db: columns.get(23)?,
        embedding: columns.get_ref(24)?.as_blob_or_null()?.map(unpack_embedding),
        has_fingerprint: columns.get(25)?,
    })
}
