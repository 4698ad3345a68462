//! Hashes of values and of file metadata, for cache keys.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use walkdir::WalkDir;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

pub(crate) fn hash_value(value: &impl Serialize) -> Result<String> {
    Ok(format!("{:016x}", xxh3_64(&serde_json::to_vec(value)?)))
}

/// Hashes the name, size and modification time of every file at or below `paths`. The hash does not
/// depend on their directory.
pub(crate) fn hash_file_metadata<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<u64> {
    let mut hash = Xxh3::new();
    for root in paths {
        for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if metadata.is_file() {
                hash.update(
                    format!("{:?}", (entry.file_name(), metadata.len(), metadata.modified()?))
                        .as_bytes(),
                );
            }
        }
    }
    Ok(hash.digest())
}
