//! Restoring a profile merges it by time.

use std::time::Duration;

use tunewhen::personal::Profile;
use tunewhen_tests::music_library::MusicLibrary;

fn create_library(names: [&str; 2], ffmpeg_options: &str) -> MusicLibrary {
    let music = MusicLibrary::default();
    for (variant, name) in (0..).zip(names) {
        music.write_track(name, variant, ffmpeg_options);
    }
    music.scan();
    music
}

/// Round-trips the profile through JSON. The sleep gives later changes a later timestamp.
fn export_profile(music: &MusicLibrary) -> Profile {
    std::thread::sleep(Duration::from_millis(2));
    let json = serde_json::to_vec(&music.library.export_profile().unwrap()).unwrap();
    Profile::from_json(&json[..]).unwrap()
}

const NAMES: [&str; 2] = ["music/a.mp3", "music/b.mp3"];
const TRACK_A: &str = NAMES[0];
const TRACK_B: &str = NAMES[1];

#[test]
fn newest_version_of_each_item_wins_in_any_order() {
    let source = create_library(NAMES, "");
    let library = &source.library;
    source.teach("reversed", TRACK_A, true);
    source.teach("undone", TRACK_A, true);
    source.record_play(TRACK_A);
    library.learn_playlist("list", "Old", &[source.get_id(TRACK_A)]).unwrap();
    library.set_user_embedding(Some(&[0.5; 32])).unwrap();
    let old = export_profile(&source);
    source.teach("reversed", TRACK_A, false);
    library.undo_lessons("undone", &[]).unwrap();
    source.record_play(TRACK_B);
    library.learn_playlist("list", "New", &[source.get_id(TRACK_B)]).unwrap();
    library.set_user_embedding(None).unwrap();
    let (new, expected) = (export_profile(&source), library.profile_summary().unwrap());

    library.restore_profile(&old).unwrap();
    assert_eq!(export_profile(&source), new);
    for profiles in [[&old, &new], [&new, &old]] {
        let target = create_library(NAMES, "");
        profiles.into_iter().for_each(|profile| target.library.restore_profile(profile).unwrap());
        assert_eq!(target.library.profile_summary().unwrap(), expected);
    }
}

#[test]
fn local_lesson_wins_over_one_from_a_clock_that_runs_ahead() {
    let music = create_library(NAMES, "");
    music.teach("attic", TRACK_A, false);
    let mut json = serde_json::to_value(export_profile(&music)).unwrap();
    json["lessons"][0][3] = i64::MAX.into();
    let future: Profile = serde_json::from_value(json).unwrap();
    music.library.restore_profile(&future).unwrap();
    music.teach("attic", TRACK_A, true);
    music.library.restore_profile(&future).unwrap();
    assert_eq!(music.list_taught("attic"), [TRACK_A]);
}

#[test]
fn untagged_other_encodings_get_the_history_before_or_after_their_scan() {
    let source = create_library(["music/a.flac", "music/b.flac"], "");
    source.teach("attic", "music/b.flac", true);
    source.record_play("music/a.flac");
    let profile = export_profile(&source);
    for is_scanned_first in [true, false] {
        let target = MusicLibrary::default();
        target.write_track("music/1.m4a", 0, "");
        target.write_track("music/2.opus", 1, "");
        is_scanned_first.then(|| target.scan());
        for _ in 0..2 {
            target.library.restore_profile(&profile).unwrap();
            target.scan();
        }
        assert_eq!(target.list_taught("attic"), ["music/2.opus"]);
        assert_eq!(
            target.library.profile_summary().unwrap(),
            source.library.profile_summary().unwrap()
        );
    }
}

#[test]
fn edit_with_the_same_path_and_tags_gets_no_history() {
    let tags = "-metadata artist=A -metadata title=Song";
    let music = create_library(NAMES, tags);
    music.teach("attic", TRACK_A, true);
    let profile = export_profile(&music);
    music.library.erase_profile(true).unwrap();
    music.write_track(TRACK_A, 0, &format!("{tags} -t 12"));
    music.scan();
    music.library.restore_profile(&profile).unwrap();
    assert_eq!(music.list_taught("attic"), [""; 0]);
}

#[test]
fn play_of_an_unreadable_file_is_not_duplicated_after_the_file_moves() {
    let music = MusicLibrary::default();
    music.directory.write(TRACK_A, "pending".repeat(100));
    music.scan();
    let at = std::time::UNIX_EPOCH + Duration::from_millis(1_700_000_000_123);
    let play = tunewhen::personal::Play { at, context: None, skipped: false };
    music.library.record_play(&music.get_id(TRACK_A), play).unwrap();
    let profile = export_profile(&music);
    music.write_track(TRACK_A, 0, "");
    music.scan();
    std::fs::rename(music.directory.get_path(TRACK_A), music.directory.get_path(TRACK_B)).unwrap();
    music.scan();
    music.library.restore_profile(&profile).unwrap();
    assert_eq!(music.count_plays(), 1);
}

#[test]
fn malformed_profile_is_an_error_and_restores_nothing() {
    let source = create_library(NAMES, "");
    source.record_play(TRACK_A);
    let valid = serde_json::to_value(export_profile(&source)).unwrap();
    for (pointer, value, expected_message) in [
        ("/tracks/1/acoustic_fingerprints/0", "%".into(), "Base64"),
        ("/tracks/1/acoustic_fingerprints/0", "AAAA////".repeat(9_000).into(), "fingerprint"),
        ("/lessons", serde_json::json!([[9, "gym", true]]), "track 9"),
    ] {
        let (mut json, target) = (valid.clone(), MusicLibrary::default());
        *json.pointer_mut(pointer).unwrap() = value;
        let error =
            target.library.restore_profile(&serde_json::from_value(json).unwrap()).unwrap_err();
        assert!(error.to_string().contains(expected_message), "{error}");
        assert_eq!(target.library.profile_summary().unwrap(), Default::default());
    }
}
