//! The ALS stage of a run: listening factors of users and songs.

use anyhow::Result;

use crate::als::{Factorisation, Feedback, Summary, remove_checkpoints};
use crate::io::embeddings::Embeddings;
use crate::io::hash::hash_file_metadata;
use crate::pipeline::config::Config;
use crate::pipeline::dataset::Dataset;
use crate::pipeline::run::{Run, Stage};

pub(crate) struct Listening {
    #[cfg_attr(not(feature = "torch"), allow(dead_code, reason = "only `torch` reads it"))]
    pub stage: Stage,
    pub summary: Summary,
}

impl Listening {
    /// `None` if the run has no plays and no ratings. Validation and test users do not affect the
    /// song factors: they are folded in afterwards, as a new user would be.
    pub(crate) fn load_or_fit(run: &Run, dataset: Option<&Dataset>) -> Result<Option<Self>> {
        let Config { data, als, .. } = &run.config;
        let Some(path) = data.plays.as_ref().or(data.ratings.as_ref()) else { return Ok(None) };
        let stage = run.open_stage(
            "als",
            &(
                als,
                hash_file_metadata([path])?,
                data.plays.is_some(),
                dataset.map(|d| &d.stage.key),
            ),
        )?;
        let summary = stage.load_or_compute("summary", || {
            let Feedback { users, songs, by_user } = read_feedback(&run.config)?;
            let held_out_users = dataset.map(Dataset::collect_held_out_users).unwrap_or_default();
            let is_held_out: Vec<bool> =
                users.iter().map(|user| held_out_users.contains(user.as_str())).collect();
            let mut model = Factorisation::new(
                by_user,
                songs.len(),
                is_held_out,
                als,
                data.plays.is_some(),
                run.config.seed,
            );
            model.fit_with_checkpoints(
                &stage.directory,
                als.sweeps,
                run.config.checkpoint_seconds,
            )?;
            let (summary, [user_values, song_values]) = model.finish()?;
            let users = Embeddings { ids: users, values: user_values };
            users.save(&stage.directory.join("users"))?;
            Embeddings { ids: songs, values: song_values }.save(&stage.directory.join("songs"))?;
            if let Some(dataset) = dataset {
                let dataset_user_factors = dataset
                    .pairs()
                    .filter_map(|pair| Some((pair.user.clone(), users.get(&pair.user)?)));
                dataset_user_factors
                    .collect::<Embeddings>()
                    .write_csv(&stage.directory.join("user_embeddings.csv"), "user_id")?;
            }
            Ok(summary)
        })?;
        remove_checkpoints(&stage.directory, None)?;
        Ok(Some(Self { stage, summary }))
    }

    #[cfg(feature = "torch")]
    pub(crate) fn load_song_factors(&self) -> Result<Embeddings> {
        Embeddings::load(&self.stage.directory.join("songs"))
    }
}

/// Reads `data.plays` if it is set, and `data.ratings` otherwise.
pub(crate) fn read_feedback(Config { data, als, .. }: &Config) -> Result<Feedback> {
    match (&data.plays, &data.ratings) {
        (Some(plays), _) => Feedback::read_plays(plays, als.half_life_days),
        (_, ratings) => Feedback::read_ratings(ratings.as_deref().unwrap_or("".as_ref())),
    }
}
