//! Opus, which symphonia demuxes but does not decode. The decoder is pure Rust, so that building
//! needs neither CMake nor a C toolchain for the target.

use opus_pure::{ChannelLayout, OpusMSDecoder};
use symphonia::core::codecs::audio::AudioCodecParameters;

use crate::frontend::compute_stereo_correlation;
use crate::math::dot;
use crate::{Error, PcmFormat, Result};

/// Opus's native rate. At the lower rates that it offers, this decoder aliases.
const SAMPLE_RATE_HZ: i32 = 48_000;
/// In the header: the kind of layout, which its table follows.
const FAMILY_BYTE: usize = 18;
/// Stereo is checked for opposite phase every 1.1 s, which is three times in an excerpt.
const FRAMES_BETWEEN_CHECKS: usize = 52_800;
/// It is also checked whenever its mix falls to this share of its recent power, as one signal in two
/// phases would make it, and while it is under −60 dBFS.
const POWER_DROP_RATIO: f32 = 0.1;
const FAINT_POWER: f32 = 1e-6;
/// The 80 ms that a decoder needs to settle (RFC 7845, section 4.6).
const SETTLING_FRAMES: usize = 3_840;

pub(crate) struct OpusDecoder {
    decoder: OpusMSDecoder,
    format: PcmFormat,
    /// For stereo, until it is found in opposite phase, which would cancel.
    mono_decoder: Option<MonoDecoder>,
}

/// Decodes stereo straight to mono, which saves half of the transforms.
struct MonoDecoder {
    decoder: opus_pure::OpusDecoder,
    frames_to_check: usize,
    /// How long the check that is under way has found opposite phase.
    inverted_frame_count: usize,
    recent_power: f32,
}

impl MonoDecoder {
    fn new(format: PcmFormat) -> Option<Self> {
        let decoder =
            (format.channels == 2).then(|| opus_pure::OpusDecoder::new(SAMPLE_RATE_HZ, 1));
        Some(Self {
            decoder: decoder?.ok()?,
            frames_to_check: 0,
            inverted_frame_count: 0,
            recent_power: 0.0,
        })
    }

    /// A check lasts while the phase is opposite. Returns whether it has been so for long enough
    /// that the stereo decoder has settled, and can take over.
    fn should_switch_to_stereo(&mut self, stereo: &[f32]) -> bool {
        if compute_stereo_correlation(stereo) < 0.0 {
            self.inverted_frame_count += stereo.len() / 2;
        } else {
            (self.inverted_frame_count, self.frames_to_check) = (0, FRAMES_BETWEEN_CHECKS);
        }
        self.inverted_frame_count >= SETTLING_FRAMES
    }

    fn decode(&mut self, packet: &[u8], frames: usize, pcm: &mut Vec<f32>) -> Option<()> {
        pcm.resize(frames, 0.0);
        self.decoder.decode(packet, frames, pcm).ok()?;
        let power = dot(pcm, pcm) / frames as f32;
        let may_cancel = power < FAINT_POWER.max(POWER_DROP_RATIO * self.recent_power);
        self.recent_power = 0.5 * (self.recent_power + power);
        self.frames_to_check =
            if may_cancel { 0 } else { self.frames_to_check.saturating_sub(frames) };
        Some(())
    }
}

fn create_layout_error() -> Error {
    Error::Unsupported(
        "Opus is supported only in the usual layout of speakers (mapping family 0 or 1)".into(),
    )
}

/// Symphonia's Ogg demuxer skips such a stream, and so finds the file to be cut short.
pub(crate) fn detect_unsupported_opus(first_page: &[u8]) -> Option<Error> {
    let start = first_page.windows(8).position(|bytes| bytes == b"OpusHead")?;
    (*first_page.get(start + FAMILY_BYTE)? > 1).then(create_layout_error)
}

impl OpusDecoder {
    pub(crate) fn new(codec: &AudioCodecParameters) -> Result<Self> {
        let invalid = || Error::Damaged("invalid Opus header".into());
        // RFC 7845, section 5.1: the channel count is byte 9.
        let header = codec.extra_data.as_deref().unwrap_or_default();
        let channels = usize::from(*header.get(9).ok_or_else(invalid)?);
        let (&family, table) =
            header.get(FAMILY_BYTE..).and_then(<[u8]>::split_first).ok_or_else(invalid)?;
        let format = PcmFormat { sample_rate_hz: SAMPLE_RATE_HZ.cast_unsigned(), channels };
        format.validate()?;
        let is_standard = |layout: ChannelLayout| {
            let streams = [layout.nb_streams as u8, layout.nb_coupled_streams as u8];
            family == 0 || table.starts_with(&[&streams, &layout.mapping[..]].concat())
        };
        if !ChannelLayout::surround(channels, family).is_ok_and(is_standard) {
            return Err(create_layout_error());
        }
        let decoder = OpusMSDecoder::new(SAMPLE_RATE_HZ, channels, family);
        Ok(Self {
            decoder: decoder.map_err(|_| invalid())?,
            format,
            mono_decoder: MonoDecoder::new(format),
        })
    }

    pub(crate) fn decode(&mut self, packet: &[u8], pcm: &mut Vec<f32>) -> Option<PcmFormat> {
        let frames = opus_pure::packet::samples(packet, SAMPLE_RATE_HZ).ok()?;
        if self.mono_decoder.as_ref().is_none_or(|mono_decoder| mono_decoder.frames_to_check == 0) {
            self.decode_channels(packet, frames, pcm)?;
            self.mono_decoder.take_if(|mono_decoder| mono_decoder.should_switch_to_stereo(pcm));
        }
        let Some(mono_decoder) = &mut self.mono_decoder else { return Some(self.format) };
        mono_decoder.decode(packet, frames, pcm).map(|()| PcmFormat { channels: 1, ..self.format })
    }

    fn decode_channels(&mut self, packet: &[u8], frames: usize, pcm: &mut Vec<f32>) -> Option<()> {
        let channels = self.format.channels;
        pcm.resize(frames * channels, 0.0);
        self.decoder.decode(packet, frames, pcm).ok()?;
        // Vorbis's order has the centre second and the LFE last, and WAV's has them third and fourth.
        if matches!(channels, 6 | 8) {
            for frame in pcm.chunks_exact_mut(channels) {
                frame.swap(1, 2);
                frame[3..].rotate_right(1);
            }
        }
        Some(())
    }

    pub(crate) fn reset(&mut self) {
        // It fails only on settings that `new` has rejected.
        self.decoder.reset_state().ok();
        self.mono_decoder = MonoDecoder::new(self.format);
    }
}
