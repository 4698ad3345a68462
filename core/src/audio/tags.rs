//! The tags at either end of a file, whatever its format: ID3, APE and Lyrics3.
//! They are read only for names, so a huge or malformed one does not affect the audio.

use std::io::{Seek, SeekFrom};
use std::ops::Range;

use symphonia::core::meta::MetadataReader;
use symphonia::default::meta::{ApeReader, Id3v1Reader, Id3v2Reader};

use super::Metadata;
use super::source::{MAX_HEADER_BYTES, Source};
use super::splice::{Segment, splice};
use crate::Result;
use crate::audio::errors::create_truncation_error;

/// At each end.
const MAX_TAGS: usize = 16;
const MAX_ID3_FRAMES: usize = 1_024;
const ID3_HEADER_BYTES: u64 = 10;
const ID3V1_BYTES: u64 = 128;
const APE_FOOTER_BYTES: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Id3v2,
    Ape,
    /// Its fields are cut to 30 bytes, so it is the last resort.
    Id3v1,
    Lyrics,
}

pub(super) struct TagLayout {
    /// What lies between the tags.
    pub contents: Range<u64>,
    tags: Vec<(Kind, Range<u64>)>,
}

impl TagLayout {
    pub(crate) fn find(source: &dyn Source) -> Result<Self> {
        let (mut start, mut end, mut tags) = (0, source.len(), Vec::new());
        for _ in 0..MAX_TAGS {
            let Some(len) = parse_id3v2_len(&source.read_bytes(start, 10)?, b"ID3") else { break };
            tags.push((Kind::Id3v2, start..start + len));
            start += len;
        }
        if start >= end {
            return Err(create_truncation_error());
        }
        for _ in 0..MAX_TAGS {
            let tail_len = ID3V1_BYTES.min(end - start);
            let trailer = parse_trailer(&source.read_bytes(end - tail_len, tail_len as usize)?);
            let Some((kind, len)) = trailer.filter(|&(_, len)| len <= end - start) else { break };
            tags.push((kind, end - len..end));
            end -= len;
        }
        tags.sort_by_key(|&(kind, _)| kind);
        Ok(Self { contents: start..end, tags })
    }

    pub(crate) fn read_metadata(&self, source: &dyn Source) -> Metadata {
        let read = |(kind, range): &(Kind, Range<u64>)| {
            let stream = || splice(source, vec![Segment::File(range.clone())], true);
            match kind {
                Kind::Id3v2 => read_id3v2_metadata(source, range.clone()),
                Kind::Id3v1 => read_names(Id3v1Reader::try_new(stream(), Default::default()).ok()?),
                Kind::Ape if range.end - range.start <= MAX_HEADER_BYTES => {
                    let mut stream = stream();
                    stream.seek(SeekFrom::End(-(APE_FOOTER_BYTES as i64))).ok()?;
                    read_names(ApeReader::try_new(stream, Default::default()).ok()?)
                }
                _ => None,
            }
        };
        self.tags.iter().filter_map(read).fold(Metadata::default(), Metadata::or)
    }
}

fn read_names(mut reader: impl MetadataReader) -> Option<Metadata> {
    Some(Metadata::from_revision(&reader.read_all().ok()?.revision))
}

/// The tag that these bytes are the end of, and its length.
fn parse_trailer(tail: &[u8]) -> Option<(Kind, u64)> {
    if let Some(footer) = tail.last_chunk::<32>().filter(|footer| footer.starts_with(b"APETAGEX")) {
        let size = u32::from_le_bytes(*footer[12..].first_chunk()?);
        let header = if footer[23] & 0x80 == 0 { 0 } else { APE_FOOTER_BYTES };
        Some((Kind::Ape, header + APE_FOOTER_BYTES.max(size.into())))
    } else if let Some(digits) = tail.strip_suffix(b"LYRICS200") {
        let size: u64 = str::from_utf8(digits.last_chunk::<6>()?).ok()?.parse().ok()?;
        Some((Kind::Lyrics, size + 15))
    } else if let Some(len) = parse_id3v2_len(tail.last_chunk::<10>()?, b"3DI") {
        Some((Kind::Id3v2, len))
    } else {
        (tail.len() as u64 == ID3V1_BYTES && tail.starts_with(b"TAG"))
            .then_some((Kind::Id3v1, ID3V1_BYTES))
    }
}

/// From its header or footer (ID3v2.4, section 3.1).
fn parse_id3v2_len(bytes: &[u8], marker: &[u8; 3]) -> Option<u64> {
    let &[version @ 2..=4, _, flags, ref size @ ..] = bytes.strip_prefix(marker)? else {
        return None;
    };
    let has_footer = version == 4 && flags & 0x10 != 0;
    Some(ID3_HEADER_BYTES * (1 + u64::from(has_footer)) + parse_integer(size, 7))
}

/// Big-endian, from the low `bits` of each byte.
fn parse_integer(bytes: &[u8], bits: u32) -> u64 {
    bytes.iter().fold(0, |sum, &byte| sum << bits | u64::from(byte) & ((1 << bits) - 1))
}

/// Reads the text frames alone, and so no pictures.
pub(super) fn read_id3v2_metadata(source: &dyn Source, tag: Range<u64>) -> Option<Metadata> {
    let header = source.read_bytes(tag.start, ID3_HEADER_BYTES as usize).ok()?;
    let &[_, _, _, version, _, flags, _, _, _, _] = &header[..] else { return None };
    // Unsynchronisation before 2.4, or an extended header, moves the frames.
    let is_plain = flags & 0x40 == 0 && (version == 4 || flags & 0x80 == 0);
    let body = tag.start + ID3_HEADER_BYTES..tag.end;
    let frames =
        if is_plain { list_text_frames(source, body, version)? } else { vec![Segment::File(body)] };
    let len = Some(frames.iter().map(Segment::len).sum::<u64>())
        .filter(|&len| len <= MAX_HEADER_BYTES)?;
    let size = [21, 14, 7, 0].map(|shift| (len >> shift) as u8 & 0x7f);
    let segments = [vec![Segment::Bytes([&header[..6], &size].concat())], frames].concat();
    read_names(Id3v2Reader::try_new(splice(source, segments, true), Default::default()).ok()?)
}

fn list_text_frames(
    source: &dyn Source,
    mut rest: Range<u64>,
    version: u8,
) -> Option<Vec<Segment>> {
    let (size_field, header_len) = if version == 2 { (3..6, 6) } else { (4..8, 10) };
    let mut frames = Vec::new();
    for _ in 0..MAX_ID3_FRAMES {
        let header = source.read_bytes(rest.start, header_len).ok()?;
        let Some(size) = header.get(size_field.clone()) else { break };
        let end =
            rest.start + header_len as u64 + parse_integer(size, if version == 4 { 7 } else { 8 });
        if header[0] == 0 || end > rest.end {
            break;
        } else if header[0] == b'T' {
            frames.push(Segment::File(rest.start..end));
        }
        rest.start = end;
    }
    Some(frames)
}
