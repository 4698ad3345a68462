mod common;

use std::path::Path;
use std::process::Command;

use common::{LibraryFixture, create_command, decode_utf8, get_score, parse_records, run_command};
use serde_json::json;
use tunewhen_tests::get_sample_path;

#[test]
fn scan_teach_and_playlist_work_together() {
    let fixture = LibraryFixture::new();
    fixture.directory.write("music/notes.mp3", "not music");
    let scan = fixture.run("scan music --json");
    assert_eq!(
        parse_records(&scan),
        [json!({"analysed": 2, "unchanged": 0, "moved": 0, "missing": 0, "failed": 1})]
    );
    assert!(
        scan.status.code() == Some(1)
            && decode_utf8(&scan.stderr).contains("notes.mp3: not an audio file")
    );

    assert_eq!(fixture.list_track_names("playlist sleep"), ["lullaby"]);
    assert_eq!(
        fixture.list_track_names("playlist party -metal -oldies -nocturnal -n 1"),
        ["floor"]
    );
    assert_eq!(fixture.list_track_names("playlist --bpm 126-130 -o out.m3u8"), ["floor"]);
    assert_eq!(fixture.run_json("import out.m3u8")[0]["matched"], 1);
    assert!(
        decode_utf8(&fixture.run("playlist sleep").stderr)
            .contains("only 1 of the library's 2 tracks fit")
    );
    assert_eq!(fixture.run("playlist sleeep").status.code(), Some(2));

    fixture.run_json("teach sleep music/floor.mp3");
    fixture.run_json("teach sleep --not ./music/../music/lullaby.mp3");
    assert_eq!(fixture.list_track_names("playlist sleep --ranked"), ["floor", "lullaby"]);
    assert!(
        get_score(&fixture.run_json("tag --personal music/floor.mp3")[0], "contexts", "sleep")
            > 0.9
    );
    assert!(get_score(&fixture.run_json("tag music/floor.mp3")[0], "contexts", "sleep") < 0.5);

    // A mistyped track must not turn into an undo of everything.
    assert_eq!(fixture.run("teach sleep --undo nothing.mp3").status.code(), Some(1));
    assert_eq!(fixture.run_json("teach sleep --undo")[0]["undone"], 2);
}

#[test]
fn suggest_and_profile_work_together() {
    let fixture = LibraryFixture::new();
    fixture.run_json("scan music");
    fixture.run_json("played music/floor.mp3 --context commute --at 2024-01-31T08:00");
    assert_eq!(
        get_score(&fixture.run_json("suggest --at 2024-02-07T08:10")[0], "contexts", "commute"),
        1.0
    );
    fixture.directory.write("list.m3u", "music/floor.mp3\ngone.mp3");
    let suggestion = &fixture.run_json("suggest list.m3u")[0];
    assert!(
        get_score(suggestion, "contexts", "dance") > 0.6
            && suggestion["unmatched"] == json!(["gone.mp3"])
    );

    let summary = fixture.run_json("profile show");
    assert!(decode_utf8(&fixture.run("profile show").stdout).contains("commute"));
    assert_eq!(fixture.run("profile export library.db").status.code(), Some(1));
    assert_eq!(fixture.run("playlist dance -o ./library.db").status.code(), Some(1));
    fixture.run_json("profile export saved.json");
    fixture.run_json("profile erase");
    assert_eq!(fixture.run_json("profile show")[0]["plays"], 0);
    fixture.run_json("profile restore saved.json");
    assert_eq!(fixture.run_json("profile show"), summary);
}

#[test]
fn title_cannot_inject_escape_sequences_or_playlist_entries() {
    let fixture = LibraryFixture::new();
    let (title, song) =
        ("title=a\x1b[2J\u{9b}\x7f\n/x.mp3\u{2028}", fixture.directory.get_path("music/floor.mp3"));
    let mut retag = Command::new("ffmpeg");
    retag.args(["-v", "error", "-y", "-i"]).arg(get_sample_path("floor"));
    assert!(
        retag
            .args(["-c", "copy", "-metadata", title, "-metadata", "artist=b"])
            .arg(song)
            .status()
            .unwrap()
            .success()
    );
    fixture.run_json("scan music");
    for arguments in ["playlist dance -o a.m3u8", "playlist dance --json"] {
        let output = fixture.run(arguments).stdout;
        assert!(
            decode_utf8(&output).contains("x.mp3")
                && !decode_utf8(&output).trim().contains(char::is_control)
        );
    }
    assert_eq!(fixture.run_json("playlist dance")[0]["title"], title[6..].trim());
    let report = &fixture.run_json("import a.m3u8")[0];
    assert_eq!((&report["matched"], &report["unmatched"]), (&json!(1), &json!([])));
}

#[cfg(target_os = "linux")]
#[test]
fn default_library_is_in_the_data_directory() {
    let fixture = LibraryFixture::new();
    let mut scan = create_command("scan", &[&fixture.directory.get_path("music")]);
    assert!(
        scan.env("XDG_DATA_HOME", fixture.directory.get_path("data"))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(fixture.directory.get_path("data/tunewhen/library.db").exists());
    assert_eq!(run_command("teach", &[]).status.code(), Some(2));
}

/// The binary links all of core, so it would import any network function that core uses.
#[cfg(target_os = "linux")]
#[test]
fn no_networking_is_linked() {
    let list_network_imports = |program: &Path| {
        let symbols = Command::new("nm")
            .args(["--dynamic", "--undefined-only"])
            .arg(program)
            .output()
            .unwrap();
        let names = decode_utf8(&symbols.stdout).split([' ', '@', '\n']);
        let calls = ["socket", "connect", "bind", "getaddrinfo", "sendto", "sendmsg"];
        assert!(symbols.status.success());
        names.filter(|name| calls.contains(name)).map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(list_network_imports(env!("CARGO_BIN_EXE_tunewhen").as_ref()), [""; 0]);

    // Positive control: this test binary imports `connect`, and the check detects it.
    std::hint::black_box(std::net::TcpStream::connect::<&str> as fn(&'static str) -> _);
    assert!(list_network_imports(&std::env::current_exe().unwrap()).contains(&"connect".into()));
}
