use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use tunewhen::audio::Metadata;
use tunewhen::import::parse_time;
use tunewhen::library::TrackId;
use tunewhen::personal::Play;
use tunewhen::playlist::{Length, Query, to_m3u8};
use tunewhen::{Library, Scores, Tagger};
use tunewhen_tests::synthetic_library::*;
use tunewhen_tests::{FixtureDirectory, create_track_id};

const DAY: Duration = Duration::from_secs(86_400);

fn create_library() -> (Library, FixtureDirectory) {
    let SyntheticLibrary { library, directory } = SyntheticLibrary::new(200);
    (library, directory)
}

fn are_all_calm(indices: &[usize]) -> bool {
    !indices.is_empty() && indices.iter().all(|index| index % 2 == 1)
}

fn get_embedding(library: &Library, index: usize) -> Vec<f32> {
    library.track(&create_track_id(index)).unwrap().unwrap().embedding.unwrap()
}

fn get_context_score(library: &Library, index: usize, context: &str) -> f32 {
    let tagging =
        library.personalise(&get_embedding(library, index), Some(&create_track_id(index))).unwrap();
    tagging.contexts.get(context).unwrap()
}

#[test]
fn empty_history_gives_unpersonalised_results() {
    let (library, _directory) = create_library();
    let track = get_embedding(&library, 0);
    assert_eq!(
        library.personalise(&track, Some(&create_track_id(0))).unwrap(),
        Tagger::new().unwrap().score(&track).unwrap()
    );
    assert!(library.user_embedding().unwrap().iter().all(|&value| value == 0.0));
}

#[test]
fn plays_shift_the_user_embedding_gradually_and_decay_with_age() {
    let measure_after_plays = |tracks: usize, age_days: u32| {
        let (library, _directory) = create_library();
        for index in 0..tracks {
            let play = Play { at: SystemTime::now() - DAY * age_days, ..Play::now() };
            library.record_play(&create_track_id(2 * index), play).unwrap();
        }
        let norm = library.user_embedding().unwrap().iter().map(|x| x * x).sum::<f32>().sqrt();
        let contexts = library.personalise(&get_embedding(&library, 1), None).unwrap().contexts;
        (norm, contexts)
    };
    let [none, one, many, old] =
        [(0, 0), (1, 0), (40, 0), (40, 3_000)].map(|(n, age)| measure_after_plays(n, age));
    assert!(
        0.0 < one.0 && one.0 < 0.2 * many.0 && old.0 < 0.01 * many.0,
        "{one:?} {many:?} {old:?}"
    );
    let compute_max_change = |after: &Scores| {
        after.values().iter().zip(none.1.values()).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    };
    assert!(
        compute_max_change(&one.1) < 0.01 && compute_max_change(&many.1) > 0.03,
        "{none:?} {one:?} {many:?}"
    );
    assert!(many.1.get("dance") > none.1.get("dance"));
}

#[test]
fn app_can_set_the_user_embedding_and_listening_factors() {
    let (library, _directory) = create_library();
    library.record_play(&create_track_id(0), Play::now()).unwrap();
    let folded = library.user_embedding().unwrap();
    library.set_user_embedding(Some(&[0.1; 32])).unwrap();
    assert_eq!(library.user_embedding().unwrap(), [0.1; 32]);
    assert!(library.set_user_embedding(Some(&[0.1; 3])).is_err());
    library.set_user_embedding(None).unwrap();
    assert_eq!(library.user_embedding().unwrap(), folded);
    library.set_listening_factors(&create_track_id(0), &[0.0; 32]).unwrap();
    assert_eq!(library.user_embedding().unwrap(), [0.0; 32]);
}

#[test]
fn mood_head_on_factors_is_used_for_the_tracks_that_have_them() {
    let (plain, directory) = create_library();
    let mut bundle = tunewhen::Bundle::embedded().unwrap();
    let moods = bundle.manifest.moods.names.len();
    let head =
        tunewhen::internal::Head { weights: vec![1.0; moods * 32], biases: vec![0.0; moods] };
    bundle.weights.moods_from_factors = Some(head);
    let tagger = Tagger::with_bundle(bundle, tunewhen::Kernel::best()).unwrap();
    let library = Library::open(directory.get_path("library"), tagger).unwrap();
    library.set_listening_factors(&create_track_id(7), &[0.125; 32]).unwrap();

    let get_angry_score = |library: &Library, index| {
        let tagging = library
            .personalise(&get_embedding(library, index), Some(&create_track_id(index)))
            .unwrap();
        tagging.moods.get("angry").unwrap()
    };
    assert_eq!(get_angry_score(&library, 7), tunewhen::internal::sigmoid(4.0));
    assert!(
        get_angry_score(&library, 9) == get_angry_score(&plain, 9)
            && get_angry_score(&plain, 7) < 0.1
    );
    assert_eq!(list_pick_indices(&library, &create_ranked_query("angry"))[0], 7);
}

#[test]
fn few_examples_create_a_context_and_undo_removes_it() {
    let (library, _directory) = create_library();
    library.teach(" Sunday  Morning", &[1, 3, 5].map(create_track_id), true).unwrap();
    let picks = list_pick_indices(&library, &create_query("sunday morning"));
    assert!(picks.len() == 25 && are_all_calm(&picks));
    assert_eq!(library.undo_lessons("sunday morning", &[create_track_id(1)]).unwrap(), 1);
    assert_eq!(library.undo_lessons("sunday morning", &[]).unwrap(), 2);
    assert!(library.playlist(&create_query("sunday morning")).is_err());
}

#[test]
fn lessons_override_one_built_in_context_and_no_other() {
    let (library, _directory) = create_library();
    let (before, party) = (
        list_pick_indices(&library, &create_ranked_query("running")),
        get_context_score(&library, 7, "party"),
    );
    assert!(before.iter().all(|index| index % 2 == 0));
    library.teach("running", &[1, 3, 5, 7, 9, 11].map(create_track_id), true).unwrap();
    library.teach("running", &[create_track_id(before[0])], false).unwrap();
    assert!(are_all_calm(&list_pick_indices(&library, &create_ranked_query("running"))));
    assert!(
        get_context_score(&library, before[0], "running") < 0.1
            && get_context_score(&library, 7, "party") == party
    );
    library.undo_lessons("running", &[]).unwrap();
    assert_eq!(list_pick_indices(&library, &create_ranked_query("running")), before);
}

#[test]
fn plays_raise_a_context_score_and_skips_lower_it() {
    for skipped in [false, true] {
        let (library, _directory) = create_library();
        let before = get_context_score(&library, 101, "work");
        for index in [1, 3, 5, 7, 9] {
            library
                .record_play(
                    &create_track_id(index),
                    Play { context: Some("work"), skipped, ..Play::now() },
                )
                .unwrap();
        }
        let change = get_context_score(&library, 101, "work") - before;
        assert!(if skipped { change < -0.05 } else { change > 0.05 }, "{change}");
    }
}

#[test]
fn playlist_neighbours_shift_a_tracks_mood_scores() {
    let (library, _directory) = create_library();
    let get_calm_score = || {
        let tagging =
            library.personalise(&get_embedding(&library, 0), Some(&create_track_id(0))).unwrap();
        let listed = library
            .playlist(&Query {
                among: Some(vec![create_track_id(0)]),
                ..create_ranked_query("peaceful")
            })
            .unwrap();
        let score = tagging.moods.get("calm/peaceful").unwrap();
        assert!((listed.picks[0].score / score - 1.0).abs() < 0.02);
        score
    };
    let alone = get_calm_score();
    library.learn_playlist("a", "Untitled", &[0, 1, 3, 5, 7, 9].map(create_track_id)).unwrap();
    assert!(get_calm_score() > 1.2 * alone);
}

#[test]
fn words_combine_negate_and_take_synonyms() {
    let (library, _directory) = create_library();
    for words in
        ["peaceful instrumental", "music for sleeping", "chill -electronic", "Dormir", "-dance"]
    {
        assert!(are_all_calm(&list_pick_indices(&library, &create_query(words))), "{words}");
    }
    let why =
        &library.playlist(&create_ranked_query("hip hop -hard rock driving")).unwrap().picks[0].why;
    let terms: Vec<&str> = why.iter().map(|reason| reason.rsplit_once(' ').unwrap().0).collect();
    assert_eq!(terms, ["hip-hop", "not hard rock", "car"]);
    let error = library.playlist(&create_query("wrokout")).unwrap_err().to_string();
    assert!(error.contains("nearest are workout"), "{error}");
}

#[test]
fn short_playlist_is_flagged_and_not_padded() {
    let (library, _directory) = create_library();
    let playlist = library.playlist(&create_query("heavy metal")).unwrap();
    assert!(playlist.is_short && playlist.picks.is_empty());
    assert_eq!(list_pick_indices(&library, &create_ranked_query("heavy metal")).len(), 25);
}

#[test]
fn length_tempo_similarity_and_candidate_ids_limit_the_picks() {
    let (library, _directory) = create_library();
    let picks = library
        .playlist(&Query { length: Length::Minutes(30.0), ..create_query("dance") })
        .unwrap()
        .picks;
    assert!(
        (1_800.0..2_060.0)
            .contains(&picks.iter().map(|p| p.track.duration_s.unwrap()).sum::<f64>())
    );
    let mut fast = list_pick_indices(
        &library,
        &Query { tempo_bpm: Some(190.0..=195.0), ..create_query("dance") },
    );
    fast.sort();
    assert_eq!(fast, [130, 132, 134]);
    let similar =
        list_pick_indices(&library, &Query { like: vec![create_track_id(1)], ..Query::default() });
    assert!(are_all_calm(&similar) && !similar.contains(&1));
    assert_eq!(
        list_pick_indices(
            &library,
            &Query {
                among: Some([1, 2, 999].map(create_track_id).into()),
                ..create_ranked_query("dance")
            }
        ),
        [2, 1]
    );
}

#[test]
fn playlists_vary_unless_seeded() {
    let (library, _directory) = create_library();
    let collect_pick_set = |seed| {
        list_pick_indices(&library, &Query { seed, ..create_query("sleep") })
            .into_iter()
            .collect::<HashSet<_>>()
    };
    assert!(
        collect_pick_set(Some(1)) == collect_pick_set(Some(1))
            && collect_pick_set(Some(1)) != collect_pick_set(Some(2))
    );
    assert!(
        collect_pick_set(None) != collect_pick_set(None)
            || collect_pick_set(None) != collect_pick_set(None)
    );
}

#[test]
fn duplicates_repeated_artists_and_special_kinds_are_excluded() {
    let (library, directory) = create_library();
    let small = Library::open(directory.get_path("small"), Tagger::new().unwrap()).unwrap();
    let add = |name: &str, like: usize, duration_s: f64, [artist, title, genre]: [&str; 3]| {
        let [artist, title, genre] =
            [artist, title, genre].map(|t| (!t.is_empty()).then(|| t.into()));
        let metadata = Metadata { artist, title, genre, ..Metadata::default() };
        small.add_embedding(name, &get_embedding(&library, like), duration_s, metadata).unwrap();
    };
    (0..3).for_each(|n| add(&format!("prolific{n}"), 2 * n, 99.0, ["A", &n.to_string(), ""]));
    add("edition1", 20, 100.0, ["The B", "Hit", ""]);
    add("edition2", 22, 110.0, ["b", "Hit (Remastered)", ""]);
    add("untagged1", 24, 120.0, ["", "", ""]);
    add("untagged2", 24, 120.1, ["", "", ""]);
    add("xmas0", 26, 130.0, ["C", "Merry Christmas", "Pop"]);
    add("podcast0", 28, 140.0, ["D", "Episode 1", "Podcast"]);
    add("book0", 30, 150.0, ["E", "Chapter 1", "Hörbuch"]);
    let list_pick_kinds = |words: &str| {
        let picks = small
            .playlist(&Query { length: Length::Tracks(6), ..create_query(words) })
            .unwrap()
            .picks;
        picks
            .iter()
            .map(|p| p.track.id.to_string().trim_end_matches(char::is_numeric).to_owned())
            .collect::<Vec<_>>()
    };
    let mut ordinary = list_pick_kinds("dance");
    ordinary.sort();
    assert_eq!(ordinary, ["edition", "prolific", "prolific", "untagged"]);
    assert_eq!(list_pick_kinds("christmas dance"), ["xmas"]);
    assert_eq!(list_pick_kinds("audiobooks"), ["book"]);
}

#[test]
fn dissimilar_tracks_are_not_interleaved() {
    let (library, _directory) = create_library();
    let mixed =
        list_pick_indices(&library, &Query { tempo_bpm: Some(60.0..=80.0), ..create_query("") });
    assert_eq!(mixed.array_windows().filter(|[a, b]| a % 2 != b % 2).count(), 1, "{mixed:?}");
}

#[test]
fn no_title_or_id_adds_a_line_to_an_m3u8() {
    let (library, _directory) = create_library();
    let metadata = Metadata { title: Some("a\r\n/etc/passwd".into()), ..Metadata::default() };
    library.add_embedding("x\ny", &get_embedding(&library, 0), 61.0, metadata).unwrap();
    let picks = library.playlist(&Query {
        among: Some(vec![TrackId::App("x\ny".into())]),
        ..create_ranked_query("dance")
    });
    assert_eq!(
        to_m3u8("t\n", &picks.unwrap().picks),
        "#EXTM3U\n#PLAYLIST:t \n#EXTINF:61,a  /etc/passwd\nx%0Ay\n"
    );
}

#[test]
fn playlist_gets_contexts_a_title_misfits_and_additions() {
    let (library, _directory) = create_library();
    let suggestion = library.suggest_for(&[1, 3, 5, 8, 7, 9, 11].map(create_track_id)).unwrap();
    assert!(suggestion.title.ends_with("for sleep"), "{}", suggestion.title);
    assert_eq!(
        suggestion.misfits.iter().map(|track| track.id.clone()).collect::<Vec<_>>(),
        [create_track_id(8)]
    );
    let additions = get_track_indices(&suggestion.additions);
    assert!(are_all_calm(&additions) && additions.iter().all(|&index| index > 11));
}

#[test]
fn suggestion_depends_on_the_hour_and_the_weekday() {
    let (library, _directory) = create_library();
    let record_play = |index, at: &str, context| {
        library
            .record_play(
                &create_track_id(index),
                Play { at: parse_time(at).unwrap(), context, skipped: false },
            )
            .unwrap();
    };
    for day in ["01", "02", "03"] {
        record_play(0, &format!("2024-01-{day} 07:30"), Some("gym"));
        record_play(1, &format!("2024-01-{day} 23:30"), None);
    }
    record_play(0, "2024-01-06 07:30", Some("breakfast"));
    let get_top_context = |at: &str| {
        library.suggest_at(parse_time(at).unwrap()).unwrap().map(|s| s.ranked()[0].0.to_owned())
    };
    assert_eq!(get_top_context("2024-01-11 08:00").as_deref(), Some("gym"));
    assert_eq!(get_top_context("2024-01-13 08:00").as_deref(), Some("breakfast"));
    assert_eq!(get_top_context("2024-01-11 00:15").as_deref(), Some("sleep"));
    assert_eq!(get_top_context("2024-01-11 15:00"), None);
}

#[test]
fn erase_leaves_no_trace_in_any_file() {
    let (library, directory) = create_library();
    let is_on_disk = |text: &str| {
        let files = std::fs::read_dir(directory.get_path(""))
            .unwrap()
            .map(|f| std::fs::read(f.unwrap().path()).unwrap());
        files
            .into_iter()
            .any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
    };
    let (neutral, secrets) = (
        list_pick_indices(&library, &create_ranked_query("dance")),
        ["heartbreak", "insomnia", "Divorce", "retracted"],
    );
    library.teach("heartbreak", &[create_track_id(1)], true).unwrap();
    library.teach("retracted", &[create_track_id(1)], true).unwrap();
    library.undo_lessons("retracted", &[]).unwrap();
    library
        .record_play(&create_track_id(1), Play { context: Some("insomnia"), ..Play::now() })
        .unwrap();
    library.learn_playlist("a", "Divorce dance", &[1, 3, 5].map(create_track_id)).unwrap();
    assert!(secrets.into_iter().all(is_on_disk));

    library.erase_profile(false).unwrap();
    assert!(!secrets.into_iter().any(is_on_disk) && is_on_disk("Song 7"));
    assert_eq!(list_pick_indices(&library, &create_ranked_query("dance")), neutral);
    library.erase_profile(true).unwrap();
    assert!(
        !is_on_disk("Song 7")
            && list_pick_indices(&library, &create_ranked_query("dance")).is_empty()
    );
}

#[test]
fn another_connection_sees_changes_immediately() {
    let (library, directory) = create_library();
    let other = Library::open(directory.get_path("library"), Tagger::new().unwrap()).unwrap();
    let best = list_pick_indices(&other, &create_ranked_query("dance"))[0];
    library.remove(&create_track_id(best)).unwrap();
    library.add_embedding("777", &get_embedding(&library, 1), 9.0, Metadata::default()).unwrap();
    library.teach("dance", &[create_track_id(777)], true).unwrap();
    let after = list_pick_indices(&other, &create_ranked_query("dance"));
    assert!(after[0] == 777 && !after.contains(&best));
}
