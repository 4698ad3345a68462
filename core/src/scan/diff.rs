//! Compares directories or a catalogue with the library by stamps alone, reading no audio.

use std::path::PathBuf;

use super::discovered::DiscoveredTrack;
use crate::audio::{SheetCache, audio_files};
use crate::storage::{Database, Freshness, Origin, Presence, ScanEntry, TrackRow, TrackState};
use crate::tagging::Model;
use crate::track::{TrackId, get_path_key, resolve_path};
use crate::{Error, Failure, Job, Result};

#[derive(Default)]
pub(crate) struct ScanDiff<'a> {
    /// The tracks to read: those that are new or changed, and then those with an incomplete analysis.
    pub(super) tracks_to_read: Vec<DiscoveredTrack<'a>>,
    pub(super) unchanged_count: usize,
    pub(super) failures: Vec<(TrackId, Failure)>,
    absent_rows: Vec<TrackRow>,
}

impl<'a> ScanDiff<'a> {
    pub(crate) fn from_directories(
        database: &Database,
        model: &Model,
        directories: &[PathBuf],
        job: &Job,
    ) -> Result<Self> {
        let mut directories: Vec<PathBuf> =
            directories.iter().map(|path| resolve_path(path)).collect();
        directories.sort();
        directories.dedup_by(|inner, outer| inner.starts_with(outer));
        let mut diff = Self::default();
        for directory in directories {
            let mut sheet_cache = SheetCache::default();
            let tracks = audio_files(&directory).map(|entry| {
                let path = entry?;
                DiscoveredTrack::from_path(&path, &mut sheet_cache).map_err(|error| (path, error))
            });
            diff.add_scope(database, model, &get_path_key(&directory.join("")), tracks, job)?;
        }
        Ok(diff)
    }

    pub(crate) fn from_catalogue(
        database: &Database,
        model: &Model,
        scope: &str,
        tracks: Vec<DiscoveredTrack<'a>>,
        job: &Job,
    ) -> Result<Self> {
        let (mut diff, key_prefix) = (Self::default(), TrackId::App(scope.into()).to_key());
        diff.add_scope(database, model, &key_prefix, tracks.into_iter().map(Ok), job)?;
        Ok(diff)
    }

    /// Also stores which tracks under `key_prefix` are missing, and which are present again.
    fn add_scope(
        &mut self,
        database: &Database,
        model: &Model,
        key_prefix: &[u8],
        tracks: impl Iterator<Item = Result<DiscoveredTrack<'a>, (PathBuf, Error)>>,
        job: &Job,
    ) -> Result<()> {
        let mut entries = database.read(|reader| reader.list_scan_entries(key_prefix, job))?;
        let mut presence_changes: Vec<(TrackRow, Presence)> = Vec::new();
        for track in tracks {
            job.check()?;
            match track {
                Ok(track) => {
                    let entry = entries.remove(&track.id.to_key());
                    let row = self.add_track(model, track, entry);
                    presence_changes.extend(row.map(|row| (row, Presence::Present)));
                }
                Err((path, error)) => self.failures.push((TrackId::Path(path), (&error).into())),
            }
        }
        self.tracks_to_read.sort_by_key(|track| track.is_unchanged);
        for absent in entries.into_values() {
            if absent.presence == Presence::Present {
                presence_changes.push((absent.row, Presence::Missing));
            }
            if !matches!(absent.state, TrackState::Failed { .. }) {
                self.absent_rows.push(absent.row);
            }
        }
        if presence_changes.is_empty() {
            return Ok(());
        }
        database.write(|writer| {
            presence_changes.into_iter().try_for_each(|(row, presence)| {
                writer.set_track_presence(row, presence)?;
                if presence == Presence::Present {
                    writer.promote_track_origin(row, Origin::Scan)?;
                }
                job.check()
            })
        })
    }

    /// Returns the row of an unchanged track that was missing, or that no scan had listed.
    fn add_track(
        &mut self,
        model: &Model,
        track: DiscoveredTrack<'a>,
        entry: Option<ScanEntry>,
    ) -> Option<TrackRow> {
        let is_usable = |entry: &ScanEntry| {
            entry.stamp == Some(track.stamp) && entry.state.get_freshness(model) != Freshness::Stale
        };
        let Some(entry) = entry.filter(is_usable) else {
            self.tracks_to_read.push(track);
            return None;
        };
        match entry.state {
            TrackState::Failed { failure, .. } => self.failures.push((track.id, failure)),
            state if state.get_freshness(model) == Freshness::Incomplete => {
                self.tracks_to_read.push(DiscoveredTrack { is_unchanged: true, ..track });
            }
            _ => self.unchanged_count += 1,
        }
        (entry.presence != Presence::Present || entry.origin != Origin::Scan).then_some(entry.row)
    }

    /// The absent tracks that have not been found under another name.
    pub(super) fn count_missing(&self, database: &Database) -> Result<usize> {
        database.read(|reader| {
            self.absent_rows.iter().map(|&row| reader.is_track_missing(row).map(usize::from)).sum()
        })
    }
}
