//! Tracks and their users' histories, in one SQLite file that only its owner can read.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::audio::{Metadata, Provider, SheetCache, inspect, open_track};
use crate::error::ensure_vector;
use crate::import::Importer;
use crate::personal::{self, Personaliser, Play, Profile, ProfileSummary, Rating, UserScorer};
use crate::playlist::{
    self, Mix, MixOptions, Playlist, Query, Radio, SimilarAlbum, SimilarArtist, Suggestion,
};
use crate::scan::{Catalogue, DiscoveredTrack, ScanDiff, TrackScanner, add_app_track, run_scan};
pub use crate::scan::{Heat, Listed, ScanEvent, ScanOptions, ScanReport};
use crate::storage::{
    Database, EraseScope, NewAnalysis, Origin, Reader, StoredTrack, UserId, Writer,
};
use crate::track::resolve_path;
pub use crate::track::{Track, TrackId};
use crate::{Analysis, Error, Job, Options, Result, Scores, Tagger, Tagging, backup};

/// Any number of threads can share one, and several processes can open the same file.
///
/// Every call blocks. A change is stored when its call returns, even if the process is then killed.
/// Calls that only read never wait for a writer.
pub struct Library {
    tagger: Tagger,
    database: Arc<Database>,
    /// Empty for the default user.
    user_name: String,
}

impl Library {
    /// Creates the file and its directory if they do not exist, and migrates an older library. A
    /// file that is not a library is not modified.
    pub fn open(path: impl AsRef<Path>, tagger: Tagger) -> Result<Self> {
        let database = Database::open(path.as_ref(), tagger.model.embedding_space)?;
        Ok(Self { tagger, database: Arc::new(database), user_name: String::new() })
    }

    /// The same tracks and analyses, with the history of the user `name`, which ignores case. The
    /// empty name is the default user, whom [`Self::open`] selects. A user needs no creating.
    pub fn for_user(&self, name: &str) -> Result<Self> {
        let user_name = personal::normalise_user_name(name)?;
        Ok(Self { tagger: self.tagger.clone(), database: self.database.clone(), user_name })
    }

    /// The named users who have stored anything, in alphabetical order.
    pub fn list_users(&self) -> Result<Vec<String>> {
        self.database.read(|reader| reader.list_user_names())
    }

    /// Analyses what is new or changed below `directories`. Each file is stored as it is done.
    pub fn scan(&self, directories: &[PathBuf], options: ScanOptions) -> Result<ScanReport> {
        let default_job = Job::default();
        let job = options.job.unwrap_or(&default_job);
        let diff = ScanDiff::from_directories(&self.database, &self.tagger.model, directories, job);
        run_scan(&self.create_scanner(None, Origin::Scan, job), diff, options)
    }

    /// Scans a catalogue as [`Self::scan`] does a directory. `tracks` must be all those whose ids
    /// start with `scope`: any others that a scan has found there are marked as missing.
    ///
    /// A track that appears under another id, as after a move to a new phone, keeps its history.
    pub fn scan_catalogue(
        &self,
        scope: &str,
        tracks: &[Listed],
        provider: &dyn Provider,
        options: ScanOptions,
    ) -> Result<ScanReport> {
        let default_job = Job::default();
        let job = options.job.unwrap_or(&default_job);
        let (catalogue, tracks) = Catalogue::with_listing(provider, scope, tracks)?;
        let diff = ScanDiff::from_catalogue(&self.database, &self.tagger.model, scope, tracks, job);
        run_scan(&self.create_scanner(Some(catalogue), Origin::Scan, job), diff, options)
    }

    /// Adds one file as a scan would, unless the library has it unchanged.
    pub fn add_path(&self, path: impl AsRef<Path>) -> Result<()> {
        self.add_file(path.as_ref(), Origin::Scan)
    }

    /// As [`Self::add_path`], for a file that is only the subject of a play or a lesson.
    /// [`Self::erase_profile`] removes it, unless a scan has listed it.
    pub fn add_path_for_history(&self, path: impl AsRef<Path>) -> Result<()> {
        self.add_file(path.as_ref(), Origin::History)
    }

    /// Adds one track as [`Self::scan_catalogue`] would.
    pub fn add_listed(&self, track: &Listed, provider: &dyn Provider, job: &Job) -> Result<()> {
        let scanner =
            self.create_scanner(Some(Catalogue::without_listing(provider)), Origin::Scan, job);
        scanner.add_track(&DiscoveredTrack::from_listed(track))
    }

    /// Analyses a file or descriptor as the app's track `id`. The file's tags fill the gaps in
    /// `metadata`. Like the two calls below, it replaces any track with that id.
    pub fn add_reader(
        &self,
        id: &str,
        mut reader: impl Read + Seek + Send + Sync,
        metadata: Metadata,
    ) -> Result<()> {
        let metadata = metadata.or(inspect(&mut reader, None, &Job::default())?.metadata);
        self.add_analysis(id, &self.tagger.tag_reader(reader, Options::default())?, metadata)
    }

    /// Adds the result of a tagger with this library's model, such as that of a
    /// [`TrackStream`](crate::TrackStream) for pushed PCM.
    pub fn add_analysis(&self, id: &str, analysis: &Analysis, metadata: Metadata) -> Result<()> {
        let analysis = NewAnalysis::from_analysis(&self.tagger.model, analysis)?;
        self.database.write(|writer| add_app_track(writer, id, &analysis, &metadata))
    }

    /// Adds a track whose embedding was computed elsewhere, by a bundle with the same
    /// [`embedding_space`](crate::Bundle::embedding_space).
    pub fn add_embedding(
        &self,
        id: &str,
        embedding: &[f32],
        duration_s: f64,
        metadata: Metadata,
    ) -> Result<()> {
        if !(0.0..f64::INFINITY).contains(&duration_s) {
            let message = format!("`duration_s` must be finite and at least 0; got {duration_s}");
            return Err(Error::InvalidArgument(message));
        }
        let analysis = NewAnalysis::from_embedding(&self.tagger.model, embedding, duration_s)?;
        self.database.write(|writer| add_app_track(writer, id, &analysis, &metadata))
    }

    /// Removes a track, and returns whether there was one. Its plays and lessons are removed too,
    /// unless the library has another copy of its recording. A file that is still in a scanned
    /// directory is added again by the next scan.
    pub fn remove(&self, id: &TrackId) -> Result<bool> {
        self.database.write(|writer| {
            writer.find_track(id)?.map_or(Ok(false), |row| writer.remove_track(row).map(|()| true))
        })
    }

    /// `None` if the library has no such track.
    pub fn track(&self, id: &TrackId) -> Result<Option<Track>> {
        let stored =
            self.database.read(|r| r.find_track(id)?.map_or(Ok(None), |row| r.get_track(row)))?;
        Ok(stored.and_then(StoredTrack::into_track))
    }

    /// A second play of the same recording at the same millisecond replaces the first.
    pub fn record_play(&self, track: &TrackId, play: Play) -> Result<()> {
        self.write_as_user(|writer, user| personal::record_play(writer, user, track, play))
    }

    /// Replaces the rating of these tracks' recordings. `None` clears it. If any track is unknown,
    /// nothing is stored.
    pub fn rate(&self, tracks: &[TrackId], rating: Option<Rating>) -> Result<()> {
        self.write_as_user(|writer, user| personal::store_ratings(writer, user, tracks, rating))
    }

    /// `None` if the user has not rated the track's recording.
    pub fn get_rating(&self, track: &TrackId) -> Result<Option<Rating>> {
        self.read_as_user(|reader, user| reader.get_rating(user, reader.require_recording(track)?))
    }

    /// Stores that these tracks fit `context` for this user, or do not. A new name creates a
    /// context. If any track is unknown, nothing is stored.
    pub fn teach(&self, context: &str, tracks: &[TrackId], fits: bool) -> Result<()> {
        self.write_as_user(|writer, user| {
            personal::store_lessons(writer, user, context, tracks, fits)
        })
    }

    /// Undoes the lessons on these tracks, or with no tracks all those on `context`. Returns how
    /// many there were.
    pub fn undo_lessons(&self, context: &str, tracks: &[TrackId]) -> Result<usize> {
        self.write_as_user(|writer, user| personal::undo_lessons(writer, user, context, tracks))
    }

    /// Learns from a playlist, which replaces any earlier one from the same `source`.
    pub fn learn_playlist(&self, source: &str, title: &str, tracks: &[TrackId]) -> Result<()> {
        self.write_as_user(|writer, user| {
            let entries = writer.require_recordings(tracks)?;
            personal::store_playlist(writer, user, source, title, &entries)
        })
    }

    /// Creates an importer of playlist files and listening histories.
    pub fn importer(&self) -> Result<Importer<'_>> {
        Importer::new(&self.database, self.tagger.manifest(), &self.user_name)
    }

    /// Uses the app's own embedding of this user instead of the fold-in. `None` undoes that.
    pub fn set_user_embedding(&self, embedding: Option<&[f32]>) -> Result<()> {
        let size = self.tagger.manifest().user_size;
        embedding.map_or(Ok(()), |values| ensure_vector("embedding", values, size))?;
        let now_ms = personal::get_now_ms();
        self.write_as_user(|writer, user| writer.set_user_embedding(user, embedding, now_ms))
    }

    /// Gives a track's recording the app's own listening factors. The fold-in uses them instead of
    /// those predicted from its audio, and so does any mood head of the bundle that reads factors.
    /// They must be in the space that the bundle was fitted in.
    pub fn set_listening_factors(&self, track: &TrackId, factors: &[f32]) -> Result<()> {
        ensure_vector("factors", factors, self.tagger.manifest().user_size)?;
        self.database
            .write_durably(|w| w.set_listening_factors(w.require_recording(track)?, factors))
    }

    /// All zeros for a user with no history.
    pub fn user_embedding(&self) -> Result<Vec<f32>> {
        let embedding = self.create_scorer()?.get_user_embedding()?.map(Vec::from);
        Ok(embedding.unwrap_or_else(|| vec![0.0; self.tagger.manifest().user_size]))
    }

    /// For scoring many tracks, since loading the user's history takes far longer than one score.
    pub fn personaliser(&self) -> Result<Personaliser<'_>> {
        Personaliser::new(self.create_scorer()?)
    }

    /// Scores an embedding for this user. The contexts include those that the user created.
    ///
    /// For a track of the library, pass its `id`, so that its own history counts.
    pub fn personalise(&self, embedding: &[f32], id: Option<&TrackId>) -> Result<Tagging> {
        self.personaliser()?.score(embedding, id)
    }

    /// An unknown word is an [`Error::InvalidArgument`] that lists near matches.
    pub fn playlist(&self, query: &Query) -> Result<Playlist> {
        playlist::build_playlist(&self.create_scorer()?, &self.tagger, query)
    }

    /// Starts an endless queue, which replaces the one that [`Self::resume_radio`] returns. It ignores
    /// the query's `length` and `ranked`.
    pub fn radio(&self, query: &Query) -> Result<Radio> {
        Radio::start(&self.database, &self.tagger, &self.user_name, query)
    }

    /// Continues the radio that this user started last, in any process. `None` if there is none, or if
    /// it has seed tracks and was started with a bundle of another embedding space.
    pub fn resume_radio(&self) -> Result<Option<Radio>> {
        Radio::resume(&self.database, &self.tagger, &self.user_name)
    }

    /// Named playlists for a home screen, the most personal first.
    pub fn mixes(&self, options: &MixOptions) -> Result<Vec<Mix>> {
        playlist::build_mixes(&self.create_scorer()?, &self.tagger, options)
    }

    /// Up to `count` of the library's artists that sound like `artist`, the most similar first.
    pub fn similar_artists(&self, artist: &str, count: usize) -> Result<Vec<SimilarArtist>> {
        playlist::find_similar_artists(&self.create_scorer()?, artist, count)
    }

    /// The same for an album. Without `artist`, every track with that album title counts.
    pub fn similar_albums(
        &self,
        album: &str,
        artist: Option<&str>,
        count: usize,
    ) -> Result<Vec<SimilarAlbum>> {
        playlist::find_similar_albums(&self.create_scorer()?, album, artist, count)
    }

    /// Describes a playlist, and suggests tracks to remove and to add.
    pub fn suggest_for(&self, tracks: &[TrackId]) -> Result<Suggestion> {
        playlist::suggest_for_tracks(&self.create_scorer()?, &self.tagger, tracks)
    }

    /// The contexts that the user tends to play at this hour and weekday, in the device's time
    /// zone. `None` if there are too few plays near that time.
    pub fn suggest_at(&self, time: SystemTime) -> Result<Option<Scores>> {
        self.suggest_in_zone(time, "")
    }

    /// The same in an IANA time zone, for systems that hide theirs from native code. An unknown
    /// `zone` means the system's.
    pub fn suggest_in_zone(&self, time: SystemTime, zone: &str) -> Result<Option<Scores>> {
        playlist::suggest_for_time(&self.create_scorer()?, time, zone)
    }

    /// Counts the tracks and the history.
    pub fn profile_summary(&self) -> Result<ProfileSummary> {
        self.read_as_user(personal::summarise_profile)
    }

    /// The user's history, with what identifies each of its recordings.
    pub fn export_profile(&self) -> Result<Profile> {
        self.read_as_user(backup::export_profile)
    }

    /// Merges a profile into the library, atomically. The newer of two lessons, ratings or playlists
    /// wins.
    /// Tracks are matched by their audio, in any encoding and at any path. History for tracks that
    /// the library lacks is kept until a scan finds them.
    pub fn restore_profile(&self, profile: &Profile) -> Result<()> {
        self.write_as_user(|writer, user| backup::restore_profile(writer, user, profile))
    }

    /// Erases this user's plays, lessons, ratings, playlists, radio and embedding, and the tracks known
    /// only from those. It leaves no trace in the file or its journal, and changes nothing if the disk
    /// is full.
    ///
    /// With `tracks_too`, it erases every track and every user. Only the default user can do that.
    pub fn erase_profile(&self, tracks_too: bool) -> Result<()> {
        self.database.erase(match (tracks_too, self.user_name.as_str()) {
            (false, name) => EraseScope::History(name),
            (true, "") => EraseScope::Everything,
            (true, name) => {
                return Err(Error::InvalidArgument(format!(
                    "all users share the tracks, so only the default user can erase them; got the user {name:?}"
                )));
            }
        })
    }

    fn add_file(&self, path: &Path, origin: Origin) -> Result<()> {
        let path = resolve_path(path);
        // Otherwise a directory would be stored as a file that failed.
        open_track(&path)?;
        let track = DiscoveredTrack::from_path(&path, &mut SheetCache::default())?;
        self.create_scanner(None, origin, &Job::default()).add_track(&track)
    }

    fn create_scanner<'a>(
        &'a self,
        catalogue: Option<Catalogue<'a>>,
        origin: Origin,
        job: &'a Job,
    ) -> TrackScanner<'a> {
        TrackScanner { database: &self.database, tagger: &self.tagger, catalogue, origin, job }
    }

    fn create_scorer(&self) -> Result<UserScorer<'_>> {
        UserScorer::new(&self.database, &self.tagger.model, &self.user_name)
    }

    fn read_as_user<T>(&self, operation: impl FnOnce(&Reader, UserId) -> Result<T>) -> Result<T> {
        self.database.read_as(&self.user_name, operation)
    }

    fn write_as_user<T>(&self, operation: impl FnOnce(&Writer, UserId) -> Result<T>) -> Result<T> {
        self.database.write_as(&self.user_name, operation)
    }
}
