//! Detects a file's format from its first bytes.

use infer::MatcherType;

use super::frame_header::FrameHeader;
use super::symphonia_demuxer::Kind;
use crate::audio::errors::create_truncation_error;
use crate::{Error, Result};

pub(super) const HEAD_BYTES: usize = 4_096;

/// Formats that would otherwise be searched for MP3 frames, and sometimes yield some.
const UNSUPPORTED: [(&[u8], &str); 17] = [
    (b"\x30\x26\xb2\x75\x8e\x66\xcf\x11", "Windows Media"),
    (b"MAC ", "Monkey's Audio"),
    (b"wvpk", "WavPack"),
    (b"MPCK", "Musepack"),
    (b"MP+", "Musepack"),
    (b"TTA1", "True Audio"),
    (b"DSD ", "DSD"),
    (b"FRM8", "DSD"),
    (b"riff\x2e\x91\xcf\x11", "Wave64"),
    (b"RIFX", "Big-endian WAV"),
    (b".snd", "Sun audio"),
    (b"MThd", "MIDI"),
    (b"#!AMR", "AMR"),
    (b"\x0b\x77", "AC-3"),
    (b"\x7f\xfe\x80\x01", "DTS"),
    (b"\0\0\x01\xba", "MPEG video"),
    (b"FLV\x01", "Flash video"),
];

pub(super) enum Format {
    /// WAV or AIFF.
    Chunks,
    Indexed(Kind),
}

/// `None` may still be bare frames, after junk. Fails on a format that is known to be unsupported.
pub(super) fn sniff(head: &[u8]) -> Result<Option<Format>> {
    let word = |index: usize| head.get(4 * index..4 * index + 4).unwrap_or_default();
    let format = match (word(0), word(1), word(2)) {
        (_, b"ftyp", b"M4P ") => return Err(Error::Protected),
        (b"RIFF" | b"RF64" | b"BW64", _, b"WAVE") | (b"FORM", _, b"AIFF" | b"AIFC") => {
            Format::Chunks
        }
        (b"RIFF", _, b"AVI ") => return Err(create_unsupported_error("AVI")),
        (b"fLaC", ..) => Format::Indexed(Kind::Flac),
        (b"OggS", ..) => Format::Indexed(Kind::Ogg),
        (b"caff", ..) => Format::Indexed(Kind::Caf),
        (b"\x1a\x45\xdf\xa3", ..) => Format::Indexed(Kind::Matroska),
        (_, b"ftyp", _) if !infer::is_image(head) => Format::Indexed(Kind::Mp4),
        _ => return reject_known_formats(head).map(|()| None),
    };
    Ok(Some(format))
}

/// Whether a file with no extension is worth trying.
pub(crate) fn is_audio(head: &[u8]) -> bool {
    head.starts_with(b"ID3")
        || matches!(sniff(head), Ok(Some(_)))
        || FrameHeader::parse(head).is_some_and(|first| {
            head.get(first.len..)
                .and_then(FrameHeader::parse)
                .is_some_and(|next| next.can_follow(first))
        })
}

pub(super) fn create_unrecognised_error(head: &[u8], is_tagged: bool) -> Error {
    if FrameHeader::is_free_format(head) {
        create_unsupported_error("Free-format MP3")
    } else if head.len() < HEAD_BYTES && (is_tagged || infer::is_audio(head)) {
        create_truncation_error()
    } else {
        Error::Unsupported("not an audio file of any supported format".into())
    }
}

fn reject_known_formats(head: &[u8]) -> Result<()> {
    if let Some((_, name)) = UNSUPPORTED.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(create_unsupported_error(name));
    }
    // Junk before an MP3 may be a page that a web server sent.
    match infer::get(head).filter(|kind| kind.matcher_type() != MatcherType::Text) {
        Some(kind) if !matches!(kind.matcher_type(), MatcherType::Audio | MatcherType::Video) => {
            Err(Error::Unsupported(format!("not an audio file, but {}", kind.mime_type())))
        }
        _ => Ok(()),
    }
}

fn create_unsupported_error(name: &str) -> Error {
    Error::Unsupported(format!("{name} files are not supported"))
}
