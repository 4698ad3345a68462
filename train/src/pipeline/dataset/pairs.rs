//! Filters and balances pairs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::{SPLIT_NAMES, Summary, split};
use crate::io::embeddings::{Ids, intern_id};
use crate::io::labelled::{LabelTable, Pair};
use crate::pipeline::config::Dataset;
use crate::stats::compute_histogram;

pub(crate) struct Pairs {
    labels: Vec<String>,
    users: Ids,
    songs: Ids,
    /// Each user and song, with their contexts.
    contexts: split::PairContexts,
}

impl Pairs {
    pub(crate) fn new(labels: &[String]) -> Result<Self> {
        let labels: Vec<String> = labels.iter().map(|label| label.to_lowercase()).collect();
        let is_distinct = BTreeSet::from_iter(&labels).len() == labels.len();
        ensure!(
            labels.len() >= 2 && is_distinct,
            "`dataset.contexts` must have at least 2 names and no duplicates; got {labels:?}"
        );
        Ok(Self { labels, users: Ids::default(), songs: Ids::default(), contexts: BTreeMap::new() })
    }

    pub(crate) fn add_pair(
        &mut self,
        user: &str,
        song: &str,
        contexts: impl IntoIterator<Item = usize>,
    ) {
        let key = (intern_id(&mut self.users, user), intern_id(&mut self.songs, song));
        self.contexts.entry(key).or_default().extend(contexts);
    }

    /// The number of pairs that have each context.
    pub(super) fn count_pairs_by_context(&self) -> Vec<usize> {
        let mut counts = vec![0; self.labels.len()];
        self.contexts.values().flatten().for_each(|&context| counts[context] += 1);
        counts
    }

    pub(crate) fn into_splits(
        mut self,
        settings: &Dataset,
        seed: u64,
        summary: &mut Summary,
    ) -> Result<[LabelTable; 3]> {
        let &Dataset { min_users, min_contexts, .. } = settings;
        let mut by_song = vec![(0, BTreeSet::<usize>::new()); self.songs.len()];
        for (&(_, song), contexts) in &self.contexts {
            by_song[song as usize].0 += 1;
            by_song[song as usize].1.extend(contexts);
        }
        summary.contexts_per_pair = compute_histogram(self.contexts.values().map(BTreeSet::len));
        summary.contexts_per_track =
            compute_histogram(by_song.iter().map(|(_, contexts)| contexts.len()));
        self.retain_pairs(
            summary,
            format!("tracks with under {min_users} users or {min_contexts} contexts"),
            |(_, song), _| {
                let (users, contexts) = &by_song[song as usize];
                *users >= min_users && contexts.len() >= min_contexts
            },
        )?;
        if !settings.multi_label {
            self.retain_pairs(summary, "pairs with several contexts", |_, contexts| {
                contexts.len() == 1
            })?;
        }
        let unused_label =
            self.labels.iter().zip(self.count_pairs_by_context()).find(|&(_, count)| count == 0);
        ensure!(
            unused_label.is_none(),
            "each of `dataset.contexts` needs at least 1 pair after filtering; got 0 for {:?}",
            unused_label.map_or("", |(label, _)| label)
        );
        let mut rng = fastrand::Rng::with_seed(seed);
        if settings.balance {
            let sampled_keys = self.sample_balanced(&mut rng);
            self.retain_pairs(summary, "the surplus of the commoner contexts", |key, _| {
                sampled_keys.contains(&key)
            })?;
        }
        let split_by_user = split::assign_users_to_splits(
            &self.contexts,
            &self.count_pairs_by_context(),
            settings.shares,
            &mut rng,
        );
        if settings.drop_shared_tracks {
            let split_by_song =
                split::assign_songs_to_splits(&self.contexts, &split_by_user, settings.shares);
            self.retain_pairs(
                summary,
                "pairs that would put a track in two parts",
                |(user, song), _| split_by_user[&user] == split_by_song[&song],
            )?;
        }
        let mut splits =
            [(); 3].map(|()| LabelTable { labels: self.labels.clone(), rows: Vec::new() });
        for (&(user, song), contexts) in &self.contexts {
            let values =
                (0..self.labels.len()).map(|context| contexts.contains(&context).into()).collect();
            let (song, id) = (self.songs[song as usize].clone(), self.users[user as usize].clone());
            splits[split_by_user[&user]].rows.push(Pair { song, user: id, values });
        }
        let empty_split_index = splits.iter().position(|split| split.rows.is_empty());
        ensure!(
            empty_split_index.is_none(),
            "the {} set needs at least 1 pair; got 0, because too few users remain after filtering",
            SPLIT_NAMES[empty_split_index.unwrap_or(0)]
        );
        Ok(splits)
    }

    fn retain_pairs(
        &mut self,
        summary: &mut Summary,
        description: impl Into<String>,
        predicate: impl Fn((u32, u32), &BTreeSet<usize>) -> bool,
    ) -> Result<()> {
        let previous_count = self.contexts.len();
        self.contexts.retain(|&key, contexts| predicate(key, contexts));
        summary.record_step(description, "pairs", previous_count, self.contexts.len())
    }

    /// A random sample in which no context has more pairs than the rarest. Pairs with a rare
    /// context are taken first, so that multi-label pairs are not displaced.
    fn sample_balanced(&self, rng: &mut fastrand::Rng) -> BTreeSet<(u32, u32)> {
        let counts = self.count_pairs_by_context();
        let mut remaining_quota = vec![counts.iter().copied().min().unwrap_or(0); counts.len()];
        let mut order: Vec<_> = self.contexts.iter().collect();
        rng.shuffle(&mut order);
        order.sort_by_key(|(_, contexts)| contexts.iter().map(|&context| counts[context]).min());
        order.retain(|(_, contexts)| {
            let is_within_quota = contexts.iter().all(|&context| remaining_quota[context] > 0);
            contexts
                .iter()
                .filter(|_| is_within_quota)
                .for_each(|&context| remaining_quota[context] -= 1);
            is_within_quota
        });
        order.into_iter().map(|(&key, _)| key).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::config::Config;

    /// 1,200 users in 30 communities, each with 20 tracks of its own. Context 0 is twice as common.
    fn generate_communities(crossover_probability: f64) -> Pairs {
        let (mut pairs, mut rng) =
            (Pairs::new(&["a", "b", "c"].map(String::from)).unwrap(), fastrand::Rng::with_seed(1));
        for user in 0..1_200 {
            for _ in 0..8 {
                let community =
                    if rng.f64() < crossover_probability { rng.usize(..30) } else { user % 30 };
                pairs.add_pair(
                    &user.to_string(),
                    &format!("{community}-{}", rng.usize(..20)),
                    [rng.usize(..4) % 3],
                );
            }
        }
        (0..4).for_each(|user| pairs.add_pair(&user.to_string(), "few users", [user % 3]));
        (0..9).for_each(|user| pairs.add_pair(&user.to_string(), "few contexts", [user % 2]));
        pairs
    }

    fn split_pairs(pairs: Pairs, settings: &str) -> [LabelTable; 3] {
        let settings = Config::parse(settings, "".as_ref()).unwrap().dataset;
        pairs.into_splits(&settings, 1, &mut Summary::default()).unwrap()
    }

    fn count_shared_ids(splits: &[LabelTable; 3], id: fn(&Pair) -> &String) -> usize {
        let all: Vec<_> = splits
            .iter()
            .flat_map(|split| split.rows.iter().map(id).collect::<BTreeSet<_>>())
            .collect();
        all.len() - BTreeSet::from_iter(&all).len()
    }

    #[test]
    fn splits_are_balanced_and_share_no_user_and_few_tracks() {
        let splits = split_pairs(generate_communities(0.0), "");
        let all: Vec<&Pair> = splits.iter().flat_map(|split| &split.rows).collect();
        assert!(all.iter().all(|pair| !pair.song.starts_with("few") && pair.values.iter().sum::<f64>() == 1.0));
        for (split, share) in splits.iter().zip([0.56, 0.165, 0.275]) {
            for label in 0..3 {
                let count: f64 = split.rows.iter().map(|pair| pair.values[label]).sum();
                assert!(
                    (count / (share * all.len() as f64 / 3.0) - 1.0).abs() < 0.05,
                    "{count} of {}",
                    all.len()
                );
            }
        }
        assert_eq!(count_shared_ids(&splits, |pair| &pair.user), 0);
        // A random assignment of users would put nearly all 600 tracks in all three splits.
        assert!(
            count_shared_ids(&splits, |pair| &pair.song) < 120,
            "{}",
            count_shared_ids(&splits, |pair| &pair.song)
        );
    }

    #[test]
    fn options_keep_several_labels_or_share_no_track() {
        let splits = split_pairs(
            generate_communities(0.1),
            "dataset = { multi_label = true, drop_shared_tracks = true }",
        );
        assert!(splits[0].rows.iter().any(|pair| pair.values.iter().sum::<f64>() > 1.0));
        assert_eq!(count_shared_ids(&splits, |pair| &pair.song), 0);
    }
}
