//! Users who play or skip clips by a fixed rule.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use fastrand::Rng;
use tunewhen::Library;
use tunewhen::playlist::{Feedback, Query};

use super::super::markdown::{print_mean_with_interval, print_row};
use super::{
    ClipLibrary, DAY, TOP, compute_share, count_shared, create_query, list_picked_clips,
    parse_clip, record_play,
};
use crate::stats::mean;

const RADIO_TRACKS: usize = 30;
const QUADRANT_TRIALS: u64 = 200;
const WORKOUT_TRIALS: u64 = 40;
const FAN_PLAYS: usize = 2_000;
const PLAYLISTS: u64 = 30;

/// Returns whether each track was accepted.
fn run_radio(
    library: &Library,
    query: &Query,
    accepts: impl Fn(usize) -> bool,
) -> Result<Vec<bool>> {
    let mut radio = library.radio(query)?;
    let serve_track = |_| {
        let pick = radio.next_track()?.context("the radio must have a track")?;
        let is_accepted = accepts(parse_clip(&pick)?);
        let feedback = if is_accepted { Feedback::Played } else { Feedback::Skipped };
        radio.record_feedback(&pick.track.id, feedback)?;
        Ok(is_accepted)
    };
    (0..RADIO_TRACKS).map(serve_track).collect()
}

pub(super) fn evaluate_quadrant_radio(clips: &ClipLibrary) -> Result<()> {
    let run_trial = |trial: u64| {
        let library = clips.library.for_user(&format!("quadrant {trial}"))?;
        let accepts = |clip: usize| clips.four_q.quadrants[clip] as u64 == trial % 4;
        let accepted = run_radio(&library, &create_query("", 0, trial), accepts)?;
        Ok(mean(accepted[10..].iter().map(|&it| it.into())))
    };
    let shares = (0..QUADRANT_TRIALS).map(run_trial).collect::<Result<Vec<_>>>()?;
    print_mean_with_interval("Radio for one quadrant: tracks 11 to 30 accepted", &shares);
    Ok(())
}

pub(super) fn evaluate_workout_radio(clips: &ClipLibrary) -> Result<()> {
    let run_trial = |trial: u64| {
        let library = clips.library.for_user(&format!("workout {trial}"))?;
        let query = create_query("workout", 0, trial);
        let accepted = run_radio(&library, &query, |clip| !clips.is_metal_or_punk(clip))?;
        Ok(accepted.iter().filter(|&&is_accepted| !is_accepted).count() as f64)
    };
    let skip_counts = (0..WORKOUT_TRIALS).map(run_trial).collect::<Result<Vec<_>>>()?;
    print_mean_with_interval("Workout radio: metal and punk skipped in 30 tracks", &skip_counts);
    print_row("The most in one trial", skip_counts.into_iter().fold(0.0, f64::max));
    Ok(())
}

/// Each fan plays random clips of a genre over half a year.
pub(super) fn evaluate_fans(clips: &ClipLibrary) -> Result<()> {
    let mut rng = Rng::with_seed(0);
    let mut create_fan = |name: &str, liked: &[usize]| -> Result<Library> {
        let library = clips.library.for_user(name)?;
        for _ in 0..FAN_PLAYS {
            let clip = *rng.choice(liked).context("4Q must have clips of the genre")?;
            record_play(&library, clip, DAY.mul_f64(180.0 * rng.f64()), false)?;
        }
        Ok(library)
    };
    let metal = clips.list_clips(|clip| clips.is_metal_or_punk(clip));
    let jazz = clips.list_clips(|clip| clips.has_genre(clip, "Jazz"));
    let fans = [create_fan("metal", &metal)?, create_fan("jazz", &jazz)?];
    for context in ["relax", "work", "car"] {
        for ranked in [true, false] {
            let query = Query { ranked, ..create_query(context, TOP, 0) };
            let [first, second] =
                [list_picked_clips(&fans[0], &query)?, list_picked_clips(&fans[1], &query)?];
            let (kind, overlap) =
                (if ranked { "ranked" } else { "playlist" }, count_shared(&first, &second));
            let lengths = [first.len(), second.len()];
            println!(
                "| Metal and jazz fans, {context}, {kind}: overlap; lengths | {overlap}; {lengths:?} |"
            );
        }
    }
    let both = create_fan("both", &[&metal[..], &jazz].concat())?;
    let picks = list_picked_clips(&both, &create_query("", TOP, 0))?;
    for (genre, liked) in [("metal", metal), ("jazz", jazz)] {
        let share = compute_share(&picks, |clip| liked.contains(&clip));
        print_row(&format!("A fan of both, with no words: share of {genre}"), share);
    }
    Ok(())
}

pub(super) fn evaluate_exposure(clips: &ClipLibrary) -> Result<()> {
    let list_playlists = |library: &Library| -> Result<Vec<Vec<usize>>> {
        (0..PLAYLISTS)
            .map(|seed| list_picked_clips(library, &create_query("relax", TOP, seed)))
            .collect()
    };
    let used = BTreeSet::from_iter(list_playlists(&clips.library)?.concat()).len();
    let fitting = list_picked_clips(&clips.library, &create_query("relax", 5_000, 0))?.len();
    println!("| Clips in 30 relax playlists; clips that fit | {used}; {fitting} |");

    let skipper = clips.library.for_user("skipper")?;
    let best = list_picked_clips(&skipper, &Query { ranked: true, ..create_query("relax", 5, 0) })?;
    for day in 30..50 {
        best.iter().try_for_each(|&clip| record_play(&skipper, clip, day * DAY, true))?;
    }
    let has_skipped = |picks: Vec<usize>| f64::from(count_shared(&picks, &best) > 0);
    let share = mean(list_playlists(&skipper)?.into_iter().map(has_skipped));
    print_row("Playlists with one of the 5 best clips, each skipped 20 times", share);

    let count_repeats = |seed: u64| {
        let library = clips.library.for_user(&format!("repeater {seed}"))?;
        let query =
            create_query(["relax", "workout", "party", "car"][seed as usize % 4], TOP, seed);
        let played = list_picked_clips(&library, &query)?;
        played.iter().try_for_each(|&clip| record_play(&library, clip, Duration::ZERO, false))?;
        Ok(count_shared(&played, &list_picked_clips(&library, &query)?) as f64)
    };
    let repeats = (0..PLAYLISTS).map(count_repeats).collect::<Result<Vec<_>>>()?;
    print_row(
        "The most clips of the playlist just played in the next 25",
        repeats.into_iter().fold(0.0, f64::max),
    );
    Ok(())
}
