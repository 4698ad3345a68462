//! Reads playlists, and keeps those that were made for a context.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Deserialize;
use tunewhen::internal::{CsvColumn, fold_text, title_names_context};

use super::{Pairs, Summary};
use crate::io::files::list_files;
use crate::io::table::{ARTIST, SONG, Table, USER};
use crate::pipeline::config::Dataset;

const PLAYLIST_TITLE: CsvColumn = &["playlisttitle", "playlistname", "title", "playlist", "name"];
const PLAYLIST_ID: CsvColumn = &["playlistid", "pid"];
const ALBUM: CsvColumn = &["album", "albumname", "albumid"];
/// Files are read this many at a time, since a million playlists are 30 GB of JSON.
const FILES_PER_BATCH: usize = 16;

struct Playlist {
    user: String,
    title: String,
    tracks: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "track_uri")]
    song: String,
    #[serde(rename = "artist_name")]
    artist: Option<String>,
    #[serde(rename = "album_name")]
    album: Option<String>,
}

pub(crate) fn read_pairs(
    paths: &[PathBuf],
    settings: &Dataset,
    summary: &mut Summary,
) -> Result<Pairs> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(if path.is_dir() {
            list_files(path, &["csv", "json", "tsv"])?
        } else {
            vec![path.clone()]
        });
    }
    let mut pairs = Pairs::new(&settings.contexts)?;
    let mut contexts_by_title: HashMap<String, Vec<usize>> = HashMap::new();
    let mut remaining = [0; 4];
    for files in files.chunks(FILES_PER_BATCH) {
        let playlists = files.par_iter().map(|path| read_file(path)).collect::<Result<Vec<_>>>()?;
        for Playlist { user, title, tracks } in playlists.into_iter().flatten() {
            let contexts = contexts_by_title
                .entry(title)
                .or_insert_with_key(|title| match_contexts(title, settings));
            let filter_results = [
                true,
                !contexts.is_empty(),
                tracks.len() <= settings.max_tracks,
                compute_dominant_fraction(&tracks) <= settings.max_share,
            ];
            let passed_filter_count = filter_results.iter().take_while(|&&passes| passes).count();
            remaining[..passed_filter_count].iter_mut().for_each(|count| *count += 1);
            if passed_filter_count == filter_results.len() {
                tracks
                    .iter()
                    .for_each(|entry| pairs.add_pair(&user, &entry.song, contexts.iter().copied()));
            }
        }
    }
    ensure!(
        remaining[0] > 0,
        "`data.playlists` must contain at least 1 playlist; got 0 in {paths:?}"
    );
    let steps = [
        "those whose title names no context".into(),
        format!("those of over {} tracks", settings.max_tracks),
        format!("those that are over {}% one artist or album", 100.0 * settings.max_share),
    ];
    steps.into_iter().zip(remaining.windows(2)).try_for_each(
        |(description, remaining): (String, _)| {
            summary.record_step(description, "playlists", remaining[0], remaining[1])
        },
    )?;
    Ok(pairs)
}

fn match_contexts(title: &str, settings: &Dataset) -> Vec<usize> {
    let matches_title = |context: &String| {
        let mut words = settings.keywords.get(context).into_iter().flatten().chain([context]);
        words.any(|word| title_names_context(title, &word.to_lowercase()))
    };
    (0..settings.contexts.len()).filter(|&index| matches_title(&settings.contexts[index])).collect()
}

/// The largest fraction of `tracks` that belongs to one artist or one album.
fn compute_dominant_fraction(tracks: &[Entry]) -> f64 {
    let mut counts: BTreeMap<(bool, String), usize> = BTreeMap::new();
    for Entry { artist, album, .. } in tracks {
        let names = [(false, artist), (true, album)].into_iter();
        names
            .filter_map(|(kind, name)| Some((kind, fold_text(name.as_ref()?))))
            .for_each(|key| *counts.entry(key).or_default() += 1);
    }
    counts.into_values().max().unwrap_or(0) as f64 / tracks.len().max(1) as f64
}

fn read_file(path: &Path) -> Result<Vec<Playlist>> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return read_slice(path).with_context(|| path.display().to_string());
    }
    let table = Table::open(path, &[USER, PLAYLIST_TITLE, SONG], |_| false)?;
    let [user, title, song] =
        [USER, PLAYLIST_TITLE, SONG].map(|column| table.get_required_column(column, 0));
    let [id, artist, album] = [PLAYLIST_ID, ARTIST, ALBUM].map(|column| table.find_column(column));
    let mut playlists: IndexMap<[String; 3], Vec<Entry>> = IndexMap::new();
    table.for_each(|row| {
        let key = [
            row.get_text(user)?,
            row.get(title).unwrap_or_default(),
            row.get(id).unwrap_or_default(),
        ];
        let [artist, album] = [artist, album].map(|column| row.get(column).map(Into::into));
        playlists.entry(key.map(Into::into)).or_default().push(Entry {
            song: row.get_text(song)?.into(),
            artist,
            album,
        });
        Ok(())
    })?;
    Ok(playlists
        .into_iter()
        .map(|([user, title, _], tracks)| Playlist { user, title, tracks })
        .collect())
}

/// The Million Playlist Dataset has no users, so each playlist is treated as one user.
fn read_slice(path: &Path) -> Result<Vec<Playlist>> {
    #[derive(Deserialize)]
    struct Slice {
        playlists: Vec<SlicePlaylist>,
    }
    #[derive(Deserialize)]
    struct SlicePlaylist {
        pid: u64,
        #[serde(default)]
        name: String,
        tracks: Vec<Entry>,
    }
    let text = std::fs::read_to_string(path)?;
    let playlists =
        serde_json::from_str::<Slice>(text.trim_start_matches('\u{feff}'))?.playlists.into_iter();
    Ok(playlists
        .map(|SlicePlaylist { pid, name, tracks }| Playlist {
            user: pid.to_string(),
            title: name,
            tracks,
        })
        .collect())
}

#[cfg(test)]
mod filter_results {
    use super::*;
    use crate::pipeline::config::Config;

    #[test]
    fn json_and_csv_pass_through_the_same_filters() {
        let directory = tempfile::tempdir().unwrap();
        let text = "dataset = { contexts = ['running', 'focus'], keywords.focus = ['studies'], max_tracks = 5 }";
        let settings = Config::parse(text, directory.path()).unwrap().dataset;
        // A title, its tracks, and how many artists and albums they cycle through.
        let playlists = [
            ("Runs", 4, 4, 4),
            ("Studying", 5, 5, 5),
            ("Rock", 4, 4, 4),
            ("run", 6, 6, 6),
            ("run 2", 4, 3, 4),
            ("run 3", 4, 4, 3),
        ];
        let (mut csv, mut json) = ("user,title,track,artist,album\n".to_owned(), Vec::new());
        for (pid, (name, len, artists, albums)) in playlists.into_iter().enumerate() {
            let tracks = (0..len).map(|n| {
                csv += &format!("{pid},{name},{n},a{},b{}\n", n % artists, n % albums);
                serde_json::json!({"track_uri": n.to_string(), "artist_name": format!("a{}", n % artists), "album_name": format!("b{}", n % albums)})
            });
            json.push(
                serde_json::json!({"pid": pid, "name": name, "tracks": tracks.collect::<Vec<_>>()}),
            );
        }
        for (name, text) in
            [("a.csv", csv), ("a.json", serde_json::json!({"playlists": json}).to_string())]
        {
            let (path, mut summary) = (directory.path().join(name), Summary::default());
            std::fs::write(&path, text).unwrap();
            let pairs = read_pairs(&[path], &settings, &mut summary).unwrap();
            assert_eq!(
                summary.steps.iter().map(|step| step.dropped).collect::<Vec<_>>(),
                [1, 1, 2]
            );
            assert_eq!(pairs.count_pairs_by_context(), [4, 5]);
        }
    }
}
