mod common;

use std::io::Write;

use common::{LibraryFixture, decode_utf8, parse_records};
use serde_json::{Value, json};
use tunewhen_tests::create_synthetic_library;

fn create_fixture() -> LibraryFixture {
    let fixture = LibraryFixture::new();
    create_synthetic_library(&fixture.directory.get_path("library.db"), 100);
    fixture
}

fn get_indices(records: &[Value]) -> Vec<usize> {
    records.iter().map(|record| record["path"].as_str().unwrap().parse().unwrap()).collect()
}

#[test]
fn radio_records_each_line_and_resumes() {
    let fixture = create_fixture();
    assert_eq!(fixture.run("radio --resume").status.code(), Some(1));
    let mut child = fixture.create_command("radio sleep -metal --seed 1 --json").spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"played\n\nSkipped\r\nnext\nfavourite\nban").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && decode_utf8(&output.stderr).contains("got \"next\""));
    let served = get_indices(&parse_records(&output));
    assert!(served.len() == 5 && served.iter().all(|index| index % 2 == 1));
    let summary = &fixture.run_json("profile show")[0];
    assert_eq!([&summary["plays"], &summary["skips"], &summary["ratings"]], [1, 1, 2]);
    let resumed = get_indices(&fixture.run_json("radio --resume"));
    assert!(resumed.len() == 1 && resumed[0] % 2 == 1 && !served.contains(&resumed[0]));
}

#[test]
fn ratings_belong_to_one_user() {
    let fixture = create_fixture();
    assert_eq!(
        fixture.run_json("rate favourite 7 --user Guest"),
        [json!({"rating": "favourite", "rated": 1})]
    );
    let output = fixture.run("rate ban 9 nothing.mp3 --user guest");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(fixture.run("rate 6 7").status.code(), Some(2));
    let picks = get_indices(&fixture.run_json("playlist --ranked -n 100 --user guest"));
    assert!(picks[0] == 7 && !picks.contains(&9));
    assert_eq!(fixture.run_json("playlist --ranked -n 100").len(), 100);
    assert_eq!(fixture.run_json("profile users"), [json!({"user": "guest"})]);
    fixture.run_json("rate clear 7 9 --user guest");
    assert_eq!(fixture.run_json("profile show --user guest")[0]["ratings"], 0);
}

#[test]
fn mixes_have_a_name_a_query_and_tracks() {
    let mixes = create_fixture().run_json("mixes -n 10 --seed 1 --at 2024-01-10T23:00");
    assert_eq!([&mixes[0]["name"], &mixes[0]["words"]], ["Sleep", "sleep"]);
    assert_eq!(get_indices(mixes[0]["tracks"].as_array().unwrap()).len(), 10);
    assert!(mixes.last().unwrap()["like"][0].is_string());
}

#[test]
fn playlist_takes_unlike_and_a_path_and_similar_lists_artists() {
    let fixture = create_fixture();
    assert!(
        get_indices(&fixture.run_json("playlist --unlike 0")).iter().all(|index| index % 2 == 1)
    );
    let path = get_indices(&fixture.run_json("playlist --from 0 --to 1 -n 6"));
    assert_eq!((path.len(), path[0], path[5]), (6, 0, 1));
    assert_eq!(fixture.run("playlist --from 0").status.code(), Some(2));
    let artists = fixture.run_json("similar --artist artist1 -n 2");
    assert!(artists.len() == 2 && artists[0]["track_count"] == 4);
    assert_eq!(fixture.run("similar --album Nothing").status.code(), Some(2));
}
