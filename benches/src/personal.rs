//! Personal playlists, the radio and mixes, on a library with ten plays for each track.

use std::path::Path;

use anyhow::{Context, Result};
use tunewhen::personal::Play;
use tunewhen::playlist::{Feedback, MixOptions, Query};
use tunewhen::{Library, Tagger};
use tunewhen_tests::{create_synthetic_library, create_track_id};

use crate::library::generate_history_csv;
use crate::stopwatch::Stopwatch;

/// Creates the library if `path` does not exist.
pub fn time_operations(stopwatch: &mut Stopwatch, path: &Path, tracks: usize) -> Result<()> {
    if !path.exists() {
        let history = generate_history_csv(tracks, 10 * tracks as u64)?;
        let library = create_synthetic_library(path, tracks);
        library.importer()?.import_bytes(history.as_bytes(), "history.csv".as_ref())?;
    }
    let library = Library::open(path, Tagger::new()?)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut record_play = || {
        let play = Play { skipped: random.bool(), ..Play::now() };
        library.record_play(&create_track_id(random.usize(..tracks)), play)
    };
    let running = Query { words: "running".into(), ..Query::default() };
    let ends = (create_track_id(0), create_track_id(1));
    for (name, query) in [
        ("A playlist for a context, after a play", &running),
        ("The same with no words", &Query::default()),
        ("The same like a track", &Query { like: vec![create_track_id(1)], ..Query::default() }),
        ("The same from one track to another", &Query { path: Some(ends), ..Query::default() }),
    ] {
        stopwatch.time_with_setup(name, &mut record_play, || library.playlist(query))?;
    }
    stopwatch
        .time_with_setup("Mixes", &mut record_play, || library.mixes(&MixOptions::default()))?;
    stopwatch.time("Similar artists", || library.similar_artists("Artist 1", 10))?;
    stopwatch.time("Starting a radio", || library.radio(&running))?;

    for (name, query) in [
        ("The radio's next track for a context, after feedback", &running),
        ("The same with no words, after feedback", &Query::default()),
    ] {
        let radio = std::cell::RefCell::new(library.radio(query)?);
        let mut feedback = [Feedback::Played, Feedback::Skipped].into_iter().cycle();
        let record_feedback = || {
            let mut radio = radio.borrow_mut();
            let pick = radio.next_track()?.context("the radio must have a track")?;
            Ok(radio
                .record_feedback(&pick.track.id, feedback.next().unwrap_or(Feedback::Played))?)
        };
        stopwatch.time_with_setup(name, record_feedback, || {
            anyhow::Ok(radio.borrow_mut().next_track()?)
        })?;
    }
    Ok(())
}
