//! Scans one new or changed track.
//!
//! A row follows its audio to a new name. When other audio takes its path, the row is displaced and
//! not overwritten, so that its history is there if its audio is found again.

use super::catalogue::Catalogue;
use super::discovered::{DiscoveredTrack, read_track_stamp};
use super::identity::{Relation, TrackIdentity, contents_match};
use super::recordings::{load_identity, reset_replaced_track, store_analysis};
use crate::audio::{self, Inspection, Part, SheetCache, inspect, open_track};
use crate::storage::{
    ContentHash, Database, Freshness, NewAnalysis, Origin, Reader, StoredTrack, TrackRow,
    TrackState, Writer,
};
use crate::track::TrackId;
use crate::{Error, Job, Options, Result, Tagger};

pub(super) enum ScanOutcome {
    Analysed,
    Unchanged,
    Moved,
    Failed(Error),
}

pub(crate) struct TrackScanner<'a> {
    pub(crate) database: &'a Database,
    pub(crate) tagger: &'a Tagger,
    /// `None` for files in directories.
    pub(crate) catalogue: Option<Catalogue<'a>>,
    pub(crate) origin: Origin,
    pub(crate) job: &'a Job,
}

/// A track's audio source. It has no file if only the platform can decode it.
struct OpenTrack {
    file: Option<Box<dyn audio::Reader>>,
    part: Option<Part>,
}

impl TrackScanner<'_> {
    /// As [`Self::scan_track`], with the track's own failure as an error.
    pub(crate) fn add_track(&self, track: &DiscoveredTrack) -> Result<()> {
        match self.scan_track(track)? {
            ScanOutcome::Failed(error) => Err(error),
            _ => Ok(()),
        }
    }

    /// Fails only if the library does, or the job is cancelled. A fault of the track is an outcome.
    pub(super) fn scan_track(&self, track: &DiscoveredTrack) -> Result<ScanOutcome> {
        let job = self.job.create_child();
        let (source, inspection) = match self.open_and_inspect(track, &job) {
            Ok(opened) => opened,
            Err(error) => return self.store_failure(track, None, error),
        };
        let recognised =
            self.database.write(|writer| self.reuse_analysis(writer, track, &inspection))?;
        if let Some((outcome, Freshness::Current)) = recognised {
            return Ok(outcome);
        }
        let outcome = recognised.map(|(outcome, _)| outcome);
        match (self.analyse_track(track, source, &job), outcome) {
            (Ok(analysis), outcome) => {
                self.database
                    .write(|writer| self.store_track(writer, track, &inspection, &analysis))?;
                Ok(outcome.unwrap_or(ScanOutcome::Analysed))
            }
            // The incomplete analysis stays.
            (Err(_), Some(outcome)) => self.job.check().map(|()| outcome),
            (Err(error), None) => self.store_failure(track, Some(&inspection), error),
        }
    }

    fn open_and_inspect(
        &self,
        track: &DiscoveredTrack,
        job: &Job,
    ) -> Result<(OpenTrack, Inspection)> {
        let mut source = match (&track.id, &self.catalogue) {
            (TrackId::Path(path), _) => {
                let (file, part) = open_track(path)?;
                OpenTrack { file: Some(Box::new(file)), part }
            }
            (TrackId::App(id), Some(catalogue)) => {
                OpenTrack { file: catalogue.provider.open(id)?, part: None }
            }
            (TrackId::App(_), None) => return Err(Error::NotFound),
        };
        let inspected = source.file.as_mut().map(|file| inspect(file, source.part.as_ref(), job));
        track.ensure_unmodified()?;
        let inspection = match (inspected, track.listed) {
            (None | Some(Err(Error::Unsupported(_))), Some(listed)) => {
                Inspection::from_names(&listed.id, &listed.metadata, listed.duration_s)
            }
            (inspected, listed) => {
                let inspection = inspected.unwrap_or(Err(Error::NotFound))?;
                let listed_metadata =
                    listed.map(|listed| listed.metadata.clone()).unwrap_or_default();
                Inspection { metadata: listed_metadata.or(inspection.metadata), ..inspection }
            }
        };
        Ok((source, inspection))
    }

    fn analyse_track(
        &self,
        track: &DiscoveredTrack,
        source: OpenTrack,
        job: &Job,
    ) -> Result<NewAnalysis> {
        let open_decoder = || match self.catalogue.as_ref().zip(track.listed) {
            Some((catalogue, listed)) => catalogue.provider.decoder(&listed.id),
            None => Ok(None),
        };
        let options = Options { job: Some(job), ..Options::default() };
        let analysis =
            self.tagger.tag_either(source.file, source.part.as_ref(), open_decoder, options);
        track.ensure_unmodified()?;
        NewAnalysis::from_analysis(&self.tagger.model, &analysis?)
    }

    /// If the library has a usable analysis of the same packets, moves its row to `track`.
    fn reuse_analysis(
        &self,
        writer: &Writer,
        track: &DiscoveredTrack,
        inspection: &Inspection,
    ) -> Result<Option<(ScanOutcome, Freshness)>> {
        let Some(stored) = self.find_content_match(writer, track, inspection)? else {
            return Ok(None);
        };
        let freshness = stored.state.get_freshness(&self.tagger.model);
        // A truncated file may be a download that has finished since.
        let is_complete = !stored.truncated || track.is_unchanged;
        if !matches!(stored.state, TrackState::Analysed { .. })
            || freshness == Freshness::Stale
            || !is_complete
        {
            return Ok(None);
        }
        self.upsert_track(writer, Some(stored.row), track, Some(inspection))?;
        let has_moved = stored.id.as_ref() != Some(&track.id);
        Ok(Some((if has_moved { ScanOutcome::Moved } else { ScanOutcome::Unchanged }, freshness)))
    }

    fn store_track(
        &self,
        writer: &Writer,
        track: &DiscoveredTrack,
        inspection: &Inspection,
        analysis: &NewAnalysis,
    ) -> Result<()> {
        let content = Some(get_content_hash(inspection));
        let identity =
            TrackIdentity::from_analysis(&track.id, content, &inspection.metadata, analysis);
        let mut stored = self.find_content_match(writer, track, inspection)?;
        if stored.is_none()
            && let Some(occupant) = writer.get_track_by_key(&track.id)?
            && (track.is_unchanged || is_continued_by(writer, &occupant, &identity, inspection)?)
        {
            stored = Some(occupant);
        }
        match &stored {
            Some(stored) if stored.origin == Origin::App => {
                reset_replaced_track(writer, stored, &identity)?
            }
            Some(stored) if stored.truncated && stored.stamp != Some(track.stamp) => {
                writer.clear_track_analysis(stored.row)?;
            }
            _ => {}
        }
        let row =
            self.upsert_track(writer, stored.map(|stored| stored.row), track, Some(inspection))?;
        store_analysis(writer, row, &identity, analysis)
    }

    fn store_failure(
        &self,
        track: &DiscoveredTrack,
        inspection: Option<&Inspection>,
        error: Error,
    ) -> Result<ScanOutcome> {
        self.job.check()?;
        if track.is_unchanged {
            return Ok(ScanOutcome::Unchanged);
        }
        // These can pass while the file stays the same, so they are not stored.
        if !matches!(error, Error::Io(_) | Error::NotFound) {
            self.database.write(|writer| {
                let occupant = writer.get_track_by_key(&track.id)?;
                let reusable = occupant.filter(|occupant| {
                    has_no_audio(occupant, inspection.and_then(|it| it.metadata.title.as_deref()))
                });
                let row =
                    self.upsert_track(writer, reusable.map(|it| it.row), track, inspection)?;
                writer.set_track_failure(row, &(&error).into())
            })?;
        }
        Ok(ScanOutcome::Failed(error))
    }

    /// A row with the same packets, whose file is this one or is no longer where it was.
    fn find_content_match(
        &self,
        reader: &Reader,
        track: &DiscoveredTrack,
        inspection: &Inspection,
    ) -> Result<Option<StoredTrack>> {
        let content = get_content_hash(inspection);
        let own_row = reader.find_track_by_key(&track.id)?;
        let mut pending_match = None;
        for row in own_row.into_iter().chain(reader.find_tracks_by_content_hash(content.hash)?) {
            if let Some(stored) = reader.get_track(row)?
                && stored.content.is_some_and(|stored| contents_match(stored, content))
                && (own_row == Some(row) || !self.is_file_present(&stored))
            {
                if matches!(stored.state, TrackState::Analysed { .. }) {
                    return Ok(Some(stored));
                }
                pending_match.get_or_insert(stored);
            }
        }
        Ok(pending_match)
    }

    fn is_file_present(&self, stored: &StoredTrack) -> bool {
        match stored.id.as_ref().zip(stored.stamp) {
            Some((TrackId::Path(path), stamp)) => {
                read_track_stamp(path, &mut SheetCache::default()).is_ok_and(|now| now == stamp)
            }
            Some((TrackId::App(id), stamp)) => {
                self.catalogue.as_ref().is_none_or(|catalogue| catalogue.may_contain(id, stamp))
            }
            None => false,
        }
    }

    /// Makes `row`, or else a new one, the row of `track`.
    fn upsert_track(
        &self,
        writer: &Writer,
        row: Option<TrackRow>,
        track: &DiscoveredTrack,
        inspection: Option<&Inspection>,
    ) -> Result<TrackRow> {
        let row = row.map_or_else(|| writer.insert_track(writer.insert_recording()?, None), Ok)?;
        let title = inspection.and_then(|inspection| inspection.metadata.title.as_deref());
        release_track_key(writer, &track.id, row, title)?;
        let location = track.listed.and_then(|listed| listed.location.as_deref());
        writer.set_track_location(row, &track.id, track.stamp, location)?;
        writer.promote_track_origin(row, self.origin)?;
        if let Some(inspection) = inspection {
            writer.set_track_content_hash(row, Some(get_content_hash(inspection)))?;
            writer.set_track_metadata(row, &inspection.metadata)?;
        }
        Ok(row)
    }
}

fn get_content_hash(inspection: &Inspection) -> ContentHash {
    ContentHash { hash: inspection.hash, nominal_duration_s: inspection.nominal_s }
}

/// Frees `id` for `new_owner`. A track that never had audio passes its history on to that.
fn release_track_key(
    writer: &Writer,
    id: &TrackId,
    new_owner: TrackRow,
    title: Option<&str>,
) -> Result<()> {
    match writer.get_track_by_key(id)?.zip(writer.get_recording(new_owner)?) {
        Some((occupant, _)) if occupant.row == new_owner => Ok(()),
        Some((occupant, recording)) if has_no_audio(&occupant, title) => {
            writer.merge_recordings(occupant.recording, recording)?;
            writer.delete_track(occupant.row)
        }
        Some((occupant, _)) => writer.displace_track(occupant.row),
        None => Ok(()),
    }
}

/// True if only its key identifies `track`, so that its history belongs to the audio that appears
/// there, unless that has another `title`.
fn has_no_audio(track: &StoredTrack, title: Option<&str>) -> bool {
    let is_unread = match track.state {
        TrackState::Failed { .. } => true,
        TrackState::Pending => track.content.is_none(),
        TrackState::Analysed { .. } => false,
    };
    is_unread && !TrackIdentity::from_stored(track, Vec::new()).has_other_title_than(title)
}

/// Whether new audio at the key of `occupant` keeps its row.
fn is_continued_by(
    reader: &Reader,
    occupant: &StoredTrack,
    identity: &TrackIdentity,
    inspection: &Inspection,
) -> Result<bool> {
    let relation = identity.compare(&load_identity(reader, occupant)?);
    let is_completed_download = occupant.truncated
        && occupant.duration_s <= identity.duration_s
        && !identity.has_other_title_than(occupant.metadata.title.as_deref());
    // The hash of a track that has no file changes when it is retagged.
    let is_retagged = inspection.is_from_names
        && relation == Relation::Unknown
        && matches!(occupant.state, TrackState::Analysed { .. });
    Ok(matches!(relation, Relation::Same | Relation::Likely)
        || occupant.origin == Origin::App
        || has_no_audio(occupant, identity.title.as_deref())
        || is_completed_download
        || is_retagged)
}
