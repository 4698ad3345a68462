//! Fits the default bundle's heads on generated data, and checks them on held-out clips.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fastrand::Rng;
use tunewhen::internal::Network;
use tunewhen::{Bundle, Kernel, Options, Tagger};

use super::augmentation::{Kind, Origin, Source};
use super::recipe::{TrainingData, fit_heads};
use crate::io::audio::embed_file;
use crate::public_data::{CONTEXTS, Counts, FourQ, HetRec, HetRecUser, TrackName, TrackTags};
use crate::stats::{argmax, auc, extract_column};
use crate::synthetic::audio::{self, STYLE_COUNT};

const TRAINING_CLIP_COUNT: usize = 48;
const HELD_OUT_CLIP_COUNT: usize = 16;
const NON_MUSIC_CLIP_COUNT: usize = 10;
const CLIP_DURATION_S: u32 = 4;
const ARTIST_COUNT: usize = 40;
/// Clips of even styles have the first mood, and clips of odd styles the second.
const MOODS: [&str; 2] = ["dark", "light"];
/// Users of group `g` play the styles of parity `g`, and tag them with `GROUP_CONTEXTS[g]`.
const GROUP_CONTEXTS: [usize; 2] = [STYLE_COUNT, STYLE_COUNT + 1];

struct Fixture {
    /// Loaded from its serialised form.
    bundle: Bundle,
    /// The embeddings of the held-out clips. Clip `i` has style `i % STYLE_COUNT`.
    embeddings: Vec<Vec<f32>>,
    /// The status of a held-out clip of each style.
    music_statuses: Vec<String>,
    noise_status: String,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    let write_clip = |index: usize| {
        let path = directory.path().join(format!("{index}.wav"));
        audio::write_track(&path, index % STYLE_COUNT, CLIP_DURATION_S, index as u64).unwrap();
        path
    };
    let clips: Vec<_> = (0..TRAINING_CLIP_COUNT + HELD_OUT_CLIP_COUNT).map(write_clip).collect();
    let (training_clips, held_out_clips) = clips.split_at(TRAINING_CLIP_COUNT);

    let base = Bundle::embedded_open().unwrap();
    let base_tagger = create_tagger(&base);
    let embed_clip = |path: &PathBuf| embed_file(&base_tagger, path, Options::default()).unwrap();
    let predict_tags = |path| base_tagger.score(&embed_clip(path)).unwrap().tags.values().to_vec();
    let clip_tags: Vec<Vec<f32>> = training_clips.iter().map(predict_tags).collect();
    let mut rng = Rng::with_seed(1);
    let (context_counts, track_tags) = generate_playlist_data(&clip_tags, &mut rng);
    let data = TrainingData {
        four_q: generate_mood_labels(training_clips),
        unlabelled_clips: training_clips[..STYLE_COUNT].to_vec(),
        context_counts,
        track_tags,
        hetrec: generate_users(&clip_tags, &mut rng),
        sources: generate_sources(directory.path(), training_clips, &mut rng),
    };
    let bundle = Bundle::from_bytes(&fit_heads(base, data).unwrap().to_bytes().unwrap()).unwrap();

    let tagger = create_tagger(&bundle);
    let get_status = |path: &PathBuf| {
        tagger.tag_path(path, Options::default()).unwrap().outcome.status().to_string()
    };
    let noise = write_wav(directory.path().join("noise.wav"), |_| 2.0 * rng.f32() - 1.0);
    Fixture {
        embeddings: held_out_clips.iter().map(embed_clip).collect(),
        music_statuses: held_out_clips[..STYLE_COUNT].iter().map(get_status).collect(),
        noise_status: get_status(&noise),
        bundle,
    }
});

fn create_tagger(bundle: &Bundle) -> Tagger {
    Tagger::with_bundle(bundle.clone(), Kernel::best()).unwrap()
}

/// `sample_at` maps a time in seconds to a sample from -1 to 1.
fn write_wav(path: PathBuf, mut sample_at: impl FnMut(f32) -> f32) -> PathBuf {
    let (sample_rate, sample_format) = (16_000, hound::SampleFormat::Float);
    let format = hound::WavSpec { channels: 1, sample_rate, bits_per_sample: 32, sample_format };
    let mut writer = hound::WavWriter::create(&path, format).unwrap();
    for index in 0..CLIP_DURATION_S * sample_rate {
        writer.write_sample(0.3 * sample_at(index as f32 / sample_rate as f32)).unwrap();
    }
    writer.finalize().unwrap();
    path
}

fn generate_mood_labels(clips: &[PathBuf]) -> FourQ {
    FourQ {
        paths: clips.to_vec(),
        names: Vec::new(),
        artists: (0..clips.len()).map(|clip| format!("performer {clip}")).collect(),
        quadrants: Vec::new(),
        genres: Vec::new(),
        moods: (0..clips.len()).map(|clip| vec![MOODS[clip % 2].into()]).collect(),
    }
}

/// Tracks with the tags of style `s` are mostly in playlists of context `s`.
fn generate_playlist_data(clip_tags: &[Vec<f32>], rng: &mut Rng) -> (Counts, TrackTags) {
    let (mut counts, mut by_track) = (Counts::new(), BTreeMap::new());
    for (index, tags) in clip_tags.iter().enumerate() {
        let name = TrackName { artist: format!("artist {index}"), title: "track".into() };
        let mut track_counts = [(); CONTEXTS].map(|()| 0.5 + rng.f32());
        track_counts[index % STYLE_COUNT] += 10.0;
        counts.insert(name.clone(), track_counts);
        by_track.insert(name, tags.iter().map(|probability| probability.sqrt()).collect());
    }
    (counts, TrackTags { by_track, by_artist: BTreeMap::new() })
}

/// Artist `i` has the style of clip `i`, and users draw its tags from that clip's probabilities.
fn generate_users(clip_tags: &[Vec<f32>], rng: &mut Rng) -> HetRec {
    let generate_user = |user_index: usize| {
        let (group, mut user) = (user_index % 2, HetRecUser::default());
        for (artist, probabilities) in (0..).zip(&clip_tags[..ARTIST_COUNT]) {
            let tags = (0..probabilities.len()).filter(|&tag| rng.f32() < probabilities[tag]);
            user.tags.extend(tags.map(|tag| (artist, tag)));
            if artist as usize % 2 == group && rng.f32() < 0.8 {
                user.plays.push((artist, rng.u32(10..100) as f32));
            }
        }
        for artist in rng.choose_multiple(0..ARTIST_COUNT as u32, 3) {
            user.contexts.insert(artist, [GROUP_CONTEXTS[group]].into());
        }
        user
    };
    HetRec {
        listeners: (0..60).map(generate_user).collect(),
        artist_names: Default::default(),
        vocabulary_len: clip_tags[0].len(),
    }
}

/// The speech class is a sawtooth with a gliding pitch, modulated at the rate of syllables.
fn generate_sources(directory: &Path, music: &[PathBuf], rng: &mut Rng) -> Vec<Source> {
    let mut origins: Vec<_> =
        music.iter().map(|path| (Kind::Music, Origin::Files(vec![path.clone()], 1))).collect();
    for index in 0..NON_MUSIC_CLIP_COUNT {
        let pitch_hz = 100.0 + 120.0 * rng.f32();
        let speech = write_wav(directory.join(format!("speech-{index}.wav")), |time_s| {
            let phase = pitch_hz * (time_s + 0.03 * (TAU * 1.3 * time_s).sin());
            (2.0 * phase.fract() - 1.0) * (TAU * 4.0 * time_s).sin().max(0.0)
        });
        origins.push((Kind::Speech, Origin::Files(vec![speech], 1)));
        origins.push((Kind::Noise, Origin::AmbientNoise));
    }
    let create_source = |(index, (kind, origin)): (usize, _)| Source {
        set: "generated",
        group: index.to_string(),
        kind,
        origin,
    };
    origins.into_iter().enumerate().map(create_source).collect()
}

/// The AUC of column `label` of the held-out clips' `scores`, for the styles that `is_positive` accepts.
fn compute_style_auc(
    scores: &[Vec<f32>],
    label: usize,
    is_positive: impl Fn(usize) -> bool,
) -> f64 {
    let truth: Vec<bool> = (0..scores.len()).map(|clip| is_positive(clip % STYLE_COUNT)).collect();
    auc(&extract_column(scores, label), &truth)
}

#[test]
fn moods_rank_held_out_clips() {
    let tagger = create_tagger(&FIXTURE.bundle);
    assert_eq!(tagger.manifest().moods.names, MOODS);
    let scores: Vec<_> = FIXTURE
        .embeddings
        .iter()
        .map(|embedding| tagger.score(embedding).unwrap().moods.values().to_vec())
        .collect();
    for mood in 0..MOODS.len() {
        let auc = compute_style_auc(&scores, mood, |style| style % 2 == mood);
        assert!(auc > 0.9, "mood {mood} has an AUC of {auc}");
    }
}

#[test]
fn contexts_fitted_on_tags_rank_held_out_clips() {
    let tagger = create_tagger(&FIXTURE.bundle);
    let scores: Vec<_> = FIXTURE
        .embeddings
        .iter()
        .map(|embedding| tagger.score(embedding).unwrap().contexts.values().to_vec())
        .collect();
    for context in 0..STYLE_COUNT {
        let auc = compute_style_auc(&scores, context, |style| style == context);
        assert!(auc > 0.8, "context {context} has an AUC of {auc}");
    }
}

#[test]
fn folded_in_plays_raise_the_context_of_the_users_group() {
    let tagger = create_tagger(&FIXTURE.bundle);
    let item_map = FIXTURE.bundle.weights.item_map.as_ref().unwrap();
    let network = Network::new(&item_map.graph, Kernel::best()).unwrap();
    let factors: Vec<_> =
        FIXTURE.embeddings.iter().map(|embedding| network.run(&[embedding]).unwrap()).collect();
    let scores_by_group = [0, 1].map(|group| {
        let plays: Vec<_> =
            factors.iter().skip(group).step_by(2).map(|row| (&row[..], 50.0)).collect();
        let user = item_map.fold_in.embed(&plays).unwrap();
        tagger.score_for(&FIXTURE.embeddings[0], &user).unwrap().contexts.values().to_vec()
    });
    let top_groups =
        GROUP_CONTEXTS.map(|context| argmax(&extract_column(&scores_by_group, context)));
    assert_eq!(top_groups, [0, 1], "{scores_by_group:?}");
}

#[test]
fn held_out_music_is_accepted() {
    assert_eq!(FIXTURE.music_statuses, ["ok"; STYLE_COUNT]);
}

#[test]
fn white_noise_is_rejected() {
    assert_eq!(FIXTURE.noise_status, "not-music");
}
