//! Single-file albums with CUE sheets.

use std::fs;
use std::path::PathBuf;

use tunewhen::audio::{Part, audio_files, cue_tracks};
use tunewhen::library::TrackId;
use tunewhen::personal::Play;
use tunewhen::playlist::{Query, to_m3u8};
use tunewhen::{Library, Tagger};
use tunewhen_tests::similarity::{EXCERPTS, TAGGER, assert_same_track};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

const CUE_SHEET: &str = r#"REM GENRE "Synth pop"
PERFORMER "Synth"
TITLE "Pieces"
FILE "album.wav" WAVE
  TRACK 01 AUDIO
    TITLE "Floor"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Medley"
    PERFORMER "Both"
    INDEX 00 00:13:00
    INDEX 01 00:15:00
  TRACK 03 AUDIO
    TITLE "Lullaby"
    INDEX 01 01:15:00
"#;

/// Writes the album to `music/{name}`, and returns its three tracks as separate files.
fn write_album(directory: &FixtureDirectory, name: &str, options: &str) -> [PathBuf; 3] {
    let tracks = [get_sample_path("floor"), directory.write_medley(), get_sample_path("lullaby")];
    fs::create_dir(directory.get_path("music")).unwrap();
    let inputs = tracks.each_ref().map(PathBuf::as_path);
    directory.encode(
        &format!("music/{name}"),
        &inputs,
        &format!("-filter_complex concat=3:0:1 {options}"),
    );
    tracks
}

fn list_audio_files(directory: &FixtureDirectory) -> Vec<String> {
    let name = |path: PathBuf| {
        path.strip_prefix(directory.get_path("music")).unwrap().display().to_string()
    };
    audio_files(&directory.get_path("music"))
        .map(|entry| entry.map_or_else(|(_, error)| error.to_string(), name))
        .collect()
}

#[test]
fn each_track_gives_the_same_analysis_as_a_separate_file() {
    for (name, options) in
        [("album.flac", ""), ("album.mp3", "-b:a 320k -abr 1 -compression_level 9")]
    {
        let directory = FixtureDirectory::default();
        let originals = write_album(&directory, name, options);
        let tracks = cue_tracks(&directory.write("music/album.cue", CUE_SHEET)).unwrap().unwrap();
        assert_eq!(tracks.len(), 3);
        tracks
            .iter()
            .zip(&originals)
            .for_each(|(track, original)| assert_same_track(track, original));
    }
}

#[test]
fn sheet_resolves_its_file_across_encodings_and_path_styles() {
    let directory = FixtureDirectory::default();
    let file = directory.write("music/Café.flac", "");
    let replace_file_name = |name: &str| CUE_SHEET.replace("\"album.wav\"", name);
    let (start, end) = CUE_SHEET.split_once("album").unwrap();
    for text in [
        format!("\u{feff}{}", replace_file_name("\"Café.flac\"").replace('\n', "\r\n\r\n"))
            .into_bytes(),
        replace_file_name(r#""C:\Rips\CAFé.WAV""#).into(),
        replace_file_name("Cafe\u{301}.ape").to_lowercase().replace('\n', "\r").into(),
        [start.as_bytes(), b"Caf\xe9", end.as_bytes()].concat(),
    ] {
        let part =
            Part::of(&directory.write("music/a.CUE", &text).join("track02")).unwrap().unwrap();
        assert_eq!((&part.file, part.start_s, part.end_s), (&file, 15.0, Some(75.0)));
    }
    directory.write("music/b.cue", replace_file_name("Café.flac"));
    assert_eq!(list_audio_files(&directory), ["a.CUE/track01", "a.CUE/track02", "a.CUE/track03"]);
}

#[test]
fn stale_or_malformed_sheet_hides_no_audio_file() {
    let directory = FixtureDirectory::default();
    directory.write("music/album.flac", "");
    directory.write("music/left-behind.cue", CUE_SHEET.replace("album", "../gone"));
    directory.write("music/one-each.cue", "FILE album.flac WAVE\nTRACK 1 AUDIO\nINDEX 1 0:0:0");
    assert_eq!(list_audio_files(&directory), ["album.flac"]);
    for (time, expected_message) in
        [("00:14:00", "line 15: the tracks are out of order"), ("1.15", "line 15: the time")]
    {
        directory.write("music/album.cue", CUE_SHEET.replace("01:15:00", time));
        let entries = list_audio_files(&directory);
        assert!(
            entries[0].contains(expected_message) && entries[1..] == ["album.flac"],
            "{entries:?}"
        );
    }
}

#[test]
fn only_the_track_past_the_end_of_the_audio_fails() {
    let directory = FixtureDirectory::default();
    write_album(&directory, "album.flac", "-t 70");
    let tracks = cue_tracks(&directory.write("music/album.cue", CUE_SHEET)).unwrap().unwrap();
    let results = tracks.iter().map(|track| TAGGER.tag_path(track, EXCERPTS));
    let results: Vec<_> = results.map(|r| r.map(|a| a.truncated).map_err(|e| e.kind())).collect();
    assert_eq!(results, [Ok(false), Ok(true), Err("truncated")]);
}

#[test]
fn library_keeps_tracks_as_their_sheet_moves_and_changes() {
    let directory = FixtureDirectory::default();
    write_album(&directory, "album.flac", "");
    let sheet = directory.write("music/album.cue", CUE_SHEET);
    let library = Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap();
    let scan = |directory_name| {
        let report =
            library.scan(&[directory.get_path(directory_name)], Default::default()).unwrap();
        [report.analysed, report.unchanged, report.moved, report.missing, report.failed]
    };
    assert_eq!([scan("music"), scan("music")], [[3, 0, 0, 0, 0], [0, 3, 0, 0, 0]]);
    let medley = library.track(&TrackId::Path(sheet.join("track02"))).unwrap().unwrap();
    let names = [
        medley.metadata.title,
        medley.metadata.artist,
        medley.metadata.album,
        medley.metadata.genre,
    ];
    assert_eq!(names.map(Option::unwrap), ["Medley", "Both", "Pieces", "Synth pop"]);
    library.record_play(&medley.id, Play::now()).unwrap();

    let query = Query { words: "dance".into(), ranked: true, ..Query::default() };
    let m3u8 = to_m3u8("dance", &library.playlist(&query).unwrap().picks);
    let entry = format!(
        "start-time=15.000\n#EXTVLCOPT:stop-time=75.000\n{}\n",
        directory.get_path("music/album.flac").display()
    );
    assert!(m3u8.contains(&entry), "{m3u8}");
    assert_eq!(
        library
            .importer()
            .unwrap()
            .import_bytes(m3u8.as_bytes(), "a.m3u8".as_ref())
            .unwrap()
            .matched,
        3
    );

    fs::write(&sheet, CUE_SHEET.replace("Medley", "Both of them")).unwrap();
    assert_eq!(scan("music"), [0, 3, 0, 0, 0]);
    fs::rename(directory.get_path("music"), directory.get_path("moved")).unwrap();
    assert_eq!(scan("moved"), [0, 0, 3, 0, 0]);
    let moved = library
        .track(&TrackId::Path(directory.get_path("moved/album.cue/track02")))
        .unwrap()
        .unwrap();
    assert_eq!(
        (moved.number, moved.metadata.title.unwrap()),
        (medley.number, "Both of them".into())
    );
}
