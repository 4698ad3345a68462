//! Fault tolerance of the library: killed processes, full disks, permissions and corruption.
#![cfg(unix)]

mod common;

use std::assert_matches;
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Output};
use std::time::Instant;

use common::{LibraryFixture, decode_utf8, parse_records};
use tunewhen_tests::{get_format_1_path, get_sample_path};

const KILL_COUNT: usize = 1_000;
const MIGRATION_KILL_COUNT: usize = 100;

fn create_history_csv(play_count: u64, offset_s: u64) -> String {
    let rows = (0..play_count).map(|play| format!("A,B,{}\n", 1_600_000_000 + offset_s + play));
    format!("artist,title,time\n{}", rows.collect::<String>())
}

fn create_fixture_with_one_play() -> LibraryFixture {
    let fixture = LibraryFixture::new();
    fixture.directory.write("music/A - B.mp3", fs::read(get_sample_path("floor")).unwrap());
    fixture.run_json("scan music");
    fixture.run_json("played music/floor.mp3");
    fixture
}

fn assert_fails(output: &Output, expected_message: &str) {
    assert!(
        output.status.code() == Some(1) && decode_utf8(&output.stderr).contains(expected_message),
        "{output:?}"
    );
}

#[test]
fn killed_commands_lose_nothing_that_was_acknowledged() {
    let (mut fixture, mut random) = (create_fixture_with_one_play(), fastrand::Rng::with_seed(1));
    let (mut kill_count, mut iteration, mut play_count, mut lessons) = (0, 0, 1, HashSet::new());
    // The last duration of each command, so that kill times cover its whole run.
    let mut durations = [None; 4];
    while kill_count < KILL_COUNT {
        iteration += 1;
        if iteration % 200 == 0 {
            assert_eq!(fixture.run_json("scan music")[0]["failed"], 0);
            (fixture, play_count, lessons) = (create_fixture_with_one_play(), 1, HashSet::new());
        }
        let (arguments, added_play_count) = match iteration % 4 {
            0 => ("scan music".into(), 0),
            1 => ("import history.csv".into(), 300),
            2 => (format!("played music/floor.mp3 --at {}", 1_500_000_000 + iteration), 1),
            _ => (format!("teach name{iteration} music/floor.mp3"), 0),
        };
        fixture.directory.write("history.csv", create_history_csv(300, 300 * iteration as u64));
        if iteration % 4 == 0 {
            let song = fs::read(get_sample_path(["floor", "lullaby"][iteration / 4 % 2])).unwrap();
            fixture.directory.write(&format!("music/{}.mp3", iteration / 4 % 3), song);
        }
        let (start_time, mut child) =
            (Instant::now(), fixture.create_command(&arguments).spawn().unwrap());
        if let Some(time) = durations[iteration % 4].filter(|_| iteration % 50 > 3) {
            std::thread::sleep(std::time::Duration::mul_f64(time, 1.1 * random.f64()));
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        match output.status.signal() {
            Some(_) => kill_count += 1,
            None => durations[iteration % 4] = Some(start_time.elapsed()),
        }
        assert!(output.stderr.is_empty(), "{output:?}");
        let is_acknowledged = !output.stdout.is_empty();
        if is_acknowledged && iteration % 4 == 3 {
            lessons.insert(format!("name{iteration}"));
        }
        let summary = &fixture.run_json("profile show")[0];
        let new_play_count = summary["plays"].as_u64().unwrap();
        assert!(
            new_play_count == play_count + added_play_count
                || new_play_count == play_count && !is_acknowledged,
            "{arguments}: {play_count} plays before, {new_play_count} after"
        );
        play_count = new_play_count;
        let contexts = summary["contexts"].as_array().unwrap().iter();
        assert!(lessons.is_subset(&contexts.map(|c| c["name"].as_str().unwrap().into()).collect()));
    }
}

#[test]
fn concurrent_processes_share_a_new_library() {
    let fixture = LibraryFixture::new();
    let spawn_teach = |number| {
        fixture.create_command(&format!("teach name{number} music/floor.mp3")).spawn().unwrap()
    };
    for child in (0..8).map(spawn_teach).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let summary = &fixture.run_json("profile show")[0];
    assert_eq!(
        (summary["contexts"].as_array().unwrap().len(), summary["tracks"].as_u64()),
        (8, Some(1))
    );
}

/// A library of schema 1 with 10,026 plays, so that its migration takes long enough to interrupt.
fn create_schema_1_library() -> Vec<u8> {
    let fixture = LibraryFixture::new();
    let path =
        fixture.directory.write("library.db", fs::read(get_format_1_path("library.db")).unwrap());
    let add_plays = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 10000)
        INSERT INTO plays (track, at_ms, skipped) SELECT 1 + i % 25, i, 0 FROM n";
    rusqlite::Connection::open(&path).unwrap().execute_batch(add_plays).unwrap();
    fs::read(path).unwrap()
}

/// Returns the schema version and the number of plays, without migrating.
fn inspect_library(fixture: &LibraryFixture) -> (u32, u32) {
    let sql = "SELECT user_version, (SELECT count(*) FROM plays WHERE NOT skipped)
        FROM pragma_user_version, pragma_integrity_check WHERE integrity_check = 'ok'";
    let connection = rusqlite::Connection::open(fixture.directory.get_path("library.db")).unwrap();
    connection.query_row(sql, [], |row| row.try_into()).unwrap()
}

#[test]
fn killed_migration_leaves_either_schema_intact() {
    let (fixture, schema_1, mut random) =
        (LibraryFixture::new(), create_schema_1_library(), fastrand::Rng::with_seed(1));
    let (mut kill_count, mut duration, mut expected) = (0, None, None);
    while kill_count < MIGRATION_KILL_COUNT {
        fixture.directory.write("library.db", &schema_1);
        let (start_time, mut child) =
            (Instant::now(), fixture.create_command("profile show").spawn().unwrap());
        if let Some(duration) = duration {
            std::thread::sleep(std::time::Duration::mul_f64(duration, 1.1 * random.f64()));
            child.kill().unwrap();
        }
        match child.wait().unwrap().signal() {
            Some(_) => kill_count += 1,
            None => duration = Some(start_time.elapsed()),
        }
        assert_matches!(inspect_library(&fixture), (1 | 3, 10_026));
        let summary = fixture.run_json("profile show");
        assert_eq!(&summary, expected.get_or_insert_with(|| summary.clone()));
    }
}

#[test]
fn killed_erase_erases_all_or_nothing() {
    let (fixture, mut random) = (LibraryFixture::new(), fastrand::Rng::with_seed(1));
    let path = fixture.directory.write("library.db", create_schema_1_library());
    fixture.run_json("profile show");
    let (original, start_time) = (fs::read(&path).unwrap(), Instant::now());
    fixture.run_json("profile erase");
    let duration = start_time.elapsed();
    for _ in 0..50 {
        fs::write(&path, &original).unwrap();
        let mut child = fixture.create_command("profile erase").spawn().unwrap();
        std::thread::sleep(duration.mul_f64(1.1 * random.f64()));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_matches!(inspect_library(&fixture), (3, 0 | 10_026));
    }
}

/// A limit on the size of files, in blocks of 512 bytes, fails writes part way as a full disk does.
fn run_on_full_disk(fixture: &LibraryFixture, block_count: u32, arguments: &str) -> Output {
    let script = format!(
        "trap '' XFSZ; ulimit -f {block_count}; exec \"$0\" {arguments} --library library.db"
    );
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_tunewhen")])
        .current_dir(fixture.directory.get_path(""));
    shell.output().unwrap()
}

#[test]
fn full_disk_is_reported_and_loses_no_data() {
    let fixture = create_fixture_with_one_play();
    fixture.directory.write("history.csv", create_history_csv(100_000, 0));
    assert_fails(&run_on_full_disk(&fixture, 800, "import history.csv"), "disk is full");
    assert_eq!(fixture.run_json("profile show")[0]["plays"], 1);

    fixture.run_json("profile export saved.json");
    let previous_export = fs::read(fixture.directory.get_path("saved.json")).unwrap();
    fixture.run_json("import history.csv");
    assert_fails(
        &run_on_full_disk(&fixture, 800, "profile export saved.json"),
        "saved.json: File too large",
    );
    assert!(fs::read(fixture.directory.get_path("saved.json")).unwrap() == previous_export);
}

#[test]
fn migration_on_a_full_disk_leaves_schema_1_intact() {
    let (fixture, schema_1) = (LibraryFixture::new(), create_schema_1_library());
    let path = fixture.directory.write("library.db", &schema_1);
    assert_fails(&run_on_full_disk(&fixture, 400, "profile show"), "disk is full");
    assert_eq!(inspect_library(&fixture), (1, 10_026));
    assert!(fs::read(path).unwrap() == schema_1);
}

#[test]
fn erase_on_a_full_disk_finishes_or_changes_nothing() {
    let (fixture, mut failure_count) = (LibraryFixture::new(), 0);
    let path = fixture.directory.write("library.db", create_schema_1_library());
    let expected = fixture.run_json("profile show");
    for block_count in (64..).step_by(32) {
        let output = run_on_full_disk(&fixture, block_count, "profile erase");
        if output.status.success() {
            break;
        }
        assert_fails(&output, "disk is full");
        assert_eq!(fixture.run_json("profile show"), expected);
        failure_count += 1;
    }
    assert!(failure_count > 0 && inspect_library(&fixture) == (3, 0));
    assert!(!fs::read(path).unwrap().windows(7).any(|window| window == b"commute"));
}

/// Runs as `nobody` if the tests run as root, which bypasses file permissions.
fn run_unprivileged(fixture: &LibraryFixture, arguments: &str) -> Output {
    let (working_directory, program) =
        (fixture.directory.get_path(""), fixture.directory.get_path("tunewhen"));
    let mut command = Command::new(&program);
    if !program.exists() {
        // `cp` makes the copy: children of this process would inherit a descriptor that is open for
        // writing, and executing the file would fail with ETXTBSY.
        Command::new("cp").arg(env!("CARGO_BIN_EXE_tunewhen")).arg(&program).status().unwrap();
    }
    if program.metadata().unwrap().uid() == 0 {
        std::os::unix::fs::chown(&working_directory, Some(65_534), None).unwrap();
        command.uid(65_534);
    }
    command.args(arguments.split(' ')).current_dir(working_directory).output().unwrap()
}

#[test]
fn unreadable_and_read_only_directories_are_reported() {
    let fixture = LibraryFixture::new();
    let set_mode = |name, mode| {
        fs::set_permissions(fixture.directory.get_path(name), PermissionsExt::from_mode(mode))
            .unwrap()
    };
    fixture.directory.write("music/locked/a.mp3", "");
    set_mode("music/locked", 0);
    let scan = run_unprivileged(&fixture, "scan music --json --library data/library.db");
    set_mode("music/locked", 0o755);
    assert_fails(&scan, "locked: cannot be read: Permission denied");
    assert_eq!(parse_records(&scan)[0]["analysed"], 2);

    let before = fs::read(fixture.directory.get_path("data/library.db")).unwrap();
    set_mode("data", 0o555);
    let outputs = ["library", "new"].map(|name| {
        run_unprivileged(&fixture, &format!("played music/floor.mp3 --library data/{name}.db"))
    });
    set_mode("data", 0o755);
    assert_fails(&outputs[0], "read-only");
    assert_fails(&outputs[1], "Permission denied");
    assert!(fs::read(fixture.directory.get_path("data/library.db")).unwrap() == before);
}

#[test]
fn damaged_library_is_reported_and_not_modified() {
    let fixture = create_fixture_with_one_play();
    let valid_bytes = fs::read(fixture.directory.get_path("library.db")).unwrap();
    let overwritten = [&valid_bytes[..4_096], &vec![0x55; valid_bytes.len() - 4_096]].concat();
    for bytes in [&overwritten[..], &valid_bytes[..valid_bytes.len() / 2], &valid_bytes[100..]] {
        let path = fixture.directory.write("library.db", bytes);
        for arguments in ["scan music", "played music/floor.mp3", "playlist dance", "profile erase"]
        {
            assert_fails(&fixture.run(arguments), "damaged");
            assert!(fs::read(&path).unwrap() == bytes, "{arguments}");
        }
    }
}

#[test]
fn clock_set_back_loses_nothing_and_gives_later_plays_no_extra_weight() {
    let (now, later) = (LibraryFixture::new(), LibraryFixture::new());
    now.run_json("played music/floor.mp3");
    later.run_json("played music/floor.mp3 --at 2200-01-01T00:00Z");
    let tag = "tag --personal music/lullaby.mp3";
    assert_eq!(later.run_json(tag), now.run_json(tag));

    let song =
        fs::File::options().write(true).open(later.directory.get_path("music/floor.mp3")).unwrap();
    song.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(later.run_json("scan music")[0]["unchanged"], 1);
    later.run_json("played music/floor.mp3");
    assert_eq!(later.run_json("profile show")[0]["plays"], 2);
}
