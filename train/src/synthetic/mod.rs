//! Synthetic listeners, tracks and labels, in the layouts that the trainer reads.
//!
//! Tracks have one of four styles, which determine the audio, and one of four scenes, which affect
//! only who plays them. Users are in two groups, which play different styles. With a preference effect
//! the groups also assign different styles to each context, so predicting a context needs both the
//! track and the user.

pub(crate) mod audio;
pub(crate) mod plays;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::io::files::write_bytes;
use crate::io::table::write_csv;
use audio::STYLE_COUNT;

const TITLES: [&str; STYLE_COUNT] = ["Gym time", "Late nights", "Relaxing", "At work"];
const STYLE_MOODS: [&str; STYLE_COUNT] = ["Heavy", "Bright", "Gentle", "Harsh"];
const SCENE_MOODS: [&str; STYLE_COUNT] = ["Earnest", "Wry", "Nostalgic", "Defiant"];
const PLAYLIST_TRACKS: usize = 8;
const PLAYED_TRACKS: usize = 40;
/// The probability that a choice follows its rule. Otherwise it is uniformly random.
const RULE_PROBABILITY: f64 = 0.7;

/// Arguments of the `generate` command.
#[derive(clap::Args)]
pub struct DatasetArguments {
    /// A new or empty directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    #[arg(long, default_value_t = 320, value_parser = clap::value_parser!(u32).range(64..))]
    tracks: u32,
    #[arg(long, default_value_t = 800)]
    listeners: u32,
    /// The length of each track
    #[arg(long, default_value_t = 5)]
    seconds: u32,
    /// Give every user the same preference
    #[arg(long)]
    no_taste: bool,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Returns the path of a config file for the data. A directory that it has already filled is left as it is.
pub fn generate_dataset(
    &DatasetArguments { ref directory, tracks, listeners, seconds, no_taste, seed }: &DatasetArguments,
) -> Result<PathBuf> {
    let (config, parameter_path) = (directory.join("config.toml"), directory.join("generated.txt"));
    let parameter_text = format!(
        "Synthetic: {tracks} tracks of {seconds} s, {listeners} listeners, taste {}, seed {seed}\n",
        !no_taste
    );
    let has_same_parameters =
        std::fs::read_to_string(&parameter_path).is_ok_and(|text| text == parameter_text);
    ensure!(
        has_same_parameters
            || directory.read_dir().map_or(true, |mut entries| entries.next().is_none()),
        "the output directory must be empty or generated with the same arguments; {} contains other files",
        directory.display()
    );
    if !config.exists() {
        write_bytes(&parameter_path, parameter_text)?;
        let (tracks, mut rng) = (tracks as usize, fastrand::Rng::with_seed(seed));
        std::fs::create_dir_all(directory.join("audio"))?;
        let synthesise_track = |track: usize| {
            audio::write_track(
                &directory.join(format!("audio/{track}.wav")),
                track % STYLE_COUNT,
                seconds,
                seed << 32 | track as u64,
            )
        };
        (0..tracks).into_par_iter().try_for_each(synthesise_track)?;
        write_users(directory, tracks, listeners as usize, !no_taste, &mut rng)?;
        write_labels(directory, tracks, seconds, &mut rng)?;
        write_bytes(&config, "preset = \"generated\"\n")?;
    }
    Ok(config)
}

fn get_scene(track: usize) -> usize {
    track / STYLE_COUNT % STYLE_COUNT
}

fn choose_with_noise(rule: usize, rng: &mut fastrand::Rng) -> usize {
    if rng.f64() < RULE_PROBABILITY { rule } else { rng.usize(..STYLE_COUNT) }
}

fn write_users(
    directory: &Path,
    track_count: usize,
    user_count: usize,
    has_preference: bool,
    rng: &mut fastrand::Rng,
) -> Result<()> {
    let (mut entries, mut plays) = (Vec::new(), Vec::new());
    for user in 0..user_count {
        let (user_group, preferred_scene, context) =
            (rng.usize(..2), rng.usize(..STYLE_COUNT), rng.usize(..STYLE_COUNT));
        let sample_track = |style: usize, scene: usize, rng: &mut fastrand::Rng| {
            STYLE_COUNT
                * (STYLE_COUNT * rng.usize(..track_count / STYLE_COUNT / STYLE_COUNT) + scene)
                + style
        };
        for _ in 0..PLAYLIST_TRACKS {
            let style = choose_with_noise(
                (context + 2 * user_group * usize::from(has_preference)) % STYLE_COUNT,
                rng,
            );
            let track = sample_track(style, rng.usize(..STYLE_COUNT), rng);
            entries.push([
                format!("u{user}"),
                TITLES[context].into(),
                track.to_string(),
                get_artist_name(track),
                format!("Album {}", track / 2),
            ]);
        }
        for _ in 0..PLAYED_TRACKS {
            let track = sample_track(
                choose_with_noise(2 * user_group + rng.usize(..2), rng),
                choose_with_noise(preferred_scene, rng),
                rng,
            );
            plays.push([
                format!("u{user}"),
                track.to_string(),
                rng.usize(1..9).to_string(),
                format!("2024-06-{:02}T12:00Z", rng.usize(1..31)),
            ]);
        }
    }
    write_csv(
        &directory.join("playlists.csv"),
        &["user", "title", "track", "artist", "album"],
        entries,
    )?;
    write_csv(&directory.join("plays.tsv"), &["user", "song", "count", "last_played"], plays)
}

fn get_artist_name(track: usize) -> String {
    format!("Synthesiser {}", track / 2)
}

/// Some labels have a misspelt title or a mismatched duration.
fn write_labels(
    directory: &Path,
    track_count: usize,
    duration_s: u32,
    rng: &mut fastrand::Rng,
) -> Result<()> {
    let create_track_row = |track: usize| {
        [
            track.to_string(),
            get_artist_name(track),
            format!("Generated piece {track}"),
            duration_s.to_string(),
        ]
    };
    write_csv(
        &directory.join("tracks.csv"),
        &["song_id", "artist", "title", "duration_s"],
        (0..track_count).map(create_track_row),
    )?;
    let create_label_row = |track: usize| {
        let title = format!(
            "{} {track}",
            ["Generated Piece", "Genreated piece"][usize::from(rng.usize(..5) == 0)]
        );
        let moods = [
            STYLE_MOODS[choose_with_noise(track % STYLE_COUNT, rng)],
            SCENE_MOODS[choose_with_noise(get_scene(track), rng)],
        ];
        [get_artist_name(track), title, (duration_s + rng.u32(..12)).to_string(), moods.join("; ")]
    };
    write_csv(
        &directory.join("moods.csv"),
        &["artist", "title", "duration_s", "moods"],
        (0..track_count).map(create_label_row),
    )
}
