//! The mood paper's data and analyses (Korzeniowski et al. 2020).

pub(crate) mod analysis;
pub(crate) mod clusters;
mod labels;
pub(crate) mod search;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use tunewhen::internal::normalise_name;

use crate::io::labelled::{LabelTable, Pair};
use crate::pipeline::catalogue::Catalogue;
use crate::pipeline::config::Moods;
#[cfg(feature = "torch")]
pub(crate) use labels::join_labels;
pub(crate) use labels::{MatchCounts, MoodsBySong};

/// Labelled tracks. Each pair's user is the group that is kept on one side of a split.
pub(crate) struct MoodSet {
    pub truth: LabelTable,
    /// For each fold, the pairs to train, validate and test on.
    pub folds: Vec<[Vec<Pair>; 3]>,
}

impl MoodSet {
    pub(crate) fn new(
        moods: &MoodsBySong,
        catalogue: &Catalogue,
        settings: &Moods,
        seed: u64,
    ) -> Result<Self> {
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        moods.values().flatten().for_each(|mood| *counts.entry(mood).or_default() += 1);
        counts.retain(|_, count| *count >= settings.min_tracks);
        ensure!(
            !counts.is_empty(),
            "expected at least 1 mood with `moods.min_tracks` ({}) tracks; got 0 among the {} tracks that have every model input",
            settings.min_tracks,
            moods.len()
        );
        let labels: Vec<String> = counts.into_keys().cloned().collect();
        let pair = |(song, moods): (&String, &BTreeSet<String>)| Pair {
            song: song.clone(),
            user: Some(normalise_name(&catalogue.tracks[song].artist))
                .filter(|artist| settings.split_by_artist && !artist.is_empty())
                .unwrap_or_else(|| song.clone()),
            values: labels.iter().map(|label| moods.contains(label).into()).collect(),
        };
        let rows: Vec<Pair> = moods.iter().map(pair).collect();

        let shares = if settings.folds == 0 {
            settings.shares.into()
        } else {
            vec![1.0 / settings.folds as f64; settings.folds]
        };
        let partitions = partition_groups(&rows, &shares, seed);
        ensure!(
            partitions.iter().all(|partition| !partition.is_empty()),
            "each of the {} splits needs at least 1 artist; got an empty split",
            partitions.len()
        );
        let fold = |test: usize| {
            let validation = (test + partitions.len() - 1) % partitions.len();
            let train =
                (0..partitions.len()).filter(|partition| ![validation, test].contains(partition));
            [
                train.flat_map(|partition| partitions[partition].clone()).collect(),
                partitions[validation].clone(),
                partitions[test].clone(),
            ]
        };
        let folds = if settings.folds == 0 {
            vec![fold(2)]
        } else {
            (0..settings.folds).map(fold).collect()
        };
        Ok(Self { truth: LabelTable { labels, rows }, folds })
    }

    pub(crate) fn get_split(&self, fold: usize, split: usize) -> LabelTable {
        LabelTable { labels: self.truth.labels.clone(), rows: self.folds[fold][split].clone() }
    }

    /// The test pairs of every fold.
    pub(crate) fn collect_test_pairs(&self) -> LabelTable {
        LabelTable {
            labels: self.truth.labels.clone(),
            rows: self.folds.iter().flat_map(|splits| splits[2].clone()).collect(),
        }
    }
}

/// Assigns each group, in random order, to the partition that is furthest below its target fraction.
fn partition_groups(rows: &[Pair], shares: &[f64], seed: u64) -> Vec<Vec<Pair>> {
    let mut groups: BTreeMap<&String, Vec<Pair>> = BTreeMap::new();
    rows.iter().for_each(|row| groups.entry(&row.user).or_default().push(row.clone()));
    let mut groups: Vec<Vec<Pair>> = groups.into_values().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut groups);
    let mut partitions: Vec<Vec<Pair>> = vec![Vec::new(); shares.len()];
    for group in groups {
        let deficits: Vec<f32> = partitions
            .iter()
            .zip(shares)
            .map(|(partition, share)| -(partition.len() as f64 / share) as f32)
            .collect();
        partitions[crate::stats::argmax(&deficits)].extend(group);
    }
    partitions
}

#[test]
fn folds_test_each_track_once_and_are_grouped_by_artist() {
    let track = |n: usize| {
        (
            n.to_string(),
            crate::pipeline::catalogue::Track {
                artist: format!("The {}", n / 3),
                ..Default::default()
            },
        )
    };
    let catalogue = Catalogue { tracks: (0..90).map(track).collect(), metadata_hash: 0 };
    let moods =
        (0..90).map(|n| (n.to_string(), ["calm".into(), format!("rare {n}")].into())).collect();
    let settings =
        crate::pipeline::config::Config::parse("moods.folds = 5", "".as_ref()).unwrap().moods;
    let set = MoodSet::new(&moods, &catalogue, &settings, 1).unwrap();
    assert_eq!(set.truth.labels, ["calm"]);
    assert_eq!(
        set.collect_test_pairs().rows.iter().map(|pair| &pair.song).collect::<BTreeSet<_>>().len(),
        90
    );
    for splits in &set.folds {
        let artists = splits
            .each_ref()
            .map(|split| split.iter().map(|pair| &pair.user).collect::<BTreeSet<_>>().len());
        assert_eq!(artists, [18, 6, 6]);
    }
}
