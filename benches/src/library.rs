//! A library of synthetic tracks, with one play per five tracks, 50 playlists and some lessons.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use tunewhen::personal::Play;
use tunewhen::playlist::{MixOptions, Query};
use tunewhen::{Library, Tagger};
use tunewhen_tests::{create_synthetic_library, create_track_id};

use crate::stopwatch::Stopwatch;

pub fn generate_history_csv(tracks: usize, play_count: u64) -> Result<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let now_s = UNIX_EPOCH.elapsed()?.as_secs();
    let plays = (0..play_count).map(|play| {
        let number = (random.f64().powi(3) * tracks as f64) as usize;
        format!(
            "Artist {},Song {number},{}\n",
            number / 4,
            now_s - play * 240 - (play / 20).min(10_000) * 80_000
        )
    });
    Ok(format!("artist,title,time\n{}", plays.collect::<String>()))
}

/// Creates the library if `path` does not exist, and writes the plays to a CSV file next to it.
pub fn time_operations(stopwatch: &mut Stopwatch, path: &Path, tracks: usize) -> Result<()> {
    let library = match path.exists() {
        true => Library::open(path, Tagger::new()?)?,
        false => create_synthetic_library(path, tracks),
    };
    let plays = path.with_extension("csv");
    std::fs::write(&plays, generate_history_csv(tracks, tracks as u64 / 5)?)?;
    let erase = || library.erase_profile(false);
    stopwatch.time("Erasing the profile", erase)?;
    stopwatch.time_with_setup("Importing the plays", erase, || {
        library.importer()?.import_path(&plays)
    })?;
    for number in 0..50 {
        let (title, ids) = (
            ["Running", "Mix"][number % 2],
            (0..50).map(|n| create_track_id((number * 101 + n * 2) % tracks)),
        );
        library.learn_playlist(&number.to_string(), title, &ids.collect::<Vec<_>>())?;
    }
    library.teach("focus", &[1, 3, 5, 7, 9].map(create_track_id), true)?;

    let playlist = |library: &Library, words: &str| {
        library.playlist(&Query { words: words.into(), ..Query::default() })
    };
    stopwatch.time("A playlist for a context", || playlist(&library, "running"))?;
    stopwatch
        .time("A playlist for three terms", || playlist(&library, "party electronic -metal"))?;
    let mut number = 0;
    stopwatch.time("A lesson, and the playlist that reflects it", || {
        number += 1;
        library.teach("running", &[create_track_id(number % tracks)], true)?;
        playlist(&library, "running")
    })?;
    stopwatch.time("Mixes", || library.mixes(&MixOptions::default()))?;
    let mut radio = library.radio(&Query { words: "running".into(), ..Query::default() })?;
    stopwatch.time("A radio's next track", || radio.next_track())?;
    stopwatch.time("What to play now", || library.suggest_at(SystemTime::now()))?;
    let embedding = vec![0.5; Tagger::new()?.manifest().embedding_size];
    stopwatch.time("A personal result", || library.personalise(&embedding, None))?;
    stopwatch.time("Exporting the profile", || library.export_profile())?;
    stopwatch.time("Opening the file, a play and a playlist", || {
        let library = Library::open(path, Tagger::new()?)?;
        library.record_play(&create_track_id(0), Play::now())?;
        playlist(&library, "running")
    })
}
