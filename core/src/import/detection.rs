//! Detects the format of a playlist or history, and checks its limits.

use std::path::Path;

use super::entry::{ImportedPlaylist, PlaySink};
use super::source::TextSource;
use super::{histories, playlists, table, xspf};
use crate::Result;
use crate::csv_dialect::MAX_PREAMBLE_ROWS;
use crate::limits::ensure_at_most_millions;

/// Of lines, JSON objects or XML tags. Twenty years of plays are about half a million.
const MAX_MILLION_RECORDS: usize = 3;
const MAX_MILLION_FIELDS: usize = 30;

pub(super) enum Document {
    Playlist(ImportedPlaylist),
    /// Its plays are streamed from the source.
    History {
        format: HistoryFormat,
        estimated_play_count: usize,
    },
}

#[derive(Clone, Copy)]
pub(super) enum HistoryFormat {
    JsonArray,
    JsonLines,
    ScrobblerLog,
    Csv { has_slashes: bool },
}

/// The contents decide the format. Only a bare list of paths needs its extension.
pub(super) fn detect_document(source: &TextSource, path: &Path) -> Result<Document> {
    let survey = source.inspect_text()?;
    let head = survey.head.as_str();
    let count_records = |marks: &[u8], unit: &str| {
        let count = survey.count(marks);
        ensure_at_most_millions(count, MAX_MILLION_RECORDS, unit).map(|()| count)
    };
    let is_json_array =
        head.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    if head.starts_with('<') {
        count_records(b"<", "tags")?;
        return xspf::parse_playlist(source.read_to_string()?.trim()).map(Document::Playlist);
    } else if !has_m3u_extension(path) && (is_json_array || head.starts_with('{')) {
        let format =
            if is_json_array { HistoryFormat::JsonArray } else { HistoryFormat::JsonLines };
        return Ok(Document::History {
            format,
            estimated_play_count: count_records(b"{", "objects")?,
        });
    }
    let line_count = count_records(b"\n", "lines")?.max(count_records(b"\r", "lines")?);
    let has_header = |header: &str| {
        let mut first_lines = playlists::split_lines(head).take(MAX_PREAMBLE_ROWS);
        first_lines.any(|line| playlists::strip_key(line, header).is_some())
    };
    let format = if has_header("[playlist]") {
        return Ok(Document::Playlist(playlists::parse_pls(&source.read_to_string()?)));
    } else if has_header("#EXTM3U") || has_m3u_extension(path) {
        return Ok(Document::Playlist(playlists::parse_m3u(&source.read_to_string()?)));
    } else if has_header("#AUDIOSCROBBLER") {
        HistoryFormat::ScrobblerLog
    } else {
        ensure_at_most_millions(survey.count(b",;\t|"), MAX_MILLION_FIELDS, "fields")?;
        HistoryFormat::Csv { has_slashes: survey.count(b"/") > 0 }
    };
    Ok(Document::History { format, estimated_play_count: line_count })
}

impl HistoryFormat {
    pub(super) fn read_plays(self, source: &TextSource, sink: PlaySink) -> Result<()> {
        match self {
            Self::JsonArray => histories::read_json_array(source, sink),
            Self::JsonLines => histories::read_json_lines(source, sink),
            Self::ScrobblerLog => histories::read_scrobbler_log(source, sink),
            Self::Csv { has_slashes } => table::read_plays(source, has_slashes, sink),
        }
    }
}

fn has_m3u_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| ["m3u", "m3u8"].iter().any(|m3u| own.eq_ignore_ascii_case(m3u)))
}
