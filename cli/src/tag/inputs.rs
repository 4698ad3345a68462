//! Expands the `PATH` arguments into inputs.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tunewhen::audio::audio_files;
use tunewhen::library::TrackId;
use tunewhen::{Analysis, Error, Options, Result, Tagger};

const MAX_PIPED_BYTES: u64 = 4 << 30;

pub struct Input {
    path: PathBuf,
    origin: Origin,
}

enum Origin {
    File,
    StandardInput,
    /// Such as a shell's process substitution.
    Pipe,
    Failed(Error),
}

/// Keeps the order of `paths`. A directory expands to its files in name order, and a CUE sheet to
/// its tracks.
pub fn expand_paths(paths: &[PathBuf]) -> Vec<Input> {
    let expand_path = |path: &PathBuf| {
        let origin = match path.metadata() {
            _ if path.as_os_str() == "-" => Origin::StandardInput,
            Ok(metadata) if metadata.is_dir() => return list_audio_inputs(path),
            Ok(metadata) if is_pipe(&metadata) => Origin::Pipe,
            Ok(metadata) if metadata.is_file() => return list_audio_inputs(path),
            _ => Origin::File,
        };
        vec![Input { path: path.clone(), origin }]
    };
    paths.iter().flat_map(expand_path).collect()
}

#[cfg(unix)]
fn is_pipe(metadata: &std::fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type())
}

#[cfg(not(unix))]
fn is_pipe(_: &std::fs::Metadata) -> bool {
    false
}

fn list_audio_inputs(search_path: &Path) -> Vec<Input> {
    let entries = audio_files(search_path).map(|entry| match entry {
        Ok(path) => Input { path, origin: Origin::File },
        Err((path, error)) => Input { path, origin: Origin::Failed(error) },
    });
    let mut inputs: Vec<Input> = entries.collect();
    if inputs.is_empty() {
        let error = Error::Unsupported("no audio files in this directory".into());
        inputs.push(Input { path: search_path.to_owned(), origin: Origin::Failed(error) });
    }
    inputs
}

impl Input {
    pub fn get_name(&self) -> String {
        self.path.display().to_string()
    }

    pub fn get_track_id(&self) -> TrackId {
        TrackId::Path(self.path.clone())
    }

    pub fn tag(self, tagger: &Tagger, options: Options) -> Result<Analysis> {
        match self.origin {
            Origin::File => tagger.tag_path(&self.path, options),
            Origin::StandardInput => tagger.tag_reader(spool_to_file(io::stdin().lock())?, options),
            Origin::Pipe => tagger.tag_reader(spool_to_file(File::open(&self.path)?)?, options),
            Origin::Failed(error) => Err(error),
        }
    }
}

/// Copies a pipe to an anonymous temporary file, so that it gives the same result as a file would.
fn spool_to_file(pipe: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile().map_err(Error::Io)?;
    if io::copy(&mut pipe.take(MAX_PIPED_BYTES + 1), &mut file)? > MAX_PIPED_BYTES {
        let message = format!(
            "piped input must be at most {} GiB; for an unbounded stream use `listen --raw`",
            MAX_PIPED_BYTES >> 30
        );
        return Err(Error::Unsupported(message));
    }
    Ok(file)
}
