//! Finds the library's track for another program's entry.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_128;

use super::entry::Entry;
use super::playlists::strip_key;
use crate::Result;
use crate::storage::{Reader, RecordingId, TrackNames, TrackRow};
use crate::text::{fold_text, normalise_name};
use crate::track::{TrackId, get_path_key, path_from_bytes, resolve_path};

/// Three times the longest path, for a URL.
const MAX_LOCATION_BYTES: usize = 12 << 10;

/// Stands for a name, since a million names would take hundreds of megabytes.
type Digest = u128;

#[derive(Default)]
pub(super) struct TrackMatcher {
    /// Each with whether the digest is only of the track's location, and not of its key.
    by_key: HashMap<Digest, (bool, Candidate)>,
    /// `None` if several recordings have the suffix.
    by_path_suffix: HashMap<Digest, Option<(RecordingId, TrackRow)>>,
    by_song: HashMap<Digest, Candidate>,
    /// The same with the full title, in case an entry names one edition.
    by_edition: HashMap<Digest, Candidate>,
}

/// Tracks that are present come first, and then the oldest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_missing: bool,
    row: TrackRow,
}

impl TrackMatcher {
    pub(super) fn load(reader: &Reader) -> Result<Self> {
        let mut matcher = Self::default();
        reader.for_each_track_name(|names| matcher.insert_track(names)).map(|()| matcher)
    }

    fn insert_track(&mut self, names: TrackNames) {
        let TrackNames { row, recording, is_missing, key, location, artist, title } = names;
        let track = Candidate { is_missing, row };
        insert_min(&mut self.by_key, xxh3_128(&key), (false, track));
        if let Some(path) = &location {
            insert_min(&mut self.by_key, xxh3_128(&get_path_key(path.as_ref())), (true, track));
        }
        let location = location.unwrap_or_else(|| TrackId::from_key(&key).to_string());
        for suffix in hash_path_suffixes(&location) {
            let owner = self.by_path_suffix.entry(suffix).or_insert(Some((recording, row)));
            owner.take_if(|(other, _)| *other != recording);
        }
        if let Some((song, edition)) =
            hash_song(artist.as_deref(), title.as_deref(), Some(&location))
        {
            insert_min(&mut self.by_song, song, track);
            insert_min(&mut self.by_edition, edition, track);
        }
    }

    /// By its path; else by the end of its path, as when it was written on another machine; else by
    /// artist and title.
    pub(super) fn find_track(&self, entry: &Entry, base: &Path) -> Option<TrackRow> {
        let location = entry.location.as_deref().filter(|text| text.len() <= MAX_LOCATION_BYTES);
        let path = location.map(to_path);
        let by_location = location.zip(path.as_ref()).and_then(|(location, path)| {
            let resolved = resolve_path(&base.join(path));
            let keys = [
                get_path_key(&resolve_path(&base.join(location))),
                get_path_key(&resolved),
                TrackId::App(location.into()).to_key(),
            ];
            let exact = keys.iter().find_map(|key| self.by_key.get(&xxh3_128(key)));
            let mut suffixes = [path, &resolved]
                .into_iter()
                .flat_map(|path| hash_path_suffixes(&path.to_string_lossy()));
            let get_owner = |suffix| self.by_path_suffix.get(&suffix)?.map(|(_, row)| row);
            exact.map(|(_, track)| track.row).or_else(|| suffixes.find_map(get_owner))
        });
        by_location.or_else(|| {
            let path = path.as_deref().and_then(Path::to_str);
            let (song, edition) = hash_song(entry.artist.as_deref(), entry.title.as_deref(), path)?;
            self.by_edition.get(&edition).or_else(|| self.by_song.get(&song)).map(|track| track.row)
        })
    }
}

fn insert_min<T: Copy + Ord>(map: &mut HashMap<Digest, T>, digest: Digest, value: T) {
    map.entry(digest).and_modify(|stored| *stored = value.min(*stored)).or_insert(value);
}

/// Undoes `file:` URLs and Windows separators.
fn to_path(location: &str) -> PathBuf {
    let location = location.trim_matches('"').replace('\\', "/");
    let url_path = ["file://localhost", "file://", "file:"]
        .iter()
        .find_map(|start| strip_key(&location, start));
    url_path.map_or_else(
        || (&location).into(),
        |path| path_from_bytes(&percent_decode_str(path).collect::<Vec<u8>>()),
    )
}

/// The digests of the last three components of the path, and of the last two.
fn hash_path_suffixes(path: &str) -> impl Iterator<Item = Digest> + use<> {
    let path = fold_text(path).replace('\\', "/");
    let slashes = path.rmatch_indices('/').map(|(at, _)| at + 1);
    let mut starts = slashes.chain([0]).skip(1).map(|start| xxh3_128(&path.as_bytes()[start..]));
    let (two, three) = (starts.next(), starts.next());
    three.into_iter().chain(two)
}

/// From the tags, or else from a file named "Artist - Title". Returns the digests of the
/// normalised names, and of those with the full title.
fn hash_song(
    artist: Option<&str>,
    title: Option<&str>,
    path: Option<&str>,
) -> Option<(Digest, Digest)> {
    let from_file_name = || Path::new(path?).file_stem()?.to_str()?.split_once(" - ");
    let (artist, title) = artist.zip(title).or_else(from_file_name)?;
    // A name of nothing but symbols is compared as it is.
    let key = |name: &str| {
        let name: &str = if name.is_ascii() { name } else { &name.nfkc().collect::<String>() };
        Some(normalise_name(name))
            .filter(|key| !key.is_empty())
            .unwrap_or_else(|| fold_text(name.trim()))
    };
    let song = key(artist) + "\0" + &key(title);
    let edition = [&song, "\0", &fold_text(title.trim())].concat();
    Some((xxh3_128(song.as_bytes()), xxh3_128(edition.as_bytes())))
}
