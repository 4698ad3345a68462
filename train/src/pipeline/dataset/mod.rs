//! From playlists to user, track and context pairs (Ibrahim et al. 2020, section 2).

mod pairs;
mod playlists;
mod split;
mod summary;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};

#[cfg(feature = "torch")]
use crate::io::embeddings::Ids;
use crate::io::hash::hash_file_metadata;
use crate::io::labelled::{LabelTable, Pair};
use crate::pipeline::config;
use crate::pipeline::run::{Run, Stage};
pub(crate) use pairs::Pairs;
pub(crate) use split::SPLIT_NAMES;
pub(crate) use summary::{Step, Summary};

pub(crate) struct Dataset {
    pub stage: Stage,
    /// In the order of [`SPLIT_NAMES`].
    pub splits: [LabelTable; 3],
    pub summary: Summary,
}

impl Dataset {
    /// `None` if the run has no playlists and no pairs.
    pub(crate) fn load_or_build(run: &Run) -> Result<Option<Self>> {
        let config::Config { data, dataset: settings, seed, .. } = &run.config;
        if data.playlists.is_empty() && data.pairs.is_none() {
            return Ok(None);
        }
        let stage = run.open_stage(
            "dataset",
            &(settings, hash_file_metadata(data.playlists.iter().chain(&data.pairs))?),
        )?;
        let summary = stage.load_or_compute("summary", || {
            let mut summary = Summary::default();
            let splits = match &data.pairs {
                Some(directory) => read_splits(directory)?,
                None => playlists::read_pairs(&data.playlists, settings, &mut summary)?
                    .into_splits(settings, *seed, &mut summary)?,
            };
            write_splits(&splits, &stage.directory).map(|()| summary)
        })?;
        let dataset = Self { splits: read_splits(&stage.directory)?, stage, summary };
        let [users, songs] = [|pair: &Pair| pair.user.clone(), |pair: &Pair| pair.song.clone()]
            .map(|id| dataset.count_shared_ids(id));
        let pair_counts = dataset.splits.each_ref().map(|split| split.rows.len());
        eprintln!(
            "dataset: {pair_counts:?} pairs to train, validate and test; {users} users and {songs} tracks are in more than one"
        );
        Ok(Some(dataset))
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.splits.iter().flat_map(|split| &split.rows)
    }

    #[cfg(feature = "torch")]
    pub(crate) fn collect_song_ids(&self) -> Ids {
        self.pairs().map(|pair| pair.song.clone()).collect()
    }

    /// The users of the validation and test splits who are not in the training split.
    pub(crate) fn collect_held_out_users(&self) -> BTreeSet<&str> {
        let users = |split: usize| {
            self.splits[split].rows.iter().map(|pair| pair.user.as_str()).collect::<BTreeSet<_>>()
        };
        &(&users(1) | &users(2)) - &users(0)
    }

    /// The number of ids that occur in more than one split.
    pub(crate) fn count_shared_ids(&self, id: impl Fn(&Pair) -> String) -> usize {
        let [a, b, c] =
            self.splits.each_ref().map(|split| split.rows.iter().map(&id).collect::<BTreeSet<_>>());
        (&(&a & &(&b | &c)) | &(&b & &c)).len()
    }
}

pub(crate) fn write_splits(splits: &[LabelTable; 3], directory: &Path) -> Result<()> {
    splits
        .iter()
        .zip(SPLIT_NAMES)
        .try_for_each(|(split, name)| split.write(&directory.join(format!("{name}_set.csv"))))
}

fn read_splits(directory: &Path) -> Result<[LabelTable; 3]> {
    let path = |split: usize| directory.join(format!("{}_set.csv", SPLIT_NAMES[split]));
    let train = LabelTable::read_truth(&path(0))?;
    let read_split = |split| {
        LabelTable::read_truth(&path(split))?
            .reorder_columns(&train.labels)
            .with_context(|| path(split).display().to_string())
    };
    let (validation, test) = (read_split(1)?, read_split(2)?);
    Ok([train, validation, test])
}
