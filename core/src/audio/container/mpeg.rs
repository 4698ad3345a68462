//! MP3 and ADTS: bare frames, with no index and no times.
//!
//! Symphonia's readers for them guess lengths, and read all that a seek skips.

use std::ops::Range;

use symphonia::core::codecs::audio::AudioCodecParameters;

use super::demuxer::Demuxer;
use super::frame_header::FrameHeader;
use super::frame_stream::FrameStream;
use super::xing::Xing;
use crate::Result;
use crate::audio::packet::Packet;
use crate::audio::source::Source;
use crate::audio::{Length, Metadata};

/// The number of bytes that are searched for the first frame.
const MAX_JUNK_BYTES: u64 = 4 << 20;
/// The tolerance for a stated size: some encoders count their own frame or a tag, and some do not.
const SIZE_SLACK_BYTES: u64 = 2_048;
/// Searched for a frame after a seek, and from the end to confirm that the audio reaches it.
const NEARBY_BYTES: u64 = 8 << 10;
/// Padding keeps a constant bit rate's frames this close to their computed offsets.
const GRID_SLACK_BYTES: f64 = 4.0;
/// Where a bit rate is checked before it is taken to be constant, as shares of the time.
const PROBES: [f64; 3] = [0.23, 0.51, 0.79];
/// A smaller file is read sequentially, which is exact, and its coarse seek table is not used.
const MIN_BYTES_FOR_TABLE: u64 = 2 << 20;
const SAMPLE_BYTES: usize = 4 << 10;

pub(super) struct MpegDemuxer<'a> {
    stream: FrameStream<'a>,
    /// From the first audio frame.
    audio: Range<u64>,
    xing: Xing,
    first: FrameHeader,
    last: FrameHeader,
    codec: AudioCodecParameters,
    position_s: f64,
    /// Where the last frame ended.
    last_frame_end: u64,
    uses_table: bool,
    metadata: Metadata,
}

impl<'a> MpegDemuxer<'a> {
    /// `None` if there are no frames.
    pub(crate) fn open(
        source: &'a dyn Source,
        range: Range<u64>,
        metadata: Metadata,
    ) -> Result<Option<Self>> {
        let mut stream = FrameStream::new(source, range);
        let Some(mut first) = stream.search(MAX_JUNK_BYTES)? else { return Ok(None) };
        let xing =
            stream.peek(first.len)?.get(..first.len).and_then(|frame| Xing::parse(first, frame));
        if xing.is_some() {
            stream.rest.start += first.len as u64;
            first = stream.search(MAX_JUNK_BYTES)?.unwrap_or(first);
        }
        let (xing, audio) = (xing.unwrap_or_default(), stream.rest.clone());
        Ok(Some(Self {
            stream,
            position_s: -xing.delay_s,
            last_frame_end: audio.start,
            audio,
            xing,
            first,
            last: first,
            codec: first.get_codec(),
            uses_table: false,
            metadata,
        }))
    }

    fn audio_bytes(&self) -> u64 {
        self.audio.end.saturating_sub(self.audio.start)
    }

    /// If the bit rate is constant.
    fn length_by_size_s(&self) -> Option<f64> {
        (self.first.bit_rate > 0)
            .then(|| 8.0 * self.audio_bytes() as f64 / f64::from(self.first.bit_rate))
    }

    fn search_from(&mut self, offset: f64) -> Option<FrameHeader> {
        self.stream.rest.start = self.audio.start + (offset as u64).min(self.audio_bytes());
        self.stream.search(NEARBY_BYTES).ok()?
    }

    /// Succeeds only if the frame is just where a constant bit rate would put it.
    fn seek_by_size(&mut self, time_s: f64) -> Option<()> {
        let (frame_s, bit_rate) = (self.first.duration_s(), self.first.bit_rate);
        let frames = ((time_s + self.xing.delay_s) / frame_s).floor();
        let due = frames * frame_s * f64::from(bit_rate) / 8.0;
        let header = self.search_from(due - GRID_SLACK_BYTES)?;
        let miss = (self.stream.rest.start - self.audio.start) as f64 - due;
        self.position_s = frames * frame_s - self.xing.delay_s;
        (header.bit_rate == bit_rate && header.can_follow(self.first) && miss <= GRID_SLACK_BYTES)
            .then_some(())
    }

    fn seek_by_table(&mut self, time_s: f64) -> Option<()> {
        self.search_from(self.xing.get_byte_fraction(time_s)? * self.audio_bytes() as f64)?;
        self.position_s = time_s;
        Some(())
    }

    fn confirm_by_size(&mut self) -> Option<()> {
        let length_s = self.length_by_size_s()?;
        let tail_s = length_s * (1.0 - NEARBY_BYTES as f64 / self.audio_bytes() as f64);
        PROBES.into_iter().try_for_each(|share| self.seek_by_size(share * length_s))?;
        self.seek_by_size(tail_s.max(0.0))?;
        while self.next_packet().ok()?.is_some() {}
        Some(())
    }

    fn confirm_by_table(&mut self) -> Option<()> {
        let (bytes, _) = (self.audio_bytes(), self.xing.get_byte_fraction(0.0)?);
        (bytes >= MIN_BYTES_FOR_TABLE && self.xing.bytes?.abs_diff(bytes) <= SIZE_SLACK_BYTES)
            .then_some(())?;
        self.search_from((bytes - NEARBY_BYTES) as f64)?;
        (self.position_s, self.last_frame_end, self.uses_table) =
            (self.xing.duration_s?, self.audio.end, true);
        Some(())
    }
}

impl Demuxer for MpegDemuxer<'_> {
    fn get_codec(&self) -> &AudioCodecParameters {
        &self.codec
    }

    fn read_metadata(&mut self) -> Metadata {
        self.metadata.clone()
    }

    fn get_nominal_duration_s(&self) -> Option<f64> {
        self.xing.duration_s.or_else(|| self.length_by_size_s())
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        let Some((header, frame)) = self.stream.next(self.last)? else { return Ok(None) };
        let (data, start_s, link) =
            (frame[header.payload_start..].into(), self.position_s, header.get_stream_key());
        if link != self.last.get_stream_key() {
            self.codec = header.get_codec();
        }
        (self.last, self.last_frame_end) = (header, self.stream.rest.start);
        self.position_s += header.duration_s();
        Ok(Some(Packet { data, start_s, end_s: self.position_s, ticks: 0, link }))
    }

    fn confirm_length(&mut self) -> bool {
        self.confirm_by_size().or_else(|| self.confirm_by_table()).is_some()
    }

    fn get_length(&self) -> Length {
        let found_bytes = self.last_frame_end - self.audio.start;
        let is_truncated =
            self.xing.bytes.is_some_and(|bytes| found_bytes + SIZE_SLACK_BYTES < bytes);
        Length::from_measurement(self.position_s, self.xing.duration_s, is_truncated)
    }

    fn seek(&mut self, time_s: f64) -> bool {
        if self.uses_table { self.seek_by_table(time_s) } else { self.seek_by_size(time_s) }
            .is_some()
    }

    fn seeks_exactly(&self) -> bool {
        !self.uses_table
    }

    /// Counted by a power of two, so that a few bytes more or less at the end do not move it.
    fn read_inner_sample(&mut self) -> Option<Box<[u8]>> {
        self.stream.rest.start = self.audio.start + self.audio_bytes().next_power_of_two() / 4;
        Some(self.stream.peek(SAMPLE_BYTES).ok()?.iter().take(SAMPLE_BYTES).copied().collect())
    }
}
