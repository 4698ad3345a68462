//! Assigns users to three splits, preserving each context's proportions and minimising shared
//! tracks.
//!
//! This is iterative stratification (Sechidis et al. 2011) over groups. Users are ordered by track
//! overlap, then moved one at a time while the cost decreases.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// The context indices of each `(user, song)` pair.
pub(crate) type PairContexts = BTreeMap<(u32, u32), BTreeSet<usize>>;

pub(crate) const SPLIT_NAMES: [&str; 3] = ["train", "validation", "test"];

const MAX_PASSES: usize = 20;
/// The cost, per thousand tracks, of a context deviating 1% from its target in a split. One track
/// in two splits costs 1.
const IMBALANCE_COST: f64 = 0.5;

#[derive(Default)]
struct User {
    id: u32,
    songs: Vec<usize>,
    contexts: Vec<usize>,
}

struct SplitCounts {
    /// Pair counts by song and split.
    songs: Vec<[u32; 3]>,
    /// The actual and target pair counts, by context and split.
    contexts: Vec<[(f64, f64); 3]>,
}

/// Maps each user to a split index.
pub(crate) fn assign_users_to_splits(
    pairs: &PairContexts,
    pair_counts: &[usize],
    shares: [f64; 3],
    rng: &mut fastrand::Rng,
) -> BTreeMap<u32, usize> {
    let mut users: BTreeMap<u32, User> = BTreeMap::new();
    for (&(id, song), contexts) in pairs {
        let user = users.entry(id).or_insert_with(|| User { id, ..User::default() });
        user.songs.push(song as usize);
        user.contexts.extend(contexts);
    }
    let mut users: Vec<User> = users.into_values().collect();
    rng.shuffle(&mut users);
    let songs = users.iter().flat_map(|user| &user.songs).max().map_or(0, |last| last + 1);
    let expected = pair_counts.iter().map(|&count| shares.map(|share| (0.0, share * count as f64)));
    let mut split_counts = SplitCounts { songs: vec![[0; 3]; songs], contexts: expected.collect() };

    let mut splits = vec![0; users.len()];
    let mut split_index = 0;
    for user in order_users_by_overlap(&users, songs) {
        let is_full = split_counts
            .contexts
            .iter()
            .map(|splits| splits[split_index].1 - splits[split_index].0)
            .sum::<f64>()
            <= 0.0;
        split_index = (split_index + usize::from(is_full)).min(2);
        splits[user] = split_index;
        split_counts.update_counts(&users[user], split_index, 1);
    }
    let imbalance_weight = IMBALANCE_COST
        * 10.0
        * split_counts.songs.iter().filter(|counts| **counts != [0; 3]).count() as f64;
    for _ in 0..MAX_PASSES {
        let mut has_moved = false;
        for (user, split_index) in users.iter().zip(&mut splits) {
            split_counts.update_counts(user, *split_index, -1);
            let costs = [0, 1, 2].map(|split_index| {
                split_counts.compute_insertion_cost(user, split_index, imbalance_weight)
            });
            let best =
                (0..3).fold(
                    *split_index,
                    |best, other| if costs[other] < costs[best] { other } else { best },
                );
            has_moved |= std::mem::replace(split_index, best) != best;
            split_counts.update_counts(user, best, 1);
        }
        if !has_moved {
            break;
        }
    }
    users.iter().map(|user| user.id).zip(splits).collect()
}

/// Greedy order: the next user has the largest fraction of tracks already seen.
fn order_users_by_overlap(users: &[User], songs: usize) -> Vec<usize> {
    let mut users_by_song = vec![Vec::new(); songs];
    users.iter().enumerate().for_each(|(index, user)| {
        user.songs.iter().for_each(|&song| users_by_song[song].push(index))
    });
    let (mut seen_song_counts, mut is_ordered, mut order) =
        (vec![0; users.len()], vec![false; users.len()], Vec::new());
    let mut queue: BinaryHeap<(usize, usize)> = (0..users.len()).map(|user| (0, user)).collect();
    while let Some((_, user)) = queue.pop() {
        if std::mem::replace(&mut is_ordered[user], true) {
            continue;
        }
        order.push(user);
        for other in
            users[user].songs.iter().flat_map(|&song| std::mem::take(&mut users_by_song[song]))
        {
            seen_song_counts[other] += 1;
            queue.push((1_000 * seen_song_counts[other] / users[other].songs.len(), other));
        }
    }
    order
}

impl SplitCounts {
    fn update_counts(&mut self, user: &User, split_index: usize, sign: i32) {
        user.songs.iter().for_each(|&song| {
            self.songs[song][split_index] =
                self.songs[song][split_index].saturating_add_signed(sign)
        });
        user.contexts
            .iter()
            .for_each(|&context| self.contexts[context][split_index].0 += f64::from(sign));
    }

    /// A track's first pair in a split costs 1 and later pairs progressively less, which moves a
    /// track's remaining users to the split that has most of them.
    fn compute_insertion_cost(
        &mut self,
        user: &User,
        split_index: usize,
        imbalance_weight: f64,
    ) -> f64 {
        let counts = user.songs.iter().map(|&song| f64::from(self.songs[song][split_index]));
        let sharing_cost: f64 = counts.map(|count| 1.0 / ((count + 1.0) * (count + 1.0))).sum();
        let imbalance_before = self.compute_imbalance(split_index);
        self.update_counts(user, split_index, 1);
        let imbalance_after = self.compute_imbalance(split_index);
        self.update_counts(user, split_index, -1);
        sharing_cost + imbalance_weight * (imbalance_after - imbalance_before)
    }

    fn compute_imbalance(&self, split_index: usize) -> f64 {
        self.contexts
            .iter()
            .map(|splits| (splits[split_index].0 / splits[split_index].1 - 1.0).powi(2))
            .sum()
    }
}

/// Maps each song to the split that has most of its pairs, relative to the split's size.
pub(crate) fn assign_songs_to_splits(
    pairs: &PairContexts,
    split_by_user: &BTreeMap<u32, usize>,
    shares: [f64; 3],
) -> BTreeMap<u32, usize> {
    let mut weights: BTreeMap<u32, [f32; 3]> = BTreeMap::new();
    for (user, song) in pairs.keys() {
        weights.entry(*song).or_default()[split_by_user[user]] +=
            shares[split_by_user[user]].recip() as f32;
    }
    weights.into_iter().map(|(song, weights)| (song, crate::stats::argmax(&weights))).collect()
}
