//! Whether half of a HetRec user's artists lead to the other half.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;
use tunewhen::Library;
use tunewhen::playlist::Query;

use super::super::markdown::print_with_interval;
use super::{
    ClipLibrary, DAY, TOP, compute_share, create_ids, create_query, list_picked_clips, record_play,
};
use crate::public_data::{DataDirectory, HetRec};
use crate::stats::mean;

const CONTEXTS: [&str; 4] = ["relax", "workout", "party", "car"];
const MIN_ARTISTS: usize = 6;
/// HetRec counts plays by artist, with no times. Each clip of a history is played this often.
const PLAYS_PER_CLIP: u32 = 3;
/// Each user is compared with this many others.
const OTHER_USERS: usize = 4;

struct User {
    library: Library,
    history: Vec<usize>,
    held_out: Vec<usize>,
}

/// The held-out share with the user's own history, with none, and with another's; and the mean
/// neutral percentile of their own picks.
type Scores = [f64; 4];

pub(super) fn evaluate_held_out_artists(data: &DataDirectory, clips: &ClipLibrary) -> Result<()> {
    let users = create_users(&HetRec::read(data, &[])?, clips)?;
    // The constants of the ranking are tuned on the even-numbered users.
    for (start, half, ranked, excludes_history) in [
        (0, "tuning", true, true),
        (0, "tuning", false, true),
        (1, "test", true, true),
        (1, "test", false, true),
        (1, "test", true, false),
    ] {
        let users: Vec<&User> = users.iter().skip(start).step_by(2).collect();
        let score = |index: usize| {
            let others = (1..=OTHER_USERS).map(|offset| users[(index + offset) % users.len()]);
            score_user(clips, users[index], others.collect(), ranked, excludes_history)
        };
        let scores = (0..users.len()).map(score).collect::<Result<Vec<Scores>>>()?;
        let kind = if ranked { "ranked" } else { "playlists" };
        let candidates = if excludes_history { "" } else { ", played clips included" };
        let prefix = format!("{} {half} users, {kind}{candidates}", users.len());
        let average = |sample: &[&Scores], index: usize| mean(sample.iter().map(|it| it[index]));
        print_with_interval(&format!("{prefix}: held-out share"), &scores, |it| average(it, 0));
        print_with_interval("Its ratio to no history", &scores, |it| {
            average(it, 0) / average(it, 1)
        });
        print_with_interval("Its ratio to another user's", &scores, |it| {
            average(it, 0) / average(it, 2)
        });
        print_with_interval("Mean neutral context percentile", &scores, |it| average(it, 3));
    }
    Ok(())
}

fn create_users(hetrec: &HetRec, clips: &ClipLibrary) -> Result<Vec<User>> {
    let (mut users, mut rng, clip_artists) = (Vec::new(), Rng::with_seed(0), &clips.four_q.artists);
    for listener in &hetrec.listeners {
        let names = listener.plays.iter().filter_map(|(artist, _)| hetrec.artist_names.get(artist));
        let names = names.filter(|name| !name.is_empty() && clip_artists.contains(name));
        let mut artists = Vec::from_iter(BTreeSet::from_iter(names));
        if artists.len() < MIN_ARTISTS {
            continue;
        }
        rng.shuffle(&mut artists);
        let halves: [&[&String]; 2] = artists.split_at(artists.len() / 2).into();
        let [history, held_out] =
            halves.map(|half| clips.list_clips(|clip| half.contains(&&clip_artists[clip])));
        let library = clips.library.for_user(&format!("hetrec {}", users.len()))?;
        for day in 0..PLAYS_PER_CLIP {
            history
                .iter()
                .try_for_each(|&clip| record_play(&library, clip, (30 + day) * DAY, false))?;
        }
        users.push(User { library, history, held_out });
    }
    Ok(users)
}

/// With `excludes_history`, a list has no clip that either the user or the list's owner has played.
fn score_user(
    clips: &ClipLibrary,
    user: &User,
    others: Vec<&User>,
    ranked: bool,
    excludes_history: bool,
) -> Result<Scores> {
    let mut sums = [0.0; 4];
    for context in CONTEXTS {
        let list_picks = |library: &Library, played: &[usize]| {
            let is_unplayed = |clip| !user.history.contains(&clip) && !played.contains(&clip);
            let among = excludes_history.then(|| create_ids(&clips.list_clips(is_unplayed)));
            let seed = user.held_out.iter().sum::<usize>() as u64;
            list_picked_clips(library, &Query { among, ranked, ..create_query(context, TOP, seed) })
        };
        let compute_held_out =
            |picks: &[usize]| compute_share(picks, |it| user.held_out.contains(&it));
        let other_lists = others.iter().map(|other| list_picks(&other.library, &other.history));
        let other_lists = other_lists.collect::<Result<Vec<_>>>()?;
        let neutral_scores: Vec<_> =
            clips.taggings.iter().map(|it| it.contexts.get(context)).collect();
        let compute_percentile = |&clip: &usize| {
            mean(neutral_scores.iter().map(|&score| f64::from(score < neutral_scores[clip])))
        };
        let own_picks = list_picks(&user.library, &[])?;
        let scores = [
            compute_held_out(&own_picks),
            compute_held_out(&list_picks(&clips.library, &[])?),
            mean(other_lists.iter().map(|picks| compute_held_out(picks))),
            mean(own_picks.iter().map(compute_percentile)),
        ];
        sums.iter_mut().zip(scores).for_each(|(sum, score)| *sum += score);
    }
    Ok(sums.map(|sum| sum / CONTEXTS.len() as f64))
}
