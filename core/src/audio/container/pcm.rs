//! The sample data of a WAV or AIFF file: blocks of one size, so that a seek is a multiplication.

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::formats::FormatReader;
use symphonia::default::formats::{AiffReader, WavReader};

use super::chunks::ChunkLayout;
use super::demuxer::Demuxer;
use super::mpeg::MpegDemuxer;
use crate::audio::packet::Packet;
use crate::audio::source::Source;
use crate::audio::splice::{Segment, splice};
use crate::audio::{Length, Metadata};
use crate::{Error, PcmFormat, Result};

const PACKET_FRAMES: u64 = 4_096;
/// The amount of sample data from which Symphonia derives the block size.
const PROBE_BYTES: u64 = 1 << 20;
/// WAV's format tags for MPEG layers 1 and 2, and for 3.
const MPEG_TAGS: [[u8; 2]; 2] = [[0x50, 0], [0x55, 0]];
/// Microsoft's and IMA's, whose blocks have a header for each channel.
const ADPCM_TAGS: [[u8; 2]; 2] = [[0x02, 0], [0x11, 0]];
const EXTENSIBLE_TAG: [u8; 2] = [0xfe, 0xff];

/// Opens a WAV or AIFF file, which can also hold MPEG frames.
pub(super) fn open_chunked(source: &dyn Source, start: u64) -> Result<Box<dyn Demuxer + '_>> {
    let layout = ChunkLayout::read(source, start)?;
    let coding =
        layout.coding.as_deref().ok_or_else(|| Error::Damaged("it has no format chunk".into()))?;
    if layout.is_wave() && MPEG_TAGS.iter().any(|tag| coding.starts_with(tag)) {
        let frames = MpegDemuxer::open(source, layout.sound.clone(), layout.read_metadata(source))?;
        return Ok(Box::new(frames.ok_or_else(|| Error::Damaged("it has no MP3 frames".into()))?));
    }
    let probe_range = layout.sound.start..layout.sound.end.min(layout.sound.start + PROBE_BYTES);
    let mono = rewrite_as_mono(coding, layout.is_wave());
    if let Some((_, channel_count)) = mono {
        PcmFormat { sample_rate_hz: 48_000, channels: channel_count.into() }.validate()?;
    }
    let coding = mono.as_ref().map_or(coding, |(coding, _)| coding);
    let header = layout.build_minimal_header(coding, (probe_range.end - probe_range.start) as u32);
    let bytes = splice(source, vec![Segment::Bytes(header), Segment::File(probe_range)], false);
    let reader: Box<dyn FormatReader> = if layout.is_wave() {
        Box::new(WavReader::try_new(bytes, Default::default())?)
    } else {
        Box::new(AiffReader::try_new(bytes, Default::default())?)
    };
    let mut demuxer = PcmDemuxer::new(source, layout, reader)?;
    if let Some((_, channel_count)) = mono {
        demuxer.codec.with_channels(Channels::Discrete(channel_count));
        demuxer.block_bytes = demuxer.block_bytes.saturating_mul(channel_count.into());
    }
    Ok(Box::new(demuxer))
}

/// Symphonia gives each channel a speaker position, and rejects or misreads a count or a mask that has
/// none. So for over two channels this returns the format chunk of one, and their count.
fn rewrite_as_mono(coding: &[u8], is_wave: bool) -> Option<(Vec<u8>, u16)> {
    let mut mono = coding.to_vec();
    let channel_count = if is_wave {
        let fields = mono.as_chunks_mut::<2>().0;
        let [tag, channels, _, _, _, _, block_align, _, extension @ ..] = fields else {
            return None;
        };
        let channel_count = u16::from_le_bytes(std::mem::replace(channels, [1, 0]));
        *block_align = u16::from_le_bytes(*block_align).checked_div(channel_count)?.to_le_bytes();
        if let (EXTENSIBLE_TAG, [_, _, mask_low, mask_high, ..]) = (*tag, extension) {
            (*mask_low, *mask_high) = ([0; 2], [0; 2]);
        }
        (!ADPCM_TAGS.contains(tag)).then_some(channel_count)?
    } else {
        u16::from_be_bytes(std::mem::replace(mono.first_chunk_mut()?, [0, 1]))
    };
    (channel_count > 2).then_some((mono, channel_count))
}

struct PcmDemuxer<'a> {
    source: &'a dyn Source,
    layout: ChunkLayout,
    codec: AudioCodecParameters,
    block_bytes: u64,
    block_frames: u64,
    block_s: f64,
    packet_blocks: u64,
    next_block: u64,
}

impl<'a> PcmDemuxer<'a> {
    /// `sample` reads the start of the same data.
    pub(crate) fn new(
        source: &'a dyn Source,
        layout: ChunkLayout,
        mut sample: Box<dyn FormatReader + 'a>,
    ) -> Result<Self> {
        let codec = sample.tracks().first().and_then(|track| track.codec_params.as_ref()?.audio());
        let no_rate = || Error::Damaged("it states no sample rate".into());
        let mut codec = codec.ok_or_else(no_rate)?.clone();
        let rate_hz = codec.sample_rate.filter(|&rate_hz| rate_hz > 0).ok_or_else(no_rate)?;
        let block_frames = codec.frames_per_block.unwrap_or(1).max(1);
        let block_bytes = sample.next_packet()?.and_then(|packet| {
            (packet.data.len() as u64 * block_frames).checked_div(packet.dur.get())
        });
        let packet_blocks = PACKET_FRAMES.div_ceil(block_frames);
        codec.with_max_frames_per_packet(packet_blocks * block_frames);
        Ok(Self {
            source,
            layout,
            codec,
            // With no packet, there is less than a block.
            block_bytes: block_bytes.filter(|&bytes| bytes > 0).unwrap_or(u64::MAX),
            block_frames,
            block_s: block_frames as f64 / f64::from(rate_hz),
            packet_blocks,
            next_block: 0,
        })
    }

    fn count_blocks(&self) -> u64 {
        (self.layout.sound.end - self.layout.sound.start) / self.block_bytes
    }

    fn get_found_duration_s(&self) -> f64 {
        self.count_blocks() as f64 * self.block_s
    }

    fn get_stated_duration_s(&self) -> Option<f64> {
        self.layout.stated_sound_bytes.map(|bytes| (bytes / self.block_bytes) as f64 * self.block_s)
    }
}

impl Demuxer for PcmDemuxer<'_> {
    fn get_codec(&self) -> &AudioCodecParameters {
        &self.codec
    }

    fn read_metadata(&mut self) -> Metadata {
        self.layout.read_metadata(self.source)
    }

    fn get_nominal_duration_s(&self) -> Option<f64> {
        Some(self.get_stated_duration_s().unwrap_or(self.get_found_duration_s()))
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        let (first, blocks) =
            (self.next_block, self.count_blocks().saturating_sub(self.next_block));
        let blocks = blocks.min(self.packet_blocks);
        if blocks == 0 {
            return Ok(None);
        }
        self.next_block += blocks;
        let start = self.layout.sound.start + first * self.block_bytes;
        Ok(Some(Packet {
            data: self.source.read_bytes(start, (blocks * self.block_bytes) as usize)?.into(),
            start_s: first as f64 * self.block_s,
            end_s: self.next_block as f64 * self.block_s,
            ticks: blocks * self.block_frames,
            link: 0,
        }))
    }

    fn confirm_length(&mut self) -> bool {
        true
    }

    fn get_length(&self) -> Length {
        Length::from_measurement(
            self.get_found_duration_s(),
            self.get_stated_duration_s(),
            self.layout.stated_sound_bytes.is_some(),
        )
    }

    fn seek(&mut self, time_s: f64) -> bool {
        self.next_block = (time_s / self.block_s) as u64;
        true
    }
}
