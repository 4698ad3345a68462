//! `playlist -o` and `profile export` replace only their own output.

mod common;

use std::fs;

use common::{LibraryFixture, decode_utf8};

fn create_scanned_fixture() -> LibraryFixture {
    let fixture = LibraryFixture::new();
    fixture.run_json("scan music");
    fixture.run_json("played music/floor.mp3");
    fixture
}

fn assert_is_kept(fixture: &LibraryFixture, arguments: &str, name: &str) {
    let before = fs::read(fixture.directory.get_path(name)).unwrap();
    let output = fixture.run(&format!("{arguments} {name}"));
    assert!(
        output.status.code() == Some(1) && decode_utf8(&output.stderr).contains("--force"),
        "{output:?}"
    );
    assert!(fs::read(fixture.directory.get_path(name)).unwrap() == before, "{name}");
}

fn assert_is_replaced(fixture: &LibraryFixture, arguments: &str, name: &str) {
    let before = fs::read(fixture.directory.get_path(name)).unwrap();
    fixture.run_json(&format!("{arguments} {name}"));
    assert!(fs::read(fixture.directory.get_path(name)).unwrap() != before, "{name}");
}

#[test]
fn foreign_file_is_replaced_only_with_force() {
    let fixture = create_scanned_fixture();
    let foreign_files = [
        fs::read(fixture.directory.get_path("music/floor.mp3")).unwrap(),
        b"#EXTM3U\nmusic/lullaby.mp3\n".into(),
        b"#EXTM3U\n#PLAYLIST:Party\n#EXTINF:15,A - B\n/music/a.mp3\n".into(),
        b"#EXTM3U\n#PLAYLIST:wedding\n#EXTINF:15,A - B\n/music/a.mp3\n".into(),
        b"#EXTM3U\n#PLAYLIST:dance\n#EXTINF:15,A - B\nmusic/a.mp3\n".into(),
        br#"{"plays": []}"#.into(),
    ];
    for contents in foreign_files {
        for command in ["playlist dance -o", "profile export"] {
            fixture.directory.write("mine", &contents);
            assert_is_kept(&fixture, command, "mine");
            assert_is_replaced(
                &fixture,
                &command.replace(" -o", " --force -o").replace("export", "export --force"),
                "mine",
            );
        }
    }
}

#[test]
fn own_playlist_is_replaced_unless_it_was_edited() {
    let fixture = create_scanned_fixture();
    fixture.directory.write("list.m3u", "");
    assert_is_replaced(&fixture, "playlist dance -o", "list.m3u");
    assert_is_replaced(&fixture, "playlist sleep -o", "list.m3u");
    let own = fs::read_to_string(fixture.directory.get_path("list.m3u")).unwrap();
    for edited in [format!("{own}/music/a.mp3\n"), own.replace("lullaby", "floor")] {
        fixture.directory.write("list.m3u", edited);
        assert_is_kept(&fixture, "playlist dance -o", "list.m3u");
    }
}

#[test]
fn output_of_the_released_version_is_replaced() {
    let fixture = create_scanned_fixture();
    let playlist = "#EXTM3U\n#PLAYLIST:sleep -metal\n#EXTINF:15,\n/music/a.mp3\n\
        #EXTINF:17,A - B\n#EXTVLCOPT:start-time=0.000\n/music/album.flac\n";
    fixture.directory.write("list.m3u", playlist);
    assert_is_replaced(&fixture, "playlist dance -o", "list.m3u");
    fixture
        .directory
        .write("saved.json", fs::read(tunewhen_tests::get_format_1_path("profile.json")).unwrap());
    assert_is_replaced(&fixture, "profile export", "saved.json");
}

#[test]
fn empty_result_does_not_replace_own_output() {
    let fixture = create_scanned_fixture();
    fixture.run_json("playlist dance -o list.m3u");
    fixture.run_json("profile export saved.json");
    fixture.run_json("profile erase");
    assert_is_kept(&fixture, "playlist metal -o", "list.m3u");
    assert_is_kept(&fixture, "profile export", "saved.json");
}

#[test]
fn force_does_not_replace_the_library() {
    let fixture = create_scanned_fixture();
    assert_eq!(fixture.run("profile export library.db --force").status.code(), Some(1));
    assert_eq!(fixture.run_json("profile show")[0]["plays"], 1);
}
