//! Matches a file's entries with the library's tracks, and stores them.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::detection::{Document, HistoryFormat, detect_document};
use super::entry::{Entry, ImportedPlaylist};
use super::matcher::TrackMatcher;
use super::source::TextSource;
use crate::bundle::Manifest;
use crate::personal::{list_context_names, store_playlist};
use crate::storage::{Database, StoredPlay, StoredTrack, TrackRow, UserId, Writer};
use crate::text::title_names_context;
use crate::track::{TrackId, resolve_path};
use crate::{Error, Job, Result};

/// The approximate share of an import's time that parsing and matching take.
const MATCHING_SHARE: f64 = 0.5;

/// The result of importing one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// A playlist's title. A history has none.
    pub title: Option<String>,
    /// The contexts that the title names.
    pub contexts: Vec<String>,
    /// The number of entries that are tracks of the library.
    pub matched: usize,
    /// The number of plays that the library did not have yet.
    pub new_plays: usize,
    /// The other entries, each once.
    pub unmatched: Vec<String>,
}

/// Imports files into a library. It indexes the library's names once, so use one for many files.
pub struct Importer<'a> {
    database: &'a Database,
    manifest: &'a Manifest,
    user_name: &'a str,
    matcher: TrackMatcher,
    job: Option<&'a Job>,
}

/// Matches the entries of one file, and counts them.
struct FileImport<'a> {
    matcher: &'a TrackMatcher,
    base_directory: &'a Path,
    job: &'a Job,
    estimated_count: usize,
    seen_count: usize,
    unmatched_hashes: HashSet<u128>,
    report: ImportReport,
}

/// Its order is that of the table of plays, and then that of the file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MatchedPlay {
    row: TrackRow,
    at_ms: i64,
    sequence: u32,
    skipped: bool,
}

impl<'a> Importer<'a> {
    pub(crate) fn new(
        database: &'a Database,
        manifest: &'a Manifest,
        user_name: &'a str,
    ) -> Result<Self> {
        Ok(Self {
            database,
            manifest,
            user_name,
            matcher: database.read(TrackMatcher::load)?,
            job: None,
        })
    }

    /// Lets another thread follow an import, or cancel it so that nothing of its file is stored.
    pub fn watched_by(self, job: &'a Job) -> Self {
        Self { job: Some(job), ..self }
    }

    /// Imports a file of up to 256 MiB, atomically. Importing it again changes nothing.
    pub fn import_path(&self, path: impl AsRef<Path>) -> Result<ImportReport> {
        self.import_source(&TextSource::from_path(path.as_ref())?, &resolve_path(path.as_ref()))
    }

    /// `path` gives a playlist its identity, a title if it has none, and a base for relative entries.
    pub fn import_bytes(&self, bytes: &[u8], path: &Path) -> Result<ImportReport> {
        self.import_source(&TextSource::from_bytes(bytes)?, path)
    }

    /// A playlist file's analysed tracks, and the entries that are not in the library. Nothing is stored.
    pub fn read_playlist(&self, path: impl AsRef<Path>) -> Result<(Vec<TrackId>, Vec<String>)> {
        let (path, default_job) = (resolve_path(path.as_ref()), Job::default());
        let Document::Playlist(playlist) = detect_document(&TextSource::from_path(&path)?, &path)?
        else {
            return Err(Error::Unsupported("expected an M3U, PLS or XSPF playlist".into()));
        };
        let mut import = self.start_file(&path, self.job.unwrap_or(&default_job));
        let rows = import.match_entries(&playlist.entries)?;
        let tracks: Vec<Option<StoredTrack>> =
            self.database.read(|reader| rows.iter().map(|&row| reader.get_track(row)).collect())?;
        let tracks = tracks.into_iter().flatten().filter_map(StoredTrack::into_track);
        let analysed = tracks.filter(|track| track.embedding.is_some() && !track.missing);
        Ok((analysed.map(|track| track.id).collect(), import.report.unmatched))
    }

    fn start_file<'b>(&'b self, path: &'b Path, job: &'b Job) -> FileImport<'b> {
        FileImport {
            matcher: &self.matcher,
            base_directory: path.parent().unwrap_or(path),
            job,
            estimated_count: 0,
            seen_count: 0,
            unmatched_hashes: HashSet::new(),
            report: ImportReport::default(),
        }
    }

    fn import_source(&self, source: &TextSource, path: &Path) -> Result<ImportReport> {
        let default_job = Job::default();
        let mut import = self.start_file(path, self.job.unwrap_or(&default_job));
        match detect_document(source, path)? {
            Document::Playlist(playlist) => self.import_playlist(&mut import, playlist, path)?,
            Document::History { format, estimated_play_count } => {
                import.estimated_count = estimated_play_count;
                self.import_history(&mut import, format, source)?;
            }
        }
        import.job.advance(1.0);
        Ok(import.report)
    }

    fn import_playlist(
        &self,
        import: &mut FileImport,
        playlist: ImportedPlaylist,
        path: &Path,
    ) -> Result<()> {
        let file_stem = || path.file_stem().unwrap_or_default().display().to_string();
        let title = playlist.title.unwrap_or_else(file_stem);
        let rows = import.match_entries(&playlist.entries)?;
        let mut contexts = self.database.write_as(self.user_name, |writer, user| {
            let entries = rows.iter().filter_map(|&row| writer.get_recording(row).transpose());
            let entries = entries.collect::<Result<Vec<_>>>()?;
            store_playlist(writer, user, &path.to_string_lossy(), &title, &entries)?;
            list_context_names(writer, user, self.manifest)
        })?;
        contexts.retain(|context| title_names_context(&title, context));
        (import.report.contexts, import.report.title) = (contexts, Some(title));
        Ok(())
    }

    fn import_history(
        &self,
        import: &mut FileImport,
        format: HistoryFormat,
        source: &TextSource,
    ) -> Result<()> {
        let mut plays = Vec::new();
        format.read_plays(source, &mut |play| {
            if let Some(row) = import.match_entry(&play.entry)? {
                let (at_ms, sequence) = (play.at.as_millisecond(), plays.len() as u32);
                plays.push(MatchedPlay { row, at_ms, sequence, skipped: play.skipped });
            }
            Ok(())
        })?;
        plays.sort_unstable();
        import.report.new_plays = self.database.write_as(self.user_name, |writer, user| {
            self.insert_plays(writer, user, &plays, import.job)
        })?;
        Ok(())
    }

    fn insert_plays(
        &self,
        writer: &Writer,
        user: UserId,
        plays: &[MatchedPlay],
        job: &Job,
    ) -> Result<usize> {
        let (mut inserted_count, mut done_count) = (0, 0);
        for group in plays.chunk_by(|a, b| a.row == b.row) {
            // A scan can have merged recordings since the tracks were matched.
            let Some(recording) = writer.get_recording(group[0].row)? else { continue };
            let to_stored = |&MatchedPlay { at_ms, skipped, .. }: &MatchedPlay| {
                job.check().map(|()| StoredPlay { recording, at_ms, skipped, context: None })
            };
            inserted_count += writer.insert_new_plays(user, group.iter().map(to_stored))?;
            done_count += group.len();
            job.advance(
                MATCHING_SHARE + (1.0 - MATCHING_SHARE) * done_count as f64 / plays.len() as f64,
            );
        }
        Ok(inserted_count)
    }
}

impl FileImport<'_> {
    fn match_entries(&mut self, entries: &[Entry]) -> Result<Vec<TrackRow>> {
        self.estimated_count = entries.len();
        entries.iter().filter_map(|entry| self.match_entry(entry).transpose()).collect()
    }

    fn match_entry(&mut self, entry: &Entry) -> Result<Option<TrackRow>> {
        self.job.check()?;
        self.job.advance(
            MATCHING_SHARE * (self.seen_count as f64 / self.estimated_count as f64).min(1.0),
        );
        self.seen_count += 1;
        let row = self.matcher.find_track(entry, self.base_directory);
        if row.is_some() {
            self.report.matched += 1;
        } else {
            let description = entry.describe();
            if self.unmatched_hashes.insert(xxh3_128(description.as_bytes())) {
                self.report.unmatched.push(description);
            }
        }
        Ok(row)
    }
}
