use std::fs;
use std::path::{Path, PathBuf};

use tunewhen::library::{ScanEvent, ScanOptions, ScanReport, Track, TrackId};
use tunewhen::personal::Play;
use tunewhen::playlist::Query;
use tunewhen::{Bundle, Job, Kernel, Library, Tagger};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

struct LibraryFixture {
    directory: FixtureDirectory,
    library: Library,
}

fn open_library(directory: &FixtureDirectory, bundle: Bundle) -> Library {
    Library::open(
        directory.get_path("data/library"),
        Tagger::with_bundle(bundle, Kernel::best()).unwrap(),
    )
    .unwrap()
}

impl LibraryFixture {
    /// Encodes `music/floor.{extension}` and `music/lullaby.{extension}`, and scans them.
    fn new(extension: &str) -> Self {
        let directory = FixtureDirectory::default();
        fs::create_dir(directory.get_path("music")).unwrap();
        for name in ["floor", "lullaby"] {
            let options = format!("-metadata title={name} -metadata artist=Synth");
            directory.encode(
                &format!("music/{name}.{extension}"),
                &[&get_sample_path(name)],
                &options,
            );
        }
        let fixture =
            Self { library: open_library(&directory, Bundle::embedded().unwrap()), directory };
        assert_eq!(fixture.scan(), [2, 0, 0, 0, 0]);
        fixture
    }

    fn get_music_path(&self, name: &str) -> PathBuf {
        self.directory.get_path("music").join(name)
    }

    /// Returns the counts `[analysed, unchanged, moved, missing, failed]`.
    fn scan(&self) -> [usize; 5] {
        let options = ScanOptions { threads: 2, ..ScanOptions::default() };
        let report = self.library.scan(&[self.get_music_path("")], options).unwrap();
        [report.analysed, report.unchanged, report.moved, report.missing, report.failed]
    }

    fn get_track(&self, name: &str) -> Track {
        self.library.track(&TrackId::Path(self.get_music_path(name))).unwrap().expect(name)
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.get_music_path(from), self.get_music_path(to)).unwrap();
    }

    fn list_ranked_paths(&self, words: &str) -> Vec<PathBuf> {
        let picks =
            self.library.playlist(&Query { words: words.into(), ranked: true, ..Query::default() });
        picks.unwrap().picks.iter().map(|pick| pick.track.id.to_string().into()).collect()
    }
}

#[test]
fn scan_stores_tags_loudness_and_tempo_and_a_rescan_changes_nothing() {
    let fixture = LibraryFixture::new("mp3");
    let floor = fixture.get_track("floor.mp3");
    assert_eq!(
        (floor.metadata.title.as_deref(), floor.metadata.artist.as_deref()),
        (Some("floor"), Some("Synth"))
    );
    assert!((floor.metadata.tempo_bpm.unwrap() - 128.0).abs() < 1.5, "{:?}", floor.metadata);
    assert!((-20.0..-5.0).contains(&floor.loudness_db.unwrap()) && floor.duration_s == Some(15.0));
    assert_eq!(fixture.scan(), [0, 2, 0, 0, 0]);
    assert_eq!(
        fixture.list_ranked_paths("sleep"),
        [fixture.get_music_path("lullaby.mp3"), fixture.get_music_path("floor.mp3")]
    );
}

#[test]
fn tempo_tag_overrides_the_estimate() {
    let fixture = LibraryFixture::new("mp3");
    for (name, tag, bpm) in
        [("a.mp3", "TBPM=93", 93.0), ("b.flac", "BPM=171.5", 171.5), ("c.mp3", "TBPM=0", 128.0)]
    {
        fixture.directory.encode(
            &format!("music/{name}"),
            &[&get_sample_path("floor")],
            &format!("-metadata {tag}"),
        );
        fixture.scan();
        assert!((fixture.get_track(name).metadata.tempo_bpm.unwrap() - bpm).abs() < 1.5, "{name}");
    }
}

#[test]
fn moved_and_retagged_file_keeps_its_analysis_and_lessons() {
    for extension in ["mp3", "flac", "ogg", "opus", "m4a", "wav"] {
        let fixture = LibraryFixture::new(extension);
        let [old, new] = ["floor", "new"].map(|name| format!("{name}.{extension}"));
        let before = fixture.get_track(&old);
        fixture.library.teach("sleep", std::slice::from_ref(&before.id), true).unwrap();
        let retag = format!(
            "-c copy -metadata:s:a title=New -metadata title=New -metadata comment={}",
            "x".repeat(9_000)
        );
        fixture.directory.encode(&format!("music/{new}"), &[&fixture.get_music_path(&old)], &retag);
        fs::remove_file(fixture.get_music_path(&old)).unwrap();
        assert_eq!(fixture.scan(), [0, 1, 1, 0, 0], "{extension}");
        let after = fixture.get_track(&new);
        assert_eq!((after.number, &after.embedding), (before.number, &before.embedding));
        assert_eq!(after.metadata.title.as_deref(), Some("New"), "{extension}");
        assert_eq!(fixture.list_ranked_paths("sleep")[0], fixture.get_music_path(&new));
    }
}

#[test]
fn swapped_names_do_not_swap_histories() {
    let fixture = LibraryFixture::new("mp3");
    let numbers = ["floor.mp3", "lullaby.mp3"].map(|name| fixture.get_track(name).number);
    fixture.rename("floor.mp3", "x");
    fixture.rename("lullaby.mp3", "floor.mp3");
    fixture.rename("x", "lullaby.mp3");
    assert_eq!(fixture.scan(), [0, 0, 2, 0, 0]);
    assert_eq!(["lullaby.mp3", "floor.mp3"].map(|name| fixture.get_track(name).number), numbers);
}

#[test]
fn copy_is_a_track_of_its_own_and_a_new_encoding_is_the_same_track() {
    let fixture = LibraryFixture::new("mp3");
    let number = fixture.get_track("floor.mp3").number;
    fs::copy(fixture.get_music_path("floor.mp3"), fixture.get_music_path("copy.mp3")).unwrap();
    assert_eq!(fixture.scan(), [1, 2, 0, 0, 0]);
    fixture.directory.encode(
        "music/floor.mp3",
        &[&fixture.get_music_path("copy.mp3")],
        "-y -b:a 192k",
    );
    assert_eq!(fixture.scan(), [1, 2, 0, 0, 0]);
    assert!(
        fixture.get_track("floor.mp3").number == number
            && fixture.get_track("copy.mp3").number != number
    );
}

#[test]
fn unmounted_drive_keeps_its_tracks_and_plays() {
    let fixture = LibraryFixture::new("mp3");
    let before = fixture.get_track("floor.mp3");
    fixture.library.record_play(&before.id, Play::now()).unwrap();
    fs::rename(fixture.get_music_path(""), fixture.directory.get_path("away")).unwrap();
    assert_eq!(fixture.scan(), [0, 0, 0, 2, 1]);
    fs::create_dir(fixture.get_music_path("")).unwrap();
    assert_eq!(fixture.scan(), [0, 0, 0, 2, 0]);
    assert!(fixture.list_ranked_paths("dance").is_empty());
    fs::rename(fixture.directory.get_path("away"), fixture.get_music_path("")).unwrap();
    assert_eq!(fixture.scan(), [0, 2, 0, 0, 0]);
    assert_eq!(
        (fixture.get_track("floor.mp3"), fixture.library.profile_summary().unwrap().plays),
        (before, 1)
    );
}

#[test]
fn scan_ignores_a_directory_with_the_same_name_prefix() {
    let fixture = LibraryFixture::new("mp3");
    let other =
        fixture.directory.write("music2/a.mp3", fs::read(get_sample_path("floor")).unwrap());
    fixture.library.add_path(&other).unwrap();
    assert_eq!(fixture.scan(), [0, 2, 0, 0, 0]);
    assert!(!fixture.library.track(&TrackId::Path(other)).unwrap().unwrap().missing);
}

#[test]
fn failure_is_cached_until_the_file_changes_and_keeps_the_old_analysis() {
    let fixture = LibraryFixture::new("mp3");
    let (path, number) =
        (fixture.get_music_path("floor.mp3"), fixture.get_track("floor.mp3").number);
    let valid_bytes = fs::read(&path).unwrap();
    fs::write(&path, vec![b'x'; valid_bytes.len()]).unwrap();
    assert_eq!(fixture.scan(), [0, 1, 0, 0, 1]);
    assert!(fixture.get_track("floor.mp3").error.unwrap().contains("not an audio file"));

    // A file with the same size and modification time is not read again.
    let modified = path.metadata().unwrap().modified().unwrap();
    let rewrite = |time| {
        fs::write(&path, &valid_bytes).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
    };
    rewrite(modified);
    assert_eq!(fixture.scan(), [0, 1, 0, 0, 1]);
    rewrite(modified + std::time::Duration::from_secs(1));
    assert_eq!(fixture.scan(), [0, 1, 1, 0, 0]);
    assert_eq!(fixture.get_track("floor.mp3").number, number);
}

#[test]
fn completed_download_is_analysed_again() {
    let fixture = LibraryFixture::new("mp3");
    let whole = fs::read(get_sample_path("floor")).unwrap();
    for (len, duration_s) in [(whole.len() * 4 / 5, 12.0), (whole.len(), 15.0)] {
        fixture.directory.write("music/new.mp3", &whole[..len]);
        assert_eq!(fixture.scan(), [1, 2, 0, 0, 0]);
        assert!((fixture.get_track("new.mp3").duration_s.unwrap() - duration_s).abs() < 0.2);
    }
}

#[test]
fn cancelled_scan_resumes_where_it_stopped() {
    let fixture = LibraryFixture::new("mp3");
    for number in 0..5 {
        fs::copy(get_sample_path("floor"), fixture.get_music_path(&format!("{number}.mp3")))
            .unwrap();
    }
    let job = Job::default();
    let cancel_after_two = |event: ScanEvent| {
        if matches!(event, ScanEvent::Progress { done: 2, total: 5 }) {
            job.cancel();
        }
    };
    let options = ScanOptions {
        job: Some(&job),
        observer: Some(&cancel_after_two),
        ..ScanOptions::default()
    };
    let report = fixture.library.scan(&[fixture.get_music_path("")], options).unwrap();
    assert_eq!(job.progress(), 0.4);
    assert_eq!(
        report,
        ScanReport { analysed: 2, unchanged: 2, cancelled: true, ..ScanReport::default() }
    );
    assert_eq!(fixture.scan(), [3, 4, 0, 0, 0]);
}

#[test]
fn new_fusion_graph_rescores_with_no_audio() {
    let mut fixture = LibraryFixture::new("mp3");
    fs::remove_dir_all(fixture.get_music_path("")).unwrap();
    let mut bundle = Bundle::embedded().unwrap();
    let last = bundle.weights.fusion.as_mut().unwrap().nodes.last_mut().unwrap();
    let tunewhen::internal::Op::Dense(dense) = &mut last.op else {
        panic!("expected a dense layer")
    };
    dense.epilogue.channels.iter_mut().for_each(|channel| channel.post_scale *= -1.0);
    fixture.library = open_library(&fixture.directory, bundle);
    assert_eq!(fixture.list_ranked_paths("sleep")[0], fixture.get_music_path("floor.mp3"));
}

#[test]
fn new_audio_graph_reanalyses_and_keeps_lessons_and_never_mixes_spaces() {
    let mut fixture = LibraryFixture::new("mp3");
    fixture.library.teach("focus", &[fixture.get_track("lullaby.mp3").id], true).unwrap();
    let mut bundle = Bundle::embedded_open().unwrap();
    bundle.manifest.front_end.level.reference_db = Some(-17.0);
    fixture.library = open_library(&fixture.directory, bundle);
    assert!(
        fixture.list_ranked_paths("focus").is_empty()
            && fixture.get_track("floor.mp3").embedding.is_none()
    );
    assert_eq!(fixture.scan(), [2, 0, 0, 0, 0]);
    assert_eq!(fixture.list_ranked_paths("focus")[0], fixture.get_music_path("lullaby.mp3"));
    assert_eq!(fixture.list_ranked_paths("electronic")[0], fixture.get_music_path("floor.mp3"));
}

#[test]
fn app_adds_and_removes_tracks_under_its_own_ids() {
    let fixture = LibraryFixture::new("mp3");
    let (id, file) =
        (TrackId::App("42".into()), fs::File::open(fixture.get_music_path("floor.mp3")).unwrap());
    let metadata = tunewhen::audio::Metadata { title: Some("Mine".into()), ..Default::default() };
    fixture.library.add_reader("42", file, metadata).unwrap();
    let track = fixture.library.track(&id).unwrap().unwrap();
    assert_eq!(
        (track.metadata.title.as_deref(), track.metadata.artist.as_deref()),
        (Some("Mine"), Some("Synth"))
    );
    assert_eq!(track.embedding, fixture.get_track("floor.mp3").embedding);
    assert_eq!((fixture.scan(), fixture.list_ranked_paths("dance").len()), ([0, 2, 0, 0, 0], 3));

    fixture.library.record_play(&id, Play::now()).unwrap();
    assert!(fixture.library.remove(&id).unwrap() && !fixture.library.remove(&id).unwrap());
    // The play belongs to the recording, so it stays until the last copy is removed.
    assert_eq!(
        (
            fixture.list_ranked_paths("dance").len(),
            fixture.library.profile_summary().unwrap().plays
        ),
        (2, 1)
    );
    fixture.library.remove(&fixture.get_track("floor.mp3").id).unwrap();
    assert_eq!(fixture.library.profile_summary().unwrap().plays, 0);
    let error = fixture.library.add_embedding("x", &[1.0], 9.0, Default::default()).unwrap_err();
    assert!(error.to_string().contains("200 finite numbers"));
}

#[test]
fn profile_follows_the_audio_to_another_library_scanned_before_or_after() {
    let fixture = LibraryFixture::new("mp3");
    let lullaby = fixture.get_track("lullaby.mp3").id;
    fixture.library.teach("gym", std::slice::from_ref(&lullaby), true).unwrap();
    fixture.library.record_play(&lullaby, Play { context: Some("nap"), ..Play::now() }).unwrap();
    fixture
        .library
        .learn_playlist("a", "Night drive", &[fixture.get_track("floor.mp3").id])
        .unwrap();
    let json = serde_json::to_string(&fixture.library.export_profile().unwrap()).unwrap();
    for scan_first in [true, false] {
        let directory = FixtureDirectory::default();
        directory.write("music/1.mp3", fs::read(fixture.get_music_path("floor.mp3")).unwrap());
        directory.write("music/2.mp3", fs::read(fixture.get_music_path("lullaby.mp3")).unwrap());
        let other = LibraryFixture {
            library: open_library(&directory, Bundle::embedded().unwrap()),
            directory,
        };
        if scan_first {
            other.scan();
        }
        (0..2).for_each(|_| {
            other.library.restore_profile(&serde_json::from_str(&json).unwrap()).unwrap()
        });
        other.scan();
        assert_eq!(
            other.library.profile_summary().unwrap(),
            fixture.library.profile_summary().unwrap()
        );
        assert_eq!(other.list_ranked_paths("gym")[0], other.get_music_path("2.mp3"));
    }
}

#[cfg(unix)]
#[test]
fn library_and_its_journal_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let fixture = LibraryFixture::new("mp3");
    let files = fs::read_dir(fixture.directory.get_path("data")).unwrap();
    let modes: Vec<u32> =
        files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 3]);
}

#[test]
fn incompatible_library_file_is_rejected_and_not_modified() {
    let directory = FixtureDirectory::default();
    let create_database = |name: &str, sql: &str| {
        rusqlite::Connection::open(directory.get_path(name)).unwrap().execute_batch(sql).unwrap();
        directory.get_path(name)
    };
    let get_error_message = |path: &Path| {
        let before = fs::read(path).unwrap();
        let error = Library::open(path, Tagger::new().unwrap()).err().unwrap();
        assert!(fs::read(path).unwrap() == before && error.kind() == "library");
        error.to_string()
    };
    assert!(
        get_error_message(&directory.write("notes", "dear diary".repeat(99)))
            .contains("not a database")
    );
    assert!(
        get_error_message(&create_database("other", "CREATE TABLE t (x)"))
            .contains("another program")
    );
    drop(Library::open(directory.get_path("newer"), Tagger::new().unwrap()).unwrap());
    assert!(
        get_error_message(&create_database("newer", "PRAGMA user_version = 99"))
            .contains("newer release")
    );
}
