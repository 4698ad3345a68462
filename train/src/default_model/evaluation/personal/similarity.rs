//! Taught contexts and seed tracks.

use anyhow::Result;
use fastrand::Rng;
use tunewhen::internal::{dot, normalise_length};
use tunewhen::playlist::Query;

use super::super::markdown::{print_mean_with_interval, print_row};
use super::{ClipLibrary, compute_share, create_id, create_ids, create_query, list_picked_clips};
use crate::stats::{Rows, mean, mean_row};

const EXAMPLES: usize = 5;
const TOP: usize = 20;
const QUADRANT_TRIALS: usize = 1_000;
const GENRE_TRIALS: usize = 200;
const GENRES: [&str; 2] = ["Rap", "Country"];
const NEIGHBOURS: usize = 10;

/// Teaches five clips of a quadrant.
pub(super) fn evaluate_new_context(clips: &ClipLibrary) -> Result<()> {
    let mut rng = Rng::with_seed(0);
    let run_trial = |trial: usize| {
        let is_relevant = |clip: usize| clips.four_q.quadrants[clip] == trial % 4;
        let examples = rng.choose_multiple(clips.list_clips(is_relevant), EXAMPLES);
        Ok(compute_share(&rank_for_examples(clips, &examples)?, is_relevant))
    };
    let precisions = (0..QUADRANT_TRIALS).map(run_trial).collect::<Result<Vec<_>>>()?;
    print_mean_with_interval("New context from 5 examples, precision at 20", &precisions);
    Ok(())
}

pub(super) fn evaluate_two_genres(clips: &ClipLibrary) -> Result<()> {
    let mut rng = Rng::with_seed(0);
    let run_trial = |_| {
        let examples = GENRES.map(|genre| {
            rng.choose_multiple(clips.list_clips(|clip| clips.has_genre(clip, genre)), EXAMPLES)
        });
        let picks = rank_for_examples(clips, &examples.concat())?;
        Ok(GENRES.map(|genre| compute_share(&picks, |clip| clips.has_genre(clip, genre))))
    };
    let shares = (0..GENRE_TRIALS).map(run_trial).collect::<Result<Vec<_>>>()?;
    for (index, genre) in GENRES.iter().enumerate() {
        let measure = format!("5 rap and 5 country examples: {genre}'s share of the top 20");
        print_mean_with_interval(&measure, &Vec::from_iter(shares.iter().map(|it| it[index])));
    }
    let has_both = shares.iter().map(|shares| shares.iter().all(|&share| share >= 0.25).into());
    print_row("Trials in which both have a quarter", mean(has_both));
    Ok(())
}

/// The best clips by other artists for a context that is taught from `examples`.
fn rank_for_examples(clips: &ClipLibrary, examples: &[usize]) -> Result<Vec<usize>> {
    let (library, artists) = (clips.library.for_user("teacher")?, &clips.four_q.artists);
    library.undo_lessons("mine", &[])?;
    library.teach("mine", &create_ids(examples), true)?;
    let unseen = clips.list_clips(|clip| examples.iter().all(|&it| artists[it] != artists[clip]));
    let among = Some(create_ids(&unseen));
    list_picked_clips(&library, &Query { among, ranked: true, ..create_query("mine", TOP, 0) })
}

/// Each clip whose artist has another is a seed. The user has no history, so only audio counts.
pub(super) fn evaluate_seed_tracks(clips: &ClipLibrary, embeddings: &Rows) -> Result<()> {
    let (artists, centre) = (&clips.four_q.artists, mean_row(embeddings));
    let subtract_centre = |it: &Vec<f32>| it.iter().zip(&centre).map(|(a, b)| a - b).collect();
    let units: Vec<_> = embeddings.iter().map(subtract_centre).map(normalise_length).collect();
    let has_other_clip =
        |clip: usize| artists.iter().filter(|it| **it == artists[clip]).count() > 1;
    let run_trial = |seed: usize| {
        let query =
            Query { like: vec![create_id(seed)], ..create_query("", NEIGHBOURS, seed as u64) };
        let others = clips.list_clips(|clip| clip != seed).into_iter();
        let mut cosines: Vec<_> =
            others.map(|clip| (dot(&units[seed], &units[clip]), clip)).collect();
        cosines.sort_by(|a, b| b.0.total_cmp(&a.0));
        let lists = [
            cosines[..NEIGHBOURS].iter().map(|&(_, clip)| clip).collect(),
            list_picked_clips(&clips.library, &Query { ranked: true, ..query.clone() })?,
            list_picked_clips(&clips.library, &query)?,
        ];
        Ok(lists.map(|list| f64::from(list.iter().any(|&clip| artists[clip] == artists[seed]))))
    };
    let seeds = clips.list_clips(|clip| !artists[clip].is_empty() && has_other_clip(clip));
    let hits = seeds.into_iter().map(run_trial).collect::<Result<Vec<_>>>()?;
    for (index, method) in ["centred cosine", "like, ranked", "like"].iter().enumerate() {
        let measure = format!("Same artist in the top 10 of {} seeds: {method}", hits.len());
        print_mean_with_interval(&measure, &Vec::from_iter(hits.iter().map(|it| it[index])));
    }
    Ok(())
}
