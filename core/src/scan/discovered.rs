//! A track that a directory or a catalogue lists, with its stamp.

use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::audio::{Metadata, SheetCache};
use crate::storage::FileStamp;
use crate::track::TrackId;

/// A track as a platform's catalogue describes it.
#[derive(Clone, Debug, Default)]
pub struct Listed {
    /// It becomes a [`TrackId::App`].
    pub id: String,
    /// The track is read again when this or any later field changes. It may be 0.
    pub size_bytes: i64,
    /// Unix time, or 0.
    pub modified_ms: i64,
    /// With the metadata, it identifies a track that has no readable file. It may be 0.
    pub duration_s: f64,
    /// The file's tags fill its gaps.
    pub metadata: Metadata,
    /// The file's path, if it is known, so that imported playlists can match it.
    pub location: Option<String>,
}

pub(crate) struct DiscoveredTrack<'a> {
    pub(super) id: TrackId,
    pub(super) stamp: FileStamp,
    /// `None` for a file in a directory.
    pub(super) listed: Option<&'a Listed>,
    /// True if the library has a usable analysis with this stamp, which only needs completing.
    pub(super) is_unchanged: bool,
}

impl<'a> DiscoveredTrack<'a> {
    pub(crate) fn from_path(path: &Path, sheet_cache: &mut SheetCache) -> Result<Self> {
        let stamp = read_track_stamp(path, sheet_cache)?;
        Ok(Self { id: TrackId::Path(path.into()), stamp, listed: None, is_unchanged: false })
    }

    pub(crate) fn from_listed(listed: &'a Listed) -> Self {
        // Not every catalogue has a time, so a change of metadata must change the stamp too.
        // Libraries store this hash: its input is a format.
        let Metadata { title, artist, album, genre, tempo_bpm } = &listed.metadata;
        let fields =
            (listed.modified_ms, listed.duration_s, title, artist, album, genre, tempo_bpm);
        let bytes = postcard::to_vec(&(fields, &listed.location)).unwrap_or_default();
        let stamp =
            FileStamp { size_bytes: listed.size_bytes, modified_ns: xxh3_64(&bytes).cast_signed() };
        Self {
            id: TrackId::App(listed.id.clone()),
            stamp,
            listed: Some(listed),
            is_unchanged: false,
        }
    }

    /// Data read from a file that is being written can mix its old and new contents.
    pub(super) fn ensure_unmodified(&self) -> Result<()> {
        match &self.id {
            TrackId::Path(path)
                if read_track_stamp(path, &mut SheetCache::default())? != self.stamp =>
            {
                Err(io::Error::other("it changed during the scan; scan again").into())
            }
            _ => Ok(()),
        }
    }
}

/// The stamp of a CUE sheet's track covers both the sheet and its audio file.
pub(super) fn read_track_stamp(path: &Path, sheet_cache: &mut SheetCache) -> Result<FileStamp> {
    let Some((part, sheet_path)) = sheet_cache.find_part(path)?.zip(path.parent()) else {
        return read_file_stamp(path);
    };
    let (audio, sheet) = (read_file_stamp(&part.file)?, read_file_stamp(sheet_path)?);
    let modified_ns = audio.modified_ns ^ sheet.modified_ns.rotate_left(32);
    Ok(FileStamp { size_bytes: audio.size_bytes + sheet.size_bytes, modified_ns })
}

fn read_file_stamp(path: &Path) -> Result<FileStamp> {
    let metadata = path.metadata()?;
    let since_epoch =
        metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_else(|e| e.duration());
    Ok(FileStamp {
        size_bytes: metadata.len().cast_signed(),
        modified_ns: since_epoch.as_nanos() as i64,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of the schema 1 fixture. A change would make scans read every track again.
    #[test]
    fn catalogue_stamps_keep_their_stored_values() {
        let named = |title: &str| Metadata {
            title: Some(title.into()),
            artist: Some("Artist E".into()),
            ..Metadata::default()
        };
        let complete = Listed {
            id: "media/file".into(),
            size_bytes: 1_000,
            modified_ms: 1_700_000_000_000,
            duration_s: 18.0,
            metadata: Metadata {
                album: Some("Album E".into()),
                genre: Some("Ambient".into()),
                tempo_bpm: Some(70.0),
                ..named("File")
            },
            location: Some("/storage/Music/file.mp3".into()),
        };
        let minimal = Listed { duration_s: 200.0, metadata: named("Cloud"), ..Listed::default() };
        let hashes =
            [&complete, &minimal].map(|it| DiscoveredTrack::from_listed(it).stamp.modified_ns);
        assert_eq!(hashes, [-6_055_207_815_776_072_500, -490_062_503_731_744_096]);
    }
}
