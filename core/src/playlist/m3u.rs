//! Writes playlists as M3U8.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::types::Pick;
use crate::track::TrackId;

const NOT_IN_URL_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.');

/// An extended M3U playlist in UTF-8. No name or tag can add a line to it.
pub fn to_m3u8(title: &str, picks: &[Pick]) -> String {
    let mut text = format!("#EXTM3U\n#PLAYLIST:{}\n", remove_line_breaks(title));
    for Pick { track, .. } in picks {
        let names = [&track.metadata.artist, &track.metadata.title].into_iter().flatten();
        let name = remove_line_breaks(&names.map(String::as_str).collect::<Vec<_>>().join(" - "));
        let seconds = track.duration_s.map_or(-1.0, f64::round);
        text += &format!("#EXTINF:{seconds},{name}\n");
        let part = track.id.part();
        // M3U itself cannot name a part of a file. VLC's options can.
        if let Some(part) = &part {
            text += &format!("#EXTVLCOPT:start-time={:.3}\n", part.start_s);
            text.extend(part.end_s.map(|end_s| format!("#EXTVLCOPT:stop-time={end_s:.3}\n")));
        }
        text += &format_location(
            &part.map_or_else(|| track.id.clone(), |part| TrackId::Path(part.file)),
        );
        text.push('\n');
    }
    text
}

fn remove_line_breaks(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

/// A plain path where that reads back the same, and else a URL.
fn format_location(id: &TrackId) -> String {
    let is_plain = |text: &str| text == remove_line_breaks(text).trim() && !text.starts_with('#');
    match id {
        TrackId::Path(path) if !path.to_str().is_some_and(is_plain) => {
            format!(
                "file://{}",
                percent_encode(path.as_os_str().as_encoded_bytes(), NOT_IN_URL_PATH)
            )
        }
        TrackId::App(id) if !is_plain(id) => {
            percent_encode(id.as_bytes(), NOT_IN_URL_PATH).to_string()
        }
        _ => id.to_string(),
    }
}
