//! M3U and PLS.

use std::collections::BTreeMap;

use super::entry::{Entry, ImportedPlaylist};
use crate::audio::has_audio_extension;
use crate::csv_dialect::MAX_PREAMBLE_ROWS;

pub(super) fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

pub(super) fn strip_key<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(key.len())?;
    start.eq_ignore_ascii_case(key).then(|| rest.trim())
}

/// Players display "Artist - Title".
fn set_names(entry: &mut Entry, display: &str) {
    let (artist, title) = display.split_once(" - ").map_or((None, display), |(a, t)| (Some(a), t));
    (entry.artist, entry.title) = (artist.map(String::from), Some(title.into()));
}

pub(super) fn parse_m3u(text: &str) -> ImportedPlaylist {
    let (mut title, mut entries, mut next) = (None, Vec::new(), Entry::default());
    // A title above the header is no track.
    let header = split_lines(text)
        .take(MAX_PREAMBLE_ROWS)
        .position(|line| strip_key(line, "#EXTM3U").is_some());
    let is_heading =
        |number: usize, line: &str| Some(number) < header && !has_audio_extension(line.as_ref());
    for (number, line) in split_lines(text).enumerate() {
        if let Some(name) = strip_key(line, "#PLAYLIST:") {
            title = Some(name.to_owned()).filter(|name| !name.is_empty());
        } else if let Some((_, display)) =
            strip_key(line, "#EXTINF:").and_then(|info| info.split_once(','))
        {
            set_names(&mut next, display);
        } else if !line.starts_with('#') && !is_heading(number, line) {
            entries.push(Entry { location: Some(line.into()), ..std::mem::take(&mut next) });
        }
    }
    ImportedPlaylist { title, entries }
}

pub(super) fn parse_pls(text: &str) -> ImportedPlaylist {
    let (mut title, mut entries) = (None, BTreeMap::<u64, Entry>::new());
    for (key, value) in split_lines(text).filter_map(|line| line.split_once('=')) {
        let number = |field: &str| strip_key(key, field)?.parse::<u64>().ok();
        if let Some(number) = number("File") {
            entries.entry(number).or_default().location = Some(value.trim().into());
        } else if let Some(number) = number("Title") {
            set_names(entries.entry(number).or_default(), value);
        } else if ["PlaylistName", "X-GNOME-Title"]
            .iter()
            .any(|name| strip_key(key, name) == Some(""))
        {
            title = Some(value.trim().into());
        }
    }
    ImportedPlaylist { title, entries: entries.into_values().collect() }
}
