//! History belongs to a recording, whatever happens to its files.

use std::fs;

use tunewhen::audio::Metadata;
use tunewhen::library::TrackId;
use tunewhen::personal::{Play, Rating};
use tunewhen::playlist::Query;
use tunewhen_tests::get_sample_path;
use tunewhen_tests::music_library::MusicLibrary;

const TAGS: &str = "-metadata artist=A -metadata title=Song";

/// `music/a.flac` has a lesson, a play and a playlist entry. `music/other.flac` has none.
fn create_taught_library(ffmpeg_options: &str) -> MusicLibrary {
    let music = MusicLibrary::default();
    music.write_track("music/a.flac", 0, ffmpeg_options);
    music.write_track("music/other.flac", 1, "");
    music.scan();
    music.teach("attic", "music/a.flac", true);
    music.record_play("music/a.flac");
    music.library.learn_playlist("list", "Gym", &[music.get_id("music/a.flac")]).unwrap();
    music
}

fn assert_has_history(music: &MusicLibrary, name: &str) {
    assert_eq!(music.list_taught("attic"), [name]);
    let query =
        Query { words: "gym".into(), among: Some(vec![music.get_id(name)]), ..Query::default() };
    assert!(music.library.playlist(&query).unwrap().picks[0].why[0].contains("in your playlist"));
    let profile = serde_json::to_value(music.library.export_profile().unwrap()).unwrap();
    let plays = profile["plays"].as_array().unwrap();
    assert_eq!((plays.len(), plays[0][0].as_i64()), (1, Some(music.get_track(name).number)));
}

fn is_same_recording(music: &MusicLibrary, first: &str, second: &str) -> bool {
    music.get_track(first).recording == music.get_track(second).recording
}

#[test]
fn history_survives_a_copy_followed_by_a_delete() {
    let music = create_taught_library("");
    fs::copy(music.directory.get_path("music/a.flac"), music.directory.get_path("music/b.flac"))
        .unwrap();
    music.scan();
    music.delete_file("music/a.flac");
    music.scan();
    assert_has_history(&music, "music/b.flac");
}

#[test]
fn history_survives_an_untagged_transcode_to_another_name() {
    for extension in ["opus", "ogg", "m4a", "aac", "mp3", "wav"] {
        let (music, name) = (create_taught_library(""), format!("music/new/b.{extension}"));
        music.write_track(&name, 0, "");
        music.delete_file("music/a.flac");
        music.scan();
        assert_has_history(&music, &name);
    }
}

#[test]
fn untagged_re_encode_in_place_keeps_its_track_and_history() {
    let music = create_taught_library("");
    let number = music.get_track("music/a.flac").number;
    music.write_track("music/a.flac", 0, "-ar 22050 -ac 1");
    assert_eq!(music.scan().analysed, 1);
    assert_eq!(music.get_track("music/a.flac").number, number);
    assert_has_history(&music, "music/a.flac");
}

#[test]
fn other_audio_with_the_same_path_tags_and_duration_gets_no_history() {
    let music = create_taught_library(TAGS);
    music.write_track("music/a.flac", 2, TAGS);
    music.scan();
    assert_eq!(music.list_taught("attic"), [""; 0]);
    music.write_track("music/restored.ogg", 0, "");
    music.scan();
    assert_has_history(&music, "music/restored.ogg");
}

#[test]
fn long_track_is_joined_across_the_coarse_seeks_of_a_vbr_mp3() {
    let music = MusicLibrary::default();
    let medley = music.directory.write_medley();
    music.directory.encode("music/a.flac", &[&medley], "");
    music.directory.encode("music/b.mp3", &[&medley], "-q:a 0");
    music.scan();
    assert!(is_same_recording(&music, "music/a.flac", "music/b.mp3"));
}

#[test]
fn different_recordings_are_not_joined() {
    let music = MusicLibrary::default();
    music.write_track("music/a.flac", 0, TAGS);
    let (original, overdub) =
        (music.directory.get_path("music/a.flac"), get_sample_path("lullaby"));
    music.write_track("music/slower.flac", 2, TAGS);
    music.write_track("music/edit.flac", 0, &format!("{TAGS} -t 12"));
    let clean = Metadata { title: Some("Song (Clean)".into()), ..Metadata::default() };
    music.library.add_reader("clean", fs::File::open(&original).unwrap(), clean).unwrap();
    music.directory.encode(
        "music/mix.flac",
        &[&original, &overdub],
        "-map_metadata -1 -filter_complex amix -t 15",
    );
    let splice =
        "-map_metadata -1 -filter_complex [0]atrim=0:9[a];[1]atrim=0:6[b];[a][b]concat=v=0:a=1";
    music.directory.encode("music/spliced.flac", &[&original, &overdub], splice);
    assert_eq!(music.scan().analysed, 5);
    let clean = music.library.track(&TrackId::App("clean".into())).unwrap().unwrap();
    assert_ne!(clean.recording, music.get_track("music/a.flac").recording);
    for name in ["slower.flac", "edit.flac", "mix.flac", "spliced.flac"] {
        assert!(!is_same_recording(&music, "music/a.flac", &format!("music/{name}")), "{name}");
    }
}

#[test]
fn movements_of_one_work_are_both_picked() {
    let music = MusicLibrary::default();
    let embedding =
        tunewhen_tests::similarity::tag_file(&get_sample_path("lullaby"), Default::default());
    let embedding = &embedding.outcome.tagging().unwrap().embedding;
    for (title, duration_s) in [("Suite 1 - I. Prelude", 100.0), ("Suite 1 - II. Allemande", 200.0)]
    {
        let metadata =
            Metadata { title: Some(title.into()), artist: Some("A".into()), ..Metadata::default() };
        music.library.add_embedding(title, embedding, duration_s, metadata).unwrap();
    }
    assert_eq!(music.list_picks(Query { words: "sleep".into(), ..Query::default() }).len(), 2);
}

#[cfg(unix)]
#[test]
fn lesson_applies_under_both_names_of_a_symlinked_directory() {
    let music = create_taught_library("");
    std::os::unix::fs::symlink("music", music.directory.get_path("link")).unwrap();
    music.teach("cellar", "link/other.flac", true);
    music.library.scan(&[music.directory.get_path("link")], Default::default()).unwrap();
    assert_eq!(music.list_taught("cellar"), ["link/other.flac", "music/other.flac"]);
    assert_eq!(music.list_picks(Query::default()), ["music/a.flac", "music/other.flac"]);
}

#[test]
fn unreadable_file_keeps_its_history_once_it_is_readable() {
    let music = MusicLibrary::default();
    for contents in ["", "download pending"] {
        music.directory.write("music/a.mp3", contents.repeat(100));
        assert_eq!(music.scan().failed, 1);
        music.teach("attic", "music/a.mp3", !contents.is_empty());
    }
    music.write_track("music/a.mp3", 0, "");
    music.scan();
    assert_eq!(music.list_taught("attic"), ["music/a.mp3"]);
}

#[test]
fn history_from_before_and_during_a_corruption_is_joined() {
    let music = create_taught_library("");
    music.directory.write("music/a.flac", "garbage".repeat(100));
    music.scan();
    music.teach("cellar", "music/a.flac", true);
    music.write_track("music/a.flac", 0, "-ar 32000");
    music.scan();
    assert_has_history(&music, "music/a.flac");
    assert_eq!(music.list_taught("cellar"), ["music/a.flac"]);
}

#[test]
fn joining_keeps_the_newer_lesson_and_rating_and_counts_a_shared_play_once() {
    let (music, play) = (MusicLibrary::default(), Play::now());
    music.write_track("music/a.mp3", 0, "");
    music.directory.write("music/b.ogg", "pending".repeat(100));
    music.scan();
    for (name, fits) in [("music/a.mp3", false), ("music/b.ogg", true)] {
        std::thread::sleep(std::time::Duration::from_millis(2));
        music.teach("attic", name, fits);
        let rating = if fits { Rating::FourStars } else { Rating::Ban };
        music.library.rate(&[music.get_id(name)], Some(rating)).unwrap();
        music.library.record_play(&music.get_id(name), play).unwrap();
    }
    music.write_track("music/b.ogg", 0, "");
    music.scan();
    assert_eq!(music.list_taught("attic"), ["music/a.mp3", "music/b.ogg"]);
    assert_eq!(music.count_plays(), 1);
    assert_eq!(
        music.library.get_rating(&music.get_id("music/a.mp3")).unwrap(),
        Some(Rating::FourStars)
    );
}

#[test]
fn tagged_copy_is_picked_and_the_others_are_not() {
    let music = MusicLibrary::default();
    for (name, options) in [("a.mp3", ""), ("b.m4a", TAGS), ("c.opus", "")] {
        music.write_track(&format!("music/{name}"), 0, options);
    }
    music.scan();
    assert_eq!(
        music.list_picks(Query { words: "dance".into(), ..Query::default() }),
        ["music/b.m4a"]
    );
}

#[test]
fn no_copy_of_a_seed_is_picked_and_a_seed_file_is_not_added() {
    let music = MusicLibrary::default();
    for (name, variant) in
        [("music/a.mp3", 0), ("music/a2.m4a", 0), ("music/b.mp3", 2), ("seed.ogg", 0)]
    {
        music.write_track(name, variant, "");
    }
    music.scan();
    for seed in ["music/a.mp3", "seed.ogg"] {
        let query = Query { like: vec![music.get_id(seed)], ranked: true, ..Query::default() };
        assert_eq!(music.list_picks(query), ["music/b.mp3"], "{seed}");
    }
    assert_eq!(music.library.track(&music.get_id("seed.ogg")).unwrap(), None);
}

#[test]
fn app_id_that_gets_other_audio_leaves_the_recording_of_its_copy() {
    let music = create_taught_library("");
    let add = |name: &str| {
        let file = fs::File::open(music.directory.get_path(name)).unwrap();
        music.library.add_reader("id", file, Metadata::default()).unwrap();
        music.library.track(&TrackId::App("id".into())).unwrap().unwrap().recording
    };
    assert_eq!(add("music/a.flac"), music.get_track("music/a.flac").recording);
    assert_eq!(add("music/other.flac"), music.get_track("music/other.flac").recording);
    assert!(!is_same_recording(&music, "music/a.flac", "music/other.flac"));
}
