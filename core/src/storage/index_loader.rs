//! Loads the track index, and updates it from `track_changes`.

use std::sync::Arc;

use rusqlite::{Params, Row, params};

use super::change_log::Refresh;
use super::columns::{TrackRow, Verdict};
use super::connection::{Reader, Writer};
use super::database::Database;
use super::encoding::compute_packed_scores;
use super::track_index::{IndexEntry, TrackIndex};
use crate::sync::lock;
use crate::tagging::Model;
use crate::text::ArtistKey;
use crate::{Error, Result};

/// The first columns are those of [`SELECT_ARCHIVED`]. A complete copy is preferred, and then a tagged one.
macro_rules! select_entries {
    () => {
        "SELECT verdict, embedding, scores_identity, scores, embedding_space, id, recording_id,
            coalesce(stated_bpm, estimated_bpm), 2 * truncated + (title IS NULL), duration_s, artist
         FROM tracks WHERE presence = 'present' AND verdict IS NOT NULL"
    };
}
/// A join would make the usual load, which has no archived result, a third slower.
const SELECT_ARCHIVED: &str = "SELECT verdict, embedding, scores_identity, scores
    FROM archived_embeddings WHERE track_id = ? AND embedding_space = ?";
const SELECT_ALL: &str = concat!(select_entries!(), " ORDER BY id");
const SELECT_CHANGED: &str = concat!(
    select_entries!(),
    " AND id IN (SELECT track_id FROM track_changes WHERE sequence > ?) ORDER BY id"
);

/// Tracks as they were read from the file.
struct LoadedTracks {
    index: TrackIndex,
    /// The positions whose cached scores came from another model, and were computed again.
    rescored_positions: Vec<usize>,
}

impl Database {
    /// The current index. It reads only the tracks that changed since the last call.
    pub(crate) fn get_track_index(&self, model: &Model) -> Result<Arc<TrackIndex>> {
        let mut cached = lock(&self.cached_index);
        let cached_sequence = cached.as_ref().map(|index| index.change_sequence);
        let update = self.read(|reader| reader.read_index_update(model, cached_sequence))?;
        if let Some((changed_rows, loaded)) = update {
            if !loaded.rescored_positions.is_empty() {
                self.write_if_idle(|writer| writer.save_scores(model, &loaded))?;
            }
            // Taking it out first leaves no half-updated index behind if a panic occurs.
            *cached = Some(match cached.take().zip(changed_rows) {
                Some((mut index, rows)) => {
                    Arc::make_mut(&mut index).apply_changes(&rows, &loaded.index);
                    index
                }
                None => Arc::new(loaded.index),
            });
        }
        cached.clone().ok_or_else(|| Error::Internal("the track index was not loaded".into()))
    }
}

impl Reader<'_> {
    /// `None` if nothing changed after `cached_sequence`. Otherwise the changed rows with their
    /// tracks, or no rows with all tracks if the log does not reach back that far.
    fn read_index_update(
        &self,
        model: &Model,
        cached_sequence: Option<i64>,
    ) -> Result<Option<(Option<Vec<TrackRow>>, LoadedTracks)>> {
        let (refresh, last) = self.plan_refresh("track_changes", cached_sequence)?;
        let (changed_rows, mut loaded) = match refresh {
            Refresh::Nothing => return Ok(None),
            Refresh::Since(cached) => {
                let sql =
                    "SELECT DISTINCT track_id FROM track_changes WHERE sequence > ? ORDER BY 1";
                let loaded = self.load_tracks(model, SELECT_CHANGED, [cached]);
                (Some(self.select_all(sql, [cached], |row| row.get(0))?), loaded?)
            }
            Refresh::Everything => (None, self.load_tracks(model, SELECT_ALL, [])?),
        };
        loaded.index.change_sequence = last;
        Ok(Some((changed_rows, loaded)))
    }

    fn load_tracks(
        &self,
        model: &Model,
        sql: &str,
        parameters: impl Params,
    ) -> Result<LoadedTracks> {
        let index = TrackIndex::new(model.manifest.embedding_size, model.get_stored_score_count());
        let mut loaded = LoadedTracks { index, rescored_positions: Vec::new() };
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(parameters)?;
        // Consecutive rows mostly have one artist, whose name is then normalised once.
        let (mut artist_name, mut artist) = (Vec::new(), None);
        while let Some(columns) = rows.next()? {
            let name = columns.get_ref(10)?.as_bytes().unwrap_or_default();
            if name != artist_name {
                name.clone_into(&mut artist_name);
                artist = ArtistKey::from_name(&String::from_utf8_lossy(name));
            }
            let entry = IndexEntry {
                row: columns.get(5)?,
                recording: columns.get(6)?,
                tempo_bpm: columns.get::<_, Option<f32>>(7)?.unwrap_or(f32::NAN),
                duration_s: columns.get::<_, Option<f32>>(9)?.unwrap_or(0.0),
                artist,
                is_music: true,
                copy_rank: columns.get(8)?,
            };
            if columns.get::<_, i64>(4)? == self.embedding_space {
                loaded.push_track(model, entry, columns)?;
                continue;
            }
            let push_archived = |archived: &Row| Ok(loaded.push_track(model, entry, archived));
            match self.select_optional(
                SELECT_ARCHIVED,
                params![entry.row, self.embedding_space],
                push_archived,
            )? {
                Some(result) => result?,
                None => loaded.index.other_space_tracks.push(entry.row),
            }
        }
        Ok(loaded)
    }
}

impl LoadedTracks {
    /// `columns` start with those of [`SELECT_ARCHIVED`].
    fn push_track(&mut self, model: &Model, mut entry: IndexEntry, columns: &Row) -> Result<()> {
        let (index, row) = (&mut self.index, entry.row);
        match columns.get(0)? {
            Verdict::Unscored => return Ok(()),
            verdict => entry.is_music = verdict.is_music(),
        }
        let get_blob = |column: usize, len: usize| {
            columns.get_ref(column).ok()?.as_blob().ok().filter(|blob| blob.len() == len)
        };
        let embedding = get_blob(1, index.embedding_len).ok_or_else(|| {
            let (number, len) = (row.0, index.embedding_len);
            Error::Library(format!(
                "the embedding of track {number} is damaged: expected {len} bytes"
            ))
        })?;
        let is_current =
            columns.get::<_, Option<i64>>(2)? == Some(model.fusion_identity.cast_signed());
        match get_blob(3, index.scores_len).filter(|_| is_current) {
            Some(scores) => index.push(entry, embedding, scores),
            None => {
                self.rescored_positions.push(index.get_track_count());
                index.push(entry, embedding, &compute_packed_scores(model, embedding)?);
            }
        }
        Ok(())
    }
}

impl Writer<'_> {
    fn save_scores(&self, model: &Model, loaded: &LoadedTracks) -> Result<()> {
        let (index, identity) = (&loaded.index, model.fusion_identity.cast_signed());
        for &position in &loaded.rescored_positions {
            // Another process may have replaced the embedding meanwhile.
            let parameters = params![
                identity,
                index.get_packed_scores(position),
                index.entries[position].row,
                index.get_packed_embedding(position),
            ];
            for sql in [
                "UPDATE tracks SET scores_identity = ?, scores = ? WHERE id = ? AND embedding = ?",
                "UPDATE archived_embeddings SET scores_identity = ?, scores = ?
                 WHERE track_id = ? AND embedding = ?",
            ] {
                self.execute(sql, parameters)?;
            }
        }
        Ok(())
    }
}
