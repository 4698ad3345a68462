//! A file's audio packets, on one time line that starts at zero.

mod chunks;
mod demuxer;
mod flac;
mod frame_header;
mod frame_stream;
mod mpeg;
mod ogg;
mod pcm;
mod sniff;
mod symphonia_demuxer;
mod xing;

use super::metadata::Metadata;
use super::source::Source;
use super::tags::TagLayout;
use crate::Result;
pub(super) use demuxer::Demuxer;
use mpeg::MpegDemuxer;
pub(super) use sniff::is_audio;
use sniff::{Format, HEAD_BYTES, sniff};
use symphonia_demuxer::SymphoniaDemuxer;

/// The format is detected from the contents.
pub(super) fn open<'a>(
    source: &'a dyn Source,
    tag_layout: &TagLayout,
) -> Result<Box<dyn Demuxer + 'a>> {
    let mut contents = tag_layout.contents.clone();
    let mut head = source.read_bytes(contents.start, HEAD_BYTES)?;
    // Some taggers leave their padding out of the tag's size.
    let padding = head.iter().take_while(|&&byte| byte == 0).count();
    if contents.start > 0 && padding > 0 && head.get(4..8) != Some(b"ftyp") {
        contents.start += padding as u64;
        head = source.read_bytes(contents.start, HEAD_BYTES)?;
    }
    match sniff(&head)? {
        Some(Format::Chunks) => pcm::open_chunked(source, contents.start),
        Some(Format::Indexed(kind)) => {
            Ok(Box::new(SymphoniaDemuxer::open(source, kind, contents)?))
        }
        None => match MpegDemuxer::open(source, contents.clone(), Metadata::default())? {
            Some(frames) => Ok(Box::new(frames)),
            None => Err(sniff::create_unrecognised_error(&head, contents.start > 0)),
        },
    }
}
