//! A library over a temporary directory of distinct recordings.

use std::fs;
use std::path::PathBuf;

use tunewhen::library::{ScanReport, Track, TrackId};
use tunewhen::personal::Play;
use tunewhen::playlist::{Length, Pick, Query};
use tunewhen::{Bundle, Kernel, Library, Tagger};

use crate::{FixtureDirectory, get_sample_path};

/// Names are relative to `directory`, and scans cover its `music/`.
pub struct MusicLibrary {
    pub library: Library,
    pub directory: FixtureDirectory,
}

impl Default for MusicLibrary {
    fn default() -> Self {
        let directory = FixtureDirectory::default();
        fs::create_dir(directory.get_path("music")).expect("a writable directory");
        let tagger = Tagger::new().expect("the default model");
        Self {
            library: Library::open(directory.get_path("library.db"), tagger).expect("a library"),
            directory,
        }
    }
}

impl MusicLibrary {
    /// Each `variant` is a distinct 15 s recording: dance music if even, and a lullaby if odd.
    pub fn write_track(&self, name: &str, variant: u32, ffmpeg_options: &str) -> PathBuf {
        let source = get_sample_path(["floor", "lullaby"][variant as usize % 2]);
        let rate_hz = 44_100 - variant / 2 * 3_000;
        let filter = format!("-af aresample=44100,asetrate={rate_hz},aresample=44100");
        self.directory.write(name, "");
        self.directory.encode(
            name,
            &[&source],
            &format!("-y -map_metadata -1 {filter} -t 15 {ffmpeg_options}"),
        )
    }

    pub fn delete_file(&self, name: &str) {
        fs::remove_file(self.directory.get_path(name)).expect("an existing file");
    }

    pub fn reopen_with(&mut self, bundle: Bundle) {
        let tagger = Tagger::with_bundle(bundle, Kernel::best()).expect("a valid bundle");
        self.library =
            Library::open(self.directory.get_path("library.db"), tagger).expect("a library");
    }

    pub fn scan(&self) -> ScanReport {
        self.library.scan(&[self.directory.get_path("music")], Default::default()).expect("a scan")
    }

    pub fn get_id(&self, name: &str) -> TrackId {
        TrackId::Path(self.directory.get_path(name))
    }

    pub fn get_track(&self, name: &str) -> Track {
        self.library.track(&self.get_id(name)).expect("a readable library").expect(name)
    }

    pub fn teach(&self, context: &str, name: &str, fits: bool) {
        self.library.teach(context, &[self.get_id(name)], fits).expect("a known track");
    }

    pub fn record_play(&self, name: &str) {
        self.library.record_play(&self.get_id(name), Play::now()).expect("a known track");
    }

    pub fn count_plays(&self) -> u32 {
        self.library.profile_summary().expect("a summary").plays
    }

    /// Returns the sorted names of the picks.
    pub fn list_picks(&self, query: Query) -> Vec<String> {
        self.list_picks_where(query, |_| true)
    }

    /// Returns the sorted names of the present tracks that have a positive lesson on `context`.
    pub fn list_taught(&self, context: &str) -> Vec<String> {
        let query = Query { words: context.into(), ranked: true, ..Query::default() };
        self.list_picks_where(query, |pick| {
            pick.score > 0.5 && pick.why[0].contains("you taught it")
        })
    }

    fn list_picks_where(&self, query: Query, filter: impl Fn(&&Pick) -> bool) -> Vec<String> {
        let query = Query { length: Length::Tracks(100), seed: Some(1), ..query };
        let (picks, root) =
            (self.library.playlist(&query).expect("a playlist").picks, self.directory.get_path(""));
        let get_name =
            |pick: &Pick| pick.track.id.to_string().replace(&*root.to_string_lossy(), "");
        let mut names: Vec<String> = picks.iter().filter(filter).map(get_name).collect();
        names.sort();
        names
    }
}
