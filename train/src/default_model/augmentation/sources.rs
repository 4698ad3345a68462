//! The training and held-out recordings of the not-music classifier.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Kind, Origin, Source};
use crate::io::files::list_files;
use crate::public_data::{DataDirectory, FourQ, sets};

const AMBIENT_NOISE_CLIP_COUNT: usize = 120;
const VOICES: [&str; 6] = ["en-us", "en-gb", "de", "fr", "es", "it"];
const VARIANTS: [&str; 8] = ["", "+m2", "+m3", "+m7", "+f2", "+f3", "+f4", "+klatt"];
/// Of Moodist's sounds, these have music in them, or are tones that ambient music is made of.
const MUSICAL_SOUND_NAMES: [&str; 9] = [
    "alarm",
    "binaural",
    "carousel",
    "church",
    "singing-bowl",
    "supermarket",
    "temple",
    "tuning-radio",
    "wind-chimes",
];
const SOUNDTRACKS: [&str; 3] = ["planetblupi-music-ogg", "singularity-music", "wesnoth-1.16-music"];

pub(crate) fn list_training_sources(data: &DataDirectory, four_q: &FourQ) -> Result<Vec<Source>> {
    let create_four_q_source = |(path, artist): (&PathBuf, &String)| Source {
        set: "4Q",
        group: artist.clone(),
        kind: Kind::Music,
        origin: Origin::Files(vec![path.clone()], 1),
    };
    let soundtrack = list_files(&data.fetch_debian_package("warzone2100-music")?, &["opus"])?;
    let mut singing_paths = list_files(&data.fetch_source(&sets::M4SINGER)?, &["wav"])?;
    singing_paths.retain(|path| path_contains_any(path, &["/GT", "/ref/", "/samples/"]));
    let mut ambient_recordings = list_files(&data.fetch_source(&sets::MOODIST)?, &["mp3", "wav"])?;
    ambient_recordings
        .retain(|path| !MUSICAL_SOUND_NAMES.iter().any(|word| get_file_name(path).contains(word)));
    let mut sources = vec![
        four_q.paths.iter().zip(&four_q.artists).map(create_four_q_source).collect(),
        create_source_per_file("Emotify", Kind::Music, data.list_emotify_clips()?, 1),
        create_source_per_file("Warzone 2100", Kind::Music, soundtrack, 4),
        create_source_per_file(
            "Makam singing",
            Kind::Music,
            list_files(&data.fetch_source(&sets::MAKAM)?, &["wav"])?,
            2,
        ),
        create_source_per_file("M4Singer", Kind::Music, singing_paths, 1),
        create_source_per_file("Moodist", Kind::Noise, ambient_recordings, 3),
    ];
    for language in ["cs", "nl"] {
        let speech_paths = list_files(
            &data.fetch_debian_package(&format!("fillets-ng-data-{language}"))?,
            &["ogg"],
        )?;
        sources.push(create_source_per_directory("Fish Fillets", speech_paths, 2));
    }
    for language in ["en", "es", "fr", "it", "ru"] {
        let directory =
            data.fetch_debian_package(&format!("asterisk-core-sounds-{language}-wav"))?;
        let mut prompts = list_files(&directory, &["wav"])?;
        prompts.retain(|path| {
            ["conf-", "demo-", "vm-"].iter().any(|start| get_file_name(path).starts_with(start))
        });
        sources.push(create_source_per_directory("Asterisk", prompts, 15));
    }
    let voices =
        VOICES.iter().flat_map(|voice| VARIANTS.map(|variant| format!("{voice}{variant}")));
    let speech = voices.zip(four_q.names.chunks(12)).map(|(voice, names)| {
        let text = names
            .iter()
            .map(|[artist, title]| format!("That was {title}, by {artist}. "))
            .collect();
        Source {
            set: "eSpeak NG",
            group: voice.clone(),
            kind: Kind::Speech,
            origin: Origin::Voice { voice, text },
        }
    });
    let create_noise_source = |n: usize| Source {
        set: "Generated noise",
        group: n.to_string(),
        kind: Kind::Noise,
        origin: Origin::AmbientNoise,
    };
    Ok(sources
        .into_iter()
        .flatten()
        .chain(speech)
        .chain((0..AMBIENT_NOISE_CLIP_COUNT).map(create_noise_source))
        .collect())
}

pub(crate) fn list_held_out_sources(data: &DataDirectory) -> Result<Vec<Source>> {
    let voices = list_files(&data.fetch_source(&sets::GTSINGER)?, &["wav"])?;
    let (speech, mut singing_paths): (Vec<_>, Vec<_>) =
        voices.into_iter().partition(|path| path_contains_any(path, &["Speech", "speech"]));
    singing_paths.retain(|path| {
        !["Singer", "AlignSTS"].iter().any(|model| get_file_name(path).contains(model))
    });
    let mut voice_paths = list_files(&data.fetch_debian_package("hedgewars-data")?, &["ogg"])?;
    voice_paths.retain(|path| {
        path_contains_any(path, &["/voices/"]) && !path_contains_any(path, &["/Singer/", "/Robot/"])
    });
    let mut reading_paths =
        list_files(&data.fetch_debian_package("pocketsphinx-testdata")?, &["wav"])?;
    reading_paths.retain(|path| path_contains_any(path, &["/librivox/", "/cards/"]));
    let mut sources = vec![
        create_source_per_file("GTSinger, spoken", Kind::Speech, speech, 1),
        create_source_per_directory("Hedgewars voices", voice_paths, 2),
        create_source_per_directory("PocketSphinx", reading_paths, 1),
        create_source_per_file(
            "Blanket",
            Kind::Noise,
            list_files(&data.fetch_source(&sets::BLANKET)?, &["ogg"])?,
            3,
        ),
        create_source_per_file("GTSinger, sung", Kind::Music, singing_paths, 1),
    ];
    for package in SOUNDTRACKS {
        let track_paths = list_files(&data.fetch_debian_package(package)?, &["ogg"])?;
        sources.push(create_source_per_file("Game soundtracks", Kind::Music, track_paths, 3));
    }
    Ok(sources.into_iter().flatten().collect())
}

fn create_source_per_file(
    set: &'static str,
    kind: Kind,
    paths: Vec<PathBuf>,
    max_clip_count: usize,
) -> Vec<Source> {
    let create_source = |path: PathBuf| Source {
        set,
        group: get_file_name(&path),
        kind,
        origin: Origin::Files(vec![path], max_clip_count),
    };
    paths.into_iter().map(create_source).collect()
}

/// One source for each directory: its short speech recordings, concatenated.
fn create_source_per_directory(
    set: &'static str,
    paths: Vec<PathBuf>,
    max_clip_count: usize,
) -> Vec<Source> {
    let mut directories: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    paths
        .into_iter()
        .for_each(|path| directories.entry(path.with_file_name("")).or_default().push(path));
    let create_source = |(directory, speech_paths): (PathBuf, _)| Source {
        set,
        group: get_file_name(&directory),
        kind: Kind::Speech,
        origin: Origin::Files(speech_paths, max_clip_count),
    };
    directories.into_iter().map(create_source).collect()
}

fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// True if any of `words` occurs in the last three components of `path`.
fn path_contains_any(path: &Path, words: &[&str]) -> bool {
    let path_suffix: Vec<String> = path.ancestors().take(3).map(get_file_name).collect();
    let path_suffix = format!("/{}/{}/{}", path_suffix[2], path_suffix[1], path_suffix[0]);
    words.iter().any(|word| path_suffix.contains(word))
}
