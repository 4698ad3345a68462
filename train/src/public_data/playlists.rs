//! How often real listeners put each track in a playlist of each context.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use serde::Deserialize;
use tunewhen::internal::{CONTEXT_KEYWORDS, find_contexts};

use super::sets::{DEEZER_COUNTS, DEEZER_NAMES, MILLION_PLAYLISTS};
use super::{DataDirectory, TrackName, read_csv, read_text};
use crate::io::files::{list_files, map_paths};

pub(crate) const CONTEXTS: usize = CONTEXT_KEYWORDS.len();

pub(crate) type Counts = BTreeMap<TrackName, [f32; CONTEXTS]>;

pub(crate) struct Playlist {
    pub title: String,
    /// Set only if the title matches exactly one context.
    pub context: Option<usize>,
    pub tracks: BTreeSet<TrackName>,
}

/// Deezer's counts, and those of `playlists`.
pub(crate) fn count_contexts<'a>(
    data: &DataDirectory,
    playlists: impl IntoIterator<Item = &'a Playlist>,
) -> Result<Counts> {
    let mut counts = Counts::new();
    add_deezer_counts(data, &mut counts)?;
    for playlist in playlists {
        let Some(context) = playlist.context else { continue };
        playlist
            .tracks
            .iter()
            .for_each(|name| counts.entry(name.clone()).or_default()[context] += 1.0);
    }
    counts.retain(|name, counts| !name.artist.is_empty() && counts.iter().any(|&n| n > 0.0));
    Ok(counts)
}

fn add_deezer_counts(data: &DataDirectory, counts: &mut Counts) -> Result<()> {
    #[derive(Deserialize)]
    struct Named {
        dzr_sng_id: u64,
        artist_name: String,
        track_name: String,
    }
    let mut names = HashMap::new();
    for path in list_files(&data.fetch_source(&DEEZER_NAMES)?, &["csv"])? {
        for row in read_csv::<Named>(&path)? {
            names.insert(row.dzr_sng_id, TrackName::new(&row.artist_name, &row.track_name));
        }
    }
    let table = data.fetch_source(&DEEZER_COUNTS)?.join("balanced_ground_truth_track_count.csv");
    for row in read_csv::<HashMap<String, u64>>(&table)? {
        let get_column = |name: &str| {
            row.get(name).with_context(|| format!("expected a `{name}` column in {table:?}"))
        };
        if let Some(name) = names.get(get_column("song_id")?) {
            let counts = counts.entry(name.clone()).or_default();
            for (count, (context, _)) in counts.iter_mut().zip(CONTEXT_KEYWORDS) {
                *count += *get_column(context)? as f32;
            }
        }
    }
    Ok(())
}

/// From the Million Playlist Dataset.
pub(crate) fn read_playlists(data: &DataDirectory) -> Result<Vec<Playlist>> {
    #[derive(Deserialize)]
    struct Slice {
        playlists: Vec<Named>,
    }
    #[derive(Deserialize)]
    struct Named {
        name: String,
        tracks: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        artist_name: String,
        track_name: String,
    }
    let slices =
        map_paths(&list_files(&data.fetch_source(&MILLION_PLAYLISTS)?, &["json"])?, |path| {
            let playlists = serde_json::from_str::<Slice>(&read_text(path)?)?.playlists.into_iter();
            let playlist = |Named { name, tracks }| Playlist {
                context: <[usize; 1]>::try_from(find_contexts(&name)).ok().map(|[context]| context),
                tracks: tracks
                    .iter()
                    .map(|t: &Entry| TrackName::new(&t.artist_name, &t.track_name))
                    .collect(),
                title: name,
            };
            Ok(playlists.map(playlist).collect::<Vec<_>>())
        })?;
    Ok(slices.into_iter().flatten().collect())
}
