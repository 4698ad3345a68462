//! Preference, ratings and exposure, within a context.

use std::collections::HashSet;

use tunewhen::personal::{Play, Rating};
use tunewhen::playlist::{Length, Query};
use tunewhen::{Bundle, Kernel, Library, Tagger};
use tunewhen_tests::create_track_id;
use tunewhen_tests::synthetic_library::*;

fn list_all(library: &Library, words: &str) -> Vec<usize> {
    list_pick_indices(library, &Query { length: Length::Tracks(1_000), ..create_query(words) })
}

#[test]
fn plays_reorder_tracks_with_either_bundle() {
    let fixture = SyntheticLibrary::new(200);
    let open_tagger =
        Tagger::with_bundle(Bundle::embedded_open().unwrap(), Kernel::best()).unwrap();
    let open = Library::open(fixture.directory.get_path("library"), open_tagger).unwrap();
    for (name, first, calm_count) in [("dancer", 0, 0), ("sleeper", 1, 25)] {
        record_plays(
            &fixture.library.for_user(name).unwrap(),
            (first..20).step_by(2),
            2,
            30,
            false,
        );
        for library in [&fixture.library, &open] {
            let picks = list_pick_indices(&library.for_user(name).unwrap(), &create_query(""));
            assert_eq!((picks.len(), count_calm(&picks)), (25, calm_count));
        }
    }
}

#[test]
fn app_embedding_does_not_shift_the_default_models_playlists() {
    let fixture = SyntheticLibrary::new(40);
    let neutral = fixture.library.playlist(&create_query("chill")).unwrap();
    fixture.library.set_user_embedding(Some(&[0.5; 32])).unwrap();
    assert_eq!(fixture.library.playlist(&create_query("chill")).unwrap(), neutral);
}

#[test]
fn user_with_two_tastes_gets_both() {
    let fixture = SyntheticLibrary::new(400);
    record_plays(&fixture.library, (0..40).step_by(2).chain((41..61).step_by(2)), 1, 30, false);
    let calm_count = count_calm(&list_pick_indices(&fixture.library, &create_query("")));
    assert!((5..=15).contains(&calm_count), "{calm_count}");
}

#[test]
fn history_changes_the_order_of_a_context_and_not_its_size() {
    let fixture = SyntheticLibrary::new(200);
    let list_ranked = || fixture.library.playlist(&create_ranked_query("sleep")).unwrap().picks;
    let (count, neutral) = (list_all(&fixture.library, "sleep").len(), list_ranked());
    record_plays(&fixture.library, (0..100).step_by(2).chain([101, 103]), 3, 30, false);
    assert_eq!(list_all(&fixture.library, "sleep").len(), count);
    let personal = list_ranked();
    assert_ne!(get_track_indices(&personal), get_track_indices(&neutral));
    assert_eq!(count_calm(&get_track_indices(&personal)), 25);
    assert!(personal.is_sorted_by(|a, b| a.score >= b.score));
}

#[test]
fn skips_in_a_context_neither_empty_it_nor_admit_its_opposite() {
    let fixture = SyntheticLibrary::new(200);
    for index in (0..100).step_by(2) {
        let play = Play { context: Some("dance"), skipped: true, ..Play::now() };
        fixture.library.record_play(&create_track_id(index), play).unwrap();
    }
    let picks = list_all(&fixture.library, "dance");
    assert!(picks.len() >= 25 && count_calm(&picks) == 0, "{picks:?}");
}

#[test]
fn why_names_the_signals_that_counted() {
    let fixture = SyntheticLibrary::new(200);
    record_plays(&fixture.library, [1, 3, 5], 6, 90, false);
    record_plays(&fixture.library, [1], 1, 100, true);
    fixture.library.rate(&[create_track_id(1)], Some(Rating::FiveStars)).unwrap();
    let explain = |index| {
        let query = Query { among: Some(vec![create_track_id(index)]), ..create_query("sleep") };
        fixture.library.playlist(&query).unwrap().picks[0].why[1..].join(", ")
    };
    assert_eq!(
        explain(1),
        "you rated it 5, you played it 6 times, you skipped it once, you play this artist, \
         sounds like music you play, not played lately"
    );
    assert!(explain(101).ends_with("new to you"));
}

#[test]
fn track_that_is_always_skipped_is_left_out() {
    let fixture = SyntheticLibrary::new(40);
    let best = list_pick_indices(&fixture.library, &create_ranked_query("sleep"))[0];
    record_plays(&fixture.library, [best], 20, 30, true);
    let picks = list_all(&fixture.library, "sleep");
    assert!(picks.len() == 19 && !picks.contains(&best));
}

#[test]
fn ratings_raise_lower_and_ban_until_cleared() {
    let fixture = SyntheticLibrary::new(40);
    let (library, other_process) = (&fixture.library, fixture.reopen());
    let query = Query { length: Length::Tracks(40), ..create_ranked_query("sleep") };
    let neutral = list_pick_indices(&other_process, &query);
    let track = create_track_id(neutral[10]);
    let get_rank = |rating| {
        library.rate(std::slice::from_ref(&track), rating).unwrap();
        assert_eq!(other_process.get_rating(&track).unwrap(), rating);
        list_pick_indices(&other_process, &query).iter().position(|&index| index == neutral[10])
    };
    assert_eq!(get_rank(Some(Rating::Favourite)), Some(0));
    assert_eq!(get_rank(Some(Rating::TwoStars)), Some(19));
    assert_eq!(get_rank(Some(Rating::Ban)), None);
    assert_eq!(get_rank(None), Some(10));
    assert!(library.rate(&[track.clone(), create_track_id(99)], Some(Rating::Ban)).is_err());
    assert_eq!(library.get_rating(&track).unwrap(), None);
}

#[test]
fn restore_adds_ratings_and_keeps_a_later_change() {
    let (fixture, tracks) = (SyntheticLibrary::new(4), [0, 1].map(create_track_id));
    let (library, other) = (&fixture.library, fixture.library.for_user("other").unwrap());
    library.rate(&tracks, Some(Rating::FourStars)).unwrap();
    let json = serde_json::to_vec(&library.export_profile().unwrap()).unwrap();
    let backup = tunewhen::personal::Profile::from_json(&json[..]).unwrap();
    library.rate(&tracks[..1], None).unwrap();
    for (library, expected) in [(library, None), (&other, Some(Rating::FourStars))] {
        library.restore_profile(&backup).unwrap();
        assert_eq!(
            tracks.each_ref().map(|it| library.get_rating(it).unwrap()),
            [expected, Some(Rating::FourStars)]
        );
    }
}

#[test]
fn playlist_just_played_is_not_repeated_unless_ranked() {
    let fixture = SyntheticLibrary::new(200);
    let played = list_pick_indices(&fixture.library, &create_query("sleep"));
    record_plays(&fixture.library, played.iter().copied(), 1, 0, false);
    let count_repeats = |query| {
        list_pick_indices(&fixture.library, &query).iter().filter(|it| played.contains(it)).count()
    };
    assert_eq!(count_repeats(create_query("sleep")), 0);
    assert!(count_repeats(create_ranked_query("sleep")) > 12);
}

#[test]
fn unplayed_tracks_get_one_pick_in_six() {
    let fixture = SyntheticLibrary::new(200);
    let favourites = Vec::from_iter((1..160).step_by(2));
    record_plays(&fixture.library, favourites.iter().copied(), 1, 90, false);
    let ids = Vec::from_iter(favourites.iter().copied().map(create_track_id));
    fixture.library.rate(&ids, Some(Rating::Favourite)).unwrap();
    let picks = list_pick_indices(&fixture.library, &create_query("sleep"));
    assert_eq!(picks.iter().filter(|index| !favourites.contains(index)).count(), 4);
}

#[test]
fn repeated_playlists_use_most_of_the_fitting_tracks() {
    let fixture = SyntheticLibrary::new(400);
    let list_picks = |seed| {
        list_pick_indices(&fixture.library, &Query { seed: Some(seed), ..create_query("sleep") })
    };
    assert!(HashSet::<usize>::from_iter((0..30).flat_map(list_picks)).len() > 100);
}
