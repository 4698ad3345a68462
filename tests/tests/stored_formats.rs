//! Files that tunewhen 0.1 wrote open without data loss.
#![cfg(unix)]

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use rusqlite::Connection;
use rusqlite::types::Value as SqlValue;
use serde_json::{Value, json};
use tunewhen::library::TrackId;
use tunewhen::personal::Profile;
use tunewhen::playlist::Query;
use tunewhen::{Bundle, Kernel, Library, Tagger};
use tunewhen_tests::music_library::MusicLibrary;
use tunewhen_tests::{FixtureDirectory, get_format_1_path, get_sample_path};

/// A copy of the fixture, after `sql` has changed it in schema 1. `ROOT` expands to its directory.
fn open_released_library(sql: &str) -> MusicLibrary {
    let directory = FixtureDirectory::default();
    let path = directory.write("library.db", fs::read(get_format_1_path("library.db")).unwrap());
    let sql = sql.replace("ROOT/", directory.get_path("").to_str().unwrap());
    Connection::open(&path).unwrap().execute_batch(&sql).unwrap();
    fs::create_dir(directory.get_path("music")).unwrap();
    MusicLibrary { library: Library::open(path, Tagger::new().unwrap()).unwrap(), directory }
}

const MOVE_TO_ROOT: &str =
    "UPDATE tracks SET key = CAST(replace(key, 'f/music/', 'fROOT/music/') AS BLOB)";

fn open_schema_1(directory: &FixtureDirectory) -> Connection {
    Connection::open(directory.write("old.db", fs::read(get_format_1_path("library.db")).unwrap()))
        .unwrap()
}

fn select_rows(connection: &Connection, sql: &str) -> Vec<Vec<SqlValue>> {
    let mut statement = connection.prepare(sql).unwrap();
    let column_count = statement.column_count();
    let rows =
        statement.query_map([], |row| (0..column_count).map(|column| row.get(column)).collect());
    rows.unwrap().map(Result::unwrap).collect()
}

fn read_released_profile() -> Profile {
    Profile::from_json(fs::File::open(get_format_1_path("profile.json")).unwrap()).unwrap()
}

/// True if `actual` has every key and element of `expected`, with equal values.
fn contains_json(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => {
            fields.iter().all(|(key, value)| contains_json(&actual[key], value))
        }
        Value::Array(items) => {
            items.iter().enumerate().all(|(index, item)| contains_json(&actual[index], item))
        }
        scalar => actual == scalar,
    }
}

#[test]
fn migration_keeps_every_column_of_every_row() {
    let music = open_released_library("");
    let (old, new) = (
        open_schema_1(&music.directory),
        Connection::open(music.directory.get_path("library.db")).unwrap(),
    );
    let shared = "id, key, location, duration_s, truncated, loudness_db, estimated_bpm, embedding, decoder_revision,
        error_kind, title, artist, album, genre, stated_bpm";
    for (old_sql, new_sql) in [
        (format!("SELECT {shared} FROM tracks"), format!("SELECT {shared} FROM tracks")),
        (
            "SELECT missing, fingerprint, nominal_s, fusion_identity, contexts, error FROM tracks".into(),
            "SELECT presence != 'present', content_hash, nominal_duration_s, scores_identity, scores, error_message FROM tracks".into(),
        ),
        (
            "SELECT id, size, modified_ns FROM tracks WHERE size >= 0".into(),
            "SELECT id, size_bytes, modified_ns FROM tracks WHERE size_bytes >= 0".into(),
        ),
        (
            "SELECT id, factors FROM tracks WHERE factors IS NOT NULL".into(),
            "SELECT id, factors FROM tracks JOIN listening_factors USING (recording_id)".into(),
        ),
        (
            "SELECT * FROM plays ORDER BY 1, 2".into(),
            "SELECT id, at_ms, skipped, context FROM tracks JOIN plays USING (recording_id) ORDER BY 1, 2".into(),
        ),
        (
            "SELECT track, max(at_ms) FROM plays WHERE skipped GROUP BY 1".into(),
            "SELECT recording_id, last_skipped_ms FROM play_totals WHERE last_skipped_ms ORDER BY 1".into(),
        ),
        ("SELECT embedding FROM listener".into(), "SELECT embedding FROM users".into()),
    ] {
        let expected = select_rows(&old, &old_sql);
        assert!(!expected.is_empty() && select_rows(&new, &new_sql) == expected, "{new_sql}");
    }
    assert_eq!(select_rows(&new, "PRAGMA foreign_key_check"), [[]; 0]);
}

#[test]
fn migrated_library_finds_each_track_by_its_id() {
    let music = open_released_library("");
    let sql = "SELECT id, key, embedding IS NOT NULL FROM tracks WHERE key IS NOT NULL";
    for row in select_rows(&open_schema_1(&music.directory), sql) {
        let [SqlValue::Integer(number), SqlValue::Blob(key), SqlValue::Integer(is_music)] =
            &row[..]
        else {
            panic!("{row:?}")
        };
        let id = match key.split_first().unwrap() {
            (b'f', path) => TrackId::Path(std::ffi::OsStr::from_bytes(path).into()),
            (_, id) => TrackId::App(String::from_utf8(id.into()).unwrap()),
        };
        let track = music.library.track(&id).unwrap().unwrap();
        assert_eq!((track.number, track.embedding.is_some()), (*number, *is_music == 1), "{id}");
    }
}

#[test]
fn migrated_library_exports_all_that_the_released_version_did() {
    let mut expected: Value =
        serde_json::from_slice(&fs::read(get_format_1_path("profile.json")).unwrap()).unwrap();
    expected["tunewhen_profile"] = json!(2);
    let actual =
        serde_json::to_value(open_released_library("").library.export_profile().unwrap()).unwrap();
    assert!(contains_json(&actual, &expected), "{actual}");
    for list in ["plays", "lessons", "playlists"] {
        assert_eq!(
            actual[list].as_array().unwrap().len(),
            expected[list].as_array().unwrap().len()
        );
    }
}

#[test]
fn migrated_library_has_the_released_summary() {
    let summary =
        serde_json::to_value(open_released_library("").library.profile_summary().unwrap()).unwrap();
    let expected = json!({
        "tracks": 19, "missing_tracks": 4, "unreadable_files": 2, "plays": 26, "skips": 4,
        "playlists": ["Empty", "Night drive"], "has_own_embedding": true,
        "contexts": [
            {"name": "attic", "taught": 6, "taught_not": 1},
            {"name": "car", "in_playlists": 3},
            {"name": "commute", "played": 4, "skipped": 3},
            {"name": "gym", "taught": 2, "played": 1},
            {"name": "night", "in_playlists": 3},
        ],
    });
    assert!(contains_json(&summary, &expected), "{summary}");
}

/// None of the fixture's files exists, so no audio can be read.
#[test]
fn migrated_library_gives_playlists_with_either_released_bundle() {
    let mut music = open_released_library("");
    for name in ["default.twb", "open.twb"] {
        music.reopen_with(Bundle::open(get_format_1_path(name)).unwrap());
        assert_eq!(music.list_taught("attic"), ["/music/lullaby.mp3", "media/file"]);
        assert_eq!(music.list_picks(Query { ranked: true, ..Query::default() }).len(), 15);
    }
}

#[test]
fn migration_never_reuses_the_number_of_a_removed_track() {
    let music = open_released_library("DELETE FROM tracks WHERE id = 25");
    music.library.add_embedding("new", &[0.5; 200], 9.0, Default::default()).unwrap();
    assert_eq!(music.library.track(&TrackId::App("new".into())).unwrap().unwrap().number, 26);
}

#[test]
fn migration_joins_a_copy_without_history_to_its_original() {
    let music = open_released_library(
        "DELETE FROM plays WHERE track = 6; DELETE FROM lessons WHERE track = 6",
    );
    assert_eq!(
        music.list_taught("gym"),
        ["/music/floor-copy.mp3", "/music/floor.mp3", "/music/tagged.flac"]
    );
}

#[test]
fn first_scan_after_migration_completes_analyses_and_joins_copies() {
    let music = open_released_library(MOVE_TO_ROOT);
    for name in ["music/floor.mp3", "music/floor-copy.mp3"] {
        music.directory.write(name, fs::read(get_sample_path("floor")).unwrap());
    }
    let report = music.scan();
    assert_eq!((report.analysed, report.unchanged, music.count_plays()), (0, 2, 26));
    assert_eq!(music.list_taught("gym"), ["music/floor-copy.mp3", "music/floor.mp3"]);

    // Only a fingerprint can join this one.
    music.write_track("music/new.opus", 0, "");
    music.scan();
    assert!(music.list_taught("gym").contains(&"music/new.opus".into()));
}

#[test]
fn file_transcoded_before_the_first_scan_is_joined_by_its_name() {
    let music = open_released_library(MOVE_TO_ROOT);
    music.directory.encode("music/lullaby.opus", &[&get_sample_path("lullaby")], "");
    music.scan();
    assert_eq!(music.list_taught("attic"), ["media/file", "music/lullaby.opus"]);
}

#[test]
fn released_profile_changes_nothing_in_its_own_library() {
    let music = open_released_library("");
    music.library.undo_lessons("attic", &[]).unwrap();
    let expected = music.library.profile_summary().unwrap();
    music.library.restore_profile(&read_released_profile()).unwrap();
    let actual = music.library.profile_summary().unwrap();
    assert_eq!((actual.plays, actual.skips), (expected.plays, expected.skips));
    assert_eq!((actual.tracks, actual.missing_tracks), (expected.tracks, expected.missing_tracks));
    assert!(actual.contexts.iter().all(|context| context.name != "attic"));
}

#[test]
fn released_profile_restores_completely_into_an_empty_library() {
    let (music, released) = (MusicLibrary::default(), read_released_profile());
    (0..2).for_each(|_| music.library.restore_profile(&released).unwrap());
    // Each item, with the hash or else the id of its track in place of a track number.
    let list_items = |profile: &Profile| {
        let json = serde_json::to_value(profile).unwrap();
        let name_track = |number: &Value| {
            let track = &json["tracks"][number.to_string()];
            ["fingerprint", "app_id", "path"]
                .iter()
                .find_map(|key| track[key].as_str())
                .unwrap()
                .to_owned()
        };
        let mut items = BTreeSet::from([json["user_embedding"].to_string()]);
        for item in ["plays", "lessons"].iter().flat_map(|list| json[list].as_array().unwrap()) {
            items.insert(format!("{} {} {} {}", name_track(&item[0]), item[1], item[2], item[3]));
        }
        for playlist in json["playlists"].as_array().unwrap() {
            let tracks: BTreeSet<_> =
                playlist["tracks"].as_array().unwrap().iter().map(name_track).collect();
            items.insert(format!("{} {} {tracks:?}", playlist["source"], playlist["title"]));
        }
        items
    };
    assert_eq!(list_items(&music.library.export_profile().unwrap()), list_items(&released));
    assert_eq!(music.count_plays(), 26);
}

#[test]
fn released_profile_finds_another_encoding_by_tags_and_duration() {
    let music = MusicLibrary::default();
    let options = "-af apad -metadata title=Tagged";
    let long = music.directory.encode(
        "long.ogg",
        &[&get_sample_path("floor")],
        &format!("{options} -t 20"),
    );
    let same = music.directory.encode(
        "same.ogg",
        &[&get_sample_path("floor")],
        &format!("{options} -t 15.53"),
    );
    for (id, path) in [("long", long), ("same", same)] {
        let metadata =
            tunewhen::audio::Metadata { artist: Some("artist a".into()), ..Default::default() };
        music.library.add_reader(id, fs::File::open(path).unwrap(), metadata).unwrap();
    }
    music.library.restore_profile(&read_released_profile()).unwrap();
    assert_eq!(music.list_taught("gym"), ["same"]);
}

#[test]
fn released_bundles_round_trip_and_keep_their_identities() {
    for (name, identity) in
        [("default.twb", 0xd0c8_4938_c783_8015), ("open.twb", 0x2209_42f4_13a8_f327)]
    {
        let bytes = fs::read(get_format_1_path(name)).unwrap();
        let bundle = Bundle::from_bytes(&bytes).unwrap();
        assert!(bundle.to_bytes().unwrap() == bytes, "{name}");
        assert_eq!(bundle.audio_identity().unwrap(), identity);
        let tagger = Tagger::with_bundle(bundle, Kernel::best()).unwrap();
        let outcome =
            tagger.tag_path(get_sample_path("floor"), Default::default()).unwrap().outcome;
        assert_eq!(outcome.tagging().unwrap().tags.ranked()[0].0, "dance");
    }
}
