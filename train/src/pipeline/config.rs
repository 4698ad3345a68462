//! A run's settings. `presets/papers.toml` describes each, and holds the defaults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::als::AlsSettings;
use anyhow::{Context, Result, ensure};
use figment2::Figment;
use figment2::providers::{Format, Toml};
use serde::{Deserialize, Serialize};
#[cfg(feature = "torch")]
use tunewhen::Bundle;
use tunewhen::frontend::FrontEndSettings;

pub(crate) const PRESETS: [(&str, &str); 5] = [
    ("papers", include_str!("../../presets/papers.toml")),
    ("contexts", include_str!("../../presets/contexts.toml")),
    ("moods", include_str!("../../presets/moods.toml")),
    ("fast", include_str!("../../presets/fast.toml")),
    ("generated", include_str!("../../presets/generated.toml")),
];

/// A section of the file. A misspelt setting is an error.
macro_rules! sections {
    ($($item:item)+) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        $item
    )+};
}

/// An enum that the file spells in kebab case.
macro_rules! choices {
    ($($item:item)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        $item
    )+};
}

choices! {
    pub(crate) enum Device { Auto, Cpu, Cuda }
    pub(crate) enum ContextModel { Audio, AudioPerPair, UserOnly, AudioUser, MultiLabel, FrozenAudio, FrozenFusion }
    pub(crate) enum FrozenInput { Base, File }
    pub(crate) enum MoodModel { Msd, Mtt, Listening, Both, File, ListeningLinear, ShortChunk }
    pub(crate) enum Optimiser { Adadelta, Adam }
    pub(crate) enum Schedule { Exponential, Cosine, ThenSgd }
}

sections! {
    pub(crate) struct Config {
        pub preset: Option<String>,
        pub seed: u64,
        pub device: Device,
        pub checkpoint_seconds: f64,
        pub base: PathBuf,
        pub data: Data,
        pub dataset: Dataset,
        pub als: AlsSettings,
        pub contexts: Contexts,
        pub moods: Moods,
        pub export: Export,
    }

    pub(crate) struct Data {
        pub playlists: Vec<PathBuf>,
        pub pairs: Option<PathBuf>,
        pub plays: Option<PathBuf>,
        pub ratings: Option<PathBuf>,
        pub user_embeddings: Option<PathBuf>,
        pub track_embeddings: Option<PathBuf>,
        pub audio: Option<PathBuf>,
        pub mels: Option<PathBuf>,
        pub tracks: Option<PathBuf>,
        pub mood_labels: Option<PathBuf>,
        pub downloads: PathBuf,
    }

    pub(crate) struct Dataset {
        pub contexts: Vec<String>,
        pub keywords: BTreeMap<String, Vec<String>>,
        pub max_tracks: usize,
        pub max_share: f64,
        pub min_users: usize,
        pub min_contexts: usize,
        pub multi_label: bool,
        pub balance: bool,
        pub shares: [f64; 3],
        pub drop_shared_tracks: bool,
    }

    pub(crate) struct Contexts {
        pub models: Vec<ContextModel>,
        pub filters: Vec<i64>,
        pub user_units: i64,
        pub hidden_units: i64,
        pub dropout: f64,
        pub frozen_input: FrozenInput,
        pub frozen_user_dropout: f64,
        pub front_end: FrontEndSettings,
        pub training: Training,
        pub frozen_training: Training,
    }

    pub(crate) struct Training {
        pub optimiser: Optimiser,
        pub learning_rate: f64,
        pub weight_decay: f64,
        pub schedule: Schedule,
        pub decay: Option<f64>,
        pub decay_steps: Option<usize>,
        pub batch: usize,
        pub epochs: usize,
        pub patience: Option<usize>,
    }

    pub(crate) struct Moods {
        pub models: Vec<MoodModel>,
        pub min_tracks: usize,
        pub min_similarity: f64,
        pub max_duration_gap_s: f64,
        pub shares: [f64; 3],
        pub split_by_artist: bool,
        pub folds: usize,
        pub search_trials: usize,
        pub audio_mlp: Mlp,
        pub listening_mlp: Mlp,
        pub space: Space,
        pub mlp_training: MlpTraining,
        pub short_chunk: ShortChunk,
    }

    pub(crate) struct Mlp {
        pub layers: usize,
        pub units: usize,
        pub learning_rate: f64,
        pub dropout: f64,
        pub weight_decay: f64,
    }

    pub(crate) struct Space {
        pub layers: [usize; 2],
        pub units: [usize; 2],
        pub learning_rate: [f64; 2],
        pub dropout: [f64; 2],
        pub weight_decay: [f64; 2],
    }

    pub(crate) struct MlpTraining {
        pub batch: usize,
        pub epochs: usize,
    }

    pub(crate) struct ShortChunk {
        pub channels: i64,
        pub dropout: f64,
        pub excerpts: usize,
        pub front_end: FrontEndSettings,
        pub training: Training,
    }

    pub(crate) struct Export {
        pub max_auc_gap: f64,
        pub max_mean_score_gap: f64,
        pub fine_tune_epochs: usize,
        pub calibration_tracks: usize,
    }
}

/// The kebab-case name of an enum variant.
#[cfg(feature = "torch")]
pub(crate) fn get_variant_name(variant: impl Serialize) -> String {
    serde_json::to_value(variant)
        .ok()
        .and_then(|value| value.as_str().map(Into::into))
        .unwrap_or_default()
}

/// The TOML text of the preset called `name`.
pub fn get_preset(name: &str) -> Result<&'static str> {
    let preset_text =
        PRESETS.iter().find(|(preset_name, _)| *preset_name == name).map(|&(_, text)| text);
    preset_text.with_context(|| {
        format!("`preset` must be one of {:?}; got {name:?}", PRESETS.map(|(name, _)| name))
    })
}

/// Merges `text` over its preset, recursively, ending with the `papers` defaults.
fn merge_presets(text: &str) -> Result<Figment> {
    let overrides = Figment::from(Toml::string(text));
    Ok(match overrides.extract_inner::<String>("preset") {
        Ok(name) => merge_presets(get_preset(&name)?)?.merge(overrides),
        Err(_) => Figment::from(Toml::string(PRESETS[0].1)).merge(overrides),
    })
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read_and_parse = || {
            Self::parse(
                &std::fs::read_to_string(path)?,
                std::path::absolute(path)?
                    .parent()
                    .context("`path` must have a parent directory")?,
            )
        };
        read_and_parse().with_context(|| path.display().to_string())
    }

    /// Relative paths start from `directory`.
    pub(crate) fn parse(text: &str, directory: &Path) -> Result<Self> {
        let mut config: Self = merge_presets(text)?.extract()?;
        let data = &mut config.data;
        let optional_paths = [
            &mut data.pairs,
            &mut data.plays,
            &mut data.ratings,
            &mut data.user_embeddings,
            &mut data.track_embeddings,
            &mut data.audio,
            &mut data.mels,
            &mut data.tracks,
            &mut data.mood_labels,
        ];
        let base = Some(&mut config.base)
            .filter(|base| !matches!(base.to_str(), Some("default" | "open")));
        let paths = optional_paths
            .into_iter()
            .flatten()
            .chain(&mut data.playlists)
            .chain([&mut data.downloads]);
        paths.chain(base).for_each(|path| *path = directory.join(&path));
        config.validate()?;
        Ok(config)
    }

    #[cfg(feature = "torch")]
    pub(crate) fn load_base_bundle(&self) -> Result<Bundle> {
        Ok(match self.base.to_str() {
            Some("default") => Bundle::embedded()?,
            Some("open") => Bundle::embedded_open()?,
            _ => Bundle::open(&self.base).with_context(|| self.base.display().to_string())?,
        })
    }

    fn validate(&self) -> Result<()> {
        let Self { data, dataset, als, contexts, moods, .. } = self;
        ensure!(
            data.plays.is_none() || data.ratings.is_none(),
            "at most one of `data.plays` and `data.ratings` may be set; got {:?} and {:?}",
            data.plays,
            data.ratings
        );
        ensure!(
            data.pairs.is_none() || data.playlists.is_empty(),
            "at most one of `data.pairs` and `data.playlists` may be set; got {:?} and {:?}",
            data.pairs,
            data.playlists
        );
        for (section, shares) in [("dataset", dataset.shares), ("moods", moods.shares)] {
            let sums_to_one = (shares.iter().sum::<f64>() - 1.0).abs() < 1e-6;
            ensure!(
                sums_to_one && shares.iter().all(|&share| share > 0.0),
                "`{section}.shares` must be positive and sum to 1; got {shares:?}"
            );
        }
        ensure!(
            (1..=2048).contains(&als.rank),
            "`als.rank` must be from 1 to 2048; got {}",
            als.rank
        );
        ensure!(als.sweeps > 0, "`als.sweeps` must be at least 1; got 0");
        for (key, value) in [
            ("regularisation", als.regularisation),
            ("confidence", als.confidence),
            ("half_life_days", als.half_life_days),
            ("rating_regularisation", als.rating_regularisation),
        ] {
            ensure!(value > 0.0, "`als.{key}` must be positive; got {value}");
        }
        ensure!(
            moods.folds == 0 || moods.folds >= 3,
            "`moods.folds` must be 0 or at least 3; got {}",
            moods.folds
        );
        let trainings =
            [&contexts.training, &contexts.frozen_training, &moods.short_chunk.training];
        let sizes = trainings.map(|t| (t.batch, t.epochs)).into_iter();
        let sizes = sizes.chain([(moods.mlp_training.batch, moods.mlp_training.epochs)]);
        let sections = [
            "contexts.training",
            "contexts.frozen_training",
            "moods.short_chunk.training",
            "moods.mlp_training",
        ];
        for ((batch, epochs), section) in sizes.zip(sections) {
            ensure!(batch >= 2, "`{section}.batch` must be at least 2; got {batch}");
            ensure!(epochs >= 1, "`{section}.epochs` must be at least 1; got {epochs}");
        }
        let dropouts = [
            ("contexts.dropout", contexts.dropout),
            ("contexts.frozen_user_dropout", contexts.frozen_user_dropout),
            ("moods.audio_mlp.dropout", moods.audio_mlp.dropout),
            ("moods.listening_mlp.dropout", moods.listening_mlp.dropout),
            ("moods.short_chunk.dropout", moods.short_chunk.dropout),
            ("moods.space.dropout", moods.space.dropout[0]),
            ("moods.space.dropout", moods.space.dropout[1]),
        ];
        for (key, value) in dropouts {
            ensure!(
                (0.0..1.0).contains(&value),
                "`{key}` must be at least 0 and below 1; got {value}"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_overrides_its_chain_of_presets() {
        let config =
            Config::parse("preset = 'generated'\nals.sweeps = 2", "/data".as_ref()).unwrap();
        let Config { als, contexts, moods, data, .. } = config;
        assert_eq!(
            (als.sweeps, als.rank, moods.audio_mlp.units, contexts.dropout),
            (2, 16, 256, 0.3)
        );
        assert_eq!(data.plays.unwrap(), Path::new("/data/plays.tsv"));
        for (name, _) in PRESETS {
            Config::parse(&format!("preset = '{name}'"), "".as_ref()).unwrap();
        }
    }

    #[test]
    fn errors_name_the_invalid_setting() {
        for (text, cause) in [
            ("als.rnak = 2", "rnak"),
            ("preset = 'x'", "fast"),
            ("moods.folds = 2", "folds"),
            ("seed = = 1", "line 1"),
        ] {
            let error = format!("{:#}", Config::parse(text, "".as_ref()).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
