//! Erasing, lessons that override exclusions, switching bundles, and reading during writes.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use tunewhen::internal::Function;
use tunewhen::playlist::{Length, Query};
use tunewhen::{Bundle, Kernel, Library, Tagger};
use tunewhen_tests::music_library::MusicLibrary;
use tunewhen_tests::{FixtureDirectory, create_synthetic_library, create_track_id};

fn create_query(words: &str) -> Query {
    Query { words: words.into(), seed: Some(1), length: Length::Tracks(500), ..Query::default() }
}

fn write_noise(music: &MusicLibrary, name: &str) {
    music.directory.encode(name, &[], "-f lavfi -i anoisesrc=c=pink:seed=1 -t 10");
}

#[test]
fn erase_removes_tracks_known_only_from_history() {
    let music = MusicLibrary::default();
    for (name, variant) in [("music/listed.mp3", 0), ("secret.mp3", 1), ("added.mp3", 2)] {
        let path = music.write_track(name, variant, "");
        music.library.add_path_for_history(path).unwrap();
        music.record_play(name);
    }
    music.scan();
    music.library.add_path(music.directory.get_path("added.mp3")).unwrap();
    assert_eq!(music.list_picks(create_query("")).len(), 3);
    music.library.erase_profile(false).unwrap();
    assert_eq!(music.list_picks(create_query("")), ["added.mp3", "music/listed.mp3"]);
    for name in ["library.db", "library.db-wal"] {
        let bytes = fs::read(music.directory.get_path(name)).unwrap();
        assert!(!bytes.windows(6).any(|window| window == b"secret"), "{name}");
    }
}

#[test]
fn erased_library_keeps_its_schema_and_never_reuses_a_track_number() {
    let music = MusicLibrary::default();
    let read_schema = || {
        let connection =
            rusqlite::Connection::open(music.directory.get_path("library.db")).unwrap();
        let sql = "SELECT group_concat(sql ORDER BY name), journal_mode, user_version
            FROM sqlite_schema, pragma_journal_mode, pragma_user_version";
        connection.query_row(sql, [], |row| <(String, String, u32)>::try_from(row)).unwrap()
    };
    music.write_track("music/a.mp3", 0, "");
    music.scan();
    let schema = read_schema();
    music.library.erase_profile(true).unwrap();
    music.scan();
    assert_eq!(read_schema(), schema);
    assert_eq!(music.get_track("music/a.mp3").number, 2);
}

#[test]
fn erase_keeps_tracks_that_another_connection_adds_meanwhile() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 200);
    let other = Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap();
    let embedding = library.track(&create_track_id(0)).unwrap().unwrap().embedding.unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for number in 200..300 {
                other
                    .add_embedding(&number.to_string(), &embedding, 9.0, Default::default())
                    .unwrap();
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        while !writer.is_finished() {
            library.erase_profile(false).unwrap();
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    assert_eq!(library.profile_summary().unwrap().tracks, 300);
}

#[test]
fn playlist_does_not_wait_for_a_writer() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 20);
    let blocker = rusqlite::Connection::open(directory.get_path("library")).unwrap();
    blocker.execute_batch("BEGIN IMMEDIATE").unwrap();
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            sender.send(()).unwrap();
            library.teach("dance", &[create_track_id(1)], true)
        });
        receiver.recv().unwrap();
        std::thread::sleep(Duration::from_millis(50));
        assert!(!library.playlist(&create_query("dance")).unwrap().picks.is_empty());
        // If `playlist` had blocked on the writer, `teach` would have timed out before this commit.
        blocker.execute_batch("COMMIT").unwrap();
        writer.join().unwrap().unwrap();
    });
}

#[test]
fn updated_index_gives_the_playlist_of_a_fresh_one() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 60);
    let mut random = fastrand::Rng::with_seed(1);
    let embeddings = [0, 1]
        .map(|number| library.track(&create_track_id(number)).unwrap().unwrap().embedding.unwrap());
    for step in 0..30 {
        let number = random.usize(..80);
        match random.u8(..3) {
            0 => drop(library.remove(&create_track_id(number)).unwrap()),
            _ => library
                .add_embedding(
                    &number.to_string(),
                    &embeddings[step % 2],
                    step as f64,
                    Default::default(),
                )
                .unwrap(),
        }
        let fresh = Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap();
        let query = create_query("dance");
        assert_eq!(library.playlist(&query).unwrap(), fresh.playlist(&query).unwrap());
    }
}

#[test]
fn lesson_overrides_a_keyword_exclusion_for_its_context_alone() {
    let music = MusicLibrary::default();
    music.write_track("music/a.mp3", 1, "-metadata genre=Podcast");
    music.scan();
    music.teach("sleep", "music/a.mp3", true);
    assert_eq!(music.list_picks(create_query("sleep")), ["music/a.mp3"]);
    assert_eq!(music.list_picks(create_query("relax")), [""; 0]);
}

#[test]
fn lesson_overrides_a_not_music_outcome_for_its_context_alone() {
    let music = MusicLibrary::default();
    write_noise(&music, "music/rain.flac");
    music.write_track("music/a.mp3", 0, "");
    music.scan();
    assert_eq!(music.get_track("music/rain.flac").embedding, None);
    music.teach("sleep", "music/rain.flac", true);
    assert_eq!(music.list_picks(create_query("sleep")), ["music/rain.flac"]);
    assert_eq!(music.list_picks(Query { ranked: true, ..create_query("relax") }), ["music/a.mp3"]);
}

#[test]
fn built_in_bundles_share_their_embeddings() {
    let mut music = MusicLibrary::default();
    music.write_track("music/a.mp3", 0, "");
    music.scan();
    music.reopen_with(Bundle::embedded_open().unwrap());
    assert_eq!(music.list_picks(create_query("electronic")), ["music/a.mp3"]);
    assert_eq!(music.scan().analysed, 0);
}

#[test]
fn scan_applies_the_not_music_classifier_that_the_open_bundle_lacks() {
    let mut music = MusicLibrary::default();
    write_noise(&music, "music/rain.flac");
    music.reopen_with(Bundle::embedded_open().unwrap());
    music.scan();
    music.reopen_with(Bundle::embedded().unwrap());
    assert_eq!(music.scan().unchanged, 1);
    assert_eq!(music.list_picks(create_query("")), [""; 0]);
}

#[test]
fn bundle_of_another_space_reports_excluded_tracks_and_keeps_embeddings() {
    let mut music = MusicLibrary::default();
    music.write_track("music/a.mp3", 0, "");
    music.scan();
    let mut other = Bundle::embedded().unwrap();
    other.manifest.front_end.level.reference_db = Some(-20.0);
    let default_embedding = music.get_track("music/a.mp3").embedding;

    music.reopen_with(other.clone());
    let count_excluded = |music: &MusicLibrary| {
        music.library.playlist(&create_query("dance")).unwrap().tracks_in_other_space
    };
    assert_eq!(count_excluded(&music), 1);
    assert_eq!((music.scan().analysed, count_excluded(&music)), (1, 0));
    let other_embedding = music.get_track("music/a.mp3").embedding;
    assert_ne!(other_embedding, default_embedding);

    for (bundle, expected) in
        [(Bundle::embedded().unwrap(), default_embedding), (other, other_embedding)]
    {
        music.reopen_with(bundle);
        assert_eq!(music.get_track("music/a.mp3").embedding, expected);
        assert_eq!(music.list_picks(create_query("dance")), ["music/a.mp3"]);
        assert_eq!(music.scan().analysed, 0);
    }
}

#[test]
fn taught_context_matches_the_same_tracks_whatever_the_bundles_threshold() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 200);
    library.teach("attic", &[1, 2, 4].map(create_track_id), true).unwrap();
    let mut softmax = Bundle::embedded().unwrap();
    (softmax.manifest.contexts.activation, softmax.manifest.contexts.threshold) =
        (Function::Softmax, 0.15);
    let tagger = Tagger::with_bundle(softmax, Kernel::best()).unwrap();
    let list_numbers = |library: &Library| {
        let picks = library.playlist(&create_query("attic")).unwrap().picks;
        picks.iter().map(|pick| pick.track.number).collect::<std::collections::BTreeSet<_>>()
    };
    let expected = list_numbers(&library);
    assert!((3..100).contains(&expected.len()), "{expected:?}");
    assert_eq!(
        list_numbers(&Library::open(directory.get_path("library"), tagger).unwrap()),
        expected
    );
}
