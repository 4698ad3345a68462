//! The endless queue.

use std::collections::HashSet;

use tunewhen::Error;
use tunewhen::audio::Metadata;
use tunewhen::personal::Rating;
use tunewhen::playlist::{Feedback, Query, Radio};
use tunewhen_tests::create_track_id;
use tunewhen_tests::synthetic_library::*;

fn take_tracks(radio: &mut Radio, count: usize) -> Vec<usize> {
    get_track_indices(&Vec::from_iter((0..count).map(|_| radio.next_track().unwrap().unwrap())))
}

/// Plays the tracks of one parity, and skips the others.
fn listen(radio: &mut Radio, count: usize, parity: usize) -> Vec<usize> {
    let judge_track = |_| {
        let index = take_tracks(radio, 1)[0];
        let feedback = if index % 2 == parity { Feedback::Played } else { Feedback::Skipped };
        radio.record_feedback(&create_track_id(index), feedback).unwrap();
        index
    };
    (0..count).map(judge_track).collect()
}

#[test]
fn radio_turns_within_a_few_skips_even_after_many_plays() {
    let fixture = SyntheticLibrary::new(400);
    let mut radio = fixture.library.radio(&create_query("")).unwrap();
    assert_eq!(count_calm(&listen(&mut radio, 30, 1)[2..]), 28);
    assert_eq!(count_calm(&listen(&mut radio, 20, 0)[5..]), 0);
}

#[test]
fn radio_starts_from_words_seeds_or_history() {
    let fixture = SyntheticLibrary::new(200);
    let count_calm_tracks =
        |query| count_calm(&take_tracks(&mut fixture.library.radio(&query).unwrap(), 10));
    assert_eq!(count_calm_tracks(create_query("dance")), 0);
    assert_eq!(count_calm_tracks(Query { like: vec![create_track_id(1)], ..create_query("") }), 10);
    record_plays(&fixture.library, (0..20).step_by(2), 2, 30, false);
    assert_eq!(count_calm_tracks(create_query("")), 0);
}

#[test]
fn recording_repeats_only_after_all_candidates() {
    let fixture = SyntheticLibrary::new(60);
    let tracks = take_tracks(&mut fixture.library.radio(&create_query("sleep")).unwrap(), 100);
    assert_eq!(HashSet::<&usize>::from_iter(&tracks[..30]).len(), 30);
    assert_eq!(count_calm(&tracks), 100);
    assert!(
        tracks.windows(8).all(|run| HashSet::<&usize>::from_iter(run).len() == 8),
        "{tracks:?}"
    );
}

#[test]
fn artist_has_two_tracks_in_twenty_and_never_two_in_a_row() {
    let fixture = SyntheticLibrary::new(400);
    let library = fixture.copy_tracks(0..400, |index| {
        (
            200.0 + index as f64,
            Metadata { artist: Some((index / 20).to_string()), ..Metadata::default() },
        )
    });
    record_plays(&library, 0..20, 5, 30, false);
    let tracks = take_tracks(&mut library.radio(&create_query("")).unwrap(), 60);
    for run in tracks.windows(20) {
        assert!(run[1] / 20 != run[0] / 20);
        assert!(run.iter().filter(|&index| index / 20 == run[0] / 20).count() <= 2);
    }
}

#[test]
fn one_track_repeats_and_no_track_ends_the_radio() {
    let fixture = SyntheticLibrary::new(1);
    let mut radio = fixture.library.radio(&create_query("")).unwrap();
    assert_eq!(take_tracks(&mut radio, 3), [0; 3]);
    radio.record_feedback(&create_track_id(0), Feedback::Ban).unwrap();
    assert_eq!(radio.next_track().unwrap(), None);
}

#[test]
fn peek_gives_the_next_tracks_until_feedback() {
    let fixture = SyntheticLibrary::new(200);
    let mut radio = fixture.library.radio(&create_query("")).unwrap();
    let upcoming = get_track_indices(&radio.peek(10).unwrap());
    assert_eq!(take_tracks(&mut radio, 3), upcoming[..3]);
    radio.record_feedback(&create_track_id(upcoming[2]), Feedback::Skipped).unwrap();
    assert_ne!(get_track_indices(&radio.peek(7).unwrap()), upcoming[3..]);
    assert!(matches!(radio.peek(101), Err(Error::InvalidArgument(_))));
}

#[test]
fn feedback_is_stored_in_the_history_with_the_context() {
    let fixture = SyntheticLibrary::new(20);
    let mut radio = fixture.library.radio(&create_query("sleep")).unwrap();
    let all_feedback = [Feedback::Played, Feedback::Skipped, Feedback::Favourite, Feedback::Ban];
    for (index, feedback) in all_feedback.into_iter().enumerate() {
        radio.record_feedback(&create_track_id(index), feedback).unwrap();
    }
    let summary = fixture.library.profile_summary().unwrap();
    let context = &summary.contexts[0];
    assert_eq!((&context.name[..], context.played, context.skipped), ("sleep", 1, 1));
    let ratings = [2, 3].map(|index| fixture.library.get_rating(&create_track_id(index)).unwrap());
    assert_eq!(ratings, [Some(Rating::Favourite), Some(Rating::Ban)]);
}

#[test]
fn resumed_radio_keeps_its_seed_and_served_tracks() {
    let fixture = SyntheticLibrary::new(100);
    assert!(fixture.library.resume_radio().unwrap().is_none());
    let query = Query {
        like: vec![create_track_id(1)],
        tempo_bpm: Some(0.0..=f32::INFINITY),
        ..create_query("")
    };
    let mut radio = fixture.library.radio(&query).unwrap();
    let served = [listen(&mut radio, 10, 1), take_tracks(&mut radio, 1)].concat();
    drop(radio);
    fixture.library.remove(&create_track_id(1)).unwrap();
    let resumed = take_tracks(&mut fixture.reopen().resume_radio().unwrap().unwrap(), 30);
    assert!(count_calm(&resumed) == 30 && resumed.iter().all(|index| !served.contains(index)));
}

#[test]
fn resumed_radio_keeps_its_feedback() {
    let fixture = SyntheticLibrary::new(200);
    record_plays(&fixture.library, (0..60).step_by(2), 5, 30, false);
    listen(&mut fixture.library.radio(&create_query("")).unwrap(), 10, 1);
    let resumed = take_tracks(&mut fixture.reopen().resume_radio().unwrap().unwrap(), 5);
    assert_eq!(count_calm(&resumed), 5);
}

#[test]
fn radio_follows_removals_additions_and_bans_made_elsewhere() {
    let fixture = SyntheticLibrary::new(6);
    let (mut radio, other) =
        (fixture.library.radio(&create_query("sleep")).unwrap(), fixture.reopen());
    other.rate(&[create_track_id(3)], Some(Rating::Ban)).unwrap();
    assert!(!take_tracks(&mut radio, 4).contains(&3));
    let embedding = other.track(&create_track_id(1)).unwrap().unwrap().embedding.unwrap();
    other.remove(&create_track_id(1)).unwrap();
    other.add_embedding("7", &embedding, 100.0, Metadata::default()).unwrap();
    assert_eq!(HashSet::from_iter(take_tracks(&mut radio, 4)), HashSet::from([5, 7]));
}

#[test]
fn replaced_or_erased_radio_is_not_stored_again() {
    let fixture = SyntheticLibrary::new(20);
    let library = fixture.library.for_user("guest").unwrap();
    let mut old = library.radio(&create_query("sleep")).unwrap();
    let mut new = library.radio(&create_query("dance")).unwrap();
    take_tracks(&mut old, 1);
    assert_eq!(count_calm(&take_tracks(&mut library.resume_radio().unwrap().unwrap(), 3)), 0);
    library.erase_profile(false).unwrap();
    take_tracks(&mut new, 1);
    assert!(library.resume_radio().unwrap().is_none() && library.list_users().unwrap().is_empty());
}
