//! The header of an MPEG audio frame (ISO 11172-3 and 13818-3) or an ADTS frame (ISO 14496-3).

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_AAC, CODEC_ID_MP1, CODEC_ID_MP2, CODEC_ID_MP3,
};

/// Enough to parse either.
pub(super) const HEADER_BYTES: usize = 7;

/// In kbit/s, from index 1: MPEG-1's three layers, then MPEG-2's first and its others.
const BIT_RATES: [[u16; 14]; 5] = [
    [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448],
    [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
    [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    [32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256],
    [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];
const MPEG_1_RATES_HZ: [u32; 3] = [44_100, 48_000, 32_000];
const AAC_RATES_HZ: [u32; 13] = [
    96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8_000,
    7_350,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FrameHeader {
    /// 1 to 3, or 0 for AAC.
    layer: u8,
    /// AAC's AudioSpecificConfig.
    config: u16,
    channels: u8,
    rate_hz: u32,
    pub samples: u32,
    /// In bits a second. ADTS states none, and has 0.
    pub bit_rate: u32,
    /// Of the whole frame.
    pub len: usize,
    /// Where the bytes for the decoder begin.
    pub payload_start: usize,
}

impl FrameHeader {
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        match *bytes {
            [0xff, second, ..] if second & 0xf6 == 0xf0 => Self::parse_adts(*bytes.first_chunk()?),
            [0xff, second @ 0xe0..=0xff, third, fourth, ..] => {
                Self::parse_mpeg(second, third, fourth)
            }
            _ => None,
        }
    }

    /// Such a frame does not state its length.
    pub(crate) fn is_free_format(bytes: &[u8]) -> bool {
        matches!(*bytes, [0xff, second, third @ 0..0x10, fourth, ..]
            if second & 0xe6 == 0xe2 && Self::parse_mpeg(second, third | 0x10, fourth).is_some())
    }

    fn parse_mpeg(second: u8, third: u8, fourth: u8) -> Option<Self> {
        let halvings = [Some(2), None, Some(1), Some(0)][usize::from(second >> 3 & 3)]?;
        let layer = Some(4 - (second >> 1 & 3)).filter(|&layer| layer < 4)?;
        let rate_hz = MPEG_1_RATES_HZ.get(usize::from(third >> 2 & 3))? >> halvings;
        let table = if halvings == 0 { layer - 1 } else { 2 + layer.min(2) };
        let index = usize::from(third >> 4).checked_sub(1)?;
        let bit_rate = 1_000 * u32::from(*BIT_RATES[usize::from(table)].get(index)?);
        let (samples, slot_bytes) = match layer {
            1 => (384, 4),
            3 if halvings > 0 => (576, 1),
            _ => (1_152, 1),
        };
        let slots = samples / 8 / slot_bytes * bit_rate / rate_hz + u32::from(third >> 1 & 1);
        let (len, channels) = ((slots * slot_bytes) as usize, if fourth >> 6 == 3 { 1 } else { 2 });
        Some(Self { layer, config: 0, channels, rate_hz, samples, bit_rate, len, payload_start: 0 })
    }

    fn parse_adts(bytes: [u8; HEADER_BYTES]) -> Option<Self> {
        let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let field = |start: u32, len: u32| (bits >> (56 - start - len) & ((1 << len) - 1)) as u16;
        let (profile, rate_index, channels) = (field(16, 2), field(18, 4), field(23, 3));
        let header = Self {
            layer: 0,
            config: (profile + 1) << 11 | rate_index << 7 | channels << 3,
            channels: channels as u8,
            rate_hz: *AAC_RATES_HZ.get(usize::from(rate_index))?,
            samples: 1_024 * u32::from(field(54, 2) + 1),
            bit_rate: 0,
            len: field(30, 13).into(),
            // A checksum may follow.
            payload_start: HEADER_BYTES + 2 * usize::from(field(15, 1) == 0),
        };
        (header.len > header.payload_start).then_some(header)
    }

    /// Whether it can be of the same stream.
    pub(crate) fn can_follow(self, earlier: Self) -> bool {
        (self.layer, self.rate_hz) == (earlier.layer, earlier.rate_hz)
    }

    pub(crate) fn duration_s(self) -> f64 {
        self.samples_to_s(self.samples.into())
    }

    pub(crate) fn samples_to_s(self, samples: u64) -> f64 {
        samples as f64 / f64::from(self.rate_hz)
    }

    /// Where a Xing tag would be: after the header and the side information.
    pub(crate) fn xing_start(self) -> Option<usize> {
        let side_info = [[9, 17], [17, 32]][usize::from(self.samples == 1_152)];
        (self.layer == 3).then(|| 4 + side_info[usize::from(self.channels == 2)])
    }

    /// Equal for frames that one decoder can take.
    pub(crate) fn get_stream_key(self) -> u64 {
        u64::from(self.rate_hz) << 32 | u64::from(self.layer) << 16 | u64::from(self.config)
    }

    pub(crate) fn get_codec(self) -> AudioCodecParameters {
        let id = [CODEC_ID_AAC, CODEC_ID_MP1, CODEC_ID_MP2, CODEC_ID_MP3][usize::from(self.layer)];
        let mut codec = AudioCodecParameters::new();
        codec.for_codec(id).with_sample_rate(self.rate_hz);
        codec.extra_data = (self.layer == 0).then(|| self.config.to_be_bytes().into());
        codec
    }
}
