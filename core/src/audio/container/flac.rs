//! FLAC's metadata blocks (RFC 9639, section 8), of which the demuxer is shown only two.

use std::ops::Range;

use symphonia::core::io::BufReader;
use symphonia::core::meta::MetadataBuilder;
use symphonia::default::meta::embedded::flac::{FLAC_METADATA_INFO, read_flac_comment_block};

use crate::audio::Metadata;
use crate::audio::errors::create_truncation_error;
use crate::audio::source::Source;
use crate::audio::splice::Segment;
use crate::{Error, Result};

const MAX_BLOCKS: usize = 1_024;
const STREAM_INFO: u8 = 0;
const PADDING: u8 = 1;
const SEEK_TABLE: u8 = 3;
const COMMENT: u8 = 4;
const IS_LAST: u8 = 0x80;

/// The stream without pictures or comments, and where the comment is.
pub(super) fn strip_metadata(
    source: &dyn Source,
    stream: Range<u64>,
) -> Result<(Vec<Segment>, Option<Range<u64>>)> {
    let mut position = stream.start + 4;
    let (mut segments, mut comment) = (vec![Segment::File(stream.start..position)], None);
    for _ in 0..MAX_BLOCKS {
        let [flags, high, middle, low] = source.read_bytes(position, 4)?[..] else {
            return Err(create_truncation_error());
        };
        let body =
            position + 4..position + 4 + u64::from(u32::from_be_bytes([0, high, middle, low]));
        position = body.end;
        match flags & !IS_LAST {
            kind @ (STREAM_INFO | SEEK_TABLE) => {
                segments
                    .extend([Segment::Bytes(vec![kind, high, middle, low]), Segment::File(body)]);
            }
            COMMENT => comment = Some(body),
            _ => {}
        }
        if flags & IS_LAST != 0 {
            segments.push(Segment::Bytes(vec![IS_LAST | PADDING, 0, 0, 0]));
            segments.push(Segment::File(position..stream.end));
            return Ok((segments, comment));
        }
    }
    Err(Error::Unsupported(format!("it has over {MAX_BLOCKS} metadata blocks")))
}

/// As much as can be read of it.
pub(super) fn read_metadata(source: &dyn Source, comment: Range<u64>) -> Metadata {
    let bytes = source.read_bytes(comment.start, (comment.end - comment.start) as usize);
    let mut builder = MetadataBuilder::new(FLAC_METADATA_INFO);
    let _ = read_flac_comment_block(&mut BufReader::new(&bytes.unwrap_or_default()), &mut builder);
    Metadata::from_revision(&builder.build())
}
