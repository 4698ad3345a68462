//! Atomic writes, JSON files and directory listings.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

/// Calls `write` on a temporary file, and renames that to `path` once it is complete.
pub(crate) fn replace_file(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let replace = || {
        fs::create_dir_all(path.parent().context("`path` must have a parent directory")?)?;
        let partial = path.with_added_extension("partial");
        write(&partial)?;
        File::options().append(true).open(&partial)?.sync_all()?;
        anyhow::Ok(fs::rename(partial, path)?)
    };
    replace().with_context(|| format!("writing {}", path.display()))
}

pub(crate) fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    replace_file(path, |partial| {
        let mut file = BufWriter::new(File::create(partial)?);
        write(&mut file)?;
        Ok(file.flush()?)
    })
}

/// Writes `bytes` to `path` atomically, creating its parent directories.
pub fn write_bytes(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_file(path, |file| Ok(file.write_all(bytes.as_ref())?))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_file(path, |file| Ok(serde_json::to_writer_pretty(file, value)?))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?);
    read().with_context(|| format!("reading {}", path.display()))
}

/// The files below `directory` that have one of these extensions, in a fixed order.
pub(crate) fn list_files(directory: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(directory).sort_by_file_name().into_iter();
    let mut paths = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        extensions.iter().any(|extension| {
            path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
        })
    });
    Ok(paths)
}

/// Applies `process_file` to each path in parallel. An error names its file.
pub(crate) fn map_paths<T: Send>(
    paths: &[PathBuf],
    process_file: impl Fn(&Path) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    paths
        .par_iter()
        .map(|path| process_file(path).with_context(|| path.display().to_string()))
        .collect()
}
