use std::collections::BTreeMap;

use tunewhen::internal::Function;

use super::HetRecUser;

/// Tag counts by artist, from a set of users. They substitute for musicnn's predicted tags.
pub(crate) struct ArtistTags(BTreeMap<u32, Vec<f32>>);

impl ArtistTags {
    pub(crate) fn count(users: &[&HetRecUser], vocabulary_len: usize) -> Self {
        let mut counts = BTreeMap::new();
        for &(artist, tag) in users.iter().flat_map(|user| &user.tags) {
            counts.entry(artist).or_insert_with(|| vec![0.0; vocabulary_len])[tag] += 1.0;
        }
        Self(counts)
    }

    /// Without the tags of `excluded_user`, who must be one of those counted. `None` if none is left.
    pub(crate) fn features(
        &self,
        artist: u32,
        excluded_user: Option<&HetRecUser>,
    ) -> Option<Vec<f32>> {
        let mut counts = self.0.get(&artist)?.clone();
        let excluded_tags = excluded_user.into_iter().flat_map(|user| &user.tags);
        excluded_tags
            .filter(|&&(tagged_artist, _)| tagged_artist == artist)
            .for_each(|&(_, tag)| counts[tag] -= 1.0);
        counts.iter().any(|&count| count > 0.0).then(|| Function::RootShare.apply(&counts))
    }
}
