//! Joins mood labels to tracks by fuzzy matching of artist and title.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tunewhen::internal::{CsvColumn, fold_text, normalise_name};

use crate::io::table::{ARTIST, Table};
use crate::pipeline::catalogue::{Catalogue, DURATION, TITLE, Track, read_duration};
use crate::pipeline::config::Moods;

const MOODS: CsvColumn = &["moods", "mood", "tags", "labels"];

/// Each song's moods.
pub(crate) type MoodsBySong = BTreeMap<String, BTreeSet<String>>;

/// Track counts by match result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct MatchCounts {
    pub exact: usize,
    pub fuzzy: usize,
    /// The names matched, but the durations did not.
    pub wrong_length: usize,
    pub unmatched: usize,
}

struct Label {
    /// Artist and title.
    names: [String; 2],
    duration_s: Option<f64>,
    moods: BTreeSet<String>,
}

pub(crate) fn join_labels(
    path: &Path,
    catalogue: &Catalogue,
    settings: &Moods,
) -> Result<(MoodsBySong, MatchCounts)> {
    let labels = read_labels(path)?;
    let mut index: HashMap<(usize, String), Vec<&Label>> = HashMap::new();
    labels.iter().for_each(|label| {
        get_blocking_keys(&label.names)
            .for_each(|blocking_key| index.entry(blocking_key).or_default().push(label))
    });
    let find_candidates = |track: &Track| {
        let track_names = normalise_names(&track.artist, &track.title);
        let candidates = get_blocking_keys(&track_names)
            .filter_map(|blocking_key| index.get(&blocking_key))
            .flatten();
        let scored = candidates.map(|&label| {
            (
                compute_similarity(&track_names[0], &label.names[0])
                    .min(compute_similarity(&track_names[1], &label.names[1])),
                label,
            )
        });
        scored.filter(|&(similarity, _)| similarity >= settings.min_similarity).collect::<Vec<_>>()
    };
    let tracks: Vec<_> =
        catalogue.tracks.iter().filter(|(_, track)| !track.title.is_empty()).collect();
    let candidates: Vec<_> = tracks.par_iter().map(|(_, track)| find_candidates(track)).collect();

    let (mut moods_by_song, mut match_counts) = (MoodsBySong::new(), MatchCounts::default());
    for ((song, track), candidates) in tracks.into_iter().zip(candidates) {
        let compute_duration_gap_s = |label: &Label| {
            track.duration_s.zip(label.duration_s).map_or(0.0, |(a, b)| (a - b).abs())
        };
        let duration_matches = candidates
            .iter()
            .filter(|(_, label)| compute_duration_gap_s(label) <= settings.max_duration_gap_s);
        let best_similarity =
            duration_matches.clone().map(|&(similarity, _)| similarity).reduce(f64::max);
        *match best_similarity {
            Some(1.0) => &mut match_counts.exact,
            Some(_) => &mut match_counts.fuzzy,
            None if candidates.is_empty() => &mut match_counts.unmatched,
            None => &mut match_counts.wrong_length,
        } += 1;
        // A file may give each of a track's moods a row of its own.
        for (_, label) in
            duration_matches.filter(|&&(similarity, _)| Some(similarity) == best_similarity)
        {
            moods_by_song.entry(song.clone()).or_default().extend(label.moods.iter().cloned());
        }
    }
    ensure!(
        !moods_by_song.is_empty(),
        "`data.mood_labels` must match at least 1 artist and title of `data.tracks`; got 0 matches in {}",
        path.display()
    );
    Ok((moods_by_song, match_counts))
}

fn read_labels(path: &Path) -> Result<Vec<Label>> {
    let table = Table::open(path, &[ARTIST, TITLE, MOODS], |_| false)?;
    let ([artist, title, moods], duration) = (
        [ARTIST, TITLE, MOODS].map(|column| table.get_required_column(column, 0)),
        table.find_column(DURATION),
    );
    let mut labels = Vec::new();
    table.for_each(|row| {
        let mood_text = row.get(moods).unwrap_or_default().to_lowercase();
        let moods = mood_text
            .split([';', '|', ','])
            .map(str::trim)
            .filter(|mood| !mood.is_empty())
            .map(Into::into)
            .collect();
        labels.push(Label {
            names: normalise_names(&row.get_text(artist)?, &row.get_text(title)?),
            duration_s: read_duration(row, duration)?,
            moods,
        });
        Ok(())
    })?;
    Ok(labels)
}

/// A name that normalises to the empty string is only case-folded.
fn normalise_names(artist: &str, title: &str) -> [String; 2] {
    [artist, title].map(|name| {
        Some(normalise_name(name))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| fold_text(name))
    })
}

/// Blocking keys: names are compared only if they share the artist, the title, or the first three
/// characters of both.
fn get_blocking_keys(
    [artist, title]: &[String; 2],
) -> impl Iterator<Item = (usize, String)> + use<> {
    let prefixes = artist.chars().take(3).chain(title.chars().take(3)).collect();
    [artist.clone(), title.clone(), prefixes].into_iter().enumerate()
}

/// Names with different digits score 0: "Part 1" and "Part 2" are different tracks.
fn compute_similarity(one: &str, other: &str) -> f64 {
    let extract_digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    if extract_digits(one) == extract_digits(other) {
        strsim::normalized_damerau_levenshtein(one, other)
    } else {
        0.0
    }
}

#[test]
fn labels_match_similar_names_with_durations_within_ten_seconds() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rows = "Artist,Title,Duration,Moods\nThe Placeholders,Café Example (Live),3:20,Warm; Calm\nPlaceholders,Cafe Example,200,Dry\nPlaceholders,Long Example Part 1,100,Sad";
    std::fs::write(&file, rows).unwrap();
    let tracks = [
        ("placeholders", "CAFE EXAMPLE", 210.0),
        ("Placeholdres", "Cafe Exampel", 195.0),
        ("Placeholders", "Cafe Example", 210.5),
        ("Placeholders", "Long Example Part 2", 100.0),
        ("Others", "Cafe Example", 200.0),
    ];
    let track = |(n, (artist, title, seconds)): (usize, (&str, &str, f64))| {
        (
            n.to_string(),
            Track {
                artist: artist.into(),
                title: title.into(),
                duration_s: Some(seconds),
                ..Track::default()
            },
        )
    };
    let catalogue =
        Catalogue { tracks: tracks.into_iter().enumerate().map(track).collect(), metadata_hash: 0 };
    let settings = crate::pipeline::config::Config::parse("", "".as_ref()).unwrap().moods;
    let (moods_by_song, match_counts) = join_labels(file.path(), &catalogue, &settings).unwrap();
    assert_eq!(match_counts, MatchCounts { exact: 1, fuzzy: 1, wrong_length: 1, unmatched: 2 });
    assert_eq!(Vec::from_iter(&moods_by_song["1"]), ["calm", "dry", "warm"]);
}
