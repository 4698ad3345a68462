//! The tracks of a run, with their names and audio paths.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;
use tunewhen::audio::audio_files;
use tunewhen::internal::CsvColumn;
use tunewhen::{Bundle, Options};

use crate::io::embeddings::Embeddings;
use crate::io::hash::{hash_file_metadata, hash_value};
use crate::io::progress::create_progress_bar;
use crate::io::table::{ARTIST, SONG, Table};
use crate::pipeline::config::Data;
use crate::pipeline::run::Run;

pub(crate) const TITLE: CsvColumn = &["title", "tracktitle", "trackname", "songtitle", "name"];
pub(crate) const DURATION: CsvColumn = &["durations", "duration", "seconds", "length"];
/// Embeddings are cached in shards of this size, which bounds the work lost by an interruption.
const TRACKS_PER_SHARD: usize = 1_000;
const MAX_LOGGED_FAILURES: usize = 10;

#[derive(Clone, Default)]
pub(crate) struct Track {
    pub artist: String,
    pub title: String,
    pub duration_s: Option<f64>,
    pub audio: Option<PathBuf>,
    /// The track's id in the plays if that differs from its song id, as when plays are counted by
    /// album or artist.
    pub listened_as: Option<String>,
}

pub(crate) struct Catalogue {
    pub tracks: IndexMap<String, Track>,
    /// Changes when a track or its audio does.
    pub metadata_hash: u64,
}

impl Catalogue {
    pub(crate) fn read(data: &Data) -> Result<Self> {
        let mut tracks = data.tracks.as_deref().map(read_tracks).transpose()?.unwrap_or_default();
        let listed_paths: Vec<PathBuf> = tracks
            .values()
            .filter_map(|track| track.audio.clone())
            .filter(|path| path.exists())
            .collect();
        let mut paths_by_stem: IndexMap<String, PathBuf> = IndexMap::new();
        for path in data.audio.iter().flat_map(|directory| audio_files(directory)) {
            let path = path.map_err(|(path, error)| {
                anyhow::Error::new(error).context(path.display().to_string())
            })?;
            let id = path.file_stem().unwrap_or_default().display().to_string();
            if let Some(duplicate_path) = paths_by_stem.insert(id, path.clone()) {
                bail!(
                    "file stems in `data.audio` must be unique song ids; got {duplicate_path:?} and {path:?} (list the paths in `data.tracks` instead)"
                );
            }
        }
        for (id, path) in paths_by_stem {
            tracks.entry(id).or_default().audio.get_or_insert(path);
        }
        Ok(Self {
            tracks,
            metadata_hash: hash_file_metadata(
                data.tracks.iter().chain(&data.audio).chain(&listed_paths),
            )?,
        })
    }

    /// A file cannot be named `spotify:track:ID` everywhere, so it may be named `ID`.
    pub(crate) fn get_audio_path(&self, song: &str) -> Option<&Path> {
        let audio = |id: &str| self.tracks.get(id)?.audio.as_deref();
        audio(song).or_else(|| audio(song.rsplit_once(':')?.1))
    }

    pub(crate) fn get_listening_id<'a>(&'a self, song: &'a str) -> &'a str {
        self.tracks.get(song).and_then(|track| track.listened_as.as_deref()).unwrap_or(song)
    }

    /// The embeddings of those `songs` that have audio, computed with `bundle` as on a device.
    pub(crate) fn embed<'a>(
        &self,
        run: &Run,
        bundle: &Bundle,
        songs: impl IntoIterator<Item = &'a String>,
    ) -> Result<Embeddings> {
        let tagger = crate::io::audio::create_ungated_tagger(bundle.clone())?;
        let embed = |path: &Path| crate::io::audio::embed_file(&tagger, path, Options::default());
        let files: Vec<(&String, &Path)> =
            songs.into_iter().filter_map(|song| Some((song, self.get_audio_path(song)?))).collect();
        let cache_key = (bundle.audio_identity()?, bundle.manifest.excerpts, self.metadata_hash);
        let shard = |files: &[(&String, &Path)]| {
            let ids: Vec<&String> = files.iter().map(|&(id, _)| id).collect();
            let stem = run.directory.join("cache/embeddings").join(hash_value(&(cache_key, ids))?);
            Embeddings::load_or_compute(&stem, || {
                Ok(map_readable_files("embedding", files, embed).into_iter().collect())
            })
        };
        let shards = files.chunks(TRACKS_PER_SHARD).map(shard).collect::<Result<Vec<_>>>()?;
        Ok(shards
            .iter()
            .flat_map(|shard| shard.rows().map(|(id, row)| (id.clone(), row)))
            .collect())
    }
}

/// Applies `process_file` to each song's file, in parallel. A file that fails is logged and
/// skipped.
pub(crate) fn map_readable_files<T: Send>(
    description: &str,
    files: &[(&String, &Path)],
    process_file: impl Fn(&Path) -> Result<T> + Sync,
) -> Vec<(String, T)> {
    let results = files
        .par_iter()
        .progress_with(create_progress_bar(description, files.len()))
        .map(|(_, path)| process_file(path));
    let (mut successes, mut failure_count) = (Vec::new(), 0);
    for (&(id, path), result) in files.iter().zip(results.collect::<Vec<_>>()) {
        match result {
            Ok(value) => successes.push((id.clone(), value)),
            Err(error) => {
                failure_count += 1;
                if failure_count <= MAX_LOGGED_FAILURES {
                    eprintln!("warning: leaving out {path:?}: {error:#}");
                }
            }
        }
    }
    if failure_count > MAX_LOGGED_FAILURES {
        eprintln!("warning: and {} more", failure_count - MAX_LOGGED_FAILURES);
    }
    successes
}

fn read_tracks(path: &Path) -> Result<IndexMap<String, Track>> {
    let table = Table::open(path, &[SONG], |_| false)?;
    let columns: [CsvColumn; 5] = [ARTIST, TITLE, DURATION, &["path", "file"], &["listenedas"]];
    let (id, [artist, title, duration, file, listened_as]) =
        (table.get_required_column(SONG, 0), columns.map(|column| table.find_column(column)));
    let mut tracks = IndexMap::new();
    table.for_each(|row| {
        let track = Track {
            artist: row.get(artist).unwrap_or_default().into(),
            title: row.get(title).unwrap_or_default().into(),
            duration_s: read_duration(row, duration)?,
            audio: row.get(file).map(|file| path.with_file_name("").join(file.replace('\\', "/"))),
            listened_as: row.get(listened_as).map(Into::into),
        };
        ensure!(
            tracks.insert(row.get_text(id)?.into(), track).is_none(),
            "`song_id` must be unique; got a second row for {:?}",
            row.get_text(id)?
        );
        Ok(())
    })?;
    Ok(tracks)
}

/// Seconds, or minutes and seconds, as in 3:25.
pub(crate) fn read_duration(
    row: &crate::io::table::Row,
    column: Option<usize>,
) -> Result<Option<f64>> {
    let Some(duration_text) = row.get(column).filter(|text| text.contains(':')) else {
        return row.parse_optional_number(column);
    };
    let seconds = duration_text
        .split(':')
        .try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
    seconds.map(Some).with_context(|| {
        format!("`duration` must be seconds or minutes:seconds; got {duration_text:?}")
    })
}
