//! Personal ranking, the radio and similarity, through a library of 4Q's clips.

mod held_out_artists;
mod similarity;
mod simulated_users;

use std::time::{Duration, SystemTime};

use anyhow::Result;
use tunewhen::audio::Metadata;
use tunewhen::library::TrackId;
use tunewhen::personal::Play;
use tunewhen::playlist::{Length, Pick, Query};
use tunewhen::{Library, Tagger, Tagging};

use crate::public_data::{DataDirectory, FourQ};
use crate::stats::Rows;

const TOP: usize = 25;
const DAY: Duration = Duration::from_hours(24);

struct ClipLibrary<'a> {
    library: Library,
    four_q: &'a FourQ,
    /// With no history.
    taggings: Vec<Tagging>,
}

pub(crate) fn evaluate_personalisation(
    data: &DataDirectory,
    tagger: &Tagger,
    four_q: &FourQ,
    embeddings: &Rows,
) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let library = Library::open(directory.path().join("library"), tagger.clone())?;
    for (clip, (embedding, [artist, title])) in embeddings.iter().zip(&four_q.names).enumerate() {
        let (artist, title) = (Some(artist.clone()), Some(title.clone()));
        let metadata = Metadata { artist, title, ..Metadata::default() };
        library.add_embedding(&clip.to_string(), embedding, 30.0, metadata)?;
    }
    let taggings = embeddings.iter().map(|it| tagger.score(it)).collect::<Result<_, _>>()?;
    let clips = ClipLibrary { library, four_q, taggings };
    similarity::evaluate_new_context(&clips)?;
    similarity::evaluate_two_genres(&clips)?;
    similarity::evaluate_seed_tracks(&clips, embeddings)?;
    simulated_users::evaluate_quadrant_radio(&clips)?;
    if !tagger.manifest().contexts.names.is_empty() {
        simulated_users::evaluate_workout_radio(&clips)?;
        simulated_users::evaluate_fans(&clips)?;
        simulated_users::evaluate_exposure(&clips)?;
        held_out_artists::evaluate_held_out_artists(data, &clips)?;
    }
    Ok(())
}

impl ClipLibrary<'_> {
    fn list_clips(&self, predicate: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.taggings.len()).filter(|&clip| predicate(clip)).collect()
    }

    fn has_genre(&self, clip: usize, genre: &str) -> bool {
        self.four_q.genres[clip].iter().any(|it| it == genre)
    }

    /// 4Q has no such genre, so this is by the model's own tags.
    fn is_metal_or_punk(&self, clip: usize) -> bool {
        let tags = self.taggings[clip].tags.clear();
        tags.iter().any(|(tag, _)| ["metal", "heavy metal", "punk"].contains(tag))
    }
}

fn create_id(clip: usize) -> TrackId {
    TrackId::App(clip.to_string())
}

fn create_ids(clips: &[usize]) -> Vec<TrackId> {
    clips.iter().copied().map(create_id).collect()
}

fn parse_clip(pick: &Pick) -> Result<usize> {
    Ok(pick.track.id.to_string().parse()?)
}

fn create_query(words: &str, track_count: usize, seed: u64) -> Query {
    Query {
        words: words.into(),
        length: Length::Tracks(track_count),
        seed: Some(seed),
        ..Query::default()
    }
}

fn list_picked_clips(library: &Library, query: &Query) -> Result<Vec<usize>> {
    library.playlist(query)?.picks.iter().map(parse_clip).collect()
}

fn record_play(library: &Library, clip: usize, age: Duration, skipped: bool) -> Result<()> {
    let play = Play { at: SystemTime::now() - age, context: None, skipped };
    Ok(library.record_play(&create_id(clip), play)?)
}

fn count_shared(first: &[usize], second: &[usize]) -> usize {
    first.iter().filter(|clip| second.contains(clip)).count()
}

fn compute_share(clips: &[usize], predicate: impl Fn(usize) -> bool) -> f64 {
    clips.iter().filter(|&&clip| predicate(clip)).count() as f64 / clips.len().max(1) as f64
}
