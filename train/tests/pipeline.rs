//! End-to-end tests of the pipeline, on generated data.
#![cfg(feature = "torch")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use tunewhen::library::TrackId;
use tunewhen::personal::Play;
use tunewhen::playlist::Query;
use tunewhen::{Bundle, Kernel, Library, Tagger};

struct FixtureDirectory(TempDir);

impl FixtureDirectory {
    fn generate(options: &str) -> Self {
        let fixture = Self(TempDir::new().unwrap());
        assert!(
            fixture
                .create_command(&format!("generate . --seconds 4 {options}"))
                .status()
                .unwrap()
                .success()
        );
        fixture
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tunewhen-train"));
        command.args(arguments.split_whitespace()).current_dir(&self.0).stdout(Stdio::null());
        // Tests run in parallel, and OpenMP's threads spin when they outnumber the cores.
        command.env("OMP_NUM_THREADS", "1");
        command
    }

    fn write_config(&self, name: &str, settings: &str) {
        fs::write(
            self.get_path(&format!("{name}.toml")),
            format!("preset = 'generated'\n{settings}"),
        )
        .unwrap();
    }

    fn try_run_stage(&self, action: &str, name: &str, settings: &str) -> (Output, String) {
        self.write_config(name, settings);
        let output = self.create_command(&format!("{action} {name}.toml")).output().unwrap();
        let log = String::from_utf8(output.stderr.clone()).unwrap();
        (output, log)
    }

    fn run_stage(&self, action: &str, name: &str, settings: &str) -> Value {
        let (output, log) = self.try_run_stage(action, name, settings);
        assert!(output.status.success(), "{log}");
        serde_json::from_slice(
            &fs::read(self.get_path(&format!("{name}.run/summary.json"))).unwrap(),
        )
        .unwrap()
    }
}

fn get_interval(estimate: &Value) -> [f64; 2] {
    [0, 1].map(|end| estimate["interval"][end].as_f64().unwrap_or_else(|| panic!("{estimate}")))
}

fn load_tagger(path: &Path) -> Tagger {
    Tagger::with_bundle(Bundle::open(path).unwrap(), Kernel::best()).unwrap()
}

#[test]
fn audio_user_beats_baselines_only_when_users_have_a_preference() {
    let settings =
        "contexts.models = ['audio-per-pair', 'user-only', 'audio-user']\nmoods.models = []";
    let [with_preference, without_preference] = ["", "--no-taste"].map(|options| {
        FixtureDirectory::generate(options).run_stage("train", "a", settings)["contexts"].clone()
    });
    assert!(
        get_interval(&with_preference["audio-user less audio-per-pair"])[0] > 0.05,
        "{with_preference}"
    );
    assert!(
        get_interval(&with_preference["audio-user less user-only"])[0] > 0.05,
        "{with_preference}"
    );
    // The interval covers the choice of test pairs, but not the variance of training, which is about
    // 0.03 between seeds or processors. So it must stay below the gain required with a preference.
    assert!(
        get_interval(&without_preference["audio-user less audio-per-pair"])[1] < 0.05
            && get_interval(&without_preference["audio-user"])[0] > 0.75,
        "{without_preference}"
    );
}

#[test]
fn resumed_run_matches_uninterrupted_run() {
    let fixture = FixtureDirectory::generate("--tracks 96 --listeners 200");
    let settings = "checkpoint_seconds = 0\nals.sweeps = 60\ncontexts.models = ['audio-user']\nmoods.models = ['short-chunk']";
    fixture.run_stage("run", "uninterrupted", settings);
    fixture.write_config("resumed", settings);
    let mut log = String::new();
    for last_line in [
        "als: sweep 3 ",
        "audio-user: epoch 2,",
        "audio-user: epoch 5,",
        "short-chunk: epoch 3,",
        "short-chunk: epoch 5,",
    ] {
        let mut child =
            fixture.create_command("run resumed.toml").stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(
            lines.any(|line| {
                log += &line;
                line.starts_with(last_line)
            }),
            "{last_line}: {log}"
        );
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    fixture.run_stage("run", "resumed", settings);
    assert!(
        log.contains("audio-user: resuming")
            && log.contains("short-chunk: resuming")
            && log.matches("als: sweep 1 ").count() == 1
    );
    for file in [
        "als/songs.f32",
        "contexts/audio-user/test.csv",
        "export/audio-user.twb",
        "export/short-chunk.twb",
        "report.html",
    ] {
        let [uninterrupted, resumed] = ["uninterrupted", "resumed"]
            .map(|run| fs::read(fixture.get_path(&format!("{run}.run/{file}"))).unwrap());
        assert!(uninterrupted == resumed, "{file}");
    }
}

#[test]
fn joined_bundle_learns_a_users_group_from_their_plays_on_the_device() {
    let fixture = FixtureDirectory::generate("");
    fixture.run_stage("run", "a", "contexts.models = ['frozen-fusion']\nmoods = { models = ['msd', 'listening-linear'], search_trials = 0 }");
    let bundle = fixture.get_path("a.run/export/tunewhen.twb");
    assert!(Bundle::open(&bundle).unwrap().weights.moods_from_factors.is_some());
    let get_style = |id: &TrackId| {
        Path::new(&id.to_string()).file_stem().unwrap().to_str().unwrap().parse::<usize>().unwrap()
            % 4
    };
    for user_group in 0..2 {
        let library =
            Library::open(fixture.get_path(&format!("{user_group}.db")), load_tagger(&bundle))
                .unwrap();
        library.scan(&[fixture.get_path("audio")], Default::default()).unwrap();
        for track in (0..80).filter(|track| track % 4 / 2 == user_group) {
            library
                .record_play(
                    &TrackId::Path(fixture.get_path(&format!("audio/{track}.wav"))),
                    Play::now(),
                )
                .unwrap();
        }
        for (words, expected) in [("gym", 2 * user_group), ("gentle", 2)] {
            let picks = library
                .playlist(&Query { words: words.into(), ranked: true, ..Query::default() })
                .unwrap()
                .picks;
            assert!(
                picks.iter().filter(|pick| get_style(&pick.track.id) == expected).count() >= 20,
                "{words} for {user_group}"
            );
        }
    }
}

#[test]
fn bundle_that_exceeds_tolerance_after_fine_tuning_is_rejected() {
    let fixture = FixtureDirectory::generate("--tracks 96 --listeners 200");
    let settings = "contexts.models = ['audio']\nmoods.models = []\n";
    fixture.run_stage("run", "a", settings);
    let (output, log) =
        fixture.try_run_stage("run", "a", &format!("{settings}export.max_mean_score_gap = 1e-9"));
    assert!(
        !output.status.success()
            && log.contains("audio-rounded: epoch 3")
            && log.contains("no bundle was written for audio"),
        "{log}"
    );
    assert!(
        !fixture.get_path("a.run/export/audio.twb").exists()
            && fixture.get_path("a.run/report.html").exists()
    );
}

#[test]
fn published_layout_trains_with_no_audio() {
    let fixture = FixtureDirectory::generate("--tracks 96 --listeners 200");
    assert!(fixture.create_command("als config.toml").output().unwrap().status.success());
    fs::create_dir(fixture.get_path("mels")).unwrap();
    for track in 0..96 {
        let mels = tch::Tensor::rand([1, 32, 16], tch::kind::DOUBLE_CPU);
        let _ = mels.narrow(2, 4 * (track % 4), 4).fill_(3.0);
        tch::Tensor::write_npz(&[("arr_0", mels)], fixture.get_path(&format!("mels/{track}.npz")))
            .unwrap();
    }
    fs::write(fixture.get_path("mels/0.npz"), "not an array").unwrap();
    let settings = "data = { pairs = 'config.run/dataset', user_embeddings = 'config.run/als/user_embeddings.csv', mels = 'mels' }
        export.max_auc_gap = 0.02
        [contexts]
        models = ['audio-user']
        filters = [4, 4]
        front_end = { window_frames = 32, mel.bands = 16 }
        training = { optimiser = 'adam', learning_rate = 3e-3, epochs = 10 }";
    fs::write(fixture.get_path("published.toml"), settings).unwrap();
    let output = fixture.create_command("run published.toml").output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && log.contains("0.npz"), "{log}");
    let mut mels = vec![0.5; 16 * 32];
    mels[..4 * 32].fill(3.0);
    let tagger = load_tagger(&fixture.get_path("published.run/export/audio-user.twb"));
    let contexts = tagger.score(&tagger.embed(&mels).unwrap()).unwrap().contexts;
    assert!(["gym", "relax"].contains(&contexts.ranked()[0].0), "{contexts:?}");
}
