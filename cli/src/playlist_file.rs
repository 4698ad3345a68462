//! Signs the M3U8 files that `playlist -o` writes, and recognises them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

/// The prefix of the final comment line, which holds a checksum of the others. Players ignore it.
const SIGNATURE_KEY: &str = "#TUNEWHEN:";
const MAX_PLAYLIST_BYTES: u64 = 256 << 20;

pub fn append_signature(m3u8: &str) -> String {
    format!("{m3u8}{SIGNATURE_KEY}{:016x}\n", xxh3_64(m3u8.as_bytes()))
}

/// True for a signed file that has not been edited. tunewhen 0.1 wrote no signature, so an unsigned
/// file is accepted if it has exactly that version's layout, its title satisfies `is_query`, and
/// each entry is an absolute path or satisfies `is_app_id`.
pub fn is_own_playlist(
    file: File,
    is_query: impl Fn(&str) -> bool,
    is_app_id: impl Fn(&str) -> bool,
) -> bool {
    let Ok(text) = io::read_to_string(file.take(MAX_PLAYLIST_BYTES)) else { return false };
    if let Some((body, _)) = text.rsplit_once(SIGNATURE_KEY) {
        return text == append_signature(body);
    }
    let Some((title, entries)) =
        text.strip_prefix("#EXTM3U\n#PLAYLIST:").and_then(|rest| rest.split_once('\n'))
    else {
        return false;
    };
    let is_entry = |lines: &[&str]| {
        let [info, location] = lines else { return false };
        let duration = info.strip_prefix("#EXTINF:").and_then(|rest| rest.split_once(','));
        duration.is_some_and(|(seconds, _)| seconds.parse::<u64>().is_ok())
            && (Path::new(location).is_absolute()
                || location.starts_with("file:///")
                || is_app_id(location))
    };
    let lines: Vec<&str> =
        entries.lines().filter(|line| !line.starts_with("#EXTVLCOPT:")).collect();
    text.ends_with('\n') && !text.contains('\r') && lines.chunks(2).all(is_entry) && is_query(title)
}
