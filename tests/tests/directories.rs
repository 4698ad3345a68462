//! Directory traversal: symlinks, special files, unusual names and concurrent changes.
#![cfg(target_os = "linux")]

use std::assert_matches;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::Once;

use tunewhen::audio::audio_files;
use tunewhen::library::{ScanEvent, ScanOptions, TrackId};
use tunewhen::personal::Play;
use tunewhen::playlist::{Query, to_m3u8};
use tunewhen::{Library, Tagger};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

fn read_sample_bytes() -> Vec<u8> {
    fs::read(get_sample_path("floor")).unwrap()
}

fn open_library(directory: &FixtureDirectory) -> Library {
    Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap()
}

fn create_fifo(path: &std::path::Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[test]
fn each_audio_file_is_listed_once_and_nothing_else_is() {
    let directory = FixtureDirectory::default();
    let audio_names = ["...And So On/01. Intro", ".45 Blues/a.MP3", "b/song", "linked/c.mp3"];
    let ignored_names = ["b/._a.mp3", ".Trash-1000/a.mp3", "$RECYCLE.BIN/a.mp3", "b/a.mp3.part"];
    for name in audio_names[..3].iter().chain(&ignored_names).chain(&["../elsewhere/c.mp3"]) {
        directory.write(&format!("music/{name}"), read_sample_bytes());
    }
    directory.write("music/README", "no music");
    create_fifo(&directory.get_path("music/pipe.mp3"));
    for (link, target) in [
        ("a-link", "b"),
        ("b/up", ".."),
        ("b/further-up", "../.."),
        ("itself", "itself"),
        ("nowhere", "gone"),
        ("linked", "../elsewhere"),
        ("linked-again", "../elsewhere"),
        ("../elsewhere/loop", "."),
    ] {
        symlink(target, directory.get_path("music").join(link)).unwrap();
    }
    let listed: Vec<_> = audio_files(&directory.get_path("music")).map(Result::unwrap).collect();
    assert_eq!(listed, audio_names.map(|name| directory.get_path("music").join(name)));
}

#[test]
fn nesting_over_the_depth_limit_is_reported() {
    let directory = FixtureDirectory::default();
    directory.write(&format!("{}a.mp3", "d/".repeat(100)), "");
    directory.write(&format!("{}a.mp3", "d/".repeat(200)), "");
    let listed: Vec<_> = audio_files(&directory.get_path("")).collect();
    assert_matches!(
        &listed[..], [Ok(_), Err((_, error))] if error.to_string().contains("128 directories")
    );
}

#[test]
fn non_utf_8_file_name_round_trips_through_a_playlist() {
    let directory = FixtureDirectory::default();
    let path = directory.get_path("").join(OsStr::from_bytes(b"caf\xe9\n.wav"));
    fs::rename(directory.encode("a.wav", &[&get_sample_path("floor")], "-map_metadata -1"), &path)
        .unwrap();
    let library = open_library(&directory);
    assert_eq!(library.scan(&[directory.get_path("")], Default::default()).unwrap().analysed, 1);
    let picks =
        library.playlist(&Query { words: "dance".into(), ..Query::default() }).unwrap().picks;
    let list = directory.write("a.m3u8", to_m3u8("dance", &picks));
    let (tracks, unmatched) = library.importer().unwrap().read_playlist(list).unwrap();
    assert_eq!((tracks, unmatched), (vec![TrackId::Path(path)], vec![]));
}

#[test]
fn name_in_either_normal_form_finds_its_track_unless_both_are_files() {
    let directory = FixtureDirectory::default();
    let library = open_library(&directory);
    let (decomposed, composed) =
        (directory.write("Cafe\u{301}.mp3", read_sample_bytes()), directory.get_path("Café.mp3"));
    library.add_path(&decomposed).unwrap();
    library.record_play(&TrackId::Path(composed.clone()), Play::now()).unwrap();

    fs::write(&composed, fs::read(get_sample_path("lullaby")).unwrap()).unwrap();
    assert_eq!(library.track(&TrackId::Path(composed.clone())).unwrap(), None);
    fs::rename(&decomposed, &composed).unwrap();
    assert_eq!(library.scan(&[directory.get_path("")], Default::default()).unwrap().moved, 1);
}

#[test]
fn only_files_that_change_during_a_scan_fail_and_are_retried() {
    let directory = FixtureDirectory::default();
    let paths = ["gone", "grows", "pipe", "stays"]
        .map(|name| directory.write(&format!("{name}.mp3"), read_sample_bytes()));
    let (library, once) = (open_library(&directory), Once::new());
    let modify_files = |_: ScanEvent| {
        once.call_once(|| {
            fs::write(&paths[1], read_sample_bytes().repeat(2)).unwrap();
            [0, 2].into_iter().for_each(|index| fs::remove_file(&paths[index]).unwrap());
            create_fifo(&paths[2]);
        })
    };
    let scan = |observer| {
        let report =
            library.scan(&[directory.get_path("")], ScanOptions { observer, ..Default::default() });
        report.map(|report| (report.analysed, report.failed)).unwrap()
    };
    assert_eq!([scan(Some(&modify_files)), scan(None)], [(1, 3), (1, 0)]);
    let grown = library.track(&TrackId::Path(paths[1].clone())).unwrap().unwrap();
    assert_eq!(grown.duration_s.map(f64::round), Some(30.0));
}
