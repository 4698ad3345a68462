//! Recognises a file's audio, whatever its name and tags, without decoding it or reading it all.

use std::collections::HashSet;
use std::io::{Read, Seek};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::container::{self, Demuxer};
use super::source::with_source;
use super::tags::TagLayout;
use super::{Metadata, Part};
use crate::{Job, Result};

/// Opening packets are hashed until this many bytes have been unlike any before. Repeats are
/// digital silence, which many tracks share.
const DISTINCT_BYTES: usize = 32 << 10;
const MAX_OPENING_BYTES: usize = 4 << 20;

pub(crate) struct Inspection {
    pub metadata: Metadata,
    /// A hash of the audio's opening and of a spot well inside it.
    pub hash: u64,
    /// The length that the container gives, or 0. It distinguishes edits that have the same hash.
    pub nominal_s: f64,
    /// The hash is of its names, and so changes when it is retagged.
    pub is_from_names: bool,
}

impl Inspection {
    /// For a track whose packets cannot be read. With no title, only its id names it.
    pub(crate) fn from_names(id: &str, metadata: &Metadata, nominal_s: f64) -> Self {
        let Metadata { title, artist, album, .. } = metadata;
        let names = [title.as_deref().or(Some(id)), artist.as_deref(), album.as_deref()];
        let hash = xxh3_64(names.map(Option::unwrap_or_default).join("\0").as_bytes());
        let nominal_s = if nominal_s.is_finite() { nominal_s } else { 0.0 };
        Self { metadata: metadata.clone(), hash, nominal_s, is_from_names: true }
    }
}

pub(crate) fn inspect(
    reader: impl Read + Seek + Send,
    part: Option<&Part>,
    job: &Job,
) -> Result<Inspection> {
    with_source(reader, job, |source| {
        let tag_layout = TagLayout::find(source)?;
        let mut demuxer = container::open(source, &tag_layout)?;
        let mut metadata = demuxer.read_metadata().or(tag_layout.read_metadata(source));
        let (mut hash, mut nominal_s) =
            (Xxh3::new(), demuxer.get_nominal_duration_s().unwrap_or(0.0));
        hash_opening(&mut *demuxer, &mut hash)?;
        hash.update(&demuxer.read_inner_sample().unwrap_or_default());
        if let Some(part) = part {
            hash.update(&part.start_s.to_le_bytes());
            nominal_s = part.end_s.unwrap_or(nominal_s) - part.start_s;
            metadata =
                part.metadata.clone().or(Metadata { title: None, tempo_bpm: None, ..metadata });
        }
        Ok(Inspection { metadata, hash: hash.digest(), nominal_s, is_from_names: false })
    })
}

fn hash_opening(demuxer: &mut dyn Demuxer, hash: &mut Xxh3) -> Result<()> {
    let (mut seen, mut distinct_bytes, mut bytes) = (HashSet::new(), 0, 0);
    while distinct_bytes < DISTINCT_BYTES
        && bytes < MAX_OPENING_BYTES
        && let Some(packet) = demuxer.next_packet()?
    {
        let data = &packet.data;
        hash.update(data);
        bytes += data.len().max(1);
        distinct_bytes += if seen.insert(xxh3_64(data)) { data.len() } else { 0 };
    }
    Ok(())
}
