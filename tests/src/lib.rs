//! Generates test inputs from the project's sample tracks, with ffmpeg.

pub mod music_library;
pub mod similarity;
pub mod synthetic_library;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tunewhen::audio::Metadata;
use tunewhen::library::TrackId;
use tunewhen::{Library, Tagger};

/// Returns the path of `floor` or `lullaby`.
pub fn get_sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../samples/{name}.mp3"))
}

/// A temporary directory of audio files.
pub struct FixtureDirectory(TempDir);

impl Default for FixtureDirectory {
    fn default() -> Self {
        Self(TempDir::new().expect("a temporary directory"))
    }
}

impl FixtureDirectory {
    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().expect("a parent directory"))
            .expect("a writable directory");
        fs::write(&path, bytes).expect("a writable directory");
        path
    }

    /// `options` are ffmpeg's, separated by spaces.
    pub fn encode(&self, name: &str, inputs: &[&Path], options: &str) -> PathBuf {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-nostdin", "-v", "error"]);
        for input in inputs {
            ffmpeg.arg("-i").arg(input);
        }
        let status = ffmpeg.args(options.split_whitespace()).arg(self.get_path(name)).status();
        assert!(status.expect("ffmpeg, which `cargo xtask test` installs").success(), "{name}");
        self.get_path(name)
    }

    /// Writes a stereo WAV file long enough for excerpts: 15 s of each sample track, twice.
    pub fn write_medley(&self) -> PathBuf {
        let [floor, lullaby] = ["floor", "lullaby"].map(get_sample_path);
        let options = "-filter_complex concat=n=4:v=0:a=1 -t 60 -ac 2";
        self.encode("medley.wav", &[&floor, &lullaby, &floor, &lullaby], options)
    }

    /// Writes a copy of the first `fraction` of a file's bytes.
    pub fn write_truncated_copy(&self, path: &Path, fraction: f64) -> PathBuf {
        let bytes = fs::read(path).expect("a readable file");
        let name = format!("{fraction}-{}", path.file_name().unwrap_or_default().display());
        self.write(&name, &bytes[..(bytes.len() as f64 * fraction) as usize])
    }
}

/// Creates a library whose embeddings are those of the two sample tracks plus uniform noise.
///
/// Track `n` is `TrackId::App("n")`, titled `Song n`, by `Artist n / 4`. Even ones are like `floor`
/// and odd ones like `lullaby`. All last 200 s or more, and their tempo is `60 + n % 140`.
pub fn create_synthetic_library(path: &Path, track_count: usize) -> Library {
    let tagger = Tagger::new().expect("the default model");
    let centres = ["floor", "lullaby"].map(|name| {
        let outcome =
            tagger.tag_path(get_sample_path(name), Default::default()).expect("a sample").outcome;
        outcome.tagging().expect("music").embedding.clone()
    });
    let library = Library::open(path, tagger).expect("a new library");
    let mut random = fastrand::Rng::with_seed(1);
    for index in 0..track_count {
        let embedding: Vec<f32> =
            centres[index % 2].iter().map(|x| x + 0.8 * (random.f32() - 0.5)).collect();
        let metadata = Metadata {
            title: Some(format!("Song {index}")),
            artist: Some(format!("Artist {}", index / 4)),
            tempo_bpm: Some(60.0 + (index % 140) as f32),
            ..Metadata::default()
        };
        let duration_s = 200.0 + (index % 60) as f64;
        library
            .add_embedding(&index.to_string(), &embedding, duration_s, metadata)
            .expect("a track");
    }
    library
}

pub fn create_track_id(index: usize) -> TrackId {
    TrackId::App(index.to_string())
}

/// Returns the path of a file that tunewhen 0.1 wrote.
pub fn get_format_1_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1").join(name)
}
