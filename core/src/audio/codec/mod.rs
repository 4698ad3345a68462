//! From a packet to interleaved samples.

mod mpeg;
mod opus;
mod sbr;

use symphonia::core::audio::sample::Sample as MediaSample;
use symphonia::core::audio::{Audio, AudioBuffer, GenericAudioBufferRef};
use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::codecs::audio::{
    AudioCodecId, AudioCodecParameters, AudioDecoder, AudioDecoderOptions,
};
use symphonia::core::packet::PacketRef;

use super::packet::Packet;
use crate::{Error, PcmFormat, Result, Sample};
use opus::OpusDecoder;
pub(super) use opus::detect_unsupported_opus;
use sbr::SbrDetector;

const UNSUPPORTED: [(AudioCodecId, &str); 8] = [
    (CODEC_ID_AC3, "AC-3"),
    (CODEC_ID_EAC3, "E-AC-3"),
    (CODEC_ID_DCA, "DTS"),
    (CODEC_ID_TRUEHD, "TrueHD"),
    (CODEC_ID_SPEEX, "Speex"),
    (CODEC_ID_TTA, "True Audio"),
    (CODEC_ID_WAVPACK, "WavPack"),
    (CODEC_ID_WMA, "Windows Media"),
];

pub(super) enum Codec {
    Mpeg(Box<nanomp3_core::Decoder>),
    Opus(Box<OpusDecoder>),
    Symphonia(Box<dyn AudioDecoder>, Option<SbrDetector>),
}

impl Codec {
    pub(crate) fn new(codec: &AudioCodecParameters) -> Result<Self> {
        if matches!(codec.codec, CODEC_ID_MP1 | CODEC_ID_MP2 | CODEC_ID_MP3) {
            return Ok(Self::Mpeg(Box::default()));
        } else if codec.codec == CODEC_ID_OPUS {
            return Ok(Self::Opus(Box::new(OpusDecoder::new(codec)?)));
        } else if let Some((_, name)) = UNSUPPORTED.iter().find(|(id, _)| *id == codec.codec) {
            return Err(Error::Unsupported(format!("{name} audio is not supported")));
        } else if codec.codec == CODEC_ID_FLAC && codec.bits_per_sample == Some(32) {
            return Err(Error::Unsupported("32-bit FLAC is not supported".into()));
        }
        // Before the decoder makes room for them.
        let channels = codec.channels.as_ref().map_or(1, |channels| channels.count());
        PcmFormat { sample_rate_hz: codec.sample_rate.unwrap_or(48_000), channels }.validate()?;
        // Gapless trimming would drop all the audio past a declared length that is too short.
        let options = AudioDecoderOptions::default().gapless(false);
        let decoder = symphonia::default::get_codecs().make_audio_decoder(codec, &options)?;
        let may_hide_sbr = codec.codec == CODEC_ID_AAC
            && decoder.codec_params().sample_rate <= Some(sbr::MAX_CORE_RATE_HZ);
        Ok(Self::Symphonia(decoder, may_hide_sbr.then(SbrDetector::default)))
    }

    /// Replaces `pcm` with the packet's samples. `None` if the packet is damaged.
    pub(crate) fn decode(
        &mut self,
        packet: &Packet,
        pcm: &mut Vec<f32>,
    ) -> Result<Option<PcmFormat>> {
        let (decoder, sbr) = match self {
            Self::Mpeg(decoder) => return Ok(mpeg::decode(decoder, &packet.data, pcm)),
            Self::Opus(decoder) => return Ok(decoder.decode(&packet.data, pcm)),
            Self::Symphonia(decoder, sbr) => (decoder, sbr),
        };
        if sbr.as_mut().is_some_and(|sbr| sbr.detect_in_packet(&packet.data)) {
            return Err(Error::Unsupported("HE-AAC is not supported".into()));
        }
        let packet = PacketRef::new(0, 0.into(), packet.ticks.into(), &packet.data);
        Ok(decoder.decode_ref(&packet).ok().map(|audio| {
            interleave(&audio, pcm);
            let spec = audio.spec();
            PcmFormat { sample_rate_hz: spec.rate(), channels: spec.channels().count() }
        }))
    }

    pub(crate) fn reset(&mut self) {
        match self {
            Self::Mpeg(decoder) => **decoder = Default::default(),
            Self::Opus(decoder) => decoder.reset(),
            Self::Symphonia(decoder, _) => decoder.reset(),
        }
    }
}

fn interleave(audio: &GenericAudioBufferRef, pcm: &mut Vec<f32>) {
    match audio {
        GenericAudioBufferRef::F32(planes) if planes.num_planes() == 2 => zip_stereo(planes, pcm),
        GenericAudioBufferRef::S32(planes) if planes.num_planes() == 2 => zip_stereo(planes, pcm),
        _ => audio.copy_to_vec_interleaved(pcm),
    }
}

/// The usual cases, in a form that vectorises.
fn zip_stereo<S: MediaSample + Sample>(planes: &AudioBuffer<S>, pcm: &mut Vec<f32>) {
    let (left, right) = planes.plane_pair(0, 1).unwrap_or_default();
    pcm.resize(2 * left.len(), 0.0);
    for (frame, (left, right)) in pcm.as_chunks_mut().0.iter_mut().zip(left.iter().zip(right)) {
        *frame = [left.to_f32(), right.to_f32()];
    }
}
