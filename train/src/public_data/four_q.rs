use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::sets::FOUR_Q;
use super::{DataDirectory, TrackName, read_csv};

const MIN_CLIPS_PER_MOOD: usize = 20;

/// 900 clips with AllMusic's moods (Panda et al. 2018), as columns.
pub(crate) struct FourQ {
    pub paths: Vec<PathBuf>,
    /// Artist and title, as they are written.
    pub names: Vec<[String; 2]>,
    /// Normalised as in [`TrackName`].
    pub artists: Vec<String>,
    /// From 0, for Q1: happy, tense, sad, calm.
    pub quadrants: Vec<usize>,
    pub moods: Vec<Vec<String>>,
    pub genres: Vec<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Row {
    song: String,
    artist: String,
    title: String,
    quadrant: Quadrant,
    moods_str: String,
    genres_str: String,
}

#[derive(Clone, Copy, Deserialize)]
enum Quadrant {
    Q1,
    Q2,
    Q3,
    Q4,
}

impl FourQ {
    pub(crate) fn read(data: &DataDirectory) -> Result<Self> {
        let directory = data.fetch_source(&FOUR_Q)?;
        let rows: Vec<Row> = read_csv(&directory.join("panda_dataset_taffc_metadata.csv"))?;
        let moods =
            |row: &Row| row.moods_str.split(';').map(|mood| mood.trim().to_lowercase()).collect();
        // A few clips have no artist or no title.
        let names = |row: &Row| {
            [&row.artist, &row.title]
                .map(|name| if name.trim().is_empty() { &row.song } else { name }.clone())
        };
        Ok(Self {
            paths: rows
                .iter()
                .map(|row| directory.join(format!("musics/{}.mp3", row.song)))
                .collect(),
            names: rows.iter().map(names).collect(),
            artists: rows.iter().map(|row| TrackName::new(&row.artist, "").artist).collect(),
            quadrants: rows.iter().map(|row| row.quadrant as usize).collect(),
            moods: rows.iter().map(moods).collect(),
            genres: rows
                .iter()
                .map(|row| row.genres_str.split("; ").map(String::from).collect())
                .collect(),
        })
    }

    /// The moods with enough clips to learn, in alphabetical order.
    pub(crate) fn common_moods(&self) -> Vec<String> {
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        self.moods.iter().flatten().for_each(|mood| *counts.entry(mood).or_default() += 1);
        counts.retain(|_, count| *count >= MIN_CLIPS_PER_MOOD);
        counts.into_keys().cloned().collect()
    }

    /// For each clip, 1 for each of `names` that it has and 0 for the rest.
    pub(crate) fn mood_matrix(&self, names: &[String]) -> Vec<Vec<f32>> {
        let row = |moods: &Vec<String>| names.iter().map(|n| moods.contains(n).into()).collect();
        self.moods.iter().map(row).collect()
    }
}
