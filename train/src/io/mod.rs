//! File formats and file system helpers. Nothing here depends on a run or its configuration.

pub(crate) mod audio;
pub(crate) mod embeddings;
pub(crate) mod files;
pub(crate) mod hash;
pub(crate) mod labelled;
pub(crate) mod progress;
pub(crate) mod table;
