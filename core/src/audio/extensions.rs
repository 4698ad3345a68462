//! The file extensions of audio.

use std::path::Path;

/// The formats that cannot be decoded come last. They are listed so that they give an error, and are
/// not skipped silently.
pub(super) const AUDIO_EXTENSIONS: [&str; 33] = [
    "flac", "wav", "mp3", "m4a", "ogg", "opus", "aac", "adts", "aif", "aifc", "aiff", "caf", "m4b",
    "mka", "mp1", "mp2", "mp4", "oga", "rf64", "wave", "weba", "webm", "ac3", "ape", "dff", "dsf",
    "dts", "m4p", "mpc", "tta", "w64", "wma", "wv",
];

pub(crate) fn has_audio_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    AUDIO_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
