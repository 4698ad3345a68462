//! Tracks that a platform lists and opens, such as those of Android's MediaStore.

use std::collections::HashMap;

use super::discovered::{DiscoveredTrack, Listed};
use crate::audio::Provider;
use crate::storage::FileStamp;
use crate::{Error, Result};

pub(crate) struct Catalogue<'a> {
    pub(super) provider: &'a dyn Provider,
    /// The scope and the stamp of each id. `None` if only one track is being added.
    listing: Option<(&'a str, HashMap<&'a str, FileStamp>)>,
}

impl<'a> Catalogue<'a> {
    pub(crate) fn without_listing(provider: &'a dyn Provider) -> Self {
        Self { provider, listing: None }
    }

    /// Fails unless the ids of `tracks` are distinct and start with `scope`.
    pub(crate) fn with_listing(
        provider: &'a dyn Provider,
        scope: &'a str,
        tracks: &'a [Listed],
    ) -> Result<(Self, Vec<DiscoveredTrack<'a>>)> {
        let discovered: Vec<_> = tracks.iter().map(DiscoveredTrack::from_listed).collect();
        let mut stamps = HashMap::with_capacity(tracks.len());
        for (Listed { id, .. }, track) in tracks.iter().zip(&discovered) {
            if !id.starts_with(scope) {
                let message = format!("each `id` must start with `scope` ({scope:?}); got {id:?}");
                return Err(Error::InvalidArgument(message));
            } else if stamps.insert(id.as_str(), track.stamp).is_some() {
                return Err(Error::InvalidArgument(format!(
                    "each `id` must be unique; got {id:?} twice"
                )));
            }
        }
        Ok((Self { provider, listing: Some((scope, stamps)) }, discovered))
    }

    /// False if the listing shows that `id` no longer has this stamp.
    pub(super) fn may_contain(&self, id: &str, stamp: FileStamp) -> bool {
        let covering = self.listing.as_ref().filter(|(scope, _)| id.starts_with(scope));
        covering.is_none_or(|(_, stamps)| stamps.get(id) == Some(&stamp))
    }
}
