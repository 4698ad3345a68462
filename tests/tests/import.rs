use std::path::Path;

use tunewhen::import::ImportReport;
use tunewhen::{Library, Result, Tagger};
use tunewhen_tests::{FixtureDirectory, create_synthetic_library, get_sample_path};

fn import_text(
    library: &Library,
    name: impl AsRef<Path>,
    text: impl AsRef<[u8]>,
) -> Result<ImportReport> {
    library.importer()?.import_bytes(text.as_ref(), name.as_ref())
}

#[test]
fn playlist_entries_match_across_formats_and_path_styles() {
    let directory = FixtureDirectory::default();
    let library = Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap();
    directory.write("music/Album/cover.jpg", "");
    let song = directory.encode(
        "music/Album/Été #1.mp3",
        &[&get_sample_path("floor")],
        "-metadata artist=Synth -metadata title=Été",
    );
    library.add_path(&song).unwrap();
    let (path, url_end) = (song.display(), "Album/%C3%89t%C3%A9%20%231.mp3");
    let format_xspf = |track: &str| {
        format!(
            "<?xml version='1.0'?><playlist xmlns='http://xspf.org/ns/0/'><title>Gym</title><trackList><track>{track}</track></trackList></playlist>"
        )
    };
    for (name, text) in [
        ("Gym.m3u", format!("{path}\n")),
        ("Gym.M3U8", "\u{feff}#EXTM3U\r\n\r\n../music/Album/Été #1.mp3\r\n".into()),
        (
            "x.txt",
            format!(
                "#EXTM3U\n#PLAYLIST:Gym\nfile://{}/{url_end}",
                directory.get_path("music").display()
            ),
        ),
        ("Gym.m3u", r"D:\Music\album\E\u{301}te\u{301} #1.MP3".replace(r"\u{301}", "\u{301}")),
        ("Gym.m3u", "#EXTM3U\n#EXTINF:15,SYNTH - Ete (Remastered)\n/gone/01.flac".into()),
        ("Gym.m3u", "/gone/Synth - Été.flac".into()),
        ("Gym.m3u", format!("My list\n\n#EXTM3U\nFILE:///C:/{url_end}")),
        ("../music/Album/Gym.m3u", "E\u{301}te\u{301} #1.mp3".into()),
        ("Gym.txt", format!("Saved today\r\n[playlist]\r\nFile1={path}")),
        ("x.xspf", format_xspf("<creator><![CDATA[Synth]]></creator><title>&#201;t&#xe9;</title>")),
        ("Gym.pls", format!("[Playlist]\nNumberOfEntries=1\nFile1={path}\nVersion=2")),
        ("x.xspf", format_xspf(&format!("<location>../music/{url_end}</location>"))),
        ("x.xspf", format_xspf("<creator>Synth</creator><title>Été</title>")),
    ] {
        let report = import_text(&library, directory.get_path("lists").join(name), &text).unwrap();
        assert_eq!(
            (report.matched, report.contexts, report.unmatched.len()),
            (1, vec!["gym".into()], 0),
            "{text}"
        );
    }
}

#[test]
fn playlist_teaches_its_contexts_once_and_reports_unmatched_entries() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 40);
    let track =
        library.track(&tunewhen_tests::create_track_id(21)).unwrap().unwrap().embedding.unwrap();
    let get_car_score = || library.personalise(&track, None).unwrap().contexts.get("car").unwrap();
    let (before, list) = (get_car_score(), "1\n3\n5\n7\nnowhere.mp3\nnowhere.mp3\n");
    let report = import_text(&library, "/a/Late-night drive.m3u", list).unwrap();
    assert_eq!(
        (report.matched, report.contexts.join(" "), report.unmatched),
        (4, "car night".into(), vec!["nowhere.mp3".into()])
    );
    let after = get_car_score();
    assert!(after > before + 0.1);
    import_text(&library, "/a/Late-night drive.m3u", list).unwrap();
    import_text(&library, "/b/Late-night drive.m3u", list).unwrap();
    assert_eq!(get_car_score(), after);
}

/// Each is one play of `Song 1` at 2024-01-31 18:05 UTC.
const HISTORIES: [&str; 15] = [
    "Artist 0,Album,Song 1,31 Jan 2024 18:05\nArtist 0,Album,Song 2,\n",
    "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n1706724300,\"31 Jan 2024, 18:05\",Artist 0,,A,,Song 1,",
    "\u{feff}My scrobbles\r\n\r\nTrack;ARTIST;Date\r\n;;\r\n song 1 ;artist 0;31.01.2024 18:05\r\n",
    "artist\ttitle\ttime\nArtist 0\tSong 1\t2024-01-31T19:05:00+01:00",
    "artist,title,time\nArtist 0,Song 1,\"January 31, 2024 6:05 PM\"",
    "artist,title,timestamp\nArtist 0,Song 1,1706724300000",
    r#"[{"listened_at": 1706724300, "track_metadata": {"artist_name": "Artist 0", "track_name": "Song 1"}}]"#,
    "{\"listened_at\": 1706724300, \"track_metadata\": {\"artist_name\": \"Artist 0\", \"track_name\": \"Song 1\"}}\n\n",
    r#"[{"endTime": "2024-01-31 18:05", "artistName": "Artist 0", "trackName": "Song 1", "msPlayed": 200000}]"#,
    r#"[{"ts": "2024-01-31T18:05:00Z", "ms_played": 99000, "master_metadata_track_name": "Song 1",
         "master_metadata_album_artist_name": "Artist 0", "skipped": null},
        {"ts": "2024-01-31T19:00:00Z", "ms_played": 9, "master_metadata_track_name": null}]"#,
    "#AUDIOSCROBBLER/1.1\n#TZ/UTC\n#CLIENT/Rockbox\nArtist 0\tAlbum\tSong 1\t1\t200\tL\t1706724300\t\n",
    "#AUDIOSCROBBLER/1.1\r\n#TZ/UTC\r\n\r\nArtist 0\t\tSong 1\t\t200\tL\t1706724300\r\n",
    "artist,title,date\nArtist 0,Song 1,2024/01/31 18:05:00",
    "My plays\r#AUDIOSCROBBLER/1.1\r#TZ/UTC\rArtist 0\t\tSong 1\t1\t200\tL\t1706724300\r",
    "artist,track,uts\nＡｒｔｉｓｔ ０,Song 1,1706724300",
];

#[test]
fn every_history_format_gives_the_same_play() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 4);
    for (index, history) in HISTORIES.iter().enumerate() {
        let report = import_text(&library, "history", history)
            .unwrap_or_else(|error| panic!("{history}: {error}"));
        assert_eq!((report.matched, report.new_plays), (1, usize::from(index == 0)), "{history}");
    }
    assert_eq!(library.profile_summary().unwrap().plays, 1);
}

#[test]
fn day_over_12_determines_the_order_of_day_and_month() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 4);
    for (dates, new_plays) in [
        (["2024-02-01", "2024-01-31"], 2),
        (["01/02/2024", "31/01/2024"], 0),
        (["2/1/2024", "1/31/2024"], 0),
    ] {
        let rows = dates.map(|date| format!("Artist 0,Album,Song 1,{date} 18:05\n")).concat();
        assert_eq!(import_text(&library, "a.csv", rows).unwrap().new_plays, new_plays);
    }
}

#[test]
fn short_plays_are_skips() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 4);
    import_text(&library, "a", HISTORIES[8].replace("200000", "4000")).unwrap();
    import_text(&library, "b", HISTORIES[10].replace("\tL\t17067", "\tS\t17068")).unwrap();
    let summary = library.profile_summary().unwrap();
    assert_eq!((summary.plays, summary.skips), (0, 2));
}

#[test]
fn malformed_file_reports_the_cause_and_imports_nothing() {
    let directory = FixtureDirectory::default();
    let library = create_synthetic_library(&directory.get_path("library"), 4);
    let valid_csv = "artist,title,date\nArtist 0,Song 1,2024-01-31 18:05\n";
    for (text, expected_message) in [
        (
            format!("{valid_csv}Artist 0,Song 2,01/02/2024 10:00"),
            "line 3: \"01/02/2024 10:00\" could have its day",
        ),
        (format!("{valid_csv}Artist 0,Song 2,1.7E+09"), "is not a time"),
        (format!("{valid_csv}Artist 0"), "line 3: too few columns"),
        (format!("{valid_csv}\nArtist 0").replace('\n', "\r\n"), "line 4: too few columns"),
        (HISTORIES[6][..40].into(), "JSON"),
        (r#"{"name": "settings"}"#.into(), "no time"),
        ("<playlist><trackList>".into(), "not closed"),
        ("<playlist><a></b>".into(), "XML"),
        ("artist,title,date\nA,B,".into(), "no row has a time"),
        ("<html/>".into(), "not an XSPF"),
        ("dear diary".into(), "not a known playlist or history"),
        (" \n".into(), "empty"),
    ] {
        let error = import_text(&library, "file", &text).unwrap_err().to_string();
        assert!(error.contains(expected_message), "{text}: {error}");
    }
    assert_eq!(library.profile_summary().unwrap().plays, 0);
}
