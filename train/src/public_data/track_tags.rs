use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};

use super::sets::LASTFM_TAGS;
use super::{DataDirectory, TrackName, read_text};
use crate::stats::mean_row;

/// Last.fm's tags for 75,000 radio tracks (Chen et al. 2012), as vectors over a vocabulary.
pub(crate) struct TrackTags {
    pub by_track: BTreeMap<TrackName, Vec<f32>>,
    /// The mean over each artist's tracks.
    pub by_artist: BTreeMap<String, Vec<f32>>,
}

impl TrackTags {
    /// Excludes tracks with no tag in `vocabulary`.
    pub(crate) fn read(data: &DataDirectory, vocabulary: &[String]) -> Result<Self> {
        let directory = data.fetch_source(&LASTFM_TAGS)?;
        let read_file = |name: &str| read_text(&directory.join(name));
        let (tag_names, songs, tags) =
            (read_file("tag_hash.txt")?, read_file("song_hash.txt")?, read_file("tags.txt")?);
        let tag_entries = tag_names.lines().filter_map(|line| line.split_once(", "));
        let ids: HashMap<String, &str> =
            tag_entries.map(|(id, name)| (name.trim().to_lowercase(), id)).collect();
        let vocabulary_ids: Vec<_> = vocabulary.iter().map(|tag| ids.get(tag)).collect();

        let mut by_track = BTreeMap::new();
        let mut vectors_by_artist: BTreeMap<String, Vec<Vec<f32>>> = BTreeMap::new();
        for (line, (song, tags)) in songs.lines().zip(tags.lines()).enumerate() {
            let mut fields = song.split('\t').skip(1);
            let (title, artist) = (fields.next().zip(fields.next())).with_context(|| {
                format!(
                    "song_hash.txt, line {}: expected an id, a title and an artist; got {song:?}",
                    line + 1
                )
            })?;
            let tags: Vec<&str> = tags.split_whitespace().collect();
            let encode_tag = |id: &Option<&&str>| f32::from(id.is_some_and(|id| tags.contains(id)));
            let vector: Vec<f32> = vocabulary_ids.iter().map(encode_tag).collect();
            if vector.contains(&1.0) {
                let name = TrackName::new(artist, title);
                vectors_by_artist.entry(name.artist.clone()).or_default().push(vector.clone());
                by_track.insert(name, vector);
            }
        }
        let by_artist = vectors_by_artist.into_iter().map(|(name, rows)| (name, mean_row(&rows)));
        Ok(Self { by_track, by_artist: by_artist.collect() })
    }
}
