//! Finds the tracks below a directory.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::container::is_audio;
use super::cue::{is_sheet, list_divided_files};
use super::extensions::has_audio_extension;
use super::file::open_regular_file;
use crate::Error;

/// Recycle bins and thumbnail caches, which hold deleted copies or cannot be read.
const SYSTEM_DIRECTORIES: [&str; 6] =
    ["$RECYCLE.BIN", "#recycle", "@eaDir", "lost+found", "System Volume Information", "__MACOSX"];
const MAX_DEPTH: usize = 128;
const SNIFFED_BYTES: u64 = 4_096;

type Listed = Result<PathBuf, (PathBuf, Error)>;

/// The tracks below `directory` in name order, and the paths that could not be read.
///
/// A file counts if it has an audio extension, or none and begins as audio does. One that a CUE
/// sheet divides is replaced by its [tracks](super::cue_tracks). Links are followed, but no directory
/// is listed twice. Hidden names are skipped.
pub fn audio_files(directory: &Path) -> impl Iterator<Item = Listed> + use<> {
    let real_root = directory.canonicalize().unwrap_or_else(|_| directory.into());
    let first = match super::cue_tracks(directory).filter(|_| !directory.is_dir()) {
        Some(Ok(tracks)) => tracks.into_iter().rev().map(|track| Step::Yield(Ok(track))).collect(),
        Some(Err(error)) => vec![Step::Yield(Err((directory.into(), error)))],
        None if directory.is_file() => vec![Step::Yield(Ok(directory.into()))],
        None => vec![Step::Enter { path: directory.into(), real: real_root.clone(), depth: 0 }],
    };
    Walk { steps: first, real_root, entered: HashSet::new() }
}

struct Walk {
    /// A stack: the next step is last.
    steps: Vec<Step>,
    real_root: PathBuf,
    entered: HashSet<PathBuf>,
}

enum Step {
    Yield(Listed),
    Enter { path: PathBuf, real: PathBuf, depth: usize },
}

impl Iterator for Walk {
    type Item = Listed;

    fn next(&mut self) -> Option<Listed> {
        loop {
            match self.steps.pop()? {
                Step::Yield(listed) => return Some(listed),
                Step::Enter { path, depth: MAX_DEPTH.., .. } => {
                    let message = format!("it is over {MAX_DEPTH} directories deep");
                    return Some(Err((path, Error::Unsupported(message))));
                }
                Step::Enter { real, .. } if self.entered.contains(&real) => {}
                Step::Enter { path, real, depth } => {
                    match self.list_directory(&path, &real, depth + 1) {
                        Ok(steps) => {
                            self.entered.insert(real);
                            self.steps.extend(steps.into_iter().rev());
                        }
                        Err(error) => return Some(Err((path, error.into()))),
                    }
                }
            }
        }
    }
}

impl Walk {
    fn list_directory(&self, directory: &Path, real: &Path, depth: usize) -> io::Result<Vec<Step>> {
        let entries =
            directory.read_dir()?.map(|entry| entry.map(|e| (e.file_name(), e.file_type())));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.retain(|(name, _)| !is_hidden(name));
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (mut steps, mut divided) = (Vec::new(), HashSet::new());
        for (name, kind) in entries {
            let path = directory.join(&name);
            let is_link = kind.as_ref().is_ok_and(|kind| kind.is_symlink());
            match if is_link { path.metadata().map(|target| target.file_type()) } else { kind } {
                Ok(kind) if kind.is_dir() => {
                    let real =
                        if is_link { self.resolve_link(&path) } else { Some(real.join(name)) };
                    steps.extend(real.map(|real| Step::Enter { path, real, depth }));
                }
                Ok(kind) if !kind.is_file() => {}
                Ok(_) if is_sheet(&path) => match list_divided_files(&path) {
                    Ok(files) => {
                        let new =
                            files.into_iter().filter(|(file, _)| divided.insert(file.clone()));
                        steps.extend(
                            new.flat_map(|(_, tracks)| tracks).map(|track| Step::Yield(Ok(track))),
                        );
                    }
                    Err(error) => steps.push(Step::Yield(Err((path, error)))),
                },
                Ok(_) if has_audio_extension(&path) || is_unnamed_audio(&path) => {
                    steps.push(Step::Yield(Ok(path)));
                }
                // Any other broken link cannot hide a track.
                Err(error)
                    if has_audio_extension(&path)
                        || error.kind() == io::ErrorKind::PermissionDenied =>
                {
                    steps.push(Step::Yield(Err((path, error.into()))));
                }
                _ => {}
            }
        }
        if !divided.is_empty() {
            steps.retain(|step| !matches!(step, Step::Yield(Ok(path)) if divided.contains(path)));
        }
        Ok(steps)
    }

    /// `None` for a link back up, or to a directory that is listed under its own name.
    fn resolve_link(&self, link: &Path) -> Option<PathBuf> {
        let real = link.canonicalize().ok()?;
        let is_listed =
            real.strip_prefix(&self.real_root).is_ok_and(|inner| !inner.iter().any(is_hidden));
        (!is_listed && !self.real_root.starts_with(&real)).then_some(real)
    }
}

/// Such as the `._song.mp3` that macOS leaves beside each song, but not `...And More` or `.45 Blues`.
fn is_hidden(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'.', next, ..] => !matches!(next, b'.' | b' ' | b'0'..=b'9'),
        _ => SYSTEM_DIRECTORIES.iter().any(|system| name.eq_ignore_ascii_case(system)),
    }
}

fn is_unnamed_audio(path: &Path) -> bool {
    // The end of `01. Intro` is no extension.
    let extension = path.extension().map(OsStr::as_encoded_bytes);
    let mut head = Vec::new();
    !extension.is_some_and(|bytes| !bytes.is_empty() && !bytes.contains(&b' '))
        && open_regular_file(path)
            .is_ok_and(|file| file.take(SNIFFED_BYTES).read_to_end(&mut head).is_ok())
        && is_audio(&head)
}
