//! Presents a file to Symphonia with parts omitted or repaired, without copying it.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use symphonia::core::io::{MediaSource, MediaSourceStream};

use super::seek_position;
use super::source::Source;

#[derive(Clone)]
pub(super) enum Segment {
    Bytes(Vec<u8>),
    File(Range<u64>),
}

impl Segment {
    pub(crate) fn len(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(range) => range.end.saturating_sub(range.start),
        }
    }
}

/// A stream of the concatenated segments.
pub(super) fn splice(
    source: &dyn Source,
    segments: Vec<Segment>,
    is_seekable: bool,
) -> MediaSourceStream<'_> {
    let len = segments.iter().map(Segment::len).sum();
    let spliced = Spliced { source, segments, len, position: 0, is_seekable };
    MediaSourceStream::new(Box::new(spliced), Default::default())
}

struct Spliced<'a> {
    source: &'a dyn Source,
    segments: Vec<Segment>,
    len: u64,
    position: u64,
    is_seekable: bool,
}

impl Read for Spliced<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut offset = self.position;
        for segment in &self.segments {
            if offset < segment.len() {
                let read_len = (segment.len() - offset).min(buffer.len() as u64) as usize;
                let count = match segment {
                    Segment::Bytes(bytes) => (&bytes[offset as usize..]).read(buffer)?,
                    Segment::File(range) => {
                        self.source.read_at(range.start + offset, &mut buffer[..read_len])?
                    }
                };
                self.position += count as u64;
                return Ok(count);
            }
            offset -= segment.len();
        }
        // So that reads past the end count towards the read limit too.
        self.source.read_at(self.source.len(), &mut [])
    }
}

impl Seek for Spliced<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = seek_position(to, self.position, self.len)?;
        Ok(self.position)
    }
}

impl MediaSource for Spliced<'_> {
    fn is_seekable(&self) -> bool {
        self.is_seekable
    }

    fn byte_len(&self) -> Option<u64> {
        self.is_seekable.then_some(self.len)
    }
}
