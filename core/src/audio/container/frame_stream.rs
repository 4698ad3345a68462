//! Finds MPEG or ADTS frames among junk, tags and damage.

use std::ops::Range;

use super::frame_header::{FrameHeader, HEADER_BYTES};
use crate::Result;
use crate::audio::source::Source;

const READ_BYTES: usize = 8 << 10;
/// A header is accepted if it starts this many consecutive frames, or the last few of the file.
const MIN_CONSECUTIVE_FRAMES: usize = 8;
const MIN_FRAMES_AT_END: usize = 3;

pub(super) struct FrameStream<'a> {
    source: &'a dyn Source,
    /// Where the next frame should be, up to the end of the audio.
    pub rest: Range<u64>,
    buffer: Vec<u8>,
    buffer_start: u64,
}

impl<'a> FrameStream<'a> {
    pub(crate) fn new(source: &'a dyn Source, rest: Range<u64>) -> Self {
        Self { source, rest, buffer: Vec::new(), buffer_start: 0 }
    }

    /// Reads the next whole frame. If none that matches `last` is at the position, it resynchronises.
    pub(crate) fn next(&mut self, last: FrameHeader) -> Result<Option<(FrameHeader, &[u8])>> {
        let expected = FrameHeader::parse(self.peek(HEADER_BYTES)?);
        let header = match expected.filter(|header| header.can_follow(last)) {
            None => self.search(u64::MAX)?,
            expected => expected,
        };
        let Some(header) = header else { return Ok(None) };
        if self.peek(header.len)?.len() < header.len {
            return Ok(None);
        }
        let offset = (self.rest.start - self.buffer_start) as usize;
        self.rest.start += header.len as u64;
        Ok(Some((header, &self.buffer[offset..][..header.len])))
    }

    /// Moves to the first accepted frame within this many bytes.
    pub(crate) fn search(&mut self, within: u64) -> Result<Option<FrameHeader>> {
        let end = self.rest.end.min(self.rest.start.saturating_add(within));
        while self.rest.start < end {
            let bytes = self.peek(HEADER_BYTES)?;
            let junk = bytes.iter().take_while(|&&byte| byte != 0xff).count();
            if let Some(header) = FrameHeader::parse(bytes)
                && self.has_consecutive_frames(header)?
            {
                return Ok(Some(header));
            }
            self.rest.start += junk.max(1) as u64;
        }
        Ok(None)
    }

    fn has_consecutive_frames(&mut self, first: FrameHeader) -> Result<bool> {
        let mut offset = first.len;
        for count in 1..MIN_CONSECUTIVE_FRAMES {
            let ahead = self.peek(offset + HEADER_BYTES)?.get(offset..).unwrap_or_default();
            match FrameHeader::parse(ahead).filter(|header| header.can_follow(first)) {
                Some(header) => offset += header.len,
                None => return Ok(ahead.len() < HEADER_BYTES && count >= MIN_FRAMES_AT_END),
            }
        }
        Ok(true)
    }

    /// At least `len` of the next bytes, if there are so many.
    pub(crate) fn peek(&mut self, len: usize) -> Result<&[u8]> {
        let (start, buffer_end) = (self.rest.start, self.buffer_start + self.buffer.len() as u64);
        if !(self.buffer_start..=buffer_end).contains(&start) {
            self.buffer.clear();
            self.buffer_start = start;
        }
        let buffer_end = self.buffer_start + self.buffer.len() as u64;
        if buffer_end < self.rest.end.min(start + len as u64) {
            self.buffer.drain(..(start - self.buffer_start) as usize);
            self.buffer_start = start;
            let read_len = (len - self.buffer.len()).max(READ_BYTES) as u64;
            let read_len = read_len.min(self.rest.end - buffer_end) as usize;
            let bytes = self.source.read_bytes(buffer_end, read_len)?;
            // The file has shrunk.
            if bytes.len() < read_len {
                self.rest.end = buffer_end + bytes.len() as u64;
            }
            self.buffer.extend(bytes);
        }
        Ok(&self.buffer[(start - self.buffer_start) as usize..])
    }
}
