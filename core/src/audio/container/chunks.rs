//! The chunks of WAV, RF64 and AIFF files, whose sizes are often wrong or were never filled in.

use std::ops::{Range, RangeInclusive};

use crate::audio::Metadata;
use crate::audio::errors::create_truncation_error;
use crate::audio::metadata::clean_tag_text;
use crate::audio::source::Source;
use crate::audio::tags::read_id3v2_metadata;
use crate::{Error, Result};

const MAX_CHUNKS: usize = 4_096;
const MIN_CODING_BYTES: u64 = 14;
const MAX_SMALL_CHUNK_BYTES: u64 = 1_024;
/// Programs that write to a pipe declare about 2 or 4 GiB, since they do not know the size.
const PLACEHOLDERS: [RangeInclusive<u64>; 2] =
    [0x7e00_0000..=0x8000_0000, 0xffff_0000..=0xffff_ffff];
/// Fewer bytes than this after the stated end of the sample data are ignored.
const MIN_UNSTATED_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub(super) struct ChunkLayout {
    /// `WAVE`, `AIFF` or `AIFC`.
    kind: [u8; 4],
    /// The body of the format chunk.
    pub(super) coding: Option<Vec<u8>>,
    pub sound: Range<u64>,
    /// The stated size of the sample data, if the file ends before that.
    pub stated_sound_bytes: Option<u64>,
    others: Vec<([u8; 4], Range<u64>)>,
}

impl ChunkLayout {
    pub(super) fn read(source: &dyn Source, start: u64) -> Result<Self> {
        let kind =
            source.read_bytes(start + 8, 4)?.try_into().map_err(|_| create_truncation_error())?;
        let mut layout = Self { kind, ..Self::default() };
        let is_whole = layout
            .read_chunk_header(source, start)?
            .is_some_and(|(_, all)| all.end == source.len());
        let (mut position, mut long_size) = (start + 12, None);
        for _ in 0..MAX_CHUNKS {
            let Some((id, mut body)) = layout.read_chunk_header(source, position)? else { break };
            match &id {
                b"fmt " | b"COMM" if body.end - body.start < MIN_CODING_BYTES => {
                    return Err(Error::Damaged(format!(
                        "its format chunk is too short: expected at least {MIN_CODING_BYTES} bytes; got {}",
                        body.end - body.start
                    )));
                }
                b"fmt " | b"COMM" => layout.coding = Some(read_small_chunk(source, &body)?),
                // RF64 keeps its sizes here (EBU Tech 3306).
                b"ds64" => {
                    long_size = read_small_chunk(source, &body)?
                        .get(8..16)
                        .map(|size| layout.parse_integer(size))
                }
                b"data" | b"SSND" if layout.sound.is_empty() => {
                    body.end = long_size.map_or(body.end, |size| body.start.saturating_add(size));
                    layout.set_sound_range(source, &mut body, is_whole)?;
                }
                _ => layout.others.push((id, body.clone())),
            }
            position = get_padded_end(&body);
        }
        if position > source.len() && layout.sound.is_empty() {
            return Err(create_truncation_error());
        }
        Ok(layout)
    }

    /// Corrects the end of `body`. `is_whole` says that the file is as long as it claims.
    fn set_sound_range(
        &mut self,
        source: &dyn Source,
        body: &mut Range<u64>,
        is_whole: bool,
    ) -> Result<()> {
        let stated = body.end - body.start;
        if body.end > source.len() {
            let is_unknown = is_whole || PLACEHOLDERS.iter().any(|sizes| sizes.contains(&stated));
            self.stated_sound_bytes = (!is_unknown).then_some(stated);
            body.end = source.len();
        } else if (stated <= 8 || source.len() - body.end >= MIN_UNSTATED_BYTES)
            && !self.is_boundary(source, get_padded_end(body))?
        {
            body.end = source.len();
        }
        // AIFF's sound starts with an offset and a block size.
        let skipped = if self.is_wave() {
            0
        } else {
            8 + self.parse_integer(&source.read_bytes(body.start, 4)?)
        };
        self.sound = (body.start + skipped).min(body.end)..body.end;
        Ok(())
    }

    fn is_boundary(&self, source: &dyn Source, position: u64) -> Result<bool> {
        Ok(self.read_chunk_header(source, position)?.is_some_and(|(id, body)| {
            let is_named =
                id.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte));
            is_named && body.end <= source.len() || id.starts_with(b"ID3") || &id == b"APET"
        }))
    }

    fn read_chunk_header(
        &self,
        source: &dyn Source,
        position: u64,
    ) -> Result<Option<([u8; 4], Range<u64>)>> {
        let header = source.read_bytes(position, 8)?;
        let parts = header.split_first_chunk().filter(|(_, size)| size.len() == 4);
        Ok(parts.map(|(&id, size)| (id, position + 8..position + 8 + self.parse_integer(size))))
    }

    pub(super) fn is_wave(&self) -> bool {
        &self.kind == b"WAVE"
    }

    fn parse_integer(&self, bytes: &[u8]) -> u64 {
        let append = |sum: u64, byte: &u8| sum << 8 | u64::from(*byte);
        if self.is_wave() {
            bytes.iter().rev().fold(0, append)
        } else {
            bytes.iter().fold(0, append)
        }
    }

    /// The header of a minimal file with this format chunk, up to the sample data.
    pub(super) fn build_minimal_header(&self, coding: &[u8], sound_bytes: u32) -> Vec<u8> {
        let size = |size: u32| if self.is_wave() { size.to_le_bytes() } else { size.to_be_bytes() };
        let ([outer, first, second], offsets) = if self.is_wave() {
            ([b"RIFF", b"fmt ", b"data"], 0)
        } else {
            ([b"FORM", b"COMM", b"SSND"], 8)
        };
        let inner = [
            &self.kind[..],
            first,
            &size(coding.len() as u32),
            coding,
            &[0][..coding.len() % 2],
            second,
            &size(offsets + sound_bytes),
            &[0; 8][..offsets as usize],
        ]
        .concat();
        [outer, &size(inner.len() as u32 + sound_bytes + 1)[..], &inner].concat()
    }

    /// The tags of an ID3 chunk, and else those of the container's own chunks.
    pub(crate) fn read_metadata(&self, source: &dyn Source) -> Metadata {
        let (mut chunks, mut id3, mut own) = (self.others.clone(), None, Metadata::default());
        for (_, list) in self.others.iter().filter(|(id, _)| id == b"LIST") {
            let mut position = list.start + 4;
            while position < list.end
                && chunks.len() < 2 * MAX_CHUNKS
                && let Ok(Some((id, body))) = self.read_chunk_header(source, position)
            {
                position = get_padded_end(&body);
                chunks.push((id, body));
            }
        }
        for (id, body) in chunks {
            let text =
                || clean_tag_text(&String::from_utf8_lossy(&read_small_chunk(source, &body).ok()?));
            match &id {
                b"INAM" | b"NAME" => own.title = text(),
                b"IART" | b"AUTH" => own.artist = text(),
                b"IPRD" => own.album = text(),
                b"IGNR" => own.genre = text(),
                b"id3 " | b"ID3 " if id3.is_none() => id3 = read_id3v2_metadata(source, body),
                _ => {}
            }
        }
        id3.unwrap_or_default().or(own)
    }
}

fn read_small_chunk(source: &dyn Source, body: &Range<u64>) -> Result<Vec<u8>> {
    source.read_bytes(body.start, (body.end - body.start).min(MAX_SMALL_CHUNK_BYTES) as usize)
}

fn get_padded_end(body: &Range<u64>) -> u64 {
    body.end + (body.end - body.start) % 2
}
