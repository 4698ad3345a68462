//! Mixes, similarity, paths, and playlists from unusual libraries.

use std::collections::HashSet;

use tunewhen::audio::Metadata;
use tunewhen::import::parse_time;
use tunewhen::personal::Play;
use tunewhen::playlist::{Length, Mix, MixOptions, Query};
use tunewhen::{Error, Library};
use tunewhen_tests::create_track_id;
use tunewhen_tests::synthetic_library::*;

fn list_mixes(library: &Library, at: &str) -> Vec<Mix> {
    let at = Some(parse_time(at).unwrap());
    library.mixes(&MixOptions { seed: Some(1), at, ..MixOptions::default() }).unwrap()
}

fn list_names(mixes: &[Mix]) -> Vec<&str> {
    mixes.iter().map(|mix| &mix.name[..]).collect()
}

fn describe_untagged(index: usize) -> (f64, Metadata) {
    (200.0 + index as f64, Metadata::default())
}

#[test]
fn mixes_are_distinct_repeatable_and_start_radios() {
    let fixture = SyntheticLibrary::new(400);
    let mixes = list_mixes(&fixture.library, "2024-01-10 23:00");
    assert_eq!(mixes[0].name, "Sleep");
    assert_eq!(HashSet::<&str>::from_iter(list_names(&mixes)).len(), mixes.len());
    for (mix, again) in mixes.iter().zip(list_mixes(&fixture.library, "2024-01-10 23:00")) {
        assert_eq!(mix.picks, again.picks);
        let queued = fixture.library.radio(&mix.query).unwrap().peek(25).unwrap();
        assert_eq!(
            count_calm(&get_track_indices(&queued)),
            count_calm(&get_track_indices(&mix.picks)),
            "{}",
            mix.name
        );
    }
    assert_eq!(list_mixes(&fixture.library, "2024-01-10 07:00")[0].name, "Running");
}

#[test]
fn history_adds_mixes_for_the_hour_the_taste_and_forgotten_favourites() {
    let fixture = SyntheticLibrary::new(400);
    record_plays(&fixture.library, (0..20).step_by(2), 6, 100, false);
    for index in (21..41).step_by(2) {
        let play = Play { at: parse_time("2024-01-03 07:10").unwrap(), ..Play::now() };
        fixture.library.record_play(&create_track_id(index), play).unwrap();
    }
    let mixes = list_mixes(&fixture.library, "2024-01-10 07:00");
    assert_eq!(mixes[0].name, "Your morning mix");
    assert!(mixes[1].name.starts_with("Your "), "{:?}", list_names(&mixes));
    let rediscover = mixes.iter().find(|mix| mix.name == "Rediscover").unwrap();
    assert_eq!(
        HashSet::<usize>::from_iter(get_track_indices(&rediscover.picks)),
        (0..20).step_by(2).collect()
    );
}

#[test]
fn narrow_library_gets_its_own_mixes_and_relative_fits_but_no_lullabies_for_a_workout() {
    let library = &SyntheticLibrary::new(200);
    let library = library.copy_tracks((1..200).step_by(2), describe_untagged);
    let mixes = list_mixes(&library, "2024-01-10 07:00");
    assert!(
        mixes.iter().filter(|mix| !mix.query.like.is_empty()).count() >= 2,
        "{:?}",
        list_names(&mixes)
    );
    let picks = library.playlist(&create_query("car")).unwrap().picks;
    assert!(picks.len() == 25 && picks.iter().all(|pick| pick.is_relative));
    assert!(picks[0].why[0].ends_with("(relative to your library)"));
    assert!(list_pick_indices(&library, &create_query("workout")).is_empty());
}

#[test]
fn taught_context_is_the_first_context_mix_whatever_its_punctuation() {
    let fixture = SyntheticLibrary::new(100);
    fixture.library.teach("road -trip, 2", &[1, 3, 5].map(create_track_id), true).unwrap();
    assert_eq!(list_mixes(&fixture.library, "2024-01-10 07:00")[0].name, "Road -trip, 2");
}

#[test]
fn empty_library_has_no_mixes_and_no_radio_tracks() {
    let fixture = SyntheticLibrary::new(0);
    assert!(list_mixes(&fixture.library, "2024-01-10 07:00").is_empty());
    assert_eq!(fixture.library.radio(&create_query("work")).unwrap().next_track().unwrap(), None);
}

#[test]
fn unlike_excludes_similar_tracks() {
    let fixture = SyntheticLibrary::new(200);
    let query = Query { unlike: vec![create_track_id(0)], ..create_query("") };
    assert_eq!(count_calm(&list_pick_indices(&fixture.library, &query)), 25);
}

#[test]
fn seeds_and_examples_of_two_styles_give_both() {
    let fixture = SyntheticLibrary::new(400);
    let like = Query { like: [0, 1].map(create_track_id).into(), ..create_query("") };
    fixture.library.teach("mine", &Vec::from_iter((0..10).map(create_track_id)), true).unwrap();
    for query in [like, create_ranked_query("mine")] {
        let calm_count = count_calm(&list_pick_indices(&fixture.library, &query));
        assert!((8..=17).contains(&calm_count), "{calm_count}");
    }
}

#[test]
fn path_leads_from_one_track_to_the_other() {
    let fixture = SyntheticLibrary::new(2);
    let get_embedding =
        |index| fixture.library.track(&create_track_id(index)).unwrap().unwrap().embedding.unwrap();
    let (start, end, mut random) =
        (get_embedding(0), get_embedding(1), fastrand::Rng::with_seed(1));
    // Track 100 is at the start, and track 200 at the end.
    for index in 100..=200 {
        let blend = |(a, b): (&f32, &f32)| {
            a + (b - a) * (index - 100) as f32 / 100.0 + 0.8 * (random.f32() - 0.5)
        };
        let embedding = Vec::from_iter(start.iter().zip(&end).map(blend));
        fixture
            .library
            .add_embedding(&index.to_string(), &embedding, index as f64, Metadata::default())
            .unwrap();
    }
    let path = Some((create_track_id(0), create_track_id(1)));
    let picks = list_pick_indices(
        &fixture.library,
        &Query { path, length: Length::Tracks(7), ..create_query("") },
    );
    assert_eq!((picks.len(), picks[0], picks[6]), (7, 0, 1));
    assert!(picks[1..6].is_sorted() && (140..160).contains(&picks[3]), "{picks:?}");
}

#[test]
fn similar_artists_and_albums_have_the_same_style() {
    let fixture = SyntheticLibrary::new(80);
    let library = fixture.copy_tracks(0..80, |index| {
        let (artist, album) = (format!("The Band {}", index % 10), format!("Album {}", index % 20));
        (200.0, Metadata { artist: Some(artist), album: Some(album), ..Metadata::default() })
    });
    let mut artists = Vec::from_iter(
        library.similar_artists("band 1", 10).unwrap().into_iter().map(|it| it.artist),
    );
    artists.sort();
    assert_eq!(artists, ["The Band 3", "The Band 5", "The Band 7", "The Band 9"]);
    let albums = library.similar_albums("ALBUM 2", Some("Band 2"), 3).unwrap();
    assert_eq!(albums.len(), 3);
    assert!(albums.iter().all(|it| it.track_count == 4
        && it.album != "Album 2"
        && it.album.ends_with(['0', '2', '4', '6', '8'])));
    assert!(matches!(library.similar_artists("Nobody", 10), Err(Error::InvalidArgument(_))));
    assert!(matches!(
        library.similar_albums("Album 2", Some("Band 1"), 10),
        Err(Error::InvalidArgument(_))
    ));
}

#[test]
fn minutes_exclude_long_sets_and_jingles() {
    let fixture = SyntheticLibrary::new(60);
    let library = fixture.copy_tracks(0..60, |index| {
        let duration_s = [68.0 * 60.0, 40.0 * 60.0, 4.0, 240.0, 210.0, 180.0][index / 10];
        (duration_s + index as f64 / 2.0 * f64::from(duration_s > 4.0), Metadata::default())
    });
    for seed in 0..10 {
        let query =
            Query { length: Length::Minutes(45.0), seed: Some(seed), ..create_query("dance") };
        let picks = library.playlist(&query).unwrap().picks;
        let minutes = picks.iter().map(|pick| pick.track.duration_s.unwrap() / 60.0).sum::<f64>();
        assert!(
            (45.0..50.0).contains(&minutes)
                && get_track_indices(&picks).iter().all(|&index| index >= 30)
        );
    }
}

#[test]
fn library_by_one_artist_fills_a_playlist() {
    let fixture = SyntheticLibrary::new(80);
    let library = fixture.copy_tracks(0..80, |index| {
        (200.0 + index as f64, Metadata { artist: Some("Solo".into()), ..Metadata::default() })
    });
    assert_eq!(count_calm(&list_pick_indices(&library, &create_query("sleep"))), 25);
}
