//! A library of synthetic embeddings, whose tracks are named by their indices.

use std::time::{Duration, SystemTime};

use tunewhen::audio::Metadata;
use tunewhen::personal::Play;
use tunewhen::playlist::{Pick, Query};
use tunewhen::{Library, Tagger};

use crate::{FixtureDirectory, create_synthetic_library, create_track_id};

/// See [`create_synthetic_library`].
pub struct SyntheticLibrary {
    pub library: Library,
    pub directory: FixtureDirectory,
}

impl SyntheticLibrary {
    pub fn new(track_count: usize) -> Self {
        let directory = FixtureDirectory::default();
        Self {
            library: create_synthetic_library(&directory.get_path("library"), track_count),
            directory,
        }
    }

    /// Another connection, as another process would have.
    pub fn reopen(&self) -> Library {
        self.open_file("library")
    }

    /// A new library with the embeddings of these tracks. `describe` gives each one's duration in
    /// seconds and its metadata.
    pub fn copy_tracks(
        &self,
        indices: impl IntoIterator<Item = usize>,
        describe: impl Fn(usize) -> (f64, Metadata),
    ) -> Library {
        let copy = self.open_file("copy");
        for index in indices {
            let track =
                self.library.track(&create_track_id(index)).expect("a library").expect("a track");
            let (embedding, (duration_s, metadata)) =
                (track.embedding.expect("music"), describe(index));
            copy.add_embedding(&index.to_string(), &embedding, duration_s, metadata)
                .expect("a track");
        }
        copy
    }

    fn open_file(&self, name: &str) -> Library {
        let tagger = Tagger::new().expect("the default model");
        Library::open(self.directory.get_path(name), tagger).expect("a library")
    }
}

pub fn create_query(words: &str) -> Query {
    Query { words: words.into(), seed: Some(1), ..Query::default() }
}

pub fn create_ranked_query(words: &str) -> Query {
    Query { ranked: true, ..create_query(words) }
}

pub fn get_track_indices(picks: &[Pick]) -> Vec<usize> {
    picks.iter().map(|pick| pick.track.id.to_string().parse().expect("an index")).collect()
}

pub fn list_pick_indices(library: &Library, query: &Query) -> Vec<usize> {
    get_track_indices(&library.playlist(query).expect("a playlist").picks)
}

/// Counts the tracks that are like the lullaby.
pub fn count_calm(indices: &[usize]) -> usize {
    indices.iter().filter(|&index| index % 2 == 1).count()
}

/// Records `count` plays or skips of each track, the last of them `age_days` ago.
pub fn record_plays(
    library: &Library,
    indices: impl IntoIterator<Item = usize>,
    count: u64,
    age_days: u64,
    skipped: bool,
) {
    for index in indices {
        for hours in 0..count {
            let at = SystemTime::now() - Duration::from_hours(24 * age_days + hours);
            library
                .record_play(&create_track_id(index), Play { at, context: None, skipped })
                .expect("a track");
        }
    }
}
