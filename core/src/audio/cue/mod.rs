//! An album in one file, which a CUE sheet divides into tracks.
//!
//! Such a track has a path like any other, `album.cue/track03`, though no file is there.

mod sheet;

use std::fs::File;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::Metadata;
use super::extensions::{AUDIO_EXTENSIONS, has_audio_extension};
use super::file::open_regular_file;
use crate::limits::read_at_most;
use crate::{Error, Result};
use sheet::SheetFile;

const MAX_SHEET_MIB: u64 = 1;

/// Where a track of a CUE sheet is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Part {
    /// The audio file.
    pub file: PathBuf,
    /// Where the track starts in that file.
    pub start_s: f64,
    /// `None` for the last, which runs to the end.
    pub end_s: Option<f64>,
    /// The names that the sheet gives.
    pub metadata: Metadata,
}

impl Part {
    /// Reads the sheet, if this is the path of one of its tracks.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        SheetCache::default().find_part(path)
    }
}

/// The file that holds a track, and which part of it the track is, if a CUE sheet says so.
pub(crate) fn open_track(path: &Path) -> Result<(File, Option<Part>)> {
    let part = Part::of(path)?;
    Ok((open_regular_file(part.as_ref().map_or(path, |part| &part.file))?, part))
}

/// Saves reading a sheet again for each of its tracks.
#[derive(Default)]
pub(crate) struct SheetCache(PathBuf, Vec<SheetFile>);

impl SheetCache {
    pub(crate) fn find_part(&mut self, path: &Path) -> Result<Option<Part>> {
        let Some((sheet, number)) = split_path(path) else { return Ok(None) };
        if self.0 != sheet {
            *self = Self(sheet.into(), read_sheet(sheet)?);
        }
        let files = &self.1;
        for sheet_file in files {
            if let Some(index) = sheet_file.tracks.iter().position(|track| track.number == number) {
                return Ok(Some(Part {
                    file: find_audio(sheet, sheet_file, files.len()).ok_or(Error::NotFound)?,
                    start_s: sheet_file.tracks[index].start_s,
                    end_s: sheet_file.tracks.get(index + 1).map(|next| next.start_s),
                    metadata: sheet_file.tracks[index].metadata.clone(),
                }));
            }
        }
        Err(Error::NotFound)
    }
}

/// The paths of a sheet's tracks, or `None` if this is not a sheet. A file of one track stands for itself.
pub fn cue_tracks(sheet: &Path) -> Option<Result<Vec<PathBuf>>> {
    is_sheet(sheet).then(|| {
        let files = read_sheet(sheet)?;
        if files.is_empty() {
            return Err(Error::Unsupported("the sheet lists no audio tracks".into()));
        }
        let tracks = files.iter().map(|sheet_file| {
            let absent = || {
                Error::Damaged(format!("the sheet's file {:?} is not beside it", sheet_file.name))
            };
            let file = find_audio(sheet, sheet_file, files.len()).ok_or_else(absent)?;
            Ok(if sheet_file.tracks.len() == 1 {
                vec![file]
            } else {
                list_track_paths(sheet, sheet_file)
            })
        });
        Ok(tracks.collect::<Result<Vec<_>>>()?.concat())
    })
}

/// Each file that is there and that the sheet divides, with its tracks. Sheets are often left
/// behind when an album is split or converted.
pub(super) fn list_divided_files(sheet: &Path) -> Result<Vec<(PathBuf, Vec<PathBuf>)>> {
    let files = read_sheet(sheet)?;
    let divided = files.iter().filter(|sheet_file| sheet_file.tracks.len() > 1);
    let found = divided.filter_map(|sheet_file| {
        Some((find_audio(sheet, sheet_file, files.len())?, list_track_paths(sheet, sheet_file)))
    });
    Ok(found.collect())
}

pub(super) fn is_sheet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cue"))
}

fn list_track_paths(sheet: &Path, sheet_file: &SheetFile) -> Vec<PathBuf> {
    sheet_file.tracks.iter().map(|track| sheet.join(format!("track{:02}", track.number))).collect()
}

fn split_path(path: &Path) -> Option<(&Path, usize)> {
    let sheet = path.parent().filter(|sheet| is_sheet(sheet) && !sheet.is_dir())?;
    Some((sheet, path.file_name()?.to_str()?.strip_prefix("track")?.parse().ok()?))
}

fn read_sheet(path: &Path) -> Result<Vec<SheetFile>> {
    let bytes = read_at_most(open_regular_file(path)?, MAX_SHEET_MIB)?;
    sheet::parse(&encoding_rs::UTF_8.decode(&bytes).0)
}

/// Only beside the sheet. The name in it is often of the WAV file that was ripped, on a system
/// that ignored case and had another encoding.
fn find_audio(sheet: &Path, sheet_file: &SheetFile, files_in_sheet: usize) -> Option<PathBuf> {
    let stated = sheet.with_file_name(sheet_file.name.rsplit(['/', '\\']).next()?);
    // For `album.cue`, and for `album.flac.cue`.
    let like_sheet =
        [sheet.into(), sheet.with_extension("")].into_iter().filter(|_| files_in_sheet == 1);
    let stems = [stated.clone()].into_iter().chain(like_sheet);
    let converted =
        stems.flat_map(|stem| AUDIO_EXTENSIONS.map(|extension| stem.with_extension(extension)));
    [stated.clone()].into_iter().chain(converted).find(|path| path.is_file()).or_else(|| {
        let directory = sheet.with_file_name(".").read_dir().ok()?;
        let siblings = directory.flatten().map(|entry| sheet.with_file_name(entry.file_name()));
        let expected_stem = get_ascii_stem(&stated);
        let mut similar = siblings
            .filter(|path| has_audio_extension(path) && get_ascii_stem(path) == expected_stem);
        similar.next().filter(|_| !expected_stem.is_empty() && similar.next().is_none())
    })
}

fn get_ascii_stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.nfc().filter(char::is_ascii).collect::<String>().to_lowercase()
}
